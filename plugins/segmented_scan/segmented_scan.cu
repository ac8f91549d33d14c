// segmented_scan: segmented prefix scans and window functions over lists, groups of rows or whole columns. This
// file holds the plugin interface. The algorithms are in scan_cpu.cu, scan_gpu.cu and positional.cuh.
#include <map>

#include "positional.cuh"

namespace segmented_scan {
namespace {

enum class Function : uint8_t { sum, product, min, max, count, fill, lag, lead };
constexpr std::array<std::string_view, 8> function_names = {"sum",   "product", "min", "max",
                                                            "count", "fill",    "lag", "lead"};

struct ScanSpec {
  std::string name;
  Function function = Function::count;
  int argument = -1;                // -1 for count()
  wl::Type type = wl::Kind::int64;  // of an element
  int64_t distance = 1;
  wl::Expression fallback{};

  bool is_fold() const { return function <= Function::max; }
  FoldKind fold_kind() const {
    return function == Function::sum       ? FoldKind::sum
           : function == Function::product ? FoldKind::product
                                           : FoldKind::extremes;
  }
};

// Computes all the scans of one list column. The results are flat columns.
template <class Exec>
class ListScanner {
 public:
  using ElementToRow = std::function<int64_t(int64_t)>;

  ListScanner(const Exec& exec, wl::Column lists, Direction direction)
      : exec_(exec), lists_(std::move(lists)), direction_(direction) {}

  // Results that share a pass, such as min and max, are computed together. `find_row` maps an element index to its
  // input row, for error messages.
  void run_folds(const std::vector<const ScanSpec*>& scans, const ElementToRow& find_row, wl::Table& results) {
    if (scans.empty()) return;
    const wl::Column values = exec_.comparable(lists_);
    const bool may_wrap =
        values.size >= wl::most_narrow_summands && values.type.is_integer() && values.type.width() == 4;
    std::map<Function, wl::Column> outputs;
    std::map<FoldKind, ScanTask> tasks;
    std::map<FoldKind, wl::FirstFault> overflows;
    for (const ScanSpec* scan : scans) {
      if (outputs.contains(scan->function)) continue;
      wl::Column& result = outputs[scan->function] = {
          scan->type, values.size, exec_.template allocate<uint8_t>(values.size * scan->type.width()),
          values.validity};
      ScanTask& task = tasks[scan->fold_kind()];
      task.kind = scan->fold_kind();
      void*& output = scan->function == Function::max ? task.second : task.first;
      output = result.values.as<void>();
      if (task.kind == FoldKind::extremes) {
        result.dictionary = values.dictionary;
        if (direction_.exclusive)
          result.validity = tabulate(HasValidPrefix{{make_prefix_range(), get_valid_ranks()}}).validity;
      } else if (!values.type.is_float() &&
                 (task.kind == FoldKind::product || values.type.width() == 8 || may_wrap)) {
        task.overflow = overflows.try_emplace(task.kind, exec_).first->second.reporter();
      }
    }
    std::vector<ScanTask> native_tasks, widened_tasks;
    for (const auto& [kind, task] : tasks) {
      std::vector<ScanTask>& task_list = may_wrap && kind == FoldKind::sum ? widened_tasks : native_tasks;
      task_list.push_back(task);
    }
    if (!native_tasks.empty()) scan(exec_, values, direction_, native_tasks);
    if (!widened_tasks.empty())
      scan(exec_, exec_.cast(values, wl::Type(wl::Kind::int64).listed(), ""), direction_, widened_tasks);
    for (const ScanSpec* scan : scans) {
      const auto overflow = overflows.find(scan->fold_kind());
      if (const auto element = overflow != overflows.end() ? overflow->second.row() : std::nullopt) {
        throw wl::Error("'", scan->name, "', row ", find_row(*element), ": overflow: the running ",
                        function_names.at(static_cast<size_t>(scan->function)), " does not fit ", scan->type);
      }
      results.set(scan->name, outputs[scan->function]);
    }
  }

