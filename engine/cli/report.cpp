#include <spdlog/spdlog.h>

#include "base/errors.hpp"
#include "cli/command.hpp"
#include "cluster/report_page.hpp"
#include "io/pending_file.hpp"

namespace warpline::cli {

int report_command(const Words& words) {
  po::options_description options(100);
  options.add_options()("output,o", po::value<std::string>()->value_name("FILE"),
                        "the page, or - to print it; the default is the first report's path with .html");
  const auto values = parse(words, "report FILE... [OPTIONS]", options, {{.name = "file", .is_repeated = true}});
  if (!values) return 0;
  const auto& files = (*values)["file"].as<Words>();
  const std::filesystem::path page = values->contains("output")
                                         ? std::filesystem::path((*values)["output"].as<std::string>())
                                         : std::filesystem::path(files[0]).replace_extension(".html");
  std::vector<cluster::RunRecord> runs;
  for (const std::string& file : files) {
    runs.emplace_back(file);
    if (plan::identity_of(file) == plan::identity_of(page))
      throw UsageError("the page would replace the report ", file);
  }
  io::write_whole_file(page, cluster::report_page(runs));
  if (page != "-") spdlog::info("wrote {}", page.string());
  return 0;
}

}  // namespace warpline::cli
