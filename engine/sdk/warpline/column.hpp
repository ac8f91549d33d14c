// A column: Arrow-shaped buffers that are immutable and shared, so that a copy moves no data.
#pragma once

#include "warpline/buffer.hpp"
#include "warpline/type.hpp"
#include "warpline/view.hpp"

namespace warpline {

// The type of offsets or positions that reach `limit`.
inline Kind index_kind(int64_t limit) { return limit > INT32_MAX ? Kind::int64 : Kind::int32; }

template <class Visitor>
decltype(auto) with_index_type(int64_t limit, Visitor&& visit) {
  return index_kind(limit) == Kind::int64 ? visit(Tag<int64_t>{}) : visit(Tag<int32_t>{});
}

struct Column {
  Type type;
  int64_t rows = 0;
  int64_t size = 0;      // the number of values, over all lists
  Buffer values;         // missing from a pruned column
  Buffer validity;       // a bit for each value; missing if none is null
  Buffer offsets;        // of a list: rows + 1 of int32 or int64
  Buffer list_validity;  // of a list: a bit for each row
  Buffer dictionary;     // of text and opaque values; only the engine looks inside
  wl_sort_mark sorted{};

  Column() = default;
  Column(Type of, int64_t count, Buffer data, Buffer valid = {})
      : type(of), rows(count), size(count), values(std::move(data)), validity(std::move(valid)) {}
  explicit Column(const wl_column& raw)
      : type(raw.type),
        rows(raw.rows),
        size(raw.size),
        values(Buffer::share(raw.values)),
        validity(Buffer::share(raw.validity)),
        offsets(Buffer::share(raw.offsets)),
        list_validity(Buffer::share(raw.list_validity)),
        dictionary(Buffer::share(raw.dictionary)),
        sorted(raw.sorted) {}

  // A column that nothing later reads keeps its place and type but holds no data. Services pass it along.
  static Column pruned(Type type, int64_t rows) { return {type, rows, {}}; }
  bool is_pruned() const { return !values; }

  wl_column raw() const {
    return {type.raw(),       rows,  size, values.raw(), validity.raw(), offsets.raw(), list_validity.raw(),
            dictionary.raw(), sorted};
  }

  // The values; of a list, those of all its rows.
  template <class T>
  View<T> view() const {
    require_data();
    if (static_cast<int>(sizeof(T)) != type.width())
      throw Error("a ", type, " column was viewed as ", Type(kind_of<T>()));
    return {values.as<const T>(), valid()};
  }
  Bits valid() const { return {validity.as<const uint64_t>()}; }
  Indices indices() const { return {values.as<const void>(), type.width() == 8}; }

  Segments segments() const {
    require_data();
    if (!type.is_list) throw Error("a ", type, " column was viewed as a list");
    const bool wide = offsets.bytes() == (rows + 1) * 8;
    return {{offsets.as<const void>(), wide}, {list_validity.as<const uint64_t>()}, rows, size};
  }

  // A list's values as a flat column.
  Column elements() const { return type.is_list ? holding(size, values, validity) : *this; }

  // This flat column cut into `count` lists.
  Column nested(int64_t count, Buffer list_offsets, Buffer list_valid = {}) const {
    if (is_pruned()) return pruned(type.listed(), count);
    Column list = holding(size, values, validity);
    list.type.is_list = true;
    list.rows = count;
    list.offsets = std::move(list_offsets);
    list.list_validity = std::move(list_valid);
    return list;
  }

  // This flat column cut like `model`, if that is a list.
  Column shaped_like(const Column& model) const {
    return model.type.is_list ? nested(model.rows, model.offsets, model.list_validity) : *this;
  }

  // A flat column of other values with this one's element type and dictionary.
  Column holding(int64_t count, Buffer data, Buffer valid = {}) const {
    Column result(type.element(), count, std::move(data), std::move(valid));
    result.dictionary = dictionary;
    return result;
  }
  Column holding(const Column& bits) const { return holding(bits.size, bits.values, bits.validity); }

 private:
  void require_data() const {
    if (is_pruned()) throw Error("the plugin used a column that its plan did not read()");
  }
};

}  // namespace warpline
