#include "plan/inputs.hpp"

#include <arrow/buffer.h>

#include <nlohmann/json.hpp>

#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/time_format.hpp"
#include "io/format.hpp"
#include "io/paths.hpp"
#include "io/side_by_side.hpp"
#include "io/virtual_columns.hpp"
#include "plan/step.hpp"

namespace warpline::plan {
namespace {

template <class Action>
auto at(Node where, Action action) {
  try {
    return action();
  } catch (const JobError&) {
    throw;
  } catch (const std::exception& error) {
    throw JobError(where, error.what());
  }
}

io::TextOptions text_options(const job::InputSpec& spec) {
  io::TextOptions options{
      0, spec.header, static_cast<bool>(spec.place.find("header")), spec.skip_rows, spec.nulls, spec.encoding, {}};
  options.skip_footer = spec.skip_footer;
  options.comment = spec.comment;
  if (spec.date_format) {
    options.spelling.date_format = spec.date_format.str();
    at(spec.date_format, [&] { require_sound_format(options.spelling.date_format); });
  }
  if (spec.delimiter) {
    const std::string delimiter =
        spec.delimiter.str() == "\\t" || spec.delimiter.str() == "tab" ? "\t" : spec.delimiter.str();
    if (delimiter.size() != 1 || delimiter.find_first_of("\"\r\n") == 0)
      throw JobError(spec.delimiter, "a delimiter is one character, and no quote or line end");
    options.delimiter = delimiter[0];
  }
  if (spec.quotes == "doubled") options.quotes = io::Quotes::doubled;
  if (spec.quotes == "backslash") options.quotes = io::Quotes::backslash;
  if (spec.quotes == "none") options.quotes = io::Quotes::none;
  if (spec.decimal) {
    if (spec.decimal.str() != "." && spec.decimal.str() != ",")
      throw JobError(spec.decimal, R"(the decimal mark is "." or ",")");
    options.spelling.decimal = spec.decimal.str()[0];
    options.spelling.groups_thousands = true;
  }
  options.spelling.null_numbers = io::numbers_among(spec.nulls, options.spelling);
  return options;
}

std::string inline_json(Node node) {
  const double number = node.raw()->number;
  switch (node.kind()) {
    case WL_NULL: return "null";
    case WL_BOOL: return number != 0 ? "true" : "false";
    case WL_INTEGER: return text(node.whole().value_or(0));
    case WL_NUMBER:
      if (node.str().find_first_of(".eE") == std::string::npos)
        return detail::json_string(node.str());  // an integer that no type holds
      if (std::isnan(number)) return "NaN";
      if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
      // As written where JSON allows, since the column may turn out to be text.
      return nlohmann::json::accept(node.str()) ? node.str() : nlohmann::json(number).dump();
    case WL_TEXT: return detail::json_string(node.str());
    case WL_MAP: throw JobError(node, "`values` holds numbers, text, bools or lists of them");
    default: break;
  }
  std::vector<std::string> items;
  items.reserve(node.size());
  for (size_t i = 0; i < node.size(); ++i) items.push_back(inline_json(node.item(i)));
  return "[" + joined(items) + "]";
}

// Inline values are typed by the same rules as a JSON Lines file.
io::ReaderPtr open_inline(Node values, const io::TextOptions& options) {
  if (values.is_list() && values.size() == 0) return io::without_rows({{"value", Kind::int64, true}});
  std::string lines;
  for (size_t i = 0; i < (values.is_list() ? values.size() : 1); ++i)
    lines += "{\"value\":" + inline_json(values.is_list() ? values.item(i) : values) + "}\n";
  return io::read_jsonl(arrow::Buffer::FromString(std::move(lines)), options);
}

std::vector<io::DataFile> open_files(const job::Job& job, const job::InputSpec& spec,
                                     const std::vector<Text>& patterns) {
  io::TextOptions options = text_options(spec);
  std::optional<io::Format> format;
  if (spec.format) format = at(spec.format, [&] { return io::format_named(spec.format.str()); });
  std::vector<io::DataFile> files;
  std::vector<Node> places;
  std::vector<std::filesystem::path> partition_paths;
  for (const Text& pattern : patterns) {
    auto& matches = job.snapshot.matches[job.base_of(pattern) / pattern.str()];
    if (matches.empty())
      matches = at(pattern, [&] { return io::expand_glob(job.base_of(pattern), pattern.str()); });
    for (const auto& path : matches) {
      files.push_back({path, nullptr});
      places.push_back(pattern);
      // The directories above the job are not partitions, nor are those of a file that is named in full.
      const std::filesystem::path base =
          std::filesystem::path(pattern.str()).is_absolute() ? "" : job.base_of(pattern);
      partition_paths.emplace_back(path == base / pattern.str() ? "" : path.string().substr(base.string().size()));
    }
  }
  options.most_held_bytes = allowed_memory() / 16 / std::max<int64_t>(std::ssize(files), 1);
  for_each_block(files.size(), [&](size_t i) {
    const std::filesystem::path& path = files[i].path;
    bool has_format = spec.raw || format;
    try {
      const io::Format chosen = has_format ? format.value_or(io::Format::npy) : io::format_of(path);
      has_format = true;
      files[i].reader = spec.raw ? io::open_raw(path, *spec.raw) : io::open_file(path, chosen, options);
    } catch (const std::exception& error) {
      throw JobError(places[i], path.string(), ": ", error.what(),
                     has_format ? "" : " (the input's `format` or `raw` can say what it is)");
    }
  });
  if (spec.files.empty()) io::add_partition_keys(files, partition_paths);
  return files;
}

io::Dataset open_sources(const job::Job& job, const job::InputSpec& spec) {
  const std::string date_format = spec.date_format ? spec.date_format.str() : "";
  if (spec.values) return io::Dataset({{"values", open_inline(spec.values, text_options(spec))}}, date_format);
  if (spec.files.empty()) return io::Dataset(open_files(job, spec, spec.path), date_format);
  std::vector<std::string> names;
  std::vector<std::vector<io::DataFile>> by_column;
  for (const Entry<Text>& entry : spec.files) {
    names.push_back(entry.name());
    by_column.push_back(open_files(job, spec, {entry.value}));
    if (by_column.back().size() != by_column[0].size()) {
      throw JobError(entry.value, "this names ", by_column.back().size(), " files, but '", names[0], "' has ",
                     by_column[0].size());
    }
    const auto get_name = [&](const Text& pattern, const io::DataFile& file) {
      return io::get_wildcard_text(job.base_of(pattern) / pattern.str(), file.path);
    };
    for (size_t i = 0; i < by_column[0].size(); ++i) {
      const std::string first = get_name(spec.files[0].value, by_column[0][i]);
      const std::string own = get_name(entry.value, by_column.back()[i]);
      if (first == own || first.empty() || own.empty()) continue;
      throw JobError(entry.value, by_column.back()[i].path.string(), " would be paired with ",
                     by_column[0][i].path.string(), "; the globs of `files` must match the same names");
    }
  }
  // With globs, the columns' first files go side by side, then their second, and so on.
  std::vector<io::DataFile> sets;
  for (size_t set = 0; set < by_column[0].size(); ++set) {
    std::vector<io::DataFile> files;
    std::vector<std::filesystem::path> paths;
    for (const auto& column : by_column) paths.push_back(files.emplace_back(column[set]).path);
    sets.push_back({files[0].path, io::side_by_side(names, files), paths});
  }
  return io::Dataset(std::move(sets), date_format);
}

void apply_options(io::Dataset& dataset, const job::InputSpec& spec) {
  std::vector<std::string> names = dataset.schema().names();
  const auto find = [&](const ColumnName& name) {
    return at(name, [&] { return find_column(names, name.str()); });
  };
  if (!spec.columns.empty()) {
    std::vector<size_t> kept;
    kept.reserve(spec.columns.size());
    for (const ColumnName& name : spec.columns) kept.push_back(find(name));
    dataset.keep(kept);
  }
  const size_t width = dataset.schema().width();
  if (spec.names.size() > width)
    throw JobError(spec.names[width], "there are ", spec.names.size(), " names for ", width, " columns");
  for (size_t i = 0; i < spec.names.size(); ++i) dataset.rename(i, spec.names[i].str());
  names = dataset.schema().names();
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw Error("the input would have two columns named '", name, "'");
  }
  for (const Entry<Type>& entry : spec.types) {
    // A file without rows may show no columns either.
    const bool is_unseen = width == 0 && dataset.rows() == 0;
    const size_t column = is_unseen ? dataset.add_null_column(entry.name()) : find(entry.key);
    at(entry.key, [&] { dataset.declare_type(column, entry.value); });
  }
  dataset.apply_date_format();
  if (spec.file_column) dataset.add_file_column(spec.file_column.str());
}

}  // namespace

io::Dataset open_input(const job::Job& job, const job::InputSpec& spec) {
  return at(spec.place, [&] {
    io::Dataset dataset = open_sources(job, spec);
    apply_options(dataset, spec);
    return dataset;
  });
}

}  // namespace warpline::plan
