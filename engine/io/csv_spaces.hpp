// Tables of numbers whose cells are separated by runs of spaces, as numpy.savetxt() and Fortran write them.
#pragma once

#include "io/csv_outline.hpp"

namespace warpline::io {

// Throws if the spaces may instead group thousands.
bool is_space_separated(const Outline& outline, const TextOptions& options);

// Copies `whole` with a tab between its cells. Lines that start with # stay whole, and so are comments.
Bytes replace_spaces_with_tabs(std::string_view whole, const TextOptions& options);

}  // namespace warpline::io
