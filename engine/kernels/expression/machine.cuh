// Runs an element-wise program in one pass over memory, without a temporary column for any operator.
//
// It is an accumulator machine over batches. Each instruction is decoded once for a whole batch, whose values stay
// in registers on the GPU and in cache on the CPU. Faults travel as masks, like nulls, so `if` can pass them over.
#pragma once

#include "kernels/devices.cuh"
#include "kernels/expression/program.hpp"
#include "kernels/expression/scalar_math.cuh"

namespace warpline::kernels {

template <class Batch>
struct Register {
  using Mask = typename Batch::Mask;

  uint64_t bits[Batch::size];
  Mask valid, out_of_range, by_zero;
  Mask chosen;  // by `when`, for the `otherwise` that follows
};

template <class Batch>
class Machine {
 public:
  using Mask = typename Batch::Mask;
  using Value = Register<Batch>;

  WARPLINE_HD Machine(const Batch& batch, const Indices& row_of_element)
      : batch_(batch), row_of_element_(row_of_element) {}

  WARPLINE_HD void run(const Instruction* code, int length, Value& a) const {
    Value spilled[expr::most_registers];
    for (const Instruction* next = code; next < code + length; ++next) {
      const Instruction& instruction = *next;
      if (instruction.spills_to >= 0) spilled[instruction.spills_to] = a;
      if (!is_leaf(instruction.op) && !is_binary(instruction.op)) {
        unary(instruction, a);
        continue;
      }
      Value b;
      if (instruction.operand.source == Source::spilled) {
        b = spilled[instruction.operand.bits];
      } else {
        load(instruction.operand, b);
      }
      if (is_leaf(instruction.op)) {
        a = b;
        continue;
      }
      if (instruction.operand_comes_first) {
        const Value second = a;
        a = b;
        b = second;
      }
      binary(instruction, a, b);
    }
  }

 private:
  template <class Test>
  static WARPLINE_HD Mask where(Test&& test) {
    Mask mask = 0;
    all_slots<Batch>([&](int slot) { mask |= Batch::bit(slot, test(slot)); });
    return mask;
  }

  static WARPLINE_HD Mask truth(const Value& value) {
    return where([&](int slot) { return (value.bits[slot] & 1) != 0; });
  }

  static WARPLINE_HD void set_truth(Value& value, Mask mask) {
    all_slots<Batch>([&](int slot) { value.bits[slot] = (mask >> slot) & 1; });
  }

  template <class F>
  static WARPLINE_HD void map_reals(Value& a, const Value& b, F&& f) {
    all_slots<Batch>([&](int slot) { a.bits[slot] = real_bits(f(as_real(a.bits[slot]), as_real(b.bits[slot]))); });
  }

  // A fault counts only where the result is not null.
  template <class F>
  static WARPLINE_HD void map_checked(Value& a, const Value& b, F&& f) {
    Mask out_of_range = 0, by_zero = 0;
    all_slots<Batch>([&](int slot) {
      const Checked result = f(a.bits[slot], b.bits[slot]);
      a.bits[slot] = result.bits;
      out_of_range |= Batch::bit(slot, result.fault == Fault::out_of_range);
      by_zero |= Batch::bit(slot, result.fault == Fault::division_by_zero);
    });
    const Mask counts = a.valid & ~(a.out_of_range | a.by_zero);
    a.out_of_range |= out_of_range & counts;
    a.by_zero |= by_zero & counts;
  }

  WARPLINE_HD void load(const Operand& operand, Value& into) const {
    into.out_of_range = into.by_zero = into.chosen = 0;
    all_slots<Batch>([&](int slot) { into.bits[slot] = operand.bits; });
    into.valid = operand.source == Source::null ? 0 : batch_.live();
    if (operand.source == Source::elements) {
      into.valid = batch_.load(operand.valid);
      load_values(operand, into, [&](const auto* values, auto& loaded) { batch_.load(values, loaded); });
    } else if (operand.source == Source::rows) {
      into.valid = 0;
      batch_.each([&](int slot, int64_t element) {
        into.bits[slot] = static_cast<uint64_t>(row_of_element_[element]);
        into.valid |= Batch::bit(slot, operand.valid[static_cast<int64_t>(into.bits[slot])]);
      });
      load_values(operand, into, [&](const auto* values, auto& loaded) {
        all_slots<Batch>(
            [&](int slot) { loaded[slot] = has_slot(into.valid, slot) ? values[into.bits[slot]] : 0; });
      });
    }
    if (operand.to_real)
      all_slots<Batch>(
          [&](int slot) { into.bits[slot] = real_bits(to_real(into.bits[slot], Domain::signed_integer)); });
  }

