// The CPU's executor. Threads are the engine's, so a plugin links no thread library.
#pragma once

#include "warpline/executor.hpp"

namespace warpline {

class CpuBatch {
 public:
  static constexpr int size = 64;
  using Mask = uint64_t;

  WARPLINE_HD CpuBatch(int64_t first, int64_t rows)
      : first_(first), count_(static_cast<int>(least<int64_t>(size, rows - first))) {}

  static WARPLINE_HD Mask bit(int slot, bool set = true) { return static_cast<Mask>(set) << slot; }
  WARPLINE_HD Mask live() const { return low_bits(count_); }
  WARPLINE_HD int64_t row(int slot) const { return first_ + slot; }

  template <class F>
  WARPLINE_HD void each(F&& f) const {
    const int64_t first = first_;
    const int count = count_;
    for (int slot = 0; slot < count; ++slot) f(slot, first + slot);
  }

  // Dead slots get zero.
  template <class T>
  WARPLINE_HD void load(const T* values, T (&into)[size]) const {
    if (count_ == size) return void(memcpy(into, values + first_, sizeof(into)));
    for (int slot = 0; slot < size; ++slot) into[slot] = slot < count_ ? values[first_ + slot] : T{};
  }

  WARPLINE_HD Mask load(Bits bits) const {
    return bits.words != nullptr ? bits.words[first_ / 64] & live() : live();
  }
  WARPLINE_HD void store(uint64_t* words, Mask mask) const { words[first_ / 64] = mask & live(); }

 private:
  int64_t first_;
  int count_;
};

class Cpu : public Executor<Cpu> {
 public:
  static constexpr bool is_gpu = false;
  using Executor::Executor;

  // Calls body(i) for i below `count`, on the job's threads. Each call should be tens of microseconds or more.
  template <class Body>
  void parallel_for(int64_t count, const Body& body) const {
    struct State {
      wl_call* call;
      const Body& body;
    } state{raw(), body};
    const auto run = [](void* opaque, int64_t index) {
      const State& self = *static_cast<State*>(opaque);
      return detail::guarded(self.call, [&] { self.body(index); });
    };
    check_host(raw()->host->parallel_for(raw(), count, run, &state));
  }

  template <class F>
  void for_each_batch(int64_t rows, const F& f) const {
    const int64_t span = task_rows(rows);
    parallel_for(ceil_div(rows, span), [&](int64_t task) {
      const F local = f;  // a copy that no store can alias
      const int64_t end = least(rows, (task + 1) * span);
      for (int64_t first = task * span; first < end; first += CpuBatch::size) local(CpuBatch(first, rows));
    });
  }

  // Calls f(batch, state) on copies of `initial`, and merge()s those in a fixed order.
  template <class State, class F>
  State fold_batches(int64_t rows, const State& initial, const F& f) const {
    const int64_t span = task_rows(rows);
    std::vector<State> states(static_cast<size_t>(ceil_div(rows, span)), initial);
    parallel_for(std::ssize(states), [&](int64_t task) {
      const F local = f;
      State state = initial;
      const int64_t end = least(rows, (task + 1) * span);
      for (int64_t first = task * span; first < end; first += CpuBatch::size) local(CpuBatch(first, rows), state);
      states[static_cast<size_t>(task)] = state;
    });
    State total = initial;
    for (const State& state : states) total.merge(state);
    return total;
  }

 private:
  // Large enough that two threads rarely fault in the same huge page.
  static int64_t task_rows(int64_t rows) { return rows >= int64_t{1} << 25 ? 1 << 19 : 1 << 14; }
};

}  // namespace warpline
