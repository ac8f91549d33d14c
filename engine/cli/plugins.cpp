#include <format>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/errors.hpp"
#include "cli/command.hpp"

namespace warpline::cli {
namespace {

using Json = nlohmann::ordered_json;

struct ParameterHelp {
  std::string name, kind, fallback, meaning;
};

std::string kind_of(const Json& schema) {
  if (schema.contains("title")) return schema["title"];
  if (schema.contains("properties")) return "map";
  if (schema.contains("additionalProperties")) return "map of name: " + kind_of(schema["additionalProperties"]);
  if (schema.contains("items")) return "list of " + kind_of(schema["items"]);
  const Json& choices = schema.value("anyOf", Json::array());
  if (choices.size() == 2 && choices[0].value("items", Json()) == choices[1])
    return kind_of(choices[1]) + ", or a list";
  std::vector<std::string> kinds;
  for (const Json& choice : choices) kinds.push_back(kind_of(choice));
  return joined(kinds, "; or ");
}

void collect(const Json& schema, const std::string& prefix, std::vector<ParameterHelp>& all) {
  const Json properties = schema.value("properties", Json::object()),
             required = schema.value("required", Json::array());
  for (const auto& [name, property] : properties.items()) {
    const Json fallback = property.value("default", Json(""));
    const bool is_required = std::find(required.begin(), required.end(), name) != required.end();
    all.push_back({prefix + name, kind_of(property),
                   is_required            ? "required"
                   : fallback.is_string() ? fallback.get<std::string>()
                                          : fallback.dump(),
                   property.value("description", "")});
    collect(property, prefix + name + ".", all);
  }
  if (schema.value("additionalProperties", Json()).is_object())
    collect(schema["additionalProperties"], prefix + "NAME.", all);
  for (const Json& choice : schema.value("anyOf", Json::array())) collect(choice, prefix, all);
}

std::string example_step(const std::string& name, const Json& schema, const std::string& indent) {
  std::string step = indent + "- plugin: " + name + "\n";
  std::istringstream lines(schema.value("x-example", ""));
  for (std::string line; std::getline(lines, line);) step.append(indent).append("  ").append(line).append("\n");
  return step;
}

std::string explain(const std::string& name, const plan::Plugin& plugin) {
  const Json schema = Json::parse(plugin.json_schema());
  std::vector<ParameterHelp> parameters;
  collect(schema, "", parameters);
  const int devices = plugin.entry->devices;
  std::string words = text(name, ": ", schema.value("description", ""), "\n",
                           devices == WL_GPU   ? "It needs a GPU.\n"
                           : devices == WL_CPU ? "It runs only on the CPU.\n"
                                               : "",
                           "\n");
  for (const ParameterHelp& p : parameters) {
    const std::string fallback = p.fallback.empty()         ? ""
                                 : p.fallback == "required" ? "; required"
                                                            : "; default " + p.fallback;
    words += text("  ", p.name, " (", p.kind, fallback, ")\n      ", p.meaning, "\n");
  }
  return words + "\nExample:\n" + example_step(name, schema, "  ");
}

std::string table_cell(const std::string& words) {
  std::string cell;
  for (const char c : words) cell += c == '|' ? "\\|" : c == '<' ? "&lt;" : c == '\n' ? " " : std::string(1, c);
  return cell;
}

std::string reference_section(const std::string& name, const plan::Plugin& plugin) {
  const Json schema = Json::parse(plugin.json_schema());
  std::vector<ParameterHelp> parameters;
  collect(schema, "", parameters);
  std::string page = text("\n## ", name, "\n\n", table_cell(schema.value("description", "")),
                          ".\n\n| Parameter | Takes | Default | Meaning |\n|---|---|---|---|\n");
  for (const ParameterHelp& p : parameters)
    page += text("| `", p.name, "` | ", table_cell(p.kind), " | ", table_cell(p.fallback), " | ",
                 table_cell(p.meaning), " |\n");
  return page + "\n```yaml\n" + example_step(name, schema, "") + "```\n";
}

}  // namespace

int plugins_command(const Words& words) {
  po::options_description options = plugin_options();
  options.add_options()("markdown", "print a reference page");
  const auto values = parse(words, "plugins [NAME] [OPTIONS]", options, {{"name", false}});
  if (!values) return 0;
  const plan::Catalog catalog(plugin_path(*values));
  const bool as_markdown = values->contains("markdown");
  if (values->contains("name")) {
    const auto name = (*values)["name"].as<std::string>();
    if (!catalog.plugins().contains(name))
      throw UsageError("unknown plugin '", name, "'", suggestion(name, std::views::keys(catalog.plugins())));
    print((as_markdown ? reference_section : explain)(name, catalog.find(name)));
    return 0;
  }
  if (as_markdown)
    print(
        "# Plugin reference\n\nMade from the plugins' declarations by `make docs`. Every step also takes `name` "
        "and `input`.\n");
  for (const auto& [name, plugin] : catalog.plugins()) {
    print(as_markdown
              ? reference_section(name, plugin)
              : std::format("{:18} {}\n", name, Json::parse(plugin.json_schema()).value("description", "")));
  }
  return 0;
}

}  // namespace warpline::cli
