#include "plan/untyped_columns.hpp"

namespace warpline::plan {

AssignedTypes infer_column_types(const Step& failed, const std::function<const Schema&(size_t table)>& get_schema,
                                 const Scope& scope,
                                 const std::function<size_t(const AssignedTypes&)>& count_errors) {
  std::map<std::pair<size_t, size_t>, const Field*> untyped;
  std::map<std::string, Type> type_by_name;
  for (const size_t table : failed.tables) {
    for (size_t column = 0; table != Step::no_table && column < get_schema(table).width(); ++column) {
      const Field& field = get_schema(table).fields[column];
      if (scope.is_untyped(field)) {
        untyped[{table, column}] = &field;
      } else if (!field.type.is_list && !field.type.is_coded()) {
        type_by_name.emplace(lowered(trimmed(field.name)), field.type);
      }
    }
  }
  if (untyped.empty()) return {};

  AssignedTypes best;
  size_t error_count = count_errors(best);
  const auto try_types = [&](const AssignedTypes& candidate) {
    const size_t count = count_errors(candidate);
    if (count < error_count) std::tie(best, error_count) = std::pair(candidate, count);
  };

  AssignedTypes by_name;
  for (const auto& [key, field] : untyped) {
    const auto found = type_by_name.find(lowered(trimmed(field->name)));
    if (found != type_by_name.end()) by_name.emplace(key, found->second);
  }
  try_types(by_name);

  constexpr int max_searched_columns = 256;  // bounds the time that a step with an unrelated error takes
  int searched_count = 0;
  for (const auto& [key, field] : untyped) {
    if (!failed.reads.contains(field->sources[0]) || searched_count++ >= max_searched_columns) continue;
    for (const Kind kind : expr::untyped_candidates) {
      if (error_count == 0) return best;
      AssignedTypes candidate = best;
      candidate[key] = kind;
      try_types(candidate);
    }
  }
  return best;
}

}  // namespace warpline::plan