  wl::Column run_positional(const ScanSpec& scan) {
    if (scan.function == Function::count)
      return tabulate(CountPrefix{make_prefix_range(), scan.argument < 0 ? wl::RankFinder{} : get_valid_ranks()});
    return wl::with_width(lists_.type.width(), [&]<class T>(wl::Tag<T>) {
      if (scan.function == Function::fill)
        return lists_.holding(
            tabulate(LastValidValue<T>{make_prefix_range(), get_valid_ranks(), lists_.view<T>().values}));
      wl::Column values = lists_.elements();
      wl::Column fallbacks =
          scan.fallback ? exec_.evaluate(scan.fallback, wl::Table(1), scan.name) : exec_.nulls(scan.type, 1);
      if (scan.fallback && values.type.is_coded()) {
        fallbacks = exec_.concat({wl::Table("", values), wl::Table("", fallbacks)}).columns[0];
        values = fallbacks;
      }
      const int64_t distance = scan.function == Function::lag ? -scan.distance : scan.distance;
      const int64_t last = fallbacks.rows - 1;
      const bool has_fallback =
          !fallbacks.validity ||
          wl::has_slot(exec_.download(fallbacks.valid().words + last / 64), static_cast<int>(last % 64));
      const wl::Maybe<T> fallback(exec_.download(fallbacks.view<T>().values + last), has_fallback);
      wl::Column shifted = tabulate(ShiftedValue<T>{lists_.segments(), values.view<T>(), distance, fallback});
      if (scan.fallback && !values.validity && !fallbacks.validity) shifted.validity = {};
      return values.holding(shifted);
    });
  }

 private:
  PrefixRange make_prefix_range() const { return {lists_.segments(), direction_}; }

  template <class F>
  wl::Column tabulate(const F& f) {
    if (!row_index_) row_index_.emplace(exec_, lists_.segments());
    return row_index_->tabulate(exec_, f);
  }

  wl::RankFinder get_valid_ranks() {
    if (!valid_ranks_) valid_ranks_.emplace(exec_, lists_.validity, lists_.size);
    return valid_ranks_->finder();
  }

  const Exec& exec_;
  wl::Column lists_;
  Direction direction_;
  std::optional<wl::RowIndex> row_index_;
  std::optional<wl::RankIndex> valid_ranks_;
};

struct SegmentedScan {
  wl::Entries<wl::Formula> compute;
  std::vector<wl::ColumnName> by;
  Direction direction;

  std::vector<std::string> keys;
  wl::Arguments arguments;
  std::vector<ScanSpec> scans;
  bool over_lists = false;

  void declare(wl::Declaration& d) {
    d.summary("Adds running results within each list, each group of rows, or whole columns");
    d.required("compute", compute,
               "New columns, each a function of an expression: sum, product, min, max, count, fill, lag or lead");
    d.optional("by", by, "Makes a segment of the rows that share these keys, adjacent or not");
    d.optional("reverse", direction.reverse, "Scans from each segment's end");
    d.optional("exclusive", direction.exclusive, "Leaves each value out of its own result");
    d.example("by: account\ncompute:\n  balance: sum(amount)\n  before: lag(amount, 1, 0)");
  }

  wl::Schema plan(wl::Plan& plan) {
    keys = plan.read_keys(by).names();
    wl::SegmentShape shape(!by.empty());
    plan.each(compute,
              [&](const wl::Entry<wl::Formula>& entry) { scans.push_back(plan_scan(plan, entry, shape)); });
    over_lists = shape.is_lists();
    if (over_lists) plan.split(wl::Split::row_by_row);
    plan.allow_concurrent_batches();
    wl::Schema output = plan.input();
    for (const ScanSpec& scan : scans) output.set({scan.name, scan.type.listed(over_lists)});
    return output;
  }

