// segmented_reduce: aggregates each list, each group of rows (GROUP BY) or whole columns. Mergeable functions run
// as partial aggregation, merge and finalization.
#include <warpline/plugin.hpp>

namespace {

struct SegmentedReduce {
  wl::Entries<wl::Formula> compute;
  std::vector<wl::ColumnName> by;

  std::vector<std::string> keys;
  wl::Arguments arguments;
  std::vector<wl::Reduction> reductions;
  bool over_lists = false;

  void declare(wl::Declaration& d) {
    d.summary("Reduces each list, each group of rows, or whole columns to one value");
    d.required("compute", compute,
               "New columns, each a function of an expression: sum, product, min, max, first, last, count, "
               "count_distinct, "
               "argmin, argmax, mean, var, std, median, quantile, any or all");
    d.optional("by", by, "Makes a segment of the rows that share these keys");
    d.example("by: account\ncompute:\n  lowest: min(balance)\n  rows: count()");
  }

  wl::Schema plan(wl::Plan& plan) {
    const wl::Schema key_fields = plan.read_keys(by);
    keys = key_fields.names();
    wl::SegmentShape shape(!by.empty());
    wl::Schema results;
    plan.each(compute, [&](const wl::Entry<wl::Formula>& entry) {
      if (key_fields.has(entry.name()))
        throw wl::JobError(entry.key, "'", entry.name(), "' is a key; give the result another name");
      results.set({entry.name(), add_reduction(plan, entry, shape)});
    });
    over_lists = shape.is_lists();
    const bool are_all_mergeable = std::ranges::all_of(reductions, wl::is_mergeable, &wl::Reduction::function);
    plan.split(over_lists          ? wl::Split::row_by_row
               : are_all_mergeable ? wl::Split::mergeable
                                   : wl::Split::whole_table);
    plan.allow_concurrent_batches();
    wl::Schema output = over_lists ? plan.input() : key_fields;
    for (const wl::Field& field : results) output.set(field);
    return output;
  }

  wl::Type add_reduction(wl::Plan& plan, const wl::Entry<wl::Formula>& entry, wl::SegmentShape& shape) {
    const wl::FunctionCall call = plan.function_call(entry.value, plan.input());
    wl::Reduction& reduction = reductions.emplace_back(entry.name());
    reduction.function = static_cast<wl::Function>(wl::find_function(entry.value, call, wl::function_names));
    const size_t max_arguments = reduction.function == wl::Function::quantile ? 2 : 1;
    wl::require_arguments(entry.value, call, reduction.function == wl::Function::count ? 0 : max_arguments,
                          max_arguments);
    if (call.arguments.empty()) return wl::Kind::int64;
    if (call.arguments.size() == 2) {
      reduction.quantile = call.arguments[1].number().value_or(-1);
      if (reduction.quantile < 0 || reduction.quantile > 1)
        throw wl::JobError(entry.value, "a quantile is a number from 0 to 1");
    }
    shape.see(entry.value, call.arguments[0]);
    reduction.column = arguments.add(call.arguments[0], entry.name());
    reduction.argument_kind = call.arguments[0].type().kind;
    return wl::reduced_type(entry.value, reduction.function, call.arguments[0]);
  }

  double cpu_seconds(double values) const { return (keys.empty() ? 1.5e-9 : 12e-9) * values; }

  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    const wl::Table result = context.reduce(input.only(keys), context.evaluate(arguments, input), reductions);
    return over_lists ? input.with(result) : result;
  }

  wl::Table partial(const wl::Context& context, const wl::Table& input) const {
    return context.reduce(input.only(keys), context.evaluate(arguments, input), reductions, WL_PARTIAL);
  }
  wl::Table merge(const wl::Context& context, const wl::Table& states) const {
    return reduce_states(context, states, WL_MERGE);
  }
  wl::Table finish(const wl::Context& context, const wl::Table& states) const {
    return reduce_states(context, states, WL_FINISH);
  }

  wl::Table reduce_states(const wl::Context& context, const wl::Table& states, wl_phase phase) const {
    wl::Table values(states.rows);
    for (const wl::Reduction& reduction : reductions) values.add(reduction.name, states[reduction.name]);
    return context.reduce(states.only(keys), values, reductions, phase);
  }
};

}  // namespace

WARPLINE_PLUGIN("segmented_reduce", SegmentedReduce)
