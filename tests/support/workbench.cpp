#include "support/workbench.hpp"

#include "base/machine.hpp"

namespace warpline::testing {

Workbench::Workbench(bool on_gpu, int threads, std::optional<int64_t> memory_limit)
    : workspace(on_gpu ? runtime::open_gpu(0, allowed_threads()) : runtime::open_cpu(), memory_limit,
                threads > 0 ? threads : allowed_threads()) {}

Workbench::Prepared::Prepared(Workbench& workbench, const std::string& yaml, const NamedTables& tables)
    : workbench_(workbench), document_(yaml, diagnostics_) {
  std::vector<Table> seen;
  const auto find_table = [&](const char* name) {
    const Table& table = seen.emplace_back(tables.at(name != nullptr ? name : "t"));
    Schema schema;
    for (size_t i = 0; i < table.width(); ++i) schema.fields.push_back({table.names[i], table.columns[i].type});
    return std::pair(seen.size() - 1, schema);
  };
  const std::string plugin = document_.node().find("plugin").str();
  step_ = std::make_unique<plan::Step>(plugin, document_.node(), workbench.catalog_.find(plugin),
                                       plan::Scope{find_table}, diagnostics_);
  diagnostics_.throw_if_any();
  for (const size_t table : step_->tables) inputs_.push_back(table == plan::Step::no_table ? Table() : seen[table]);
}

Table Workbench::Prepared::run(wl_phase phase, int64_t part, int64_t parts) {
  return run_on(inputs_[0], phase, part, parts);
}

Table Workbench::Prepared::run_on(const Table& input, wl_phase phase, int64_t part, int64_t parts) {
  std::vector<Table> tables = inputs_;
  tables[0] = input;
  runtime::Call call(workbench_.workspace);
  call.part = part;
  call.parts = parts;
  Table result;
  ms = workbench_.workspace.device->timed([&] { result = call.run(*step_, phase, tables); });
  tallies = call.tallies;
  return result;
}

}  // namespace warpline::testing
