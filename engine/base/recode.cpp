#include "base/recode.hpp"

#include <iconv.h>

#include <cerrno>
#include <memory>

#include "warpline/base.hpp"

namespace warpline {

bool recode(std::string_view bytes, const std::string& encoding,
            const std::function<void(std::string_view)>& append) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) throw Error("unknown encoding '", encoding, "'");
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string block(size_t{1} << 18, '\0');
  const auto pour = [&](char** from, size_t* from_left) {
    char* out = block.data();
    size_t out_left = block.size();
    const bool is_valid = iconv(converter.get(), from, from_left, &out, &out_left) != SIZE_MAX || errno == E2BIG;
    append({block.data(), out});
    return is_valid;
  };
  char* in = const_cast<char*>(bytes.begin());  // iconv only reads it
  for (size_t in_left = bytes.size(); in_left > 0;) {
    if (!pour(&in, &in_left)) return false;
  }
  // Some encodings hold a letter back, in case an accent follows.
  return pour(nullptr, nullptr);
}

}  // namespace warpline
