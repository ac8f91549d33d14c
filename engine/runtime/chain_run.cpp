#include "runtime/chain_run.hpp"

#include "base/errors.hpp"
#include "kernels/kernels.hpp"

namespace warpline::runtime {

Destination whole_job(Stages& stages, const plan::Chain& chain) {
  const plan::JobPlan& plan = stages.plan;
  Destination destination{.save = [&stages](size_t table, const Table& rows) { stages.write(table, rows); },
                          .keeps_rows = !plan.tables[plan.last_table(chain)].readers.empty()};
  for (size_t table = 0; table < plan.tables.size(); ++table) {
    if (!plan.tables[table].outputs.empty()) destination.saved.insert(table);
  }
  return destination;
}

ChainRun::ChainRun(Stages& stages, const plan::Chain& chain, const SideTables& side_tables, Destination destination,
                   size_t steps_done, int64_t first_row)
    : stages_(stages),
      plan_(stages.plan),
      chain_(chain),
      destination_(std::move(destination)),
      steps_done_(steps_done),
      label_("step '" + plan_.tables[plan_.last_table(chain)].name + "'"),
      first_rows_(chain.steps.size()) {
  if (!first_rows_.empty()) first_rows_[0] = first_row;
  for (const size_t step : chain.steps) {
    std::vector<Table>& tables = tables_.emplace_back(1);
    for (size_t i = 1; i < plan_.steps[step]->tables.size(); ++i)
      tables.push_back(side_tables(plan_.steps[step]->tables[i]));
  }
}

bool ChainRun::saves_rows() const {
  const auto saves_result = [&](size_t step) {
    return plan_.steps[step]->split != Split::mergeable && destination_.saved.contains(plan_.result_of(step));
  };
  return destination_.saved.contains(chain_.first_table) || std::ranges::any_of(chain_.steps, saves_result);
}

void ChainRun::push(Table batch) {
  Passage passage;
  try {
    passage = pass_through(batch, first_rows_);
  } catch (const OutOfMemory&) {
    if (batch.rows < 2) throw;
    for (const int half : {0, 1}) {
      const int64_t first = half * (batch.rows / 2), count = half == 0 ? batch.rows / 2 : batch.rows - first;
      push(stages_.between(label_,
                           [&](const Context& context) { return kernels::slice(context, batch, first, count); }));
    }
    return;
  }
  batch = {};
  commit(std::move(passage), stages_.journal);
}

ChainRun::Passage ChainRun::pass_through(Table rows, const std::vector<int64_t>& first_rows) const {
  Passage passage;
  for (size_t place = steps_done_;; ++place) {
    const size_t table = place == 0 ? chain_.first_table : plan_.result_of(chain_.steps[place - 1]);
    const bool is_state = place == chain_.steps.size() && plan_.merges(chain_);
    if (!is_state && destination_.saved.contains(table)) passage.written.emplace_back(table, rows);
    if (place == chain_.steps.size()) {
      if (is_state || destination_.keeps_rows) passage.kept = std::move(rows);
      return passage;
    }
    const size_t step = chain_.steps[place];
    std::vector<Table> tables = tables_[place];
    tables[0] = std::move(rows);
    if (destination_.inspect) destination_.inspect(place, tables);
    rows = stages_.step(step, plan_.steps[step]->split == Split::mergeable ? WL_PARTIAL : WL_RUN, tables,
                        {first_rows[place]}, &passage.events.emplace_back());
  }
}

void ChainRun::commit(Passage passage, Journal& journal) {
  for (size_t i = 0; i < passage.events.size(); ++i) {
    first_rows_[steps_done_ + i] += passage.events[i].rows_in;
    journal.add(std::move(passage.events[i]));
  }
  for (const auto& [table, rows] : passage.written) destination_.save(table, rows);
  if (!passage.kept) return;
  constexpr int64_t column_overhead_bytes = 256;
  unmerged_bytes_ += bytes_of(*passage.kept) + column_overhead_bytes * std::ssize(passage.kept->columns);
  kept_.push_back(std::move(*passage.kept));
}

void ChainRun::merge_if_due() {
  if (!plan_.merges(chain_) || kept_.size() < 2) return;
  const int64_t batch = batch_bytes(stages_.workspace.pool.limit());
  if (unmerged_bytes_ > std::max(batch / 2, std::min(bytes_of(kept_[0]), batch))) kept_ = {state()};
}

Table ChainRun::gather() {
  unmerged_bytes_ = 0;
  return stages_.between(
      label_, [&](const Context& context) { return kernels::concat(context, std::exchange(kept_, {})); });
}

Table ChainRun::state() { return stages_.step(chain_.steps.back(), WL_MERGE, {gather()}); }

Table ChainRun::finish() {
  if (!plan_.merges(chain_)) return kept_.empty() ? Table() : gather();
  Table result = stages_.step(chain_.steps.back(), WL_FINISH, {state()});
  stages_.write(plan_.last_table(chain_), result);
  return result;
}

}  // namespace warpline::runtime
