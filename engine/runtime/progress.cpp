#include "runtime/progress.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <format>

#include "base/words.hpp"

namespace warpline::runtime {

using namespace std::chrono_literals;

Progress::Progress(bool is_shown) {
  if (is_shown) thread_ = std::jthread([this](const std::stop_token& stop) { show_until_stopped(stop); });
}

Progress::~Progress() = default;

void Progress::begin(std::string label) {
  const std::lock_guard lock(mutex_);
  label_ = std::move(label);
  begun_ = std::chrono::steady_clock::now();
  fraction_ = -1;
}

void Progress::show_until_stopped(const std::stop_token& stop) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  bool is_drawn = false;
  std::unique_lock lock(mutex_);
  for (auto wait = is_terminal ? 700ms : 10'000ms;
       !woken_.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); });
       wait = is_terminal ? 100ms : 30'000ms) {
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - begun_).count();
    const double fraction = std::min(fraction_.load(), 1.0);
    const std::string percent = fraction >= 0 ? std::format("{:.0f}% after ", 100 * fraction) : "";
    if (!is_terminal) {
      spdlog::info("{}: {}{:.0f} s", label_, percent, seconds);
      continue;
    }
    constexpr double width = 24;
    const std::string bar =
        fraction >= 0 ? std::format("[{:<24}] ", std::string(static_cast<size_t>(fraction * width), '#')) : "";
    std::fputs(std::format("\r\x1B[K{} {}{}{:.1f} s", printable(label_, 28), bar, percent, seconds).c_str(),
               stderr);
    is_drawn = true;
  }
  if (is_drawn) std::fputs("\r\x1B[K", stderr);
}

}  // namespace warpline::runtime
