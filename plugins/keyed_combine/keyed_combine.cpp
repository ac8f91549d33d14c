// keyed_combine: a groupjoin, which aggregates a lookup table by key and folds each aggregate into the input rows
// with that key.
#include <warpline/lookup.hpp>
#include <warpline/plugin.hpp>

namespace {

// The first enumerators of wl::Function, in the same order.
constexpr std::array<std::string_view, 7> function_names = {"sum",   "product", "min",  "max",
                                                            "first", "last",    "count"};

struct KeyedCombine {
  wl::Lookup lookup;
  wl::Entries<wl::Formula> combine;

  wl::Arguments arguments;
  std::vector<wl::Reduction> reductions;
  std::vector<bool> has_target;

  void declare(wl::Declaration& d) {
    d.summary("Folds a lookup table's values into the rows that have the same key");
    lookup.declare_in(d);
    d.required(
        "combine", combine,
        "Target columns, each sum, product, min, max, first or last of an expression over the lookup, or count(). "
        "A row's own value, if the input has the target, comes before its matches");
    d.example("lookup: table1\nkeys: {d: a, e: b}\ncombine:\n  f: sum(c)");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::row_by_row);
    lookup.plan(plan);
    wl::Schema output = plan.input();
    plan.each(combine, [&](const wl::Entry<wl::Formula>& entry) { output.set(add_reduction(plan, entry)); });
    return output;
  }

  wl::Field add_reduction(wl::Plan& plan, const wl::Entry<wl::Formula>& entry) {
    const wl::FunctionCall call = plan.function_call(entry.value, lookup.table.schema);
    const auto function = static_cast<wl::Function>(wl::find_function(entry.value, call, function_names));
    const size_t argument_count = function == wl::Function::count ? 0 : 1;
    wl::require_arguments(entry.value, call, argument_count, argument_count);
    const std::optional<wl::Field> target = argument_count == 0 ? std::nullopt : find_target(plan, entry.key);
    wl::Reduction& reduction = reductions.emplace_back(target ? target->name : entry.name(), function);
    has_target.push_back(target.has_value());
    if (argument_count == 0) return {reduction.name, wl::Kind::int64};

    wl::Expression argument = call.arguments[0];
    if (argument.type().is_list)
      throw wl::JobError(entry.value, "'", argument.str(), "' is a list; reduce it first");
    wl::reduced_type(entry.value, function, argument);
    if (target)
      argument = plan.convert(entry.value, argument, find_common_type(entry.value, plan.read(*target), argument));
    reduction.column = arguments.add(argument, reduction.name);
    return {reduction.name, wl::reduced_type(function, argument.type())};
  }

  // The target is read as well as written, so its name is resolved like any input column's: `f` matches `F`.
  static std::optional<wl::Field> find_target(wl::Plan& plan, const wl::ColumnName& name) {
    const auto is_similar = [&](const wl::Field& field) { return wl::is_same_name(field.name, name.str()); };
    return std::ranges::any_of(plan.input(), is_similar) ? std::optional(plan.find(name, plan.input()))
                                                         : std::nullopt;
  }

  static wl::Type find_common_type(wl::Node where, const wl::Field& target, const wl::Expression& argument) {
    const wl::Type argument_type = argument.type();
    if (target.type.is_number() && argument_type.kind == wl::Kind::boolean) return target.type;
    if (target.type == wl::Kind::boolean && argument_type.is_number()) return argument_type;
    if (const std::optional<wl::Type> type = wl::common_type(target.type, argument_type)) return *type;
    throw wl::JobError(where, "'", target.name, "' is ", target.type, ", but '", argument.str(), "' is ",
                       argument_type);
  }

  double cpu_seconds(double values) const { return 12e-9 * values; }

  wl::Table run(const wl::Context& context, const wl::Tables& tables) const {
    const wl::Table &input = tables.input(), &lookup_table = tables[lookup.table];
    const wl::Table values = context.evaluate(arguments, lookup_table);
    wl::Table initial_values(input.rows);
    for (size_t i = 0; i < reductions.size(); ++i) {
      const std::string& name = reductions[i].name;
      if (has_target[i])
        initial_values.add(name, context.cast(input[name], values.columns[reductions[i].column].type, name));
    }
    int64_t unmatched_count = 0;
    const wl::Table combined =
        context.combine(input.only(lookup.input_keys), initial_values, lookup_table.only(lookup.lookup_keys),
                        values, reductions, unmatched_count);
    context.tally(wl::Lookup::unmatched_rows, unmatched_count);
    return input.with(combined);
  }
};

}  // namespace

WARPLINE_PLUGIN("keyed_combine", KeyedCombine)
