// Opens an input's files and applies its options. No rows move yet, though text files are read for their types.
#pragma once

#include "io/dataset.hpp"
#include "job/job.hpp"

namespace warpline::plan {

// Throws a JobError.
io::Dataset open_input(const job::Job& job, const job::InputSpec& spec);

}  // namespace warpline::plan
