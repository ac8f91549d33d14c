#include "io/ipc_message.hpp"

#include <arrow/io/memory.h>
#include <arrow/util/ubsan.h>

#include <cstring>

#include "io/reader.hpp"

namespace warpline::io {
namespace {

using arrow::util::SafeLoadAs;

// A FlatBuffers table whose offsets Arrow has verified. A field that is left out is zero or empty.
class FlatTable {
 public:
  explicit FlatTable(const void* start) : start_(static_cast<const uint8_t*>(start)) {}

  bool has(int field) const { return place(field) != 0; }

  template <class T>
  T scalar(int field) const {
    return has(field) ? SafeLoadAs<T>(start_ + place(field)) : T{};
  }

  size_t count(int field) const { return has(field) ? SafeLoadAs<uint32_t>(vector(field)) : 0; }

  template <class Struct>
  Struct item(int field, size_t index) const {
    return SafeLoadAs<Struct>(vector(field) + sizeof(uint32_t) + index * sizeof(Struct));
  }

 private:
  uint16_t place(int field) const {
    const uint8_t* places = start_ - SafeLoadAs<int32_t>(start_);
    const int at = 4 + 2 * field;
    return at < SafeLoadAs<uint16_t>(places) ? SafeLoadAs<uint16_t>(places + at) : 0;
  }

  const uint8_t* vector(int field) const { return start_ + place(field) + scalar<uint32_t>(field); }

  const uint8_t* start_;
};

// As Message.fbs and File.fbs in Arrow's format number and lay them out.
enum BatchField : uint8_t { batch_length, batch_nodes, batch_buffers, batch_compression };
enum DictionaryField : uint8_t { dictionary_number = 0, dictionary_is_delta = 2 };
enum FooterField : uint8_t { footer_dictionaries = 2, footer_batches = 3 };

struct Node {
  int64_t length, nulls;
};
struct BodyPart {
  int64_t offset, bytes;
};
struct Block {
  int64_t offset;
  int32_t header_bytes;
  int64_t body_bytes;
};

[[noreturn]] void refuse_header() { throw Error("a message's header is damaged"); }

}  // namespace

IpcMessage::IpcMessage(std::unique_ptr<arrow::ipc::Message> message) : message_(std::move(message)) {
  if (!message_ || message_->header() == nullptr) refuse_header();
  if (!is_batch()) return;
  // Memory is set aside by this count, before any column can disprove it.
  const FlatTable header(message_->header());
  if (rows() < 0 || rows() > most_claimed || (header.count(batch_nodes) > 0 && node_length(0) != rows()))
    throw Error("a batch claims ", rows(), " rows, which its columns do not hold");
}

std::unique_ptr<arrow::ipc::Message> IpcMessage::copy() const {
  return check(arrow::ipc::Message::Open(message_->metadata(), message_->body()));
}

int64_t IpcMessage::rows() const { return FlatTable(message_->header()).scalar<int64_t>(batch_length); }

int64_t IpcMessage::node_length(size_t node) const {
  const FlatTable header(message_->header());
  if (node >= header.count(batch_nodes)) refuse_header();
  return std::clamp<int64_t>(header.item<Node>(batch_nodes, node).length, 0, most_claimed);
}

bool IpcMessage::is_compressed() const { return FlatTable(message_->header()).has(batch_compression); }

int64_t IpcMessage::unpacked_bytes() const {
  if (!is_compressed() || !message_->body()) return message_->body_length();
  const FlatTable header(message_->header());
  const arrow::Buffer& body = *message_->body();
  int64_t total = 0;
  for (size_t i = 0; i < header.count(batch_buffers); ++i) {
    const auto part = header.item<BodyPart>(batch_buffers, i);
    if (part.bytes == 0) continue;
    if (part.offset < 0 || part.offset > body.size() - 8) refuse_header();
    // A part opens with its size, or with -1 if it was left unpacked.
    const int64_t bytes = std::max(SafeLoadAs<int64_t>(body.data() + part.offset), part.bytes);
    total += std::clamp<int64_t>(bytes, 0, most_claimed - total);
  }
  return total;
}

int64_t IpcMessage::dictionary_id() const {
  return FlatTable(message_->header()).scalar<int64_t>(dictionary_number);
}

bool IpcMessage::extends_dictionary() const {
  return FlatTable(message_->header()).scalar<uint8_t>(dictionary_is_delta) != 0;
}

ListedMessages listed_messages(const Bytes& file) {
  const uint8_t* footer_end = file->data() + file->size() - std::strlen("ARROW1") - sizeof(int32_t);
  const uint8_t* footer_start = footer_end - SafeLoadAs<int32_t>(footer_end);
  const FlatTable footer(footer_start + SafeLoadAs<uint32_t>(footer_start));
  arrow::io::BufferReader in(file);
  int64_t listed_bytes = 0;
  for (const FooterField field : {footer_dictionaries, footer_batches}) {
    for (size_t i = 0; i < footer.count(field); ++i)
      listed_bytes += std::clamp<int64_t>(footer.item<Block>(field, i).body_bytes, 0, most_claimed - listed_bytes);
  }
  require_one_file(in, "ARROW1", listed_bytes);
  const auto messages_in = [&](FooterField field) {
    std::vector<IpcMessage> messages;
    for (size_t i = 0; i < footer.count(field); ++i) {
      const auto block = footer.item<Block>(field, i);
      messages.emplace_back(check(arrow::ipc::ReadMessage(block.offset, block.header_bytes, &in)));
    }
    return messages;
  };
  ListedMessages listed{messages_in(footer_dictionaries), messages_in(footer_batches)};
  if (!std::ranges::all_of(listed.batches, &IpcMessage::is_batch)) refuse_header();
  return listed;
}

}  // namespace warpline::io
