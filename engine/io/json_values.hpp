// JSON objects split by simdjson but not yet typed: numbers stay text, so that none is rounded on the way.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "warpline/base.hpp"

namespace warpline::io {

// What a value is. A place may hold several scalar forms, but a list or an object goes with no other.
enum JsonForm : uint8_t { json_bool = 1, json_number = 2, json_string = 4, json_list = 8, json_object = 16 };

// Whether no type holds values of all these forms. No further value is then kept.
inline bool are_incompatible(unsigned forms) { return forms > json_list && forms != json_object; }

// The values at one place in the objects. Nulls are left out, so a key that few objects have costs little.
struct JsonValues {
  std::string key;
  unsigned forms = 0;
  std::vector<int32_t> rows{};        // of each value; the elements of lists are numbered among themselves
  std::vector<int64_t> ends{0};       // of each scalar within `texts`, or of each list among the elements
  std::vector<char> texts{};          // with room after the last
  std::vector<JsonValues> members{};  // a list has one, for its elements
  std::map<std::string, size_t, std::less<>> member_index{};
  int32_t last_row = -1;  // that had this key, even with a null
  bool is_skipped = false;

  std::string_view scalar(size_t i) const { return {texts.data() + ends[i], texts.data() + ends[i + 1]}; }
};

struct JsonOptions {
  // If set, values under any other top-level key are passed over, and not checked.
  std::function<bool(const std::string& key)> is_wanted{};
  std::span<const std::string> nulls{};  // scalars that mean null
  bool is_checked = false;               // by an earlier pass
};

// Splits a run of objects.
JsonValues split_json(std::string_view objects, const JsonOptions& options = {});

}  // namespace warpline::io