  ScanSpec plan_scan(wl::Plan& plan, const wl::Entry<wl::Formula>& entry, wl::SegmentShape& shape) {
    const wl::FunctionCall call = plan.function_call(entry.value, plan.input());
    ScanSpec scan{entry.name(), static_cast<Function>(wl::find_function(entry.value, call, function_names))};
    wl::require_arguments(entry.value, call, scan.function == Function::count ? 0 : 1,
                          scan.function >= Function::lag ? 3 : 1);
    if (call.arguments.empty()) return scan;
    const wl::Expression& argument = call.arguments[0];
    shape.see(entry.value, argument);
    scan.argument = arguments.add(argument, scan.name);
    // The first four functions are those of wl::Function.
    if (scan.is_fold())
      scan.type = wl::reduced_type(entry.value, static_cast<wl::Function>(scan.function), argument);
    if (scan.function >= Function::fill) scan.type = argument.type().element();
    if (call.arguments.size() > 1) {
      const double distance = call.arguments[1].number().value_or(-1);
      if (distance < 0 || distance != std::floor(distance))
        throw wl::JobError(entry.value, call.function, "'s distance is a whole number from 0");
      scan.distance = static_cast<int64_t>(wl::least(distance, 0x1p62));
    }
    if (call.arguments.size() > 2 && !call.arguments[2].is_null()) {
      if (!call.arguments[2].is_constant())
        throw wl::JobError(entry.value, call.function,
                           "'s default is a constant; for a column, use coalesce afterwards");
      scan.fallback = plan.convert(entry.value, call.arguments[2], scan.type);
    }
    return scan;
  }

  double cpu_seconds(double values) const { return (keys.empty() ? 2e-9 : 20e-9) * values; }

  template <class Exec>
  wl::Table run(const Exec& exec, const wl::Table& input) const {
    wl::Table lists = exec.evaluate(arguments, input);
    // count() without an argument needs only the segment offsets, which a dummy column provides.
    if (lists.width() == 0)
      lists.add("", {wl::Kind::boolean, input.rows, exec.template zeros<uint8_t>(input.rows)});
    wl::Column order;
    if (!keys.empty()) {
      wl::Groups groups = exec.group(input.only(keys), lists, true);
      std::tie(lists, order) = std::pair(groups.lists, groups.order);
    } else if (!over_lists) {
      for (wl::Column& column : lists.columns) column = exec.one_list(column);
    } else if (std::any_of(scans.begin(), scans.end(), [](const ScanSpec& scan) { return scan.argument < 0; })) {
      wl::require_equal_lengths(exec, lists);
    }

    wl::Table results(input.rows);
    for (size_t i = 0; i < lists.width(); ++i)
      scan_column(exec, lists.columns[i], static_cast<int>(i), order, results);
    wl::Table output = input;
    for (const ScanSpec& scan : scans) {
      const wl::Column& flat = results[scan.name];
      output.set(scan.name, over_lists ? flat.shaped_like(lists.columns[wl::greatest(scan.argument, 0)])
                                       : restore_row_order(exec, flat, order));
    }
    return output;
  }

  template <class Exec>
  void scan_column(const Exec& exec, const wl::Column& lists, int argument, const wl::Column& order,
                   wl::Table& results) const {
    ListScanner scanner(exec, lists, direction);
    std::vector<const ScanSpec*> folds;
    for (const ScanSpec& scan : scans) {
      if (wl::greatest(scan.argument, 0) != argument) continue;
      if (scan.is_fold()) {
        folds.push_back(&scan);
      } else {
        results.set(scan.name, scanner.run_positional(scan));
      }
    }
    const auto find_row = [&](int64_t element) {
      return over_lists          ? wl::input_row_of(exec, lists, element)
             : order.is_pruned() ? element
                                 : exec.download(order.indices(), element);
    };
    scanner.run_folds(folds, find_row, results);
  }

  template <class Exec>
  static wl::Column restore_row_order(const Exec& exec, const wl::Column& scanned, const wl::Column& order) {
    if (order.is_pruned()) return scanned;
    // If the column far exceeds the GPU's cache, a scatter is slower than a sort by row index.
    constexpr int64_t max_scatter_rows = 1 << 25;
    if (Exec::is_gpu && scanned.rows > max_scatter_rows)
      return exec.sort(wl::Table("", order), {0}, wl::Table("", scanned)).columns[0];
    const wl::Bitmap validity = scanned.validity ? exec.filled_bits(scanned.rows, true) : wl::Bitmap();
    return wl::with_width(scanned.type.width(), [&]<class T>(wl::Tag<T>) {
      const wl::Array<T> values = exec.template allocate<T>(scanned.rows);
      exec.for_each_batch(scanned.rows,
                          ScatterToRowOrder<T>{order.indices(), scanned.view<T>(), values.data(), validity.data()});
      return scanned.holding(scanned.rows, values, validity);
    });
  }
};

}  // namespace
}  // namespace segmented_scan

WARPLINE_PLUGIN("segmented_scan", segmented_scan::SegmentedScan)
