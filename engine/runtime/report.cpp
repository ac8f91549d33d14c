#include "runtime/report.hpp"

#include <arrow/util/config.h>

#include <format>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/machine.hpp"
#include "base/times.hpp"
#include "base/words.hpp"
#include "warpline/abi.h"

namespace warpline::runtime {
namespace {

using Json = nlohmann::ordered_json;

// A path need not be UTF-8.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

double rounded(double milliseconds) { return std::round(milliseconds * 1000) / 1000; }

Json transfers_json(const Transfers& uploads, const Transfers& downloads) {
  return {{"to_device", {{"count", uploads.count}, {"bytes", uploads.bytes}}},
          {"to_host", {{"count", downloads.count}, {"bytes", downloads.bytes}}}};
}

Json event_json(const Event& event) {
  Json json = {{"name", event.name}};
  if (event.stage == Stage::step) {
    json.update({{"plugin", event.detail},
                 {"rows_in", event.rows_in},
                 {"rows_out", event.rows_out},
                 {"left_out", event.left_out}});
  } else if (event.stage != Stage::start) {
    json.update({{"path", event.detail}, {"rows", event.rows_out}, {"bytes", event.bytes}});
  }
  json.update({{"start_ms", rounded(event.start_ms)},
               {"ms", rounded(event.ms)},
               {"wall_ms", rounded(event.wall_ms)},
               {"batches", event.batches},
               {"held_bytes", event.held_bytes},
               {"transfers", transfers_json(event.uploads, event.downloads)}});
  return json;
}

Json slurm_json() {
  Json slurm;
  for (const auto& [key, variable] : {std::pair{"job_id", "SLURM_JOB_ID"},
                                      {"array_job_id", "SLURM_ARRAY_JOB_ID"},
                                      {"array_task_id", "SLURM_ARRAY_TASK_ID"},
                                      {"partition", "SLURM_JOB_PARTITION"},
                                      {"restarts", "SLURM_RESTART_COUNT"}}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
    if (const char* value = std::getenv(variable)) slurm[key] = value;
  }
  return slurm;
}

std::string start_time(double wall_ms) {
  const auto now =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  std::string words;
  append_timestamp(words, now.count() - static_cast<int64_t>(wall_ms), 3);
  return words + "Z";
}

std::string remarks(const Event& event) {
  std::string words = event.stage == Stage::step ? (event.name.starts_with(event.detail) ? "" : event.detail)
                                                 : printable(event.detail, 200);
  const auto add = [&](const std::string& more) { words += (words.empty() ? "" : ", ") + more; };
  if (event.bytes > 0) add(in_units(static_cast<double>(event.bytes)));
  if (event.batches > 1) add(text(event.batches, " batches"));
  for (const auto& [what, count] : event.left_out) {
    if (count > 0) add(with_commas(count) + " " + what);
  }
  return words.empty() ? "" : "  " + words;
}

}  // namespace

std::string timing_table(const Journal& journal, const RunSummary& summary) {
  const std::vector<Event> events = journal.totals();
  size_t width = 8;
  for (const Event& event : events) width = std::max(width, printable(event.name, 40).size());
  std::string table = std::format("{:5} {:{}} {:>15} {:>10}\n", "", "", width, "rows", "ms");
  for (const Event& event : events) {
    const std::string rows = event.stage == Stage::start ? "" : with_commas(event.rows_out);
    table += std::format("{:5} {:{}} {:>15} {:>10.2f}{}\n", name_of(event.stage), printable(event.name, 40), width,
                         rows, event.ms, remarks(event));
  }
  return table + std::format("{:5} {:{}} {:>15} {:>10.2f}  {} on the {}, pool peak {}\n", "total", "", width, "",
                             summary.wall_ms, summary.status, summary.on_gpu ? "GPU" : "CPU",
                             in_units(static_cast<double>(summary.pool.peak)));
}

std::string report_json(const Journal& journal, const RunSummary& summary) {
  Json report = {{"name", summary.name}, {"status", summary.status}};
  if (!summary.error.empty()) report["error"] = summary.error;
  report.update({{"device", summary.on_gpu ? "gpu" : "cpu"},
                 {"device_reason", summary.device_reason},
                 {"started", start_time(summary.wall_ms)},
                 {"wall_ms", rounded(summary.wall_ms)},
                 {"peak_bytes", summary.pool.peak},
                 {"host_peak_bytes", peak_resident_bytes()}});
  constexpr std::array lists = {"startup", "reads", "steps", "writes"};
  for (const char* list : lists) report[list] = Json::array();
  Transfers uploads, downloads;
  for (const Event& event : journal.totals()) {
    report[lists.at(static_cast<size_t>(event.stage))].push_back(event_json(event));
    uploads = {uploads.count + event.uploads.count, uploads.bytes + event.uploads.bytes};
    downloads = {downloads.count + event.downloads.count, downloads.bytes + event.downloads.bytes};
  }
  report["transfers"] = transfers_json(uploads, downloads);
  report["pool"] = {{"limit_bytes", summary.memory_limit},
                    {"allocations", summary.pool.allocations},
                    {"allocated_bytes", summary.pool.allocated_bytes},
                    {"reuses", summary.pool.reuses}};
  report["timeline"] = Json::array();
  for (const Event& event : journal.events()) {
    report["timeline"].push_back({{"stage", name_of(event.stage)},
                                  {"name", event.name},
                                  {"start_ms", rounded(event.start_ms)},
                                  {"wall_ms", rounded(event.wall_ms)},
                                  {"held_bytes", event.held_bytes}});
  }
  report["versions"] = {{"warpline", WARPLINE_VERSION},
                        {"plugin_abi", WL_ABI_VERSION},
                        {"arrow", ARROW_VERSION_STRING},
                        {"cuda", cuda_runtime_version()}};
  if (summary.on_gpu) report["versions"]["cuda_driver"] = cuda_driver_version();
  report["host"] = host_name();
  report["hardware"] = {{"cpu", processor_name()},
                        {"threads", summary.threads},
                        {"gpu", summary.on_gpu ? Json(summary.device_name) : Json()}};
  report["slurm"] = slurm_json();
  const Json job = Json::parse(summary.resolved_job, nullptr, false);
  report["job"] = job.is_discarded() ? Json(summary.resolved_job) : job;
  return dump(report, 2);
}

bool is_report_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const Json report = Json::parse(std::ifstream(path), nullptr, false);
  return report.contains("status") && report.contains("wall_ms") && report.contains("versions");
}

std::string trace_json(const Journal& journal) {
  Json events = Json::array();
  for (const Event& event : journal.events()) {
    const double start = std::round(event.start_ms * 1000), length = std::round(event.wall_ms * 1000);
    events.push_back({{"name", event.name},
                      {"cat", name_of(event.stage)},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start},
                      {"dur", length},
                      {"args", event_json(event)}});
    events.push_back({{"name", "pool"},
                      {"ph", "C"},
                      {"pid", 1},
                      {"ts", start + length},
                      {"args", {{"bytes", event.held_bytes}}}});
  }
  return dump({{"traceEvents", events}, {"displayTimeUnit", "ms"}}, -1);
}

}  // namespace warpline::runtime
