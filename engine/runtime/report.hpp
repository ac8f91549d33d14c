// A run's account of itself: the timing table, the JSON report and the trace.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/journal.hpp"
#include "runtime/pool.hpp"

namespace warpline::runtime {

struct RunSummary {
  std::string name;
  std::string status = "ok";  // or failed, or stopped
  std::string error{};
  std::string resolved_job{};  // JSON
  bool on_gpu = false;
  std::string device_name{};
  std::string device_reason{};
  int threads = 0;
  int64_t memory_limit = 0;
  Pool::Usage pool{};
  double wall_ms = 0;
};

std::string timing_table(const Journal& journal, const RunSummary& summary);
std::string report_json(const Journal& journal, const RunSummary& summary);
// Whether the file is a regular one that report_json() wrote.
bool is_report_file(const std::filesystem::path& path);
// In Chrome's trace format, which Perfetto opens.
std::string trace_json(const Journal& journal);

}  // namespace warpline::runtime
