// String factorization (dictionary encoding) on the host: assigns integer codes to strings by value.
#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <optional>

#include "io/arrow.hpp"

namespace warpline::kernels {

// A vector without value initialization, so that the threads that fill it are the first to touch its pages.
template <class T>
using UninitializedVector = std::vector<T, boost::noinit_adaptor<std::allocator<T>>>;

// Returns `values` as a large_utf8 array.
io::ArrayPtr make_string_array(const std::vector<std::string_view>& values);

// Distinct strings, and the index in `entries` of each input value.
struct DictionaryEncoding {
  io::ArrayPtr entries;
  UninitializedVector<int32_t> codes;
};

// Dictionary-encodes the large_utf8 `chunks` in parallel.
DictionaryEncoding encode_dictionary(const io::Arrays& chunks, bool sorted);

// Like encode_dictionary(), but returns only the codes.
UninitializedVector<int32_t> factorize_strings(const io::Arrays& chunks);

// Codes that are equal where the strings are, except that all strings missing from the lookup get `no_match`.
struct JoinCodes {
  static constexpr int32_t no_match = -1;

  UninitializedVector<int32_t> entry_codes, lookup_codes;
};
JoinCodes match_strings(const io::Arrays& chunks, const io::Arrays& lookup);

// Dictionary-encodes one chunk while it is in cache. Returns nullopt if that would save little.
std::optional<DictionaryEncoding> try_encode_chunk(const arrow::LargeStringArray& strings);

// Codes that order each entry relative to each literal as the strings do: odd for a string equal to a literal, and
// even for one between two literals.
struct LiteralRanks {
  UninitializedVector<int32_t> entry_codes;
  std::vector<int32_t> literal_codes;
};
LiteralRanks rank_against_literals(const io::Arrays& chunks, const std::vector<std::string_view>& literals);

}  // namespace warpline::kernels
