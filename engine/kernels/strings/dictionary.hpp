// Dictionary encoding of text and opaque columns: the host-side entries that their codes index.
#pragma once

#include <memory>
#include <vector>

#include "warpline/context.hpp"

namespace arrow {
class Array;
}

namespace warpline::kernels {

using Chunks = std::vector<std::shared_ptr<arrow::Array>>;

// Codes index the concatenation of all `chunks`. Text chunks are large_utf8.
Buffer make_dictionary(Chunks chunks, bool is_sorted = false);
int32_t get_dictionary_size(const Buffer& dictionary);
// Returns whether the entries are distinct and ascending, so that codes compare as their strings do.
bool is_sorted_dictionary(const Buffer& dictionary);
const Chunks& get_dictionary_chunks(const Buffer& dictionary);
// Returns all entries as one array, or null if there are none.
std::shared_ptr<arrow::Array> get_dictionary_entries(const Buffer& dictionary);

// Returns the number of entries that must be sorted before the codes of `column` compare as its values do.
int32_t count_unsorted_entries(const Column& column);

// Returns the mean length in bytes of a text column's entries, or 0 for any other column.
int64_t get_mean_string_length(const Column& column);

// Returns `entry_count` as int32. Throws if it exceeds INT32_MAX.
int32_t check_code_count(int64_t entry_count);

// The concatenation of several dictionaries.
struct ConcatenatedDictionary {
  Buffer dictionary;
  std::vector<int32_t> first_codes;  // the offset of each input dictionary in `dictionary`
};
ConcatenatedDictionary concat_dictionaries(const std::vector<Buffer>& dictionaries);

// Compacts the dictionary if `column` has far fewer values than entries. Otherwise a step's few output rows would
// keep all of its input strings alive, and later steps would compare them all.
void drop_unused_entries(const Context& context, Column& column);

Column make_text_column(const Context& context, const std::vector<std::string_view>& values);

// Re-encodes all text columns in `columns` with one dictionary of distinct entries, so that equal codes mean equal
// strings. With `sorted`, codes also compare as their strings do.
void unify_dictionaries(const Context& context, const std::vector<Column*>& columns, bool sorted);
Table sort_dictionaries(const Context& context, Table table);

// Returns the codes of `text` as a flat int32 column without a dictionary.
Column get_raw_codes(const Column& text);

// Converts a flat text column to int32 keys that are equal where its strings are. Returns any other column
// unchanged.
Column make_equality_keys(const Context& context, const Column& column);

// Converts two text columns to int32 keys that match where their strings do. Only the entries of `lookup` are
// factorized.
void encode_join_keys(const Context& context, Column& column, Column& lookup);

// Re-encodes a column that is only compared with `literals`, which avoids finding its distinct values. Returns the
// codes of `literals`. The column's new codes compare with them as its strings do with `literals`, and it loses its
// dictionary.
std::vector<int32_t> encode_by_literal_rank(const Context& context, Column& column,
                                            const std::vector<std::string_view>& literals);

}  // namespace warpline::kernels
