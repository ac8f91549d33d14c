#include "runtime/call.hpp"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include "base/errors.hpp"
#include "kernels/copying/text_casts.hpp"
#include "kernels/kernels.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::runtime {
namespace {

using detail::send;

std::vector<Reduction> received(const wl_reduction* reductions, int64_t count) {
  std::vector<Reduction> result;
  for (const wl_reduction& r : std::span(reductions, static_cast<size_t>(count))) {
    result.push_back(
        {r.name, static_cast<Function>(r.function), r.column, r.quantile, static_cast<Kind>(r.argument_kind)});
  }
  return result;
}

// Taking up every column would make a step of a thousand expressions quadratic.
Table columns_for(const expr::Term& term, const wl_table& table) {
  const std::set<std::string_view> names = expr::collect_columns(term);
  Table used(table.rows);
  for (int64_t i = 0; i < table.count; ++i) {
    if (names.contains(table.names[i])) used.add(table.names[i], Column(table.columns[i]));
  }
  return used;
}

}  // namespace

struct Call::Host {
  static Call& self(wl_call* call) { return *static_cast<Call*>(call); }

  template <class Action>
  static int guarded(wl_call* call, Action action) noexcept {
    try {
      action(Context(call));
      return 0;
    } catch (const Reported&) {
      return 1;
    } catch (...) {
      self(call).record(std::current_exception());
      return 1;
    }
  }

  static void fail(wl_call* call, const char* message) {
    self(call).record(std::make_exception_ptr(Error(message)));
  }

  static void refuse(wl_call* call, const char* message) {
    self(call).record(std::make_exception_ptr(OutOfMemory(message, self(call).result_bytes_)));
  }

  static void state_result_size(wl_call* call, double bytes) { self(call).result_bytes_ = bytes; }

  static void log(wl_call* call, int32_t is_warning, const char* message) {
    spdlog::log(is_warning != 0 ? spdlog::level::warn : spdlog::level::debug, "{}: {}", self(call).label_, message);
  }

  static void tally(wl_call* call, const char* what, int64_t count) {
    const std::lock_guard lock(self(call).mutex_);
    self(call).tallies[what] += count;
  }

  static int progress(wl_call* call, double fraction) {
    if (self(call).on_progress) self(call).on_progress(fraction);
    return self(call).has_failed_ ? 1 : 0;
  }

  static int32_t is_wanted(wl_call* call, const char* column) {
    return !self(call).is_wanted || self(call).is_wanted(column) ? 1 : 0;
  }

  static int allocate(wl_call* call, int64_t bytes, wl_buffer** buffer) {
    return guarded(call, [&](const Context&) { *buffer = self(call).workspace_.pool.allocate(bytes).release(); });
  }

  static int copy(wl_call* call, void* to, const void* from, int64_t bytes, int32_t to_host) {
    Device& device = *self(call).workspace_.device;
    return guarded(call, [&](const Context&) {
      to_host != 0 ? device.copy_out(to, from, bytes) : device.copy_in(to, from, bytes);
    });
  }

  static int fill(wl_call* call, void* to, int32_t byte, int64_t bytes) {
    return guarded(call, [&](const Context&) { self(call).workspace_.device->fill(to, byte, bytes); });
  }

  static int parallel_for(wl_call*, int64_t count, int (*body)(void*, int64_t), void* state) {
    if (count == 1) return body(state, 0);
    std::atomic<int> status = 0;
    tbb::parallel_for(int64_t{0}, std::max<int64_t>(count, 0), [&](int64_t index) {
      if (status == 0 && body(state, index) != 0) status = 1;
    });
    return status;
  }

