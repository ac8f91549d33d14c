// Row selection: gather by index, and stream compaction by bitmap.
#include "kernels/devices.cuh"

namespace warpline::kernels {
namespace {

template <class T>
struct Gather {
  View<T> source;
  Indices positions;
  Bits has_position;
  T* values;
  uint64_t* validity;  // null unless the source has nulls

  template <class Batch>
  WARPLINE_HD void operator()(const Batch& batch) const {
    const auto live = batch.load(has_position);
    int64_t source_rows[Batch::size];
    if (positions.wide) {
      batch.each(
          [&](int slot, int64_t row) { source_rows[slot] = static_cast<const int64_t*>(positions.data)[row]; });
    } else {
      batch.each(
          [&](int slot, int64_t row) { source_rows[slot] = static_cast<const int32_t*>(positions.data)[row]; });
    }
    T gathered[Batch::size];
    batch.each([&](int slot, int64_t) { gathered[slot] = has_slot(live, slot) ? source[source_rows[slot]] : T{}; });
    batch.each([&](int slot, int64_t row) { values[row] = gathered[slot]; });
    if (validity == nullptr) return;
    typename Batch::Mask valid = 0;
    batch.each([&](int slot, int64_t) {
      valid |= Batch::bit(slot, has_slot(live, slot) && source.valid[source_rows[slot]]);
    });
    batch.store(validity, valid);
  }
};

struct GatheredListLength {
  Segments source;
  Indices positions;
  Bits has_position;

  WARPLINE_HD bool is_valid(int64_t row) const { return has_position[row] && source.valid[positions[row]]; }
  WARPLINE_HD int64_t operator()(int64_t row) const {
    return has_position[row] ? source.length(positions[row]) : 0;
  }
};

struct GatheredListIsValid {
  GatheredListLength list;

  WARPLINE_HD bool operator()(int64_t row) const { return list.is_valid(row); }
};

template <class Index>
struct SourceElement {
  GatheredListLength list;
  Segments result;

  WARPLINE_HD Index operator()(int64_t row, int64_t element) const {
    return static_cast<Index>(list.source.begin(list.positions[row]) + element - result.begin(row));
  }
};

template <class Exec>
Column gather_flat(const Exec& exec, const Column& column, const Column& positions) {
  const Bitmap validity = column.validity ? exec.allocate_bits(positions.rows) : Bitmap();
  return with_width(column.type.width(), [&]<class T>(Tag<T>) {
    const Array<T> values = exec.template allocate<T>(positions.rows);
    exec.for_each_batch(positions.rows, Gather<T>{column.view<T>(), positions.indices(), positions.valid(),
                                                  values.data(), validity.data()});
    return column.holding(positions.rows, values, validity ? Buffer(validity) : positions.validity);
  });
}

// Lists that share offsets, such as the fields of a list of structs, share one gather plan.
class ListGatherPlan {
 public:
  template <class Exec>
  ListGatherPlan(const Exec& exec, const Column& list, const Column& positions)
      : offsets_(list.offsets), source_validity_(list.list_validity) {
    const GatheredListLength gathered{list.segments(), positions.indices(), positions.valid()};
    shape_ = shape_from_lengths(exec, positions.rows, gathered);
    validity_ = list.list_validity ? Buffer(exec.bitmap(positions.rows, GatheredListIsValid{gathered}))
                                   : positions.validity;
    const RowIndex rows(exec, shape_.segments());
    elements_ = with_index_type(list.size, [&]<class Index>(Tag<Index>) {
      return rows.tabulate(exec, SourceElement<Index>{gathered, shape_.segments()});
    });
  }

  bool matches_list(const Column& list) const {
    return list.offsets == offsets_ && list.list_validity == source_validity_;
  }

  template <class Exec>
  Column apply(const Exec& exec, const Column& list) const {
    return shape_.fill(gather_flat(exec, list.elements(), elements_), validity_);
  }

 private:
  Buffer offsets_, source_validity_, validity_;
  ListShape shape_;
  Column elements_;
};

// Writes value(row) contiguously for each set bit.
template <class T, class Value>
struct Compact {
  RankFinder rank;
  Value value;
  T* output;

  WARPLINE_HD void operator()(const CpuBatch& batch) const {
    T* next = output + rank.before(batch.row(0));
    for (uint64_t bits = batch.load(rank.bits); bits != 0; bits &= bits - 1)
      *next++ = static_cast<T>(value(batch.row(lowest_one(bits))));
  }

  __device__ void operator()(const GpuBatch& batch) const {
    // Loading all values unconditionally avoids waiting for the bitmap first.
    T values[GpuBatch::size];
    batch.each([&](int slot, int64_t row) { values[slot] = static_cast<T>(value(row)); });
    const int64_t first = batch.row(0) - lane_id();
    T* next = output + rank.before_word[first / 64];
    const uint32_t* words = reinterpret_cast<const uint32_t*>(rank.bits.words) + first / warp_size;
    batch.each([&](int slot, int64_t) {
      const uint32_t word = words[slot];
      if (has_slot(word, lane_id())) next[__popc(word & ((1U << lane_id()) - 1))] = values[slot];
      next += __popc(word);
    });
  }
};

template <class T>
struct ValueAt {
  const T* values;

  WARPLINE_HD T operator()(int64_t row) const { return values[row]; }
};

// Compacts the validity bits of the kept rows, one word at a time.
struct CompactBits {
  RankFinder rank;
  const uint64_t* source;
  uint64_t* output;

