// warpline-tests [--gpu] [doctest's options]. Every test body runs on the device chosen here.
#define DOCTEST_CONFIG_IMPLEMENT
#include <spdlog/spdlog.h>

#include "support/values.hpp"

namespace warpline::testing {
namespace {

Workbench* current = nullptr;

}  // namespace

Workbench& workbench() { return *current; }
bool on_gpu() { return current->context.on_gpu(); }

}  // namespace warpline::testing

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  const bool wants_gpu = argc > 1 && std::string_view(argv[1]) == "--gpu";
  spdlog::set_level(spdlog::level::err);
  try {
    if (const std::string reason =
            warpline::testing::error_of([&] { wants_gpu ? warpline::runtime::open_gpu(0, 1) : nullptr; });
        !reason.empty()) {
      std::printf("skipped: %s\n", reason.c_str());
      return skipped;
    }
    warpline::testing::Workbench workbench(wants_gpu);
    warpline::testing::current = &workbench;
    return doctest::Context(argc, argv).run();
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