  template <class Fetch>
  WARPLINE_HD void load_values(const Operand& operand, Value& into, Fetch fetch) const {
    dispatch_storage_type(operand.kind, [&](auto zero) {
      using T = decltype(zero);
      T loaded[Batch::size];
      fetch(static_cast<const T*>(operand.values), loaded);
      all_slots<Batch>([&](int slot) {
        if constexpr (std::is_floating_point_v<T>) {
          into.bits[slot] = real_bits(loaded[slot]);
        } else {
          into.bits[slot] = static_cast<uint64_t>(static_cast<Widened<T>>(loaded[slot]));
        }
      });
    });
  }

  WARPLINE_HD void unary(const Instruction& instruction, Value& a) const {
    const Op op = instruction.op;
    const Domain from = instruction.left;
    switch (op) {
      case Op::convert:
      case Op::convert_exactly:
        return map_checked(a, a, [&](uint64_t x, uint64_t) {
          return convert_value(x, from, instruction.kind, instruction.range, op == Op::convert_exactly);
        });
      case Op::negate:
      case Op::abs:
        if (from == Domain::real)
          return map_reals(a, a, [&](double x, double) { return op == Op::abs ? ::fabs(x) : -x; });
        return map_checked(a, a, [&](uint64_t x, uint64_t) {
          const Int128 value = exact_value(x, from);
          return fitted(op == Op::abs && value > 0 ? value : -value, from);
        });
      case Op::logical_not: return all_slots<Batch>([&](int slot) { a.bits[slot] = ~a.bits[slot] & 1; });
      case Op::is_null:
        set_truth(a, ~a.valid);
        a.valid = batch_.live();
        return;
      case Op::is_finite:
        return all_slots<Batch>([&](int slot) { a.bits[slot] = ::fabs(as_real(a.bits[slot])) < HUGE_VAL; });
      case Op::year:
      case Op::month:
      case Op::day:
        return all_slots<Batch>([&](int slot) {
          a.bits[slot] = static_cast<uint64_t>(date_part(op, static_cast<int32_t>(a.bits[slot])));
        });
      case Op::floor: return map_reals(a, a, [](double x, double) { return ::floor(x); });
      case Op::ceil: return map_reals(a, a, [](double x, double) { return ::ceil(x); });
      case Op::round: return map_reals(a, a, [](double x, double) { return ::round(x); });
      case Op::sqrt: return map_reals(a, a, [](double x, double) { return ::sqrt(x); });
      default: return map_reals(a, a, [&](double x, double) { return real_function(op, x, 0); });
    }
  }

  WARPLINE_HD void binary(const Instruction& instruction, Value& a, const Value& b) const {
    const Op op = instruction.op;
    if (op == Op::when) {
      a.chosen = truth(b) & b.valid;
      a.out_of_range = (a.out_of_range & a.chosen) | b.out_of_range;
      a.by_zero = (a.by_zero & a.chosen) | b.by_zero;
      return;
    }
    const Mask b_counts = op == Op::otherwise ? ~a.chosen : ~Mask{0};
    a.out_of_range |= b.out_of_range & b_counts;
    a.by_zero |= b.by_zero & b_counts;
    if (op < Op::equal) {
      a.valid &= b.valid;
      return instruction.result == Domain::real ? real_arithmetic(op, a, b) : integer_arithmetic(instruction, a, b);
    }
    if (op == Op::logical_and || op == Op::logical_or) {
      // One operand settles the result if it is false for `and`, or true for `or`.
      const Mask flip = op == Op::logical_and ? ~Mask{0} : 0;
      const Mask settled = ((truth(a) ^ flip) & a.valid) | ((truth(b) ^ flip) & b.valid);
      a.valid = settled | (a.valid & b.valid);
      return set_truth(a, settled ^ flip);
    }
    Mask takes_b = op == Op::otherwise ? ~a.chosen : ~a.valid;
    if (op != Op::otherwise && op != Op::coalesce) {
      const Mask holds = compare(instruction, a, b);
      if (op < Op::logical_and) return a.valid &= b.valid, set_truth(a, holds);
      takes_b |= holds & b.valid;
    }
    all_slots<Batch>([&](int slot) { a.bits[slot] = has_slot(takes_b, slot) ? b.bits[slot] : a.bits[slot]; });
    a.valid = (a.valid & ~takes_b) | (b.valid & takes_b);
  }

