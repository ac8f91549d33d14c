// String factorization by parallel hash partitioning, with one hash set per partition. Sorted dictionaries use a
// comparison sort on 8-byte key prefixes.
#include "kernels/strings/factorize_strings.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_arena.h>

#include <boost/unordered/unordered_flat_set.hpp>

namespace warpline::kernels {
namespace {

// Loads the first eight bytes of `value`, or all if it is shorter, without a variable-length memcpy call.
uint64_t load_prefix(std::string_view value) {
  const auto load = [&](size_t offset, auto word) -> uint64_t {
    memcpy(&word, &value[offset], sizeof(word));
    return word;
  };
  const auto load_overlapping = [&](auto word) {
    const size_t last = value.size() - sizeof(word);
    return load(0, word) | load(last, word) << (8 * last);
  };
  if (value.size() >= 8) return load(0, uint64_t{});
  if (value.size() >= 4) return load_overlapping(uint32_t{});
  if (value.size() >= 2) return load_overlapping(uint16_t{});
  return value.empty() ? 0 : load(0, uint8_t{});
}

// Calls visit(code, string) for each entry of `chunk`, whose codes start at `first_code`.
template <class Visit>
void for_each_entry(const arrow::Array& chunk, int32_t first_code, Visit visit) {
  const auto& strings = io::as<arrow::LargeStringArray>(chunk);
  for (int32_t i = 0; i < strings.length(); ++i) visit(first_code + i, strings.GetView(i));
}

// Calls visit(string) for the entries of `chunk` in `partition`. They are collected in a selection vector first,
// since a branch per entry would often be mispredicted and would keep the visits' cache misses from overlapping.
template <class Visit>
void for_each_entry_in_partition(const arrow::Array& chunk, const uint8_t* partition_ids, size_t partition,
                                 Visit visit) {
  const auto& strings = io::as<arrow::LargeStringArray>(chunk);
  std::array<int64_t, 2048> selected_rows{};
  for (int64_t row = 0; row < strings.length();) {
    size_t count = 0;
    for (; row < strings.length() && count < selected_rows.size(); ++row) {
      selected_rows[count] = row;
      count += partition_ids[row] == partition ? 1 : 0;
    }
    for (const int64_t entry : std::span(selected_rows).first(count)) visit(strings.GetView(entry));
  }
}

// Returns the first code of each chunk, followed by the total entry count.
std::vector<int32_t> compute_first_codes(const io::Arrays& chunks) {
  std::vector<int32_t> first_codes{0};
  for (const io::ArrayPtr& chunk : chunks)
    first_codes.push_back(first_codes.back() + static_cast<int32_t>(chunk->length()));
  return first_codes;
}

// Returns get_code(string) for each entry, computed in parallel.
template <class GetCode>
UninitializedVector<int32_t> map_entries_to_codes(const io::Arrays& chunks, GetCode get_code) {
  const std::vector<int32_t> first_codes = compute_first_codes(chunks);
  UninitializedVector<int32_t> codes(first_codes.back());
  tbb::parallel_for(size_t{0}, chunks.size(), [&](size_t chunk) {
    const auto& strings = io::as<arrow::LargeStringArray>(*chunks[chunk]);
    int32_t* chunk_codes = codes.data() + first_codes[chunk];
    constexpr size_t grain = 1 << 14;
    tbb::parallel_for(tbb::blocked_range<int64_t>(0, strings.length(), grain), [&](const auto& range) {
      for (int64_t i = range.begin(); i < range.end(); ++i) chunk_codes[i] = get_code(strings.GetView(i));
    });
  });
  return codes;
}

// A string as a hash table key.
struct HashKey {
  uint64_t prefix;
  std::string_view value;
  int32_t code;
  uint32_t long_hash;  // cached, so that rehashing does not read the string again

  static HashKey from_string(std::string_view value, int32_t code = 0) {
    return {load_prefix(value), value, code,
            value.size() <= 8 ? 0 : static_cast<uint32_t>(boost::hash<std::string_view>()(value))};
  }
  // Strings of up to eight bytes are compared without dereferencing them, which would miss the cache.
  bool operator==(const HashKey& other) const {
    return prefix == other.prefix && value.size() == other.value.size() &&
           (value.size() <= 8 || (long_hash == other.long_hash && value == other.value));
  }
  friend size_t hash_value(const HashKey& entry) { return entry.prefix + entry.long_hash * 0x9E3779B97F4A7C15; }
};

// A string as a sort key.
struct SortKey {
  uint64_t prefix;  // the first eight bytes, which decide most comparisons
  std::string_view value;
  int32_t code;

