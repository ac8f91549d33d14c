#include "cli/command.hpp"

#include <spdlog/spdlog.h>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace warpline::cli {
namespace {

Words all_of(const po::variables_map& values, const char* name) {
  return values.contains(name) ? values[name].as<Words>() : Words();
}

std::optional<std::string> one_of(const po::variables_map& values, const char* name) {
  return values.contains(name) ? std::optional(values[name].as<std::string>()) : std::nullopt;
}

}  // namespace

void print(std::string_view words) {
  if (std::fwrite(words.begin(), 1, words.size(), stdout) != words.size() || std::fflush(stdout) != 0)
    throw system_error("cannot write to standard output");
}

std::optional<po::variables_map> parse(const Words& words, const std::string& usage,
                                       po::options_description options,
                                       const std::vector<Positional>& positionals) {
  options.add_options()("help,h", "show this help");
  po::options_description all;
  all.add(options);
  po::positional_options_description order;
  for (const Positional& positional : positionals) {
    if (positional.is_repeated) {
      all.add_options()(positional.name, po::value<Words>());
    } else {
      all.add_options()(positional.name, po::value<std::string>());
    }
    order.add(positional.name, positional.is_repeated ? -1 : 1);
  }
  po::variables_map values;
  try {
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(words).options(all).positional(order).style(style).run(), values);
  } catch (const po::unknown_option& error) {
    Words known;
    for (const auto& option : options.options()) known.push_back("--" + option->long_name());
    const std::string written = error.get_option_name();
    throw UsageError("unknown option '", written, "'", suggestion(written.substr(0, written.find('=')), known));
  } catch (const po::error& error) {
    throw UsageError(error.what(), "\nusage: warpline ", usage);
  }
  if (values.contains("help")) return print(text("usage: warpline ", usage, "\n\n", options)), std::nullopt;
  for (const Positional& positional : positionals) {
    if (positional.is_required && !values.contains(positional.name)) throw UsageError("usage: warpline ", usage);
  }
  return values;
}

po::options_description plugin_options() {
  po::options_description options(100);
  options.add_options()("plugin-path", po::value<Words>()->value_name("DIR"),
                        "a folder of further plugins; repeatable");
  return options;
}

std::vector<std::filesystem::path> plugin_path(const po::variables_map& values) {
  const Words folders = all_of(values, "plugin-path");
  return {folders.begin(), folders.end()};
}

po::options_description run_options() {
  po::options_description options = plugin_options();
  const auto add = [&](const char* name, const po::value_semantic* value, const char* help) {
    options.add_options()(name, value, help);
  };
  add("set", po::value<Words>()->value_name("NAME=VALUE"), "overrides one of the job's params; repeatable");
  add("device", po::value<std::string>()->value_name("WHICH"), "auto (the default), cpu, gpu or gpu:N");
  add("threads", po::value<int>()->value_name("N"), "the default is the CPUs that this process may use");
  add("memory-limit", po::value<std::string>()->value_name("SIZE"), "caps the pool on either device, as in 8GiB");
  add("output-dir", po::value<std::string>()->value_name("DIR"), "the base of relative outputs");
  add("report", po::value<std::string>()->value_name("FILE"), "where the JSON report goes");
  add("trace", po::value<std::string>()->value_name("FILE"), "writes a trace in Chrome's format");
  options.add_options()("quiet,q", "only warnings and errors")("verbose,v", "also each stage as it starts");
  return options;
}

runtime::RunOptions read_run_options(const po::variables_map& values) {
  runtime::RunOptions options;
  options.job = values["job"].as<std::string>();
  options.plugin_path = plugin_path(values);
  options.output_dir = one_of(values, "output-dir");
  options.report = one_of(values, "report");
  options.trace = one_of(values, "trace");
  options.device = runtime::DeviceRequest::parse(one_of(values, "device").value_or("auto"));
  for (const std::string& setting : all_of(values, "set")) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) throw UsageError("--set takes NAME=VALUE, not '", setting, "'");
    options.settings.push_back({setting.substr(0, equals), setting.substr(equals + 1)});
  }
  if (values.contains("threads")) {
    constexpr int most_threads = 4096;
    const int threads = values["threads"].as<int>();
    if (threads < 1 || threads > most_threads) throw UsageError("--threads takes 1 to ", most_threads);
    options.threads = threads;
  }
  if (const std::optional<std::string> limit = one_of(values, "memory-limit")) {
    options.memory_limit = parse_bytes(*limit);
    if (!options.memory_limit)
      throw UsageError("--memory-limit takes a size such as 8GiB or 500MB, not '", *limit, "'");
  }
  options.quiet = values.contains("quiet");
  spdlog::set_level(options.quiet                ? spdlog::level::warn
                    : values.contains("verbose") ? spdlog::level::debug
                                                 : spdlog::level::info);
  return options;
}

}  // namespace warpline::cli
