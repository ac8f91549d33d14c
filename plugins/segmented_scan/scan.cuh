// Declarations that the CPU and GPU share for the segmented scans with an associative operator: sum, product, min
// and max.
#pragma once

#include <warpline/folds.hpp>
#include <warpline/plugin.hpp>

namespace segmented_scan {

enum class FoldKind : uint8_t { sum, product, extremes };

struct Direction {
  bool reverse = false;
  bool exclusive = false;
};

// One pass over a column. For `extremes`, `first` receives the minimum and `second` the maximum, and either may be
// null.
struct ScanTask {
  FoldKind kind = FoldKind::sum;
  void* first = nullptr;
  void* second = nullptr;
  wl::FirstFault::Reporter overflow{};  // receives the element's index
};

template <class Visitor>
void dispatch_fold(wl::Kind type, FoldKind kind, Visitor&& visit) {
  wl::with_storage(type, [&]<class T>(wl::Tag<T>) {
    if (kind == FoldKind::sum) {
      visit(wl::Sum<T>{});
    } else if (kind == FoldKind::product) {
      visit(wl::Product<T>{});
    } else {
      visit(wl::Extremes<T>{});
    }
  });
}

void scan(const wl::Cpu& cpu, const wl::Column& lists, Direction direction, const std::vector<ScanTask>& tasks);
void scan(const wl::Gpu& gpu, const wl::Column& lists, Direction direction, const std::vector<ScanTask>& tasks);

}  // namespace segmented_scan
