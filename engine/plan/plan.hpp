// A whole job, checked before any data moves: its tables' types, the columns that anything uses, and where it can
// stream.
#pragma once

#include "io/dataset.hpp"
#include "io/format.hpp"
#include "job/job.hpp"
#include "plan/step.hpp"

namespace warpline::plan {

// For estimates of work, which count values.
inline constexpr double bytes_per_value = 6;

struct TablePlan {
  std::string name;
  Schema schema{};
  std::vector<bool> needed{};
  std::optional<io::Dataset> dataset{};  // of an input
  std::vector<size_t> readers{};         // steps, once for each use
  std::vector<size_t> outputs{};
  bool is_broken = false;

  std::vector<size_t> needed_columns() const;
  // About what the needed columns of an input take in memory: of some pieces, or of all.
  int64_t bytes(io::Pieces pieces) const;
  int64_t bytes() const { return dataset ? bytes(dataset->pieces()) : 0; }
  std::vector<std::filesystem::path> input_files() const;
};

struct OutputPlan {
  size_t table;
  std::filesystem::path path;
  io::Format format;
  io::Annotations annotations{};
};

// Steps that batches can flow through, from an input or a source step. Only the last may be mergeable.
struct Chain {
  size_t first_table;
  std::vector<size_t> steps;  // including the source, if there is one
};

struct PlanOptions {
  std::vector<std::filesystem::path> plugin_path;
  std::optional<std::filesystem::path> output_dir;
  std::optional<std::filesystem::path> report, trace;
};

// The same for every name of one file, through links too.
std::string identity_of(const std::filesystem::path& path);

// It depends only on the job's text, so it is known even if planning fails.
std::filesystem::path get_report_path(const job::Job& job, const PlanOptions& options);

class JobPlan {
 public:
  // Throws a UsageError with every error that it finds.
  JobPlan(job::Job& job, const PlanOptions& options);

  // Step i makes table result_of(i).
  size_t result_of(size_t step) const { return input_count + step; }
  size_t last_table(const Chain& chain) const {
    return chain.steps.empty() ? chain.first_table : result_of(chain.steps.back());
  }
  bool merges(const Chain& chain) const {
    return !chain.steps.empty() && steps[chain.steps.back()]->split == Split::mergeable;
  }
  // Whether the rows of all of a chain's batches are gathered for a later step.
  bool keeps_rows(const Chain& chain) const { return !merges(chain) && !tables[last_table(chain)].readers.empty(); }
  // Whether the step could read this table in batches.
  bool takes_batches(size_t step, size_t table) const;
  // Whether the table is an input with a chain for each of several readers.
  bool is_read_in_passes(size_t table) const;
  // About how many bytes a chain starts with.
  int64_t first_bytes(const Chain& chain) const;
  // About how long one CPU core would take over the steps.
  double cpu_seconds() const;
  int64_t input_bytes() const;

  Catalog catalog;
  size_t input_count = 0;
  std::vector<TablePlan> tables;
  std::vector<std::unique_ptr<Step>> steps;
  std::vector<OutputPlan> outputs;
  std::vector<Chain> chains;
  std::filesystem::path report_path;

 private:
  void add_table(Node where, const std::string& name, job::Diagnostics& diagnostics);
  void set_schema(TablePlan& table, const Schema& schema);
  size_t find_table(const std::string& name) const;
  void plan_input(job::Job& job, const Entry<job::InputSpec>& input);
  void plan_step(job::Job& job, const job::StepSpec& spec);
  void plan_output(job::Job& job, const Entry<Text>& output, const PlanOptions& options);
  void check_paths(job::Job& job, const PlanOptions& options);
  void prune_columns();
  void check_input_columns(job::Job& job) const;
  Chain extended(Chain chain) const;
  void find_chains();

  // A column of an input.
  struct Origin {
    size_t table, column;

    auto operator<=>(const Origin&) const = default;
  };
  std::string find_ambiguity(int64_t id);
  bool is_untyped(const Field& field) const;
  io::AnnotationPtr find_annotation(const Field& field) const;

  std::vector<std::set<Origin>> origins_;  // for each column's id, the input columns that it carries along
  std::map<Origin, std::string> ambiguities_;
};

}  // namespace warpline::plan
