// map: adds columns computed from expressions (projection).
#include <warpline/plugin.hpp>

namespace {

struct Map {
  wl::Entries<wl::Formula> compute;
  std::vector<wl::Expression> expressions;

  void declare(wl::Declaration& d) {
    d.summary("Adds columns that are computed from expressions");
    d.required("compute", compute, "The new columns. Later ones see earlier ones");
    d.example("compute:\n  r: sqrt(x**2 + y**2)\n  near: r < 10");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    wl::Schema output = plan.input();
    for (const auto& entry : compute) {
      expressions.push_back(plan.expression(entry.value, output));
      output.set({entry.name(), expressions.back().type()});
    }
    return output;
  }

  double cpu_seconds(double values) const { return 2e-9 * values * static_cast<double>(compute.size()); }

  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    wl::Table result = input;
    for (size_t i = 0; i < compute.size(); ++i)
      result.set(compute[i].name(), context.evaluate(expressions[i], result, compute[i].name()));
    return result;
  }
};

}  // namespace

WARPLINE_PLUGIN("map", Map)