  static int make_text(wl_call* call, const wl_text* values, int64_t count, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      std::vector<std::string_view> views;
      for (const wl_text& value : std::span(values, static_cast<size_t>(count)))
        views.emplace_back(value.data, value.size);
      send(sink, Table("", kernels::make_text_column(context, views)));
    });
  }

  static int describe_row(wl_call* call, const wl_table* table, int64_t row, wl_text_sink* sink) {
    return guarded(call,
                   [&](const Context& context) { send(sink, kernels::describe_row(context, Table(*table), row)); });
  }

  static int exclusive_sum(wl_call* call, int64_t* values, int64_t count) {
    return guarded(call, [&](const Context& context) { kernels::exclusive_sum(context, values, count); });
  }

  static int evaluate(wl_call* call, const wl_expression* expression, const wl_table* table, const char* name,
                      wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      const expr::Term& term = plan::term_of(expression);
      send(sink, Table(name, kernels::evaluate(context, term, columns_for(term, *table), name)));
    });
  }

  static int condition(wl_call* call, const wl_expression* expression, const wl_table* table, wl_buffer** passing,
                       int64_t* nulls) {
    return guarded(call, [&](const Context& context) {
      *passing = kernels::condition(context, plan::term_of(expression), Table(*table), *nulls).release();
    });
  }

  static int cast(wl_call* call, const wl_table* column, wl_type type, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink, Table("", kernels::cast(context, Column(column->columns[0]), Type(type), column->names[0])));
    });
  }

  static int order_text(wl_call* call, const wl_table* table, wl_table_sink* sink) {
    return guarded(call,
                   [&](const Context& context) { send(sink, kernels::sort_dictionaries(context, Table(*table))); });
  }

  static int take(wl_call* call, const wl_table* table, const wl_column* positions, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink, kernels::take(context, Table(*table), Column(*positions)));
    });
  }

  static int keep(wl_call* call, const wl_table* table, wl_buffer* bits, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink, kernels::keep(context, Table(*table), Buffer::share(bits)));
    });
  }

  static int concat(wl_call* call, const wl_table* tables, int64_t count, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink, kernels::concat(context, detail::received(tables, count)));
    });
  }

  static int reduce(wl_call* call, const wl_table* keys, const wl_table* values, const wl_reduction* reductions,
                    int64_t count, int32_t phase, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink, kernels::reduce(context, Table(*keys), Table(*values), received(reductions, count),
                                 static_cast<wl_phase>(phase)));
    });
  }

  static int sort(wl_call* call, const wl_table* keys, const int32_t* descending, const wl_table* carried,
                  int64_t limit, wl_table_sink* sink) {
    return guarded(call, [&](const Context& context) {
      send(sink,
           kernels::sort(context, Table(*keys), {descending, descending + keys->count}, Table(*carried), limit));
    });
  }

  static int group(wl_call* call, const wl_table* keys, const wl_table* carried, int32_t with_order,
                   wl_table_sink* groups, wl_table_sink* lists, wl_table_sink* order) {
    return guarded(call, [&](const Context& context) {
      const kernels::Grouping result = kernels::group(context, Table(*keys), Table(*carried), with_order != 0);
      send(groups, result.keys);
      send(lists, result.lists);
      send(order, Table("", result.order));
    });
  }

  static int match(wl_call* call, const wl_table* keys, const wl_table* lookup_keys, wl_table_sink* positions,
                   wl_table_sink* repeats) {
    return guarded(call, [&](const Context& context) {
      const Matches result = kernels::match(context, Table(*keys), Table(*lookup_keys));
      send(positions, Table("", result.positions));
      if (result.repeats) send(repeats, Table("", *result.repeats));
    });
  }

  static int combine(wl_call* call, const wl_table* keys, const wl_table* own, const wl_table* lookup_keys,
                     const wl_table* lookup_values, const wl_reduction* reductions, int64_t count,
                     wl_table_sink* sink, int64_t* unmatched) {
    return guarded(call, [&](const Context& context) {
      send(sink, kernels::combine(context, Table(*keys), Table(*own), Table(*lookup_keys), Table(*lookup_values),
                                  received(reductions, count), *unmatched));
    });
  }

  static const wl_host* table() {
    static constexpr wl_host functions{sizeof(wl_host),
                                       fail,
                                       log,
                                       tally,
                                       progress,
                                       is_wanted,
                                       allocate,
                                       copy,
                                       fill,
                                       parallel_for,
                                       make_text,
                                       describe_row,
                                       exclusive_sum,
                                       evaluate,
                                       condition,
                                       cast,
                                       take,
                                       keep,
                                       concat,
                                       reduce,
                                       sort,
                                       group,
                                       match,
                                       combine,
                                       refuse,
                                       order_text,
                                       state_result_size};
    return &functions;
  }
};

Call::Call(Workspace& workspace, std::string label)
    : wl_call{sizeof(wl_call),
              Host::table(),
              workspace.device->number,
              workspace.threads,
              workspace.device->stream,
              workspace.pool.limit(),
              0,
              0,
              1},
      workspace_(workspace),
      label_(std::move(label)) {}

Table Call::run(const plan::Step& step, wl_phase phase, const std::vector<Table>& tables) {
  const detail::LentTables lent(tables);
  detail::TableSink sink;
  if (step.plugin.entry->run(step.instance(), this, phase, lent.raw.data(), std::ssize(tables), &sink) != 0 ||
      has_failed_)
    rethrow();
  return std::move(sink.table);
}

void Call::record(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  has_failed_ = true;
}

void Call::rethrow() {
  has_failed_ = false;
  if (!failure_) throw Error("the plugin failed without saying why");
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace warpline::runtime
