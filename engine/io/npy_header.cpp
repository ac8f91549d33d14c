#include "io/npy_header.hpp"

#include <charconv>
#include <format>

#include "base/words.hpp"
#include "io/value_text.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void damaged() { throw Error("its .npy header is damaged"); }

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) damaged();
  return result;
}

// A string, a bare word, or a tuple, list or dict of these. A dict's items alternate key and value.
struct Literal {
  bool is_group = false;
  std::string word;
  std::vector<Literal> items;

  int64_t count() const {
    int64_t value = -1;
    const std::string_view digits = std::string_view(word).substr(0, word.find('L'));
    if (std::from_chars(digits.begin(), digits.end(), value).ptr != digits.end() || value < 0) damaged();
    return value;
  }

  const Literal& operator[](std::string_view key) const {
    for (size_t i = 0; i + 1 < items.size(); i += 2) {
      if (items[i].word == key) return items[i + 1];
    }
    damaged();
  }
};

class LiteralParser {
 public:
  LiteralParser(std::string_view source, bool is_latin1) : rest_(source), is_latin1_(is_latin1) {}

  Literal parse(int depth = 0) {
    constexpr int most_depth = 32;
    if (depth > most_depth) throw Error("its .npy header nests deeper than the limit of ", most_depth, " levels");
    rest_ = trimmed(rest_);
    const char first = next();
    if (first == '\'' || first == '"') return {false, string_until(first), {}};
    const size_t bracket = std::string_view("([{").find(first);
    if (bracket == std::string_view::npos) {
      const size_t length = std::min(rest_.find_first_of(",:)]} "), rest_.size());
      const std::string word = first + std::string(rest_.substr(0, length));
      rest_.remove_prefix(length);
      return {false, word, {}};
    }
    Literal group{true, "", {}};
    for (rest_ = trimmed(rest_); !rest_.starts_with(")]}"[bracket]); rest_ = trimmed(rest_)) {
      group.items.push_back(parse(depth + 1));
      rest_ = trimmed(rest_);
      if (rest_.starts_with(',') || rest_.starts_with(':')) next();
    }
    next();
    return group;
  }

 private:
  char next() {
    if (rest_.empty()) damaged();
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  std::string string_until(char quote) {
    std::string value;
    for (char c = next(); c != quote; c = next()) {
      if (c == '\\') {
        c = next();
        c = c == 'n' ? '\n' : c == 't' ? '\t' : c;
      }
      const auto byte = static_cast<uint8_t>(c);
      if (is_latin1_ && byte >= 0x80) {
        (value += static_cast<char>(0xC0 | byte >> 6)) += static_cast<char>(0x80 | (byte & 0x3F));
      } else {
        value += c;
      }
    }
    return value;
  }

  std::string_view rest_;
  bool is_latin1_;
};

NpyField parse_type(const std::string& name, std::string_view type) {
  NpyField field{name};
  field.big_endian = type.starts_with('>');
  if (!type.empty() && std::string_view("<>|=").find(type[0]) != std::string_view::npos) type.remove_prefix(1);
  if (type.empty()) damaged();
  field.code = type[0];
  if (field.code == 'O') throw Error("it holds pickled Python objects, which are never loaded");
  if (const size_t unit = type.find('[', 1); unit != std::string_view::npos) {
    field.time_unit = type.substr(unit + 1, type.size() - unit - 2);
    type = type.substr(0, unit);
  }
  field.bytes = product(Literal{false, std::string(type.substr(1)), {}}.count(), field.code == 'U' ? 4 : 1);
  return field;
}

void add_fields(const Literal& description, const std::string& name, NpyHeader& header) {
  const auto add = [&](NpyField field) {
    field.offset = header.record_bytes;
    const int64_t bytes = product(field.bytes, std::max<int64_t>(field.repeats, 1));
    if (__builtin_add_overflow(header.record_bytes, bytes, &header.record_bytes)) damaged();
    const bool is_padding = field.code == 'V' && (field.name.empty() || field.name.ends_with('.'));
    if (!is_padding) header.fields.push_back(std::move(field));
  };
  if (!description.is_group) return add(parse_type(name, description.word));
  for (const Literal& entry : description.items) {
    if (entry.items.size() < 2) damaged();
    const Literal& label =
        entry.items[0].items.empty() ? entry.items[0] : entry.items[0].items.back();  // (title, name)
    const std::string full_name = (name.empty() ? "" : name + ".") + label.word;
    if (entry.items.size() == 2) {
      add_fields(entry.items[1], full_name, header);
      continue;
    }
    if (entry.items[1].is_group)
      throw Error("the field '", printable(full_name), "' is an array of records, which cannot be read");
    NpyField field = parse_type(full_name, entry.items[1].word);
    field.repeats = 1;
    for (const Literal& extent : entry.items[2].items) field.repeats = product(field.repeats, extent.count());
    if (field.repeats == 0 || field.repeats > INT32_MAX) damaged();
    add(field);
  }
}

std::string type_string(const NpyField& field) {
  return text("'", field.bytes == 1 ? '|' : '<', field.code, field.code == 'U' ? field.bytes / 4 : field.bytes,
              field.time_unit.empty() ? "" : "[" + field.time_unit + "]", "'");
}

}  // namespace

