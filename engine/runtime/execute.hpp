// Runs a plan's steps in order. An input is read when first needed, and a table is freed after its last reader.
#pragma once

#include "runtime/stream.hpp"

namespace warpline::runtime {

// Leaves every output complete and synced, but not yet published.
void execute(Stages& stages);

// Does a chain's work in another way, and returns its last table if a later step reads that.
using ChainRunner = std::function<Table(const SideTables&)>;

// The same as execute(), but `runner` does the work of `chain`.
void execute_with(Stages& stages, const plan::Chain& chain, const ChainRunner& runner);
// Makes only the tables that `chain` reads on the side, and then calls `runner`.
void execute_only(Stages& stages, const plan::Chain& chain, const ChainRunner& runner);

}  // namespace warpline::runtime
