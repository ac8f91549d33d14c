#include "runtime/stages.hpp"

#include <spdlog/spdlog.h>

#include <nvtx3/nvtx3.hpp>

#include "base/errors.hpp"
#include "base/signals.hpp"
#include "base/words.hpp"
#include "kernels/kernels.hpp"
#include "kernels/strings/dictionary.hpp"

namespace warpline::runtime {
namespace {

template <class Work>
auto naming(const std::string& label, Work work) {
  const Activity activity(label);
  try {
    return work();
  } catch (const OutOfMemory& error) {
    throw error.within(label);
  } catch (const std::bad_alloc&) {
    throw Error(label, ": the host is out of memory");
  } catch (const std::exception& error) {
    throw Error(label, ": ", error.what());
  }
}

// A plugin's mistake must not reach a kernel or a file.
void check_column(const std::string& name, const Column& column, const Field& planned, int64_t rows,
                  bool is_needed) {
  const auto refuse = [&](const auto&... problem) { throw Error("the plugin's column '", name, "' ", problem...); };
  if (name != planned.name) refuse("stands where its plan has '", planned.name, "'");
  if (column.type != planned.type) refuse("is ", column.type, ", but its plan says ", planned.type);
  if (column.rows != rows) refuse("has ", column.rows, " rows, but its table has ", rows);
  if (!is_needed) return;
  if (column.is_pruned()) refuse("holds no data; a plan must read() a column, or copy its Field, to get it");
  const auto holds_bits = [](const Buffer& bits, int64_t count) {
    return !bits || bits.bytes() >= ceil_div(count, 8);
  };
  const bool has_shape = column.type.is_list
                             ? column.offsets.bytes() == (rows + 1) * 4 || column.offsets.bytes() == (rows + 1) * 8
                             : column.size == rows;
  if (!has_shape || column.values.bytes() < column.size * column.type.width() ||
      !holds_bits(column.validity, column.size) || !holds_bits(column.list_validity, rows))
    refuse("has buffers too short for its rows");
}

Table checked(Table result, const plan::TablePlan& planned) {
  if (result.width() != planned.schema.width()) {
    throw Error("the plugin returned the columns ", joined(result.names), ", but its plan has ",
                joined(planned.schema.names()));
  }
  for (size_t i = 0; i < result.width(); ++i) {
    check_column(result.names[i], result.columns[i], planned.schema.fields[i], result.rows, planned.needed[i]);
    if (!planned.needed[i]) result.columns[i] = Column::pruned(result.columns[i].type, result.rows);
  }
  return result;
}

std::vector<Table> assign_types(const Context& context, const plan::Step& step, std::vector<Table> tables) {
  for (const auto& [key, type] : step.assigned_types) {
    for (size_t i = 0; i < tables.size(); ++i) {
      if (step.tables[i] != key.first) continue;
      const std::string& name = tables[i].names[key.second];
      Column& column = tables[i].columns[key.second];
      const expr::TermPtr typed = expr::assign_type(expr::column_term(name, column.type), type);
      column = column.is_pruned() ? Column::pruned(type, column.rows)
                                  : kernels::evaluate(context, *typed, tables[i], name);
    }
  }
  return tables;
}

// Where the disk does not say, there is no end to it.
double free_disk_bytes(const plan::OutputPlan& output) {
  const auto folder = output.path == "-" ? std::filesystem::temp_directory_path()
                                         : std::filesystem::absolute(output.path).parent_path();
  std::error_code unknown;
  return static_cast<double>(std::filesystem::space(folder, unknown).available);
}

// A source can stream more than any disk holds. Compression is given the benefit of the doubt.
void require_disk_room(const plan::JobPlan& plan, const plan::OutputPlan& output) {
  if (output.table < plan.input_count) return;
  const plan::Step& step = *plan.steps[output.table - plan.input_count];
  const int64_t bytes = step.plugin.entry->source_bytes(step.instance());
  constexpr double best_compression = 4;
  const double room = free_disk_bytes(output);
  if (static_cast<double>(bytes) / best_compression <= room) return;
  throw Error("step '", step.name, "': its result would take about ", in_bytes(bytes), ", but the disk of ",
              output.path.string(), " has ", in_units(room), " free");
}

Transfers since(const Transfers& before, const Transfers& now) {
  return {now.count - before.count, now.bytes - before.bytes};
}

}  // namespace

Stages::Stages(const plan::JobPlan& job_plan, Workspace& run_workspace, Journal& run_journal,
               Progress& run_progress)
    : plan(job_plan), workspace(run_workspace), journal(run_journal), progress(run_progress) {
  for (const plan::OutputPlan& output : plan.outputs) {
    outputs_.push_back(std::make_unique<io::Output>(output.path, output.format, plan.tables[output.table].schema,
                                                    output.annotations));
    require_disk_room(plan, output);
  }
}

void Stages::timed(Event& event, const std::string& label, const std::function<void(Call&)>& work) {
  const nvtx3::scoped_range range(label);
  spdlog::debug("{}", label);
  Call call(workspace, label);
  if (!is_streaming_) {
    progress.begin(label);
    call.on_progress = [&](double fraction) { progress.set(fraction); };
  }
  Device& device = *workspace.device;
  const Transfers uploads = device.uploads(), downloads = device.downloads();
  event.start_ms = journal.now_ms();
  const double device_ms = naming(label, [&] { return device.timed([&] { work(call); }); });
  event.wall_ms = journal.now_ms() - event.start_ms;
  event.ms = event.stage == Stage::step ? device_ms : event.wall_ms;
  event.uploads = since(uploads, device.uploads());
  event.downloads = since(downloads, device.downloads());
  event.held_bytes = workspace.pool.usage().held;
  event.left_out = call.tallies;
}

Event Stages::read_event(const plan::TablePlan& input) {
  const size_t files = input.dataset ? input.dataset->files().size() : 0;
  return {Stage::read, input.name,
          input.dataset && files == 1 ? input.dataset->files()[0].path.string() : text(files, " files")};
}

Table Stages::read(const plan::TablePlan& input, Pieces pieces) {
  Event event = read_event(input);
  Table rows;
  timed(event, "input '" + event.name + "'",
        [&](Call& call) { rows = call.run([&](const Context& context) { return load(context, input, pieces); }); });
  event.rows_out = rows.rows;
  event.bytes = bytes_of(rows);
  journal.add(event);
  return rows;
}

void Stages::read_in_batches(const plan::TablePlan& input, const io::Dataset::Piece& piece, int64_t batch_rows,
                             const std::function<void(Table)>& consume, Journal* events) {
  // Lets a later stage's failure pass this one's name by.
  struct Downstream {
    std::exception_ptr failure;
  };
  Event event = read_event(input);
  event.start_ms = journal.now_ms();
  Transfers uploads = workspace.device->uploads();
  const auto pass_on = [&](Table rows) {
    event.ms = event.wall_ms = journal.now_ms() - event.start_ms;
    std::tie(event.rows_out, event.bytes, event.held_bytes) =
        std::tuple(rows.rows, bytes_of(rows), workspace.pool.usage().held);
    event.uploads = since(uploads, workspace.device->uploads());
    (events != nullptr ? *events : journal).add(event);
    try {
      consume(std::move(rows));
    } catch (...) {
      throw Downstream{std::current_exception()};  // NOLINT(hicpp-exception-baseclass)
    }
    event.start_ms = journal.now_ms();
    uploads = workspace.device->uploads();
  };
  try {
    between("input '" + event.name + "'", [&](const Context& context) {
      load_in_batches(context, input, piece, batch_rows, 2 * batch_bytes(workspace.pool.limit()), pass_on);
      return Table();
    });
  } catch (const Downstream& downstream) {
    std::rethrow_exception(downstream.failure);
  }
}

Table Stages::step(size_t index, wl_phase phase, const std::vector<Table>& tables, BatchPlace place,
                   Event* deferred) {
  const plan::Step& step = *plan.steps[index];
  const plan::TablePlan& planned = plan.tables[plan.result_of(index)];
  const bool takes_rows = phase == WL_RUN || phase == WL_PARTIAL,
             gives_rows = phase == WL_RUN || phase == WL_FINISH;
  Event event{Stage::step, step.name, step.plugin.entry->name};
  Table result;
  timed(event, "step '" + step.name + "'", [&](Call& call) {
    std::tie(call.first_row, call.part, call.parts) = std::tuple(place.first_row, place.part, place.parts);
    call.is_wanted = [&](const std::string& column) {
      return !planned.schema.has(column) || planned.needed[planned.schema.find(column)];
    };
    const bool needs_types = takes_rows && !step.assigned_types.empty();
    result =
        call.run(step, phase,
                 needs_types ? call.run([&](const Context& context) { return assign_types(context, step, tables); })
                             : tables);
    if (gives_rows) result = checked(std::move(result), planned);
    call.run([&](const Context& context) {
      for (Column& column : result.columns) kernels::drop_unused_entries(context, column);
    });
  });
  event.rows_in = takes_rows ? tables[0].rows : 0;
  event.rows_out = gives_rows ? result.rows : 0;
  event.batches = takes_rows ? 1 : 0;
  deferred != nullptr ? void(*deferred = event) : journal.add(event);
  return result;
}

void Stages::writing(size_t output, Event event, Journal& events,
                     const std::function<void(const Context&, Event&)>& work) {
  event.stage = Stage::write;
  event.name = plan.tables[plan.outputs[output].table].name;
  event.detail = plan.outputs[output].path;
  timed(event, "output '" + event.name + "'",
        [&](Call& call) { call.run([&](const Context& context) { work(context, event); }); });
  events.add(std::move(event));
}

void Stages::write(size_t table, const Table& rows) {
  for (const size_t output : plan.tables[table].outputs) {
    writing(output, {.rows_out = rows.rows}, journal,
            [&](const Context& context, Event&) { save(context, rows, *outputs_[output]); });
  }
}

io::Append Stages::encode(size_t table, const Table& rows, Journal& events) {
  std::map<size_t, io::Append> appends;
  for (const size_t output : plan.tables[table].outputs) {
    writing(output, {.rows_out = rows.rows}, events, [&](const Context& context, Event&) {
      appends[output] = runtime::encode(context, rows, *outputs_[output]);
    });
  }
  return [this, &events, appends = std::move(appends)] {
    for (const auto& [output, append] : appends)
      writing(output, {.batches = 0}, events, [&](const Context&, Event&) { append(); });
  };
}

bool Stages::has_disk_room(size_t table, double bytes) const {
  return std::ranges::all_of(plan.tables[table].outputs,
                             [&](size_t output) { return bytes <= free_disk_bytes(plan.outputs[output]); });
}

void Stages::finish_outputs() {
  for (size_t output = 0; output < outputs_.size(); ++output) {
    writing(output, {.batches = 0}, journal,
            [&](const Context&, Event& event) { event.bytes = outputs_[output]->finish(); });
  }
}

void Stages::begin_streaming(const plan::Chain& chain) {
  progress.begin("streaming '" + plan.tables[chain.first_table].name + "'");
  is_streaming_ = true;
}

void Stages::publish_outputs(const std::function<void()>& on_renamed, const std::function<void()>& on_published) {
  std::vector<io::PendingFile*> files;
  files.reserve(outputs_.size());
  for (const auto& output : outputs_) files.push_back(&output->file());
  io::PendingFile::publish(files, on_renamed, on_published);
}

Table Stages::between(const std::string& label, const std::function<Table(const Context&)>& work) {
  return naming(label, [&] { return Call(workspace, label).run(work); });
}

}  // namespace warpline::runtime
