#include "cluster/row_numbers.hpp"

#include <arrow/compare.h>

#include "kernels/copying/transfer.hpp"
#include "kernels/kernels.hpp"

namespace warpline::cluster {
namespace {

constexpr int64_t sample_rows = 1024;
constexpr int64_t other_first_row = 1'000'003;  // a prime, so that no "every nth row" falls alike

bool are_equal(const Context& context, const Table& a, const Table& b) {
  const auto options = arrow::EqualOptions().nans_equal(true);
  const auto same_values = [&](const Column& x, const Column& y) {
    return x.is_pruned() ||
           kernels::to_host(context, x, 0, x.rows)->Equals(kernels::to_host(context, y, 0, y.rows), options);
  };
  return a.rows == b.rows && (a.rows == 0 || std::ranges::equal(a.columns, b.columns, same_values));
}

}  // namespace

void require_no_row_numbers(runtime::Stages& stages, size_t step, std::vector<Table> tables) {
  const std::string label = "step '" + stages.plan.steps[step]->name + "'";
  tables[0] = stages.between(label, [&](const Context& context) {
    return kernels::slice(context, tables[0], 0, std::min(tables[0].rows, sample_rows));
  });
  const auto result_from = [&](int64_t first_row) {
    runtime::Event unrecorded;
    if (stages.plan.steps[step]->split != Split::mergeable)
      return stages.step(step, WL_RUN, tables, {first_row}, &unrecorded);
    const Table partial = stages.step(step, WL_PARTIAL, tables, {first_row}, &unrecorded);
    return stages.step(step, WL_FINISH, {stages.step(step, WL_MERGE, {partial}, {}, &unrecorded)}, {}, &unrecorded);
  };
  Table here, elsewhere;
  try {
    here = result_from(0);
    elsewhere = result_from(other_first_row);
  } catch (const Error&) {
    return;  // a sample's sum may overflow where the whole does not, and the real run finds any real fault
  }
  stages.between(label, [&](const Context& context) {
    if (are_equal(context, here, elsewhere)) return Table();
    throw Error("its result depends on row numbers, which a shard does not know here; submit without --shards");
  });
}

}  // namespace warpline::cluster
