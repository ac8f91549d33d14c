#include "io/json_values.hpp"

#include <simdjson.h>

#include <cstring>

#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

namespace json = simdjson::ondemand;

constexpr int most_json_depth = 100;

[[noreturn, gnu::cold]] void refuse(simdjson::error_code error) {
  const std::string_view message = simdjson::error_message(error);
  throw Error("it is not JSON: ", trimmed(message.substr(message.find(':') + 1)));
}

template <class T>
[[gnu::always_inline]] inline T check(simdjson::simdjson_result<T> result) {
  if (result.error() != simdjson::SUCCESS) refuse(result.error());
  return std::move(result).value_unsafe();
}

const char* after_digits(const char* at) {
  while (is_digit(*at)) ++at;
  return at;
}

// Where the number that starts here ends, or null. simdjson would check a number only by converting it.
const char* end_of_number(const char* at) {
  at += *at == '-' ? 1 : 0;
  if (!is_digit(*at)) return nullptr;
  at = *at == '0' ? at + 1 : after_digits(at);
  if (*at == '.' && is_digit(at[1])) at = after_digits(at + 1);
  if (*at != 'e' && *at != 'E') return at;
  at += at[1] == '-' || at[1] == '+' ? 2 : 1;
  return is_digit(*at) ? after_digits(at) : nullptr;
}

// Whether a key is written just so, without escapes.
bool is_written_as(json::raw_json_string key, std::string_view name) {
  const char* at = key.raw();
  for (const char c : name) {
    if (*at++ != c || c == '"' || c == '\\') return false;
  }
  return *at == '"';
}

class Splitter {
 public:
  explicit Splitter(const JsonOptions& options) : options_(options) {}

  [[gnu::always_inline]] void add_object(JsonValues& place, int32_t row, json::object object, int depth) {
    if (!note(place, row, json_object)) return;
    size_t next = 0;  // objects mostly repeat their keys in order
    for (auto entry : object) {
      json::field field = check(entry);
      if (next >= place.members.size() || !is_written_as(field.key(), place.members[next].key))
        next = find_member(place, check(field.unescaped_key(false)), depth);
      JsonValues& member = place.members[next++];
      if (std::exchange(member.last_row, row) == row)
        throw Error("the key '", printable(member.key), "' is written twice");
      if (!member.is_skipped) add(member, row, field.value(), depth + 1);
    }
  }

 private:
  [[gnu::noinline]] size_t find_member(JsonValues& place, std::string_view key, int depth) {
    if (const auto known = place.member_index.find(key); known != place.member_index.end()) return known->second;
    JsonValues& member = place.members.emplace_back(std::string(key));
    member.is_skipped = depth == 1 && options_.is_wanted && !options_.is_wanted(member.key);
    return place.member_index[member.key] = place.members.size() - 1;
  }

  // Returns whether to keep the value.
  [[gnu::always_inline]] static bool note(JsonValues& place, int32_t row, JsonForm form) {
    place.forms |= form;
    if (are_incompatible(place.forms)) return false;
    place.rows.push_back(row);
    return true;
  }

  // Copies whole words, since both sides have room to spare and most scalars are short.
  [[gnu::always_inline]] void add_scalar(JsonValues& place, int32_t row, JsonForm form,
                                         std::string_view scalar) const {
    if (!options_.nulls.empty() && std::ranges::find(options_.nulls, scalar) != options_.nulls.end()) return;
    constexpr size_t word = 16;
    if (!note(place, row, form)) return;
    const auto start = static_cast<size_t>(place.ends.back());
    if (place.texts.size() < start + scalar.size() + word) place.texts.resize(2 * (start + scalar.size() + word));
    for (size_t at = 0; at < scalar.size(); at += word) std::memcpy(&place.texts[start + at], &scalar[at], word);
    const auto end = static_cast<int64_t>(start + scalar.size());
    place.ends.push_back(end);
  }

  void add_list(JsonValues& place, int32_t row, json::array list, int depth) {
    if (!note(place, row, json_list)) return;
    if (place.members.empty()) place.members.emplace_back(place.key);
    auto element_row = static_cast<int32_t>(place.ends.back());
    for (auto element : list) add(place.members[0], element_row++, check(element), depth + 1);
    place.ends.push_back(element_row);
  }

  [[gnu::always_inline]] void add(JsonValues& place, int32_t row, json::value value, int depth) {
    const std::string_view token = value.raw_json_token();  // with any spaces after it
    if (token.starts_with('"')) return add_scalar(place, row, json_string, check(value.get_string()));
    if (options_.is_checked ? !token.empty() && is_digit(token.back())
                            : end_of_number(token.begin()) == token.end())
      return add_scalar(place, row, json_number, token);
    add_other(place, row, value, trimmed(token), depth);
  }

  [[gnu::noinline]] void add_other(JsonValues& place, int32_t row, json::value value, std::string_view token,
                                   int depth) {
    if (depth > most_json_depth)
      throw Error("the JSON nests deeper than the limit of ", most_json_depth, " levels");
    if (token == "null") return;
    if (token == "true" || token == "false") return add_scalar(place, row, json_bool, token);
    if (token == "[") return add_list(place, row, check(value.get_array()), depth);
    if (token == "{") return add_object(place, row, check(value.get_object()), depth);
    const std::string_view word = token.substr(token.starts_with('-') ? 1 : 0);
    if (end_of_number(token.begin()) != token.end() && word != "NaN" && word != "Infinity" && word != "Inf")
      throw Error("'", printable(token), "' is not a JSON value");
    add_scalar(place, row, json_number, token);
  }

  const JsonOptions& options_;
};

}  // namespace

JsonValues split_json(std::string_view objects, const JsonOptions& options) {
  JsonValues root;
  objects = trimmed(objects);
  if (objects.empty()) return root;
  // Both keep their memory from block to block. simdjson reads a little past the end.
  thread_local json::parser parser;
  thread_local std::string padded;
  padded.assign(objects).append(simdjson::SIMDJSON_PADDING, ' ');
  parser.threaded = false;
  json::document_stream stream =
      check(parser.iterate_many(padded.data(), objects.size(), std::bit_ceil(padded.size())));
  Splitter splitter(options);
  for (auto document : stream) {
    auto object = document.get_object();
    if (object.error() == simdjson::INCORRECT_TYPE) throw Error("it is not a JSON object");
    splitter.add_object(root, static_cast<int32_t>(root.rows.size()), check(object), 1);
  }
  // The stream drops an unfinished last object without an error.
  if (root.rows.empty() || stream.truncated_bytes() > 0 || !objects.ends_with('}'))
    throw Error("it is not a whole JSON object");
  return root;
}

}  // namespace warpline::io
