#include "support/reference.hpp"

namespace warpline::testing::reference {
namespace {

bool is_float(const std::string& type) { return type.starts_with("float"); }
double real(const Json& value) {
  return value.is_number_float() ? value.get<double>() : static_cast<double>(whole(value));
}
bool is_less(const Json& a, const Json& b) { return compare(a, b) < 0; }

// A sum, product, min, max, count or latest value that grows by one value at a time.
class Running {
 public:
  Running(std::string function, std::string type) : function_(std::move(function)), type_(std::move(type)) {
    exact_ = function_ == "product" ? 1 : 0;
    inexact_ = function_ == "product" ? 1 : 0;
  }

  void add(const Json& value) {
    if (function_ == "rows" || (function_ == "count" && !value.is_null())) ++exact_;
    if (value.is_null() || function_ == "count" || function_ == "rows") return;
    if (function_ == "sum") {
      is_float(type_) ? void(inexact_ += real(value)) : void(exact_ += whole(value));
    } else if (function_ == "product") {
      constexpr Int128 far_too_large = Int128{1} << 100;
      if (is_float(type_)) inexact_ *= real(value);
      if (!is_float(type_) && __builtin_mul_overflow(exact_, whole(value), &exact_)) exact_ = far_too_large;
    } else if (chosen_.is_null() || function_ == "fill" ||
               (function_ == "min" ? is_less(value, chosen_) : is_less(chosen_, value))) {
      chosen_ = value;
    }
  }

  Json result() const {
    if (function_ == "count" || function_ == "rows") return from_whole(exact_);
    if (function_ != "sum" && function_ != "product") return chosen_;
    if (is_float(type_)) return type_ == "float32" ? static_cast<float>(inexact_) : inexact_;
    const bool fits =
        type_ == "uint64" ? exact_ >= 0 && exact_ <= UINT64_MAX : exact_ >= INT64_MIN && exact_ <= INT64_MAX;
    return fits ? from_whole(exact_) : Json("overflow");
  }

 private:
  std::string function_, type_;
  Int128 exact_;
  double inexact_;
  Json chosen_;
};

Json moment(const std::string& function, const std::vector<Json>& values) {
  const auto count = static_cast<long double>(values.size());
  long double sum = 0, squares = 0;
  for (const Json& value : values)
    sum += value.is_number_float() ? value.get<double>() : static_cast<long double>(whole(value));
  for (const Json& value : values) squares += (real(value) - sum / count) * (real(value) - sum / count);
  if (function == "mean") return static_cast<double>(sum / count);
  if (values.size() < 2) return {};
  return static_cast<double>(function == "var" ? squares / (count - 1) : std::sqrt(squares / (count - 1)));
}

Json quantile(const std::vector<Json>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1), fraction = place - std::floor(place);
  const double low = real(sorted[static_cast<size_t>(place)]),
               high = real(sorted[static_cast<size_t>(std::ceil(place))]);
  return fraction == 0 || low == high ? low : low * (1 - fraction) + high * fraction;
}

Json zero_of(const std::string& type) {
  return type == "text" ? Json("none") : type == "bool" ? Json(false) : is_float(type) ? Json(0.0) : Json(0);
}

}  // namespace

Json reduce(const std::string& function, const std::string& type, const Json& segment) {
  if (segment.is_null()) return {};
  if (std::ranges::count(std::array{"sum", "product", "min", "max", "count", "rows"}, function) > 0) {
    Running total(function, type);
    for (const Json& value : segment) total.add(value);
    return total.result();
  }
  std::vector<Json> values;
  std::copy_if(segment.begin(), segment.end(), std::back_inserter(values),
               [](const Json& value) { return !value.is_null(); });
  if (function == "any" || function == "all")
    return function == "any" ? std::ranges::count(values, Json(true)) > 0
                             : std::ranges::count(values, Json(false)) == 0;
  if (values.empty()) return function == "count_distinct" ? Json(0) : Json();
  if (function == "first" || function == "last") return function == "first" ? values.front() : values.back();
  if (function == "mean" || function == "var" || function == "std") return moment(function, values);
  if (function.starts_with("arg")) {
    const Json best = reduce(function.substr(3), type, segment);
    return std::find_if(segment.begin(), segment.end(),
                        [&](const Json& value) { return compare(value, best) == 0; }) -
           segment.begin();
  }
  std::ranges::sort(values, is_less);
  if (function != "count_distinct") return quantile(values, function == "median" ? 0.5 : 0.3);
  return std::unique(values.begin(), values.end(),
                     [](const Json& a, const Json& b) { return compare(a, b) == 0; }) -
         values.begin();
}

Json scan(const std::string& function, const std::string& type, Json segment, bool reverse, bool exclusive) {
  if (segment.is_null()) return {};
  Json results = Json::array();
  if (function == "lag" || function == "lead") {
    for (int64_t i = 0; i < std::ssize(segment); ++i) {
      const int64_t source = function == "lag" ? i - 2 : i + 2;
      results.push_back(source >= 0 && source < std::ssize(segment) ? segment[source] : zero_of(type));
    }
    return results;
  }
  if (reverse) std::reverse(segment.begin(), segment.end());
  const bool keeps_nulls = function != "count" && function != "rows" && function != "fill";
  Running total(function, type);
  for (const Json& value : segment) {
    if (!exclusive) total.add(value);
    results.push_back(keeps_nulls && value.is_null() ? Json() : total.result());
    if (exclusive) total.add(value);
  }
  if (reverse) std::reverse(results.begin(), results.end());
  return results;
}

std::string call(const std::string& function, const std::string& type) {
  if (function == "lag" || function == "lead")
    return text("\"", function, "(x, 2, ", type == "text" ? "'none'" : zero_of(type).dump(), ")\"");
  return function == "rows" ? "count()" : function == "quantile" ? "'quantile(x, 0.3)'" : function + "(x)";
}

std::vector<size_t> order(const std::vector<Json>& keys, const std::vector<bool>& descending) {
  std::vector<size_t> rows(keys[0].size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, [&](size_t a, size_t b) {
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool flips = i < descending.size() && descending[i] && !keys[i][a].is_null() && !keys[i][b].is_null();
      if (const int sign = compare(keys[i][a], keys[i][b]); sign != 0) return flips ? sign > 0 : sign < 0;
    }
    return false;
  });
  return rows;
}

std::vector<std::vector<size_t>> groups(const std::vector<Json>& keys) {
  std::vector<std::vector<size_t>> all;
  for (const size_t row : order(keys)) {
    const auto is_same = [&](const Json& key) { return compare(key[row], key[all.back()[0]]) == 0; };
    if (all.empty() || !std::ranges::all_of(keys, is_same)) all.emplace_back();
    all.back().push_back(row);
  }
  return all;
}

Json pick(const Json& column, const std::vector<size_t>& rows) {
  Json picked = Json::array();
  for (const size_t row : rows) picked.push_back(row < column.size() ? column[row] : Json());
  return picked;
}

}  // namespace warpline::testing::reference
