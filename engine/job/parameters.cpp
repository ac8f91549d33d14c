#include "job/parameters.hpp"

#include <cmath>
#include <map>
#include <ranges>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::job {
namespace {

std::string doubling(char mark, const std::string& words) {
  std::string result;
  for (const char c : words) result.append(c == mark ? 2 : 1, c);
  return result;
}

// The parameter as part of an expression, within `open_quote` if that is not 0.
std::string as_literal(const Value& parameter, char open_quote) {
  if (open_quote != 0) return doubling(open_quote, parameter.words);
  const std::optional<Int128> whole = Node(&parameter).whole();
  const bool is_date =
      std::ranges::count(parameter.words, '-') == 2 && parameter.words.find_first_of("^*+") == std::string::npos;
  switch (parameter.kind) {
    case WL_NULL: return "null";
    case WL_BOOL: return parameter.number != 0 ? "true" : "false";
    case WL_NUMBER:
      if (std::isnan(parameter.number)) return "(0/0)";
      if (std::isinf(parameter.number)) return parameter.number > 0 ? "(1/0)" : "(-1/0)";
      return "(" + parameter.words + ")";
    default:
      if (whole && !parameter.quoted && !is_date) return text("(", *whole, ")");
      return "'" + doubling('\'', parameter.words) + "'";
  }
}

class Substitution {
 public:
  explicit Substitution(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void define(const std::string& name, const Value& value) { parameters_[name] = &value; }

  void apply(Value& value) {
    for (Value* item : value.item_values) apply(*item);
    if (!Node(&value).is_scalar() || value.words.find("${") == std::string::npos) return;
    try {
      fill(value);
    } catch (const JobError& error) {
      diagnostics_.add(error);
    }
  }

 private:
  const Value& find(const Value& user, const std::string& name) {
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) {
      throw JobError(Node(&user), "unknown parameter '", name, "'",
                     suggestion(name, std::views::keys(parameters_)));
    }
    const Value& parameter = *found->second;
    if (parameter.kind == WL_NULL)
      throw JobError(Node(&user), "the parameter '", name, "' has no value; use --set ", name, "=...");
    bytes_ += parameter.words.size() + parameter.item_values.size();
    if (bytes_ > most_job_bytes)
      throw JobError(Node(&user), "parameters expand the job past the limit of ", most_job_bytes, " bytes");
    return parameter;
  }

  void fill(Value& value) {
    const std::string source = value.words;
    std::string words, formula;
    char open_quote = 0;
    for (size_t at = 0; at < source.size(); ++at) {
      const bool escaped = source.compare(at, 3, "$${") == 0;
      if (escaped || source.compare(at, 2, "${") != 0) {
        const char c = source[at];
        if (c == open_quote || (open_quote == 0 && (c == '\'' || c == '"' || c == '`')))
          open_quote = open_quote == 0 ? c : '\0';
        words += c;
        formula += c;
        at += escaped ? 1 : 0;
        continue;
      }
      const size_t end = source.find('}', at);
      if (end == std::string::npos) throw JobError(Node(&value), "a ${ lacks its }");
      const Value& parameter = find(value, source.substr(at + 2, end - at - 2));
      if (at == 0) value.starts_with_set_value = parameter.starts_with_set_value;
      if (at == 0 && end + 1 == source.size()) return become(value, parameter);
      if (parameter.kind == WL_LIST) throw JobError(Node(&value), "a list parameter must be the whole value");
      words += parameter.words;
      formula += as_literal(parameter, open_quote);
      at = end;
    }
    value.set_scalar(words, value.quoted);
    value.formula = formula;
  }

  static void become(Value& value, const Value& parameter) {
    value.set_scalar(parameter.words, parameter.quoted);
    value.formula = as_literal(parameter, 0);
    value.kind = parameter.kind;
    value.item_values = parameter.item_values;
    value.link();
  }

  Diagnostics& diagnostics_;
  std::map<std::string, const Value*> parameters_;
  size_t bytes_ = 0;
};

void override_with(Value& parameter, const std::string& words) {
  // Where the default is text, so is the new value: a code such as 0870 keeps its zero.
  const bool is_text = parameter.kind == WL_TEXT && (parameter.quoted || parameter.is_whole == 0);
  parameter.item_values.clear();
  parameter.set_scalar(words, is_text);
  parameter.starts_with_set_value = true;
}

}  // namespace

void apply_parameters(Document& document, const std::vector<Setting>& settings, Diagnostics& diagnostics) {
  Value& root = document.root();
  Value none;
  Value* params = &none;
  for (size_t i = 0; i < root.key_values.size(); ++i) {
    if (root.key_values[i]->words == "params" && root.item_values[i]->kind == WL_MAP) params = root.item_values[i];
  }

  std::vector<std::string> names;
  Substitution substitution(diagnostics);
  for (size_t i = 0; i < params->key_values.size(); ++i) {
    Value& parameter = *params->item_values[i];
    const std::string& name = names.emplace_back(params->key_values[i]->words);
    const auto is_scalar = [](const Value* item) { return Node(item).is_scalar(); };
    const auto setting = std::ranges::find(std::views::reverse(settings), name, &Setting::name);
    if (setting != settings.rend()) {
      override_with(parameter, setting->value);
    } else {
      substitution.apply(parameter);
    }
    if (parameter.kind == WL_MAP || !std::ranges::all_of(parameter.item_values, is_scalar)) {
      diagnostics.add(Node(&parameter), "a parameter is one value or a list of values");
      override_with(parameter, "");
    }
    substitution.define(name, parameter);
  }
  for (const Setting& setting : settings) {
    if (!is_utf8(setting.value)) throw UsageError("--set: the value of '", setting.name, "' is not UTF-8 text");
    if (std::ranges::find(names, setting.name) != names.end()) continue;
    throw UsageError("--set: the job has no parameter '", setting.name, "'", suggestion(setting.name, names));
  }
  for (Value* section : root.item_values) {
    if (section != params) substitution.apply(*section);
  }
}

}  // namespace warpline::job
