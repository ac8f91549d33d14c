// All columns and scratch memory come from here. The device recycles the memory; this layer counts and caps it.
#pragma once

#include <mutex>

#include "runtime/device.hpp"
#include "warpline/buffer.hpp"

namespace warpline::runtime {

class Pool {
 public:
  struct Usage {
    int64_t held = 0;
    int64_t peak = 0;
    int64_t allocations = 0;
    int64_t allocated_bytes = 0;
    int64_t reuses = 0;  // allocations that did not raise the peak
  };

  Pool(Device& device, int64_t limit) : device_(device), limit_(limit) {}

  // Throws OutOfMemory with the bytes wanted and held. The pool must outlive the buffer.
  Buffer allocate(int64_t bytes);

  int64_t limit() const { return limit_; }
  Usage usage() const;

 private:
  struct Block;

  Device& device_;
  int64_t limit_;
  mutable std::mutex mutex_;
  Usage usage_;
};

}  // namespace warpline::runtime
