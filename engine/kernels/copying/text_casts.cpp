#include "kernels/copying/text_casts.hpp"

#include "base/words.hpp"
#include "io/convert.hpp"
#include "io/value_text.hpp"
#include "kernels/copying/transfer.hpp"
#include "kernels/kernels.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {

Column parse_entries(const Context& context, const Buffer& dictionary, const Type& type) {
  const io::ArrayPtr entries = get_dictionary_entries(dictionary);
  return entries ? to_device(context, io::parse_or_null(entries, {.type = type, .may_round = true}), type)
                 : context.nulls(type, 0);
}

Column format_values(const Context& context, const Column& flat) {
  return to_device(context, io::as_text(to_host(context, flat, 0, flat.rows)), Kind::text);
}

std::string describe_row(const Context& context, const Table& table, int64_t row) {
  std::vector<std::string> values;
  for (size_t i = 0; i < table.width(); ++i) {
    const std::string value = io::ValueWriter(to_host(context, table.columns[i], row, 1), io::Style::json).at(0);
    values.push_back((table.names[i].empty() ? "" : table.names[i] + " = ") + printable(value, 200));
  }
  return joined(values);
}

}  // namespace warpline::kernels
