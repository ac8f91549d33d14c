// libFuzzer targets for the parsers that are Warpline's own. WARPLINE_FUZZ names one. See tests/fuzz/run.
#include <arrow/buffer.h>
#include <spdlog/spdlog.h>

#include <numeric>

#include "expr/bind.hpp"
#include "io/dataset.hpp"
#include "job/parameters.hpp"
#include "support/snappy_reference.hpp"

namespace warpline {
namespace {

void fuzz_job(const std::string& input) {
  job::Diagnostics diagnostics("job");
  job::Document document(input, diagnostics);
  job::apply_parameters(document, {}, diagnostics);
}

// Any type's name is a column of that type, and with an s a list of it.
void fuzz_expression(const std::string& input) {
  expr::bind(expr::parse(input), input, [](const std::string& name) {
    const bool is_list = name.ends_with('s');
    if (const std::optional<Type> type = Type::named(name.substr(0, name.size() - (is_list ? 1 : 0))))
      return expr::column_term(name, type->listed(is_list));
    throw Error("unknown column");
  });
}

void fuzz_snappy(const testing::ByteVector& packed) {
  if (testing::unpacked_by_warpline(packed) != testing::unpacked_by_library(packed)) std::abort();
}

void read_all(io::ReaderPtr reader, bool must_convert) {
  const io::Dataset dataset({{"file", std::move(reader)}});
  constexpr int64_t most_rows = 1 << 16;  // Arrow holds any number of nulls in no bytes
  if (dataset.rows() > most_rows) return;
  std::vector<size_t> columns(dataset.schema().width());
  std::iota(columns.begin(), columns.end(), 0);
  try {
    for (const io::Dataset::Piece& piece : dataset.pieces())
      dataset.read(piece, columns, 64, [](int64_t, const io::Arrays&) {});
  } catch (const Error& error) {
    if (!must_convert) throw;
    std::fprintf(stderr, "a value does not fit the type that was chosen for it: %s\n", error.what());
    std::abort();
  }
}

}  // namespace
}  // namespace warpline

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace warpline;
  static const char* const chosen = std::getenv("WARPLINE_FUZZ");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::string_view target = chosen != nullptr ? chosen : "job";
  const std::string input(data, data + size);
  spdlog::set_level(spdlog::level::off);
  try {
    if (target == "job") fuzz_job(input);
    if (target == "expression") fuzz_expression(input);
    if (target == "snappy") fuzz_snappy({data, data + size});
    if (target == "npy") read_all(io::read_npy(arrow::Buffer::FromString(input)), false);
    if (target == "arrow") read_all(io::read_ipc(arrow::Buffer::FromString(input)), false);
    if (target == "csv") read_all(io::read_csv(arrow::Buffer::FromString(input), {}, ','), true);
    if (target == "jsonl") read_all(io::read_jsonl(arrow::Buffer::FromString(input), {}), true);
  } catch (const Error&) {
    return 0;  // a refusal is a right answer
  }
  return 0;
}
