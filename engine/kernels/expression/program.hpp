// An element-wise expression as instructions for the machine in machine.cuh.
#pragma once

#include <map>
#include <variant>

#include "expr/bind.hpp"
#include "warpline/column.hpp"

namespace warpline::kernels {

using expr::Domain;
using expr::Op;

// `rows` is a flat column repeated along lists.
enum class Source : uint8_t { constant, null, elements, rows, spilled };

struct Operand {
  Source source = Source::constant;
  bool to_real = false;
  Kind kind = Kind::int64;
  const void* values = nullptr;
  Bits valid{};
  uint64_t bits = 0;  // of a constant, or the number of a spilled register
};

struct IntegerRange {
  int64_t low = 0;
  uint64_t high = 0;
};

// A leaf op loads the operand into the accumulator. Any other op applies to the accumulator.
struct Instruction {
  Op op = Op::column;
  Domain left{}, right{}, result{};
  bool operand_comes_first = false;
  int8_t spills_to = -1;  // saves the accumulator first
  Kind kind = Kind::int64;
  IntegerRange range{};
  Operand operand{};
};

struct Leaves {
  std::vector<const expr::Term*> order;  // as written
  std::map<const expr::Term*, Column> columns;
  std::map<const expr::Term*, int32_t> text_codes;  // of literals
};

// The leaves whose values must be made beforehand, in order: all but numeric and null literals.
std::vector<const expr::Term*> leaves_of(const expr::Term& term);
// Whether it orders text, and does not only tell it apart.
bool orders_text(const expr::Term& term);

struct Program {
  std::vector<Instruction> code;
  bool can_fail = false;
  bool can_be_null = false;
  bool repeats_rows = false;

  Program(const expr::Term& term, const Leaves& leaves);

  // Whether it only compares a column with a constant of the same domain.
  bool is_plain_comparison() const;

 private:
  // Computes `term` into the accumulator, after saving the old value to register `spill`.
  struct Subtree {
    const expr::Term* term;
    int free_register;
    int8_t spill;
  };
  using Task = std::variant<Subtree, Instruction>;

  void expand(const Subtree& subtree, std::vector<Task>& tasks);
  std::optional<Operand> as_operand(const expr::Term& term);

  const Leaves& leaves_;
  bool over_lists_;
};

}  // namespace warpline::kernels
