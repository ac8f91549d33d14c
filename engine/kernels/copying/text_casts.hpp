// Conversions to and from text, which happen on the host.
#pragma once

#include "warpline/context.hpp"

namespace warpline::kernels {

// A column with a value for each entry of the dictionary: null where the text does not convert.
Column parse_entries(const Context& context, const Buffer& dictionary, const Type& type);
Column format_values(const Context& context, const Column& flat);

// A row's values in words.
std::string describe_row(const Context& context, const Table& table, int64_t row);

}  // namespace warpline::kernels
