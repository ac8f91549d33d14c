// A plugin that goes wrong on request.
#include <csignal>
#include <thread>
#include <warpline/plugin.hpp>

namespace {

enum class Fault : uint8_t {
  throws,
  throws_int,
  crashes,
  wrong_type,
  wrong_name,
  short_buffer,
  unread_column,
  hangs
};

struct Faulty {
  Fault fault = Fault::throws;

  void declare(wl::Declaration& d) {
    d.summary("Goes wrong");
    d.required("fault", fault, "How",
               wl::one_of({"throws", "throws_int", "crashes", "wrong_type", "wrong_name", "short_buffer",
                           "unread_column", "hangs"}));
  }

  wl::Schema plan(wl::Plan& plan) const {
    plan.input();
    return {{"n", wl::Kind::int64}};
  }

  wl::Table run(const wl::Context& context, const wl::Table& input) const {
    switch (fault) {
      case Fault::throws: throw std::runtime_error("as asked");
      case Fault::throws_int: throw 7;
      case Fault::crashes: std::raise(SIGSEGV); break;
      case Fault::wrong_type: return {"n", context.column(std::vector{1.5})};
      case Fault::wrong_name: return {"m", context.column(std::vector<int64_t>{1})};
      case Fault::short_buffer: return {"n", wl::Column(wl::Kind::int64, 1000, context.zeros<int64_t>(1))};
      case Fault::unread_column: input.columns.at(0).view<int64_t>(); break;
      case Fault::hangs: context.warn("hanging"); std::this_thread::sleep_for(std::chrono::minutes(1));
    }
    return {};
  }
};

}  // namespace

#ifdef OTHER_ABI
extern "C" __attribute__((visibility("default"))) const wl_plugin* warpline_plugin() {
  static wl_plugin plugin = *wl::detail::Export<Faulty>::entry("faulty");
  plugin.abi_version = WL_ABI_VERSION + 1;
  return &plugin;
}
#else
WARPLINE_PLUGIN("faulty", Faulty)
#endif
