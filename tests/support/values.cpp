#include "support/values.hpp"

#include <format>

#include "io/convert.hpp"
#include "kernels/copying/transfer.hpp"

namespace warpline::testing {
namespace {

Type type_named(const std::string& name) {
  if (const std::optional<Type> type = Type::named(name)) return *type;
  throw Error("unknown type ", name);
}

Buffer validity_of(const Json& values) {
  std::vector<uint64_t> words(ceil_div(values.size(), 64));
  bool has_null = false;
  for (size_t i = 0; i < values.size(); ++i) {
    words[i / 64] |= uint64_t{!values[i].is_null()} << (i % 64);
    has_null |= values[i].is_null();
  }
  return has_null ? workbench().context.upload(words) : Buffer();
}

Column flat_column(const Type& type, const Json& values) {
  const Context& context = workbench().context;
  Column column = with_storage(type.kind, [&]<class T>(Tag<T>) {
    // What lies under a null must not matter, so it is made to be noticed.
    std::vector<T> numbers(values.size(), std::numeric_limits<T>::max());
    std::vector<std::string> texts(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].is_string()) texts[i] = values[i];
      if (values[i].is_number()) numbers[i] = values[i].get<T>();
      if (values[i].is_boolean()) numbers[i] = values[i] ? 1 : 0;
    }
    return type.kind == Kind::text ? context.column(texts) : context.column(numbers);
  });
  column.type = type;
  column.validity = validity_of(values);
  return column;
}

Json flat_values(const Column& column) {
  const Context& context = workbench().context;
  Json values = Json::array();
  if (column.type.kind == Kind::text) {
    const auto texts = io::plain_text(kernels::to_host(context, column, 0, column.rows));
    for (int64_t i = 0; i < column.rows; ++i)
      values.push_back(texts->IsNull(i) ? Json() : Json(texts->GetString(i)));
    return values;
  }
  const auto words = context.download(column.valid().words, column.validity ? ceil_div(column.rows, 64) : 0);
  const Bits valid{column.validity ? words.data() : nullptr};
  with_storage(column.type.kind, [&]<class T>(Tag<T>) {
    const std::vector<T> numbers = context.download(column.view<T>().values, column.rows);
    for (int64_t i = 0; i < column.rows; ++i) {
      const bool is_bool = column.type.kind == Kind::boolean && numbers[i] <= 1;
      values.push_back(!valid[i] ? Json() : is_bool ? Json(numbers[i] != 0) : Json(numbers[i]));
    }
  });
  return values;
}

bool is_same_scalar(const Json& got, const Json& wanted, double tolerance) {
  if (got.is_number_float() && wanted.is_number_float()) {
    const double a = got, b = wanted;
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(std::abs(b), 1.0));
  }
  return got.is_number_integer() && wanted.is_number_integer() ? whole(got) == whole(wanted)
                                                               : got.type() == wanted.type() && got == wanted;
}

std::string shown(const Json& value) {
  return value.is_number_float() ? std::format("{}", value.get<double>()) : value.dump().substr(0, 200);
}

}  // namespace

Column column_of(const std::string& type_name, const Json& values) {
  const Type type = type_named(type_name);
  if (!type.is_list) return flat_column(type, values);
  Json elements = Json::array();
  std::vector<int32_t> offsets{0};
  for (const Json& list : values) {
    for (const Json& element : list) elements.push_back(element);
    offsets.push_back(static_cast<int32_t>(elements.size()));
  }
  return flat_column(type.element(), elements)
      .nested(std::ssize(values), workbench().context.upload(offsets), validity_of(values));
}

Json values_of(const Column& column) {
  Json elements = flat_values(column.elements());
  if (!column.type.is_list) return elements;
  const Json offsets =
      flat_values({column.segments().offsets.wide ? Kind::int64 : Kind::int32, column.rows + 1, column.offsets});
  Json lists = flat_values({Kind::int32, column.rows, column.offsets, column.list_validity});
  for (size_t row = 0; row < lists.size(); ++row) {
    const int64_t begin = offsets[row], end = offsets[row + 1];
    if (!lists[row].is_null() || begin != end) lists[row] = Json(elements.begin() + begin, elements.begin() + end);
  }
  return lists;
}

