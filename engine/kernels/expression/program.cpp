#include "kernels/expression/program.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

namespace warpline::kernels {
namespace {

using expr::domain_of;
using expr::Term;

// Calls visit(term) once for each term of the element-wise part, and for its leaves.
template <class Visit>
void walk(const Term& term, Visit visit) {
  std::set<const Term*> visited;
  for (std::vector stack{&term}; !stack.empty();) {
    const Term* node = stack.back();
    stack.pop_back();
    if (!visited.insert(node).second) continue;
    visit(*node);
    if (is_leaf(node->op)) continue;
    for (const expr::TermPtr& operand : std::views::reverse(node->operands)) stack.push_back(operand.get());
  }
}

IntegerRange range_of(Kind kind) {
  return with_storage(kind, []<class T>(Tag<T>) -> IntegerRange {
    if constexpr (std::is_integral_v<T>) return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    return {};
  });
}

// Values are computed in 64 bits, so most widening is no work.
bool changes_nothing(const Term& term) {
  if (term.op != Op::convert && term.op != Op::convert_exactly) return false;
  const Type from = term.operands[0]->type, to = term.type;
  if (from.is_float() || to.is_float()) return from.is_float() && to.kind == Kind::float64;
  return to.kind != Kind::boolean && range_of(to.kind).low <= range_of(from.kind).low &&
         range_of(to.kind).high >= range_of(from.kind).high;
}

}  // namespace

std::vector<const Term*> leaves_of(const Term& term) {
  std::vector<const Term*> leaves;
  walk(term, [&](const Term& part) {
    if (part.op == Op::literal ? part.type.kind == Kind::text && !part.is_null : is_leaf(part.op))
      leaves.push_back(&part);
  });
  return leaves;
}

bool orders_text(const Term& term) {
  bool orders = false;
  walk(term, [&](const Term& part) {
    const bool is_ordering =
        (part.op >= Op::less && part.op <= Op::greater_equal) || part.op == Op::least || part.op == Op::greatest;
    orders |= is_ordering && part.operands[0]->type.kind == Kind::text;
  });
  return orders;
}

Program::Program(const Term& term, const Leaves& leaves) : leaves_(leaves), over_lists_(term.type.is_list) {
  // An explicit stack, because a chain of 10,000 terms is a tree of that depth.
  for (std::vector<Task> tasks{Subtree{&term, 0, -1}}; !tasks.empty();) {
    const Task task = tasks.back();
    tasks.pop_back();
    if (const auto* instruction = std::get_if<Instruction>(&task)) {
      code.push_back(*instruction);
    } else {
      expand(std::get<Subtree>(task), tasks);
    }
  }
}

bool Program::is_plain_comparison() const {
  if (code.size() != 2) return false;
  const Operand &column = code[0].operand, &constant = code[1].operand;
  const bool is_nan = code[1].right == Domain::real && std::isnan(std::bit_cast<double>(constant.bits));
  return code[1].op >= Op::equal && code[1].op <= Op::greater_equal && code[1].left == code[1].right &&
         !code[1].operand_comes_first && column.source == Source::elements && !column.to_real &&
         constant.source == Source::constant && !constant.to_real && !is_nan;
}

std::optional<Operand> Program::as_operand(const Term& term) {
  if (changes_nothing(term)) return as_operand(*term.operands[0]);
  if (term.op == Op::convert && term.type.kind == Kind::float64 && is_leaf(term.operands[0]->op) &&
      domain_of(term.operands[0]->type) == Domain::signed_integer) {
    std::optional<Operand> operand = as_operand(*term.operands[0]);
    if (operand) operand->to_real = true;
    return operand;
  }
  if (!is_leaf(term.op)) return std::nullopt;
  if (term.op == Op::literal) {
    can_be_null |= term.is_null;
    const auto text_code = leaves_.text_codes.find(&term);
    return Operand{
        .source = term.is_null ? Source::null : Source::constant,
        .bits = text_code != leaves_.text_codes.end() ? static_cast<uint64_t>(text_code->second) : term.bits};
  }
  const Column& column = leaves_.columns.at(&term);
  const bool is_repeated = over_lists_ && !column.type.is_list;
  can_be_null |= static_cast<bool>(column.validity);
  repeats_rows |= is_repeated;
  return Operand{is_repeated ? Source::rows : Source::elements, false, column.type.kind, column.values.as<void>(),
                 column.valid()};
}

// Pushes the tasks that compute `subtree`, the first to run last.
void Program::expand(const Subtree& subtree, std::vector<Task>& tasks) {
  const auto [node, free_register, spill] = subtree;
  const Term& term = *node;
  if (code.size() > 5 * expr::max_node_count || free_register > expr::most_registers)
    throw Error("the expression is too large; split it over several entries");
  if (const std::optional<Operand> operand = as_operand(term)) {
    tasks.emplace_back(Instruction{.spills_to = spill, .operand = *operand});
    return;
  }
  if (changes_nothing(term)) {
    tasks.emplace_back(Subtree{term.operands[0].get(), free_register, spill});
    return;
  }

  const Term &first = *term.operands.front(), &second = *term.operands.back();
  Instruction instruction{term.op, domain_of(first.type), domain_of(second.type), domain_of(term.type)};
  instruction.kind = term.type.kind;
  instruction.range = range_of(term.type.kind);
  can_fail |= is_fallible(term);
  const Term *earlier = &first, *later = nullptr;
  if (is_binary(term.op)) {
    if (const std::optional<Operand> right = as_operand(second)) {
      instruction.operand = *right;
    } else if (const std::optional<Operand> left = as_operand(first)) {
      earlier = &second;
      instruction.operand = *left;
      instruction.operand_comes_first = true;
    } else {
      // Sethi-Ullman order: the side that needs more registers goes first, while they are all free.
      instruction.operand_comes_first = first.registers > second.registers;
      later = &second;
      if (!instruction.operand_comes_first) std::swap(earlier, later);
      instruction.operand = {.source = Source::spilled, .bits = static_cast<uint64_t>(free_register)};
    }
  }
  if (instruction.operand_comes_first && (term.op == Op::add || term.op == Op::multiply)) {
    instruction.operand_comes_first = false;
    std::swap(instruction.left, instruction.right);
  }
  tasks.emplace_back(instruction);
  if (later != nullptr) tasks.emplace_back(Subtree{later, free_register + 1, static_cast<int8_t>(free_register)});
  tasks.emplace_back(Subtree{earlier, free_register, spill});
}

}  // namespace warpline::kernels
