#include "base/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "base/words.hpp"

namespace warpline {
namespace {

constexpr std::array stop_signals = {SIGINT, SIGTERM, SIGHUP, SIGXCPU};
constexpr std::array crash_signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
// A crashed thread may hold a lock that tidying up needs.
constexpr unsigned most_seconds_to_tidy = 5;

sem_t woken;
std::atomic<int> received = 0;
std::atomic<const char*> activity = nullptr;
thread_local const char* own_activity = nullptr;  // which is surer, where threads run different steps
std::atomic<const char*> interrupted_activity = nullptr;
std::mutex last_words_mutex;
LastWords* current_last_words = nullptr;  // a pointer, so that no destructor races with the watcher at exit

bool is_crash(int signal) { return std::ranges::find(crash_signals, signal) != crash_signals.end(); }
int exit_status() { return is_crash(received) ? 1 : 128 + received; }

void on_signal(int signal) {
  if (int none = 0; received.compare_exchange_strong(none, signal)) {
    interrupted_activity = own_activity != nullptr ? own_activity : activity.load();
    std::signal(SIGALRM, [](int) { _exit(exit_status()); });
    alarm(most_seconds_to_tidy);
    sem_post(&woken);
  }
  while (is_crash(signal)) pause();
}

[[noreturn]] void watch(std::string (*find_crash_cause)()) {
  while (sem_wait(&woken) != 0) {
  }
  const char* doing = interrupted_activity;
  const std::string signal = strsignal(received);  // NOLINT(concurrency-mt-unsafe): only this thread asks
  std::string reason = is_crash(received) ? find_crash_cause() : "stopped: " + signal;
  if (reason.empty()) reason = text(doing != nullptr ? doing : "warpline", " crashed: ", signal);
  std::fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) != 0 ? "\r\x1B[K" : "", escape_controls(reason).c_str());
  last_words_mutex.lock();  // for good
  if (current_last_words != nullptr) (*current_last_words)(is_crash(received), reason);
  _exit(exit_status());
}

}  // namespace

void watch_signals(std::string (*find_crash_cause)()) {
  sem_init(&woken, 0, 0);
  std::thread(watch, find_crash_cause).detach();
  static std::array<char, 1 << 16> spare_stack;  // for when the main one has overflowed
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (const int signal : crash_signals) sigaction(signal, &action, nullptr);
  for (const int signal : stop_signals) {
    struct sigaction earlier{};
    sigaction(signal, nullptr, &earlier);
    if (signal != SIGHUP || earlier.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // respects nohup
  }
  // These are then errors from write(), which name their file.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void set_last_words(LastWords last_words) {
  const std::lock_guard lock(last_words_mutex);
  delete std::exchange(current_last_words, last_words ? new LastWords(std::move(last_words)) : nullptr);
}

Activity::Activity(const std::string& what) : outer_(std::exchange(own_activity, interned(what))) {
  activity = own_activity;
}
Activity::~Activity() { activity = own_activity = outer_; }

}  // namespace warpline
