#include "io/parquet_annotations.hpp"

#include <arrow/util/key_value_metadata.h>
#include <parquet/schema.h>

#include <nlohmann/json.hpp>
#include <span>

namespace warpline::io {
namespace {

using Json = nlohmann::json;
using LogicalTypePtr = std::shared_ptr<const parquet::LogicalType>;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;

// JSON is among them for lists, whose elements are plain text in the engine.
bool needs_annotation(const parquet::LogicalType& type) {
  return type.is_interval() || type.is_geometry() || type.is_geography() || type.is_BSON() || type.is_enum() ||
         type.is_JSON();
}

Json read_geoparquet_metadata(const parquet::FileMetaData& metadata) {
  const auto& entries = metadata.key_value_metadata();
  const Json geo = entries ? Json::parse(entries->Get("geo").ValueOr(""), nullptr, false) : Json();
  return geo.is_object() && geo.contains("columns") && geo["columns"].is_object() ? geo : Json();
}

// Leaves out what describes the rows, since steps change those.
std::string select_geoparquet_column(const Json& geo, const std::string& name) {
  if (geo.is_null() || !geo["columns"].contains(name) || !geo["columns"][name].is_object()) return "";
  Json column = geo["columns"][name];
  column.erase("bbox");
  column.erase("covering");
  column["geometry_types"] = Json::array();
  return Json{{"version", geo.value("version", Json())}, {"column", column}}.dump();
}

// Consumes one of `types` for each leaf.
NodePtr annotate_node(const NodePtr& node, std::span<const LogicalTypePtr>& types) {
  if (node->is_group()) {
    const auto& group = static_cast<const GroupNode&>(*node);
    parquet::schema::NodeVector fields;
    for (int i = 0; i < group.field_count(); ++i) fields.push_back(annotate_node(group.field(i), types));
    const LogicalTypePtr type = group.logical_type()->is_none() ? nullptr : group.logical_type();
    return GroupNode::Make(group.name(), group.repetition(), fields, type, group.field_id());
  }
  const auto& leaf = static_cast<const PrimitiveNode&>(*node);
  const LogicalTypePtr type = types.empty() ? nullptr : types.front();
  types = types.subspan(types.empty() ? 0 : 1);
  return PrimitiveNode::Make(leaf.name(), leaf.repetition(), type ? type : leaf.logical_type(),
                             leaf.physical_type(), leaf.type_length(), leaf.field_id());
}

}  // namespace

AnnotationPtr intersect_annotations(const AnnotationPtr& a, const AnnotationPtr& b) {
  const auto are_equal = [](const LogicalTypePtr& x, const LogicalTypePtr& y) {
    return x && y ? x->Equals(*y) : x == y;
  };
  return a && b && a->is_json == b->is_json && a->geoparquet == b->geoparquet &&
                 std::ranges::equal(a->logical_types, b->logical_types, are_equal)
             ? a
             : nullptr;
}

void read_annotations(const parquet::FileMetaData& metadata, const std::vector<int>& first_leaves,
                      std::vector<FileColumn>& columns) {
  const Json geo = read_geoparquet_metadata(metadata);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].annotation) continue;
    Annotation annotation{.geoparquet = select_geoparquet_column(geo, columns[i].name)};
    bool has_logical_type = false;
    for (int leaf = first_leaves[i]; leaf < first_leaves[i + 1]; ++leaf) {
      const LogicalTypePtr& type = metadata.schema()->Column(leaf)->logical_type();
      has_logical_type |=
          annotation.logical_types.emplace_back(needs_annotation(*type) ? type : nullptr) != nullptr;
    }
    if (has_logical_type || !annotation.geoparquet.empty())
      columns[i].annotation = std::make_shared<Annotation>(std::move(annotation));
  }
}

std::shared_ptr<GroupNode> annotate_schema(const GroupNode& root, const Annotations& annotations) {
  parquet::schema::NodeVector fields;
  for (int i = 0; i < root.field_count(); ++i) {
    std::span<const LogicalTypePtr> types;
    if (!annotations.empty() && annotations[i]) types = annotations[i]->logical_types;
    fields.push_back(annotate_node(root.field(i), types));
  }
  return std::static_pointer_cast<GroupNode>(GroupNode::Make(root.name(), root.repetition(), fields));
}

std::string make_geoparquet_metadata(const std::vector<std::string>& names, const Annotations& annotations) {
  Json geo;
  for (size_t i = 0; i < annotations.size(); ++i) {
    if (!annotations[i] || annotations[i]->geoparquet.empty()) continue;
    const Json entry = Json::parse(annotations[i]->geoparquet);
    if (geo.is_null()) geo = {{"version", entry["version"]}, {"primary_column", names[i]}};
    geo["columns"][names[i]] = entry["column"];
  }
  return geo.is_null() ? "" : geo.dump();
}

}  // namespace warpline::io
