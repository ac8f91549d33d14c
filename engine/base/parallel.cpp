#include "base/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <mutex>

namespace warpline {

void for_each_block(size_t count, const std::function<void(size_t)>& body) {
  std::mutex mutex;
  std::atomic<size_t> lowest_failed = count;
  std::exception_ptr failure;
  tbb::parallel_for(size_t{0}, count, [&](size_t i) {
    if (i > lowest_failed) return;
    try {
      body(i);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (i > lowest_failed) return;
      lowest_failed = i;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void for_each_in_order(size_t count, size_t window, const std::function<Commit(size_t)>& prepare) {
  size_t next = 0;
  for_each_dealt(window, [&]() -> Prepare {
    if (next == count) return {};
    return [&prepare, i = next++] { return prepare(i); };
  });
}

void for_each_dealt(size_t window, const std::function<Prepare()>& deal) {
  bool could_deal = true;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  // Each stage is isolated, or a thread that waits for a loop within it could take up a later block meanwhile.
  const auto start = [&](tbb::flow_control& flow) -> Prepare {
    try {
      Prepare prepare = could_deal && !has_failed ? tbb::this_task_arena::isolate(deal) : Prepare();
      if (!prepare) flow.stop();
      return prepare;
    } catch (...) {
      could_deal = false;
      return [error = std::current_exception()]() -> Commit { std::rethrow_exception(error); };
    }
  };
  const auto work = [&](const Prepare& prepare) -> Commit {
    try {
      return tbb::this_task_arena::isolate(prepare);
    } catch (...) {
      return [error = std::current_exception()] { std::rethrow_exception(error); };
    }
  };
  // No exception reaches TBB, which would cancel the loops within other blocks and leave their results half made.
  const auto finish = [&](const Commit& commit) {
    try {
      if (!has_failed) tbb::this_task_arena::isolate(commit);
    } catch (...) {
      failure = std::current_exception();
      has_failed = true;
    }
  };
  tbb::parallel_pipeline(window, tbb::make_filter<void, Prepare>(tbb::filter_mode::serial_in_order, start) &
                                     tbb::make_filter<Prepare, Commit>(tbb::filter_mode::parallel, work) &
                                     tbb::make_filter<Commit, void>(tbb::filter_mode::serial_in_order, finish));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpline
