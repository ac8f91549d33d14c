#include "io/cells.hpp"

#include <algorithm>
#include <cmath>

#include "base/calendar.hpp"
#include "base/time_format.hpp"
#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

using Cause = TypeAmbiguity::Cause;

enum Reading : uint32_t {
  as_bool = 1 << 0,
  as_int64 = 1 << 1,
  as_uint64 = 1 << 2,
  with_point = 1 << 3,
  with_comma = 1 << 4,
  grouped_by_points = 1 << 5,  // 1.234,5
  grouped_by_commas = 1 << 6,  // 1,234.5
  as_plain_time = 1 << 7,
  as_day_first = 1 << 8,
  as_month_first = 1 << 9,
  as_short_date = 1 << 10,
  as_formatted_time = 1 << 11,
  in_nanoseconds = 1 << 12,
  in_recent_years = 1 << 13,  // 1900 to 2099, by the date_format
};
constexpr uint32_t float_readings = with_point | with_comma | grouped_by_points | grouped_by_commas;
constexpr uint32_t number_like = as_int64 | as_uint64 | float_readings;
// The cell that rules one of these out is the example in a message.
constexpr uint32_t plain_numbers = as_int64 | with_point | with_comma;
constexpr uint32_t time_like = as_plain_time | as_day_first | as_month_first | as_short_date | as_formatted_time;

bool all_digits(std::string_view words) { return !words.empty() && std::ranges::all_of(words, is_digit); }
std::string_view unsigned_part(std::string_view cell) {
  return !cell.empty() && (cell[0] == '-' || cell[0] == '+') ? cell.substr(1) : cell;
}

// Such as 007.
bool is_code(std::string_view digits) { return digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]); }

// Spreadsheets in some locales write this minus.
constexpr std::string_view long_minus = "\u2212";
std::string with_hyphen(std::string_view cell) { return text("-", cell.substr(long_minus.size())); }

// The number with a decimal point and no grouping, or nothing if its marks are out of place.
std::optional<std::string_view> plain_spelling(std::string_view cell, const Spelling& spelling,
                                               std::string& storage) {
  if (cell.starts_with(long_minus)) [[unlikely]] {
    const std::string hyphened = with_hyphen(cell);
    const std::optional<std::string_view> plain = plain_spelling(hyphened, spelling, storage);
    if (!plain) return std::nullopt;
    return storage = std::string(*plain);
  }
  if (spelling.decimal == '.' && !spelling.groups_thousands) return cell;
  // Spreadsheets group with no-break spaces.
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    if (const size_t at = cell.find(space); at != std::string_view::npos && cell.size() < 100) {
      const std::string spaced = text(cell.substr(0, at), " ", cell.substr(at + space.size()));
      return plain_spelling(spaced, spelling, storage);
    }
  }
  const char other = spelling.decimal == '.' ? ',' : '.';
  const size_t first_digit = cell.size() - unsigned_part(cell).size();
  const size_t whole_end = std::min(cell.find(spelling.decimal), cell.size());
  size_t marks = 0;
  storage.clear();
  for (size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] != other && cell[at] != ' ' && cell[at] != '\'') {
      storage += cell[at] == spelling.decimal ? '.' : cell[at];
      continue;
    }
    const bool before_a_group = at < whole_end && (whole_end - at) % 4 == 0 && all_digits(cell.substr(at + 1, 3));
    if (!spelling.groups_thousands || !before_a_group || at == first_digit || cell[first_digit] == '0')
      return std::nullopt;
    ++marks;
  }
  if (marks > 0 && marks != (whole_end - first_digit) / 4) return std::nullopt;
  return storage;
}

std::optional<Int128> parse_digits(std::string_view cell) {
  const std::string_view digits = unsigned_part(cell);
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return cell[0] == '-' ? -Int128{magnitude} : Int128{magnitude};
}

template <class Float>
bool holds_exactly(Int128 value) {
  return static_cast<Int128>(static_cast<Float>(value)) == value;
}

}  // namespace

std::optional<bool> parse_bool(std::string_view cell) {
  return is_word(cell, "true") ? std::optional(true) : is_word(cell, "false") ? std::optional(false) : std::nullopt;
}