  // For `least` and `greatest`, where b wins.
  static WARPLINE_HD Mask compare(const Instruction& instruction, const Value& a, const Value& b) {
    const Op op = instruction.op;
    const bool asks_equal = op == Op::equal || op == Op::not_equal;
    const bool asks_less = op == Op::less || op == Op::greater_equal || op == Op::greatest;
    const auto ask = [&](auto equal, auto less) {
      if (asks_equal) return where([&](int slot) { return equal(a.bits[slot], b.bits[slot]); });
      return asks_less ? where([&](int slot) { return less(a.bits[slot], b.bits[slot]); })
                       : where([&](int slot) { return less(b.bits[slot], a.bits[slot]); });
    };
    Mask answer = 0;
    if (instruction.left != instruction.right) {
      answer = where([&](int slot) {
        const int order = compare_mixed(a.bits[slot], instruction.left, b.bits[slot], instruction.right);
        return asks_equal ? order == 0 : asks_less ? order < 0 : order > 0;
      });
    } else if (instruction.left == Domain::real) {
      const auto is_nan = [](uint64_t x) { return as_real(x) != as_real(x); };
      answer =
          ask([&](uint64_t x,
                  uint64_t y) { return bool(int{as_real(x) == as_real(y)} | (int{is_nan(x)} & int{is_nan(y)})); },
              [&](uint64_t x, uint64_t y) { return bool(int{!(as_real(x) >= as_real(y))} & int{!is_nan(x)}); });
    } else {
      const uint64_t sign = instruction.left == Domain::signed_integer ? uint64_t{1} << 63 : 0;
      answer = ask([](uint64_t x, uint64_t y) { return x == y; },
                   [&](uint64_t x, uint64_t y) { return (x ^ sign) < (y ^ sign); });
    }
    return op == Op::not_equal || op == Op::less_equal || op == Op::greater_equal ? ~answer : answer;
  }

  static WARPLINE_HD void real_arithmetic(Op op, Value& a, const Value& b) {
    switch (op) {
      case Op::add: return map_reals(a, b, [](double x, double y) { return x + y; });
      case Op::subtract: return map_reals(a, b, [](double x, double y) { return x - y; });
      case Op::multiply: return map_reals(a, b, [](double x, double y) { return x * y; });
      case Op::divide: return map_reals(a, b, [](double x, double y) { return x / y; });
      default:
        return map_reals(
            a, b, [&](double x, double y) { return op == Op::power && y == 2 ? x * x : real_function(op, x, y); });
    }
  }

  static WARPLINE_HD void integer_arithmetic(const Instruction& instruction, Value& a, const Value& b) {
    const Op op = instruction.op;
    if (instruction.left == Domain::signed_integer && instruction.right == Domain::signed_integer) {
      // Operands that are small enough cannot overflow, which spares the check of each result.
      const uint64_t reach = uint64_t{1} << (op == Op::multiply ? 31 : 61);
      uint64_t spread = 0;
      all_slots<Batch>([&](int slot) { spread |= (a.bits[slot] + reach) | (b.bits[slot] + reach); });
      if (spread < 2 * reach && op <= Op::multiply) {
        if (op == Op::add) return all_slots<Batch>([&](int slot) { a.bits[slot] += b.bits[slot]; });
        if (op == Op::subtract) return all_slots<Batch>([&](int slot) { a.bits[slot] -= b.bits[slot]; });
        return all_slots<Batch>([&](int slot) {
          a.bits[slot] = static_cast<uint64_t>(int64_t{static_cast<int32_t>(a.bits[slot])} *
                                               static_cast<int32_t>(b.bits[slot]));
        });
      }
      if (op == Op::add) return map_checked(a, b, [](uint64_t x, uint64_t y) { return add_signed(x, y); });
      if (op == Op::subtract)
        return map_checked(a, b, [](uint64_t x, uint64_t y) { return subtract_signed(x, y); });
      if (op == Op::multiply)
        return map_checked(a, b, [](uint64_t x, uint64_t y) { return multiply_signed(x, y); });
    }
    map_checked(a, b, [&](uint64_t x, uint64_t y) {
      // Most divisions are of small positive numbers, which both devices do far faster in 32 bits.
      if ((op == Op::floor_divide || op == Op::modulo) && ((x | (y - 1)) >> 31) == 0) {
        const uint32_t quotient = static_cast<uint32_t>(x) / static_cast<uint32_t>(y);
        return Checked{op == Op::modulo ? static_cast<uint32_t>(x) - quotient * static_cast<uint32_t>(y)
                                        : quotient};
      }
      return integer_operation(op, x, instruction.left, y, instruction.right, instruction.result);
    });
  }

