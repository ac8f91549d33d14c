#include <format>

#include "base/words.hpp"
#include "cli/command.hpp"

namespace warpline::cli {
namespace {

std::string streaming_words(const plan::JobPlan& plan, size_t step) {
  const auto holds_step = [&](const plan::Chain& chain) { return std::ranges::count(chain.steps, step) > 0; };
  if (std::ranges::none_of(plan.chains, holds_step)) return "needs its whole input in memory";
  return plan.steps[step]->split == Split::mergeable ? "streams, merging its batches" : "streams";
}

std::string heading(const plan::JobPlan& plan, size_t index) {
  const plan::TablePlan& table = plan.tables[index];
  if (table.dataset) {
    const size_t files = table.dataset->files().size();
    return text("input ", printable(table.name), ": ", with_commas(table.dataset->rows()), " rows in ", files,
                files == 1 ? " file" : " files");
  }
  const size_t number = index - plan.input_count;
  const plan::Step& step = *plan.steps[number];
  std::vector<std::string> sources;
  for (const size_t source : step.tables) {
    if (source != plan::Step::no_table) sources.push_back(printable(plan.tables[source].name));
  }
  const int devices = step.plugin.entry->devices;
  return text("step ", printable(step.name), ": ", step.plugin.entry->name,
              sources.empty() ? "" : " of " + joined(sources), "; ",
              sources.empty() && step.split != Split::source ? "has no input" : streaming_words(plan, number),
              devices == WL_GPU   ? "; needs a GPU"
              : devices == WL_CPU ? "; runs only on the CPU"
                                  : "");
}

std::string describe(const plan::JobPlan& plan, size_t index) {
  const plan::TablePlan& table = plan.tables[index];
  size_t width = 0;
  for (const Field& field : table.schema) width = std::max(width, printable(field.name).size());
  std::string words = heading(plan, index) + "\n";
  for (size_t i = 0; i < table.schema.width(); ++i) {
    const Field& field = table.schema.fields[i];
    const char* unused = table.dataset ? "  (not read)" : "  (not kept)";
    words += std::format("  {:{}}  {}{}\n", printable(field.name), width, printable(field.type.name(), 200),
                         table.needed[i] ? "" : unused);
  }
  for (const size_t output : table.outputs)
    words += text("  -> ", printable(plan.outputs[output].path.string(), 400), "\n");
  return words;
}

}  // namespace

int check_command(const Words& words) {
  const auto values = parse(words, "check JOB [OPTIONS]", run_options(), {{"job"}});
  if (!values) return 0;
  const runtime::RunOptions options = read_run_options(*values);
  job::Job job(options.job, options.settings);
  const plan::JobPlan plan(job, options);
  for (size_t table = 0; table < plan.tables.size(); ++table) print(describe(plan, table));
  return 0;
}

}  // namespace warpline::cli
