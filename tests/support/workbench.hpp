// Runs single steps on tables in memory, through the same planner, plugins and pool as a job.
#pragma once

#include <map>

#include "runtime/call.hpp"

namespace warpline::testing {

using NamedTables = std::map<std::string, Table>;

class Workbench {
 public:
  // Throws if a GPU is asked for and there is none.
  Workbench(bool on_gpu, int threads = 0, std::optional<int64_t> memory_limit = std::nullopt);

  // A step, planned once and run as often as wanted.
  class Prepared {
   public:
    // `yaml` is the step's map. Its input is the table named "t".
    Prepared(Workbench& workbench, const std::string& yaml, const NamedTables& tables);

    Table run(wl_phase phase = WL_RUN, int64_t part = 0, int64_t parts = 1);
    Table run_on(const Table& input, wl_phase phase, int64_t part = 0, int64_t parts = 1);

    double ms = 0;  // of the last run, as a report would give it
    std::map<std::string, int64_t> tallies;

   private:
    Workbench& workbench_;
    job::Diagnostics diagnostics_{"step"};
    job::Document document_;
    std::vector<Table> inputs_;
    std::unique_ptr<plan::Step> step_;
  };

  Table run(const std::string& yaml, const NamedTables& tables = {}) { return Prepared(*this, yaml, tables).run(); }
  Table run(const std::string& yaml, const Table& input) { return run(yaml, NamedTables{{"t", input}}); }

  runtime::Workspace workspace;
  runtime::Call call{workspace};
  Context context{&call};

 private:
  plan::Catalog catalog_{{}};
};

}  // namespace warpline::testing
