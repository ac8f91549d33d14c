#include "expr/term.hpp"

#include <algorithm>
#include <bit>

#include "base/times.hpp"
#include "base/words.hpp"

namespace warpline::expr {
namespace {

TermPtr literal(Type type, uint64_t bits) { return std::make_shared<Term>(Term{.type = type, .bits = bits}); }

TermPtr rescaled_time(const TermPtr& term, const Type& type) {
  const int64_t from = ticks_per_day(term->type), to = ticks_per_day(type);
  if (from == to) return retyped(term, type);
  const TermPtr ticks = make(to > from ? Op::multiply : Op::floor_divide, Kind::int64,
                             {term, integer_term(to > from ? to / from : from / to)});
  return make(Op::convert, type, {ticks});
}

TermPtr time_literal(const std::string& words, const Type& type) {
  const std::optional<Moment> moment = parse_moment(words);
  std::optional<int64_t> value;
  if (moment)
    value = type.kind == Kind::date ? std::optional<int64_t>(moment->days()) : moment->ticks(type.second_digits);
  if (!value)
    throw Error("'", printable(words), "' is not a ", type, " such as 2025-04-03",
                type.kind == Kind::date ? "" : "T12:00:00");
  return literal(type, static_cast<uint64_t>(*value));
}

}  // namespace

Operands::~Operands() {
  while (!empty()) {
    const TermPtr last = std::move(back());
    pop_back();
    if (last.use_count() != 1) continue;
    auto& children = const_cast<Operands&>(last->operands);  // this is the only owner
    insert(end(), std::make_move_iterator(children.begin()), std::make_move_iterator(children.end()));
    children.clear();
  }
}

int64_t ticks_per_day(const Type& time_type) {
  return time_type.kind == Kind::date ? 1 : seconds_per_day * power_of_ten(time_type.second_digits);
}

bool is_fallible(const Term& term) {
  switch (term.op) {
    case Op::convert:
      return term.type.kind != Kind::float64 && term.type.kind != Kind::boolean &&
             term.type.element() != term.operands[0]->type.element();
    case Op::convert_exactly:
    case Op::parse_text: return true;
    case Op::negate:
    case Op::abs:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::floor_divide:
    case Op::modulo:
    case Op::power: return !term.type.is_float();
    default: return false;
  }
}

TermPtr make(Op op, Type type, std::vector<TermPtr> operands) {
  Term term{op, type.element(), std::move(operands)};
  for (const TermPtr& operand : term.operands) {
    term.type.is_list |= operand->type.is_list && op != Op::length && op != Op::element;
    term.is_constant &= operand->is_constant;
    term.can_fail |= operand->can_fail;
  }
  term.can_fail |= is_fallible(term);
  if (is_binary(op)) {
    const Term &a = *term.operands[0], &b = *term.operands[1];
    const bool spills = !is_leaf(a.op) && !is_leaf(b.op);
    term.registers = std::max({a.registers, b.registers, spills ? std::min(a.registers, b.registers) + 1 : 0});
  } else if (!is_leaf(op)) {
    term.registers = term.operands[0]->registers;
  }
  return std::make_shared<Term>(std::move(term));
}

TermPtr column_term(const std::string& name, const Type& type) {
  return std::make_shared<Term>(
      Term{.op = Op::column, .type = type, .word = name, .source = name, .is_constant = false});
}

TermPtr integer_term(Int128 value) {
  return literal(value > INT64_MAX ? Kind::uint64 : Kind::int64, static_cast<uint64_t>(value));
}
TermPtr real_term(double value) { return literal(Kind::float64, std::bit_cast<uint64_t>(value)); }
TermPtr text_term(std::string value) {
  return std::make_shared<Term>(Term{.type = Kind::text, .word = std::move(value)});
}
TermPtr null_term(Type type) { return std::make_shared<Term>(Term{.type = type.element(), .is_null = true}); }

TermPtr retyped(const TermPtr& term, const Type& type) {
  if (term->op != Op::literal) return make(Op::convert, type, {term});
  Term copy = *term;
  copy.type = type.element();
  return std::make_shared<Term>(std::move(copy));
}

std::set<std::string_view> collect_columns(const Term& term) {
  std::set<std::string_view> names;
  std::set<const Term*> visited;
  for (std::vector stack{&term}; !stack.empty();) {
    const Term* node = stack.back();
    stack.pop_back();
    if (!visited.insert(node).second) continue;
    if (node->op == Op::column) names.insert(node->word);
    for (const TermPtr& operand : node->operands) stack.push_back(operand.get());
  }
  return names;
}

// Text is parsed, not replaced by nulls, because a step such as an outer join may have filled the column.
TermPtr assign_type(const TermPtr& untyped_column, const Type& type) {
  return untyped_column->type.kind == Kind::text ? converted(untyped_column, type, false) : null_term(type);
}

std::optional<double> number_of(const Term& term) {
  if (term.op != Op::literal || term.is_null || !term.type.is_arithmetic()) return std::nullopt;
  switch (domain_of(term.type)) {
    case Domain::real: return std::bit_cast<double>(term.bits);
    case Domain::unsigned_integer: return static_cast<double>(term.bits);
    default: return static_cast<double>(static_cast<int64_t>(term.bits));
  }
}

TermPtr converted(const TermPtr& term, const Type& type, bool exactly) {
  const Type from = term->type.element(), to = type.element();
  if (from == to) return term;
  if (term->is_null) return null_term(to);
  if (const std::optional<double> number = number_of(*term); number && to.kind == Kind::float64 && !exactly)
    return real_term(*number);
  if (from.is_arithmetic() && to.is_arithmetic())
    return make(exactly ? Op::convert_exactly : Op::convert, to, {term});
  if (from.is_time() && to.is_time()) return rescaled_time(term, to);
  if (from.kind == Kind::text && to.is_time() && term->op == Op::literal) return time_literal(term->word, to);
  if (!exactly && from.kind == Kind::text && to.kind != Kind::opaque) return make(Op::parse_text, to, {term});
  if (!exactly && to.kind == Kind::text) return make(Op::format_text, to, {term});
  throw Error(from, " does not convert to ", to, from.is_time() && to.is_number() ? "; use seconds()" : "");
}

}  // namespace warpline::expr
