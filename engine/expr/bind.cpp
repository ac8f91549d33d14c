#include "expr/bind.hpp"

#include <charconv>
#include <numbers>

#include "base/words.hpp"
#include "expr/operators.hpp"
#include "warpline/names.hpp"

namespace warpline::expr {
namespace {

using Form = Syntax::Form;

template <class T>
T parse_literal(const std::string& word) {
  T value{};
  if (std::from_chars(word.data(), word.data() + word.size(), value).ec != std::errc()) {
    throw Error(word, " does not fit ", Type(kind_of<T>()),
                std::is_integral_v<T> ? "; write it with a decimal point" : "");
  }
  return value;
}

class Binder {
 public:
  Binder(std::string_view source, const FindColumn& find_column) : source_(source), find_column_(find_column) {}

  TermPtr bind(const Syntax& syntax, size_t max_source_bytes = max_quoted_bytes) {
    return annotate(syntax.anchor, get_source(syntax.begin, syntax.end, max_source_bytes),
                    [&] { return meaning(syntax); });
  }

 private:
  static constexpr size_t max_quoted_bytes = 200;

  std::string get_source(size_t begin, size_t end, size_t max_bytes) const {
    const std::string_view source = trimmed(source_.substr(begin, end - begin));
    return source.size() <= max_bytes ? std::string(source) : printable(source, max_bytes);
  }

  // Gives the result of make_term() its `source`, and its errors the position `anchor`.
  template <class MakeTerm>
  static TermPtr annotate(size_t anchor, std::string source, MakeTerm make_term) {
    try {
      Term term = *make_term();
      if (term.registers > most_registers)
        throw Error("the expression is too large; split it over several entries");
      term.source = std::move(source);
      return std::make_shared<Term>(std::move(term));
    } catch (const ExpressionError&) {
      throw;
    } catch (const Error& error) {
      throw ExpressionError(anchor, error.what());
    }
  }

  // Returns apply(operands). If that fails, untyped columns take the first type with which it succeeds.
  template <class Apply>
  static TermPtr apply_with_inference(const Terms& operands, Apply apply) {
    try {
      return apply(operands);
    } catch (const Error&) {
      for (const Kind kind : untyped_candidates) {
        Terms typed = operands;
        for (TermPtr& term : typed) term = term->is_untyped ? assign_type(term, kind) : term;
        try {
          if (typed != operands) return apply(typed);
        } catch (const Error&) {
          continue;
        }
      }
      throw;
    }
  }

  TermPtr bind_chain(const Syntax& chain) {
    TermPtr result = bind(chain.operands[0]);
    for (size_t i = 0; i < chain.operators.size(); ++i) {
      const Syntax& operand = chain.operands[i + 1];
      const std::string symbol(chain.operators[i].symbol);
      const std::string source = get_source(chain.operands[0].begin, operand.end, max_quoted_bytes);
      result = annotate(chain.operators[i].anchor, source, [&] {
        return apply_with_inference({result, bind(operand)},
                                    [&](const Terms& terms) { return apply_operator(symbol, terms); });
      });
    }
    return result;
  }

  // A set lookup is a leaf, which may lie anywhere in the resulting chain of `or`.
  TermPtr bind_membership(const Terms& operands) const {
    TermPtr value = operands[0];
    if (value->can_fail) value = apply_guards(value, value->type.is_list);
    return apply_membership(value, {operands.begin() + 1, operands.end()});
  }

  TermPtr meaning(const Syntax& syntax) {
    switch (syntax.form) {
      case Form::integer: return integer_term(parse_literal<uint64_t>(syntax.word));
      case Form::number: return real_term(parse_literal<double>(syntax.word));
      case Form::text: return text_term(syntax.word);
      case Form::name: return named(syntax.word);
      case Form::quoted_name: return find_column_(syntax.word);
      case Form::chain: return bind_chain(syntax);
      default: break;
    }
    const bool is_if = syntax.form == Form::call && lowered(syntax.word) == "if" && syntax.operands.size() == 3;
    Terms operands;
    for (const Syntax& operand : syntax.operands) {
      const bool is_branch = is_if && !operands.empty() && operands[0]->type.kind == Kind::boolean;
      if (is_branch) guards_.push_back({operands[0], operands.size() == 1});
      operands.push_back(bind(operand));
      if (is_branch) guards_.pop_back();
      if (is_if && operands.size() == 1 && operands[0]->is_untyped)
        operands[0] = assign_type(operands[0], Kind::boolean);
    }
    const TermPtr term = apply_with_inference(operands, [&](const Terms& terms) {
      if (syntax.form == Form::membership) return bind_membership(terms);
      return syntax.form == Form::call ? apply_function(syntax.word, terms) : apply_operator(syntax.word, terms);
    });
    return is_leaf(term->op) && term->can_fail ? guarded(*term) : term;
  }

  TermPtr named(const std::string& word) const {
    if (word == "null") return null_term();
    if (word == "pi") return real_term(std::numbers::pi);
    if (word == "true" || word == "false") return retyped(integer_term(word == "true" ? 1 : 0), Kind::boolean);
    return find_column_(word);
  }

  // A leaf is made whole before the `if` around it chooses, so its operands get that `if` too: in
  // if(n > 0, xs[i % n], 0) the position is null where n is 0, and no error.
  TermPtr guarded(const Term& leaf) const {
    Terms operands = leaf.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]->can_fail && leaf.op != Op::parse_text) continue;
      const bool pairs_with_result =
          operands[i]->type.is_list && leaf.op != Op::mask && leaf.type.is_list && i + 1 == operands.size();
      operands[i] = apply_guards(operands[i], pairs_with_result);
    }
    Term result = *make(leaf.op, leaf.type, operands);
    result.set = leaf.set;
    return std::make_shared<Term>(std::move(result));
  }

  // Makes `term` null wherever an enclosing `if` takes its other branch.
  TermPtr apply_guards(TermPtr term, bool includes_list_conditions) const {
    for (const Guard& guard : guards_) {
      if (guard.condition->type.is_list && !includes_list_conditions) continue;
      term = guard.holds ? choose(guard.condition, term, null_term()) : choose(guard.condition, null_term(), term);
    }
    return term;
  }

  struct Guard {
    TermPtr condition;
    bool holds;
  };

  std::string_view source_;
  const FindColumn& find_column_;
  std::vector<Guard> guards_;
};

}  // namespace

TermPtr bind(const Syntax& syntax, std::string_view source, const FindColumn& find_column) {
  return Binder(source, find_column).bind(syntax, SIZE_MAX);
}

}  // namespace warpline::expr
