#include "cluster/run_record.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "base/times.hpp"
#include "cluster/json.hpp"

namespace warpline::cluster {
namespace {

// Only what every report must hold is required.
Json section(const Json& report, const char* name) {
  const auto found = report.find(name);
  return found != report.end() && !found->is_null() ? *found : Json::object();
}

std::vector<RunRecord::Stage> read_stages(const Json& report) {
  std::vector<RunRecord::Stage> stages;
  for (const auto& [list, kind] :
       {std::pair{"startup", "start"}, {"reads", "read"}, {"steps", "step"}, {"writes", "write"}}) {
    for (const Json& entry : section(report, list)) {
      const bool is_step = entry.contains("plugin");
      stages.push_back({kind, entry.at("name"), entry.value(is_step ? "plugin" : "path", ""),
                        entry.value(is_step ? "rows_out" : "rows", int64_t{0}), entry.value("batches", int64_t{1}),
                        entry.at("ms"), section(entry, "left_out")});
    }
  }
  for (const Json& span : section(report, "timeline")) {
    const std::string kind = span.at("stage"), name = span.at("name");
    const auto stage =
        std::ranges::find_if(stages, [&](const auto& one) { return one.kind == kind && one.name == name; });
    if (stage != stages.end())
      stage->spans.push_back({span.at("start_ms"), span.at("wall_ms"), span.at("held_bytes")});
  }
  return stages;
}

std::string hardware_words(const Json& hardware) {
  if (hardware.value("gpu", Json()).is_string()) return hardware.at("gpu");
  if (!hardware.contains("cpu")) return "";
  const int threads = hardware.value("threads", 1);
  return text(hardware.value("cpu", ""), ", ", threads, threads == 1 ? " thread" : " threads");
}

std::string job_words(const Json& slurm) {
  if (!slurm.contains("array_task_id")) return slurm.value("job_id", "");
  return slurm.value("array_job_id", "") + "_" + slurm.value("array_task_id", "");
}

}  // namespace

RunRecord::RunRecord(const std::filesystem::path& report_file) : file(report_file) {
  if (std::filesystem::is_directory(file)) throw UsageError(file.string(), " is a folder, not a report");
  std::ifstream in(file);
  if (!in) throw UsageError(system_error("cannot read the report ", file.string()).what());
  try {
    const Json report = Json::parse(in);
    status = report.at("status");
    device = report.at("device");
    wall_ms = report.at("wall_ms");
    peak_bytes = report.at("peak_bytes");
    name = report.value("name", "");
    error = report.value("error", "");
    host = report.value("host", "");
    started = report.value("started", "");
    hardware = hardware_words(section(report, "hardware"));
    slurm_job = job_words(section(report, "slurm"));
    limit_bytes = section(report, "pool").value("limit_bytes", int64_t{0});
    stages = read_stages(report);
  } catch (const Json::exception& problem) {
    throw UsageError(file.string(), " is not a run's report: ", problem.what());
  }
  if (const std::optional<Moment> moment = parse_moment(started))
    start_ms = static_cast<double>(moment->seconds) * 1e3 + moment->nanoseconds / 1e6;
}

}  // namespace warpline::cluster
