// The runs that --each stands for.
#pragma once

#include "runtime/run.hpp"

namespace warpline::cluster {

class Sweep {
 public:
  // Each is NAME=A,B,C. With none there is one run. Throws a UsageError.
  explicit Sweep(const std::vector<std::string>& each = {});

  bool is_empty() const { return axes_.empty(); }
  int64_t runs() const { return runs_; }
  // The options of one run. The last --each varies fastest.
  runtime::RunOptions options_of(int64_t run, runtime::RunOptions common) const;

  // Plans every run, and returns what they saw. Throws a UsageError if one is wrong, or writes another's file.
  job::Snapshot check(runtime::RunOptions common) const;

 private:
  struct Axis {
    std::string name;
    std::vector<std::string> values;
  };

  std::vector<job::Setting> settings_of(int64_t run) const;
  std::string label_of(int64_t run) const;

  std::vector<Axis> axes_;
  int64_t runs_ = 1;
};

// Far above what sites allow in an array, and low enough that a slip of the hand is refused at once.
inline constexpr int64_t most_tasks = 100'000;

}  // namespace warpline::cluster
