#include "base/times.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/time_format.hpp"
#include "base/words.hpp"

namespace warpline {
namespace {

class Cursor {
 public:
  explicit Cursor(std::string_view words) : rest_(words) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  // The character taken, or 0.
  char take_one_of(std::string_view characters) {
    if (done() || std::ranges::count(characters, rest_[0]) == 0) return 0;  // find() would call memchr
    const char taken = rest_[0];
    rest_.remove_prefix(1);
    return taken;
  }

  void take(std::string_view exact) { rest_.remove_prefix(rest_.starts_with(exact) ? exact.size() : 0); }

  bool take_word(std::string_view lower_case) {
    if (!is_word(rest_.substr(0, lower_case.size()), lower_case)) return false;
    rest_.remove_prefix(lower_case.size());
    return true;
  }

  struct Number {
    int value = 0;
    int digits = 0;
  };
  Number take_number(int most_digits) {
    Number number;
    for (; number.digits < most_digits && !done() && rest_[0] >= '0' && rest_[0] <= '9'; ++number.digits) {
      number.value = number.value * 10 + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return number;
  }

  int32_t take_nanoseconds() {
    const Number fraction = take_number(9);
    return static_cast<int32_t>(fraction.value * power_of_ten(9 - fraction.digits));
  }

  // From 1, or 0 if no month's name is next.
  int take_month_name() {
    static constexpr std::array<std::string_view, 12> names = {"january",   "february", "march",    "april",
                                                               "may",       "june",     "july",     "august",
                                                               "september", "october",  "november", "december"};
    if (done() || rest_[0] < 'A') return 0;
    for (size_t i = 0; i < names.size(); ++i) {
      if (take_word(names.at(i)) || take_word(names.at(i).substr(0, 3))) return static_cast<int>(i) + 1;
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

std::optional<CivilDate> take_date(Cursor& in, DateOrder order) {
  constexpr int named = -1;  // in place of a month's digits
  const auto take_part = [&](int most_digits) {
    const int month = in.take_month_name();
    return month != 0 ? Cursor::Number{month, named} : in.take_number(most_digits);
  };
  const Cursor::Number a = take_part(4);
  const char mark = in.take_one_of("-/. ");
  if (a.digits == 0 || mark == 0) return std::nullopt;
  const bool is_spaced = mark == '.' && in.take_one_of(" ") != 0;  // 3. 12. 2024
  const Cursor::Number b = take_part(2);
  if (mark == ' ') in.take_one_of(",");
  if (b.digits == 0 || in.take_one_of({&mark, 1}) == 0) return std::nullopt;
  if (is_spaced && in.take_one_of(" ") == 0) return std::nullopt;
  if (mark == ' ' && a.digits != named && b.digits != named) return std::nullopt;
  const Cursor::Number c = in.take_number(4);

  // With dots, only full widths: 2024.1.5 is a version.
  if (a.digits == 4 && (mark == '.' ? b.digits == 2 && c.digits == 2 : c.digits == 1 || c.digits == 2)) {
    return CivilDate{a.value, b.value, c.value};
  }
  if (c.digits != 4 || a.digits > 2) return std::nullopt;
  if (a.digits == named)
    return b.digits == named ? std::nullopt : std::optional(CivilDate{c.value, a.value, b.value});
  if (b.digits == named || order == DateOrder::day_first) return CivilDate{c.value, b.value, a.value};
  return order == DateOrder::month_first ? std::optional(CivilDate{c.value, a.value, b.value}) : std::nullopt;
}

bool take_time(Cursor& in, Moment& moment) {
  Cursor::Number hour = in.take_number(2);
  if (hour.digits == 0 || in.take_one_of(":") == 0) return false;
  const Cursor::Number minute = in.take_number(2);
  Cursor::Number second{0, 2};
  if (in.take_one_of(":") != 0) {
    second = in.take_number(2);
    if (in.take_one_of(".,") != 0) moment.nanoseconds = in.take_nanoseconds();
  }
  if (in.take_one_of(" ") == 0) in.take("\u202F");
  if (const bool afternoon = !in.done() && in.take_word("pm"); afternoon || (!in.done() && in.take_word("am"))) {
    if (hour.value < 1 || hour.value > 12) return false;
    hour.value = hour.value % 12 + (afternoon ? 12 : 0);
    in.take_one_of(" ");
  }
  moment.seconds += hour.value * 3600 + minute.value * 60 + second.value;
  return minute.digits == 2 && second.digits == 2 && hour.value < 24 && minute.value < 60 && second.value < 60;
}

bool take_zone(Cursor& in, Moment& moment) {
  if (in.done() || in.take_one_of("Zz") != 0 || in.take_word("utc") || in.take_word("gmt")) return true;
  const char sign = in.take_one_of("+-");
  const Cursor::Number hours = in.take_number(2);
  in.take_one_of(":");
  const Cursor::Number minutes = in.take_number(2);
  moment.seconds -= int64_t{sign == '-' ? -1 : 1} * (hours.value * 3600 + minutes.value * 60);
  return sign != 0 && hours.digits == 2 && minutes.digits != 1 && hours.value < 24 && minutes.value < 60;
}

std::optional<Moment> midnight(const CivilDate& date) {
  if (date.month < 1 || date.month > 12 || date.day < 1) return std::nullopt;
  const int64_t days = days_from_civil(date);
  if (date.day > 28 && civil_from_days(days) != date) return std::nullopt;
  return Moment{days * seconds_per_day};
}

// A date and time, written from left to right. One append of it costs far less than one for each part.
class Stamp {
 public:
  void add(char mark, int64_t value, int width) {
    *end_++ = mark;
    add_digits(value, width);
  }

  void add_date(int64_t days) {
    const CivilDate date = civil_from_days(days);
    if (date.year < 0) *end_++ = '-';
    int width = 4;
    for (int64_t rest = std::abs(date.year) / 10'000; rest > 0; rest /= 10) ++width;
    add_digits(std::abs(date.year), width);
    add('-', date.month, 2);
    add('-', date.day, 2);
  }

  std::string_view written() const { return {characters_.data(), end_}; }

 private:
  void add_digits(uint64_t value, int width) {
    for (int place = width; place-- > 0; value /= 10) end_[place] = static_cast<char>('0' + value % 10);
    end_ += width;
  }

  std::array<char, 48> characters_{};
  char* end_ = characters_.data();
};

}  // namespace

std::optional<int64_t> Moment::ticks(int second_digits) const {
  constexpr int64_t billion = power_of_ten(9);
  const int64_t per_second = power_of_ten(second_digits), billionths = nanoseconds * per_second;
  const Int128 total = Int128{seconds} * per_second + billionths / billion;
  if (billionths % billion != 0 || total != static_cast<int64_t>(total)) return std::nullopt;
  return static_cast<int64_t>(total);
}

std::optional<int32_t> Moment::days() const {
  if (nanoseconds != 0 || seconds % seconds_per_day != 0) return std::nullopt;
  return static_cast<int32_t>(seconds / seconds_per_day);
}

// Flattened, so that the cursor stays in registers.
[[gnu::flatten]] std::optional<Moment> parse_moment(std::string_view words, DateOrder order) {
  Cursor in(words);
  const std::optional<CivilDate> date = take_date(in, order);
  std::optional<Moment> moment = date ? midnight(*date) : std::nullopt;
  if (!moment || in.done()) return moment;
  moment->has_time = true;
  in.take_one_of(",");
  return in.take_one_of("Tt ") != 0 && take_time(in, *moment) && take_zone(in, *moment) && in.done() ? moment
                                                                                                     : std::nullopt;
}

std::optional<Moment> parse_moment(std::string_view words, const std::string& format) {
  // strptime passes over a zone's name, which is harmless only beside an offset, or for UTC.
  if (const size_t zone = format.find("%Z"); zone != std::string::npos && format.find("%z") == std::string::npos) {
    for (const char* name : {"UTC", "GMT", "Z"}) {
      if (const auto moment = parse_moment(words, std::string(format).replace(zone, 2, name))) return moment;
    }
    return std::nullopt;
  }
  // strptime also takes shorter fields, and would read 100123 as 1001-2-3.
  if (get_fixed_digit_count(format).value_or(words.size()) != words.size()) return std::nullopt;
  const std::string terminated(words);
  std::tm parts{};
  parts.tm_year = 70;
  parts.tm_mday = 1;
  int32_t nanoseconds = 0;
  const size_t fraction = format.find("%f");
  const char* rest = strptime(terminated.c_str(), format.substr(0, fraction).c_str(), &parts);
  if (rest != nullptr && fraction != std::string::npos) {
    Cursor in(rest);
    nanoseconds = in.take_nanoseconds();
    // One call must see the whole format, since it applies %p to %I only at its end.
    const std::string with_digits = std::string(format).replace(fraction, 2, rest, in.rest().begin() - rest);
    rest = strptime(terminated.c_str(), with_digits.c_str(), &parts);
  }
  if (rest != terminated.c_str() + terminated.size()) return std::nullopt;
  const int year = parts.tm_year + 1900;
  // %Y also takes the 24 of 2024.
  if (year < 1000 && words.find(std::to_string(10'000 + year).substr(1)) == std::string_view::npos)
    return std::nullopt;
  std::optional<Moment> moment = midnight({year, parts.tm_mon + 1, parts.tm_mday});
  if (!moment) return std::nullopt;
  moment->seconds += parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - parts.tm_gmtoff;
  moment->nanoseconds = nanoseconds;
  for (size_t at = format.find('%'); at != std::string::npos && at + 1 < format.size();
       at = format.find('%', at + 2)) {
    moment->has_time |= std::string_view("HIMSTRXcfklrs").find(format[at + 1]) != std::string_view::npos;
  }
  return moment;
}

bool is_short_date(std::string_view words) {
  Cursor in(words);
  const Cursor::Number a = in.take_number(2);
  const char mark = in.take_one_of("/.-");
  const bool named = in.take_month_name() != 0;
  const Cursor::Number b = named ? Cursor::Number{1, 2} : in.take_number(2);
  if (mark == 0 || a.value < 1 || a.value > 31 || b.value < 1 || b.value > 31) return false;
  if (mark != '/' && !named && (a.digits != 2 || b.digits != 2)) return false;  // 1.2.10 is a version
  return in.take_one_of({&mark, 1}) != 0 && in.take_number(4).digits == 2 &&
         (in.done() || in.take_one_of(" ") != 0);
}

void append_date(std::string& out, int64_t days) {
  Stamp stamp;
  stamp.add_date(days);
  out += stamp.written();
}

void append_timestamp(std::string& out, int64_t ticks, int second_digits) {
  const int64_t per_second = power_of_ten(second_digits);
  const int64_t seconds = floor_div(ticks, per_second);
  const int64_t of_day = (seconds % seconds_per_day + seconds_per_day) % seconds_per_day;
  Stamp stamp;
  stamp.add_date(floor_div(seconds, seconds_per_day));
  stamp.add('T', of_day / 3600, 2);
  stamp.add(':', of_day / 60 % 60, 2);
  stamp.add(':', of_day % 60, 2);
  if (int64_t fraction = ticks % per_second; fraction != 0) {
    for (fraction += fraction < 0 ? per_second : 0; fraction % 1000 == 0; second_digits -= 3) fraction /= 1000;
    stamp.add('.', fraction, second_digits);
  }
  out += stamp.written();
}

}  // namespace warpline
