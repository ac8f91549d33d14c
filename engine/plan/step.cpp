#include "plan/step.hpp"

#include <cstring>

#include "base/signals.hpp"
#include "base/words.hpp"
#include "expr/bind.hpp"

namespace warpline::plan {
namespace {

// The message, then the expression around the error with a mark under it.
std::string pointing_at(const expr::ExpressionError& error, std::string_view source) {
  if (source.empty()) return error.what();
  constexpr size_t context = 50;
  const size_t offset = std::min(error.offset, source.size());
  size_t start = offset > context ? offset - context : 0;
  while (start > 0 && continues_character(source[start])) --start;
  const std::string before =
      (start > 0 ? "..." : "") + printable(source.substr(start, offset - start), 2 * context);
  const size_t width = before.size() - static_cast<size_t>(std::ranges::count_if(before, continues_character));
  return text(error.what(), "\n    ", before, printable(source.substr(offset), context), "\n    ",
              std::string(width, ' '), "^");
}

}  // namespace

size_t find_column(const std::vector<std::string>& names, const std::string& name) {
  if (const auto exact = std::ranges::find(names, name); exact != names.end())
    return static_cast<size_t>(exact - names.begin());
  std::vector<size_t> similar;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_same_name(names[i], name)) similar.push_back(i);
  }
  if (similar.size() > 1)
    throw Error("'", name, "' could be the column '", names[similar[0]], "' or '", names[similar[1]], "'");
  if (similar.empty()) throw Error("unknown column '", name, "'", suggestion(name, names));
  return similar[0];
}

class Step::Planner : public wl_planner {
 public:
  Planner(Step& owner, const Scope& scope, job::Diagnostics& diagnostics)
      : wl_planner{sizeof(wl_planner), owner.place.raw(), on_report,  on_table,  on_column,    on_read,
                   on_expression,      on_function_call,  on_convert, on_finish, on_concurrent},
        owner_(owner),
        scope_(scope),
        diagnostics_(diagnostics) {}

 private:
  static Planner& self(wl_planner* raw) { return *static_cast<Planner*>(raw); }

  template <class Action>
  int guarded(const wl_node* where, Action action) noexcept {
    const job::Value& value = job::value_of(Node(where != nullptr ? where : step));
    try {
      action();
      return 0;
    } catch (const expr::ExpressionError& error) {
      const bool is_verbatim =
          !value.quoted && value.formula == value.words && value.words.find('\n') == std::string::npos;
      diagnostics_.add(value.line, value.column + (is_verbatim ? static_cast<int>(error.offset) : 0),
                       pointing_at(error, value.formula));
    } catch (const std::exception& error) {
      diagnostics_.add(Node(&value), error.what());
    } catch (const Reported&) {
      return 1;
    }
    return 1;
  }

  Field mark_read(const wl_field& raw) {
    Field field = Schema(wl_schema{1, &raw}).fields[0];
    for (const int64_t id : field.sources) {
      const std::string ambiguity = scope_.find_ambiguity(id);
      if (!ambiguity.empty())
        throw Error("the column '", field.name, "' is ambiguous: ", ambiguity, ", or `types: {", field.name,
                    ": text}`");
      owner_.reads.insert(id);
    }
    return field;
  }

  const wl_expression* keep(const expr::TermPtr& term) {
    const wl_expression raw{term->type.raw(), term->is_constant ? 1 : 0, term->is_null ? 1 : 0,
                            expr::number_of(*term).value_or(NAN), term->source.c_str()};
    return &owner_.expressions_.emplace_back(BoundExpression{raw, term});
  }

  // Copies the schema only on a miss, since a job may look up each of thousands of columns.
  static int64_t find_field(const wl_schema& schema, const char* column) {
    for (int64_t index = 0; index < schema.count; ++index) {
      if (std::strcmp(schema.fields[index].name, column) == 0) return index;
    }
    return static_cast<int64_t>(find_column(Schema(schema).names(), column));
  }

  const wl_expression* bind(const expr::Syntax& syntax, std::string_view source, const wl_schema& schema) {
    return keep(expr::bind(syntax, source, [&](const std::string& column) {
      const Field field = mark_read(schema.fields[find_field(schema, column.c_str())]);
      expr::Term term = *expr::column_term(field.name, field.type);
      term.is_untyped = scope_.is_untyped(field);
      return std::make_shared<expr::Term>(std::move(term));
    }));
  }

