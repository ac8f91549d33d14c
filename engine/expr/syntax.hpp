// The expression language as written, before names and types mean anything. Precedence is Python's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/base.hpp"

namespace warpline::expr {

inline constexpr int most_depth = 256;
inline constexpr size_t max_chain_terms = 10'000;  // in a + b + ..., or a or b or ...
inline constexpr size_t max_node_count = 200'000;  // without the literals of `in`
inline constexpr size_t max_set_size = 100'000;

struct Syntax {
  enum class Form : uint8_t { integer, number, text, name, quoted_name, call, operation, chain, membership };

  struct Operator {
    std::string_view symbol;
    size_t anchor;
  };

  Form form;
  std::string word;  // the literal, the name, or the operator: "+", "not", "neg", "[]" and so on
  std::vector<Syntax> operands;
  size_t begin = 0, end = 0;  // in the source
  size_t anchor = 0;          // where an error points
  int depth = 1;
  size_t node_count = 1;
  // Of a chain: operators[i] joins operands[i + 1] to all before it. A chain is one level, however long.
  std::vector<Operator> operators{};
};

class ExpressionError : public Error {
 public:
  template <class... Parts>
  explicit ExpressionError(size_t at, const Parts&... parts) : Error(parts...), offset(at) {}

  size_t offset;
};

Syntax parse(std::string_view source);

}  // namespace warpline::expr
