#include "expr/operators.hpp"

#include <bit>
#include <functional>
#include <map>
#include <ranges>

#include "base/times.hpp"
#include "expr/literals.hpp"
#include "warpline/reduction.hpp"

namespace warpline::expr {
namespace {

void require(bool holds, const TermPtr& term, std::string_view needed) {
  if (holds || term->is_null) return;
  Plan::require_computable({}, term->source, term->type);
  const bool may_be_misread = term->type.kind == Kind::text && term->op == Op::column;
  throw Error("expected ", needed, ", but '", term->source, "' is ", term->type,
              may_be_misread ? "; see the input's `types`, `nulls`, `decimal` and `date_format`" : "");
}

TermPtr number(const TermPtr& term) {
  require(term->type.is_arithmetic(), term, "a number");
  return term;
}
TermPtr real(const TermPtr& term) {
  return number(term)->type.is_float() ? term : converted(term, Kind::float64, false);
}

TermPtr boolean(const TermPtr& term) {
  require(term->type.kind == Kind::boolean, term, "a bool");
  return converted(term, Kind::boolean, false);
}

// A text literal as the coarsest kind of time that holds it.
TermPtr time(const TermPtr& term) {
  if (term->is_null && !term->type.is_time()) return null_term(Kind::date);
  if (term->op != Op::literal || term->type.kind != Kind::text)
    return require(term->type.is_time(), term, "a date or timestamp"), term;
  const std::optional<Moment> moment = parse_moment(term->word);
  Type type = moment && moment->has_time ? Kind::timestamp : Kind::date;
  if (type.kind == Kind::timestamp) {
    for (type.second_digits = 0; !moment->ticks(type.second_digits) && type.second_digits < 9;)
      type.second_digits += 3;
  }
  return converted(term, type, true);
}

Kind wide_kind(const Terms& terms) {
  Kind kind = Kind::int64;
  for (const TermPtr& term : terms) {
    if (number(term)->type.is_float()) return Kind::float64;
    if (term->type.kind == Kind::uint64) kind = Kind::uint64;
  }
  return kind;
}

// Brings terms to one element type: their own if they share it.
Terms unified(Terms terms) {
  const bool has_time = std::ranges::any_of(terms, [](const TermPtr& term) { return term->type.is_time(); });
  std::optional<Type> common;
  TermPtr first;
  for (TermPtr& term : terms) {
    if (term->is_null) continue;
    Plan::require_computable({}, term->source, term->type);
    const TermPtr written = std::exchange(term, has_time ? time(term) : term);
    const Type type = term->type.element();
    if (!common) std::tie(common, first) = std::pair(type, written);
    if (*common == type) continue;
    common = common->is_arithmetic() && type.is_arithmetic() ? wide_kind({null_term(*common), term})
                                                             : common_type(*common, type);
    if (!common)
      throw Error("'", first->source, "' is ", first->type, " but '", written->source, "' is ", written->type);
  }
  for (TermPtr& term : terms) term = converted(term, common.value_or(terms[0]->type), false);
  return terms;
}

TermPtr folded(Op op, const Terms& arguments) {
  const Terms terms = unified(arguments);
  TermPtr result = terms[0];
  for (const TermPtr& term : std::views::drop(terms, 1)) result = make(op, term->type, {result, term});
  return result;
}

TermPtr date_arithmetic(Op op, const TermPtr& a, const TermPtr& b) {
  const bool a_is_date = a->type.kind == Kind::date, b_is_date = b->type.kind == Kind::date;
  if (op == Op::subtract && a_is_date && b_is_date) return make(op, Kind::int64, {a, b});
  if ((op == Op::add && b_is_date && a->type.is_integer()) ||
      ((op == Op::add || op == Op::subtract) && a_is_date && b->type.is_integer())) {
    return make(Op::convert, Kind::date, {make(op, Kind::int64, {a, b})});
  }
  throw Error("'", (a->type.is_time() ? a : b)->source, "' is a time; use seconds() to compute with it");
}

TermPtr arithmetic(Op op, const TermPtr& a, const TermPtr& b) {
  if (a->type.is_time() || b->type.is_time()) return date_arithmetic(op, a, b);
  const Kind kind = wide_kind({number(a), number(b)});
  const bool is_real = kind == Kind::float64 || op == Op::divide || op == Op::atan2 ||
                       (op == Op::power && number_of(*b).value_or(0) < 0);
  return is_real ? make(op, Kind::float64, {real(a), real(b)}) : make(op, kind, {a, b});
}

Op mirror_comparison(Op op) {
  switch (op) {
    case Op::less: return Op::greater;
    case Op::less_equal: return Op::greater_equal;
    case Op::greater: return Op::less;
    case Op::greater_equal: return Op::less_equal;
    default: return op;
  }
}

// Scaling `coarse` up could overflow, as the year 9999 does in nanoseconds, so `fine` is rounded to its unit
// instead.
TermPtr compare_times(Op op, const TermPtr& fine, const TermPtr& coarse) {
  const int64_t ratio = ticks_per_day(fine->type) / ticks_per_day(coarse->type);
  if (ratio == 0) return compare_times(mirror_comparison(op), coarse, fine);
  const auto compare = [&](Op how, const TermPtr& ticks) { return make(how, Kind::boolean, {ticks, coarse}); };
  if (ratio == 1) return compare(op, fine);
  if (const std::optional<uint64_t> ticks = convert_literal(*coarse, fine->type))
    return make(op, Kind::boolean, {fine, integer_term(static_cast<int64_t>(*ticks))});
  if (const std::optional<uint64_t> ticks = convert_literal(*fine, coarse->type))
    return compare(op, integer_term(static_cast<int64_t>(*ticks)));

  const TermPtr floor = make(Op::floor_divide, Kind::int64, {fine, integer_term(ratio)});
  if (op == Op::less || op == Op::greater_equal) return compare(op, floor);
  const TermPtr remainder = make(Op::modulo, Kind::int64, {fine, integer_term(ratio)});
  const TermPtr ceiling =
      make(Op::add, Kind::int64, {floor, make(Op::least, Kind::int64, {remainder, integer_term(1)})});
  if (op == Op::greater || op == Op::less_equal) return compare(op, ceiling);
  return make(op == Op::equal ? Op::logical_and : Op::logical_or, Kind::boolean,
              {compare(op, floor), compare(op, ceiling)});
}

// Integers and floats compare by value, so neither is converted unless that is exact.
TermPtr comparison(Op op, const TermPtr& a, const TermPtr& b) {
  if ((a->is_null || b->is_null) && (op == Op::equal || op == Op::not_equal))
    throw Error("a comparison with null is never true; use is_null(", (a->is_null ? b : a)->source, ")");
  if (a->type.is_time() || b->type.is_time()) return compare_times(op, time(a), time(b));
  if (!a->type.is_arithmetic() || !b->type.is_arithmetic()) return make(op, Kind::boolean, unified({a, b}));
  const auto align = [](const TermPtr& term, const TermPtr& other) {
    if (!other->type.is_float()) return term;
    if (const std::optional<uint64_t> bits = convert_literal(*term, other->type))
      return real_term(std::bit_cast<double>(*bits));
    return term->type.width() < 8 ? real(term) : term;
  };
  return make(op, Kind::boolean, {align(a, b), align(b, a)});
}

TermPtr make_set_lookup(const TermPtr& value, const Terms& literals) {
  ValueSet set;
  for (const TermPtr& literal : literals) {
    if (value->type.kind == Kind::text) {
      require(literal->type.kind == Kind::text, literal, "text");
      set.strings.push_back(literal->word);
    } else if (const auto bits =
                   convert_literal(*(value->type.is_time() ? time(literal) : number(literal)), value->type)) {
      set.numbers.push_back(*bits);
    }
  }
  const auto deduplicate = [](auto& values) {
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
  };
  deduplicate(set.strings);
  deduplicate(set.numbers);
  Term lookup = *make(Op::in_set, Kind::boolean, {value});
  lookup.set = std::make_shared<const ValueSet>(std::move(set));
  return std::make_shared<Term>(std::move(lookup));
}

TermPtr negated(const TermPtr& term) {
  if (number(term)->op != Op::literal || term->is_null) return make(Op::negate, wide_kind({term}), {term});
  if (term->type.is_float()) return real_term(-number_of(*term).value_or(0));
  const Int128 value =
      term->type.kind == Kind::uint64 ? Int128{term->bits} : Int128{static_cast<int64_t>(term->bits)};
  if (-value < INT64_MIN) throw Error(-value, " does not fit int64");
  return integer_term(-value);
}

TermPtr indexed(const TermPtr& list, const TermPtr& index) {
  if (!list->type.is_list) throw Error("'", list->source, "' is ", list->type, ", not a list");
  if (index->type == Type(Kind::boolean).listed()) return make(Op::mask, list->type, {list, index});
  require(index->type.is_integer(), index, "positions, or a list of bools");
  return make(index->type.is_list ? Op::gather : Op::element, list->type,
              {list, converted(index, Kind::int64, false)});
}

TermPtr day_of(const TermPtr& term) { return converted(time(term), Kind::date, false); }

TermPtr seconds(const TermPtr& argument) {
  const TermPtr term = time(argument);
  const TermPtr ticks = make(Op::convert, Kind::float64, {term});
  if (term->type.kind == Kind::date) return make(Op::multiply, Kind::float64, {ticks, real_term(seconds_per_day)});
  return make(Op::divide, Kind::float64,
              {ticks, real_term(static_cast<double>(power_of_ten(term->type.second_digits)))});
}

TermPtr hour(const TermPtr& argument) {
  const TermPtr term = time(argument);
  const int64_t per_hour = 3600 * power_of_ten(term->type.second_digits);
  const TermPtr hours = term->type.kind == Kind::date
                            ? make(Op::multiply, Kind::int64, {term, integer_term(0)})
                            : make(Op::floor_divide, Kind::int64, {term, integer_term(per_hour)});
  return make(Op::modulo, Kind::int64, {hours, integer_term(24)});
}

TermPtr rounded(Op op, const TermPtr& term) {
  return term->type.is_float() ? make(op, Kind::float64, {term}) : converted(term, wide_kind({term}), false);
}

TermPtr rounded_to_digits(const TermPtr& term, const TermPtr& digits) {
  const double count = number_of(*digits).value_or(-1);
  if (!digits->type.is_integer() || count < 0 || count > 15)
    throw Error("round's digits are a whole number from 0 to 15");
  if (!term->type.is_float()) return rounded(Op::round, term);
  const TermPtr scale = real_term(static_cast<double>(power_of_ten(static_cast<int>(count))));
  const TermPtr scaled = arithmetic(Op::multiply, term, scale);
  // A value this large has no such digits, and scaling it could overflow.
  const TermPtr has_digits = comparison(Op::less, make(Op::abs, Kind::float64, {scaled}), real_term(0x1p52));
  return choose(has_digits, arithmetic(Op::divide, rounded(Op::round, scaled), scale), term);
}

struct Builtin {
  size_t fewest, most;
  std::function<TermPtr(const Terms&)> apply;
};

template <class Apply>
Builtin unary(Apply apply) {
  return {1, 1, [apply](const Terms& terms) { return apply(terms[0]); }};
}

std::map<std::string, Builtin> make_builtins() {
  std::map<std::string, Builtin> all = {
      {"if", {3, 3, [](const Terms& t) { return choose(t[0], t[1], t[2]); }}},
      {"atan2", {2, 2, [](const Terms& t) { return arithmetic(Op::atan2, t[0], t[1]); }}},
      {"is_null", unary([](const TermPtr& t) { return make(Op::is_null, Kind::boolean, {t}); })},
      {"is_finite", unary([](const TermPtr& t) { return make(Op::is_finite, Kind::boolean, {real(t)}); })},
      {"abs", unary([](const TermPtr& t) { return make(Op::abs, wide_kind({t}), {t}); })},
      {"seconds", unary(seconds)},
      {"hour", unary(hour)},
      {"len", unary([](const TermPtr& t) {
         if (!t->type.is_list) throw Error("len takes a list, but '", t->source, "' is ", t->type);
         return make(Op::length, Kind::int64, {t});
       })}};
  using Named = std::initializer_list<std::pair<const char*, Op>>;
  for (const auto& [name, op] :
       Named{{"coalesce", Op::coalesce}, {"least", Op::least}, {"greatest", Op::greatest}}) {
    all[name] = {1, 100, [op](const Terms& t) { return folded(op, t); }};
  }
  all["floor"] = unary([](const TermPtr& t) { return rounded(Op::floor, t); });
  all["ceil"] = unary([](const TermPtr& t) { return rounded(Op::ceil, t); });
  all["round"] = {1, 2, [](const Terms& t) {
                    return t.size() == 1 ? rounded(Op::round, t[0]) : rounded_to_digits(t[0], t[1]);
                  }};
  for (const auto& [name, op] : Named{{"sqrt", Op::sqrt},
                                      {"exp", Op::exp},
                                      {"log", Op::log},
                                      {"log10", Op::log10},
                                      {"sin", Op::sin},
                                      {"cos", Op::cos},
                                      {"tan", Op::tan},
                                      {"asin", Op::asin},
                                      {"acos", Op::acos},
                                      {"atan", Op::atan},
                                      {"sinh", Op::sinh},
                                      {"cosh", Op::cosh},
                                      {"tanh", Op::tanh}}) {
    all[name] = unary([op](const TermPtr& t) { return make(op, Kind::float64, {real(t)}); });
  }
  for (const auto& [name, op] : Named{{"year", Op::year}, {"month", Op::month}, {"day", Op::day}}) {
    all[name] = unary([op](const TermPtr& t) { return make(op, Kind::int64, {day_of(t)}); });
  }
  for (size_t i = 0; i < kind_names.size(); ++i) {
    all[std::string(kind_names.at(i))] = unary([kind = static_cast<Kind>(i)](const TermPtr& t) {
      if (kind != Kind::text) Plan::require_computable({}, t->source, t->type);
      if (kind == Kind::date && t->type.kind == Kind::text) return day_of(converted(t, Kind::timestamp, false));
      return t->type.kind == kind ? t : converted(t, kind, false);
    });
  }
  return all;
}

}  // namespace

TermPtr choose(const TermPtr& condition, const TermPtr& then, const TermPtr& otherwise) {
  const Terms branches = unified({then, otherwise});
  return make(Op::otherwise, branches[0]->type,
              {make(Op::when, branches[0]->type, {branches[0], boolean(condition)}), branches[1]});
}

TermPtr apply_membership(const TermPtr& value, const Terms& candidates) {
  if (!value->is_null) Plan::require_computable({}, value->source, value->type);
  const auto is_literal = [](const TermPtr& term) { return term->op == Op::literal && !term->is_null; };
  Terms literals, tests;
  std::ranges::copy_if(candidates, std::back_inserter(literals), is_literal);
  // A few comparisons fuse with the rest of the expression, and cost less than a lookup.
  constexpr size_t max_compared_literals = 4;
  const bool uses_set = literals.size() > max_compared_literals && value->op != Op::literal;
  if (uses_set) tests.push_back(make_set_lookup(value, literals));
  for (const TermPtr& candidate : candidates) {
    if (uses_set && is_literal(candidate)) continue;
    const bool is_unknown = candidate->is_null || value->is_null;
    tests.push_back(is_unknown ? make(Op::less, Kind::boolean, unified({value, candidate}))
                               : comparison(Op::equal, value, candidate));
  }
  return folded(Op::logical_or, tests);
}

TermPtr apply_operator(const std::string& word, const Terms& operands) {
  static const std::map<std::string, Op> binary = {{"+", Op::add},
                                                   {"-", Op::subtract},
                                                   {"*", Op::multiply},
                                                   {"/", Op::divide},
                                                   {"//", Op::floor_divide},
                                                   {"%", Op::modulo},
                                                   {"**", Op::power},
                                                   {"==", Op::equal},
                                                   {"!=", Op::not_equal},
                                                   {"<", Op::less},
                                                   {"<=", Op::less_equal},
                                                   {">", Op::greater},
                                                   {">=", Op::greater_equal},
                                                   {"and", Op::logical_and},
                                                   {"or", Op::logical_or}};
  if (word == "neg") return negated(operands[0]);
  if (word == "pos") return converted(operands[0], wide_kind(operands), false);
  if (word == "not") return make(Op::logical_not, Kind::boolean, {boolean(operands[0])});
  if (word == "[]") return indexed(operands[0], operands[1]);
  const Op op = binary.at(word);
  if (op >= Op::logical_and) return make(op, Kind::boolean, {boolean(operands[0]), boolean(operands[1])});
  return op >= Op::equal ? comparison(op, operands[0], operands[1]) : arithmetic(op, operands[0], operands[1]);
}

TermPtr apply_function(const std::string& name, const Terms& arguments) {
  static const std::map<std::string, Builtin> builtins = make_builtins();
  const auto found = builtins.find(lowered(name));
  if (found == builtins.end()) {
    const bool is_reduction = std::ranges::count(function_names, lowered(name)) > 0;
    throw Error("unknown function '", name, "'",
                is_reduction ? "; it belongs outermost in a segmented_reduce or segmented_scan step"
                             : suggestion(name, std::views::keys(builtins)));
  }
  const Builtin& builtin = found->second;
  if (arguments.size() < builtin.fewest || arguments.size() > builtin.most) {
    throw Error(name, " takes ", builtin.fewest, builtin.most > builtin.fewest ? text(" to ", builtin.most) : "",
                builtin.most == 1 ? " argument" : " arguments", ", not ", arguments.size());
  }
  return builtin.apply(arguments);
}

}  // namespace warpline::expr
