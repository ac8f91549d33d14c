// The schema of a Dataset: matches the files' columns, merges their types, and applies the input options.
#include <set>

#include "base/parallel.hpp"
#include "io/arrow_types.hpp"
#include "io/dataset.hpp"
#include "io/paths.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

using Cause = TypeAmbiguity::Cause;

// A repeated name gets _1, _2 and so on.
std::vector<std::string> make_distinct_names(const std::vector<FileColumn>& columns) {
  std::set<std::string> taken, seen;
  for (const FileColumn& column : columns) taken.insert(column.name);
  std::map<std::string, int> suffixes;
  std::vector<std::string> names;
  for (const FileColumn& column : columns) {
    std::string name = column.name;
    if (!seen.insert(name).second) {
      while (!taken.insert(name = text(column.name, "_", ++suffixes[column.name])).second) {
      }
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

void Dataset::match_columns() {
  std::map<std::string, size_t> by_name;
  std::multimap<std::string, size_t> by_folded_name;
  for (size_t file = 0; file < files_.size(); ++file) {
    const Reader& reader = *files_[file].reader;
    const std::vector<std::string> names = make_distinct_names(reader.columns);
    const std::set<std::string> in_this_file(names.begin(), names.end());
    const size_t earlier_count = columns_.size();
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string folded = lowered(trimmed(names[i]));
      size_t index = columns_.size();
      if (by_name.contains(names[i])) {
        index = by_name[names[i]];
      } else if (by_folded_name.count(folded) == 1) {
        const size_t similar = by_folded_name.find(folded)->second;
        if (!in_this_file.contains(columns_[similar].name) && columns_[similar].in_file[file] == absent)
          index = similar;
      }
      if (index == columns_.size()) {
        columns_.push_back({names[i], reader.columns[i].type, true, std::vector<int>(files_.size(), absent)});
        by_name[names[i]] = index;
        by_folded_name.emplace(folded, index);
      }
      columns_[index].in_file[file] = static_cast<int>(i);
    }
    if (reader.is_header_assumed && earlier_count > 0 && columns_.size() == earlier_count + names.size()) {
      throw Error(files_[file].path.string(),
                  " shares no column with the files before it, so its first row may not ",
                  "be a header; give the input `header: false` (and `names`) or `header: true`");
    }
  }
}

std::vector<std::pair<size_t, const FileColumn*>> Dataset::get_file_columns(const Column& column) const {
  std::vector<std::pair<size_t, const FileColumn*>> found;
  for (size_t file = 0; file < column.in_file.size(); ++file) {
    if (column.in_file[file] != absent)
      found.emplace_back(file, &files_[file].reader->columns[column.in_file[file]]);
  }
  return found;
}

// Reads up to the first piece with a value.
bool Dataset::has_values(const Column& column, size_t file) const {
  bool has_value = files_[file].reader->is_text;
  for (const Piece& piece : std::ranges::equal_range(pieces_, file, {}, &Piece::file)) {
    if (has_value) break;
    constexpr int64_t batch_rows = 1 << 16;
    try {
      files_[file].reader->read(
          piece.index, {column.in_file[file]}, batch_rows,
          [&](int64_t rows, const Arrays& arrays) { has_value |= arrays[0]->null_count() < rows; });
    } catch (const std::exception&) {
      return true;  // the error is reported if the job reads the column
    }
  }
  return has_value;
}

void Dataset::merge_types(Column& column) const {
  const auto file_columns = get_file_columns(column);
  bool has_formatted_type = true;
  for (const auto& [file, next] : file_columns) {
    if (next->ambiguity) column.ambiguities.emplace(next->ambiguity->cause, Ambiguity{file});
    if (next->is_blank && column.is_blank && next->type.is_list) column.type = next->type;
    if (next->is_blank) continue;
    has_formatted_type &= next->formatted_type.has_value();
    column.formatted_type = has_formatted_type ? next->formatted_type : std::nullopt;
    std::optional<Type> merged = column.is_blank ? next->type : io::merge_types(column.type, next->type);
    column.is_blank = false;
    // pandas stores a column of nulls as float64, whatever it holds in other files.
    if (!merged && !has_values(column, file)) continue;
    const auto has_earlier_values = [&](const auto& other) {
      return other.first < file && !other.second->is_blank && has_values(column, other.first);
    };
    if (!merged && std::ranges::none_of(file_columns, has_earlier_values)) merged = next->type;
    if (!merged) {
      const bool is_inferred = files_[file].reader->is_text && column.type.is_list == next->type.is_list &&
                               column.type.kind != Kind::opaque && next->type.kind != Kind::opaque;
      const std::string reason =
          text("it is ", next->type, " here, but ", column.type, " in the files before; see the input's ",
               is_inferred ? "`nulls`" : "`types`");
      column.ambiguities.emplace(is_inferred ? Cause::mixed_cells : Cause::needs_type, Ambiguity{file, reason});
    }
    column.type = merged.value_or(Type(Kind::text).listed(next->type.is_list));
  }
}

// A file that shows the order of day and month settles it for the others.
void Dataset::merge_date_orders(Column& column) const {
  std::map<DateOrder, size_t> first_file;
  for (const auto& [file, in_file] : get_file_columns(column))
    first_file.emplace(in_file->spelling.date_order, file);
  first_file.erase(DateOrder::unknown);
  if (first_file.size() == 1) {
    column.date_order = first_file.begin()->first;
    column.ambiguities.erase(Cause::date_order);
  } else if (first_file.size() == 2) {
    column.ambiguities[Cause::date_order] = {first_file[DateOrder::month_first],
                                             text("its dates have the month first, but those of ",
                                                  files_[first_file[DateOrder::day_first]].path.string(),
                                                  " the day; read them as two inputs, each with a `date_format`")};
  }
  if (column.ambiguities.contains(Cause::date_order)) column.type = Kind::text;
}

void Dataset::keep(const std::vector<size_t>& columns) {
  std::vector<Column> kept;
  kept.reserve(columns.size());
  for (const size_t column : columns) kept.push_back(columns_[column]);
  columns_ = std::move(kept);
}

void Dataset::declare_type(size_t index, const Type& type) {
  Column& column = columns_[index];
  if (type.is_time() && column.type.is_number() && date_format_.empty()) {
    throw Error("'", column.name, "' is ", column.type, ", and a number has no unit as a ", type.element(),
                R"(; give the input a `date_format` such as "%s" or "%Y%m%d")");
  }
  // A timestamp keeps the precision that it has.
  if (type.kind != Kind::timestamp || column.type.kind != Kind::timestamp) column.type = type;
  column.type.is_list = type.is_list;
  column.is_declared = true;
  if (std::exchange(column.formatted_type, std::nullopt))
    date_format_candidates_ = type.is_time() ? 0 : date_format_candidates_ - 1;
  std::erase_if(column.ambiguities, [&](const auto& entry) {
    const bool needs_option = entry.first == Cause::decimal_mark || entry.first == Cause::date_order;
    return entry.first != Cause::unreadable && (!needs_option || type.kind == Kind::text);
  });
}

void Dataset::apply_date_format() {
  for (Column& column : columns_) {
    if (!column.formatted_type || date_format_candidates_ < 1) continue;
    if (date_format_candidates_ == 1) {
      column.type = *column.formatted_type;
    } else {
      column.ambiguities[Cause::needs_type] = {
          get_file_columns(column)[0].first,
          text("the `date_format` \"", date_format_, "\" fits ", date_format_candidates_,
               " columns of numbers; declare the dates or timestamps in the input's `types`")};
    }
  }
}

size_t Dataset::add_null_column(std::string name) {
  columns_.push_back({std::move(name), Kind::text, false, std::vector<int>(files_.size(), absent)});
  return columns_.size() - 1;
}

void Dataset::add_file_column(std::string name) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(files_.size());
  for (const DataFile& file : files_) paths.push_back(file.path);
  labels_ = distinguishing_labels(paths);
  const auto same = std::ranges::find(columns_, name, &Column::name);
  (same != columns_.end() ? *same : columns_.emplace_back()) = Column{std::move(name), Kind::text};
}

Schema Dataset::schema() const {
  Schema schema;
  for (const Column& column : columns_) schema.fields.push_back({column.name, column.type});
  return schema;
}

std::string Dataset::describe(const Column& column, const Ambiguity& ambiguity) const {
  const DataFile& file = files_[ambiguity.file];
  if (!ambiguity.reason.empty()) return text(file.path.string(), ": ", ambiguity.reason);
  const int source = column.in_file[ambiguity.file];
  const std::string line = file.reader->locate_ambiguity(source);
  return text(file.path.string(), ": ", line, line.empty() ? "" : ": ",
              file.reader->columns[source].ambiguity->reason);
}

std::string Dataset::find_read_error(size_t index) const {
  const Column& column = columns_[index];
  if (column.ambiguities.empty()) return "";
  const auto& [cause, ambiguity] = *column.ambiguities.rbegin();
  return cause >= Cause::needs_type || column.type.kind != Kind::text ? describe(column, ambiguity) : "";
}

std::string Dataset::find_ambiguity(size_t index) const {
  const Column& column = columns_[index];
  if (column.is_declared || column.type.kind != Kind::text) return "";
  const auto is_within_file = [](const auto& entry) { return entry.second.reason.empty(); };
  if (const auto found = std::ranges::find_if(column.ambiguities, is_within_file);
      found != column.ambiguities.end())
    return describe(column, found->second);
  // The error of the lowest file ends the search.
  try {
    for_each_block(column.in_file.size(), [&](size_t file) {
      if (column.in_file[file] == absent) return;
      const std::string mismatch = files_[file].reader->find_type_mismatch(column.in_file[file]);
      if (mismatch.empty()) return;
      throw Error(
          files_[file].path.string(), ": ", mismatch,
          ", so the column is not numbers, times or bools; see the input's `nulls`, `date_format` and `skip_rows`");
    });
  } catch (const Error& error) {
    return error.what();
  }
  return column.ambiguities.empty() ? "" : describe(column, column.ambiguities.begin()->second);
}

bool Dataset::is_untyped(size_t column) const { return columns_[column].is_blank && !columns_[column].is_declared; }

AnnotationPtr Dataset::get_annotation(size_t index) const {
  const auto file_columns = get_file_columns(columns_[index]);
  if (file_columns.empty() || columns_[index].is_declared) return nullptr;
  AnnotationPtr annotation = file_columns[0].second->annotation;
  for (const auto& [file, column] : file_columns)
    annotation = intersect_annotations(annotation, column->annotation);
  return annotation;
}

}  // namespace warpline::io
