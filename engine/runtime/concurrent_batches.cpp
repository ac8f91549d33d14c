#include "runtime/concurrent_batches.hpp"

#include <spdlog/spdlog.h>

#include "base/parallel.hpp"
#include "kernels/kernels.hpp"

namespace warpline::runtime {
namespace {

constexpr int64_t least_input_bytes = 16 << 20;
constexpr int64_t least_pieces = 8;  // at once, since threads do not share a piece
constexpr int64_t most_piece_bytes = 128 << 20;
constexpr int64_t least_piece_bytes_per_column = 32 << 10;
// Results are encoded once there are this many, so that row groups are not tiny.
constexpr int64_t encoded_bytes = 4 << 20;

int64_t batch_rows_of(const plan::TablePlan& input, const io::Dataset::Piece& piece) {
  return chunk_rows(dataset_of(input), piece, input.needed_columns());
}

// In bytes.
struct Sample {
  int64_t read = 0, written = 0, kept = 0;
};

// Nothing if it fails, which a plain run will report.
std::optional<Sample> try_first_batch(Stages& stages, const plan::Chain& chain) {
  const plan::TablePlan& input = stages.plan.tables[chain.first_table];
  const io::Dataset::Piece& piece = dataset_of(input).pieces()[0];
  try {
    const io::Arrays arrays = dataset_of(input).peek(piece, input.needed_columns(), batch_rows_of(input, piece));
    const Table batch = stages.between("input '" + input.name + "'", [&](const Context& context) {
      return load_arrays(context, input, arrays.at(0)->length(), arrays);
    });
    const ChainRun::Passage passage = ChainRun(stages, chain, {}, whole_job(stages, chain)).try_out(batch);
    Sample sample{.read = bytes_of(batch), .kept = passage.kept ? bytes_of(*passage.kept) : 0};
    for (const auto& [table, rows] : passage.written) sample.written += bytes_of(rows);
    return sample;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// One thread's work on neighbouring pieces. Nothing shows until it is committed.
class Share {
 public:
  Share(Stages& stages, const plan::TablePlan& input, const ChainRun& run, Pieces pieces) : stages_(stages) {
    for (const io::Dataset::Piece& piece : pieces) {
      stages.read_in_batches(
          input, piece, batch_rows_of(input, piece), [&](Table batch) { take(run.try_out(std::move(batch))); },
          &events_);
    }
    for (auto& [table, waiting] : waiting_) encode(table);
  }

  void commit(ChainRun& run, Journal& journal) {
    for (const io::Append& append : appends_) append();
    for (ChainRun::Passage& passage : passages_) run.commit(std::move(passage), events_);
    for (const Event& total : events_.totals()) journal.add(total);
  }

 private:
  struct Waiting {
    std::vector<Table> parts;
    int64_t bytes = 0;
  };

  void take(ChainRun::Passage passage) {
    for (auto& [table, rows] : std::exchange(passage.written, {})) {
      Waiting& waiting = waiting_[table];
      waiting.bytes += bytes_of(waiting.parts.emplace_back(std::move(rows)));
      if (waiting.bytes >= encoded_bytes) encode(table);
    }
    passages_.push_back(std::move(passage));
  }

  void encode(size_t table) {
    if (waiting_[table].parts.empty()) return;
    const Table rows = stages_.between(
        "output '" + stages_.plan.tables[table].name + "'",
        [&](const Context& context) { return kernels::concat(context, std::exchange(waiting_[table], {}).parts); });
    appends_.push_back(stages_.encode(table, rows, events_));
  }

  Stages& stages_;
  Journal events_;
  std::map<size_t, Waiting> waiting_;
  std::vector<ChainRun::Passage> passages_;
  std::vector<io::Append> appends_;
};

// Commits shares in order until one fails, and returns the pieces from there on.
Pieces run_until_failure(Stages& stages, const plan::TablePlan& input, ChainRun& run, Pieces pieces,
                         int64_t share_bytes, const std::function<void(Pieces)>& on_done) {
  struct Failed {};
  const std::vector<Pieces> shares = runs_of(input, pieces, share_bytes);
  Journal events;
  const double start_ms = stages.journal.now_ms();
  const auto prepare = [&](size_t i) -> Commit {
    try {
      return [&, i, share = std::make_shared<Share>(stages, input, run, shares[i])] {
        share->commit(run, events);
        pieces = pieces.subspan(shares[i].size());
        on_done(shares[i]);
      };
    } catch (const std::exception&) {
      throw Failed{};  // NOLINT(hicpp-exception-baseclass)
    }
  };
  try {
    // A share with nothing to append is small, so no thread need wait for a slow one before it.
    for_each_in_order(shares.size(), run.saves_rows() ? blocks_in_flight(stages.workspace.threads) : shares.size(),
                      prepare);
  } catch (const Failed&) {
    spdlog::debug("a batch of '{}' failed beside others, and goes again alone", input.name);
  }
  stages.journal.add_concurrent(events.totals(), start_ms);
  return pieces;
}

}  // namespace

bool may_run_concurrently(const plan::JobPlan& plan, const plan::Chain& chain, int64_t memory_limit) {
  const plan::TablePlan& input = plan.tables[chain.first_table];
  // A step would index its other table again for every batch.
  const auto allows = [&](size_t step) {
    return plan.steps[step]->allows_concurrent_batches && plan.steps[step]->tables.size() == 1;
  };
  if (!input.dataset || plan.is_read_in_passes(chain.first_table) || !std::ranges::all_of(chain.steps, allows))
    return false;
  const Pieces pieces = input.dataset->pieces();
  const int64_t bytes = input.bytes(pieces);
  if (bytes < least_input_bytes ||
      bytes / std::ssize(pieces) / std::ssize(input.needed_columns()) < least_piece_bytes_per_column)
    return false;
  const int64_t piece_limit = std::min(most_piece_bytes, std::min(bytes, batch_bytes(memory_limit)) / least_pieces);
  return std::ranges::all_of(
      pieces, [&](const io::Dataset::Piece& piece) { return input.bytes({&piece, 1}) <= piece_limit; });
}

std::optional<int64_t> concurrent_share_bytes(Stages& stages, const plan::Chain& chain) {
  if (stages.workspace.device->is_gpu() || !may_run_concurrently(stages.plan, chain, stages.workspace.pool.limit()))
    return std::nullopt;
  const std::optional<Sample> sample = try_first_batch(stages, chain);
  // Beyond this, merging or joining what is kept costs more than the rest saves.
  constexpr int64_t least_shrinking = 8;
  if (!sample || sample->kept > sample->read / least_shrinking) return std::nullopt;
  // Enough for a block of results, while leaving many shares.
  constexpr int64_t least_shares = 128;
  const int64_t at_once = std::min(stages.plan.first_bytes(chain), batch_bytes(stages.workspace.pool.limit()));
  return std::min({encoded_bytes * ceil_div(sample->read, sample->written + 1), most_piece_bytes,
                   std::max(at_once / least_shares, encoded_bytes / 2)});
}

Table run_concurrently(Stages& stages, const plan::Chain& chain, int64_t share_bytes) {
  const plan::TablePlan& input = stages.plan.tables[chain.first_table];
  ChainRun run(stages, chain, {}, whole_job(stages, chain));
  const auto total_rows = static_cast<double>(dataset_of(input).rows());
  int64_t done = 0;
  const auto on_done = [&](Pieces pieces) {
    stages.progress.set(static_cast<double>(done += rows_of(pieces)) / total_rows);
  };
  stages.begin_streaming(chain);
  // Each round holds no more than a streamed batch would, and states are merged only between rounds.
  for (const Pieces round :
       runs_of(input, dataset_of(input).pieces(), batch_bytes(stages.workspace.pool.limit()))) {
    const Pieces left = run_until_failure(stages, input, run, round, share_bytes, on_done);
    // Alone, a batch has all the memory, and its errors have the right row numbers.
    for (const io::Dataset::Piece& piece : left) {
      stages.read_in_batches(input, piece, batch_rows_of(input, piece),
                             [&](Table batch) { run.push(std::move(batch)); });
      on_done({&piece, 1});
    }
    run.merge_if_due();
  }
  stages.end_streaming();
  return run.finish();
}

}  // namespace warpline::runtime
