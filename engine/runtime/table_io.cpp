#include "runtime/table_io.hpp"

#include "base/parallel.hpp"
#include "io/arrow_types.hpp"
#include "kernels/copying/transfer.hpp"

namespace warpline::runtime {
namespace {

// A chunk of one column stays in cache from decoding to copying.
constexpr int64_t chunk_bytes = 1 << 20;
constexpr int64_t most_block_bytes = 32 << 20;

class TableBuilder {
 public:
  TableBuilder(const Context& context, const plan::TablePlan& input, int64_t rows) : input_(input), rows_(rows) {
    for (const size_t column : input.needed_columns())
      builders_.try_emplace(column, context, input.schema.fields[column].type, rows);
  }

  void place(int64_t first_row, const std::vector<size_t>& columns, const io::Arrays& arrays) {
    for (size_t i = 0; i < columns.size(); ++i) builders_.at(columns[i]).place(first_row, arrays[i]);
  }

  Table finish() {
    Table table(rows_);
    for (size_t i = 0; i < input_.schema.width(); ++i) {
      const Field& field = input_.schema.fields[i];
      table.add(field.name, builders_.contains(i) ? builders_.at(i).finish() : Column::pruned(field.type, rows_));
    }
    return table;
  }

 private:
  const plan::TablePlan& input_;
  int64_t rows_;
  std::map<size_t, kernels::ColumnBuilder> builders_;
};

int64_t list_bytes(const io::Arrays& arrays) {
  int64_t bytes = 0;
  for (const io::ArrayPtr& array : arrays) {
    const Type type = io::type_of(array->type());
    if (type.is_list) bytes += type.width() * io::count_elements(*array);
  }
  return bytes;
}

void consume_in_halves(int64_t rows, const io::Arrays& arrays, int64_t most_list_bytes,
                       const io::Consume& consume) {
  if (rows < 2 || list_bytes(arrays) <= most_list_bytes) return consume(rows, arrays);
  io::consume_in_slices(rows, arrays, ceil_div(rows, 2), [&](int64_t half_rows, io::Arrays half) {
    for (io::ArrayPtr& array : half) {
      if (io::type_of(array->type()).is_list) array = io::compact_list(array);
    }
    consume_in_halves(half_rows, half, most_list_bytes, consume);
  });
}

int64_t count_blocks(const Table& table, const io::Output& output) {
  int64_t bytes = bytes_of(table);
  for (const Column& column : table.columns) bytes += column.size * kernels::get_mean_string_length(column);
  return std::min(table.rows,
                  std::max(ceil_div(table.rows, output.block_rows()), ceil_div(bytes, most_block_bytes)));
}

io::Append encode_block(const Context& context, const Table& table, io::Output& output, int64_t block,
                        int64_t blocks) {
  const auto cut = [&](int64_t at) { return static_cast<int64_t>(Int128{table.rows} * at / blocks); };
  const int64_t rows = cut(block + 1) - cut(block);
  io::Arrays arrays;
  for (const Column& column : table.columns) arrays.push_back(kernels::to_host(context, column, cut(block), rows));
  return output.encode(rows, arrays);
}

}  // namespace

std::vector<Pieces> runs_of(const plan::TablePlan& input, Pieces pieces, int64_t most_bytes) {
  std::vector<Pieces> runs;
  int64_t run_bytes = 0;
  for (const io::Dataset::Piece& piece : pieces) {
    const int64_t bytes = input.bytes({&piece, 1});
    if (runs.empty() || run_bytes + bytes > most_bytes) {
      runs.emplace_back(&piece, 0);
      run_bytes = 0;
    }
    runs.back() = {runs.back().data(), runs.back().size() + 1};
    run_bytes += bytes;
  }
  return runs;
}

const io::Dataset& dataset_of(const plan::TablePlan& input) {
  if (!input.dataset) throw Error("'", input.name, "' is not an input");
  return *input.dataset;
}

int64_t chunk_rows(const io::Dataset& dataset, const io::Dataset::Piece& piece,
                   const std::vector<size_t>& columns) {
  return ceil_div(piece.rows, ceil_div(dataset.bytes(piece, columns) / std::ssize(columns) + 1,
                                       chunk_bytes + chunk_bytes / 64));
}

Table load(const Context& context, const plan::TablePlan& input, Pieces pieces) {
  const io::Dataset& dataset = dataset_of(input);
  std::vector<int64_t> first_rows{0};
  for (const io::Dataset::Piece& piece : pieces) first_rows.push_back(first_rows.back() + piece.rows);
  TableBuilder builder(context, input, first_rows.back());

  // Where pieces are few, threads share out each one's columns too.
  const std::vector<size_t> columns = input.needed_columns();
  const size_t wanted_groups = dataset.is_columnar() ? ceil_div(4 * static_cast<size_t>(context.threads()),
                                                                std::max<size_t>(pieces.size(), 1))
                                                     : 1;
  const size_t groups =
      std::min(columns.size(), std::max(wanted_groups, dataset.is_columnar() ? columns.size() / 16 : 1));
  std::atomic<int64_t> done = 0;
  for_each_block(pieces.size() * groups, [&](size_t task) {
    const io::Dataset::Piece& piece = pieces[task / groups];
    const auto column_at = [&](size_t group) {
      return columns.begin() + static_cast<int64_t>(columns.size() * group / groups);
    };
    const std::vector<size_t> mine(column_at(task % groups), column_at(task % groups + 1));
    int64_t row = first_rows[task / groups];
    dataset.read(piece, mine, chunk_rows(dataset, piece, mine), [&](int64_t rows, const io::Arrays& arrays) {
      builder.place(row, mine, arrays);
      row += rows;
      context.progress(static_cast<double>(done += rows) / static_cast<double>(first_rows.back()) /
                       static_cast<double>(groups));
    });
  });
  return builder.finish();
}

void load_in_batches(const Context& context, const plan::TablePlan& input, const io::Dataset::Piece& piece,
                     int64_t batch_rows, int64_t most_bytes, const std::function<void(Table)>& consume) {
  const io::Consume load_batch = [&](int64_t rows, const io::Arrays& arrays) {
    consume(load_arrays(context, input, rows, arrays));
  };
  dataset_of(input).read(piece, input.needed_columns(), batch_rows, [&](int64_t rows, const io::Arrays& arrays) {
    consume_in_halves(rows, arrays, most_bytes, load_batch);
  });
}

Table load_arrays(const Context& context, const plan::TablePlan& input, int64_t rows, const io::Arrays& arrays) {
  TableBuilder builder(context, input, rows);
  builder.place(0, input.needed_columns(), arrays);
  return builder.finish();
}

void save(const Context& context, const Table& table, io::Output& output) {
  const int64_t blocks = count_blocks(table, output);
  for_each_in_order(static_cast<size_t>(blocks), blocks_in_flight(context.threads()), [&](size_t index) -> Commit {
    const auto block = static_cast<int64_t>(index);
    return [&, block, append = encode_block(context, table, output, block, blocks)] {
      append();
      context.progress(static_cast<double>(block + 1) / static_cast<double>(blocks));
    };
  });
}

io::Append encode(const Context& context, const Table& table, io::Output& output) {
  const int64_t blocks = count_blocks(table, output);
  std::vector<io::Append> appends;
  for (int64_t block = 0; block < blocks; ++block)
    appends.push_back(encode_block(context, table, output, block, blocks));
  return [appends = std::move(appends)] {
    for (const io::Append& append : appends) append();
  };
}

int64_t bytes_of(const Table& table) {
  int64_t bytes = 0;
  for (const Column& column : table.columns)
    bytes +=
        column.values.bytes() + column.validity.bytes() + column.offsets.bytes() + column.list_validity.bytes();
  return bytes;
}

}  // namespace warpline::runtime
