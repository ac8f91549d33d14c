// concat: appends tables, matching columns by name (UNION ALL BY NAME).
#include <warpline/plugin.hpp>

namespace {

struct Concat {
  std::vector<wl::TableName> names;
  std::vector<wl::OtherTable> sources;
  wl::Schema output;

  void declare(wl::Declaration& d) {
    d.summary("Puts tables end to end, matching columns by name");
    d.required("tables", names, "The tables, in order. A column that one lacks is null there");
    d.example("tables: [january, february]");
  }

  wl::Schema plan(wl::Plan& plan) {
    if (names.empty()) throw wl::JobError(plan.where("tables"), "`tables` needs at least one table");
    plan.each(names, [&](const wl::TableName& name) {
      wl::OtherTable& source = sources.emplace_back(plan.table(name));
      for (wl::Field& field : source.schema.fields) {
        field.name = resolve_output_name(field.name, source.schema);
        merge_field(name, field);
      }
    });
    return output;
  }

  // Returns the name of an earlier output column if exactly one differs from `name` only in case or surrounding
  // whitespace, and otherwise `name`.
  std::string resolve_output_name(const std::string& name, const wl::Schema& table) const {
    std::vector<std::string> similar;
    for (const wl::Field& field : output) {
      if (!table.has(field.name) && wl::is_same_name(field.name, name)) similar.push_back(field.name);
    }
    return !output.has(name) && similar.size() == 1 ? similar[0] : name;
  }

  void merge_field(const wl::TableName& table, const wl::Field& field) {
    if (!output.has(field.name)) return output.set(field);
    wl::Field& merged = output.fields[output.find(field.name)];
    const std::optional<wl::Type> type = wl::common_type(merged.type, field.type);
    if (!type)
      throw wl::JobError(table, "'", field.name, "' is ", field.type, " here, but ", merged.type,
                         " in an earlier table");
    merged.type = *type;
    merged.sources.insert(merged.sources.end(), field.sources.begin(), field.sources.end());
  }

  wl::Table run(const wl::Context& context, const wl::Tables& tables) const {
    std::vector<wl::Table> parts;
    for (const wl::OtherTable& source : sources) {
      wl::Table table = tables[source];
      table.names = source.schema.names();
      wl::Table& part = parts.emplace_back(table.rows);
      for (const wl::Field& field : output) {
        part.add(field.name, !context.is_wanted(field.name) ? wl::Column::pruned(field.type, table.rows)
                             : table.has(field.name) ? context.cast(table[field.name], field.type, field.name)
                                                     : context.nulls(field.type, table.rows));
      }
    }
    return context.concat(parts);
  }
};

}  // namespace

WARPLINE_PLUGIN("concat", Concat)
