// Owners of pool memory. Copies share it; the last one returns it to the pool.
#pragma once

#include <utility>

#include "warpline/abi.h"
#include "warpline/base.hpp"

namespace warpline {

class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer& other) : raw_(other.raw_) {
    if (raw_ != nullptr) raw_->retain(raw_);
  }
  Buffer(Buffer&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Buffer() {
    if (raw_ != nullptr) raw_->release(raw_);
  }

  // Takes over a reference that the caller holds.
  static Buffer adopt(wl_buffer* raw) {
    Buffer buffer;
    buffer.raw_ = raw;
    return buffer;
  }
  static Buffer share(wl_buffer* raw) {
    if (raw != nullptr) raw->retain(raw);
    return adopt(raw);
  }
  wl_buffer* release() { return std::exchange(raw_, nullptr); }

  wl_buffer* raw() const { return raw_; }
  int64_t bytes() const { return raw_ != nullptr ? raw_->bytes : 0; }
  template <class T>
  T* as() const {
    return raw_ != nullptr ? static_cast<T*>(raw_->data) : nullptr;
  }
  explicit operator bool() const { return raw_ != nullptr; }
  bool operator==(const Buffer&) const = default;

 private:
  wl_buffer* raw_ = nullptr;
};

// A buffer of T. Its data is on the step's device, so only functors may dereference it.
template <class T>
class Array : public Buffer {
 public:
  Array() = default;
  explicit Array(Buffer buffer) : Buffer(std::move(buffer)) {}

  T* data() const { return as<T>(); }
  int64_t size() const { return bytes() / static_cast<int64_t>(sizeof(T)); }
};

// One bit for each row, lowest first, as in Arrow. Bits past the last row mean nothing.
using Bitmap = Array<uint64_t>;

}  // namespace warpline
