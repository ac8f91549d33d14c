// select: keeps, renames or drops columns without copying their data.
#include <warpline/plugin.hpp>

namespace {

struct Select {
  wl::NamePairs columns;
  std::vector<wl::ColumnName> drop;
  std::vector<std::string> old_names, new_names;

  void declare(wl::Declaration& d) {
    d.summary("Keeps, renames or drops columns");
    d.optional("columns", columns, "The columns to keep, in order, or new name: old name");
    d.optional("drop", drop, "The columns to leave out, instead");
    d.example("columns:\n  total: amount\n  who: account");
  }

  wl::Schema plan(wl::Plan& plan) {
    if (columns.empty() == drop.empty()) throw wl::JobError(plan.step(), "select takes either `columns` or `drop`");
    plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    wl::Schema output = drop.empty() ? wl::Schema() : plan.input();
    plan.each(drop, [&](const wl::ColumnName& name) {
      const std::string dropped = plan.find(name, plan.input()).name;
      std::erase_if(output.fields, [&](const wl::Field& field) { return field.name == dropped; });
    });
    old_names = output.names();
    plan.each(columns, [&](const wl::Entry<wl::ColumnName>& entry) {
      const wl::Field field = plan.find(entry.value, plan.input());
      const bool is_renamed = entry.key.raw() != entry.value.raw();
      output.fields.push_back(is_renamed ? field.renamed(entry.name()) : field);
      old_names.push_back(field.name);
    });
    new_names = output.names();
    return output;
  }

  double cpu_seconds() const { return 0; }

  wl::Table run(const wl::Context&, const wl::Table& input) const {
    wl::Table result = input.only(old_names);
    result.names = new_names;
    return result;
  }
};

}  // namespace

WARPLINE_PLUGIN("select", Select)
