// A value in the job file. It remembers its place, so that an error can point at it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "warpline/abi.h"
#include "warpline/base.hpp"

namespace warpline {

class Node {
 public:
  Node() = default;
  explicit Node(const wl_node* raw) : raw_(raw) {}

  const wl_node* raw() const { return raw_; }
  // False for a parameter that the job leaves out.
  explicit operator bool() const { return raw_ != nullptr; }

  wl_node_kind kind() const { return static_cast<wl_node_kind>(raw_->kind); }
  bool is_list() const { return kind() == WL_LIST; }
  bool is_map() const { return kind() == WL_MAP; }
  bool is_scalar() const { return !is_list() && !is_map(); }

  std::string str() const { return raw_->text; }
  std::optional<Int128> whole() const {
    if (raw_->is_whole == 0) return std::nullopt;
    return static_cast<Int128>(static_cast<Uint128>(raw_->whole_high) << 64 | raw_->whole_low);
  }

  size_t size() const { return static_cast<size_t>(raw_->count); }
  Node key(size_t i) const { return Node(raw_->keys[i]); }
  Node item(size_t i) const { return Node(raw_->items[i]); }

  Node find(std::string_view name) const {
    for (size_t i = 0; is_map() && i < size(); ++i) {
      if (name == raw_->keys[i]->text) return item(i);
    }
    return {};
  }

  // How a message quotes this value.
  std::string quoted() const {
    if (is_scalar()) return kind() == WL_NULL ? "nothing" : text("'", str(), "'");
    return is_list() ? "a list" : "a map";
  }

 private:
  const wl_node* raw_ = nullptr;
};

// An error in the job, reported as job.yaml:LINE:COLUMN: ...
class JobError : public Error {
 public:
  template <class... Parts>
  explicit JobError(Node place, const Parts&... parts) : Error(parts...), where(place) {}

  Node where;
};

// Parameters that the plan resolves. See Plan.
struct ColumnName : Node {
  static constexpr const char* meaning = "column";
};
struct TableName : Node {
  static constexpr const char* meaning = "table";
};
struct Formula : Node {
  static constexpr const char* meaning = "expression";
};
struct Text : Node {
  static constexpr const char* meaning = "text";
};

}  // namespace warpline
