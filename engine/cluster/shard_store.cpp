#include "cluster/shard_store.hpp"

#include <sys/stat.h>

#include <format>
#include <fstream>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/input_file.hpp"

namespace warpline::cluster {
namespace fs = std::filesystem;
namespace {

constexpr int store_format = 1;

// FNV-1a, which is the same in every build.
std::string hash_of(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return std::format("{:016x}", hash);
}

// Each input file's path, size and time of last change, in the order of reading.
Json input_stamps(const plan::JobPlan& plan) {
  Json stamps = Json::array();
  for (const plan::TablePlan& table : plan.tables) {
    for (const fs::path& path : table.input_files()) {
      struct stat status{};
      if (stat(path.c_str(), &status) != 0) continue;  // values written in the job have no file
      stamps.push_back({{"path", packed(fs::weakly_canonical(fs::absolute(path)))},
                        {"bytes", status.st_size},
                        {"changed", std::format("{}.{:09}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec)}});
    }
  }
  return stamps;
}

std::string hash_of_file(const fs::path& file) { return hash_of(std::string_view(*io::map_file(file))); }

// By content, since two builds of one version may lay out a state or cut a file differently.
Json software(const plan::JobPlan& plan) {
  Json versions = {{"warpline", hash_of_file("/proc/self/exe")}};
  for (const auto& step : plan.steps) {
    Json& hash = versions["plugins"][step->plugin.entry->name];
    if (hash.is_null()) hash = hash_of_file(step->plugin.file);
  }
  return versions;
}

std::string input_change(const Json& before, const Json& now) {
  const auto by_path = [](const Json& stamps) {
    std::map<std::string, Json> files;
    for (const Json& stamp : stamps) files[printable(unpacked(stamp.at("path")), 400)] = stamp;
    return files;
  };
  const std::map<std::string, Json> old_files = by_path(before), new_files = by_path(now);
  for (const auto& [path, stamp] : new_files) {
    if (!old_files.contains(path)) return text("the input ", path, " is new");
    if (old_files.at(path) != stamp) return text("the input ", path, " changed");
  }
  for (const auto& [path, stamp] : old_files) {
    if (!new_files.contains(path)) return text("the input ", path, " is gone");
  }
  return "the order of the inputs changed";
}

// Named for an output, since jobs that share one cannot run side by side anyway.
fs::path folder_for(const plan::JobPlan& plan) {
  const auto file = std::ranges::find_if(plan.outputs, [](const auto& output) { return output.path != "-"; });
  return (file != plan.outputs.end() ? file->path : plan.report_path).string() + ".shards";
}

Json read_json(const fs::path& file) { return Json::parse(std::ifstream(file), nullptr, false); }

}  // namespace

ShardStore::ShardStore(const job::Job& job, const plan::JobPlan& plan, const Cut& cut)
    : folder_(folder_for(plan)),
      shards_(cut.shards),
      saved_(cut.saved),
      manifest_({{"format", store_format},
                 {"software", software(plan)},
                 {"job", packed(job.resolved())},
                 {"inputs", input_stamps(plan)},
                 {"cut", {{"shards", cut.shards}, {"parts", cut.parts_per_shard}, {"tables", cut.saved}}}}),
      key_(hash_of(manifest_.dump())) {}

fs::path ShardStore::table_file(int64_t shard, size_t table) const {
  return folder_ / key_ / text(shard, ".table-", table, ".arrow");
}

fs::path ShardStore::steps_file(int64_t shard) const { return folder_ / key_ / text(shard, ".steps.json"); }

fs::path ShardStore::report_file(int64_t shard) const {
  // Padded, so that a glob lists them in order.
  return folder_ / std::format("shard-{:0{}}.report.json", shard, text(shards_ - 1).size());
}

std::vector<int64_t> ShardStore::unfinished() const {
  std::vector<int64_t> shards;
  for (int64_t shard = 0; shard < shards_; ++shard) {
    const auto is_saved = [&](size_t table) { return fs::exists(table_file(shard, table)); };
    if (!fs::exists(steps_file(shard)) || !std::ranges::all_of(saved_, is_saved)) shards.push_back(shard);
  }
  return shards;
}

void ShardStore::require_same_inputs(const plan::JobPlan& plan) const {
  const Json now = input_stamps(plan);
  if (now != manifest_["inputs"]) throw Error(input_change(manifest_["inputs"], now), " while the task ran");
}

std::string ShardStore::change() const {
  if (!fs::exists(manifest_file())) return "";
  Json earlier = read_json(manifest_file());
  if (earlier == manifest_) return "";
  if (!earlier.is_object() || earlier["format"] != store_format)
    return "the earlier shards are in a format that this version cannot read";
  if (earlier["job"] != manifest_["job"]) return "the job changed";
  if (earlier["inputs"] != manifest_["inputs"]) return input_change(earlier["inputs"], manifest_["inputs"]);
  if (earlier["software"] != manifest_["software"]) return "Warpline or a plugin changed";
  return "the division into shards changed";
}

void ShardStore::claim() const {
  if (!change().empty()) {
    fs::remove_all(folder_ / hash_of(read_json(manifest_file()).dump()));
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (name.starts_with("shard-") && name.ends_with(".report.json")) fs::remove(entry);
    }
  }
  io::write_whole_file(manifest_file(), manifest_.dump(1) + "\n");
}

}  // namespace warpline::cluster
