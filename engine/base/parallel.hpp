// Loops on all threads whose failures do not depend on timing.
#pragma once

#include <functional>

#include "warpline/base.hpp"

namespace warpline {

// Calls body(i) for each i below `count` in parallel, and rethrows the error of the lowest that failed.
void for_each_block(size_t count, const std::function<void(size_t)>& body);

using Commit = std::function<void()>;

// Calls prepare(i) in parallel, and what each returns one at a time and in order. At most `window` are between the
// two. The error of the lowest that failed is rethrown, after all before it have been committed.
void for_each_in_order(size_t count, size_t window, const std::function<Commit(size_t)>& prepare);

using Prepare = std::function<Commit()>;

// The same for blocks that are found one after another: deal() is called one at a time, until it returns none.
void for_each_dealt(size_t window, const std::function<Prepare()>& deal);

}  // namespace warpline
