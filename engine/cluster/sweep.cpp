#include "cluster/sweep.hpp"

#include <ranges>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace warpline::cluster {
namespace fs = std::filesystem;
namespace {

// Runs may share a file only if none of them writes it.
class FileUses {
 public:
  void add(const std::string& run, const plan::JobPlan& plan, const runtime::RunOptions& options) {
    for (const plan::TablePlan& table : plan.tables) {
      for (const fs::path& path : table.input_files()) claim(path, {run, "input"});
    }
    for (const plan::OutputPlan& output : plan.outputs) {
      if (output.path != "-") claim(output.path, {run, "output", "put the parameter into the output's path"});
    }
    claim(plan.report_path,
          {run, "report",
           options.report ? "leave out --report"
                          : "put the parameter into the job's `name` or its first output's folder"});
    if (options.trace) claim(*options.trace, {run, "trace", "leave out --trace"});
  }

 private:
  struct Use {
    std::string run;
    std::string role;
    std::string remedy{};  // only for a file that is written
  };

  void claim(const fs::path& path, const Use& use) {
    const auto [place, is_new] = uses_.emplace(plan::identity_of(path), use);
    const Use& earlier = place->second;
    if (is_new || (use.remedy.empty() && earlier.remedy.empty())) return;
    throw UsageError("--each: runs would collide: ", path.string(), " is the ", earlier.role, " of ", earlier.run,
                     " and the ", use.role, " of ", use.run, "; ",
                     use.remedy.empty() ? earlier.remedy : use.remedy);
  }

  std::map<std::string, Use> uses_;
};

}  // namespace

Sweep::Sweep(const std::vector<std::string>& each) {
  for (const std::string& words : each) {
    const size_t equals = words.find('=');
    if (equals == std::string::npos || equals + 1 == words.size())
      throw UsageError("--each takes NAME=A,B,C, not '", words, "'");
    Axis axis{words.substr(0, equals), {}};
    if (std::ranges::count(axes_, axis.name, &Axis::name) > 0)
      throw UsageError("--each names '", axis.name, "' twice");
    for (const auto value : std::views::split(std::string_view(words).substr(equals + 1), ',')) {
      if (value.empty()) throw UsageError("--each: '", words, "' has an empty value");
      axis.values.emplace_back(value.begin(), value.end());
    }
    runs_ *= std::ssize(axis.values);
    if (runs_ > most_tasks) throw UsageError("--each makes more than ", with_commas(most_tasks), " runs");
    axes_.push_back(std::move(axis));
  }
}

std::vector<job::Setting> Sweep::settings_of(int64_t run) const {
  if (run < 0 || run >= runs_) throw UsageError("the job has no run ", run);
  std::vector<job::Setting> settings;
  int64_t stride = runs_;
  for (const Axis& axis : axes_) {
    stride /= std::ssize(axis.values);
    settings.push_back({axis.name, axis.values[static_cast<size_t>(run / stride) % axis.values.size()]});
  }
  return settings;
}

std::string Sweep::label_of(int64_t run) const {
  std::vector<std::string> words;
  for (const job::Setting& setting : settings_of(run))
    words.push_back(printable(setting.name + "=" + setting.value));
  return text("run ", run, " (", joined(words), ")");
}

runtime::RunOptions Sweep::options_of(int64_t run, runtime::RunOptions common) const {
  for (const job::Setting& setting : settings_of(run)) {
    if (std::ranges::count(common.settings, setting.name, &job::Setting::name) > 0)
      throw UsageError("'", setting.name, "' is given by both --set and --each");
    common.settings.push_back(setting);
  }
  return common;
}

job::Snapshot Sweep::check(runtime::RunOptions common) const {
  FileUses files;
  job::Snapshot snapshot = std::exchange(common.snapshot, {});
  for (int64_t run = 0; run < runs_; ++run) {
    const runtime::RunOptions options = options_of(run, common);
    try {
      job::Job job(options.job, options.settings, std::move(snapshot));
      const plan::JobPlan plan(job, options);
      files.add(label_of(run), plan, options);
      snapshot = std::move(job.snapshot);
    } catch (const UsageError& error) {
      if (is_empty()) throw;
      throw UsageError(error.what(), "\nwhile checking ", label_of(run));
    }
  }
  return snapshot;
}

}  // namespace warpline::cluster
