#include "expr/syntax.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/times.hpp"
#include "base/words.hpp"

namespace warpline::expr {
namespace {

using Form = Syntax::Form;

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<uint8_t>(c) >= 0x80;
}
bool is_name_part(char c) { return is_letter(c) || is_digit(c) || c == '.'; }

bool is_literal(const Syntax& node) {
  if (node.form == Form::operation && node.word == "neg") return node.operands[0].form <= Form::number;
  return node.form <= Form::text;
}

template <class... Operands>
std::vector<Syntax> list_of(Operands... operands) {
  std::vector<Syntax> list;
  (list.push_back(std::move(operands)), ...);
  return list;
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {}

  Syntax parse_all() {
    if (skip_spaces() == source_.size()) throw ExpressionError(0, "the expression is empty");
    Syntax result = disjunction();
    if (skip_spaces() < source_.size()) unexpected();
    return result;
  }

 private:
  // Bounds the parser's own recursion, which runs ahead of the tree's depth.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser) { parser_.check_depth(++parser_.nesting_); }
    ~Nesting() { --parser_.nesting_; }

   private:
    Parser& parser_;
  };

  void check_depth(int depth) const {
    if (depth > most_depth)
      throw ExpressionError(at_, "the expression nests deeper than the limit of ", most_depth, " levels");
  }

