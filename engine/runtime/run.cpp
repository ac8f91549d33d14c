#include "runtime/run.hpp"

#include <arrow/util/thread_pool.h>
#include <spdlog/spdlog.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "base/machine.hpp"
#include "base/signals.hpp"
#include "io/input_file.hpp"
#include "runtime/execute.hpp"
#include "runtime/report.hpp"

namespace warpline::runtime {
namespace {

class Run {
 public:
  Run(const RunOptions& options, int threads)
      : options_(options), threads_(threads), choice_(options.device, threads), report_path_(options.report) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { set_last_words({}); }

  void perform() {
    try {
      prepare();
    } catch (const std::exception& error) {
      set_last_words({});
      invalidate_report("failed", error.what());
      throw;
    }
    std::string report_error;
    try {
      execute_and_publish([&] { report_error = write_report("ok", ""); });
    } catch (const std::exception& error) {
      write_report("failed", error.what());
      throw;
    }
    if (!report_error.empty()) throw Error("the outputs are written, but not the report: ", report_error);
    if (options_.leave_early) options_.leave_early();
  }

 private:
  void prepare() {
    job_.emplace(options_.job, options_.settings, options_.snapshot);
    report_path_ = plan::get_report_path(*job_, options_);
    set_last_words([this](bool is_crash, const std::string& reason) {
      invalidate_report(is_crash ? "failed" : "stopped", reason);
    });
    plan_.emplace(*job_, options_);
    if (options_.adapt) options_.adapt(*job_, *plan_);
    const double planned = journal_.now_ms();
    journal_.add({.name = "plan", .wall_ms = planned, .ms = planned});
    workspace_ =
        std::make_unique<Workspace>(choice_.open(*plan_, !options_.execute), options_.memory_limit, threads_);
    const double waited = journal_.now_ms() - planned;
    if (workspace_->device->is_gpu())
      journal_.add({.name = "gpu", .start_ms = planned, .wall_ms = waited, .ms = waited});
    set_last_words([this](bool is_crash, const std::string& reason) {
      io::PendingFile::abandon_all();
      write_report(is_published_ ? "ok" : is_crash ? "failed" : "stopped", reason);
    });
  }

  void execute_and_publish(const std::function<void()>& on_published) {
    auto progress = std::make_optional<Progress>(!options_.quiet);
    Stages stages(*plan_, *workspace_, journal_, *progress);
    try {
      options_.execute ? options_.execute(stages) : execute(stages);
    } catch (const std::exception&) {
      io::require_mapped_files_unchanged();  // which would be the cause
      throw;
    }
    io::require_mapped_files_unchanged();
    progress.reset();
    stages.publish_outputs([&] { is_published_ = true; }, on_published);
  }

  // A run that fails before it starts writes no new file, but an earlier report must not go on saying "ok".
  void invalidate_report(const std::string& status, const std::string& error) noexcept {
    try {
      if (!report_path_ || !is_report_file(*report_path_)) return;
      const RunSummary summary{.name = job_ ? job_->name : options_.job.stem().string(),
                               .status = status,
                               .error = error,
                               .resolved_job = job_ ? job_->resolved() : "null",
                               .threads = threads_,
                               .wall_ms = journal_.now_ms()};
      io::write_whole_file(*report_path_, report_json(journal_, summary));
    } catch (const std::exception& failure) {
      spdlog::warn("the previous run's report remains: {}", failure.what());
    }
  }

  // Returns why the report could not be written, if it could not.
  std::string write_report(const std::string& status, const std::string& error) noexcept {
    try {
      const Device& device = *workspace_->device;
      const RunSummary summary{job_->name,
                               status,
                               error,
                               job_->resolved(),
                               device.is_gpu(),
                               device.name,
                               choice_.reason(),
                               workspace_->threads,
                               workspace_->pool.limit(),
                               workspace_->pool.usage(),
                               journal_.now_ms()};
      if (!options_.quiet) std::fputs(timing_table(journal_, summary).c_str(), stderr);
      if (options_.trace) io::write_whole_file(*options_.trace, trace_json(journal_));
      io::write_whole_file(plan_->report_path, report_json(journal_, summary));
      return "";
    } catch (const std::exception& failure) {
      // A job that only prints may well lie in a directory that cannot be written.
      const bool only_prints =
          !options_.report && !options_.trace && plan_->outputs.size() == 1 && plan_->outputs[0].path == "-";
      if (status != "ok" || only_prints) spdlog::warn("no report: {}", failure.what());
      return only_prints ? "" : failure.what();
    }
  }

  const RunOptions& options_;
  int threads_;
  Journal journal_;
  DeviceChoice choice_;
  std::optional<std::filesystem::path> report_path_;
  std::optional<job::Job> job_;
  std::optional<plan::JobPlan> plan_;
  std::unique_ptr<Workspace> workspace_;
  std::atomic<bool> is_published_ = false;
};

}  // namespace

void run(const RunOptions& options) {
  const int threads = options.threads.value_or(allowed_threads());
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, static_cast<size_t>(threads));
  io::check(arrow::SetCpuThreadPoolCapacity(threads));
  tbb::task_arena(threads).execute([&] { Run(options, threads).perform(); });
}

}  // namespace warpline::runtime
