#include "io/parquet_leaf.hpp"

#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/util/bit_util.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include "base/words.hpp"
#include "io/arrow_types.hpp"

namespace warpline::io {
namespace {

// Levels are read a few at a time, so that they stay in the nearest cache.
constexpr int64_t step_levels = 4096;
using Levels = std::array<int16_t, step_levels>;

// The ascending places of nulls.
using Nulls = std::vector<int64_t>;

[[noreturn]] void refuse_short_column() { throw Error("it holds fewer rows than it claims"); }

Bytes validity_without(const Nulls& nulls, int64_t count) {
  if (nulls.empty()) return nullptr;
  Bytes validity = check(arrow::AllocateEmptyBitmap(count));
  arrow::bit_util::SetBitsTo(validity->mutable_data(), 0, count, true);
  for (const int64_t place : nulls) arrow::bit_util::ClearBit(validity->mutable_data(), place);
  return validity;
}

// Parquet leaves nulls out. This moves the values apart, and puts zeros between.
template <class T>
ArrayPtr spread(const ArrowType& type, const Bytes& packed, int64_t count, const Nulls& nulls) {
  T* values = packed->mutable_data_as<T>();
  int64_t end = count;
  for (int64_t before = std::ssize(nulls); before > 0; --before) {
    const int64_t place = nulls[before - 1];
    std::copy_backward(values + place + 1 - before, values + end - before, values + end);
    values[end = place] = T{};
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, count, {validity_without(nulls, count), packed}, std::ssize(nulls)));
}

template <class Physical>
class TypedLeaf : public LeafReader {
 public:
  TypedLeaf(parquet::RowGroupReader& group, int leaf, ArrowType type)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(group.Column(leaf))),
        type_(std::move(type)),
        present_(reader_->descr()->max_definition_level()) {}

  bool has_more() override { return has_page(); }

 protected:
  // HasNext() is also false on an empty page, which Arrow's own writer makes, and then moves past it.
  bool has_page() {
    constexpr int most_empty_pages = 100;
    for (int passed = 0; passed < most_empty_pages; ++passed) {
      if (reader_->HasNext()) return true;
    }
    return false;
  }
  // For a flat column. read(count, levels, packed, got) reads up to `count` rows, after `packed` values that were
  // not null.
  template <class Read>
  Nulls read_rows(int64_t rows, Read read) {
    Nulls nulls;
    Levels levels;  // NOLINT(*-member-init): written before it is read
    for (int64_t done = 0; done < rows;) {
      if (!has_page()) refuse_short_column();
      int64_t got = 0;
      const int64_t count = read(std::min(step_levels, rows - done), levels.data(), done - std::ssize(nulls), got);
      const int64_t earlier_nulls = std::ssize(nulls);
      for (int64_t i = 0; present_ > 0 && got < count && i < count; ++i) {
        if (levels[i] != present_) nulls.push_back(done + i);
      }
      if (count <= 0 || got + std::ssize(nulls) - earlier_nulls != count) refuse_short_column();
      done += count;
    }
    return nulls;
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  ArrowType type_;
  int16_t present_;  // the definition level of a value
};

template <class Physical>
class NumberLeaf : public TypedLeaf<Physical> {
 public:
  using TypedLeaf<Physical>::TypedLeaf;

  ArrayPtr next(int64_t rows) override {
    using T = Physical::c_type;
    const Bytes values = check(arrow::AllocateBuffer(rows * int64_t{sizeof(T)}));
    const Nulls nulls = this->read_rows(rows, [&](int64_t count, int16_t* levels, int64_t packed, int64_t& got) {
      return this->reader_->ReadBatch(count, levels, nullptr, values->mutable_data_as<T>() + packed, &got);
    });
    return spread<T>(this->type_, values, rows, nulls);
  }
};

class TextBuilder {
 public:
  explicit TextBuilder(int64_t rows) : rows_(rows) { check(ends_.Append(0)); }

  void add(std::span<const parquet::ByteArray> texts) {
    int64_t bytes = 0;
    for (const parquet::ByteArray& value : texts) bytes += value.len;
    check(ends_.Reserve(std::ssize(texts)));
    make_room(bytes, std::ssize(texts));
    for (const parquet::ByteArray& value : texts) {
      if (value.len > 0) bytes_.UnsafeAppend(value.ptr, value.len);
      cuts_character_ |= value.len > 0 && continues_character(static_cast<char>(value.ptr[0]));
      ends_.UnsafeAppend(bytes_.length());
    }
  }

  ArrayPtr finish(const Nulls& nulls) {
    if (cuts_character_ || !is_utf8({bytes_.data_as<char>(), static_cast<size_t>(bytes_.length())}))
      throw Error("its text is not UTF-8");
    check(ends_.Append(std::ssize(nulls), 0));
    const int64_t count = ends_.length() - 1;
    int64_t* ends = ends_.mutable_data();
    for (int64_t row = count, before = std::ssize(nulls); before > 0; --row) {
      ends[row] = ends[row - before];
      before -= nulls[before - 1] == row - 1 ? 1 : 0;
    }
    return std::make_shared<arrow::LargeStringArray>(count, check(ends_.Finish(false)), check(bytes_.Finish(false)),
                                                     validity_without(nulls, count), std::ssize(nulls));
  }

