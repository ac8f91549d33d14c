// The functions that reduce a segment to one value, and the types that they take and give.
#pragma once

#include "warpline/plan.hpp"

namespace warpline {

// clang-format off
enum class Function : int32_t {
  sum, product, min, max, first, last, count, count_distinct, argmin, argmax, mean, var, std, median, quantile, any, all
};
inline constexpr std::array<std::string_view, 17> function_names = {
  "sum", "product", "min", "max", "first", "last", "count", "count_distinct", "argmin", "argmax", "mean", "var", "std",
  "median", "quantile", "any", "all"
};
// clang-format on

// One result that Context::reduce is asked for.
struct Reduction {
  static constexpr int no_column = -1;

  std::string name;
  Function function = Function::count;
  int column = no_column;  // count() takes none
  double quantile = 0.5;
  Kind argument_kind = Kind::int64;  // for the phases after WL_PARTIAL
};

// Whether results for parts of the rows can be merged. See Context::reduce.
inline bool is_mergeable(Function function) {
  return function != Function::count_distinct && function != Function::median && function != Function::quantile &&
         function != Function::argmin && function != Function::argmax;
}

// The position of a call's function among `names`.
template <class Names>
size_t find_function(Node where, const FunctionCall& call, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), lowered(call.function));
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  throw JobError(where, "unknown function '", call.function, "'", suggestion(call.function, names));
}

inline void require_arguments(Node where, const FunctionCall& call, size_t fewest, size_t most) {
  if (call.arguments.size() >= fewest && call.arguments.size() <= most) return;
  throw JobError(where, call.function, " takes ", fewest, fewest == most ? "" : text(" to ", most),
                 most == 1 && fewest == 1 ? " argument" : " arguments", ", not ", call.arguments.size());
}

inline Type reduced_type(Function function, const Type& argument) {
  switch (function) {
    case Function::sum:
    case Function::product:
      return argument.is_float() || argument.kind == Kind::uint64 ? argument.kind : Kind::int64;
    case Function::min:
    case Function::max:
    case Function::first:
    case Function::last: return argument.element();
    case Function::count:
    case Function::count_distinct:
    case Function::argmin:
    case Function::argmax: return Kind::int64;
    case Function::any:
    case Function::all: return Kind::boolean;
    default: return Kind::float64;
  }
}

// The same, after checking that the function takes this argument.
inline Type reduced_type(Node where, Function function, const Expression& argument) {
  const Type type = argument.type();
  const auto require = [&](bool holds, const char* needed) {
    if (holds) return;
    Plan::require_computable(where, argument.str(), type);
    throw JobError(where, function_names[static_cast<size_t>(function)], " needs ", needed, ", but '",
                   argument.str(), "' is ", type,
                   type.kind == Kind::text ? "; see the input's `types`, `nulls` and `decimal`" : "");
  };
  switch (function) {
    case Function::first:
    case Function::last:
    case Function::count: break;
    case Function::min:
    case Function::max:
    case Function::argmin:
    case Function::argmax:
    case Function::count_distinct: Plan::require_computable(where, argument.str(), type); break;
    case Function::any:
    case Function::all: require(type.kind == Kind::boolean, "bools"); break;
    default: require(type.is_arithmetic(), "numbers");
  }
  return reduced_type(function, type);
}

// Settles whether a step's segments are its arguments' lists, and refuses a mixture.
class SegmentShape {
 public:
  explicit SegmentShape(bool has_keys) : has_keys_(has_keys) {}

  void see(Node where, const Expression& argument) {
    const bool is_list = argument.type().is_list;
    if (is_list && has_keys_) {
      throw JobError(where, "'", argument.str(),
                     "' is a list, whose rows are already segments; drop `by`, or unnest first");
    }
    if (first_ && is_list != is_lists()) {
      throw JobError(where, "'", (is_list ? argument : first_).str(), "' is a list but '",
                     (is_list ? first_ : argument).str(), "' is not; give lists and flat columns a step each");
    }
    if (!first_) first_ = argument;
  }

  bool is_lists() const { return first_ && first_.type().is_list; }

 private:
  bool has_keys_;
  Expression first_;
};

// The distinct arguments of a step, so that each is evaluated once.
struct Arguments {
  std::vector<Expression> expressions;
  std::vector<std::string> users;  // the first result that uses each, for errors

  int add(const Expression& argument, const std::string& user) {
    for (size_t i = 0; i < expressions.size(); ++i) {
      if (expressions[i].str() == argument.str() && expressions[i].type() == argument.type())
        return static_cast<int>(i);
    }
    expressions.push_back(argument);
    users.push_back(user);
    return static_cast<int>(expressions.size()) - 1;
  }
};

}  // namespace warpline
