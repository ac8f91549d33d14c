// Dictionary encoding of text and opaque columns: construction, concatenation, compaction and unification of
// dictionaries.
#include "kernels/strings/dictionary.hpp"

#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

#include <atomic>
#include <map>
#include <mutex>
#include <numeric>

#include "io/arrow.hpp"
#include "kernels/kernels.hpp"
#include "kernels/strings/factorize_strings.hpp"

namespace warpline::kernels {
namespace {

struct Dictionary : wl_buffer {
  std::atomic<int64_t> reference_count = 1;
  Chunks chunks;
  int32_t size = 0;
  bool is_sorted = false;
  std::once_flag concatenated_once;
  io::ArrayPtr concatenated;

  Dictionary()
      : wl_buffer{nullptr, 0, [](wl_buffer* self) { ++static_cast<Dictionary*>(self)->reference_count; },
                  [](wl_buffer* self) {
                    if (--static_cast<Dictionary*>(self)->reference_count == 0)
                      delete static_cast<Dictionary*>(self);
                  }} {}
};

// An all-null column has no dictionary, which is treated as an empty one.
Dictionary& get_dictionary(const Buffer& dictionary) {
  static Dictionary empty;
  return dictionary ? *static_cast<Dictionary*>(dictionary.raw()) : empty;
}

// Returns the entries with the given `codes`, which must be ascending.
Chunks take_entries(const Chunks& chunks, std::span<const int32_t> codes) {
  Chunks taken;
  int64_t first = 0;
  for (const io::ArrayPtr& chunk : chunks) {
    std::vector<int32_t> chunk_indices;
    for (; !codes.empty() && codes[0] < first + chunk->length(); codes = codes.subspan(1))
      chunk_indices.push_back(static_cast<int32_t>(codes[0] - first));
    first += chunk->length();
    if (chunk_indices.empty()) continue;
    const arrow::Int32Array indices(std::ssize(chunk_indices), arrow::Buffer::Wrap(chunk_indices));
    taken.push_back(io::check(arrow::compute::Take(*chunk, indices)));
  }
  return taken;
}

std::vector<int32_t> find_used_codes(const Context& context, const Column& column,
                                     const std::vector<int32_t>& codes) {
  const std::vector<uint8_t> valid = column.validity
                                         ? context.download(column.validity.as<uint8_t>(), ceil_div(column.size, 8))
                                         : std::vector<uint8_t>();
  std::vector<int32_t> used;
  for (int64_t i = 0; i < column.size; ++i) {
    if (valid.empty() || arrow::bit_util::GetBit(valid.data(), i)) used.push_back(codes[i]);
  }
  tbb::parallel_sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  return used;
}

// Returns `new_codes[code]` for the code of each value in `column`.
Buffer remap_codes(const Context& context, const Column& column, const int32_t* new_codes) {
  const int32_t count = get_dictionary_size(column.dictionary);
  const Column table(Kind::int32, count, context.allocate<int32_t>(count));
  context.copy(table.values.as<int32_t>(), new_codes, count);
  return take(context, table, column.elements()).values;
}

}  // namespace

int32_t check_code_count(int64_t entry_count) {
  if (entry_count > INT32_MAX)
    throw Error("a text or opaque column holds more than the limit of ", INT32_MAX, " separate values at once");
  return static_cast<int32_t>(entry_count);
}

Buffer make_dictionary(Chunks chunks, bool is_sorted) {
  int64_t size = 0;
  for (const io::ArrayPtr& chunk : chunks) size += chunk->length();
  auto dictionary = std::make_unique<Dictionary>();
  dictionary->size = check_code_count(size);
  dictionary->chunks = std::move(chunks);
  dictionary->is_sorted = is_sorted;
  return Buffer::adopt(dictionary.release());
}

int32_t get_dictionary_size(const Buffer& dictionary) { return get_dictionary(dictionary).size; }
bool is_sorted_dictionary(const Buffer& dictionary) { return !dictionary || get_dictionary(dictionary).is_sorted; }
const Chunks& get_dictionary_chunks(const Buffer& dictionary) { return get_dictionary(dictionary).chunks; }

io::ArrayPtr get_dictionary_entries(const Buffer& dictionary) {
  Dictionary& self = get_dictionary(dictionary);
  if (self.size == 0) return nullptr;
  std::call_once(self.concatenated_once, [&] {
    self.concatenated = self.chunks.size() == 1 ? self.chunks[0] : io::check(arrow::Concatenate(self.chunks));
  });
  return self.concatenated;
}

int32_t count_unsorted_entries(const Column& column) {
  const bool is_unsorted = column.type.kind == Kind::text && !is_sorted_dictionary(column.dictionary);
  return is_unsorted ? get_dictionary_size(column.dictionary) : 0;
}

int64_t get_mean_string_length(const Column& column) {
  if (column.type.kind != Kind::text || get_dictionary_size(column.dictionary) == 0) return 0;
  int64_t bytes = 0;
  for (const io::ArrayPtr& chunk : get_dictionary_chunks(column.dictionary))
    bytes += io::as<arrow::LargeStringArray>(*chunk).total_values_length();
  return bytes / get_dictionary_size(column.dictionary);
}

ConcatenatedDictionary concat_dictionaries(const std::vector<Buffer>& dictionaries) {
  ConcatenatedDictionary result;
  std::map<wl_buffer*, int32_t> first_codes;
  Chunks chunks;
  int64_t size = 0;
  for (const Buffer& dictionary : dictionaries) {
    const auto [iterator, is_new] = first_codes.emplace(dictionary.raw(), check_code_count(size));
    result.first_codes.push_back(iterator->second);
    if (!is_new) continue;
    chunks.insert(chunks.end(), get_dictionary(dictionary).chunks.begin(), get_dictionary(dictionary).chunks.end());
    size += get_dictionary_size(dictionary);
  }
  result.dictionary = first_codes.size() == 1 ? dictionaries[0] : make_dictionary(std::move(chunks));
  return result;
}

void drop_unused_entries(const Context& context, Column& column) {
  constexpr int64_t max_entries_per_value = 4;
  if (column.is_pruned() || get_dictionary_size(column.dictionary) <= max_entries_per_value * column.size) return;
  std::vector<int32_t> codes =
      column.size > 0 ? context.download(column.values.as<int32_t>(), column.size) : std::vector<int32_t>();
  const std::vector<int32_t> used = find_used_codes(context, column, codes);
  tbb::parallel_for(size_t{0}, codes.size(), [&](size_t i) {
    const auto found = std::ranges::lower_bound(used, codes[i]);  // a null's code is arbitrary
    codes[i] = found != used.end() ? static_cast<int32_t>(found - used.begin()) : 0;
  });
  if (!codes.empty()) column.values = context.upload(codes);
  const Dictionary& original = get_dictionary(column.dictionary);
  column.dictionary = make_dictionary(take_entries(original.chunks, used), original.is_sorted);
}

Column make_text_column(const Context& context, const std::vector<std::string_view>& values) {
  std::vector<int32_t> codes(check_code_count(std::ssize(values)));
  std::iota(codes.begin(), codes.end(), 0);
  Column column(Kind::text, std::ssize(values), context.upload(codes));
  column.dictionary = make_dictionary({make_string_array(values)});
  return column;
}

void unify_dictionaries(const Context& context, const std::vector<Column*>& columns, bool sorted) {
  std::vector<Column*> text_columns;
  std::vector<Buffer> dictionaries;
  for (Column* column : columns) {
    if (column->type.kind != Kind::text) continue;
    text_columns.push_back(column);
    dictionaries.push_back(column->dictionary);
  }
  if (text_columns.empty()) return;
  const ConcatenatedDictionary concatenated = concat_dictionaries(dictionaries);
  if (is_sorted_dictionary(concatenated.dictionary)) return;
  const DictionaryEncoding encoding = encode_dictionary(get_dictionary_chunks(concatenated.dictionary), sorted);
  const Buffer distinct = make_dictionary({encoding.entries}, sorted);
  for (size_t i = 0; i < text_columns.size(); ++i) {
    text_columns[i]->values =
        remap_codes(context, *text_columns[i], encoding.codes.data() + concatenated.first_codes[i]);
    text_columns[i]->dictionary = distinct;
  }
}

Table sort_dictionaries(const Context& context, Table table) {
  for (Column& column : table.columns) unify_dictionaries(context, {&column}, true);
  return table;
}

Column get_raw_codes(const Column& text) { return {Kind::int32, text.size, text.values, text.validity}; }

Column make_equality_keys(const Context& context, const Column& column) {
  if (column.type.kind != Kind::text) return column;
  Column keys = get_raw_codes(column);
  if (!is_sorted_dictionary(column.dictionary))
    keys.values = remap_codes(context, column, factorize_strings(get_dictionary_chunks(column.dictionary)).data());
  return keys;
}

void encode_join_keys(const Context& context, Column& column, Column& lookup) {
  if (column.dictionary == lookup.dictionary) {
    unify_dictionaries(context, {&column, &lookup}, false);
  } else {
    const JoinCodes codes =
        match_strings(get_dictionary_chunks(column.dictionary), get_dictionary_chunks(lookup.dictionary));
    column.values = remap_codes(context, column, codes.entry_codes.data());
    lookup.values = remap_codes(context, lookup, codes.lookup_codes.data());
  }
  column = get_raw_codes(column);
  lookup = get_raw_codes(lookup);
}

std::vector<int32_t> encode_by_literal_rank(const Context& context, Column& column,
                                            const std::vector<std::string_view>& literals) {
  const LiteralRanks ranks = rank_against_literals(get_dictionary_chunks(column.dictionary), literals);
  column.values = remap_codes(context, column, ranks.entry_codes.data());
  column.dictionary = {};
  return ranks.literal_codes;
}

}  // namespace warpline::kernels
