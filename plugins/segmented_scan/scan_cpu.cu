// Tiled reduce-then-scan on the CPU.
//
// In a segment that began in an earlier tile, each result is the carry-in merged with the total within this tile.
// The carry-in is therefore identical whether it is computed in a separate reduction pass, as with several threads,
// or during the scan, as with one thread.
#include "scan.cuh"

namespace segmented_scan {
namespace {

constexpr int64_t tile_size = 1 << 16;

// Indices are in scan order, so a reverse scan is a forward scan of the mirrored lists.
template <class Fold, bool reverse>
class TileScanner {
 public:
  using State = typename Fold::State;
  using Result = typename Fold::Result;

  TileScanner(const wl::Column& lists, bool exclusive, const ScanTask& task)
      : lists_(lists.segments()), view_(lists.view<typename Fold::Value>()), exclusive_(exclusive), task_(task) {}

  struct CarryOut {
    State total;    // of the tile's last open segment
    bool has_head;  // whether that segment starts in this tile
  };

  State advance_carry(const State& carry, const CarryOut& carry_out) const {
    return carry_out.has_head ? carry_out.total : fold_.merge(carry, carry_out.total);
  }

  CarryOut reduce_last_segment(int64_t tile) const {
    const int64_t begin = tile * tile_size, end = wl::least(begin + tile_size, lists_.size);
    const int64_t start = get_boundary(find_segment(end - 1));
    State total = fold_.identity();
    for (int64_t i = wl::greatest(begin, start); i < end; ++i) {
      if (view_.valid[get_element_index(i)]) total = fold_.add(total, view_[get_element_index(i)], 0);
    }
    return {total, start >= begin};
  }

  CarryOut scan(int64_t tile, const State& carry) const {
    const bool is_fast_path = view_.valid.words == nullptr && !exclusive_ && task_.second == nullptr;
    return is_fast_path ? scan_tile<true>(tile, carry) : scan_tile<false>(tile, carry);
  }

 private:
  int64_t get_element_index(int64_t i) const { return reverse ? lists_.size - 1 - i : i; }
  int64_t get_boundary(int64_t segment) const {
    return reverse ? lists_.size - lists_.offsets[lists_.count - segment] : lists_.offsets[segment];
  }
  int64_t find_segment(int64_t i) const {
    return wl::first_where(int64_t{0}, lists_.count,
                           [&](int64_t segment) { return get_boundary(segment + 1) > i; });
  }

  template <bool is_fast_path>
  CarryOut scan_tile(int64_t tile, const State& carry) const {
    const TileScanner self = *this;  // a copy that no store can alias
    const int64_t begin = tile * tile_size, end = wl::least(begin + tile_size, lists_.size);
    int64_t segment = find_segment(begin), i = begin;
    CarryOut carry_out{fold_.identity(), false};
    if (get_boundary(segment) < begin) {
      i = wl::least(get_boundary(++segment), end);
      carry_out.total = self.template scan_range<is_fast_path>(
          begin, i, [&](const State& total) { return self.fold_.merge(carry, total); });
    }
    while (i < end) {
      const int64_t segment_end = wl::least(self.get_boundary(++segment), end);
      carry_out = {self.template scan_range<is_fast_path>(i, segment_end, [](const State& total) { return total; }),
                   true};
      i = segment_end;
    }
    return carry_out;
  }

  template <bool is_fast_path, class AddCarry>
  State scan_range(int64_t begin, int64_t end, AddCarry add_carry) const {
    State total = fold_.identity();
    for (int64_t i = begin; i < end; ++i) {
      const int64_t index = get_element_index(i);
      const bool is_valid = is_fast_path || view_.valid[index];
      const State before = total;
      if (is_valid) total = fold_.add(total, view_[index], 0);
      const wl::Outcome<Result> outcome = fold_.finish(add_carry(!is_fast_path && exclusive_ ? before : total));
      if (is_fast_path || task_.first != nullptr) static_cast<Result*>(task_.first)[index] = outcome.first;
      if (!is_fast_path && task_.second != nullptr) static_cast<Result*>(task_.second)[index] = outcome.second;
      if (!outcome.fits && is_valid) task_.overflow(index);
    }
    return total;
  }

  Fold fold_;
  wl::Segments lists_;
  wl::View<typename Fold::Value> view_;
  bool exclusive_;
  ScanTask task_;
};

template <class Fold, bool reverse>
void scan_tiles(const wl::Cpu& cpu, const wl::Column& lists, bool exclusive, const ScanTask& task) {
  using Scanner = TileScanner<Fold, reverse>;
  const Scanner scanner(lists, exclusive, task);
  const int64_t tile_count = wl::ceil_div(lists.size, tile_size);
  typename Fold::State carry = Fold().identity();
  if (cpu.threads() == 1 || tile_count == 1) {
    for (int64_t tile = 0; tile < tile_count; ++tile)
      carry = scanner.advance_carry(carry, scanner.scan(tile, carry));
    return;
  }
  std::vector<typename Scanner::CarryOut> carries(static_cast<size_t>(tile_count));
  cpu.parallel_for(tile_count - 1, [&](int64_t tile) { carries[tile] = scanner.reduce_last_segment(tile); });
  for (auto& carry_out : carries) carry_out.total = std::exchange(carry, scanner.advance_carry(carry, carry_out));
  cpu.parallel_for(tile_count, [&](int64_t tile) { scanner.scan(tile, carries[tile].total); });
}

}  // namespace

void scan(const wl::Cpu& cpu, const wl::Column& lists, Direction direction, const std::vector<ScanTask>& tasks) {
  for (const ScanTask& task : tasks) {
    dispatch_fold(lists.type.kind, task.kind, [&]<class Fold>(const Fold&) {
      if (direction.reverse) {
        scan_tiles<Fold, true>(cpu, lists, direction.exclusive, task);
      } else {
        scan_tiles<Fold, false>(cpu, lists, direction.exclusive, task);
      }
    });
  }
}

}  // namespace segmented_scan
