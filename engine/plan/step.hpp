// One step of a job, bound to its plugin. This is the engine's side of a plugin's declare() and plan().
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "expr/term.hpp"
#include "job/document.hpp"
#include "plan/catalog.hpp"
#include "warpline/plan.hpp"

namespace warpline::plan {

struct BoundExpression : wl_expression {
  expr::TermPtr term;
};

inline const expr::Term& term_of(const wl_expression* expression) {
  return *static_cast<const BoundExpression*>(expression)->term;
}

// Finds a name exactly or, failing that, the one that differs only in case or outer spaces. Throws an Error.
size_t find_column(const std::vector<std::string>& names, const std::string& name);

// What a step can see of the job around it. Each field of a table has its own id as its one source.
struct Scope {
  // A null name asks for the step's input. Throws an Error, or Reported if that table has errors of its own.
  std::function<std::pair<size_t, Schema>(const char* name)> table;
  // Why the column with this id cannot be used, or nothing.
  std::function<std::string(int64_t id)> find_ambiguity = [](int64_t) { return ""; };
  // Whether the field comes from input columns without values, and so takes the type that its use needs.
  std::function<bool(const Field& field)> is_untyped = [](const Field&) { return false; };
};

// The types that a step needs for untyped columns, by table and column index.
using AssignedTypes = std::map<std::pair<size_t, size_t>, Type>;

class Step {
 public:
  static constexpr size_t no_table = SIZE_MAX;

  // Reports each error. If there was one, is_planned() is false.
  Step(std::string step_name, Node node, const Plugin& step_plugin, const Scope& scope,
       job::Diagnostics& diagnostics);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  bool is_planned() const { return is_planned_; }
  const void* instance() const { return instance_; }

  std::string name;
  const Plugin& plugin;
  Node place;
  std::vector<size_t> tables{no_table};  // its input, then the others that it asked for
  std::set<int64_t> reads;               // by id
  AssignedTypes assigned_types;
  Schema output;
  Split split = Split::whole_table;
  bool allows_concurrent_batches = false;

 private:
  class Planner;

  void* instance_ = nullptr;
  bool is_planned_ = false;
  std::deque<BoundExpression> expressions_;
};

}  // namespace warpline::plan