std::optional<Int128> parse_integer(std::string_view cell, const Spelling& spelling) {
  if (const std::optional<Int128> value = parse_digits(cell)) return value;
  std::string storage;
  const std::optional<std::string_view> plain = plain_spelling(cell, spelling, storage);
  if (!plain) return std::nullopt;
  const size_t point = std::min(plain->find('.'), plain->size());
  if (plain->find_first_not_of('0', point + 1) == std::string_view::npos) {
    if (const std::optional<Int128> value = parse_digits(plain->substr(0, point))) return value;
  }
  const std::optional<double> value =
      plain->find_first_of("eE") != std::string_view::npos ? parse_float<double>(*plain, {}, true) : std::nullopt;
  if (!value || !(std::abs(*value) <= 0x1p53) || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<Int128>(*value);
}

template <class Float>
std::optional<Float> parse_float(std::string_view cell, const Spelling& spelling, bool may_round) {
  std::string storage;
  const std::optional<std::string_view> plain = plain_spelling(cell, spelling, storage);
  if (!plain) return std::nullopt;
  const std::string_view body = unsigned_part(*plain);
  if (body.empty() || body[0] == '-' || body.back() == ')') return std::nullopt;  // from_chars takes nan(...)
  Float value = 0;
  const auto [end, error] = std::from_chars(body.begin(), body.end(), value);
  if (error != std::errc() || end != body.end()) return std::nullopt;
  if (!may_round && body.size() > std::numeric_limits<Float>::digits10 && all_digits(body)) {
    const std::optional<Int128> exact = parse_digits(body);
    if (!exact || !holds_exactly<Float>(*exact)) return std::nullopt;
  }
  return (*plain)[0] == '-' ? -value : value;
}
template std::optional<float> parse_float(std::string_view, const Spelling&, bool);
template std::optional<double> parse_float(std::string_view, const Spelling&, bool);

std::optional<Moment> parse_time(std::string_view cell, const Spelling& spelling) {
  return spelling.date_format.empty() ? parse_moment(cell, spelling.date_order)
                                      : parse_moment(cell, spelling.date_format);
}

std::vector<double> numbers_among(std::span<const std::string> words, const Spelling& given) {
  std::vector<double> numbers;
  for (const std::string& word : words) {
    std::optional<double> number = parse_float<double>(word, given, false);
    if (!number) number = parse_float<double>(word, {}, false);
    if (number && !is_code(unsigned_part(word))) numbers.push_back(*number);
  }
  return numbers;
}

uint32_t Evidence::number_readings(std::string_view cell, const Spelling& given) const {
  if (cell.starts_with(long_minus)) return number_readings(with_hyphen(cell), given);
  const std::string_view body = unsigned_part(cell);
  if (is_code(body)) return 0;
  const auto integer_readings = [](Int128 value) -> uint32_t {
    return (value >= INT64_MIN && value <= INT64_MAX ? uint32_t{as_int64} : 0) |
           (value >= 0 ? uint32_t{as_uint64} : 0) | (holds_exactly<double>(value) ? float_readings : 0);
  };
  if (body.size() < 16 && all_digits(body)) return cell[0] == '-' ? number_like & ~as_uint64 : number_like;
  if (const std::optional<Int128> value = parse_digits(cell)) return integer_readings(*value);

  if (given.groups_thousands) {
    const bool is_whole = cell.find_first_of(given.decimal == '.' ? ".eE" : ",eE") == std::string_view::npos;
    if (const std::optional<Int128> value = is_whole ? parse_integer(cell, given) : std::nullopt)
      return integer_readings(*value);
    return parse_float<double>(cell, given, false) ? float_readings : 0;
  }
  uint32_t readings = 0;
  if (parse_float<double>(cell, {}, false)) readings |= with_point | grouped_by_commas;
  const auto try_spelling = [&](Reading reading, char decimal, bool groups) {
    if (fits(reading) && (readings & reading) == 0 && parse_float<double>(cell, {decimal, groups}, false))
      readings |= reading;
  };
  try_spelling(with_comma, ',', false);
  try_spelling(grouped_by_points, ',', true);
  try_spelling(grouped_by_commas, '.', true);
  return readings;
}

uint32_t Evidence::time_readings(std::string_view cell, const Spelling& given) {
  uint32_t readings = 0;
  const auto note = [&](const std::optional<Moment>& moment, uint32_t reading) {
    if (!moment) return false;
    has_time_ |= moment->has_time;
    has_nanoseconds_ |= moment->nanoseconds % 1000 != 0;
    readings |= reading | (moment->ticks(9) ? uint32_t{in_nanoseconds} : 0);
    return true;
  };
  if (fits(as_formatted_time) && !given.date_format.empty()) {
    const std::optional<Moment> moment = parse_time(cell, given);
    const int64_t year = moment ? civil_from_days(floor_div(moment->seconds, seconds_per_day)).year : 0;
    note(moment, as_formatted_time | (year >= 1900 && year < 2100 ? uint32_t{in_recent_years} : 0));
  }
  if (note(parse_moment(cell), as_plain_time | as_day_first | as_month_first)) return readings;
  note(parse_moment(cell, DateOrder::day_first), as_day_first);
  note(parse_moment(cell, DateOrder::month_first), as_month_first);
  return readings | (is_short_date(cell) ? uint32_t{as_short_date} : 0);
}

// How many of the first cells are plain numbers that fit every reading left, as nearly all cells of numbers are.
size_t Evidence::more_of_the_same(std::span<const std::string_view> cells) const {
  if (fits(~number_like)) return 0;
  const bool takes_minus = !fits(as_uint64), takes_point = !fits(~(with_point | grouped_by_commas));
  const auto is_plain = [=](std::string_view cell) {
    if (takes_minus && cell.starts_with('-')) cell.remove_prefix(1);
    size_t at = 0;
    while (at < cell.size() && is_digit(cell[at])) ++at;
    if (at == 0 || at > 15 || (at > 1 && cell[0] == '0')) return false;
    return at == cell.size() ||
           (takes_point && cell[at] == '.' && cell.size() < 100 && all_digits(cell.substr(at + 1)));
  };
  return static_cast<size_t>(std::ranges::find_if_not(cells, is_plain) - cells.begin());
}

void Evidence::see(std::span<const std::string_view> cells, const Spelling& given) {
  while (!is_settled_text() && !(cells = cells.subspan(more_of_the_same(cells))).empty()) {
    weigh(trimmed(cells[0]), given);
    cells = cells.subspan(1);
  }
}

void Evidence::weigh(std::string_view cell, const Spelling& given) {
  if (is_missing_mark(cell)) return void(seen_missing_mark_ |= !cell.empty());
  uint32_t readings = 0;
  if (fits(number_like)) readings |= number_readings(cell, given);
  if (fits(time_like)) readings |= time_readings(cell, given);
  if (fits(as_bool) && parse_bool(cell)) readings |= as_bool;
  if (!seen_ || fits(plain_numbers & ~readings)) example_ = printable(cell);
  readings_ &= readings;
  seen_ = true;
}

void Evidence::merge(const Evidence& other) {
  if (!seen_ || fits(plain_numbers & ~other.readings_)) example_ = other.example_;
  readings_ &= other.readings_;
  seen_ |= other.seen_;
  seen_missing_mark_ |= other.seen_missing_mark_;
  has_time_ |= other.has_time_;
  has_nanoseconds_ |= other.has_nanoseconds_;
}

bool Evidence::is_settled_text() const { return !fits(as_bool | number_like | time_like); }
bool Evidence::needs_decimal_comma() const { return fits(with_comma | grouped_by_points) && !fits(with_point); }
bool Evidence::needs_decimal_point() const { return fits(with_point) && !fits(grouped_by_points); }
bool Evidence::is_time() const { return seen_ && fits(time_like); }
bool Evidence::is_number() const { return seen_ && fits(as_int64 | as_uint64 | with_point | with_comma); }

std::optional<Evidence::Verdict> Evidence::number_verdict(const Spelling& given, FileStyle file) const {
  Spelling spelling = given;
  if (fits(as_int64 | as_uint64)) return Verdict{fits(as_int64) ? Kind::int64 : Kind::uint64, spelling};
  if (!fits(float_readings)) return std::nullopt;
  if (given.groups_thousands) return Verdict{Kind::float64, spelling};
  // Those who write semicolons or decimal commas often write a thousand as 1.000.
  const bool favours_commas = file.has_semicolons && !file.has_decimal_points;
  const bool points_may_group = favours_commas || file.has_decimal_commas;
  if (fits(with_point) && !(points_may_group && fits(grouped_by_points))) return Verdict{Kind::float64, spelling};
  if (fits(with_comma) && (favours_commas || !fits(grouped_by_commas))) {
    spelling.decimal = ',';
    return Verdict{Kind::float64, spelling};
  }
  const std::string reason =
      text("'", example_, "' may group thousands; give the input `decimal: \".\"` or `decimal: \",\"`");
  return Verdict{Kind::text, spelling, TypeAmbiguity{Cause::decimal_mark, reason, example_}};
}

std::optional<Evidence::Verdict> Evidence::time_verdict(const Spelling& given) const {
  if (!fits(time_like) || (has_nanoseconds_ && !fits(in_nanoseconds))) return std::nullopt;
  Verdict result{has_time_ ? Kind::timestamp : Kind::date, given};
  if (has_nanoseconds_) result.type.second_digits = 9;
  if (!given.date_format.empty() && fits(as_formatted_time)) return result;
  result.spelling.date_format.clear();
  if (fits(as_plain_time)) return result;
  if (given.date_format.empty() && fits(as_day_first) != fits(as_month_first)) {
    result.spelling.date_order = fits(as_day_first) ? DateOrder::day_first : DateOrder::month_first;
    return result;
  }
  const std::string reason =
      given.date_format.empty()
          ? text("the date '", example_,
                 "' can be read in more than one way; give the input a `date_format` such as \"%d/%m/%Y\"")
          : text("not all of its dates fit the `date_format` \"", given.date_format, "\"");
  const bool fits_both_orders = given.date_format.empty() && fits(as_day_first);
  return Verdict{fits_both_orders ? result.type : Kind::text, given,
                 TypeAmbiguity{fits_both_orders ? Cause::date_order : Cause::mixed_cells, reason, example_}};
}

Evidence::Verdict Evidence::verdict(const Spelling& given, FileStyle file) const {
  if (!seen_) return {Kind::text, given};
  if (fits(as_bool)) return {Kind::boolean, given};
  const std::optional<Verdict> time = time_verdict(given);
  std::optional<Verdict> number = number_verdict(given, file);
  if (!number) return time.value_or(Verdict{Kind::text, given});
  if (time && fits(as_formatted_time)) {
    if (!has_full_date(given.date_format)) {
      number->formatted_type = time->type;
    } else if (fits(in_recent_years)) {
      return *time;
    }
  }
  return *number;
}

}  // namespace warpline::io
