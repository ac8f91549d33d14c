// Ends the process in good order on a signal or a crash, whatever its threads are in the middle of.
//
// Handlers only wake a watcher thread. That one tidies up and exits, so no loop has to poll for a stop.
#pragma once

#include <functional>
#include <string>

namespace warpline {

// Gets whether this is a crash, and what happened in words. It runs beside the other threads.
using LastWords = std::function<void(bool is_crash, const std::string& reason)>;

// Exits with 128+N after signal N, and with 1 after a crash. find_crash_cause() returns a message that
// replaces the report of a crash, or nothing.
void watch_signals(std::string (*find_crash_cause)());
// Waits if the earlier ones are being said, since the process is then ending.
void set_last_words(LastWords last_words);

// Names what the process is doing, for a crash's message.
class Activity {
 public:
  explicit Activity(const std::string& what);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

 private:
  const char* outer_;
};

}  // namespace warpline
