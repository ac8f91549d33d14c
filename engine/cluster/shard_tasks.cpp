#include "cluster/shard_tasks.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "cluster/row_numbers.hpp"
#include "cluster/shard_store.hpp"
#include "io/arrow_types.hpp"
#include "io/input_file.hpp"
#include "runtime/execute.hpp"

namespace warpline::cluster {
namespace {

using runtime::Stages;

struct Sharding {
  Sharding(const job::Job& job, const plan::JobPlan& plan, const runtime::RunOptions& options,
           int64_t wanted_shards, const std::string& key)
      : cut(plan, wanted_shards, options.memory_limit), store(job, plan, cut) {
    if (store.key() != key)
      throw Error("an input, a plugin or Warpline changed after the job was submitted; submit it again");
  }

  Cut cut;
  ShardStore store;
};

// Writes one shard's files, without the columns that nothing needs.
class ShardWriter {
 public:
  ShardWriter(Stages& stages, const ShardStore& store, int64_t shard)
      : stages_(stages), store_(store), shard_(shard) {}

  void append(size_t table, const Table& rows) {
    Table held(rows.rows);
    Schema schema;
    for (size_t i = 0; i < rows.width(); ++i) {
      if (!is_state(table) && !stages_.plan.tables[table].needed[i]) continue;
      held.add(rows.names[i], rows.columns[i]);
      schema.fields.push_back({rows.names[i], rows.columns[i].type});
    }
    io::Output& output =
        outputs_.try_emplace(table, store_.table_file(shard_, table), io::Format::arrow, schema).first->second;
    timed(table, [&](runtime::Event& event, const Context& context) {
      runtime::save(context, held, output);
      event.rows_out = held.rows;
    });
  }

  void publish() {
    std::vector<io::PendingFile*> files;
    for (auto& [table, output] : outputs_) {
      timed(table, [&](runtime::Event& event, const Context&) {
        event.bytes = output.finish();
        event.batches = 0;
      });
      files.push_back(&output.file());
    }
    io::PendingFile::publish(files);
  }

 private:
  bool is_state(size_t table) const {
    const plan::JobPlan& plan = stages_.plan;
    return table >= plan.input_count && plan.steps[table - plan.input_count]->split == Split::mergeable;
  }

  void timed(size_t table, const std::function<void(runtime::Event&, const Context&)>& work) {
    runtime::Event event{runtime::Stage::write, stages_.plan.tables[table].name, store_.table_file(shard_, table)};
    stages_.timed(event, "saving '" + event.name + "'",
                  [&](runtime::Call& call) { call.run([&](const Context& context) { work(event, context); }); });
    stages_.journal.add(event);
  }

