// Reads Arrow IPC. A piece is a batch, a slice of a large one, or enough of them to repay decoding their
// dictionaries.
#include "io/flatten.hpp"
#include "io/input_file.hpp"
#include "io/ipc_batches.hpp"
#include "io/reader.hpp"
#include "io/virtual_columns.hpp"

namespace warpline::io {
namespace {

// Only the full validation finds offsets that point outside their values. `proven` holds each column's dictionary
// from the batch before, which needs no second look.
Arrays validated(const arrow::RecordBatch& batch, arrow::ArrayDataVector& proven) {
  check(batch.Validate());
  proven.resize(static_cast<size_t>(batch.num_columns()));
  for (int i = 0; i < batch.num_columns(); ++i) {
    const ArrayPtr column = batch.column(i);
    const auto& dictionary = column->data()->dictionary;
    if (column->type_id() != arrow::Type::DICTIONARY || std::exchange(proven[i], dictionary) != dictionary) {
      check(column->ValidateFull());
      continue;
    }
    const auto& coded = as<arrow::DictionaryArray>(*column);
    check(coded.indices()->ValidateFull());
    check(arrow::DictionaryArray::FromArrays(coded.type(), coded.indices(), coded.dictionary()));
  }
  return batch.columns();
}

class IpcReader : public Reader {
 public:
  explicit IpcReader(const Bytes& bytes)
      : source_(find_ipc_batches(bytes)),
        layout_(source_->schema->fields()),
        leaf_nodes_(leaf_nodes(source_->schema->fields())) {
    const arrow::FieldVector fields = flatten(source_->schema->fields());
    columns = columns_of(fields);
    first_leaf_ = first_leaves(fields);
    for (size_t batch = 0; batch < source_->batches.size(); batch = pieces_.back().end) {
      const int64_t slices = count_slices(message(batch));
      slices > 1 ? add_slices(batch, slices) : add_run(batch);
    }
  }

  void read(size_t index, const std::vector<int>& wanted, int64_t batch_rows,
            const Consume& consume) const override {
    const Piece& piece = pieces_[index];
    if (piece.whole) return consume_in_slices(piece_rows[index], slice(index, wanted), batch_rows, consume);
    arrow::ArrayDataVector proven;
    source_->read(piece.first, piece.end, layout_.parents(wanted), [&](const arrow::RecordBatch& batch) {
      consume_in_slices(batch.num_rows(), layout_.pick(validated(batch, proven), wanted), batch_rows, consume);
    });
  }

  int64_t list_elements(size_t index, int column) const override {
    if (pieces_[index].whole) return count_elements(*slice(index, {column})[0]);
    return total_over(index,
                      [&](const IpcMessage& batch) { return batch.node_length(leaf_nodes_[first_leaf_[column]]); });
  }

  int64_t coded_bytes(size_t index, int) const override {
    // Every text column asks, and a compressed batch has to look at all of its buffers.
    std::call_once(sized_once_, [&] {
      piece_bytes_.resize(pieces_.size());
      for (size_t i = 0; i < pieces_.size(); ++i)
        piece_bytes_[i] = total_over(i, &IpcMessage::unpacked_bytes) / pieces_[i].slices;
    });
    return per_coded_column(piece_bytes_[index]);
  }

  std::shared_ptr<const arrow::KeyValueMetadata> get_metadata() const { return source_->schema->metadata(); }

 private:
  // A field of a sliced batch, decoded and validated once.
  struct WholeField {
    std::mutex mutex;
    ArrayPtr array;
  };

  struct Piece {
    size_t first, end;  // batches
    std::shared_ptr<std::vector<WholeField>> whole{};
    int64_t slices = 1, first_row = 0;
  };

  const IpcMessage& message(size_t batch) const { return source_->batches[batch].message; }

  int64_t count_slices(const IpcMessage& batch) const {
    constexpr int64_t least_slices = 8, least_bytes = 8 << 20, least_bytes_per_column = 256 << 10;
    const int64_t slices =
        batch.stored_bytes() / std::max(least_bytes, least_bytes_per_column * std::ssize(columns));
    // A plain batch stays in the mapped file, and a lone one must be unpacked whole anyway.
    const bool may_be_kept = !batch.is_compressed() || source_->batches.size() == 1;
    return may_be_kept && slices >= least_slices ? std::min(slices, batch.rows()) : 1;
  }

  void add_slices(size_t batch, int64_t slices) {
    const auto whole = std::make_shared<std::vector<WholeField>>(source_->schema->num_fields());
    const int64_t rows = message(batch).rows(), slice_rows = ceil_div(rows, slices);
    for (int64_t row = 0; row < rows; row += slice_rows) {
      pieces_.push_back({batch, batch + 1, whole, slices, row});
      piece_rows.push_back(std::min(slice_rows, rows - row));
    }
  }

  void add_run(size_t first) {
    size_t end = first;
    int64_t bytes = 0;
    do {
      bytes += message(end).stored_bytes();
    } while (++end < source_->batches.size() && bytes < source_->batches[first].dictionary_bytes);
    pieces_.push_back({first, end});
    piece_rows.push_back(total_over(pieces_.size() - 1, &IpcMessage::rows));
  }

  template <class Size>
  int64_t total_over(size_t index, Size size_of) const {
    int64_t total = 0;
    for (size_t batch = pieces_[index].first; batch < pieces_[index].end; ++batch)
      total = std::min(total + std::invoke(size_of, message(batch)), most_claimed);
    return total;
  }

  Arrays slice(size_t index, const std::vector<int>& wanted) const {
    const Piece& piece = pieces_[index];
    Arrays parents;
    for (const int field : layout_.parents(wanted)) {
      WholeField& whole = (*piece.whole)[field];
      const std::lock_guard lock(whole.mutex);
      if (!whole.array) {
        arrow::ArrayDataVector proven;
        source_->read(piece.first, piece.end, {field},
                      [&](const arrow::RecordBatch& batch) { whole.array = validated(batch, proven).at(0); });
      }
      parents.push_back(whole.array->Slice(piece.first_row, piece_rows[index]));
    }
    return layout_.pick(parents, wanted);
  }

  std::unique_ptr<IpcBatches> source_;
  FlatLayout layout_;
  std::vector<size_t> leaf_nodes_;
  std::vector<int> first_leaf_;  // of each column
  std::vector<Piece> pieces_;
  mutable std::once_flag sized_once_;
  mutable std::vector<int64_t> piece_bytes_;  // unpacked
};

}  // namespace

ReaderPtr read_ipc(const Bytes& bytes) {
  auto reader = std::make_unique<IpcReader>(bytes);
  const auto metadata = reader->get_metadata();
  return add_range_index(std::move(reader), metadata);
}

ReaderPtr open_ipc(const std::filesystem::path& path) { return read_ipc(map_file(path)); }

}  // namespace warpline::io
