// A typed expression. Every conversion in it is explicit.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "expr/op.hpp"

namespace warpline::expr {

struct Term;
using TermPtr = std::shared_ptr<const Term>;

// Destroys its terms iteratively, because a chain of 10,000 additions is a tree of that depth.
struct Operands : std::vector<TermPtr> {
  Operands() = default;
  Operands(std::vector<TermPtr> terms) : std::vector<TermPtr>(std::move(terms)) {}  // NOLINT(*-explicit-*)
  Operands(const Operands&) = default;
  Operands(Operands&&) = default;
  ~Operands();
};

// The distinct literals of `in`, in the domain of its operand.
struct ValueSet {
  std::vector<uint64_t> numbers;
  std::vector<std::string> strings;
};

struct Term {
  Op op = Op::literal;
  Type type;
  Operands operands{};
  std::string word{};  // a column's name, or a text literal
  uint64_t bits = 0;   // any other literal, in its domain
  bool is_null = false;
  bool is_untyped = false;  // a column without values, which converts to the type that its use needs
  std::shared_ptr<const ValueSet> set{};
  std::string source{};  // as written, for messages

  // Derived from the operands by make().
  bool is_constant = true;
  bool can_fail = false;
  int registers = 0;  // that evaluation must spill to
};

// A list if any operand is, unless the op takes one value out of a list.
TermPtr make(Op op, Type type, std::vector<TermPtr> operands);

TermPtr column_term(const std::string& name, const Type& type);
TermPtr integer_term(Int128 value);
TermPtr real_term(double value);
TermPtr text_term(std::string value);
TermPtr null_term(Type type = Kind::int64);
// The same bits under another element type.
TermPtr retyped(const TermPtr& term, const Type& type);

// The names of the columns that the term reads.
std::set<std::string_view> collect_columns(const Term& term);

// An untyped column as `type`.
TermPtr assign_type(const TermPtr& untyped_column, const Type& type);
// The types that an untyped column is tried as, in order. They compare with every number, time and bool.
inline constexpr std::array untyped_candidates = {Kind::int64, Kind::date, Kind::boolean};

int64_t ticks_per_day(const Type& time_type);

// The value of a numeric literal.
std::optional<double> number_of(const Term& term);

// Whether the op itself fails on some values.
bool is_fallible(const Term& term);

// With `exactly`, a value that would be truncated or rounded from an integer fails.
// Throws if no value of the one type converts to the other.
TermPtr converted(const TermPtr& term, const Type& type, bool exactly);

}  // namespace warpline::expr
