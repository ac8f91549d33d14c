#include "plan/plan.hpp"

#include <sys/stat.h>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "plan/inputs.hpp"
#include "plan/untyped_columns.hpp"

namespace warpline::plan {
namespace fs = std::filesystem;
namespace {

std::vector<fs::path> plugin_folders(const job::Job& job, const PlanOptions& options) {
  std::vector<fs::path> folders = options.plugin_path;
  for (const Text& folder : job.plugin_path) folders.push_back(job.base_of(folder) / folder.str());
  return folders;
}

fs::path get_output_path(const job::Job& job, const Text& written, const PlanOptions& options) {
  if (written.str() == "-") return "-";
  const bool follows_option = options.output_dir && !job::value_of(written).starts_with_set_value;
  return (follows_option ? *options.output_dir : job.base_of(written)) / written.str();
}

}  // namespace

fs::path get_report_path(const job::Job& job, const PlanOptions& options) {
  const auto first_file =
      std::ranges::find_if(job.outputs, [](const auto& output) { return output.value.str() != "-"; });
  const fs::path directory = first_file != job.outputs.end()
                                 ? get_output_path(job, first_file->value, options).parent_path()
                                 : options.output_dir.value_or(job.file.parent_path());
  return options.report.value_or(directory / (job.name + ".report.json"));
}

std::string identity_of(const fs::path& path) {
  struct stat status{};
  if (path == "-") return "-";
  if (stat(path.c_str(), &status) == 0) return text(status.st_dev, ":", status.st_ino);
  std::error_code unreadable;
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path), unreadable);
  return unreadable ? fs::absolute(path).lexically_normal() : canonical;
}

std::vector<size_t> TablePlan::needed_columns() const {
  std::vector<size_t> columns;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) columns.push_back(i);
  }
  return columns;
}

int64_t TablePlan::bytes(io::Pieces pieces) const {
  int64_t total = 0;
  const std::vector<size_t> columns = needed_columns();
  for (const io::Dataset::Piece& piece : pieces) total += dataset ? dataset->bytes(piece, columns) : 0;
  return total;
}

std::vector<fs::path> TablePlan::input_files() const {
  std::vector<fs::path> paths;
  if (!dataset) return paths;
  for (const io::DataFile& file : dataset->files()) {
    if (file.beside.empty()) paths.push_back(file.path);
    paths.insert(paths.end(), file.beside.begin(), file.beside.end());
  }
  return paths;
}

JobPlan::JobPlan(job::Job& job, const PlanOptions& options)
    : catalog(plugin_folders(job, options)), input_count(job.inputs.size()) {
  for (const Entry<job::InputSpec>& input : job.inputs) plan_input(job, input);
  for (const job::StepSpec& step : job.steps) plan_step(job, step);
  for (const Entry<Text>& output : job.outputs) plan_output(job, output, options);
  job.diagnostics.throw_if_any();
  check_paths(job, options);
  job.diagnostics.throw_if_any();
  prune_columns();
  check_input_columns(job);
  job.diagnostics.throw_if_any();
  find_chains();
}

void JobPlan::add_table(Node where, const std::string& name, job::Diagnostics& diagnostics) {
  if (where && std::ranges::count(tables, name, &TablePlan::name) > 0)
    diagnostics.add(where, text("the table name '", name, "' is used twice"));
  tables.push_back({.name = name, .is_broken = true});
}

void JobPlan::set_schema(TablePlan& table, const Schema& schema) {
  table.schema = schema;
  table.is_broken = false;
  for (size_t i = 0; i < schema.width(); ++i) {
    Field& field = table.schema.fields[i];
    std::set<Origin> origins;
    if (table.dataset) origins.insert({tables.size() - 1, i});
    for (const int64_t source : field.sources) {
      const std::set<Origin>& carried = origins_.at(static_cast<size_t>(source));
      origins.insert(carried.begin(), carried.end());
    }
    field.sources = {std::ssize(origins_)};
    origins_.push_back(std::move(origins));
  }
}

std::string JobPlan::find_ambiguity(int64_t id) {
  for (const Origin& origin : origins_.at(static_cast<size_t>(id))) {
    const auto [entry, is_new] = ambiguities_.try_emplace(origin);
    if (is_new) entry->second = tables[origin.table].dataset->find_ambiguity(origin.column);
    if (!entry->second.empty()) return entry->second;
  }
  return "";
}

bool JobPlan::is_untyped(const Field& field) const {
  if (field.sources.size() != 1 || field.type.is_list || !field.type.is_coded()) return false;
  const std::set<Origin>& origins = origins_.at(static_cast<size_t>(field.sources[0]));
  return !origins.empty() && std::ranges::all_of(origins, [&](const Origin& origin) {
    const TablePlan& input = tables[origin.table];
    return input.dataset->is_untyped(origin.column) && input.schema.fields[origin.column].type == field.type;
  });
}