 private:
  // The first values foretell the rest, which spares copying the bytes each time that they double.
  void make_room(int64_t bytes, int64_t count) {
    constexpr double most_guessed = 4 << 20;
    const double guess =
        1.03 * static_cast<double>(bytes) / static_cast<double>(count) * static_cast<double>(rows_);
    const bool is_first = bytes_.length() == 0 && bytes > 0;
    check(bytes_.Reserve(std::max(bytes, is_first ? static_cast<int64_t>(std::min(guess, most_guessed)) : 0)));
  }

  int64_t rows_;
  arrow::TypedBufferBuilder<int64_t> ends_;
  arrow::BufferBuilder bytes_;
  bool cuts_character_ = false;
};

class TextLeaf : public TypedLeaf<parquet::ByteArrayType> {
 public:
  using TypedLeaf::TypedLeaf;

  ArrayPtr next(int64_t rows) override {
    TextBuilder builder(rows);
    std::vector<parquet::ByteArray> texts(static_cast<size_t>(std::min(rows, step_levels)));
    return builder.finish(read_rows(rows, [&](int64_t count, int16_t* levels, int64_t, int64_t& got) {
      count = reader_->ReadBatch(count, levels, nullptr, texts.data(), &got);
      builder.add({texts.data(), static_cast<size_t>(got)});
      return count;
    }));
  }
};

// Text that the file stores as codes stays so.
class CodedTextLeaf : public TypedLeaf<parquet::ByteArrayType> {
 public:
  using TypedLeaf::TypedLeaf;

  ArrayPtr next(int64_t rows) override {
    const Bytes codes = check(arrow::AllocateBuffer(rows * 4));
    const parquet::ByteArray* texts = nullptr;
    int32_t size = 0;
    const Nulls nulls = read_rows(rows, [&](int64_t count, int16_t* levels, int64_t packed, int64_t& got) {
      return reader_->ReadBatchWithDictionary(count, levels, nullptr, codes->mutable_data_as<int32_t>() + packed,
                                              &got, &texts, &size);
    });
    int64_t needed = 0;
    if (rows > std::ssize(nulls))
      needed = int64_t{std::ranges::max(std::span(codes->data_as<uint32_t>(), rows - nulls.size()))} + 1;
    if (needed > size) throw Error("a code lies outside its dictionary");
    if (!entries_) {
      TextBuilder builder(size);
      builder.add({texts, static_cast<size_t>(size)});
      entries_ = builder.finish({});
    }
    return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), type_),
                                                    spread<int32_t>(arrow::int32(), codes, rows, nulls), entries_);
  }

 private:
  ArrayPtr entries_;
};

template <class Physical>
class ListLeaf : public TypedLeaf<Physical> {
 public:
  ListLeaf(parquet::RowGroupReader& group, int leaf, ArrowType type)
      : TypedLeaf<Physical>(group, leaf, std::move(type)),
        has_element_(this->present_),
        levels_per_row_(static_cast<double>(group.metadata()->ColumnChunk(leaf)->num_values()) /
                        static_cast<double>(std::max<int64_t>(group.metadata()->num_rows(), 1))) {
    for (const auto* node = this->reader_->descr()->schema_node().get(); !node->is_repeated();
         node = node->parent())
      has_element_ -= node->is_optional() ? 1 : 0;
  }

  bool has_more() override { return at_ < count_ || this->has_page(); }

  ArrayPtr next(int64_t rows) override {
    Lists lists{rows};
    lists.offsets.reserve(static_cast<size_t>(rows) + 1);
    constexpr double most_reserved = 1 << 22;  // the footer may be wrong
    check(lists.values.Reserve(1 + static_cast<int64_t>(std::clamp(
                                       1.05 * levels_per_row_ * static_cast<double>(rows), 0.0, most_reserved))));
    while ((at_ < count_ || read_step()) && take_levels(lists)) {
    }
    if (std::ssize(lists.offsets) < rows) refuse_short_column();
    if (lists.offsets[0] != 0) throw Error("a list starts before its row");
    check(lists.values.Append(std::ssize(lists.null_elements), T{}));
    const int64_t elements = lists.values.length();

    lists.offsets.push_back(elements);
    return std::make_shared<arrow::LargeListArray>(
        arrow::large_list(this->type_), rows, arrow::Buffer::FromVector(std::move(lists.offsets)),
        spread<T>(this->type_, check(lists.values.Finish(false)), elements, lists.null_elements),
        validity_without(lists.null_lists, rows));
  }

 private:
  using T = Physical::c_type;

  struct Lists {
    int64_t rows;
    std::vector<int64_t> offsets{};
    arrow::TypedBufferBuilder<T> values{};
    Nulls null_lists{}, null_elements{};
  };

