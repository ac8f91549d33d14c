// A job file with its parameters filled in and its shape checked. Plugins check their own steps later.
#pragma once

#include <filesystem>
#include <map>

#include "job/parameters.hpp"
#include "warpline/declaration.hpp"

namespace warpline::job {

struct InputSpec {
  std::vector<Text> path;
  Entries<Text> files;
  Node values;
  Text format;
  std::optional<Type> raw;
  std::vector<ColumnName> columns;
  std::vector<ColumnName> names;
  Entries<Type> types;
  Text file_column;
  Text delimiter;
  std::string quotes;
  Text decimal;
  bool header = true;
  std::optional<int64_t> skip_rows, skip_footer;
  std::string comment;
  std::vector<std::string> nulls;
  std::string encoding;
  Text date_format;
  Node place;

  void declare(Declaration& d);
};

struct StepSpec {
  Node node;
  Text plugin;
  TableName name;
  TableName input;
};

struct Sections {
  std::string name;
  Node params;
  std::vector<Text> plugin_path;
  Entries<InputSpec> inputs;
  std::vector<StepSpec> steps;
  Entries<Text> outputs;

  void declare(Declaration& d);
};

// A job's text and what its globs matched, so that it can run later as it was then.
struct Snapshot {
  std::optional<std::string> yaml;
  std::map<std::filesystem::path, std::vector<std::filesystem::path>> matches;
};

class Job : public Sections {
 public:
  // Throws a UsageError if there is no going on. Lesser errors wait in `diagnostics` for the plan's.
  Job(const std::filesystem::path& job_file, const std::vector<Setting>& settings, Snapshot earlier = {});

  // The folder that a path in the job starts from.
  std::filesystem::path base_of(Node path) const;
  // The job as it runs, as JSON.
  std::string resolved() const;
  // The JSON Schema of a job, with steps left open.
  static std::string schema();

  std::filesystem::path file;
  Diagnostics diagnostics;
  mutable Snapshot snapshot;  // planning adds the globs that it lacks

 private:
  Document document_;
};

}  // namespace warpline::job
