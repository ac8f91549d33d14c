#include "io/json_shape.hpp"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/util/bit_util.h>

#include "io/arrow_types.hpp"
#include "io/convert.hpp"
#include "warpline/names.hpp"

namespace warpline::io {
namespace {

Bytes validity_for(const JsonValues& values, int64_t rows) {
  if (std::ssize(values.rows) == rows) return nullptr;
  Bytes validity = check(arrow::AllocateEmptyBitmap(rows));
  for (const int32_t row : values.rows) arrow::bit_util::SetBit(validity->mutable_data(), row);
  return validity;
}

Bytes offsets_for(const JsonValues& values, int64_t rows) {
  if (std::ssize(values.rows) == rows) return arrow::Buffer::FromVector(values.ends);
  Bytes offsets = check(arrow::AllocateBuffer((rows + 1) * 8));
  size_t before = 0;
  for (int64_t row = 0; row <= rows; ++row) {
    offsets->mutable_data_as<int64_t>()[row] = values.ends[before];
    if (before < values.rows.size() && values.rows[before] == row) ++before;
  }
  return offsets;
}

}  // namespace

JsonShape::JsonShape(const JsonValues& values, const Spelling& given) : key_(values.key), forms_(values.forms) {
  for (const JsonValues& member : values.members) {
    member_index_[member.key] = members_.size();
    members_.emplace_back(member, given);
  }
  const Spelling spelling = forms_ == json_string ? given : Spelling();
  std::array<std::string_view, 256> cells;
  for (size_t next = 0; forms_ < json_list && next < values.rows.size() && !evidence_.is_settled_text();) {
    const size_t count = std::min(cells.size(), values.rows.size() - next);
    for (size_t i = 0; i < count; ++i) cells[i] = values.scalar(next++);
    evidence_.see({cells.data(), count}, spelling);
    if (forms_ != json_number && spelling.date_format.empty() && evidence_.is_time()) evidence_.see_text();
  }
}

void JsonShape::merge(const JsonShape& other) {
  key_ = other.key_;
  forms_ |= other.forms_;
  evidence_.merge(other.evidence_);
  for (const JsonShape& member : other.members_) {
    const auto [index, is_new] = member_index_.try_emplace(member.key_, members_.size());
    if (is_new) members_.emplace_back();
    members_[index->second].merge(member);
  }
}

// Strings count as numbers or bools only beside real ones, and as times only in the job's format.
Type JsonShape::scalar_type(const Spelling& given) const {
  const Evidence::Verdict verdict = evidence_.verdict(forms_ == json_string ? given : Spelling(), {});
  const bool holds = forms_ == json_string ? verdict.type.is_time() && !verdict.spelling.date_format.empty()
                                           : !verdict.type.is_time() && verdict.spelling.decimal == '.';
  return holds ? verdict.type : Kind::text;
}

void JsonShape::settle(const Spelling& given) {
  spelling_ = given;
  arrow::FieldVector fields;
  for (JsonShape& member : members_) {
    member.settle(given);
    fields.push_back(arrow::field(member.key_, member.type_));
  }
  type_ = forms_ == 0 || are_incompatible(forms_) ? arrow::null()
          : forms_ == json_list                   ? arrow::list(fields[0]->type())
          : forms_ == json_object                 ? arrow::struct_(fields)
                                                  : arrow_type(scalar_type(given));
}

std::map<std::string, unsigned> JsonShape::find_mixed_columns() const {
  std::map<std::string, unsigned> forms_by_name;
  for (const JsonShape& member : members_) {
    const JsonShape* inner = &member;
    int list_depth = 0;
    for (; inner->forms_ == json_list; ++list_depth) inner = &inner->members_[0];
    if (are_incompatible(inner->forms_) || (list_depth < 2 && std::popcount(inner->forms_) > 1)) {
      forms_by_name[member.key_] = inner->forms_;
      continue;
    }
    // A list of lists is one column, whatever it holds.
    for (const auto& [name, forms] : inner->find_mixed_columns()) {
      if (list_depth < 2) {
        forms_by_name[member.key_ + "." + name] = forms;
      } else if (are_incompatible(forms)) {
        forms_by_name[member.key_] = forms;
      }
    }
  }
  return forms_by_name;
}

ArrayPtr JsonShape::member_array(size_t member, const JsonValues& objects, int64_t rows, int list_depth) const {
  const JsonShape& shape = members_[member];
  const auto found = objects.member_index.find(shape.key_);
  return found != objects.member_index.end() ? shape.array(objects.members[found->second], rows, list_depth)
                                             : check(arrow::MakeArrayOfNull(shape.type_, rows));
}

ArrayPtr JsonShape::array(const JsonValues& values, int64_t rows, int list_depth) const {
  if (values.rows.empty() || are_incompatible(forms_)) return check(arrow::MakeArrayOfNull(type_, rows));
  if ((values.forms & ~forms_) != 0) throw Error("it changed while it was being read");
  const Bytes validity = validity_for(values, rows);
  if (forms_ == json_object) {
    Arrays children;
    arrow::FieldVector fields;
    for (size_t i = 0; i < members_.size(); ++i) {
      children.push_back(member_array(i, values, rows, list_depth));
      fields.push_back(arrow::field(members_[i].key_, children.back()->type()));
    }
    return std::make_shared<arrow::StructArray>(arrow::struct_(fields), rows, children, validity);
  }
  const Bytes offsets = offsets_for(values, rows);
  if (forms_ == json_list) {
    const ArrayPtr elements = members_[0].array(values.members[0], values.ends.back(), list_depth + 1);
    const arrow::LargeListArray list(arrow::large_list(elements->type()), rows, offsets, elements, validity);
    return check(arrow::compute::Cast(list, arrow::list(elements->type())));
  }
  const ArrayPtr texts = std::make_shared<arrow::LargeStringArray>(
      rows, offsets, arrow::Buffer::FromString({values.texts.data(), static_cast<size_t>(values.ends.back())}),
      validity);
  return list_depth < 2 && forms_ != json_bool ? texts : convert(texts, {type_of(type_), spelling_});
}

}  // namespace warpline::io
