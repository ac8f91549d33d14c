// Shows how far long work has come: a bar on a terminal, and a line now and then in a log file.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <string>
#include <thread>

namespace warpline::runtime {

class Progress {
 public:
  explicit Progress(bool is_shown);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void begin(std::string label);
  // From any thread. Work that never calls it shows only its time.
  void set(double fraction) { fraction_ = fraction; }

 private:
  void show_until_stopped(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any woken_;
  std::string label_;
  std::chrono::steady_clock::time_point begun_;
  std::atomic<double> fraction_ = -1;
  std::jthread thread_;
};

}  // namespace warpline::runtime
