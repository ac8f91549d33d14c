// A plugin that is compiled against the SDK of 459c9b5, from the archive beside this file.
#include <numeric>
#include <warpline/plugin.hpp>

namespace {

struct Countdown {
  wl::ColumnName row;

  void declare(wl::Declaration& d) {
    d.summary("Replaces an int64 column with the negated row numbers");
    d.required("row", row, "The column");
  }

  wl::Schema plan(wl::Plan& plan) const {
    plan.read(row);
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    return plan.input().with(row.str(), wl::Kind::int64);
  }

  // Copies the column and replaces only its values, which keeps any mark that the engine left on it.
  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    std::vector<int64_t> numbers(static_cast<size_t>(input.rows));
    std::iota(numbers.rbegin(), numbers.rend(), 1 - context.first_row() - input.rows);
    wl::Column column = input[row.str()];
    column.values = context.upload(numbers);
    return input.with(row.str(), column);
  }
};

}  // namespace

WARPLINE_PLUGIN("countdown", Countdown)
