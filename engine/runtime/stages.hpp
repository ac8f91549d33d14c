// Single reads, steps and writes: each timed, named in its errors, and entered in the journal.
#pragma once

#include "runtime/call.hpp"
#include "runtime/journal.hpp"
#include "runtime/progress.hpp"
#include "runtime/table_io.hpp"

namespace warpline::runtime {

// Where a batch stands among the others.
struct BatchPlace {
  int64_t first_row = 0;
  int64_t part = 0;
  int64_t parts = 1;
};

class Stages {
 public:
  // Opens every output, so that one that cannot be written stops the run before it starts.
  Stages(const plan::JobPlan& plan, Workspace& workspace, Journal& journal, Progress& progress);

  Table read(const plan::TablePlan& input, Pieces pieces);
  // With `events`, the entries go there instead of to the journal.
  void read_in_batches(const plan::TablePlan& input, const io::Dataset::Piece& piece, int64_t batch_rows,
                       const std::function<void(Table)>& consume, Journal* events = nullptr);

  // The result is checked against the plan, and pruned to the columns that something needs.
  // With `event`, the journal's entry is left there for the caller to add.
  Table step(size_t index, wl_phase phase, const std::vector<Table>& tables, BatchPlace place = {},
             Event* event = nullptr);

  // Appends rows to every output of the table.
  void write(size_t table, const Table& rows);
  // The same, but nothing is appended until the result is called. Any thread may call this.
  io::Append encode(size_t table, const Table& rows, Journal& events);
  // Whether every output of the table could take this much more.
  bool has_disk_room(size_t table, double bytes) const;
  void finish_outputs();
  // As PendingFile::publish().
  void publish_outputs(const std::function<void()>& on_renamed = {},
                       const std::function<void()>& on_published = {});

  // Fills in the event's times and transfers. Failure is put down to `label`.
  void timed(Event& event, const std::string& label, const std::function<void(Call&)>& work);
  // Untimed work between stages, whose failure is put down to `label`.
  Table between(const std::string& label, const std::function<Table(const Context&)>& work);

  // While batches stream, the stages leave the progress bar to whoever drives them.
  void begin_streaming(const plan::Chain& chain);
  void end_streaming() { is_streaming_ = false; }

  const plan::JobPlan& plan;
  Workspace& workspace;
  Journal& journal;
  Progress& progress;

 private:
  static Event read_event(const plan::TablePlan& input);
  // Times work on an output. `event` holds what is known of it beforehand.
  void writing(size_t output, Event event, Journal& events,
               const std::function<void(const Context&, Event&)>& work);

  std::vector<std::unique_ptr<io::Output>> outputs_;
  bool is_streaming_ = false;
};

}  // namespace warpline::runtime
