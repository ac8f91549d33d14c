#include "job/document.hpp"

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/words.hpp"
#include "warpline/names.hpp"

namespace warpline::job {
namespace {

constexpr const char* flow_hint =
    "inside YAML's {...} and [...], commas, brackets and ${ end a value; quote the expression or give it its own "
    "line";

YAML::ParserException fault(const Value& at, const std::string& message) {
  YAML::Mark mark;
  mark.line = at.line - 1;
  mark.column = at.column - 1;
  return {mark, message};
}

// Word processors and web pages put these in place of spaces.
constexpr std::string_view no_break_space = "\u00A0";
constexpr const char* no_break_space_hint = "this is a no-break space; YAML takes only plain spaces";

// YAML's own messages for these name no cause.
void refuse_odd_spaces(const std::string& yaml, int last_line, Diagnostics& diagnostics) {
  std::istringstream lines(yaml);
  std::string line;
  for (int number = 1; number <= last_line && std::getline(lines, line); ++number) {
    const size_t start = std::min(line.find_first_not_of(" -"), line.size());
    const std::string_view rest = std::string_view(line).substr(start);
    if (trimmed(rest).empty() || trimmed(rest).starts_with('#')) continue;
    const auto refuse = [&](size_t at, const char* message) {
      diagnostics.add(number, static_cast<int>(start + at) + 1, message);
      diagnostics.throw_if_any();
    };
    if (rest.starts_with('\t')) refuse(0, "this line is indented with a tab; YAML takes only spaces");
    const size_t at = rest.find(no_break_space);
    if (at == 0 || (at != std::string_view::npos && rest[at - 1] == ':')) refuse(at, no_break_space_hint);
  }
}

// A lone CR ends a line in YAML, but not in yaml-cpp.
std::string with_line_feeds(std::string yaml) {
  if (yaml.find('\n') == std::string::npos) std::ranges::replace(yaml, '\r', '\n');
  return yaml;
}

std::string_view after_anchor(std::string_view source) {
  if (!source.starts_with('&')) return source;
  constexpr std::string_view blanks = " \t\r\n";
  return source.substr(std::min(source.find_first_not_of(blanks, source.find_first_of(blanks)), source.size()));
}

// yaml-cpp accepts a quoted scalar that runs to the end of the file, and so drops all that follows its line.
bool has_unclosed_quote(std::string_view source) {
  if (!source.starts_with('"') && !source.starts_with('\'')) return false;
  const char quote = source[0];
  for (size_t i = 1; i < source.size(); ++i) {
    const bool is_escape = quote == '"' ? source[i] == '\\' : source.substr(i, 2) == "''";
    if (!is_escape && source[i] == quote) return false;
    i += is_escape ? 1 : 0;
  }
  return true;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view source, Document& document, Diagnostics& diagnostics)
      : source_(source), document_(document), diagnostics_(diagnostics) {}