  Stages& stages_;
  const ShardStore& store_;
  int64_t shard_;
  std::map<size_t, io::Output> outputs_;
};

// What the front's steps counted, so that the job's own report can show the totals.
Json step_counts(const Stages& stages, const plan::Chain& front) {
  const std::vector<runtime::Event> totals = stages.journal.totals();
  Json counts = Json::array();
  for (const size_t step : front.steps) {
    for (const runtime::Event& total : totals) {
      if (total.stage != runtime::Stage::step || total.name != stages.plan.steps[step]->name) continue;
      counts.push_back({{"step", step},
                        {"ms", total.ms},
                        {"rows_in", total.rows_in},
                        {"rows_out", total.rows_out},
                        {"batches", total.batches},
                        {"left_out", total.left_out}});
    }
  }
  return counts;
}

void add_step_counts(Stages& stages, const std::filesystem::path& file) {
  try {
    for (const Json& count : Json::parse(std::ifstream(file))) {
      const plan::Step& step = *stages.plan.steps.at(count.at("step"));
      stages.journal.add({.stage = runtime::Stage::step,
                          .name = step.name,
                          .detail = step.plugin.entry->name,
                          .start_ms = stages.journal.now_ms(),
                          .ms = count.at("ms"),
                          .rows_in = count.at("rows_in"),
                          .rows_out = count.at("rows_out"),
                          .batches = count.at("batches"),
                          .left_out = count.at("left_out")});
    }
  } catch (const Json::exception& error) {
    throw Error(file.string(), ": ", error.what(), "; delete it and submit again");
  }
}

void compute_shard(Stages& stages, const Sharding& sharding, int64_t shard) {
  const plan::Chain& front = sharding.cut.front;
  ShardWriter writer(stages, sharding.store, shard);
  const runtime::Portion portion = sharding.cut.portion(stages.plan, shard);
  runtime::Destination destination{sharding.cut.saved,
                                   [&](size_t table, const Table& rows) { writer.append(table, rows); }};
  std::set<size_t> inspected;
  destination.inspect = [&](size_t place, const std::vector<Table>& tables) {
    if (shard > 0 && !knows_first_row(place) && tables[0].rows > 0 && inspected.insert(place).second)
      require_no_row_numbers(stages, front.steps[place], tables);
  };
  runtime::execute_only(stages, front, [&](const runtime::SideTables& side_tables) {
    runtime::run_portion(stages, front, side_tables, portion, destination);
    return Table();
  });
  sharding.store.require_same_inputs(stages.plan);
  io::require_mapped_files_unchanged();
  writer.publish();
  io::write_whole_file(sharding.store.steps_file(shard), step_counts(stages, front).dump());
}

// Arrow IPC renames the fields inside a map, which would make it another type than the plan's.
void restore_opaque_types(io::Dataset& dataset, const Schema& planned) {
  const Schema saved = dataset.schema();
  for (size_t i = 0; i < saved.width(); ++i) {
    const Field& field = saved.fields[i];
    if (field.type.kind != Kind::opaque || !planned.has(field.name)) continue;
    const Type& type = planned.fields[planned.find(field.name)].type;
    if (io::arrow_type(type)->Equals(io::arrow_type(field.type))) dataset.declare_type(i, type);
  }
}

// Every shard's file for a table, as one input with the columns that the files have.
plan::TablePlan open_saved(const plan::JobPlan& plan, const Sharding& sharding, size_t table) {
  std::vector<io::DataFile> files;
  for (int64_t shard = 0; shard < sharding.cut.shards; ++shard) {
    const std::filesystem::path path = sharding.store.table_file(shard, table);
    try {
      files.push_back({path, io::open_ipc(path)});
    } catch (const std::exception& error) {
      throw Error(path.string(), ": ", error.what(), "; delete it and submit again");
    }
  }
  io::Dataset dataset(std::move(files));
  restore_opaque_types(dataset, plan.tables[table].schema);
  const Schema schema = dataset.schema();
  return {plan.tables[table].name, schema, std::vector(schema.width(), true), std::move(dataset)};
}

// Puts back, as pruned, the columns that were not saved.
void replay_rows(Stages& stages, const Sharding& sharding, size_t table, const runtime::TakeBatch& take) {
  const plan::TablePlan& planned = stages.plan.tables[table];
  const plan::TablePlan saved = open_saved(stages.plan, sharding, table);
  runtime::read_batches(stages, saved, runtime::dataset_of(saved).pieces(), [&](Table held) {
    Table rows(held.rows);
    for (size_t i = 0, next = 0; i < planned.schema.width(); ++i) {
      const Field& field = planned.schema.fields[i];
      rows.add(field.name,
               planned.needed[i] ? std::move(held.columns.at(next++)) : Column::pruned(field.type, held.rows));
    }
    take(std::move(rows));
  });
}

// Only its plugin knows what a state's rows mean, so each state is read whole.
void replay_states(Stages& stages, const Sharding& sharding, size_t table, const runtime::TakeBatch& take) {
  const plan::TablePlan saved = open_saved(stages.plan, sharding, table);
  const io::Dataset& dataset = runtime::dataset_of(saved);
  for (size_t file = 0; file < dataset.files().size(); ++file)
    take(stages.read(saved, std::ranges::equal_range(dataset.pieces(), file, {}, &io::Dataset::Piece::file)));
}

void merge_shards(Stages& stages, const Sharding& sharding) {
  const Cut& cut = sharding.cut;
  const size_t last = stages.plan.last_table(cut.front);
  runtime::execute_with(stages, cut.chain, [&](const runtime::SideTables& side_tables) {
    for (int64_t shard = 0; shard < cut.shards; ++shard) add_step_counts(stages, sharding.store.steps_file(shard));
    return runtime::run_rest(stages, cut.chain, side_tables, cut.front.steps.size(), [&](const auto& take) {
      for (const size_t table : cut.saved) {
        if (table != last)
          replay_rows(stages, sharding, table, [&](const Table& rows) { stages.write(table, rows); });
      }
      (stages.plan.merges(cut.front) ? replay_states : replay_rows)(stages, sharding, last, take);
    });
  });
  sharding.store.require_same_inputs(stages.plan);
}

}  // namespace

void run_shard(runtime::RunOptions options, int64_t wanted_shards, const std::string& key, int64_t shard) {
  std::unique_ptr<Sharding> sharding;
  options.trace.reset();
  options.adapt = [&](const job::Job& job, plan::JobPlan& plan) {
    sharding = std::make_unique<Sharding>(job, plan, options, wanted_shards, key);
    if (shard < 0 || shard >= sharding->cut.shards) throw UsageError("the job has no shard ", shard);
    // The job's outputs and report are the merge's to write.
    plan.outputs.clear();
    for (plan::TablePlan& table : plan.tables) table.outputs.clear();
    plan.report_path = sharding->store.report_file(shard);
  };
  options.execute = [&](Stages& stages) { compute_shard(stages, *sharding, shard); };
  runtime::run(options);
}

void run_merge(runtime::RunOptions options, int64_t wanted_shards, const std::string& key) {
  std::unique_ptr<Sharding> sharding;
  options.adapt = [&](const job::Job& job, plan::JobPlan& plan) {
    sharding = std::make_unique<Sharding>(job, plan, options, wanted_shards, key);
    if (const std::vector<int64_t> missing = sharding->store.unfinished(); !missing.empty())
      throw Error("shard ", missing[0], " is unfinished; submit the job again");
  };
  options.execute = [&](Stages& stages) { merge_shards(stages, *sharding); };
  runtime::run(options);
}

}  // namespace warpline::cluster