  static void on_report(wl_planner* raw, const wl_node* where, const char* message) {
    self(raw).diagnostics_.add(Node(where), message);
  }

  static int on_table(wl_planner* raw, const wl_node* where, const char* table, int32_t* index,
                      const wl_schema** schema) {
    Planner& planner = self(raw);
    return planner.guarded(table == nullptr && Node(where).find("input") ? Node(where).find("input").raw() : where,
                           [&] {
                             const auto [number, fields] = planner.scope_.table(table);
                             std::vector<size_t>& tables = planner.owner_.tables;
                             (table == nullptr ? tables[0] : tables.emplace_back()) = number;
                             *index = table == nullptr ? 0 : static_cast<int32_t>(tables.size()) - 1;
                             *schema = planner.lent_.emplace_back(planner.schemas_.emplace_back(fields)).get();
                           });
  }

  static int on_column(wl_planner* raw, const wl_node* where, const wl_schema* schema, const char* column,
                       int64_t* index) {
    return self(raw).guarded(where, [&] { *index = find_field(*schema, column); });
  }

  static void on_read(wl_planner* raw, const wl_field* field) {
    self(raw).guarded(nullptr, [&] { self(raw).mark_read(*field); });
  }

  static int on_expression(wl_planner* raw, const wl_node* node, const wl_schema* schema,
                           const wl_expression** result) {
    const std::string& source = job::value_of(Node(node)).formula;
    return self(raw).guarded(node, [&] { *result = self(raw).bind(expr::parse(source), source, *schema); });
  }

  static int on_function_call(wl_planner* raw, const wl_node* node, const wl_schema* schema,
                              wl_function_call* call) {
    Planner& planner = self(raw);
    const std::string& source = job::value_of(Node(node)).formula;
    return planner.guarded(node, [&] {
      const expr::Syntax syntax = expr::parse(source);
      if (syntax.form != expr::Syntax::Form::call) {
        throw expr::ExpressionError(
            syntax.anchor,
            "expected one function of an expression, such as sum(x * 2); compute on its result in a `map` step");
      }
      planner.arguments_.clear();
      for (const expr::Syntax& argument : syntax.operands)
        planner.arguments_.push_back(planner.bind(argument, source, *schema));
      *call = {interned(syntax.word), std::ssize(planner.arguments_), planner.arguments_.data()};
    });
  }

  static int on_convert(wl_planner* raw, const wl_node* where, const wl_expression* expression, wl_type type,
                        const wl_expression** result) {
    return self(raw).guarded(where, [&] {
      expr::Term term = *expr::converted(static_cast<const BoundExpression*>(expression)->term, Type(type), true);
      term.source = expression->text;
      *result = self(raw).keep(std::make_shared<expr::Term>(std::move(term)));
    });
  }

  static void on_finish(wl_planner* raw, const wl_schema* schema, int32_t how) {
    Step& owner = self(raw).owner_;
    owner.output = Schema(*schema);
    owner.split = static_cast<Split>(how);
    std::set<std::string> names;
    for (const Field& field : owner.output) {
      if (!names.insert(field.name).second)
        on_report(raw, raw->step, text("the result would have two columns named '", field.name, "'").c_str());
    }
    if (names.empty()) on_report(raw, raw->step, "the result would have no columns");
  }

  static void on_concurrent(wl_planner* raw) { self(raw).owner_.allows_concurrent_batches = true; }

  Step& owner_;
  const Scope& scope_;
  job::Diagnostics& diagnostics_;
  std::deque<Schema> schemas_;
  std::deque<detail::LentSchema> lent_;
  std::vector<const wl_expression*> arguments_;
};

Step::Step(std::string step_name, Node node, const Plugin& step_plugin, const Scope& scope,
           job::Diagnostics& diagnostics)
    : name(std::move(step_name)), plugin(step_plugin), place(node) {
  const Activity activity("step '" + name + "'");
  const size_t earlier_errors = diagnostics.count();
  Planner planner(*this, scope, diagnostics);
  instance_ = plugin.entry->create(&planner);
  is_planned_ =
      instance_ != nullptr && plugin.entry->plan(instance_, &planner) == 0 && diagnostics.count() == earlier_errors;
}

Step::~Step() {
  if (instance_ != nullptr) plugin.entry->destroy(instance_);
}

}  // namespace warpline::plan
