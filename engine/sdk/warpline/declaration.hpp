// One declare() method names each parameter once. Running it against a job reads and checks the values;
// running it against nothing yields the JSON Schema, from which help and reference pages are made.
#pragma once

#include <functional>

#include "warpline/parameter.hpp"

namespace warpline {

using ErrorHandler = std::function<void(const JobError&)>;

class Declaration {
 public:
  void summary(std::string words) { summary_ = std::move(words); }
  // The step's lines after `plugin:`, as YAML.
  void example(std::string yaml) { example_ = std::move(yaml); }

  template <class T>
  void required(const char* name, T& member, const char* help, const Limits& limits = {}) {
    required_.push_back(detail::json_string(name));
    if (node_ && !node_.find(name)) missing_.push_back(name);
    bind(name, member, help, limits, "");
  }

  // The member's present value is the default.
  template <class T>
  void optional(const char* name, T& member, const char* help, const Limits& limits = {}) {
    std::string fallback;
    if constexpr (requires { Parameter<T>::show(member, limits); }) fallback = Parameter<T>::show(member, limits);
    bind(name, member, help, limits, fallback);
  }

  // Fills `target` from a map, passing each error to `report`. Keys in `others` belong to someone else.
  template <class T>
  static void read(Node node, T& target, const ErrorHandler& report, std::vector<std::string> others = {}) {
    if (!node.is_map())
      return report(JobError(node, "expected entries of the form name: value, not ", node.quoted()));
    Declaration declaration(node, report, std::move(others));
    target.declare(declaration);
    declaration.check_keys();
  }

  template <class T>
  static std::string schema() {
    Declaration d({}, {}, {});
    T defaults;
    defaults.declare(d);
    std::string members = text(R"("type":"object","additionalProperties":false,"properties":{)",
                               joined(d.properties_, ","), R"(},"required":[)", joined(d.required_, ","), "]");
    if (!d.summary_.empty()) members += R"(,"description":)" + detail::json_string(d.summary_);
    if (!d.example_.empty()) members += R"(,"x-example":)" + detail::json_string(d.example_);
    return members;
  }

 private:
  Declaration(Node node, ErrorHandler report, std::vector<std::string> known)
      : node_(node), report_(std::move(report)), known_(std::move(known)) {}

  template <class T>
  void bind(const char* name, T& member, const char* help, const Limits& limits, const std::string& fallback) {
    known_.emplace_back(name);
    if (!node_) {
      properties_.push_back(text(detail::json_string(name), ":{", Parameter<T>::schema(limits),
                                 R"(,"description":)", detail::json_string(help),
                                 fallback.empty() ? "" : R"(,"default":)", fallback, "}"));
    } else if (const Node value = node_.find(name)) {
      try {
        member = Parameter<T>::read(value, limits);
      } catch (const JobError& error) {
        report_(JobError(error.where, name, ": ", error.what()));
      }
    }
  }

  void check_keys() const {
    for (size_t i = 0; i < node_.size(); ++i) {
      const std::string key = node_.key(i).str();
      if (std::find(known_.begin(), known_.end(), key) != known_.end()) continue;
      report_(JobError(node_.key(i), "unknown key '", key, "'", suggestion(key, known_)));
    }
    for (const std::string& name : missing_) report_(JobError(node_, "'", name, "' is missing"));
  }

  Node node_;
  ErrorHandler report_;
  std::vector<std::string> known_, missing_, required_, properties_;
  std::string summary_, example_;
};

// A struct with a declare() method may itself be a parameter.
template <class T>
  requires requires(T value, Declaration declaration) { value.declare(declaration); }
struct Parameter<T> {
  static T read(Node node, const Limits&) {
    T value;
    Declaration::read(node, value, [](const JobError& error) { throw error; });
    return value;
  }
  static std::string schema(const Limits&) { return Declaration::schema<T>(); }
};

}  // namespace warpline
