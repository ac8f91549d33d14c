// Pins plugin ABI 1. A struct with a `size` member may grow at its end, and no other may change.
#include <warpline/reduction.hpp>

static_assert(WL_ABI_VERSION == 1 && WL_UNKNOWN_ROW + 1 == 0);

static_assert(sizeof(wl_buffer) == 32);
static_assert(offsetof(wl_buffer, data) == 0);
static_assert(offsetof(wl_buffer, bytes) == 8);
static_assert(offsetof(wl_buffer, retain) == 16);
static_assert(offsetof(wl_buffer, release) == 24);

static_assert(sizeof(wl_type) == 16);
static_assert(offsetof(wl_type, kind) == 0);
static_assert(offsetof(wl_type, is_list) == 4);
static_assert(offsetof(wl_type, second_digits) == 6);
static_assert(offsetof(wl_type, detail) == 8);

static_assert(sizeof(wl_column) == 88);
static_assert(offsetof(wl_column, type) == 0);
static_assert(offsetof(wl_column, rows) == 16);
static_assert(offsetof(wl_column, size) == 24);
static_assert(offsetof(wl_column, values) == 32);
static_assert(offsetof(wl_column, validity) == 40);
static_assert(offsetof(wl_column, offsets) == 48);
static_assert(offsetof(wl_column, list_validity) == 56);
static_assert(offsetof(wl_column, dictionary) == 64);
static_assert(offsetof(wl_column, sorted) == 72);

static_assert(sizeof(wl_table) == 32);
static_assert(offsetof(wl_table, rows) == 0);
static_assert(offsetof(wl_table, count) == 8);
static_assert(offsetof(wl_table, names) == 16);
static_assert(offsetof(wl_table, columns) == 24);

static_assert(sizeof(wl_table_sink) == 8);
static_assert(offsetof(wl_table_sink, put) == 0);

static_assert(sizeof(wl_text) == 16);
static_assert(offsetof(wl_text, data) == 0);
static_assert(offsetof(wl_text, size) == 8);

static_assert(sizeof(wl_text_sink) == 8);
static_assert(offsetof(wl_text_sink, put) == 0);

static_assert(sizeof(wl_node) == 64);
static_assert(offsetof(wl_node, kind) == 0);
static_assert(offsetof(wl_node, is_whole) == 4);
static_assert(offsetof(wl_node, whole_low) == 8);
static_assert(offsetof(wl_node, whole_high) == 16);
static_assert(offsetof(wl_node, number) == 24);
static_assert(offsetof(wl_node, text) == 32);
static_assert(offsetof(wl_node, count) == 40);
static_assert(offsetof(wl_node, keys) == 48);
static_assert(offsetof(wl_node, items) == 56);

static_assert(sizeof(wl_field) == 40);
static_assert(offsetof(wl_field, name) == 0);
static_assert(offsetof(wl_field, type) == 8);
static_assert(offsetof(wl_field, source_count) == 24);
static_assert(offsetof(wl_field, sources) == 32);

static_assert(sizeof(wl_schema) == 16);
static_assert(offsetof(wl_schema, count) == 0);
static_assert(offsetof(wl_schema, fields) == 8);

static_assert(sizeof(wl_expression) == 40);
static_assert(offsetof(wl_expression, type) == 0);
static_assert(offsetof(wl_expression, is_constant) == 16);
static_assert(offsetof(wl_expression, is_null) == 20);
static_assert(offsetof(wl_expression, number) == 24);
static_assert(offsetof(wl_expression, text) == 32);

static_assert(sizeof(wl_function_call) == 24);
static_assert(offsetof(wl_function_call, function) == 0);
static_assert(offsetof(wl_function_call, count) == 8);
static_assert(offsetof(wl_function_call, arguments) == 16);

static_assert(sizeof(wl_reduction) == 32);
static_assert(offsetof(wl_reduction, name) == 0);
static_assert(offsetof(wl_reduction, function) == 8);
static_assert(offsetof(wl_reduction, column) == 12);
static_assert(offsetof(wl_reduction, quantile) == 16);
static_assert(offsetof(wl_reduction, argument_kind) == 24);

static_assert(offsetof(wl_call, size) == 0);
static_assert(offsetof(wl_call, host) == 8);
static_assert(offsetof(wl_call, device) == 16);
static_assert(offsetof(wl_call, threads) == 20);
static_assert(offsetof(wl_call, stream) == 24);
static_assert(offsetof(wl_call, memory_limit) == 32);
static_assert(offsetof(wl_call, first_row) == 40);
static_assert(offsetof(wl_call, part) == 48);
static_assert(offsetof(wl_call, parts) == 56);

