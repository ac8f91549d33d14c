#include <warpline/segments.hpp>

#include "bins.cuh"

namespace histogram {
namespace {

struct Edge {
  BinEdges edges;
  int32_t offset;  // 0 for a bin's lower edge, 1 for its upper edge
  wl::Kind compared_with = wl::Kind::float64;

  WARPLINE_HD double operator()(int64_t bin) const {
    return round_limit(edges[static_cast<int32_t>(bin) + offset], compared_with);
  }
};

template <class T>
struct BinOf {
  Bins bins;
  wl::View<T> values;

  WARPLINE_HD wl::Maybe<int32_t> operator()(int64_t i) const {
    const int32_t bin = bins(static_cast<double>(values[i]));
    return {bin, values.valid[i] && bin < bins.count};
  }
};

struct Histogram {
  wl::Formula of, weight;
  int32_t bin_count = 0;
  double from = 0, to = 0;

  wl::Expression values, weights;
  wl::Reduction total{"count", wl::Function::sum, 0};

  void declare(wl::Declaration& d) {
    d.summary("Counts values in equal bins, giving the columns lower, upper and count");
    d.required("of", of, "The values. Lists are flattened");
    d.required("bins", bin_count, "How many bins", wl::between(1, 1 << 28));
    d.required("from", from, "The lower edge of the first bin");
    d.required("to", to, "The upper edge of the last bin, which includes it");
    d.optional("weight", weight, "Adds this, for each value or each row, instead of 1");
    d.example("of: mass\nbins: 60\nfrom: 60\nto: 120");
  }

  wl::Schema plan(wl::Plan& plan) {
    plan.split(wl::Split::mergeable);
    plan.allow_concurrent_batches();
    if (!(from < to) || !std::isfinite((to - from) * bin_count))
      throw wl::JobError(plan.where("to"), "`from` must be below `to`, and both finite");
    if (!Bins(get_edges(), wl::Kind::float64).has_distinct_edges())
      throw wl::JobError(plan.where("bins"), "the bins are too narrow for float64 to tell their edges apart");
    values = numbers(plan, of);
    if (weight) {
      weights = numbers(plan, weight);
      if (weights.type().is_list && !values.type().is_list)
        throw wl::JobError(weight, "`weight` is a list, but `of` is not");
      if (weights.type().is_float()) weights = plan.convert(weight, weights, wl::Kind::float64);
      total.argument_kind = weights.type().kind;
    }
    return {{"lower", wl::Kind::float64},
            {"upper", wl::Kind::float64},
            {"count", wl::reduced_type(wl::Function::sum, total.argument_kind)}};
  }

  static wl::Expression numbers(wl::Plan& plan, const wl::Formula& formula) {
    const wl::Expression expression = plan.expression(formula);
    wl::Plan::require_computable(formula, expression.str(), expression.type());
    if (expression.type().is_arithmetic()) return expression;
    throw wl::JobError(formula, "a histogram needs numbers, but '", expression.str(), "' is ", expression.type());
  }

  BinEdges get_edges() const { return {from, to, bin_count}; }

  // Calls visit(bins, values), with the values in their own type.
  template <class Exec, class Visitor>
  auto with_bins(const Exec& exec, const wl::Column& measured, Visitor visit) const {
    const wl::Kind kind = measured.type.kind;
    const wl::Array<double> edges = exec.array(int64_t{bin_count} + 1, Edge{get_edges(), 0, kind});
    Bins bins(get_edges(), kind);
    bins.edges = edges.data();
    return wl::with_storage(kind, [&]<class T>(wl::Tag<T>) { return visit(bins, measured.view<T>()); });
  }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Table& input) const {
    if (weight) return finish(exec, partial(exec, input));
    return with_edges(exec, count(exec, exec.evaluate(values, input, "of")));
  }

  // A state is a table of every bin's number and partial total.
  template <class Exec>
  wl::Table partial(const Exec& exec, const wl::Table& input) const {
    wl::Table terms("bin", wl::make_positions(exec, bin_count, bin_count, wl::RowNumber{}));
    const wl::Column measured = exec.evaluate(values, input, "of");
    terms.add("count", weight ? exec.nulls(total.argument_kind, bin_count) : count(exec, measured));
    if (weight) terms = exec.concat({terms, weighted(exec, measured, exec.evaluate(weights, input, "weight"))});
    return reduce(exec, terms, WL_PARTIAL);
  }

  template <class Exec>
  wl::Table merge(const Exec& exec, const wl::Table& states) const {
    return reduce(exec, states, WL_MERGE);
  }

  template <class Exec>
  wl::Table finish(const Exec& exec, const wl::Table& states) const {
    return with_edges(exec, reduce(exec, states, WL_FINISH)["count"]);
  }

  wl::Table reduce(const wl::Context& context, const wl::Table& table, wl_phase phase) const {
    return context.reduce(table.only({"bin"}), table.only({"count"}), {total}, phase);
  }

  template <class Exec>
  wl::Table with_edges(const Exec& exec, const wl::Column& counts) const {
    return wl::Table("lower", exec.tabulate(bin_count, Edge{get_edges(), 0}))
        .with("upper", exec.tabulate(bin_count, Edge{get_edges(), 1}))
        .with("count", counts);
  }

  static void tally(const wl::Context& context, int64_t outside, int64_t nulls) {
    context.tally("values outside the histogram", outside);
    context.tally("null values", nulls);
  }

  template <class Exec>
  wl::Column count(const Exec& exec, const wl::Column& measured) const {
    const wl::Array<int64_t> totals = with_bins(
        exec, measured, [&](const Bins& bins, auto view) { return count_values(exec, bins, view, measured.size); });
    tally(exec, exec.download(totals.data() + bin_count),
          measured.size - wl::count_set(exec, measured.validity, measured.size));
    return {wl::Kind::int64, bin_count, totals};
  }

  // The bin and weight of each value that has a bin.
  template <class Exec>
  wl::Table weighted(const Exec& exec, wl::Column measured, wl::Column amounts) const {
    if (amounts.type.is_list) {
      const wl::Table aligned = wl::aligned_lists(exec, wl::Table("of", measured).with("weight", amounts));
      std::tie(measured, amounts) = std::pair(aligned["of"], aligned["weight"]);
    } else if (measured.type.is_list) {
      amounts = exec.take(amounts, wl::rows_of_elements(exec, measured.segments()));
    }
    wl::Column bin_indices = with_bins(exec, measured, [&]<class T>(const Bins& bins, wl::View<T> view) {
      return exec.tabulate(measured.size, BinOf<T>{bins, view});
    });
    const wl::Buffer inside = std::exchange(bin_indices.validity, {});
    wl::Table terms = exec.keep(wl::Table("bin", bin_indices).with("count", amounts.elements()), inside);
    const int64_t present = wl::count_set(exec, measured.validity, measured.size);
    tally(exec, present - terms.rows, measured.size - present);
    return terms;
  }
};

}  // namespace
}  // namespace histogram

WARPLINE_PLUGIN("histogram", histogram::Histogram)
