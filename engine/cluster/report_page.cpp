#include "cluster/report_page.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>

#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::cluster {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --faint: light-dark(#5b6470, #a3acb8); }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; }
h1, h2, p, td { overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin: 2em 0 .2em; }
p { margin: .2em 0 .8em; }
section { overflow-x: auto; }
table { width: 100%; min-width: 720px; border-collapse: collapse; table-layout: fixed; }
td, th { padding: .3em .6em; border-bottom: 1px solid var(--line); text-align: left; }
th, small, .facts { color: var(--faint); font-weight: normal; }
small { display: block; }
a { color: inherit; }
th:first-child { width: 24%; }
th:last-child { width: 46%; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.axis { display: flex; justify-content: space-between; }
.track { position: relative; height: 16px; background: #8881; }
.track i { position: absolute; height: 100%; min-width: 1px; }
.key i { display: inline-block; width: .8em; height: .8em; margin: 0 .3em 0 1em; }
.key i:first-child { margin-left: 0; }
.start { background: #999; } .read { background: #56b4e9; } .step { background: #009e73; } .write { background: #e69f00; }
.problem { color: light-dark(#b3261e, #ff8a80); font-weight: 600; white-space: pre-wrap; }
svg { display: block; width: 100%; height: 80px; background: #8881; fill: #8a6fd1; }
</style>
)";

constexpr std::string_view key = R"(<p class="key"><i class="start"></i>start<i class="read"></i>read)"
                                 R"(<i class="step"></i>step<i class="write"></i>write</p>)";

// Charts are drawn to this many columns, so that a million batches make a page no larger than a thousand do.
constexpr size_t chart_columns = 1000;

// Every text from a report passes through here.
std::string escaped(std::string_view words) {
  std::string html;
  for (const char c : words) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    html += is_markup ? std::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string duration(double ms) {
  if (ms < 1e3) return std::format("{:.{}f} ms", ms, ms < 10 ? 2 : 0);
  return ms < 120e3 ? std::format("{:.2f} s", ms / 1e3) : std::format("{:.1f} min", ms / 60e3);
}

std::string bytes(int64_t count) { return in_units(static_cast<double>(count)); }

// Places a run's times on a chart.
struct Axis {
  double length_ms;
  double offset_ms = 0;  // of the run's start

  size_t column(double ms) const {
    const double fraction = std::clamp((offset_ms + ms) / std::max(length_ms, 1e-3), 0.0, 1.0);
    return std::min(static_cast<size_t>(fraction * chart_columns), chart_columns - 1);
  }

  std::string heading() const {
    return std::format(R"(<th><div class="axis"><span>0</span><span>{}</span><span>{}</span></div></th>)",
                       duration(length_ms / 2), duration(length_ms));
  }
};

// Each column takes the colour of the stage that spent longest in it.
std::string track(std::span<const RunRecord::Stage> stages, const Axis& axis) {
  std::vector<const RunRecord::Stage*> owners(chart_columns);
  std::vector<double> longest(chart_columns);
  for (const RunRecord::Stage& stage : stages) {
    std::vector<double> spent(chart_columns);
    for (const RunRecord::Span& span : stage.spans) {
      const size_t first = axis.column(span.start_ms), last = axis.column(span.start_ms + span.wall_ms);
      for (size_t at = first; at <= last; ++at) {
        spent[at] += span.wall_ms / static_cast<double>(last - first + 1);
        if (spent[at] > longest[at]) std::tie(owners[at], longest[at]) = std::pair(&stage, spent[at]);
      }
    }
  }
  std::string html = R"(<td><div class="track">)";
  const auto percent = [](size_t columns) { return 100.0 * static_cast<double>(columns) / chart_columns; };
  for (size_t first = 0, end = 0; first < chart_columns; first = end) {
    while (end < chart_columns && owners[end] == owners[first]) ++end;
    if (const RunRecord::Stage* stage = owners[first]) {
      html += std::format(R"(<i class="{0}" style="left:{1:.1f}%;width:{2:.1f}%" title="{0} {3}"></i>)",
                          stage->kind, percent(first), percent(end - first), escaped(stage->name));
    }
  }
  return html + "</div></td>";
}

// A report has what the pool held at the end of each stretch of work. Its peak may lie between two.
std::string memory_row(const RunRecord& run, const Axis& axis) {
  std::multimap<double, int64_t> samples;
  for (const RunRecord::Stage& stage : run.stages) {
    for (const RunRecord::Span& span : stage.spans) {
      if (span.wall_ms > 0) samples.emplace(span.start_ms + span.wall_ms, span.held_bytes);
    }
  }
  const auto height = [&](int64_t held) {
    return 100 * static_cast<double>(held) / static_cast<double>(std::max<int64_t>(run.peak_bytes, 1));
  };
  std::string outline = "M0 100";
  int64_t held = 0;
  for (auto sample = samples.begin(); sample != samples.end();) {
    const size_t at = axis.column(sample->first);
    int64_t most = 0;
    for (; sample != samples.end() && axis.column(sample->first) == at; ++sample)
      most = std::max(most, held = sample->second);
    outline += std::format("H{}V{:.1f}h1V{:.1f}", at, 100 - height(most), 100 - height(held));
  }
  return std::format(
      R"(<tr><td colspan="4">Memory held after each stage<small>The top is the pool's peak, {}{}</small></td>)"
      R"(<td><svg role="img" aria-label="Memory over time" viewBox="0 0 {} 100" preserveAspectRatio="none">)"
      R"(<path d="{}H{}V100Z"/></svg></td></tr>)",
      bytes(run.peak_bytes), run.limit_bytes > 0 ? ", of " + bytes(run.limit_bytes) + " allowed" : "",
      chart_columns, outline, chart_columns);
}

std::string number_cells(std::initializer_list<std::string> values, const char* tag = "td") {
  std::string html;
  for (const std::string& value : values) html += std::format(R"(<{0} class="number">{1}</{0}>)", tag, value);
  return html;
}

std::string status(const RunRecord& run) {
  return run.status == "ok" ? "ok" : R"(<span class="problem">)" + escaped(run.status) + "</span>";
}

std::string stage_row(const RunRecord::Stage& stage, const Axis& axis) {
  std::string notes = stage.name.starts_with(stage.detail) ? "" : "<small>" + escaped(stage.detail) + "</small>";
  for (const auto& [what, count] : stage.left_out) {
    if (count > 0) notes += text("<small>", with_commas(count), " ", escaped(what), "</small>");
  }
  const auto counted = [&](int64_t count) { return stage.kind == "start" ? "" : with_commas(count); };
  return text("<tr><td>", stage.kind, " <b>", escaped(stage.name), "</b>", notes, "</td>",
              number_cells({counted(stage.rows), counted(stage.batches), duration(stage.ms)}),
              track({&stage, 1}, axis), "</tr>\n");
}

std::string run_section(const RunRecord& run, size_t number, const std::string& label) {
  std::vector<std::string> facts{text(status(run), " in ", duration(run.wall_ms))};
  for (const auto& [name, value] : {std::pair{"device ", run.device},
                                    {"", run.hardware},
                                    {"host ", run.host},
                                    {"Slurm job ", run.slurm_job},
                                    {"started ", run.started}}) {
    if (!value.empty()) facts.push_back(name + escaped(value));
  }
  const Axis axis{run.wall_ms};
  std::string html = text(R"(<section id="run-)", number, R"("><h2>)", escaped(label), R"(</h2><p class="facts">)",
                          joined(facts, " &middot; "), "</p>\n");
  if (!run.error.empty()) html += R"(<p class="problem">)" + escaped(run.error) + "</p>\n";
  html +=
      "<table><tr><th>Stage</th>" + number_cells({"Rows", "Batches", "Time"}, "th") + axis.heading() + "</tr>\n";
  for (const RunRecord::Stage& stage : run.stages) html += stage_row(stage, axis);
  return html + memory_row(run, axis) + "</table></section>\n";
}

// From their own starts, runs show which was slow. On one clock, they show the time lost in the queue.
std::string side_by_side(const std::vector<RunRecord>& runs, const std::vector<std::string>& labels) {
  double origin = INFINITY, length = 0;
  for (const RunRecord& run : runs) origin = std::min(origin, run.start_ms.value_or(origin));
  const auto offset = [&](const RunRecord& run) { return run.start_ms ? *run.start_ms - origin : 0; };
  for (const RunRecord& run : runs) length = std::max(length, offset(run) + run.wall_ms);
  const double longest = std::ranges::max_element(runs, {}, &RunRecord::wall_ms)->wall_ms;

  const auto table = [&](const char* title, double length_ms, bool on_one_clock) {
    std::string html =
        text("<section><h2>", title, "</h2><table><tr><th>Run</th>",
             number_cells({"Status", "Pool peak", "Time"}, "th"), Axis{length_ms}.heading(), "</tr>\n");
    for (size_t i = 0; i < runs.size(); ++i) {
      const RunRecord& run = runs[i];
      html += text(R"(<tr><td><a href="#run-)", i, R"(">)", escaped(labels[i]), "</a></td>",
                   number_cells({status(run), bytes(run.peak_bytes), duration(run.wall_ms)}),
                   track(run.stages, {length_ms, on_one_clock ? offset(run) : 0}), "</tr>\n");
    }
    return html + "</table></section>\n";
  };
  return table("Side by side, each from its own start", longest, false) + table("On one clock", length, true);
}

// A report's file name, or its path where another has that name.
std::vector<std::string> labels_of(const std::vector<RunRecord>& runs) {
  std::map<std::string, int> uses;
  for (const RunRecord& run : runs) ++uses[run.file.filename()];
  std::vector<std::string> labels;
  for (const RunRecord& run : runs) {
    constexpr std::string_view suffix = ".report.json";
    std::string& label = labels.emplace_back(uses[run.file.filename()] > 1 ? run.file : run.file.filename());
    if (label.size() > suffix.size() && label.ends_with(suffix)) label.resize(label.size() - suffix.size());
  }
  return labels;
}

}  // namespace

std::string report_page(const std::vector<RunRecord>& runs) {
  const bool is_one_job = std::ranges::count(runs, runs[0].name, &RunRecord::name) == std::ssize(runs);
  const std::string title = is_one_job && !runs[0].name.empty() ? escaped(runs[0].name) : "Warpline runs";
  const std::vector<std::string> labels = labels_of(runs);
  std::string html = text(head, "<title>", title, "</title>\n<h1>", title, "</h1>\n", key, "\n");
  if (runs.size() > 1) html += side_by_side(runs, labels);
  for (size_t i = 0; i < runs.size(); ++i) html += run_section(runs[i], i, labels[i]);
  return html + "</html>\n";
}

}  // namespace warpline::cluster