io::AnnotationPtr JobPlan::find_annotation(const Field& field) const {
  std::optional<io::AnnotationPtr> common;
  for (const auto [table, column] : origins_.at(static_cast<size_t>(field.sources[0]))) {
    if (tables[table].schema.fields[column].type.element() != field.type.element()) return nullptr;
    const io::AnnotationPtr annotation = tables[table].dataset->get_annotation(column);
    common = io::intersect_annotations(common.value_or(annotation), annotation);
  }
  return common.value_or(nullptr);
}

size_t JobPlan::find_table(const std::string& name) const {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TablePlan& table : tables) names.push_back(table.name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error("unknown table '", name, "'", suggestion(name, names));
  return static_cast<size_t>(found - names.begin());
}

void JobPlan::plan_input(job::Job& job, const Entry<job::InputSpec>& input) {
  add_table(input.key, input.name(), job.diagnostics);
  try {
    set_schema(tables.back(), tables.back().dataset.emplace(open_input(job, input.value)).schema());
  } catch (const JobError& error) {
    job.diagnostics.add(error);
  }
}

void JobPlan::plan_step(job::Job& job, const job::StepSpec& spec) {
  AssignedTypes assigned_types;
  const auto table_named = [&](const char* name) {
    if (name == nullptr && !spec.input && tables.empty())
      throw Error(spec.plugin.str(), " needs an input, and the job has none");
    const size_t usual = steps.empty() ? 0 : tables.size() - 1;
    const size_t index = name != nullptr ? find_table(name) : spec.input ? find_table(spec.input.str()) : usual;
    if (tables[index].is_broken) throw Reported{};
    Schema schema = tables[index].schema;
    for (const auto& [key, type] : assigned_types) {
      if (key.first == index) schema.fields[key.second].type = type;
    }
    return std::pair(index, std::move(schema));
  };
  const Scope scope{table_named, [&](int64_t id) { return find_ambiguity(id); },
                    [&](const Field& field) { return is_untyped(field); }};
  const std::string name = spec.name ? spec.name.str() : text(spec.plugin.str(), "#", steps.size() + 1);
  std::unique_ptr<Step> step;
  try {
    const Plugin& plugin = catalog.find(spec.plugin.str());
    job::Diagnostics trial("");
    step = std::make_unique<Step>(name, spec.node, plugin, scope, trial);
    if (!step->is_planned()) {
      assigned_types = infer_column_types(
          *step, [&](size_t table) -> const Schema& { return tables[table].schema; }, scope,
          [&](const AssignedTypes& types) {
            assigned_types = types;
            job::Diagnostics errors("");
            const Step candidate(name, spec.node, plugin, scope, errors);
            return errors.count();
          });
      step = std::make_unique<Step>(name, spec.node, plugin, scope, job.diagnostics);
      step->assigned_types = assigned_types;
    }
  } catch (const Error& error) {
    job.diagnostics.add(spec.plugin, error.what());
  }
  add_table(spec.name, name, job.diagnostics);
  if (step && step->is_planned()) {
    if (spec.input && step->tables[0] == Step::no_table)
      job.diagnostics.add(spec.input, text(spec.plugin.str(), " takes no `input`"));
    set_schema(tables.back(), step->output);
    for (const size_t table : step->tables) {
      if (table != Step::no_table) tables[table].readers.push_back(steps.size());
    }
  } else if (job.diagnostics.count() == 0) {
    job.diagnostics.add(spec.node, "the plugin refused this step without saying why");
  }
  steps.push_back(std::move(step));
}

void JobPlan::plan_output(job::Job& job, const Entry<Text>& output, const PlanOptions& options) {
  Node place = output.key;
  try {
    if (tables.empty()) throw Error("the job has neither inputs nor steps");
    const size_t last = steps.empty() ? 0 : tables.size() - 1;
    const auto named_result = std::ranges::find(tables, "result", &TablePlan::name);
    if (output.name() == "result" && named_result != tables.end() && &*named_result != &tables[last]) {
      throw Error("`result` means the last step's table, but another table has that name");
    }
    const size_t table = output.name() == "result" ? last : find_table(output.name());
    place = output.value;
    const fs::path path = get_output_path(job, output.value, options);
    const io::Format format = path == "-" ? io::Format::csv : io::format_of(path);
    io::require_writable(format, tables[table].schema);
    tables[table].outputs.push_back(outputs.size());
    outputs.push_back({table, path, format});
    for (const Field& field : tables[table].schema) outputs.back().annotations.push_back(find_annotation(field));
  } catch (const Error& error) {
    job.diagnostics.add(place,
                        text(place.raw() == output.value.raw() ? output.value.str() + ": " : "", error.what()));
  }
}

