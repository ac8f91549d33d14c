#include <format>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "io/value_text.hpp"

namespace warpline::cli {
namespace {

using Grid = std::vector<Words>;  // by column

size_t characters(std::string_view utf8) {
  return static_cast<size_t>(std::ranges::count_if(utf8, std::not_fn(continues_character)));
}

void add_first_rows(const io::Dataset& dataset, int64_t wanted, Grid& grid) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < grid.size(); ++column) {
    const std::string error = dataset.find_read_error(column);
    if (!error.empty()) throw Error("the column '", grid[column][0], "' cannot be read: ", error);
    columns.push_back(column);
  }
  for (const io::Dataset::Piece& piece : dataset.pieces()) {
    if (wanted <= 0) return;
    const io::Arrays arrays = dataset.peek(piece, columns, wanted);
    for (size_t i = 0; i < arrays.size(); ++i) {
      const io::ValueWriter values(arrays[i], io::Style::plain);
      for (int64_t row = 0; row < arrays[i]->length(); ++row)
        grid[i].push_back(arrays[i]->IsNull(row) ? "null" : printable(values.at(row), 40));
    }
    wanted -= piece.rows;
  }
}

std::string aligned(const Grid& grid) {
  Words lines(grid.empty() ? 0 : grid[0].size());
  for (const Words& column : grid) {
    size_t width = 0;
    for (const std::string& cell : column) width = std::max(width, characters(cell));
    for (size_t row = 0; row < lines.size(); ++row)
      lines[row].append(column[row]).append(width + 2 - characters(column[row]), ' ');
  }
  std::string words;
  for (const std::string& line : lines) words += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return words;
}

}  // namespace

int show_command(const Words& words) {
  po::options_description options(100);
  options.add_options()("rows", po::value<int64_t>()->default_value(10)->value_name("N"), "how many rows to show");
  options.add_options()("format", po::value<std::string>()->value_name("NAME"),
                        "the format, where the extension does not say");
  const auto values = parse(words, "show FILE [OPTIONS]", options, {{"file"}});
  if (!values) return 0;
  const std::filesystem::path path = (*values)["file"].as<std::string>();
  if (!std::filesystem::is_regular_file(path)) throw UsageError("there is no file ", path.string());
  io::ReaderPtr reader;
  try {
    reader = io::open_file(
        path,
        values->contains("format") ? io::format_named((*values)["format"].as<std::string>()) : io::format_of(path),
        {.most_held_bytes = allowed_memory() / 4});
  } catch (const std::exception& error) {
    throw Error(path.string(), ": ", error.what());
  }
  const io::Dataset dataset({{path, std::move(reader)}});
  Grid grid;
  for (const Field& field : dataset.schema()) grid.push_back({printable(field.name), printable(field.type.name())});
  add_first_rows(dataset, (*values)["rows"].as<int64_t>(), grid);
  print(text(with_commas(dataset.rows()), " rows, ", grid.size(), " columns\n", aligned(grid)));
  return 0;
}

}  // namespace warpline::cli