  bool read_step() {
    if (!this->has_page()) return false;
    at_ = values_at_ = 0;
    count_ = this->reader_->ReadBatch(step_levels, definitions_.data(), repetitions_.data(), values_.data(),
                                      &value_count_);
    const int16_t present = this->present_;
    for (int64_t i = 0; i < step_levels; ++i)
      is_notable_[i] = static_cast<uint8_t>((repetitions_[i] == 0) | (definitions_[i] != present));
    return count_ > 0;
  }

  // The next level that starts a list or has no value.
  int64_t next_notable(int64_t from) const {
    const void* found = std::memchr(is_notable_.data() + from, 1, static_cast<size_t>(count_ - from));
    return found != nullptr ? static_cast<const uint8_t*>(found) - is_notable_.data() : count_;
  }

  // Returns false on reaching the first level of a row too many.
  bool take_levels(Lists& lists) {
    const int64_t start = at_;
    int64_t without_value = 0;
    for (; (at_ = next_notable(at_)) < count_; ++at_) {
      const int64_t element = lists.values.length() + std::ssize(lists.null_elements) + at_ - start - without_value;
      const int16_t level = definitions_[at_];
      if (repetitions_[at_] == 0) {
        if (std::ssize(lists.offsets) == lists.rows) break;
        if (level < has_element_ - 1) lists.null_lists.push_back(std::ssize(lists.offsets));
        lists.offsets.push_back(element);
      }
      if (level == this->present_) continue;
      ++without_value;
      if (level >= has_element_) lists.null_elements.push_back(element);
    }
    const int64_t taken = at_ - start - without_value;
    if (values_at_ + taken > value_count_) refuse_short_column();
    if (taken > 0) check(lists.values.Append(values_.data() + values_at_, taken));
    values_at_ += taken;
    return at_ == count_;
  }

  int has_element_;  // the least definition level of an element, be it null
  double levels_per_row_;
  Levels definitions_{}, repetitions_{};
  std::array<uint8_t, step_levels> is_notable_{};
  std::array<T, step_levels> values_{};
  int64_t at_ = 0, count_ = 0, values_at_ = 0, value_count_ = 0;
};

bool is_dictionary_only(const parquet::ColumnChunkMetaData& chunk) {
  using Encoding = parquet::Encoding;
  const auto is_coded = [](Encoding::type how) {
    return how == Encoding::RLE_DICTIONARY || how == Encoding::PLAIN_DICTIONARY;
  };
  if (!chunk.has_dictionary_page()) return false;
  if (chunk.encoding_stats().empty()) {
    return std::ranges::any_of(chunk.encodings(), is_coded) &&
           std::ranges::all_of(chunk.encodings(),
                               [&](Encoding::type how) { return is_coded(how) || how == Encoding::RLE; });
  }
  return std::ranges::all_of(chunk.encoding_stats(), [&](const parquet::PageEncodingStats& pages) {
    return pages.page_type == parquet::PageType::DICTIONARY_PAGE || is_coded(pages.encoding);
  });
}

template <class Physical>
std::unique_ptr<LeafReader> open_numbers(parquet::RowGroupReader& group, int leaf, const ArrowType& element,
                                         bool is_list) {
  if (element->byte_width() != sizeof(typename Physical::c_type)) return nullptr;
  if (is_list) return std::make_unique<ListLeaf<Physical>>(group, leaf, element);
  return std::make_unique<NumberLeaf<Physical>>(group, leaf, element);
}

}  // namespace

std::unique_ptr<LeafReader> open_leaf(parquet::RowGroupReader& group, int leaf, const ArrowType& type) {
  const parquet::ColumnDescriptor& column = *group.metadata()->schema()->Column(leaf);
  const Type ours = type_of(type);
  if (ours.kind == Kind::opaque || column.max_repetition_level() != (ours.is_list ? 1 : 0)) return nullptr;
  if (ours == Kind::text && column.physical_type() == parquet::Type::BYTE_ARRAY) {
    if (is_dictionary_only(*group.metadata()->ColumnChunk(leaf)))
      return std::make_unique<CodedTextLeaf>(group, leaf, arrow_type(ours));
    return std::make_unique<TextLeaf>(group, leaf, arrow_type(ours));
  }
  const ArrowType& element = ours.is_list ? type->field(0)->type() : type;
  if (!arrow::is_primitive(element->id())) return nullptr;
  switch (column.physical_type()) {
    case parquet::Type::INT32: return open_numbers<parquet::Int32Type>(group, leaf, element, ours.is_list);
    case parquet::Type::INT64: return open_numbers<parquet::Int64Type>(group, leaf, element, ours.is_list);
    case parquet::Type::FLOAT: return open_numbers<parquet::FloatType>(group, leaf, element, ours.is_list);
    case parquet::Type::DOUBLE: return open_numbers<parquet::DoubleType>(group, leaf, element, ours.is_list);
    default: return nullptr;
  }
}

}  // namespace warpline::io