void JobPlan::check_paths(job::Job& job, const PlanOptions& options) {
  std::map<std::string, std::string> taken{{identity_of(job.file), "the job file"}};
  for (const TablePlan& table : tables) {
    for (const fs::path& path : table.input_files())
      taken.emplace(identity_of(path), "the input '" + table.name + "'");
  }
  const auto claim = [&](const fs::path& path, const std::string& role) {
    const auto [earlier, is_new] = taken.emplace(identity_of(path), role);
    return is_new ? "" : text(role, " ", path.string(), " is also ", earlier->second);
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string clash = claim(outputs[i].path, "the output '" + job.outputs[i].name() + "'");
    if (!clash.empty()) job.diagnostics.add(job.outputs[i].value, clash);
  }
  report_path = get_report_path(job, options);
  for (const std::string& clash :
       {claim(report_path, "the report"), options.trace ? claim(*options.trace, "the trace") : ""}) {
    if (!clash.empty()) throw UsageError(clash);
  }
}

// Works backwards: a column is needed if it is written, read by a step, or carried into one that is needed.
void JobPlan::prune_columns() {
  std::set<int64_t> needed;
  for (size_t index = tables.size(); index-- > 0;) {
    TablePlan& table = tables[index];
    const Step* step = index >= input_count ? steps[index - input_count].get() : nullptr;
    if (step != nullptr) needed.insert(step->reads.begin(), step->reads.end());
    for (size_t i = 0; i < table.schema.width(); ++i) {
      const Field& field = table.schema.fields[i];
      table.needed.push_back(!table.outputs.empty() || needed.contains(field.sources[0]));
      if (!table.needed[i]) continue;
      if (step != nullptr)
        needed.insert(step->output.fields[i].sources.begin(), step->output.fields[i].sources.end());
    }
  }
}

// Only a column that the job reads can refuse its file.
void JobPlan::check_input_columns(job::Job& job) const {
  for (size_t table = 0; table < input_count; ++table) {
    for (const size_t column : tables[table].needed_columns()) {
      const std::string error = tables[table].dataset->find_read_error(column);
      if (error.empty()) continue;
      job.diagnostics.add(
          job.inputs[table].value.place,
          text("the column '", tables[table].schema.fields[column].name, "' cannot be read: ", error));
      break;
    }
  }
}

bool JobPlan::takes_batches(size_t step, size_t table) const {
  const Step& reader = *steps[step];
  return (reader.split == Split::row_by_row || reader.split == Split::mergeable) && reader.tables[0] == table &&
         std::ranges::count(reader.tables, table) == 1;
}

Chain JobPlan::extended(Chain chain) const {
  while (!merges(chain)) {
    const std::vector<size_t>& readers = tables[last_table(chain)].readers;
    if (readers.size() != 1 || !takes_batches(readers[0], last_table(chain))) break;
    chain.steps.push_back(readers[0]);
  }
  return chain;
}

bool JobPlan::is_read_in_passes(size_t table) const {
  const TablePlan& input = tables[table];
  return table < input_count && input.readers.size() > 1 && input.outputs.empty() &&
         std::ranges::all_of(input.readers, [&](size_t step) { return takes_batches(step, table); });
}

void JobPlan::find_chains() {
  for (size_t first = 0; first < tables.size(); ++first) {
    if (is_read_in_passes(first)) {
      for (const size_t reader : tables[first].readers) chains.push_back(extended({first, {reader}}));
      continue;
    }
    const bool is_source = first >= input_count && steps[first - input_count]->split == Split::source;
    if (first >= input_count && !is_source) continue;
    const Chain chain = extended({first, is_source ? std::vector{first - input_count} : std::vector<size_t>{}});
    const bool only_written =
        tables[last_table(chain)].readers.empty() && !tables[last_table(chain)].outputs.empty();
    if (only_written || chain.steps.size() > (is_source ? 1 : 0)) chains.push_back(chain);
  }
}

int64_t JobPlan::first_bytes(const Chain& chain) const {
  if (chain.first_table < input_count) return tables[chain.first_table].bytes();
  const Step& source = *steps[chain.steps[0]];
  return source.plugin.entry->source_bytes(source.instance());
}

int64_t JobPlan::input_bytes() const {
  int64_t bytes = 0;
  for (const TablePlan& table : tables) bytes += table.bytes();
  return bytes;
}

double JobPlan::cpu_seconds() const {
  // A step's result is taken to be as large as its input, unless it merges.
  std::vector<double> values;
  values.reserve(tables.size());
  for (size_t i = 0; i < input_count; ++i)
    values.push_back(static_cast<double>(tables[i].bytes()) / bytes_per_value);
  double seconds = 0;
  for (const auto& step : steps) {
    double in = static_cast<double>(step->plugin.entry->source_bytes(step->instance())) / bytes_per_value;
    for (const size_t table : step->tables) in += table != Step::no_table ? values[table] : 0;
    seconds += step->plugin.entry->work(step->instance(), in);
    values.push_back(step->split == Split::mergeable ? in / 100 : in);
  }
  return seconds;
}

}  // namespace warpline::plan
