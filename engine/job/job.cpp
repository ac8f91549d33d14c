#include "job/job.hpp"

#include <array>
#include <fstream>

#include "base/errors.hpp"
#include "base/recode.hpp"

namespace warpline {

template <>
struct Parameter<Node> {
  static Node read(Node node, const Limits&) { return node; }
  static std::string schema(const Limits&) { return R"("title":"any values")"; }
};

template <>
struct Parameter<job::InputSpec> {
  static job::InputSpec read(Node node, const Limits& limits) {
    job::InputSpec spec;
    spec.place = node;
    if (!node.is_map()) {
      spec.path = Parameter<std::vector<Text>>::read(node, limits);
    } else {
      Declaration::read(node, spec, [](const JobError& error) { throw error; });
    }
    if (int{!spec.path.empty()} + int{!spec.files.empty()} + int{static_cast<bool>(spec.values)} != 1) {
      throw JobError(node, "an input has one of `path`, `files` and `values`");
    }
    return spec;
  }
  static std::string schema(const Limits& limits) {
    return text(R"("anyOf":[{)", Declaration::schema<job::InputSpec>(), "},{",
                Parameter<std::vector<Text>>::schema(limits), "}]");
  }
};

template <>
struct Parameter<job::StepSpec> {
  static job::StepSpec read(Node node, const Limits& limits) {
    if (!node.find("plugin")) throw JobError(node, "a step is a map with a `plugin`");
    job::StepSpec spec{node, Parameter<Text>::read(node.find("plugin"), limits), {}, {}};
    if (const Node name = node.find("name")) spec.name = Parameter<TableName>::read(name, limits);
    if (const Node input = node.find("input")) spec.input = Parameter<TableName>::read(input, limits);
    return spec;
  }
  static std::string schema(const Limits&) { return R"("$ref":"#/$defs/step")"; }
};

namespace job {
namespace {

// Windows writes this. yaml-cpp reads it too, but then its positions are not those of the file's bytes.
std::string from_utf16(const std::string& bytes, const std::filesystem::path& file) {
  std::string utf8;
  if (!recode(bytes, "UTF-16", [&](std::string_view block) { utf8 += block; }))
    throw UsageError(file.string(), " is not valid UTF-16; save it as UTF-8");
  return utf8;
}

std::string read_job_file(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) throw UsageError(system_error("cannot read the job ", file.string()).what());
  if (std::filesystem::is_directory(file)) throw UsageError(file.string(), " is a folder, not a job file");
  std::string yaml;
  std::array<char, 1 << 16> block{};
  while (in.read(block.data(), block.size()).gcount() > 0) {
    yaml.append(block.data(), static_cast<size_t>(in.gcount()));
    if (yaml.size() > most_job_bytes)
      throw UsageError(file.string(), " is larger than the limit of ", most_job_bytes, " bytes for a job");
  }
  return yaml.starts_with("\xFF\xFE") || yaml.starts_with("\xFE\xFF") ? from_utf16(yaml, file) : yaml;
}

std::string as_json(Node node) {
  if (node.kind() == WL_NULL) return "null";
  if (node.kind() == WL_BOOL) return node.raw()->number != 0 ? "true" : "false";
  if (node.kind() == WL_INTEGER) return text(node.whole().value_or(0));
  if (node.is_scalar()) return detail::json_string(node.str());
  std::vector<std::string> members;
  members.reserve(node.size());
  for (size_t i = 0; i < node.size(); ++i) {
    members.push_back((node.is_map() ? detail::json_string(node.key(i).str()) + ":" : "") + as_json(node.item(i)));
  }
  return node.is_map() ? "{" + joined(members) + "}" : "[" + joined(members) + "]";
}

// `steps:` or `inputs:` with nothing under it means none.
void drop_empty_sections(Value& root) {
  for (size_t i = root.item_values.size(); i-- > 0;) {
    const Node section(root.item_values[i]);
    if (section.kind() != WL_NULL && (section.is_scalar() || section.size() > 0)) continue;
    root.item_values.erase(root.item_values.begin() + static_cast<int64_t>(i));
    root.key_values.erase(root.key_values.begin() + static_cast<int64_t>(i));
  }
  root.link();
}

}  // namespace

void InputSpec::declare(Declaration& d) {
  d.optional("path", path, "A file, a directory, a glob, or a list of them");
  d.optional("files", files, "One-column files to put side by side, as column: path");
  d.optional("values", values, "The column `value`, written out");
  d.optional("format", format, "parquet, arrow, csv, tsv, jsonl or npy, where the extension does not say");
  d.optional("raw", raw, "Reads the file as bare little-endian values of this type");
  d.optional("columns", columns, "The columns to read");
  d.optional("names", names, "New names for the columns, in order");
  d.optional("types", types, "Types for columns, as column: type");
  d.optional("file_column", file_column, "A new column that labels each row's file");
  d.optional("delimiter", delimiter, "The character between cells");
  d.optional("quotes", quotes, "How a quoted cell writes a quote. With none, no cell is quoted",
             one_of({"doubled", "backslash", "none"}));
  d.optional("decimal", decimal, "The decimal mark, '.' or ','. The other one then groups thousands");
  d.optional("header", header, "Whether the first row names the columns");
  d.optional("skip_rows", skip_rows, "The lines to skip at the top", at_least(0));
  d.optional("skip_footer", skip_footer, "The lines to skip at the end", at_least(0));
  d.optional("comment", comment, "Skips the lines that start with this text");
  d.optional("nulls", nulls, "Further cells that mean null");
  d.optional("encoding", encoding, "The text encoding, if not UTF-8");
  d.optional("date_format", date_format, "How dates are written, as for strptime");
}

void Sections::declare(Declaration& d) {
  d.summary("A Warpline job");
  d.optional("name", name, "Names the report. The default is the file's stem");
  d.optional("params", params, "Defaults for ${name}, which --set overrides");
  d.optional("plugin_path", plugin_path, "Folders of further plugins");
  d.optional("inputs", inputs, "The tables to read, by name");
  d.optional("steps", steps, "The plugins to run, in order");
  d.required("outputs", outputs, "The tables to write, as table: path. `result` is the last step's");
}

Job::Job(const std::filesystem::path& job_file, const std::vector<Setting>& settings, Snapshot earlier)
    : file(job_file),
      diagnostics(job_file.string()),
      snapshot(std::move(earlier)),
      document_(snapshot.yaml ? *snapshot.yaml : snapshot.yaml.emplace(read_job_file(job_file)), diagnostics) {
  drop_empty_sections(document_.root());
  const size_t earlier_errors = diagnostics.count();
  apply_parameters(document_, settings, diagnostics);
  Declaration::read(document_.node(), static_cast<Sections&>(*this),
                    [&](const JobError& error) { diagnostics.add(error); });
  if (params && !params.is_map()) diagnostics.add(params, "params: expected entries of the form name: value");
  if (name.find('/') != std::string::npos)
    diagnostics.add(document_.node().find("name"), "a job's name cannot hold a /");
  if (name.empty()) name = file.stem().string();
  if (diagnostics.count() > earlier_errors) diagnostics.throw_if_any();
}

std::filesystem::path Job::base_of(Node path) const {
  return value_of(path).starts_with_set_value ? std::filesystem::path() : file.parent_path();
}

std::string Job::resolved() const { return as_json(document_.node()); }

std::string Job::schema() { return "{" + Declaration::schema<Sections>() + "}"; }

}  // namespace job
}  // namespace warpline
