#include "io/spool.hpp"

namespace warpline::io {

Spool::Spool(int64_t likely_bytes, int64_t most_held_bytes)
    : most_held_bytes_(most_held_bytes),
      held_(check(arrow::io::BufferOutputStream::Create(std::min(likely_bytes, most_held_bytes)))) {}

void Spool::append(std::string_view block) {
  if (!spill_ && std::ssize(block) <= most_held_bytes_ - check(held_->Tell())) return check(held_->Write(block));
  try {
    if (!spill_) {
      spilled_ = spill_.emplace("-").stream();
      check(spilled_->Write(check(held_->Finish())));
    }
    check(spilled_->Write(block));
  } catch (const Error& error) {
    throw Error("unpacking into ", std::filesystem::temp_directory_path().string(), " (TMPDIR): ", error.what());
  }
}

Bytes Spool::finish() { return spill_ ? spill_->map() : check(held_->Finish()); }

}  // namespace warpline::io
