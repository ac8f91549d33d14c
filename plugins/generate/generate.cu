// generate: synthetic tables from a counter-based RNG (SplitMix64). Every value is a hash of the seed, the column,
// the row and the index within its list, so a table is identical on either device and for any number of batches.
#include <map>
#include <warpline/plugin.hpp>
#include <warpline/segments.hpp>

namespace {

// Applies the SplitMix64 finalizer to `counter` in `stream`.
WARPLINE_HD uint64_t hash_counter(uint64_t stream, uint64_t counter) {
  uint64_t z = stream + (counter + 1) * 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31);
}

// Maps `random` to the closed range [low, low + span] by multiply-shift.
WARPLINE_HD uint64_t scale_to_range(uint64_t random, uint64_t low, uint64_t span) {
  return low + (span == UINT64_MAX ? random : wl::multiply_high(random, span + 1));
}

struct GenerateListLength {
  uint64_t stream;
  int64_t first_row;
  uint64_t low, span;

  WARPLINE_HD int64_t operator()(int64_t row) const {
    return static_cast<int64_t>(scale_to_range(hash_counter(stream, first_row + row), low, span));
  }
};

template <class T>
struct GenerateValue {
  uint64_t stream;
  bool is_sequence;
  T low, high;
  int64_t first_row;
  wl::RowFinder row_finder;  // set only for a list column

  WARPLINE_HD T operator()(int64_t i) const {
    if (is_sequence) {
      if constexpr (std::is_floating_point_v<T>)
        return static_cast<T>(low + static_cast<double>(first_row + i));
      else
        return static_cast<T>(static_cast<uint64_t>(low) + static_cast<uint64_t>(first_row + i));
    }
    const bool is_list = row_finder.landmarks != nullptr;
    const int64_t row = is_list ? row_finder(i) : i;
    uint64_t random = hash_counter(stream, first_row + row);
    if (is_list) random = hash_counter(random, i - row_finder.segments.begin(row));
    if constexpr (std::is_floating_point_v<T>) {
      const auto value =
          static_cast<T>(low + (static_cast<double>(high) - low) * (static_cast<double>(random >> 11) * 0x1p-53));
      return value < high ? value : low;  // rounding may produce `high`, which is excluded
    } else {
      return static_cast<T>(scale_to_range(random, static_cast<uint64_t>(low),
                                           static_cast<uint64_t>(high) - static_cast<uint64_t>(low)));
    }
  }
};

struct Number : wl::Node {
  static constexpr const char* meaning = "number";
};

struct ColumnSpec {
  Number sequence;
  std::vector<Number> uniform;
  std::optional<wl::Type> declared_type;
  std::vector<int64_t> length;
  wl::Type type;

  void declare(wl::Declaration& d) {
    d.optional("sequence", sequence, "Counts up from this, through all lists in turn");
    d.optional("uniform", uniform, "[LOW, HIGH]. Integers include HIGH, and floats do not");
    d.optional("type", declared_type,
               "A number type or bool. The default is int64, or float64 if a bound has a decimal point");
    d.optional("length", length, "[LOW, HIGH]: makes lists of such lengths", wl::between(0, int64_t{1} << 40));
  }

  std::vector<Number> get_bounds() const { return sequence ? std::vector{sequence, sequence} : uniform; }

  void validate(wl::Node where) {
    if (static_cast<bool>(sequence) == !uniform.empty())
      throw wl::JobError(where, "a column is {sequence: START} or {uniform: [LOW, HIGH]}");
    if (get_bounds().size() != 2) throw wl::JobError(where, "`uniform` takes [LOW, HIGH]");
    if (length.size() > 2 || (!length.empty() && length.front() > length.back()))
      throw wl::JobError(where, "`length` takes [LOW, HIGH]");
    const auto is_integer = [](const Number& bound) {
      return bound.whole() && bound.str().find('.') == std::string::npos;
    };
    type = declared_type.value_or(is_integer(get_bounds()[0]) && is_integer(get_bounds()[1]) ? wl::Kind::int64
                                                                                             : wl::Kind::float64);
    if (!type.is_arithmetic()) throw wl::JobError(where, "generate makes numbers and bools, not ", type);
    if (type.is_list && length.empty()) throw wl::JobError(where, "a list needs a `length`");
    type.is_list = !length.empty();
    wl::with_storage(type.kind, [&]<class T>(wl::Tag<T>) {
      const T low = parse_bound<T>(0), high = parse_bound<T>(1);
      if (!(low <= high) || !std::isfinite(static_cast<double>(high) - static_cast<double>(low)))
        throw wl::JobError(where, "LOW must not be above HIGH, and both must be finite");
    });
  }

