// Where columns live and steps run: the CPU, or one GPU with one stream.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "warpline/base.hpp"

namespace warpline::runtime {

struct Transfers {
  int64_t count = 0;
  int64_t bytes = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  // Null if the device has no more. A release takes effect after the work queued so far.
  virtual void* acquire(int64_t bytes) = 0;
  virtual void release(void* data, int64_t bytes) noexcept = 0;

  // The source may be reused once these return. Any thread may call them.
  virtual void copy_in(void* to, const void* from, int64_t bytes) = 0;
  virtual void copy_out(void* to, const void* from, int64_t bytes) = 0;
  virtual void fill(void* to, int byte, int64_t bytes) = 0;

  // Runs `work`, waits for all that it queued, and returns the device's time in milliseconds.
  virtual double timed(const std::function<void()>& work) = 0;

  // Between the host and a GPU, so far.
  virtual Transfers uploads() const { return {}; }
  virtual Transfers downloads() const { return {}; }

  bool is_gpu() const { return number >= 0; }

  int number = -1;  // CUDA's
  void* stream = nullptr;
  std::string name;
  int64_t usable_bytes = 0;  // the default memory limit
};

std::unique_ptr<Device> open_cpu();
// Throws an Error that says why there is no such GPU or why it cannot be used.
std::unique_ptr<Device> open_gpu(int number, int threads);

// As "13.0"; the driver's is empty if there is none.
std::string cuda_runtime_version();
std::string cuda_driver_version();

}  // namespace warpline::runtime
