// The `lookup` and `keys` parameters of a plugin that matches its input against another table.
#pragma once

#include "warpline/declaration.hpp"
#include "warpline/plan.hpp"

namespace warpline {

struct Lookup {
  OtherTable table;
  std::vector<std::string> input_keys, lookup_keys;  // in pairs

  void declare_in(Declaration& d) {
    d.required("lookup", name_, "The table to match against");
    d.required("keys", keys_, "The columns that must be equal: shared names, or input column: lookup column");
  }

  // Reads the keys of both tables, and checks that they can be compared.
  void plan(Plan& plan) {
    plan.input();
    table = plan.table(name_);
    plan.each(keys_, [&](const Entry<ColumnName>& pair) {
      const Field mine = plan.read_key(pair.key, pair.name(), plan.input());
      const Field theirs = plan.read_key(pair.value, pair.value.str(), table.schema);
      if (!common_type(mine.type, theirs.type)) {
        throw JobError(pair.key, "the key '", mine.name, "' is ", mine.type, ", but '", theirs.name, "' in ",
                       name_.str(), " is ", theirs.type, "; give them one type with an input's `types`");
      }
      input_keys.push_back(mine.name);
      lookup_keys.push_back(theirs.name);
    });
  }

  static constexpr const char* unmatched_rows = "input rows that matched nothing";

 private:
  TableName name_;
  NamePairs keys_;
};

}  // namespace warpline
