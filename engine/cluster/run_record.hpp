// What a page shows of one run, read back from its JSON report.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpline::cluster {

struct RunRecord {
  // One stretch of work.
  struct Span {
    double start_ms, wall_ms;
    int64_t held_bytes;
  };

  // A read, a step or a write, with all its batches.
  struct Stage {
    std::string kind, name, detail;
    int64_t rows = 0, batches = 0;
    double ms = 0;
    std::map<std::string, int64_t> left_out{};
    std::vector<Span> spans{};
  };

  // Throws a UsageError that names the file.
  explicit RunRecord(const std::filesystem::path& report_file);

  std::filesystem::path file;
  std::string name, status, error, device, hardware, host, slurm_job, started;
  std::optional<double> start_ms;  // since 1970
  double wall_ms = 0;
  int64_t peak_bytes = 0, limit_bytes = 0;
  std::vector<Stage> stages;
};

}  // namespace warpline::cluster