  WARPLINE_HD void operator()(int64_t word) const {
    const uint64_t kept_mask =
        rank.bits.words[word] & low_bits(static_cast<int>(least<int64_t>(64, rank.size - word * 64)));
    uint64_t null_mask = 0;
    for (uint64_t remaining = kept_mask & ~source[word]; remaining != 0; remaining &= remaining - 1) {
      null_mask |= uint64_t{1} << count_ones(kept_mask & low_bits(lowest_one(remaining)));
    }
    clear_bits(output, rank.before_word[word], null_mask);
  }
};

template <class Exec>
Column compact_column(const Exec& exec, const Column& flat, const RankFinder& rank, int64_t kept_count) {
  const Bitmap validity = flat.validity ? exec.filled_bits(kept_count, true) : Bitmap();
  if (validity) exec.for_each(ceil_div(flat.size, 64), CompactBits{rank, flat.valid().words, validity.data()});
  return with_width(flat.type.width(), [&]<class T>(Tag<T>) {
    const Array<T> values = exec.template allocate<T>(kept_count);
    exec.for_each_batch(flat.size, Compact<T, ValueAt<T>>{rank, {flat.view<T>().values}, values.data()});
    return flat.holding(kept_count, values, validity);
  });
}

// Returns the indices of the set bits, followed by the bitmap's size if `append_size` is set.
template <class Exec>
Column find_set_bit_indices(const Exec& exec, const RankFinder& rank, int64_t kept_count, bool append_size) {
  return with_index_type(rank.size, [&]<class Index>(Tag<Index>) {
    const Array<Index> positions = exec.template allocate<Index>(kept_count + (append_size ? 1 : 0));
    exec.for_each_batch(rank.size, Compact<Index, RowNumber>{rank, {}, positions.data()});
    const auto size = static_cast<Index>(rank.size);
    if (append_size) exec.copy(positions.data() + kept_count, &size, 1);
    return Column(kind_of<Index>(), positions.size(), positions);
  });
}

struct CompactedOffset {
  RankFinder rank;
  Indices offsets;

  WARPLINE_HD int64_t operator()(int64_t row) const { return rank.before(offsets[row]); }
};

struct RowNumberFrom {
  int64_t first;

  WARPLINE_HD int64_t operator()(int64_t row) const { return first + row; }
};

}  // namespace

Column take(const Context& context, const Column& column, const Column& positions) {
  return kernels::take(context, Table("", column), positions).columns[0];
}

Table take(const Context& context, const Table& table, const Column& positions) {
  return dispatch_device(context, [&](const auto& exec) {
    Table result(positions.rows);
    std::optional<ListGatherPlan> list_plan;
    for (size_t i = 0; i < table.width(); ++i) {
      const Column& column = table.columns[i];
      if (column.is_pruned()) {
        result.add(table.names[i], Column::pruned(column.type, positions.rows));
      } else if (column.type.is_list) {
        if (!list_plan || !list_plan->matches_list(column)) list_plan.emplace(exec, column, positions);
        result.add(table.names[i], list_plan->apply(exec, column));
      } else {
        result.add(table.names[i], gather_flat(exec, column, positions));
      }
    }
    return result;
  });
}

Table keep(const Context& context, const Table& table, const Buffer& bits) {
  return dispatch_device(context, [&](const auto& exec) {
    const RankIndex ranks(exec, bits, table.rows);
    const int64_t kept_count = ranks.total(exec);
    if (kept_count == table.rows) return table;
    Table lists(table.rows);
    for (const Column& column : table.columns)
      lists.add("", column.type.is_list ? column : Column::pruned(column.type, table.rows));
    const bool has_lists = std::any_of(lists.columns.begin(), lists.columns.end(),
                                       [](const Column& list) { return !list.is_pruned(); });
    Table result = kernels::take(exec, lists,
                                 has_lists ? find_set_bit_indices(exec, ranks.finder(), kept_count, false)
                                           : Column::pruned(Kind::int32, kept_count));
    result.names = table.names;
    for (size_t i = 0; i < table.width(); ++i) {
      const Column& column = table.columns[i];
      if (!column.type.is_list && !column.is_pruned())
        result.columns[i] = compact_column(exec, column, ranks.finder(), kept_count);
    }
    return result;
  });
}

Column keep_elements(const Context& context, const Column& list, const Buffer& bits) {
  return dispatch_device(context, [&](const auto& exec) {
    const RankIndex ranks(exec, bits, list.size);
    const int64_t kept_count = ranks.total(exec);
    const Column offsets =
        make_positions(exec, list.rows + 1, kept_count, CompactedOffset{ranks.finder(), list.segments().offsets});
    return compact_column(exec, list.elements(), ranks.finder(), kept_count)
        .nested(list.rows, offsets.values, list.list_validity);
  });
}

Column find_segment_offsets(const Context& context, const Buffer& bits, int64_t size) {
  return dispatch_device(context, [&](const auto& exec) {
    const RankIndex ranks(exec, bits, size);
    return find_set_bit_indices(exec, ranks.finder(), ranks.total(exec), true);
  });
}

Table slice(const Context& context, const Table& table, int64_t first, int64_t count) {
  if (count == table.rows) return table;
  return dispatch_device(context, [&](const auto& exec) {
    return kernels::take(exec, table, make_positions(exec, count, table.rows, RowNumberFrom{first}));
  });
}

}  // namespace warpline::kernels
