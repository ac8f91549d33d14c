#include "io/ipc_batches.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>

#include <map>

#include "io/reader.hpp"

namespace warpline::io {
namespace {

arrow::ipc::IpcReadOptions reading(std::vector<int> fields) {
  arrow::ipc::IpcReadOptions options = arrow::ipc::IpcReadOptions::Defaults();
  options.included_fields = std::move(fields);
  options.use_threads = false;
  options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
  return options;
}

class FileBatches : public IpcBatches {
 public:
  explicit FileBatches(Bytes bytes) : bytes_(std::move(bytes)) {
    schema = open({})->schema();
    ListedMessages listed = listed_messages(bytes_);
    int64_t dictionary_bytes = 0;
    for (const IpcMessage& dictionary : listed.dictionaries) dictionary_bytes += dictionary.stored_bytes();
    for (IpcMessage& batch : listed.batches) batches.push_back({std::move(batch), dictionary_bytes});
  }

  void read(size_t first, size_t end, const std::vector<int>& fields, const Visit& visit) const override {
    // Arrow copies chosen fields out of a file, but leaves a whole batch where it lies.
    const bool chooses = batches[first].message.is_compressed();
    const auto file = open(chooses ? fields : std::vector<int>());
    for (size_t index = first; index < end; ++index) {
      const auto batch = check(file->ReadRecordBatch(static_cast<int>(index)));
      visit(chooses ? *batch : *check(batch->SelectColumns(fields)));
    }
  }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open(std::vector<int> fields) const {
    return check(arrow::ipc::RecordBatchFileReader::Open(std::make_shared<arrow::io::BufferReader>(bytes_),
                                                         reading(std::move(fields))));
  }

  Bytes bytes_;
};

using Messages = std::vector<const IpcMessage*>;

class Replay : public arrow::ipc::MessageReader {
 public:
  explicit Replay(Messages messages) : messages_(std::move(messages)) {}

  arrow::Result<std::unique_ptr<arrow::ipc::Message>> ReadNextMessage() override {
    return next_ < messages_.size() ? messages_[next_++]->copy() : nullptr;
  }

 private:
  Messages messages_;
  size_t next_ = 0;
};

// Arrow reads a stream only from its start, so it is given a shorter one: the schema, the dictionaries then in
// force, and the batches wanted.
class StreamBatches : public IpcBatches {
 public:
  StreamBatches(const Bytes& bytes, arrow::io::BufferReader& in)
      : StreamBatches(*arrow::ipc::MessageReader::Open(&in), in) {
    if (std::string_view(*bytes).find_first_not_of('\0', static_cast<size_t>(check(in.Tell()))) !=
        std::string_view::npos)
      throw Error(
          "more follows the end of its stream; keep each stream in its own file, and name them with a glob");
    // A stream that is truncated between two messages parses well, and only lacks its end-of-stream marker.
    constexpr std::string_view marker("\xFF\xFF\xFF\xFF\0\0\0\0", 8);
    const std::string_view stream(*bytes);
    const bool is_legacy = !stream.starts_with(marker.substr(0, 4));
    if (!stream.substr(messages_end_).starts_with(marker.substr(is_legacy ? 4 : 0)))
      throw Error("the stream is truncated: it has no end-of-stream marker");
  }

  void read(size_t first, size_t end, const std::vector<int>& fields, const Visit& visit) const override {
    Messages messages{&schema_message_};
    for (const size_t index : in_force_at(first)) messages.push_back(&dictionaries_[index].message);
    for (size_t batch = first, next = places_[first].dictionaries_before; batch < end; ++batch) {
      while (next < places_[batch].dictionaries_before) messages.push_back(&dictionaries_[next++].message);
      messages.push_back(&batches[batch].message);
    }
    const auto stream = open(std::move(messages), fields);
    while (const auto batch = check(stream->Next())) visit(*batch);
  }

 private:
  static constexpr size_t none = SIZE_MAX;
  using Latest = std::map<int64_t, size_t>;  // dictionary, by its id

  struct Dictionary {
    IpcMessage message;
    size_t extended;  // the one that it adds to, or none
    int64_t bytes;    // with all that it adds to
  };

  struct Place {
    size_t dictionaries_before;
    std::shared_ptr<const Latest> latest;
  };

  StreamBatches(arrow::ipc::MessageReader& in, const arrow::io::BufferReader& bytes)
      : schema_message_(first_message(in)), messages_end_(check(bytes.Tell())) {
    schema = open({&schema_message_}, {})->schema();
    Latest latest;
    while (auto next = check(in.ReadNextMessage())) {
      messages_end_ = check(bytes.Tell());
      IpcMessage message(std::move(next));
      if (!message.is_batch() && !message.is_dictionary()) throw Error("a message is neither batch nor dictionary");
      message.is_batch() ? add_batch(std::move(message), latest) : add_dictionary(std::move(message), latest);
    }
  }

  static IpcMessage first_message(arrow::ipc::MessageReader& in) {
    auto message = check(in.ReadNextMessage());
    if (!message) throw Error("it is empty");
    return IpcMessage(std::move(message));
  }

  static std::shared_ptr<arrow::RecordBatchReader> open(Messages messages, const std::vector<int>& fields) {
    return check(
        arrow::ipc::RecordBatchStreamReader::Open(std::make_unique<Replay>(std::move(messages)), reading(fields)));
  }

  void add_dictionary(IpcMessage message, Latest& latest) {
    size_t& slot = latest.try_emplace(message.dictionary_id(), none).first->second;
    const size_t extended = message.extends_dictionary() ? slot : none;
    const int64_t bytes = message.stored_bytes() + (extended != none ? dictionaries_[extended].bytes : 0);
    slot = dictionaries_.size();
    dictionaries_.push_back({std::move(message), extended, bytes});
  }

  void add_batch(IpcMessage message, const Latest& latest) {
    if (!places_.empty() && places_.back().dictionaries_before == dictionaries_.size()) {
      places_.push_back(places_.back());
      return batches.push_back({std::move(message), batches.back().dictionary_bytes});
    }
    places_.push_back({dictionaries_.size(), std::make_shared<const Latest>(latest)});
    int64_t bytes = 0;
    for (const auto& [id, index] : latest) bytes += dictionaries_[index].bytes;
    batches.push_back({std::move(message), bytes});
  }

  std::vector<size_t> in_force_at(size_t batch) const {
    std::vector<size_t> indices;
    for (const auto& [id, latest] : *places_[batch].latest) {
      for (size_t index = latest; index != none; index = dictionaries_[index].extended) indices.push_back(index);
    }
    std::ranges::sort(indices);
    return indices;
  }

  IpcMessage schema_message_;
  int64_t messages_end_;
  std::vector<Dictionary> dictionaries_;
  std::vector<Place> places_;  // of each batch
};

}  // namespace

std::unique_ptr<IpcBatches> find_ipc_batches(const Bytes& bytes) {
  const std::string_view start(*bytes);
  if (start.starts_with("FEA1")) throw Error("it is Feather version 1; save it as version 2");
  if (start.starts_with("ARROW1")) return std::make_unique<FileBatches>(bytes);
  arrow::io::BufferReader in(bytes);
  return std::make_unique<StreamBatches>(bytes, in);
}

}  // namespace warpline::io
