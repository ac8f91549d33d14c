// Turns text of another encoding into UTF-8.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace warpline {

// Hands `append` the UTF-8 in blocks. Returns false on reaching bytes that are not in the encoding.
bool recode(std::string_view bytes, const std::string& encoding,
            const std::function<void(std::string_view)>& append);

}  // namespace warpline