NpyField npy_field(const std::string& name, const Type& type) {
  if (type.kind == Kind::text) return {name, 'U', 4};
  if (type.kind == Kind::date) return {name, 'M', 8, false, "D"};
  if (type.kind == Kind::timestamp)
    return {name, 'M', 8, false, std::array{"s", "ms", "us", "ns"}.at(type.second_digits / 3)};
  return {name,
          type.kind == Kind::boolean ? 'b'
          : type.is_float()          ? 'f'
          : type.is_signed()         ? 'i'
                                     : 'u',
          type.width()};
}

NpyHeader parse_npy_header(std::string_view file) {
  if (!file.starts_with(magic) || file.size() < 12) throw Error("it is not a .npy file");
  const int version = static_cast<uint8_t>(file[6]);
  if (version < 1 || version > 3) throw Error("it is .npy version ", version, ", and only 1 to 3 are known");
  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  memcpy(&length, file.begin() + 8, start - 8);
  constexpr uint32_t most_bytes = 16 << 20;
  if (length > file.size() - start || length > most_bytes) damaged();

  const Literal dict = LiteralParser(file.substr(start, length), version < 3).parse();
  NpyHeader header;
  header.data_offset = static_cast<int64_t>(start + length);
  header.is_structured = dict["descr"].is_group;
  header.fortran_order = dict["fortran_order"].word == "True";
  add_fields(dict["descr"], header.is_structured ? "" : "value", header);
  if (!dict["shape"].is_group || header.record_bytes == 0) damaged();
  int64_t claimed = header.record_bytes;
  for (const Literal& extent : dict["shape"].items)
    claimed = product(claimed, header.shape.emplace_back(extent.count()));
  const int64_t held = std::ssize(file) - header.data_offset;
  if (claimed != held) throw Error("its header claims ", claimed, " bytes of data, but it holds ", held);
  return header;
}

std::string format_npy_header(const std::vector<NpyField>& fields, int64_t rows) {
  std::vector<std::string> entries;
  for (const NpyField& field : fields) {
    std::string name;
    append_json_string(name, field.name);  // also a Python string
    entries.push_back("(" + name + ", " + type_string(field) + ")");
  }
  const std::string description = fields.size() == 1 ? type_string(fields[0]) : "[" + joined(entries) + "]";
  std::string dict =
      std::format("{{'descr': {}, 'fortran_order': False, 'shape': ({:>19},), }}", description, rows);
  const bool is_ascii = std::ranges::all_of(dict, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
  const char version = !is_ascii ? '\3' : dict.size() > 65000 ? '\2' : '\1';
  const size_t start = version == 1 ? 10 : 12;
  dict.resize(ceil_div(start + dict.size() + 1, 64) * 64 - start - 1, ' ');
  const auto length = static_cast<uint32_t>(dict.size() + 1);
  return std::string(magic) + version + '\0' + std::string(reinterpret_cast<const char*>(&length), start - 8) +
         dict + '\n';
}

}  // namespace warpline::io