static_assert(offsetof(wl_plugin, size) == 0);
static_assert(offsetof(wl_plugin, abi_version) == 8);
static_assert(offsetof(wl_plugin, devices) == 12);
static_assert(offsetof(wl_plugin, name) == 16);
static_assert(offsetof(wl_plugin, describe) == 24);
static_assert(offsetof(wl_plugin, create) == 32);
static_assert(offsetof(wl_plugin, plan) == 40);
static_assert(offsetof(wl_plugin, run) == 48);
static_assert(offsetof(wl_plugin, work) == 56);
static_assert(offsetof(wl_plugin, source_bytes) == 64);
static_assert(offsetof(wl_plugin, destroy) == 72);

static_assert(offsetof(wl_planner, size) == 0);
static_assert(offsetof(wl_planner, step) == 8);
static_assert(offsetof(wl_planner, report) == 16);
static_assert(offsetof(wl_planner, table) == 24);
static_assert(offsetof(wl_planner, column) == 32);
static_assert(offsetof(wl_planner, read) == 40);
static_assert(offsetof(wl_planner, expression) == 48);
static_assert(offsetof(wl_planner, function_call) == 56);
static_assert(offsetof(wl_planner, convert) == 64);
static_assert(offsetof(wl_planner, finish) == 72);
static_assert(offsetof(wl_planner, allow_concurrent_batches) == 80);

static_assert(offsetof(wl_host, size) == 0);
static_assert(offsetof(wl_host, fail) == 8);
static_assert(offsetof(wl_host, log) == 16);
static_assert(offsetof(wl_host, tally) == 24);
static_assert(offsetof(wl_host, progress) == 32);
static_assert(offsetof(wl_host, is_wanted) == 40);
static_assert(offsetof(wl_host, allocate) == 48);
static_assert(offsetof(wl_host, copy) == 56);
static_assert(offsetof(wl_host, fill) == 64);
static_assert(offsetof(wl_host, parallel_for) == 72);
static_assert(offsetof(wl_host, make_text) == 80);
static_assert(offsetof(wl_host, describe_row) == 88);
static_assert(offsetof(wl_host, exclusive_sum) == 96);
static_assert(offsetof(wl_host, evaluate) == 104);
static_assert(offsetof(wl_host, condition) == 112);
static_assert(offsetof(wl_host, cast) == 120);
static_assert(offsetof(wl_host, take) == 128);
static_assert(offsetof(wl_host, keep) == 136);
static_assert(offsetof(wl_host, concat) == 144);
static_assert(offsetof(wl_host, reduce) == 152);
static_assert(offsetof(wl_host, sort) == 160);
static_assert(offsetof(wl_host, group) == 168);
static_assert(offsetof(wl_host, match) == 176);
static_assert(offsetof(wl_host, combine) == 184);
static_assert(offsetof(wl_host, refuse) == 192);
static_assert(offsetof(wl_host, order_text) == 200);
static_assert(offsetof(wl_host, state_result_size) == 208);

template <class Enum>
constexpr bool are_numbered_in_order(std::initializer_list<Enum> values) {
  int expected = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != expected++) return false;
  }
  return true;
}

using warpline::Function;
using warpline::Kind;

static_assert(WL_CPU == 1 && WL_GPU == 2);
static_assert(are_numbered_in_order({WL_NULL, WL_BOOL, WL_INTEGER, WL_NUMBER, WL_TEXT, WL_LIST, WL_MAP}));
static_assert(are_numbered_in_order({WL_WHOLE_TABLE, WL_ROW_BY_ROW, WL_MERGEABLE, WL_SOURCE}));
static_assert(are_numbered_in_order({WL_RUN, WL_PARTIAL, WL_MERGE, WL_FINISH}));
static_assert(are_numbered_in_order({Kind::boolean, Kind::int8, Kind::int16, Kind::int32, Kind::int64, Kind::uint8,
                                     Kind::uint16, Kind::uint32, Kind::uint64, Kind::float32, Kind::float64,
                                     Kind::text, Kind::date, Kind::timestamp, Kind::opaque}));
static_assert(are_numbered_in_order({Function::sum, Function::product, Function::min, Function::max,
                                     Function::first, Function::last, Function::count, Function::count_distinct,
                                     Function::argmin, Function::argmax, Function::mean, Function::var,
                                     Function::std, Function::median, Function::quantile, Function::any,
                                     Function::all}));