Sample& Sample::add(const std::string& name, const std::string& type, const Json& column) {
  table.add(name, column_of(type, column));
  table.rows = std::ssize(column);
  values[name] = column;
  return *this;
}

std::string difference(const Json& got, const Json& wanted, double tolerance) {
  if (!got.is_array() || !wanted.is_array())
    return is_same_scalar(got, wanted, tolerance) ? "" : " is " + shown(got) + ", not " + shown(wanted);
  if (got.size() != wanted.size()) return text(" has ", got.size(), " values, not ", wanted.size());
  for (size_t i = 0; i < got.size(); ++i) {
    if (const std::string inner = difference(got[i], wanted[i], tolerance); !inner.empty())
      return text("[", i, "]", inner);
  }
  return "";
}

Int128 whole(const Json& integer) {
  if (integer.is_boolean()) return integer ? 1 : 0;
  return integer.is_number_unsigned() ? Int128{integer.get<uint64_t>()} : Int128{integer.get<int64_t>()};
}

Json from_whole(Int128 value) {
  return value > INT64_MAX ? Json(static_cast<uint64_t>(value)) : Json(static_cast<int64_t>(value));
}

int compare(const Json& a, const Json& b) {
  const auto sign = [](const auto& x, const auto& y) { return x < y ? -1 : y < x ? 1 : 0; };
  if (a.is_null() || b.is_null()) return sign(a.is_null(), b.is_null());
  if (a.is_string()) return sign(a.get_ref<const std::string&>(), b.get_ref<const std::string&>());
  // A long double holds every int64, uint64 and double.
  const auto exact = [](const Json& x) {
    return x.is_number_float() ? static_cast<long double>(x.get<double>()) : static_cast<long double>(whole(x));
  };
  const long double x = exact(a), y = exact(b);
  return std::isnan(x) || std::isnan(y) ? sign(std::isnan(x), std::isnan(y)) : sign(x, y);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

Json Random::value(const std::string& type_name, const Spread& spread) {
  if (chance(spread.nulls)) return {};
  const Type type = type_named(type_name);
  if (type.kind == Kind::boolean) return chance(0.5);
  if (type.kind == Kind::text) {
    const int64_t number = between(0, spread.reach);
    return number == 0 ? ""
                       : (number % 3 == 0   ? "é"
                          : number % 3 == 1 ? "a long shared prefix "
                                            : "B") +
                             std::to_string(number);
  }
  return with_storage(type.kind, [&]<class T>(Tag<T>) -> Json {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_floating_point_v<T>) {
      if (chance(spread.extremes))
        return pick<T>(
            {Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), T{-0.0}});
      return static_cast<T>(between(-spread.reach, spread.reach)) / 4;
    } else {
      if (chance(spread.extremes))
        return pick<T>({Limits::min(), Limits::max(), static_cast<T>(Limits::max() - 1)});
      return static_cast<T>(between(static_cast<int64_t>(greatest<Int128>(Limits::min(), -spread.reach)),
                                    static_cast<int64_t>(least<Int128>(Limits::max(), spread.reach))));
    }
  });
}

Json Random::values(const std::string& type, int64_t count, const Spread& spread) {
  Json all = Json::array();
  for (int64_t i = 0; i < count; ++i) all.push_back(value(type, spread));
  return all;
}

Json Random::lists(const std::string& element_type, const std::vector<int64_t>& lengths, const Spread& spread) {
  Json all = Json::array();
  for (const int64_t length : lengths)
    all.push_back(length == 0 && chance(spread.nulls) ? Json() : values(element_type, length, spread));
  return all;
}

}  // namespace warpline::testing