  template <class T>
  T parse_bound(size_t index) const {
    using Parsed = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    return static_cast<T>(wl::Parameter<Parsed>::read(
        get_bounds()[index], type.kind == wl::Kind::boolean ? wl::between(0, 1) : wl::Limits{}));
  }

  double mean_length() const {
    return length.empty() ? 1 : static_cast<double>(length.front() + length.back()) / 2;
  }
};

struct Generate {
  int64_t rows = 0;
  uint64_t seed = 0;
  wl::Entries<ColumnSpec> columns;

  void declare(wl::Declaration& d) {
    d.summary("Makes a table of sequences and random numbers, the same on either device");
    d.required("rows", rows, "How many rows", wl::at_least(0));
    d.optional("seed", seed, "Chooses the random numbers. Lists with the same `length` get the same lengths");
    d.required("columns", columns, "The columns");
    d.example("rows: 1e6\ncolumns:\n  id: {sequence: 0}\n  xs: {uniform: [0, 1], type: float32, length: [0, 64]}");
  }

  wl::Schema plan(wl::Plan& plan) {
    wl::Schema output;
    bool has_list_sequence = false;
    for (wl::Entry<ColumnSpec>& column : columns) {
      column.value.validate(column.key);
      has_list_sequence |= column.value.sequence && column.value.type.is_list;
      output.set({column.name(), column.value.type});
    }
    plan.split(has_list_sequence ? wl::Split::whole_table : wl::Split::source);
    return output;
  }

  double result_bytes() const {
    double row_bytes = 0;
    for (const auto& column : columns)
      row_bytes += column.value.type.width() * column.value.mean_length() + (column.value.type.is_list ? 4 : 0);
    return row_bytes * static_cast<double>(rows);
  }

  template <class Exec>
  wl::Table run(const Exec& exec) const {
    const auto get_part_start = [&](int64_t part) {
      return static_cast<int64_t>(wl::Int128{rows} * part / exec.parts());
    };
    const int64_t first_row = get_part_start(exec.part());
    wl::Table result(get_part_start(exec.part() + 1) - first_row);
    std::map<std::vector<int64_t>, wl::ListShape> shapes;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string name = columns[i].name();
      const ColumnSpec& spec = columns[i].value;
      if (!exec.is_wanted(name)) {
        result.add(name, wl::Column::pruned(spec.type, result.rows));
        continue;
      }
      exec.require_room(static_cast<double>(result.rows) * spec.mean_length() * spec.type.width() / 2,
                        wl::text("half of '", name, "'"));
      if (spec.type.is_list && !shapes.contains(spec.length)) {
        const auto low = static_cast<uint64_t>(spec.length.front()),
                   high = static_cast<uint64_t>(spec.length.back());
        shapes[spec.length] = wl::shape_from_lengths(
            exec, result.rows, GenerateListLength{hash_counter(seed, 0), first_row, low, high - low});
      }
      const wl::ListShape shape =
          spec.type.is_list ? shapes[spec.length] : wl::ListShape{{}, result.rows, result.rows};
      result.add(name, generate_column(exec, name, spec, hash_counter(seed, i + 1), first_row, shape));
    }
    return result;
  }

  template <class Exec>
  static wl::Column generate_column(const Exec& exec, const std::string& name, const ColumnSpec& spec,
                                    uint64_t stream, int64_t first_row, const wl::ListShape& shape) {
    std::optional<wl::RowIndex> index;
    if (spec.type.is_list) index.emplace(exec, shape.segments());
    wl::Column values = wl::with_storage(spec.type.kind, [&]<class T>(wl::Tag<T>) {
      if constexpr (std::is_integral_v<T>) {
        const wl::Int128 max_value = spec.type.kind == wl::Kind::boolean ? 1 : std::numeric_limits<T>::max();
        if (spec.sequence && wl::Int128{spec.parse_bound<T>(0)} + first_row + shape.size - 1 > max_value)
          throw wl::Error("'", name, "': the sequence does not fit ", spec.type);
      }
      return exec.tabulate(shape.size, GenerateValue<T>{stream, static_cast<bool>(spec.sequence),
                                                        spec.parse_bound<T>(0), spec.parse_bound<T>(1), first_row,
                                                        index ? index->finder() : wl::RowFinder{}});
    });
    values.type = spec.type.element();
    return spec.type.is_list ? shape.fill(values) : values;
  }
};

}  // namespace

WARPLINE_PLUGIN("generate", Generate)