  char peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }

  size_t skip_spaces() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\n' || peek() == '\r') ++at_;
    return at_;
  }

  bool take(std::string_view token) {
    if (!source_.substr(skip_spaces()).starts_with(token) ||
        (is_letter(token[0]) && is_name_part(peek(token.size()))))
      return false;
    token_at_ = at_;
    at_ += token.size();
    return true;
  }

  std::optional<std::string_view> take_any(std::initializer_list<std::string_view> tokens) {
    const auto* found = std::ranges::find_if(tokens, [&](std::string_view token) { return take(token); });
    return found != tokens.end() ? std::optional(*found) : std::nullopt;
  }

  void expect(std::string_view token) {
    if (take(token)) return;
    if (at_ < source_.size()) unexpected();
    throw ExpressionError(at_, "expected '", token, "'");
  }

  [[noreturn]] void unexpected() const {
    if (at_ >= source_.size()) throw ExpressionError(at_, "the expression ends too soon");
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> hints = {
        {{"=", "=="},
         {"&", "and"},
         {"|", "or"},
         {"!", "not"},
         {"^", "**"},
         {"AND ", "and"},
         {"OR ", "or"},
         {"is ", "is_null(...)"}}};
    const std::string_view rest = source_.substr(at_);
    const auto* hint =
        std::ranges::find_if(hints, [&](const auto& entry) { return rest.starts_with(entry.first); });
    throw ExpressionError(at_, "unexpected '", printable(rest.substr(0, rest.find(' ')), 20), "'",
                          hint != hints.end()  ? text("; did you mean ", hint->second, "?")
                          : is_letter(rest[0]) ? "; a name with spaces goes in backticks"
                                               : "");
  }

  Syntax combine(Form form, std::string_view word, size_t anchor, std::vector<Syntax> operands) const {
    Syntax node{form, std::string(word), std::move(operands), anchor, at_, anchor};
    for (const Syntax& operand : node.operands) {
      node.begin = std::min(node.begin, operand.begin);
      node.depth = std::max(node.depth, operand.depth + 1);
      node.node_count += form == Form::membership && is_literal(operand) ? 0 : operand.node_count;
    }
    check_depth(node.depth);
    if (node.node_count > max_node_count) {
      throw ExpressionError(anchor, "the expression has more than the limit of ", max_node_count,
                            " operands and operators");
    }
    return node;
  }

  Syntax make_chain(std::vector<Syntax> operands, std::vector<Syntax::Operator> operators) const {
    if (operators.empty()) return std::move(operands[0]);
    Syntax node = combine(Form::chain, "", operators.back().anchor, std::move(operands));
    node.operators = std::move(operators);
    return node;
  }

  void append_operator(std::vector<Syntax::Operator>& operators, std::string_view symbol) const {
    operators.push_back({symbol, token_at_});
    if (operators.size() >= max_chain_terms)
      throw ExpressionError(token_at_, "the expression chains more than the limit of ", max_chain_terms, " terms");
  }

  Syntax chain(std::initializer_list<std::string_view> symbols, Syntax (Parser::*parse_operand)()) {
    std::vector<Syntax> operands = list_of((this->*parse_operand)());
    std::vector<Syntax::Operator> operators;
    while (const auto symbol = take_any(symbols)) {
      append_operator(operators, *symbol);
      operands.push_back((this->*parse_operand)());
    }
    return make_chain(std::move(operands), std::move(operators));
  }

  Syntax prefixed(std::string_view word, Syntax (Parser::*operand)()) {
    const Nesting nesting(*this);
    const size_t anchor = token_at_;
    return combine(Form::operation, word, anchor, list_of((this->*operand)()));
  }

  Syntax disjunction() {
    const Nesting nesting(*this);
    return chain({"or"}, &Parser::conjunction);
  }
  Syntax conjunction() { return chain({"and"}, &Parser::negation); }
  Syntax negation() { return take("not") ? prefixed("not", &Parser::negation) : comparison(); }

  // As in Python, a < b < c means a < b and b < c.
  Syntax comparison() {
    Syntax left = sum();
    if (take("not in")) return negation_of(membership(std::move(left)));
    if (take("in")) return membership(std::move(left));
    std::vector<Syntax> comparisons;
    std::vector<Syntax::Operator> conjunctions;
    while (const auto symbol = take_any({"==", "!=", "<=", ">=", "<", ">"})) {
      const size_t anchor = token_at_;
      if (!comparisons.empty()) append_operator(conjunctions, "and");
      Syntax right = sum();
      comparisons.push_back(combine(Form::operation, *symbol, anchor, list_of(std::move(left), right)));
      left = std::move(right);
    }
    return comparisons.empty() ? std::move(left) : make_chain(std::move(comparisons), std::move(conjunctions));
  }

  // The operands of x in (a, b) are x, a and b.
  Syntax membership(Syntax value) {
    const size_t anchor = token_at_;
    const bool is_square = take("[");
    if (!is_square) expect("(");
    std::vector<Syntax> operands = list_of(std::move(value));
    do {
      if (operands.size() > max_set_size)
        throw ExpressionError(at_, "`in` has more than the limit of ", max_set_size, " values");
      operands.push_back(sum());
    } while (take(","));
    expect(is_square ? "]" : ")");
    return combine(Form::membership, "in", anchor, std::move(operands));
  }

  Syntax negation_of(Syntax operand) const {
    const size_t anchor = operand.anchor;
    return combine(Form::operation, "not", anchor, list_of(std::move(operand)));
  }

  Syntax sum() { return chain({"+", "-"}, &Parser::product); }
  Syntax product() { return chain({"*", "//", "/", "%"}, &Parser::signed_power); }

  Syntax signed_power() {
    if (take("-")) return prefixed("neg", &Parser::signed_power);
    if (take("+")) return prefixed("pos", &Parser::signed_power);
    Syntax base = indexed();
    if (!take("**")) return base;
    const Nesting nesting(*this);
    const size_t anchor = token_at_;
    Syntax exponent = signed_power();
    return combine(Form::operation, "**", anchor, list_of(std::move(base), std::move(exponent)));
  }

  Syntax indexed() {
    Syntax list = atom();
    while (take("[")) {
      const size_t anchor = token_at_;
      Syntax index = disjunction();
      expect("]");
      list = combine(Form::operation, "[]", anchor, list_of(std::move(list), std::move(index)));
    }
    return list;
  }

  Syntax atom() {
    const size_t begin = skip_spaces();
    if (take("(")) {
      Syntax inner = disjunction();
      expect(")");
      std::tie(inner.begin, inner.end) = std::pair(begin, at_);
      return inner;
    }
    if (peek() == '\'' || peek() == '"' || peek() == '`') return quoted();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (!is_letter(peek())) unexpected();
    while (is_name_part(peek())) ++at_;
    Syntax name = combine(Form::name, source_.substr(begin, at_ - begin), begin, {});
    if (!take("(")) return name;
    std::vector<Syntax> arguments;
    if (!take(")")) {
      do {
        arguments.push_back(disjunction());
      } while (take(","));
      expect(")");
    }
    return combine(Form::call, name.word, begin, std::move(arguments));
  }

  // A quote is written twice to stand for itself.
  Syntax quoted() {
    const size_t begin = at_;
    const char quote = source_[at_++];
    std::string value;
    while (peek() != quote || peek(1) == quote) {
      if (at_ >= source_.size()) throw ExpressionError(begin, "this quote is not closed");
      value += peek();
      at_ += peek() == quote ? 2 : 1;
    }
    ++at_;
    return combine(quote == '`' ? Form::quoted_name : Form::text, value, begin, {});
  }

  Syntax number() {
    const size_t begin = at_;
    constexpr size_t longest_date = 10;
    const std::string_view ahead = source_.substr(begin, longest_date + 1);
    const std::string_view date = ahead.substr(0, ahead.find_first_not_of("0123456789-"));
    if (parse_moment(date)) throw ExpressionError(begin, text("a date goes in quotes, as '", date, "'"));
    std::string word;
    const auto digits = [&] {
      for (; is_digit(peek()) || (peek() == '_' && is_digit(peek(1))); ++at_)
        word.append(peek() == '_' ? 0 : 1, peek());
    };
    digits();
    const size_t whole_length = word.size();
    if (peek() == '.') word += source_[at_++], digits();
    const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      word += source_.substr(at_, 1 + sign);
      at_ += 1 + sign;
      digits();
    }
    return combine(word.size() == whole_length ? Form::integer : Form::number, word, begin, {});
  }

  std::string_view source_;
  size_t at_ = 0;
  size_t token_at_ = 0;
  int nesting_ = 0;
};

}  // namespace

Syntax parse(std::string_view source) { return Parser(source).parse_all(); }

}  // namespace warpline::expr