  static SortKey from_string(std::string_view value, int32_t code = 0) {
    return {__builtin_bswap64(load_prefix(value)), value, code};
  }
  bool operator<(const SortKey& other) const {
    return prefix != other.prefix ? prefix < other.prefix : value < other.value;
  }
};

// Mixes the hash differently from the hash table, or a partition's entries would cluster in one region of its
// table.
uint8_t get_partition(const HashKey& entry, size_t partition_count) {
  const uint64_t hash = hash_value(entry);
  return static_cast<uint8_t>(((hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93 >> 48) * partition_count >> 16);
}

// Assigns equal entries the same code. Entries are hash-partitioned among the threads, so no table needs a lock.
struct StringFactorizer {
  struct Partition {
    boost::unordered_flat_set<HashKey> distinct_keys;
    int32_t first_code = 0;
  };

  std::vector<Partition> partitions;
  std::vector<std::string_view> values;  // indexed by code
  UninitializedVector<int32_t> codes;    // indexed by entry

  explicit StringFactorizer(const io::Arrays& chunks);

  int32_t find(std::string_view value) const {
    const HashKey entry = HashKey::from_string(value);
    const Partition& partition = partitions[get_partition(entry, partitions.size())];
    const auto found = partition.distinct_keys.find(entry);
    return found != partition.distinct_keys.end() ? partition.first_code + found->code : JoinCodes::no_match;
  }
};

StringFactorizer::StringFactorizer(const io::Arrays& chunks) {
  const std::vector<int32_t> first_codes = compute_first_codes(chunks);
  partitions.resize(first_codes.back() < 1 << 14 ? 1 : std::min(tbb::this_task_arena::max_concurrency(), 64));
  UninitializedVector<uint8_t> partition_ids(first_codes.back());
  // For each chunk and partition, the number of the partition's entries in earlier chunks.
  std::vector<std::vector<size_t>> chunk_offsets(chunks.size() + 1, std::vector<size_t>(partitions.size()));
  tbb::parallel_for(size_t{0}, chunks.size(), [&](size_t chunk) {
    std::vector<size_t> counts(partitions.size());
    for_each_entry(*chunks[chunk], first_codes[chunk], [&](int32_t code, std::string_view value) {
      partition_ids[code] = get_partition(HashKey::from_string(value), counts.size());
      ++counts[partition_ids[code]];
    });
    chunk_offsets[chunk + 1] = counts;
  });
  for (size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    for (size_t partition = 0; partition < partitions.size(); ++partition)
      chunk_offsets[chunk + 1][partition] += chunk_offsets[chunk][partition];
  }

  // Each partition collects its codes in its own vector, since writes to adjacent elements would cause false
  // sharing.
  std::vector<std::vector<std::string_view>> partition_values(partitions.size());
  std::vector<std::vector<int32_t>> partition_codes(partitions.size());
  tbb::parallel_for(size_t{0}, partitions.size(), [&](size_t partition) {
    boost::unordered_flat_set<HashKey> distinct_keys;
    std::vector<std::string_view> local_values;
    std::vector<int32_t> local_codes;
    local_codes.reserve(chunk_offsets.back()[partition]);
    for (size_t chunk = 0; chunk < chunks.size(); ++chunk) {
      for_each_entry_in_partition(
          *chunks[chunk], partition_ids.data() + first_codes[chunk], partition, [&](std::string_view value) {
            const auto [iterator, is_new] =
                distinct_keys.insert(HashKey::from_string(value, static_cast<int32_t>(local_values.size())));
            if (is_new) local_values.push_back(value);
            local_codes.push_back(iterator->code);
          });
    }
    partitions[partition].distinct_keys = std::move(distinct_keys);
    partition_values[partition] = std::move(local_values);
    partition_codes[partition] = std::move(local_codes);
  });

  for (size_t partition = 0; partition < partitions.size(); ++partition) {
    partitions[partition].first_code = static_cast<int32_t>(values.size());
    values.insert(values.end(), partition_values[partition].begin(), partition_values[partition].end());
  }
  codes.resize(first_codes.back());
  tbb::parallel_for(size_t{0}, chunks.size(), [&](size_t chunk) {
    std::vector<size_t> next = chunk_offsets[chunk];
    for (int32_t code = first_codes[chunk]; code < first_codes[chunk + 1]; ++code) {
      const size_t partition = partition_ids[code];
      codes[code] = partitions[partition].first_code + partition_codes[partition][next[partition]++];
    }
  });
}

// Returns the length of the prefix common to all `values`, which is often long for paths and URLs.
size_t get_common_prefix_length(const std::vector<std::string_view>& values) {
  std::string_view prefix = values.empty() ? "" : values[0];
  for (size_t i = 1; i < values.size() && !prefix.empty(); ++i) {
    if (!values[i].starts_with(prefix)) prefix = {prefix.begin(), std::ranges::mismatch(prefix, values[i]).in1};
  }
  return prefix.size();
}

// Sorts `values`, and returns the new code for each old code.
UninitializedVector<int32_t> sort_entries(std::vector<std::string_view>& values) {
  const auto count = static_cast<int32_t>(values.size());
  const size_t prefix_length = get_common_prefix_length(values);
  UninitializedVector<SortKey> sort_keys(values.size());
  tbb::parallel_for(0, count, [&](int32_t code) {
    sort_keys[code] = SortKey::from_string(values[code].substr(prefix_length), code);
  });
  tbb::parallel_sort(sort_keys.begin(), sort_keys.end());
  UninitializedVector<int32_t> new_codes(values.size());
  tbb::parallel_for(0, count, [&](int32_t rank) {
    const SortKey& entry = sort_keys[rank];
    new_codes[entry.code] = rank;
    values[rank] = {entry.value.begin() - prefix_length, entry.value.end()};
  });
  return new_codes;
}

}  // namespace

io::ArrayPtr make_string_array(const std::vector<std::string_view>& values) {
  const int64_t count = std::ssize(values);
  const io::Bytes offsets = io::check(arrow::AllocateBuffer((count + 1) * 8));
  auto* starts = offsets->mutable_data_as<int64_t>();
  starts[0] = 0;
  for (int64_t i = 0; i < count; ++i) starts[i + 1] = starts[i] + std::ssize(values[i]);
  const io::Bytes bytes = io::check(arrow::AllocateBuffer(starts[count]));
  constexpr size_t grain = 1 << 15;
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, grain), [&](const tbb::blocked_range<int64_t>& range) {
    for (int64_t i = range.begin(); i < range.end(); ++i)
      std::ranges::copy(values[i], bytes->mutable_data_as<char>() + starts[i]);
  });
  return std::make_shared<arrow::LargeStringArray>(count, offsets, bytes);
}

