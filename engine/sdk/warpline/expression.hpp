// A parsed and type-checked expression. The engine owns it; Context::evaluate runs it.
#pragma once

#include <cmath>
#include <vector>

#include "warpline/type.hpp"

namespace warpline {

class Expression {
 public:
  Expression() = default;
  explicit Expression(const wl_expression* raw) : raw_(raw) {}

  const wl_expression* raw() const { return raw_; }
  explicit operator bool() const { return raw_ != nullptr; }

  Type type() const { return Type(raw_->type); }
  std::string str() const { return raw_->text; }
  // Whether it reads no column.
  bool is_constant() const { return raw_->is_constant != 0; }
  bool is_null() const { return raw_->is_null != 0; }
  std::optional<double> number() const {
    return std::isnan(raw_->number) ? std::nullopt : std::optional(raw_->number);
  }

 private:
  const wl_expression* raw_ = nullptr;
};

// An entry such as `lag(x * 2, 1)`. The plugin decides what the function means.
struct FunctionCall {
  std::string function;
  std::vector<Expression> arguments;
};

}  // namespace warpline
