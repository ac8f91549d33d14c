#include <nlohmann/json.hpp>

#include "cli/command.hpp"

namespace warpline::cli {

int schema_command(const Words& words) {
  using Json = nlohmann::ordered_json;
  const auto values = parse(words, "schema [OPTIONS]", plugin_options(), {});
  if (!values) return 0;
  const plan::Catalog catalog(plugin_path(*values));
  Json names = Json::array(), rules = Json::array();
  for (const auto& [name, plugin] : catalog.plugins()) {
    Json parameters = Json::parse(plugin.json_schema());
    parameters.erase("x-example");
    for (const char* shared : {"plugin", "name", "input"}) parameters["properties"][shared] = true;
    names.push_back(name);
    rules.push_back({{"if", {{"properties", {{"plugin", {{"const", name}}}}}, {"required", {"plugin"}}}},
                     {"then", parameters}});
  }
  const Json shared = {
      {"plugin", {{"enum", names}}},
      {"name", {{"type", "string"}, {"description", "Names this step's table"}}},
      {"input", {{"type", "string"}, {"description", "The table to read. The default is the step before"}}}};
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"}};
  schema.update(Json::parse(job::Job::schema()));
  schema["$defs"]["step"] = {
      {"type", "object"}, {"required", {"plugin"}}, {"properties", shared}, {"allOf", rules}};
  print(schema.dump(2) + "\n");
  return 0;
}

}  // namespace warpline::cli
