// `warpline report`, on the reports of real runs.
#include "support/command.hpp"

namespace warpline::testing {
namespace {

constexpr const char* job = R"(
name: ${name}
params: {name: plain, step: tens, divisor: 1}
inputs: {numbers: {values: [1, 2, null, 40]}}
steps:
  - plugin: filter
    name: ${step}
    where: value // ${divisor} > 10
outputs: {result: out.csv}
)";

int occurrences(const std::string& whole, std::string_view part) {
  int count = 0;
  for (size_t at = whole.find(part); at != std::string::npos; at = whole.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("a page shows a run's stages, memory and what was left out") {
  const Folder folder;
  REQUIRE_RUNS(folder.run(job));
  REQUIRE_RUNS(folder.warpline({"report", "plain.report.json"}));
  const std::string page = folder.read("plain.report.html");
  for (const char* part : {"<h1>plain</h1>", "read <b>numbers</b>", "step <b>tens</b>", "write <b>tens</b>",
                           "title=\"step tens\"", "<small>1 rows whose filter was null", "<svg"}) {
    CHECK_MESSAGE(occurrences(page, part) == 1, part);
  }
  for (const char* part : {"<script", "src=", "http:", "https:", "Side by side"})
    CHECK_MESSAGE(occurrences(page, part) == 0, part);
}

TEST_CASE("runs stand side by side, failed ones too") {
  const Folder folder;
  REQUIRE_RUNS(folder.run(job, {"--report=a/r.json"}));
  CHECK_REFUSED(folder.run(job, {"--report=b/r.json", "--set=divisor=0"}), 1, "zero");
  const Outcome page = folder.warpline({"report", "a/r.json", "b/r.json", "--output", "-"});
  REQUIRE_MESSAGE(page.status == 0, page.err);
  for (const char* part : {"Side by side", "On one clock", "<h2>a/r.json</h2>", "<h2>b/r.json</h2>", "zero"})
    CHECK_MESSAGE(occurrences(page.out, part) == 1, part);
  CHECK(occurrences(page.out, ">failed<") == 3);
}

TEST_CASE("every text in a report stays text") {
  const Folder folder;
  REQUIRE_RUNS(folder.run(job));
  const std::string markup = R"("'><img src=x>&)";
  Json flat = folder.json("plain.report.json").flatten();
  for (const auto& [place, value] : flat.items()) {
    if (value.is_string() && !place.ends_with("/stage")) value = markup;
  }
  Json report = flat.unflatten();
  report["error"] = report["slurm"]["job_id"] = markup;
  report["steps"][0]["left_out"][markup] = 1;
  folder.write(markup, report.dump());
  const Outcome page = folder.warpline({"report", markup, markup, "-o", "-"});
  REQUIRE_MESSAGE(page.status == 0, page.err);
  CHECK(occurrences(page.out, "<img") == 0);
  CHECK(occurrences(page.out, "title=\"step &#34;&#39;&#62;&#60;img src=x&#62;&#38;\"") >= 2);
}

TEST_CASE("a page stays small however many batches there were") {
  const Folder folder;
  REQUIRE_RUNS(folder.run(job));
  Json report = folder.json("plain.report.json");
  constexpr int batches = 20'000;
  report["wall_ms"] = batches;
  for (int i = 0; i < batches; ++i)
    report["timeline"].push_back(
        {{"stage", "step"}, {"name", "tens"}, {"start_ms", i}, {"wall_ms", 0.5}, {"held_bytes", 8}});
  REQUIRE_RUNS(folder.write("long.json", report.dump()).warpline({"report", "long.json"}));
  CHECK(folder.read("long.html").size() < 50'000);
}

TEST_CASE("what is not a report is refused by name") {
  const Folder folder;
  REQUIRE_RUNS(folder.run(job));
  folder.write("other.json", R"({"status": 3})");
  CHECK_REFUSED(folder.warpline({"report"}), 2, "usage");
  CHECK_REFUSED(folder.warpline({"report", "none.json"}), 2, "cannot read the report none.json");
  CHECK_REFUSED(folder.warpline({"report", "job.yaml"}), 2, "job.yaml is not a run's report");
  CHECK_REFUSED(folder.warpline({"report", "other.json"}), 2, "other.json is not a run's report");
  CHECK_REFUSED(folder.warpline({"report", "plain.report.json", "-o", "./plain.report.json"}), 2, "would replace");
}

}  // namespace
}  // namespace warpline::testing
