// Loops over rows that are written once and run on either device.
//
// Each device supplies for_each_batch() and fold_batches(). A batch is the few rows that one thread handles
// together: 64 neighbours on the CPU, so that loops vectorize, and 8 rows a warp apart on the GPU, so that
// accesses coalesce and overlap. It has `size` slots, each(f) for the live ones, load() for values, a Mask type
// with a bit for each slot, and load() and store() for bitmaps. On the GPU every thread of a warp must reach
// store().
#pragma once

#include "warpline/context.hpp"

namespace warpline {

// Calls f(slot) for dead slots too. That needs no branch, so it suits arithmetic on what load() gave.
template <class Batch, class F>
WARPLINE_HD void all_slots(F&& f) {
  WARPLINE_UNROLL
  for (int slot = 0; slot < Batch::size; ++slot) f(slot);
}

template <class Mask>
WARPLINE_HD bool has_slot(Mask mask, int slot) {
  return ((mask >> slot) & 1) != 0;
}

namespace detail {

template <class F>
struct EachRow {
  F f;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    batch.each([&](int, int64_t row) { f(row); });
  }
};

template <class T>
struct Unwrapped {
  using type = T;
  static constexpr bool nullable = false;
  static WARPLINE_HD Maybe<T> maybe(T value) { return value; }
};

template <class T>
struct Unwrapped<Maybe<T>> {
  using type = T;
  static constexpr bool nullable = true;
  static WARPLINE_HD Maybe<T> maybe(Maybe<T> value) { return value; }
};

// Stores compute(slot, row), which gives a T or a Maybe<T>. Storing last lets the loads of all slots overlap.
template <class Batch, class T, class Compute>
WARPLINE_HD void store_all(const Batch& batch, T* values, uint64_t* validity, Compute compute) {
  using Result = Unwrapped<decltype(compute(0, int64_t{0}))>;
  T results[Batch::size];
  typename Batch::Mask valid = 0;
  batch.each([&](int slot, int64_t row) {
    const Maybe<T> result = Result::maybe(compute(slot, row));
    results[slot] = result.value;
    if constexpr (Result::nullable) valid |= Batch::bit(slot, result.valid);
  });
  batch.each([&](int slot, int64_t row) { values[row] = results[slot]; });
  if constexpr (Result::nullable) batch.store(validity, valid);
}

template <class F>
struct Tabulate {
  using Result = Unwrapped<std::invoke_result_t<F, int64_t>>;

  F f;
  typename Result::type* values;
  uint64_t* validity;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    store_all(batch, values, validity, [&](int, int64_t row) { return f(row); });
  }
};

template <class F>
struct TabulateBits {
  F f;
  uint64_t* words;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    typename Batch::Mask mask = 0;
    batch.each([&](int slot, int64_t row) { mask |= Batch::bit(slot, f(row)); });
    batch.store(words, mask);
  }
};

struct Total {
  int64_t value = 0;

  WARPLINE_HD void merge(const Total& other) { value += other.value; }
};

template <class F>
struct AddRows {
  F f;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, Total& total) const {
    batch.each([&](int, int64_t row) { total.value += f(row); });
  }
};

struct Lowest {
  int64_t row = INT64_MAX;

  WARPLINE_HD void merge(const Lowest& other) { row = least(row, other.row); }
};

template <class F>
struct FindRow {
  F f;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch, Lowest& lowest) const {
    batch.each([&](int, int64_t row) {
      if (f(row)) lowest.merge({row});
    });
  }
};

}  // namespace detail

template <class Device>
class Executor : public Context {
 public:
  using Context::Context;

  // Calls f(row) for every row, in any order.
  template <class F>
  void for_each(int64_t rows, const F& f) const {
    device().for_each_batch(rows, detail::EachRow<F>{f});
  }

  // A column of f(row), which returns a number, a bool, or a Maybe of one.
  template <class F>
  Column tabulate(int64_t rows, const F& f) const {
    return make_column<detail::Tabulate<F>>(rows, f);
  }

  // The same with a batch functor that is made as Kernel{f, values, validity}.
  template <class Kernel, class F>
  Column make_column(int64_t rows, const F& f) const {
    using T = typename Kernel::Result::type;
    const Array<T> values = allocate<T>(rows);
    const Bitmap validity = Kernel::Result::nullable ? allocate_bits(rows) : Bitmap();
    device().for_each_batch(rows, Kernel{f, values.data(), validity.data()});
    return {kind_of<T>(), rows, values, validity};
  }

  // An array of f(row), of any plain type.
  template <class F>
  auto array(int64_t rows, const F& f) const {
    using T = std::invoke_result_t<F, int64_t>;
    Array<T> values = allocate<T>(rows);
    device().for_each_batch(rows, detail::Tabulate<F>{f, values.data(), nullptr});
    return values;
  }

  template <class F>
  Bitmap bitmap(int64_t rows, const F& f) const {
    Bitmap bits = allocate_bits(rows);
    device().for_each_batch(rows, detail::TabulateBits<F>{f, bits.data()});
    return bits;
  }

  // The total of an integer or bool f(row).
  template <class F>
  int64_t sum(int64_t rows, const F& f) const {
    return device().fold_batches(rows, detail::Total{}, detail::AddRows<F>{f}).value;
  }

  // The lowest row for which f(row) holds.
  template <class F>
  std::optional<int64_t> find(int64_t rows, const F& f) const {
    const int64_t row = device().fold_batches(rows, detail::Lowest{}, detail::FindRow<F>{f}).row;
    return row < rows ? std::optional(row) : std::nullopt;
  }

 private:
  const Device& device() const { return static_cast<const Device&>(*this); }
};

// Lets a kernel name the lowest row that it failed on, whichever thread gets there first.
class FirstFault {
 public:
  struct Reporter {
    uint64_t* lowest = nullptr;

    WARPLINE_HD void operator()(int64_t row) const { atomic_min(lowest, static_cast<uint64_t>(row)); }
  };

  explicit FirstFault(const Context& context) : context_(context), lowest_(context.filled<uint64_t>(1, 0xFF)) {}

  Reporter reporter() const { return {lowest_.data()}; }
  std::optional<int64_t> row() const {
    const uint64_t lowest = context_.download(lowest_.data());
    return lowest == UINT64_MAX ? std::nullopt : std::optional(static_cast<int64_t>(lowest));
  }

 private:
  Context context_;
  Array<uint64_t> lowest_;
};

}  // namespace warpline