  const Batch& batch_;
  Indices row_of_element_;
};

// The commonest condition, a column against a constant, is worth a kernel of its own.
template <class T>
struct CompareToConstant {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, Widened<T>>;

  View<T> column;
  Wide constant;  // not NaN
  Op op;
  uint64_t* passing;

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    T values[Batch::size];
    batch.load(column.values, values);
    typename Batch::Mask holds = 0;
    const auto test = [&](auto is_true) {
      all_slots<Batch>([&](int slot) { holds |= Batch::bit(slot, is_true(static_cast<Wide>(values[slot]))); });
    };
    // NaN fails all three, and so passes their opposites, as the greatest value should.
    if (op == Op::less || op == Op::greater_equal) {
      test([&](Wide value) { return value < constant; });
    } else if (op == Op::less_equal || op == Op::greater) {
      test([&](Wide value) { return value <= constant; });
    } else {
      test([&](Wide value) { return value == constant; });
    }
    const bool is_opposite = op == Op::greater_equal || op == Op::greater || op == Op::not_equal;
    batch.store(passing, (is_opposite ? ~holds : holds) & batch.load(column.valid));
  }
};

struct RunProgram {
  static constexpr int resident_blocks = 2;
  const Instruction* code;
  int length;
  Indices row_of_element;
  Kind kind;
  void* values;                 // the result; or
  uint64_t* passing;            // where it is true
  uint64_t* validity;           // unless it is never null
  FirstFault::Reporter report;  // gets twice the element, plus one for a division by zero

  struct Stream {
    const char* data = nullptr;
    int64_t width = 0, bytes = 0;
  };
  Stream streams[4] = {};  // the first few columns that the program reads

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
#ifdef __CUDA_ARCH__
    // The machine meets its columns one at a time. This has them all on their way at once.
    for (const Stream& stream : streams) {
      const int64_t first = (batch.row(0) - lane_id()) * stream.width, line = first + lane_id() * 128;
      if (line < least(first + GpuBatch::warp_rows * stream.width, stream.bytes))
        asm volatile("prefetch.global.L2 [%0];" ::"l"(stream.data + line));
    }
#endif
    Register<Batch> result;
    Machine<Batch>(batch, row_of_element).run(code, length, result);
    if (const auto faults = (result.out_of_range | result.by_zero) & batch.live()) {
      const int slot = lowest_one(faults);
      report(2 * batch.row(slot) + (has_slot(result.by_zero, slot) ? 1 : 0));
    }
    if (validity != nullptr) batch.store(validity, result.valid);
    if (passing != nullptr) {
      typename Batch::Mask mask = 0;
      batch.each([&](int slot, int64_t) { mask |= Batch::bit(slot, (result.bits[slot] & 1) != 0); });
      return batch.store(passing, mask & result.valid);
    }
    dispatch_storage_type(kind, [&](auto zero) {
      using T = decltype(zero);
      T* out = static_cast<T*>(values);
      batch.each([&](int slot, int64_t row) {
        if constexpr (std::is_floating_point_v<T>) {
          out[row] = static_cast<T>(as_real(result.bits[slot]));
        } else {
          out[row] = static_cast<T>(result.bits[slot]);
        }
      });
    });
  }
};

}  // namespace warpline::kernels
