// Chooses and opens the device for a job.
#pragma once

#include <future>

#include "plan/plan.hpp"
#include "runtime/device.hpp"

namespace warpline::runtime {

struct DeviceRequest {
  enum class Kind : uint8_t { automatic, cpu, gpu };

  Kind kind = Kind::automatic;
  int number = 0;

  // Reads auto, cpu, gpu or gpu:N. Throws a UsageError.
  static DeviceRequest parse(const std::string& words);
};

class DeviceChoice {
 public:
  // A GPU that is asked for by name starts at once, while the job is planned.
  DeviceChoice(const DeviceRequest& request, int threads);

  // Throws a UsageError if the job cannot run as asked. With `reads_from_start`, decoding begins while a GPU
  // starts.
  std::unique_ptr<Device> open(plan::JobPlan& plan, bool reads_from_start);
  const std::string& reason() const { return reason_; }

 private:
  std::unique_ptr<Device> choose(plan::JobPlan& plan);
  std::unique_ptr<Device> await_gpu(plan::JobPlan& plan);

  DeviceRequest request_;
  int threads_;
  bool reads_ahead_ = false;
  std::future<std::unique_ptr<Device>> starting_;
  std::string reason_ = "as asked";
};

}  // namespace warpline::runtime
