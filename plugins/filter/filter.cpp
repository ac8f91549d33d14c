// filter: evaluates a predicate to a selection bitmap, and compacts the rows that it selects.
#include <warpline/plugin.hpp>

namespace {

struct Filter {
  wl::Formula where;
  wl::Expression condition;

  void declare(wl::Declaration& d) {
    d.summary("Keeps the rows for which an expression is true, in order");
    d.required("where", where, "The condition. A row where it is null is dropped, and counted in the report");
    d.example("where: amount > 0 and city == 'Oslo'");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    condition = plan.expression(where);
    if (condition.is_null()) condition = plan.convert(where, condition, wl::Kind::boolean);
    if (condition.type() != wl::Kind::boolean) {
      throw wl::JobError(where, "`where` must be a bool for each row, but it is ", condition.type(),
                         condition.type().is_list ? "; to filter within lists, map xs[condition]" : "");
    }
    return plan.input();
  }

  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    int64_t null_count = 0;
    const wl::Bitmap selection = context.condition(condition, input, null_count);
    context.tally("rows whose filter was null", null_count);
    return context.keep(context.wanted(input), selection);
  }
};

}  // namespace

WARPLINE_PLUGIN("filter", Filter)
