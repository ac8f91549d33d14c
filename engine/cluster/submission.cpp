#include "cluster/submission.hpp"

#include "base/errors.hpp"
#include "cluster/json.hpp"

namespace warpline::cluster {
namespace {

constexpr int submission_format = 1;

Json packed_all(const auto& items) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(packed(item));
  return list;
}

}  // namespace

std::string Submission::to_json() const {
  Json globs = Json::array();
  for (const auto& [pattern, files] : snapshot.matches)
    globs.push_back({{"pattern", packed(pattern)}, {"files", packed_all(files)}});
  return Json{{"format", submission_format},
              {"folder", packed(folder)},
              {"arguments", packed_all(arguments)},
              {"job", packed(snapshot.yaml.value_or(""))},
              {"inputs", globs},
              {"shards_key", shards_key}}
      .dump(1);
}

Submission Submission::from_json(std::istream& in) {
  try {
    const Json json = Json::parse(in);
    if (json.at("format") != submission_format)
      throw UsageError("another version of Warpline submitted this job; submit it again");
    Submission submission{unpacked(json.at("folder")), {}, {unpacked(json.at("job")), {}}, json.at("shards_key")};
    for (const Json& word : json.at("arguments")) submission.arguments.push_back(unpacked(word));
    for (const Json& glob : json.at("inputs")) {
      auto& files = submission.snapshot.matches[unpacked(glob.at("pattern"))];
      for (const Json& file : glob.at("files")) files.emplace_back(unpacked(file));
    }
    return submission;
  } catch (const Json::exception& error) {
    throw UsageError("standard input is not a job from `warpline submit`: ", error.what());
  }
}

}  // namespace warpline::cluster