std::optional<DictionaryEncoding> try_encode_chunk(const arrow::LargeStringArray& strings) {
  constexpr int64_t sample_size = 2048;
  if (strings.length() < 2 * sample_size) return std::nullopt;
  // A sample of s rows from d distinct values has about s² / 2d duplicates. With fewer than `min_duplicates`, over
  // half of the chunk would be distinct.
  const int64_t min_duplicates = std::max<int64_t>(sample_size * sample_size / strings.length() * 2 / 3, 16);
  thread_local boost::unordered_flat_set<HashKey> distinct_keys;  // reuses its memory across chunks
  distinct_keys.clear();
  std::vector<std::string_view> values;
  UninitializedVector<int32_t> codes(static_cast<size_t>(strings.length()));
  for (int64_t row = 0; row < strings.length(); ++row) {
    const std::string_view value = strings.GetView(row);
    const auto [iterator, is_new] =
        distinct_keys.insert(HashKey::from_string(value, static_cast<int32_t>(values.size())));
    codes[row] = iterator->code;
    if (is_new) values.push_back(value);
    if (std::ssize(values) > (row == sample_size ? sample_size - min_duplicates : strings.length() / 2))
      return std::nullopt;
  }
  return DictionaryEncoding{make_string_array(values), std::move(codes)};
}

DictionaryEncoding encode_dictionary(const io::Arrays& chunks, bool sorted) {
  StringFactorizer factorizer(chunks);
  factorizer.partitions.clear();
  if (sorted) {
    const UninitializedVector<int32_t> new_codes = sort_entries(factorizer.values);
    tbb::parallel_for(size_t{0}, factorizer.codes.size(),
                      [&](size_t i) { factorizer.codes[i] = new_codes[factorizer.codes[i]]; });
  }
  return {make_string_array(factorizer.values), std::move(factorizer.codes)};
}

UninitializedVector<int32_t> factorize_strings(const io::Arrays& chunks) { return StringFactorizer(chunks).codes; }

JoinCodes match_strings(const io::Arrays& chunks, const io::Arrays& lookup) {
  StringFactorizer factorizer(lookup);
  return {map_entries_to_codes(chunks, [&](std::string_view value) { return factorizer.find(value); }),
          std::move(factorizer.codes)};
}

LiteralRanks rank_against_literals(const io::Arrays& chunks, const std::vector<std::string_view>& literals) {
  std::vector<SortKey> sort_keys(literals.size());
  std::ranges::transform(literals, sort_keys.begin(),
                         [](std::string_view literal) { return SortKey::from_string(literal); });
  std::sort(sort_keys.begin(), sort_keys.end());
  const auto get_rank = [&](std::string_view value) {
    const SortKey entry = SortKey::from_string(value);
    const auto next = std::lower_bound(sort_keys.begin(), sort_keys.end(), entry);
    const bool is_literal = next != sort_keys.end() && next->prefix == entry.prefix && next->value == value;
    return static_cast<int32_t>(2 * (next - sort_keys.begin()) + (is_literal ? 1 : 0));
  };
  LiteralRanks ranks{map_entries_to_codes(chunks, get_rank), std::vector<int32_t>(literals.size())};
  std::ranges::transform(literals, ranks.literal_codes.begin(), get_rank);
  return ranks;
}

}  // namespace warpline::kernels
