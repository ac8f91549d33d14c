// Entry points of the kernels that are compiled once into the engine and offered to every plugin. The SDK's Context
// documents each call.
#pragma once

#include "expr/term.hpp"
#include "warpline/context.hpp"

namespace warpline::kernels {

void exclusive_sum(const Context& context, int64_t* values, int64_t count);

Column take(const Context& context, const Column& column, const Column& positions);
Table take(const Context& context, const Table& table, const Column& positions);
Table keep(const Context& context, const Table& table, const Buffer& bits);
// Keeps the elements of `list` whose bit is set in `bits`.
Column keep_elements(const Context& context, const Column& list, const Buffer& bits);
// Returns the indices of the set bits, followed by `size`.
Column find_segment_offsets(const Context& context, const Buffer& bits, int64_t size);
Table slice(const Context& context, const Table& table, int64_t first, int64_t count);

Column concat(const Context& context, const std::vector<Column>& columns);
Table concat(const Context& context, const std::vector<Table>& tables);

Column evaluate(const Context& context, const expr::Term& term, const Table& table, const std::string& name);
Bitmap condition(const Context& context, const expr::Term& term, const Table& table, int64_t& nulls);
Column cast(const Context& context, const Column& column, const Type& type, const std::string& name);

Table sort(const Context& context, const Table& keys, const std::vector<int32_t>& descending, const Table& payload,
           int64_t limit);

struct Grouping : Groups {
  Buffer offsets;  // the list offsets, set even if the payload has no columns
};
Grouping group(const Context& context, const Table& keys, const Table& payload, bool with_order);
inline Table get_distinct_rows(const Context& context, const Table& table) {
  return group(context, table, Table(table.rows), false).keys;
}

Table reduce(const Context& context, const Table& keys, Table values, std::vector<Reduction> reductions,
             wl_phase phase);

Matches match(const Context& context, const Table& keys, const Table& lookup_keys);
Table combine(const Context& context, const Table& keys, const Table& own, const Table& lookup_keys,
              const Table& lookup_values, const std::vector<Reduction>& reductions, int64_t& unmatched);

}  // namespace warpline::kernels
