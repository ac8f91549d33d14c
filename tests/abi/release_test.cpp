// Plugins and reports of the release 459c9b5 work with this engine.
#include "support/command.hpp"

namespace warpline::testing {
namespace {

std::string make_job(int64_t row_count, const std::string& steps) {
  return text("plugin_path: ", (plan::install_prefix() / "tests/released_plugin").string(),
              "\nsteps:\n- {plugin: generate, rows: ", row_count, ", columns: {x: {sequence: 0}}}\n", steps,
              "outputs: {result: '-'}\n");
}

TEST_CASE("a plugin of the released SDK loads and streams") {
  const Folder directory;
  const std::string job =
      make_job(1'000'000, "- {plugin: countdown, row: x}\n- {plugin: segmented_reduce, compute: {s: sum(x)}}\n");
  CHECK_EQ(directory.run(job, {"--memory-limit=4MiB"}).out, "s\n-499999500000\n");
  CHECK_GT(directory.json("job.report.json")["steps"][1]["batches"], 1);
}

TEST_CASE("a sort orders a sorted column whose values a plugin has replaced") {
  const std::string sort = "- {plugin: sort, by: x}\n";
  CHECK_EQ(Folder().run(make_job(3, sort + "- {plugin: countdown, row: x}\n" + sort)).out, "x\n-2\n-1\n0\n");
}

TEST_CASE("a report of the release opens") {
  const Outcome page = Folder().warpline({"report", source_folder() / "tests/abi/report-459c9b5.json", "-o", "-"});
  REQUIRE_RUNS(page);
  for (const char* part : {"<h1>demo</h1>", "step <b>segmented_scan#2</b>", "out/walks.parquet", "100,000"})
    CHECK_MESSAGE(page.out.find(part) != std::string::npos, part);
}

}  // namespace
}  // namespace warpline::testing
