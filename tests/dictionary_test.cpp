// The host side of text: numbering and comparing its entries, and dropping those that no row uses.
#include "kernels/strings/dictionary.hpp"

#include <set>

#include "kernels/kernels.hpp"
#include "kernels/strings/factorize_strings.hpp"
#include "support/command.hpp"
#include "support/reference.hpp"

namespace warpline::testing {
namespace {

// On a dictionary of several chunks, with an entry for each value.
Column chunked_text(const Json& values) {
  const auto third = values.begin() + std::ssize(values) / 3;
  return kernels::concat(workbench().context, {column_of("text", Json(values.begin(), third)),
                                               column_of("text", Json(third, values.end()))});
}

TEST_CASE("numbering many chunks gives each text one code") {
  Random random(71);
  for (const int64_t reach : {1, 300, 100'000, 100'001}) {
    CAPTURE(reach);
    const char* shared = reach % 2 == 1 ? "https://example.org/" : "";
    std::vector<std::string> words;
    io::Arrays chunks;
    for (const int64_t length : {2048, 0, 70'000, 1, 4097}) {
      for (int64_t i = 0; i < length; ++i)
        words.push_back(text(shared, random.chance(0.5) ? "" : "a long prefix ", random.between(0, reach)));
      chunks.push_back(kernels::make_string_array({words.end() - length, words.end()}));
    }
    const std::set<std::string_view> distinct(words.begin(), words.end());
    for (const bool sorted : {false, true}) {
      const kernels::DictionaryEncoding recoding = kernels::encode_dictionary(chunks, sorted);
      const auto entry = [&](int32_t code) {
        return io::as<arrow::LargeStringArray>(*recoding.entries).GetView(code);
      };
      CHECK_EQ(recoding.entries->length(), std::ssize(distinct));
      CHECK(std::ranges::equal(recoding.codes, words, {}, entry));
      if (sorted) CHECK(recoding.entries->Equals(kernels::make_string_array({distinct.begin(), distinct.end()})));
    }
  }
}

TEST_CASE("text matches a lookup's only where it is equal") {
  Random random(72);
  for (const int64_t lookup_rows : {0, 50, 40'000}) {
    CAPTURE(lookup_rows);
    const Random::Spread spread{.reach = lookup_rows + 10, .nulls = 0.1};
    const Json words = random.values("text", 40'000, spread), lookup = random.values("text", lookup_rows, spread);
    std::map<Json, int64_t> counts;
    for (const Json& word : lookup) counts[word] += word.is_null() ? 0 : 1;
    Json wanted = Json::array();
    for (const Json& word : words) wanted.push_back(counts[word]);
    const Table result =
        workbench().run("{plugin: keyed_combine, lookup: u, keys: w, combine: {n: count()}}",
                        {{"t", Table("w", chunked_text(words))}, {"u", Table("w", chunked_text(lookup))}});
    CHECK_SAME(values_of(result["n"]), wanted);
  }
}

TEST_CASE("the extremes of long text columns are the same whether or not their dictionary is sorted") {
  Random random(73);
  for (const auto& spread : std::vector<Random::Spread>{{30, 0}, {1'000'000, 0.3}, {30, 0.9999}, {30, 1}}) {
    CAPTURE(spread.nulls);
    const Json words = random.values("text", 80'000, spread);
    const Table unsorted("x", chunked_text(words));
    for (const Table& input : {unsorted, kernels::sort_dictionaries(workbench().context, unsorted)}) {
      const Table result = workbench().run(
          "{plugin: segmented_reduce, compute: {argmin: argmin(x), max: max(x), min: min(x), argmax: argmax(x)}}",
          input);
      for (const std::string function : {"min", "max", "argmin", "argmax"})
        CHECK_SAME(values_of(result[function])[0], reference::reduce(function, "text", words));
    }
  }
}

TEST_CASE("dropping unused entries keeps the values, and the order of a sorted dictionary") {
  Random random(70);
  const Context& context = workbench().context;
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    const Random::Spread spread{.reach = 1000, .nulls = random.pick<double>({0, 0.3, 0.9})};
    const bool is_list = random.chance(0.5), is_sorted = random.chance(0.5);
    std::vector<Column> parts;
    for (int part = 0; part < 3; ++part) {
      parts.push_back(is_list ? column_of("list<text>", random.lists("text", std::vector<int64_t>(900, 3), spread))
                              : column_of("text", random.values("text", 900, spread)));
    }
    Column all = kernels::concat(context, parts);
    if (is_sorted) kernels::unify_dictionaries(context, {&all}, true);
    Json rows = Json::array();
    for (auto left = random.pick<int64_t>({0, 1, 5}); left > 0; --left)
      rows.push_back(random.between(0, all.rows - 1));
    Column few = kernels::take(context, all, column_of("int32", rows));
    const Json wanted = values_of(few);

    kernels::drop_unused_entries(context, few);
    CHECK_SAME(values_of(few), wanted);
    CHECK_LE(kernels::get_dictionary_size(few.dictionary), few.size);
    CHECK_EQ(kernels::is_sorted_dictionary(few.dictionary), is_sorted);
  }
}

TEST_CASE("the text that a filter leaves can be sorted and compared, even if it is all null or none") {
  const Folder folder;
  const std::string job = R"yaml(params: {every: 1000, nulls: 3}
steps:
  - {plugin: generate, rows: 4000, columns: {i: {sequence: 1}}}
  - {plugin: map, compute: {w: "if(i % ${nulls} == 0, null, text(9000 - i))"}}
  - {plugin: filter, where: "i % ${every} == 0"}
  - {plugin: sort, by: w}
  - {plugin: map, compute: {late: w > '7'}}
outputs: {result: '-'}
)yaml";
  CHECK_EQ(folder.run(job).out, "i,w,late\n4000,5000,false\n2000,7000,true\n1000,8000,true\n3000,,\n");
  CHECK_EQ(folder.run(job, {"--set", "every=2000", "--set", "nulls=2"}).out, "i,w,late\n2000,,\n4000,,\n");
  CHECK_EQ(folder.run(job, {"--set", "every=5000"}).out, "i,w,late\n");
}

}  // namespace
}  // namespace warpline::testing
