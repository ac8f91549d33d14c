// Benchmarks keyed_combine, grouping, sorts and joins against a baseline of a CUB radix sort and one pass over its
// result.
#include "baselines.hpp"
#include "support/bench.hpp"

namespace warpline::bench {
namespace {

std::string format_baseline_time(const Bench& bench, const std::function<void()>& baseline) {
  return bench.on_gpu() ? std::format("{:10.2f}", bench.time_work(baseline)) : "";
}

// Returns two int32 keys, which span most of their range and are distinct for ids below 2^27, and a float32 value.
Table add_key_pair(const Bench& bench, const Table& ids, bool is_sorted) {
  const Table keys = bench.workbench.run(
      "{plugin: map, compute: {a: int32(id * 2654435761 % 4294967291 - 2147483648), b: int32(id * 2246822519 % "
      "4294967279 - 2147483648)}}",
      ids);
  return is_sorted ? bench.workbench.run("{plugin: sort, by: [a, b]}", keys.only({"a", "b", "v"}))
                   : keys.only({"a", "b", "v"});
}

Table generate_ids(const Bench& bench, int64_t rows, const std::string& column_spec, bool is_skewed = false) {
  const Table table =
      bench.generate_table(rows, text("{id: ", column_spec, ", v: {uniform: [0, 1], type: float32}}"));
  return is_skewed ? bench.workbench.run("{plugin: map, compute: {id: 'if(v < 0.5, 7, id)'}}", table) : table;
}

void run_combine(const Bench& bench) {
  const std::string step = "{plugin: keyed_combine, lookup: u, keys: [a, b], combine: {v: sum(v)}}";
  print("{:34}{:>10}{:>10}{:>10}{:>14}{:>14}", "lookup rows, order", "combine", "floor", "hot input", "hot lookup",
        bench.on_gpu() ? "CUB" : "");
  std::vector<double> times;
  for (const int log2_lookup : {16, bench.log2_values - 2}) {
    for (const bool is_sorted : {false, true}) {
      const int64_t rows = int64_t{1} << log2_lookup;
      const std::string half_matching = text("{uniform: [0, ", 2 * rows - 1, "]}");
      const auto make_input = [&](bool is_skewed) {
        return add_key_pair(bench, generate_ids(bench, bench.value_count(), half_matching, is_skewed), is_sorted);
      };
      const auto make_lookup = [&](bool is_skewed) {
        return add_key_pair(bench, generate_ids(bench, rows, "{sequence: 0}", is_skewed), is_sorted);
      };
      const Table t = make_input(false), u = make_lookup(false);
      times.push_back(bench.time_step(step, {{"t", t}, {"u", u}}));
      print("{:34}{:10.2f}{:10.2f}{:10.2f}{:14.2f}    {}",
            text("2^", log2_lookup, is_sorted ? ", sorted" : ", random"), times.back(),
            bench.get_roofline_ms(static_cast<double>(16 * t.rows + 12 * rows)),
            bench.time_step(step, {{"t", make_input(true)}, {"u", u}}),
            bench.time_step(step, {{"t", t}, {"u", make_lookup(true)}}),
            format_baseline_time(bench, [&] { baselines::sort_and_search(bench.context(), t, u); }));
    }
  }
  print("geometric mean {:.2f}", geometric_mean(times));
}

void run_groups(const Bench& bench) {
  const Context& context = bench.context();
  const char* baseline_header = bench.on_gpu() ? "       CUB" : "";
  print("{:24}{:>10}{}{:>10}{}{:>10}{}", "groups", "min, max", baseline_header, "sum", baseline_header, "scan",
        baseline_header);
  for (const int64_t group_count : {1, 100, 1'000'000, 100'000'000}) {
    for (const bool is_sorted : {true, false}) {
      Table t = bench.generate_table(
          bench.value_count(),
          text("{k: {uniform: [1, ", group_count, "], type: int32}, v: {uniform: [0, 1], type: float32}}"));
      if (is_sorted) t = bench.workbench.run("{plugin: sort, by: k}", t);
      const auto time_grouped = [&](const char* plugin, const char* compute) {
        return bench.time_step(text("{plugin: segmented_", plugin, ", by: k, compute: ", compute, "}"), {{"t", t}});
      };
      print("{:24}{:10.2f}{}{:10.2f}{}{:10.2f}{}", text(group_count, is_sorted ? ", sorted" : ", shuffled"),
            time_grouped("reduce", "{a: min(v), b: max(v)}"),
            format_baseline_time(bench, [&] { baselines::sort_and_reduce(context, t["k"], t["v"], true); }),
            time_grouped("reduce", "{a: sum(v)}"),
            format_baseline_time(bench, [&] { baselines::sort_and_reduce(context, t["k"], t["v"], false); }),
            time_grouped("scan", "{a: sum(v)}"),
            format_baseline_time(bench, [&] { baselines::sort_and_scan(context, t["k"], t["v"]); }));
    }
  }
}

// Returns a dictionary-encoded text column with these `codes`. The dictionary is unsorted, as when read from a
// file.
Column make_text_column(const Bench& bench, const Column& codes, int64_t distinct_count) {
  std::vector<std::string> strings;
  strings.reserve(distinct_count);
  for (int64_t i = 0; i < distinct_count; ++i)
    strings.push_back(std::format("{:x}", static_cast<uint64_t>(i) * 0x9E3779B97F4A7C15U));
  return bench.context().take(bench.context().column(strings), codes);
}

void run_sort_and_join(const Bench& bench) {
  const Context& context = bench.context();
  const char* baseline_header = bench.on_gpu() ? "       CUB" : "";
  print("{:34}{:>10}{:>10}{}{:>10}{}", "distinct keys", "first 100", "sort", baseline_header, "join",
        baseline_header);
  for (const auto& [distinct_count, is_text] : {std::pair<int64_t, bool>{10'000, false},
                                                {bench.value_count() / 4, false},
                                                {10'000, true},
                                                {1'000'000, true}}) {
    const Table t = bench.generate_table(
        bench.value_count(),
        text("{k: {uniform: [0, ", distinct_count - 1, "], type: int32}, v: {uniform: [0, 1], type: float32}}"));
    const Table u = bench.generate_table(distinct_count / 2,
                                         "{k: {sequence: 0, type: int32}, w: {uniform: [0, 1], type: float32}}");
    const Table keyed_t = is_text ? t.with("k", make_text_column(bench, t["k"], distinct_count)) : t,
                keyed_u = is_text ? u.with("k", make_text_column(bench, u["k"], u.rows)) : u;
    // For text keys the baselines get integers, as if the strings were already encoded with a sorted dictionary.
    print("{:34}{:10.2f}{:10.2f}{}{:10.2f}{}", text(distinct_count, is_text ? " words" : " integers"),
          bench.time_step("{plugin: sort, by: k, limit: 100}", {{"t", keyed_t}}),
          bench.time_step("{plugin: sort, by: k}", {{"t", keyed_t}}),
          format_baseline_time(bench, [&] { baselines::sort_pairs(context, t["k"], t["v"]); }),
          bench.time_step("{plugin: join, lookup: u, keys: k, how: left}", {{"t", keyed_t}, {"u", keyed_u}}),
          format_baseline_time(bench, [&] {
            baselines::sort_and_search(context, t.only({"k", "k", "v"}), u.only({"k", "k", "w"}));
          }));
  }
}

const Suite combine_suite("combine", run_combine);
const Suite group_suite("groups", run_groups);
const Suite sort_suite("sort-join", run_sort_and_join);

}  // namespace
}  // namespace warpline::bench
