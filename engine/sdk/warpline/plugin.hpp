// The one header that a plugin includes. A plugin is a struct with declare(), plan() and run(), exported with
// WARPLINE_PLUGIN. See docs/writing-plugins.md.
#pragma once

#include <memory>

#include "warpline/cpu.hpp"
#include "warpline/declaration.hpp"
#ifdef __CUDACC__
#include "warpline/gpu.cuh"
#endif

namespace warpline {

// The step's input and the other tables that its plan asked for.
class Tables {
 public:
  explicit Tables(std::vector<Table> tables) : tables_(std::move(tables)) {}

  const Table& input() const { return tables_.at(0); }
  const Table& operator[](const OtherTable& other) const { return tables_.at(static_cast<size_t>(other.index)); }
  // Lets run() take `const Table& input` where it needs nothing else.
  operator const Table&() const { return input(); }  // NOLINT(*-explicit-*)

 private:
  std::vector<Table> tables_;
};

namespace detail {

template <class Step, class Exec>
concept TakesTables = requires(const Step step, const Exec exec, const Tables tables) { step.run(exec, tables); };

template <class Step, class Exec>
concept RunsOn = TakesTables<Step, Exec> || requires(const Step step, const Exec exec) { step.run(exec); };

template <class Step, class Exec>
Table run_phase(const Step& step, const Exec& exec, int32_t phase, const Tables& tables) {
  if constexpr (requires { step.partial(exec, tables); }) {
    if (phase == WL_PARTIAL) return step.partial(exec, tables);
    if (phase == WL_MERGE) return step.merge(exec, tables.input());
    if (phase == WL_FINISH) return step.finish(exec, tables.input());
  }
  if (phase != WL_RUN) throw Error("a mergeable plugin needs partial(), merge() and finish()");
  if constexpr (TakesTables<Step, Exec>) {
    return step.run(exec, tables);
  } else if constexpr (RunsOn<Step, Exec>) {
    return step.run(exec);
  } else {
    throw Error("the plugin does not run on this device");
  }
}

template <class Step>
struct Export {
  static const wl_plugin* entry(const char* name) {
    static const wl_plugin plugin{
        sizeof(wl_plugin), WL_ABI_VERSION, devices(), name, describe, create, plan, run, work,
        source_bytes,      destroy};
    return &plugin;
  }

  // A run() that takes a plain Context uses only services, which need no nvcc to reach the GPU.
  static constexpr int32_t devices() {
    int32_t mask = (RunsOn<Step, Cpu> ? WL_CPU : 0);
#ifdef __CUDACC__
    mask |= RunsOn<Step, Gpu> ? WL_GPU : 0;
#else
    mask |= uses_only_services() ? WL_GPU : 0;
#endif
    return mask;
  }

  static constexpr bool uses_only_services() {
    if constexpr (requires { &Step::run; }) return RunsOn<Step, Context>;
    return false;
  }

  static void describe(wl_text_sink* sink) noexcept { send(sink, "{" + Declaration::schema<Step>() + "}"); }

  static void* create(wl_planner* planner) noexcept {
    Plan plan(planner);
    std::unique_ptr<Step> step;
    bool clean = true;
    const auto report = [&](const JobError& error) {
      clean = false;
      plan.report(error);
    };
    const bool finished = plan.attempt([&] {
      step = std::make_unique<Step>();
      Declaration::read(plan.step(), *step, report, {"plugin", "name", "input"});
    });
    return finished && clean ? step.release() : nullptr;
  }

  static int plan(void* step, wl_planner* planner) noexcept {
    Plan plan(planner);
    return plan.attempt([&] { plan.finish(static_cast<Step*>(step)->plan(plan)); }) ? 0 : 1;
  }

  static int run(const void* opaque, wl_call* call, int32_t phase, const wl_table* inputs, int64_t count,
                 wl_table_sink* sink) noexcept {
    return guarded(call, [&] {
      const Step& step = *static_cast<const Step*>(opaque);
      const Tables tables(received(inputs, count));
#ifdef __CUDACC__
      if (call->device >= 0) {
        check_cuda(cudaSetDevice(call->device));
        send(sink, run_phase(step, Gpu(call), phase, tables));
        return check_cuda(cudaGetLastError());  // for launches that the plugin did not check
      }
#endif
      send(sink, run_phase(step, Cpu(call), phase, tables));
    });
  }

  static double work(const void* opaque, [[maybe_unused]] double input_values) noexcept {
    [[maybe_unused]] const Step& step = *static_cast<const Step*>(opaque);
    if constexpr (requires { step.cpu_seconds(); }) {
      return step.cpu_seconds();
    } else if constexpr (requires { step.cpu_seconds(input_values); }) {
      return step.cpu_seconds(input_values);
    } else {
      return 2e-9 * input_values;
    }
  }

  static int64_t source_bytes([[maybe_unused]] const void* step) noexcept {
    if constexpr (requires(const Step s) { s.result_bytes(); }) {
      return static_cast<int64_t>(least(static_cast<const Step*>(step)->result_bytes(), 0x1p62));
    } else {
      return 0;
    }
  }

  static void destroy(void* step) noexcept { delete static_cast<Step*>(step); }
};

}  // namespace detail
}  // namespace warpline

#define WARPLINE_PLUGIN(name, Step)                                                      \
  extern "C" __attribute__((visibility("default"))) const wl_plugin* warpline_plugin() { \
    return ::warpline::detail::Export<Step>::entry(name);                                \
  }

namespace wl = warpline;