  Value* root() const { return root_; }
  bool is_in_flow() const { return !open_.empty() && open_.back().is_flow; }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Value& value = make(mark);
    value.set_scalar("null", true);
    value.kind = WL_NULL;
    if (!open_.empty() && open_.back().value->key_values.size() > open_.back().value->item_values.size()) {
      const Value& key = *open_.back().value->key_values.back();
      if (is_left_blank(key, mark)) value.formula.clear();
      value.line = key.line;
      value.column = key.column;
    }
    attach(value, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& words) override {
    Value& value = make(mark);
    if (words.find('\0') != std::string::npos) throw fault(value, "a value holds a NUL character");
    if (has_unclosed_quote(after_anchor(source_from(mark)))) throw fault(value, "this quote is not closed");
    if (!is_utf8(words)) throw fault(value, "this is not UTF-8 text; save the job file as UTF-8");
    // YAML drops a leading !word as a tag, which would silently turn "!a and b" into "and b".
    // A quoted value has the tag "!" too, unwritten.
    if (tag.starts_with('!') && (tag != "!" || after_anchor(source_from(mark)).starts_with('!')))
      throw fault(value, text("'", tag, "' is a YAML tag; quote the value"));
    value.set_scalar(words, tag == "!" || tag.ends_with(":str"));
    if (is_in_flow() && !value.quoted && std::ranges::count(words, '(') > std::ranges::count(words, ')')) {
      throw fault(value, text("'", words, "' is cut short"));
    }
    count_bytes(value);
    attach(value, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias refers to a value that holds it");
    attach(copy(*found->second, open_.size()), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(mark, WL_LIST, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(mark, WL_MAP, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Value* value;
    YAML::anchor_t anchor;
    bool is_flow;
    std::set<std::string> keys;
  };

  Value& make(const YAML::Mark& mark) { return document_.make(mark.line + 1, mark.column + 1); }

  std::string_view source_from(const YAML::Mark& mark) const {
    return source_.substr(std::min(static_cast<size_t>(mark.pos), source_.size()));
  }

  // yaml-cpp reports `null`, `~` and nothing alike, but places nothing at its key or at the next token.
  bool is_left_blank(const Value& key, const YAML::Mark& mark) const {
    if (!is_in_flow()) return mark.column < key.column;
    const std::string_view rest = source_from(mark);
    return rest.starts_with(',') || rest.starts_with('}') ||
           (mark.line + 1 == key.line && mark.column < key.column);
  }

  static void check_depth(const Value& value, size_t depth) {
    if (depth >= most_job_depth)
      throw fault(value, text("the job nests deeper than the limit of ", most_job_depth, " levels"));
  }

  void count_bytes(const Value& value) {
    bytes_ += value.words.size();
    if (bytes_ > most_job_bytes)
      throw fault(value, text("aliases expand the job past the limit of ", most_job_bytes, " bytes"));
  }

  Value& copy(const Value& original, size_t depth) {
    Value& value = document_.make(original.line, original.column);
    if (Node(&original).is_scalar()) value.set_scalar(original.words, original.quoted);
    value.kind = original.kind;
    value.formula = original.formula;
    check_depth(value, depth);
    count_bytes(value);
    for (const Value* key : original.key_values) value.key_values.push_back(&copy(*key, depth + 1));
    for (const Value* item : original.item_values) value.item_values.push_back(&copy(*item, depth + 1));
    value.link();
    return value;
  }

  void open(const YAML::Mark& mark, wl_node_kind kind, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    Value& value = make(mark);
    value.kind = kind;
    check_depth(value, open_.size());
    open_.push_back({&value, anchor, style == YAML::EmitterStyle::Flow, {}});
  }

  void close() {
    const Open closed = std::move(open_.back());
    open_.pop_back();
    closed.value->link();
    attach(*closed.value, closed.anchor);
  }

  void attach(Value& value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &value;
    if (open_.empty()) {
      if (root_ != nullptr && value.kind != WL_NULL) throw fault(value, "a job file holds one YAML document");
      if (root_ == nullptr) root_ = &value;
      return;
    }
    Value& parent = *open_.back().value;
    if (parent.kind == WL_LIST || parent.key_values.size() > parent.item_values.size()) {
      return parent.item_values.push_back(&value);
    }
    if (!Node(&value).is_scalar()) throw fault(value, "a key must be a name");
    if (!value.quoted && value.words.starts_with(no_break_space)) throw fault(value, no_break_space_hint);
    if (!open_.back().keys.insert(value.words).second) {
      diagnostics_.add(Node(&value), text("the key '", value.words, "' is written twice"));
    }
    parent.key_values.push_back(&value);
  }

  std::string_view source_;
  Document& document_;
  Diagnostics& diagnostics_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value*> anchors_;
  Value* root_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace

Document::Document(const std::string& yaml, Diagnostics& diagnostics) {
  const std::string source = with_line_feeds(yaml);
  // yaml-cpp's positions start after a byte-order mark.
  TreeBuilder builder(std::string_view(source).substr(source.starts_with("\uFEFF") ? 3 : 0), *this, diagnostics);
  try {
    std::istringstream in(source);
    YAML::Parser parser(in);
    // A second call finds a second document. More calls could loop, as yaml-cpp stays on a stray comma.
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    const bool in_flow = builder.is_in_flow() || error.msg.find("flow") != std::string::npos;
    if (!in_flow) refuse_odd_spaces(source, error.mark.line + 1, diagnostics);
    const bool is_limit = error.msg.find("limit") != std::string::npos;
    diagnostics.add(error.mark.line + 1, error.mark.column + 1,
                    in_flow && !is_limit ? error.msg + ": " + flow_hint : error.msg);
    diagnostics.throw_if_any();
  }
  root_ = builder.root();
  if (root_ == nullptr || root_->kind != WL_MAP) {
    diagnostics.add(Node(root_), "a job is a map with `inputs`, `steps` and `outputs`");
    diagnostics.throw_if_any();
  }
}

Value& Document::make(int line, int column) {
  Value& value = values_.emplace_back();
  value.line = line;
  value.column = column;
  value.link();
  if (values_.size() > most_job_nodes)
    throw fault(value, text("the job has more than the limit of ", most_job_nodes, " values"));
  return value;
}

}  // namespace warpline::job
