// Values as text: floats in their shortest exact form, times in ISO 8601, and nested values as JSON.
#pragma once

#include <functional>

#include "io/arrow.hpp"

namespace warpline::io {

// In the plain style, text and times have no quotes and a null is empty.
enum class Style : uint8_t { plain, json };

class ValueWriter {
 public:
  ValueWriter(ArrayPtr array, Style style);

  void append(std::string& out, int64_t row) const {
    if (!array_->IsNull(row)) {
      append_(out, row);
    } else if (style_ == Style::json) {
      out += "null";
    }
  }
  std::string at(int64_t row) const {
    std::string out;
    append(out, row);
    return out;
  }

 private:
  ArrayPtr array_;
  Style style_;
  std::function<void(std::string&, int64_t)> append_;
};

void append_json_string(std::string& out, std::string_view value);

// A large_utf8 array in the plain style.
ArrayPtr as_text(const ArrayPtr& array);

}  // namespace warpline::io
