// Concatenation of columns and tables. List offsets and dictionary codes are rebased.
#include "kernels/devices.cuh"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

// Copies the null bits of one part into an output bitmap that was initialized to all ones.
struct CopyNullBits {
  const uint64_t* part;
  int64_t size;
  int64_t first_output_bit;
  uint64_t* output;

  WARPLINE_HD void operator()(int64_t word) const {
    const uint64_t nulls = ~part[word] & low_bits(static_cast<int>(least<int64_t>(64, size - word * 64)));
    clear_bits(output, first_output_bit + word * 64, nulls);
  }
};

template <class T>
struct CopyWithOffset {
  Indices part;
  int64_t offset;
  T* output;

  WARPLINE_HD void operator()(int64_t i) const { output[i] = static_cast<T>(part[i] + offset); }
};

// The CPU copies parts in parallel, even small ones. The GPU enqueues them on the stream.
template <class Callback>
void for_each_part(const Cpu& cpu, size_t parts, const Callback& callback) {
  cpu.parallel_for(static_cast<int64_t>(parts), [&](int64_t part) { callback(static_cast<size_t>(part)); });
}
template <class Callback>
void for_each_part(const Gpu&, size_t parts, const Callback& callback) {
  for (size_t part = 0; part < parts; ++part) callback(part);
}

std::vector<int64_t> compute_start_offsets(const std::vector<Column>& parts, int64_t Column::* extent) {
  std::vector<int64_t> starts{0};
  for (const Column& part : parts) starts.push_back(starts.back() + part.*extent);
  return starts;
}

template <class Exec>
Buffer concat_bitmaps(const Exec& exec, const std::vector<Column>& parts, Buffer Column::* bits,
                      const std::vector<int64_t>& starts) {
  if (std::none_of(parts.begin(), parts.end(), [&](const Column& part) { return bool(part.*bits); })) return {};
  const Bitmap concatenated = exec.filled_bits(starts.back(), true);
  for_each_part(exec, parts.size(), [&](size_t i) {
    const int64_t size = starts[i + 1] - starts[i];
    if (const Buffer& part = parts[i].*bits)
      exec.for_each(ceil_div(size, 64), CopyNullBits{part.as<uint64_t>(), size, starts[i], concatenated.data()});
  });
  return concatenated;
}

template <class Exec>
Column concat_elements(const Exec& exec, const std::vector<Column>& parts, const std::vector<int64_t>& starts) {
  const Type type = parts[0].type.element();
  const Array<uint8_t> values = exec.template allocate<uint8_t>(starts.back() * type.width());
  Column result(type, starts.back(), values, concat_bitmaps(exec, parts, &Column::validity, starts));
  ConcatenatedDictionary concatenated;
  if (type.is_coded()) {
    std::vector<Buffer> dictionaries;
    for (const Column& part : parts) dictionaries.push_back(part.dictionary);
    concatenated = concat_dictionaries(dictionaries);
    result.dictionary = concatenated.dictionary;
  }
  for_each_part(exec, parts.size(), [&](size_t i) {
    const Column& part = parts[i];
    if (type.is_coded()) {
      exec.for_each(part.size, CopyWithOffset<int32_t>{part.indices(), concatenated.first_codes[i],
                                                       values.as<int32_t>() + starts[i]});
      return;
    }
    exec.copy(values.data() + starts[i] * type.width(), part.values.as<uint8_t>(), part.size * type.width());
  });
  return result;
}

template <class Exec>
Column concat_columns(const Exec& exec, const std::vector<Column>& parts) {
  const std::vector<int64_t> rows = compute_start_offsets(parts, &Column::rows),
                             sizes = compute_start_offsets(parts, &Column::size);
  if (std::any_of(parts.begin(), parts.end(), [](const Column& part) { return part.is_pruned(); }))
    return Column::pruned(parts[0].type, rows.back());
  const Column elements = concat_elements(exec, parts, sizes);
  if (!parts[0].type.is_list) return elements;
  return with_index_type(sizes.back(), [&]<class Index>(Tag<Index>) {
    const Array<Index> offsets = exec.template allocate<Index>(rows.back() + 1);
    for_each_part(exec, parts.size(), [&](size_t i) {
      const int64_t count = parts[i].rows + (i + 1 == parts.size() ? 1 : 0);
      exec.for_each(count, CopyWithOffset<Index>{parts[i].segments().offsets, sizes[i], offsets.data() + rows[i]});
    });
    return elements.nested(rows.back(), offsets, concat_bitmaps(exec, parts, &Column::list_validity, rows));
  });
}

}  // namespace

Column concat(const Context& context, const std::vector<Column>& parts) {
  for (const Column& part : parts) {
    if (part.type != parts[0].type)
      throw Error("cannot concatenate a column of type ", part.type, " to one of type ", parts[0].type);
  }
  return parts.size() == 1
             ? parts[0]
             : dispatch_device(context, [&](const auto& exec) { return concat_columns(exec, parts); });
}

Table concat(const Context& context, const std::vector<Table>& tables) {
  Table result;
  for (const Table& table : tables) result.rows += table.rows;
  for (size_t i = 0; i < tables.at(0).width(); ++i) {
    std::vector<Column> parts;
    for (const Table& table : tables) parts.push_back(table.columns.at(i));
    result.add(tables[0].names[i], concat(context, parts));
  }
  return result;
}

}  // namespace warpline::kernels
