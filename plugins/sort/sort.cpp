// sort: stable multi-key sort. With a small `limit` it runs as a mergeable top-k.
#include <warpline/plugin.hpp>

namespace {

struct Sort {
  std::vector<wl::ColumnName> by;
  std::optional<int64_t> limit;
  std::vector<std::string> keys;
  std::vector<int32_t> descending;
  wl::Schema output;

  void declare(wl::Declaration& d) {
    d.summary("Orders rows by keys. It is stable, and puts nulls last");
    d.required("by", by, "The keys, each perhaps followed by desc or asc");
    d.optional("limit", limit, "Keeps only this many first rows", wl::at_least(0));
    d.example("by: [account, time desc]");
  }

  wl::Schema plan(wl::Plan& plan) {
    if (by.empty()) throw wl::JobError(plan.where("by"), "`by` needs at least one key");
    plan.each(by, [&](const wl::ColumnName& key) {
      std::string name = key.str();
      const size_t space = name.rfind(' ');
      const std::string direction =
          space == std::string::npos || plan.input().has(name) ? "" : wl::lowered(name.substr(space + 1));
      if (direction == "desc" || direction == "asc") name = wl::trimmed(name.substr(0, space));
      const wl::Field field = plan.read_key(key, name, plan.input());
      if (std::ranges::count(keys, field.name) > 0) return;  // a repeated key breaks no tie
      keys.push_back(field.name);
      descending.push_back(direction == "desc" ? 1 : 0);
    });
    if (is_top_k()) {
      plan.split(wl::Split::mergeable);
      plan.allow_concurrent_batches();
    }
    return output = plan.input();
  }

  // Each merge sorts the state again, which is worthwhile only for a small `limit`.
  bool is_top_k() const { return limit && *limit <= 1'000'000; }

  double cpu_seconds(double values) const { return (is_top_k() ? 4e-9 : 40e-9) * values; }

  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    return context.sort(input.only(keys), descending, context.wanted(input), limit.value_or(INT64_MAX));
  }

  // A state is the top `limit` rows so far, with the key columns and the required columns. States are merged in
  // input order, so the sort is stable.
  wl::Table partial(const wl::Context& context, const wl::Table& input) const {
    std::vector<std::string> state_columns = input.names;
    std::erase_if(state_columns, [&](const std::string& name) {
      return !context.is_wanted(name) && std::ranges::count(keys, name) == 0;
    });
    return merge(context, input.only(state_columns));
  }
  wl::Table merge(const wl::Context& context, const wl::Table& states) const {
    return context.sort(states.only(keys), descending, states, limit.value_or(INT64_MAX));
  }
  wl::Table finish(const wl::Context&, const wl::Table& state) const {
    wl::Table result(state.rows);
    for (const wl::Field& field : output) result.add(field.name, wl::Column::pruned(field.type, state.rows));
    return result.with(state);
  }
};

}  // namespace

WARPLINE_PLUGIN("sort", Sort)
