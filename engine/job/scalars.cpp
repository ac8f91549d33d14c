#include "job/scalars.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::job {
namespace {

class WholeParser {
 public:
  explicit WholeParser(std::string_view words) : rest_(words) {}

  std::optional<Int128> parse() {
    Int128 total = 0;
    bool negative = take('-');
    if (!negative) take('+');
    do {
      const Int128 term = product();
      ok_ = ok_ && !__builtin_add_overflow(total, negative ? -term : term, &total);
      negative = take('-');
    } while (ok_ && (negative || take('+')));
    return ok_ && trimmed(rest_).empty() ? std::optional(total) : std::nullopt;
  }

 private:
  bool take(char c) {
    rest_ = trimmed(rest_);
    return take_adjacent(c);
  }
  bool take_adjacent(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Int128 times(Int128 a, Int128 b) {
    Int128 result = 0;
    ok_ = ok_ && !__builtin_mul_overflow(a, b, &result);
    return ok_ ? result : 0;
  }

  Int128 raised(Int128 base, Int128 exponent) {
    if (base <= 1) return exponent == 0 ? 1 : base;
    Int128 result = 1;
    for (; ok_ && exponent > 0; --exponent) result = times(result, base);
    return result;
  }

  Int128 product() {
    Int128 result = power();
    while (ok_ && take('*')) result = times(result, power());
    return result;
  }

  Int128 power() {
    const Int128 base = number();
    return take('^') ? raised(base, number()) : base;
  }

  // Appends digits to `value`, and returns how many.
  int digits(Int128& value) {
    int count = 0;
    for (; !rest_.empty() && (is_digit(rest_[0]) || (count > 0 && rest_[0] == '_')); rest_.remove_prefix(1)) {
      if (rest_[0] == '_') continue;
      ok_ = ok_ && !__builtin_add_overflow(times(value, 10), rest_[0] - '0', &value);
      ++count;
    }
    return count;
  }

  Int128 number() {
    rest_ = trimmed(rest_);
    Int128 value = 0;
    ok_ = digits(value) > 0 && ok_;
    const int decimals = take_adjacent('.') ? digits(value) : 0;
    Int128 exponent = 0;
    if (take_adjacent('e') || take_adjacent('E')) {
      take_adjacent('+');
      ok_ = digits(exponent) > 0 && ok_;
    }
    if (exponent >= decimals) return times(value, raised(10, exponent - decimals));
    const Int128 divisor = raised(10, decimals - exponent);
    ok_ = ok_ && value % divisor == 0;
    return ok_ ? value / divisor : 0;
  }

  std::string_view rest_;
  bool ok_ = true;
};

std::string_view without_sign(std::string_view words) {
  return words.starts_with('-') || words.starts_with('+') ? words.substr(1) : words;
}

std::optional<Int128> parse_prefixed(std::string_view words) {
  const int base = words.starts_with("0x") ? 16 : words.starts_with("0o") ? 8 : 0;
  if (base == 0) return std::nullopt;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(words.begin() + 2, words.end(), value, base);
  return error == std::errc() && end == words.end() ? std::optional<Int128>(value) : std::nullopt;
}

std::optional<double> parse_float(std::string_view words) {
  const std::string body(without_sign(words));
  const double sign = words.starts_with('-') ? -1 : 1;
  if (body == ".inf" || body == ".Inf" || body == ".INF") return sign * std::numeric_limits<double>::infinity();
  if (words == ".nan" || words == ".NaN" || words == ".NAN") return std::numeric_limits<double>::quiet_NaN();
  if (body.empty() || (!is_digit(body[0]) && body[0] != '.')) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(body.data(), body.data() + body.size(), value);
  return error == std::errc() && end == body.data() + body.size() ? std::optional(sign * value) : std::nullopt;
}

}  // namespace

std::optional<Int128> parse_whole(std::string_view words) {
  const std::optional<Int128> prefixed = parse_prefixed(words);
  return prefixed ? prefixed : WholeParser(words).parse();
}

Scalar resolve_scalar(std::string_view words, bool quoted) {
  const std::optional<Int128> whole = parse_whole(words);
  if (quoted) return {WL_TEXT, 0, whole};
  if (words == "true" || words == "True" || words == "TRUE") return {WL_BOOL, 1, {}};
  if (words == "false" || words == "False" || words == "FALSE") return {WL_BOOL, 0, {}};
  if (whole && (parse_prefixed(words) || std::ranges::all_of(without_sign(words), is_digit))) {
    return {WL_INTEGER, static_cast<double>(*whole), whole};
  }
  if (const std::optional<double> number = parse_float(words)) return {WL_NUMBER, *number, whole};
  return {WL_TEXT, 0, whole};
}

}  // namespace warpline::job
