// Evaluates a typed expression: list operations one by one, and each element-wise part in a single pass.
#include "kernels/copying/text_casts.hpp"
#include "kernels/expression/machine.cuh"
#include "kernels/expression/number_set.cuh"
#include "kernels/strings/dictionary.hpp"

namespace warpline::kernels {
namespace {

using expr::Term;

struct ListLength {
  Segments lists;

  WARPLINE_HD int64_t operator()(int64_t row) const { return lists.length(row); }
};

// A negative index counts from the end.
WARPLINE_HD Maybe<int64_t> element_at(const Segments& lists, int64_t row, Maybe<int64_t> index) {
  const int64_t begin = lists.begin(row), length = lists.end(row) - begin;
  if (!index.valid || index.value >= length || index.value < -length) return {};
  return begin + index.value + (index.value < 0 ? length : 0);
}

struct ElementOfRow {
  Segments lists;
  View<int64_t> indices;

  WARPLINE_HD Maybe<int64_t> operator()(int64_t row) const { return element_at(lists, row, indices.at(row)); }
};

struct ElementsOfRow {
  Segments lists;
  View<int64_t> indices;
  WARPLINE_HD Maybe<int64_t> operator()(int64_t row, int64_t i) const {
    return element_at(lists, row, indices.at(i));
  }
};

struct BecameNull {
  Bits before, after;

  WARPLINE_HD bool operator()(int64_t i) const { return before[i] && !after[i]; }
};

struct IsSet {
  Bits bits;

  WARPLINE_HD bool operator()(int64_t i) const { return bits[i]; }
};

void list_streams(const Program& program, int64_t size, RunProgram& kernel) {
  RunProgram::Stream* next = kernel.streams;
  for (const Instruction& instruction : program.code) {
    const auto* data = static_cast<const char*>(instruction.operand.values);
    const bool is_listed =
        std::any_of(kernel.streams, next, [&](const RunProgram::Stream& stream) { return stream.data == data; });
    if (instruction.operand.source != Source::elements || is_listed || next == std::end(kernel.streams)) continue;
    const int64_t width = Type(instruction.operand.kind).width();
    *next++ = {data, width, size * width};
  }
}

template <class Exec>
class Evaluator {
 public:
  Evaluator(const Exec& exec, const Table& table, std::string name)
      : exec_(exec), table_(table), name_(std::move(name)) {}

  Column evaluate(const Term& term) {
    if (term.op == Op::column) return table_[term.word];
    if (!is_leaf(term.op) || term.op == Op::literal) return run(term, false, nullptr);
    if (!made_.contains(&term)) made_[&term] = make_leaf(term);
    return made_[&term];
  }

  // With `as_bits`, the column's values are a bitmap of where the term is true. `companion` is lined up with its
  // lists.
  Column run(const Term& term, bool as_bits, Column* companion) {
    Leaves leaves = gather_leaves(term);
    const Column shape = align(leaves, companion);
    const int64_t size = term.type.is_list ? shape.size : table_.rows;
    Column result(
        term.type.element(), size,
        as_bits ? Buffer(exec_.allocate_bits(size)) : exec_.template allocate<uint8_t>(size * term.type.width()));
    if (term.type.is_coded() || !rank_lone_text(leaves)) result.dictionary = share_text(leaves, orders_text(term));

    const Program program(term, leaves);
    if (as_bits && program.is_plain_comparison()) {
      result.validity = leaves.columns
                            .at(*std::find_if(leaves.order.begin(), leaves.order.end(),
                                              [](const Term* leaf) { return leaf->op != Op::literal; }))
                            .validity;
      compare(program.code[0].operand, program.code[1], size, result.values);
      return result;
    }
    if (program.can_be_null) result.validity = exec_.allocate_bits(size);
    const Column rows = program.repeats_rows ? rows_of_elements(exec_, shape.segments()) : Column();
    const Array<Instruction> code = exec_.upload(program.code);
    const FirstFault fault(exec_);
    RunProgram kernel{code.data(),
                      static_cast<int>(code.size()),
                      rows.indices(),
                      term.type.kind,
                      result.values.as<void>(),
                      as_bits ? result.values.as<uint64_t>() : nullptr,
                      result.validity.as<uint64_t>(),
                      fault.reporter()};
    list_streams(program, size, kernel);
    exec_.for_each_batch(size, kernel);
    if (const std::optional<int64_t> report = program.can_fail ? fault.row() : std::nullopt) {
      fail(shape, *report / 2, *report % 2 == 1 ? "division by zero" : "overflow: a value does not fit its type");
    }
    if (!term.type.is_coded()) result.dictionary = {};
    return result.shaped_like(shape);
  }

 private:
  [[noreturn]] void fail(const Column& shape, int64_t element, const std::string& reason) const {
    throw Error("'", name_, "', row ", input_row_of(exec_, shape, element), ": ", reason);
  }

  void compare(const Operand& column, const Instruction& comparison, int64_t size, const Buffer& passing) const {
    with_storage(column.kind, [&]<class T>(Tag<T>) {
      using Kernel = CompareToConstant<T>;
      exec_.for_each_batch(size, Kernel{{static_cast<const T*>(column.values), column.valid},
                                        bit_cast<typename Kernel::Wide>(comparison.operand.bits),
                                        comparison.op,
                                        passing.as<uint64_t>()});
    });
  }

  Leaves gather_leaves(const Term& term) {
    Leaves leaves;
    leaves.order = leaves_of(term);
    for (const Term* leaf : leaves.order) {
      leaves.columns[leaf] = leaf->op == Op::literal ? make_text_column(exec_, {leaf->word}) : evaluate(*leaf);
      if (leaves.columns[leaf].is_pruned())
        throw Error("the column '", leaf->source, "' was pruned, but an expression uses it");
    }
    return leaves;
  }

  // Puts all lists on the same offsets, and returns one of them.
  Column align(Leaves& leaves, Column* companion) const {
    Table lists(table_.rows);
    std::vector<Column*> owners;
    if (companion != nullptr) lists.add("the masked list", *owners.emplace_back(companion));
    for (const Term* leaf : leaves.order) {
      if (leaf->type.is_list) lists.add(leaf->source, *owners.emplace_back(&leaves.columns[leaf]));
    }
    if (owners.empty()) return {};
    try {
      lists = aligned_lists(exec_, lists);
    } catch (const Error& error) {
      throw Error("'", name_, "': ", error.what());
    }
    for (size_t i = 0; i < owners.size(); ++i) *owners[i] = lists.columns[i];
    return lists.columns[0];
  }

  // Does nothing unless the text is one column and some literals.
  bool rank_lone_text(Leaves& leaves) const {
    std::vector<const Term*> literals;
    std::vector<std::string_view> words;
    std::vector<Column*> texts;
    for (const Term* leaf : leaves.order) {
      if (leaf->op == Op::literal) {
        words.push_back(literals.emplace_back(leaf)->word);
      } else if (leaf->type.kind == Kind::text) {
        texts.push_back(&leaves.columns[leaf]);
      }
    }
    const auto is_the_first = [&](const Column* column) {
      return column->type == texts[0]->type && column->values == texts[0]->values &&
             column->validity == texts[0]->validity && column->dictionary == texts[0]->dictionary;
    };
    if (words.empty() || texts.empty() || !std::ranges::all_of(texts, is_the_first)) return false;
    const std::vector<int32_t> word_codes = encode_by_literal_rank(exec_, *texts[0], words);
    for (Column* column : texts) column->values = texts[0]->values;
    for (size_t i = 0; i < literals.size(); ++i) leaves.text_codes[literals[i]] = word_codes[i];
    return true;
  }

  // Puts all text on one dictionary, and returns it.
  Buffer share_text(Leaves& leaves, bool sorted) const {
    std::vector<Column*> texts;
    for (const Term* leaf : leaves.order) {
      if (leaf->type.kind == Kind::text) texts.push_back(&leaves.columns[leaf]);
    }
    if (texts.size() > 1) unify_dictionaries(exec_, texts, sorted);
    for (const auto& [leaf, column] : leaves.columns) {
      if (leaf->op == Op::literal) leaves.text_codes[leaf] = exec_.download(column.values.template as<int32_t>());
    }
    return texts.empty() ? Buffer() : texts[0]->dictionary;
  }

  Column make_leaf(const Term& term) {
    Column first = evaluate(*term.operands[0]);
    switch (term.op) {
      case Op::length: {
        Column lengths = exec_.tabulate(first.rows, ListLength{first.segments()});
        lengths.validity = first.list_validity;
        return lengths;
      }
      case Op::element: {
        const Column indices = evaluate(*term.operands[1]);
        return take(exec_, first.elements(),
                    exec_.tabulate(first.rows, ElementOfRow{first.segments(), indices.view<int64_t>()}));
      }
      case Op::gather: return gather(first, evaluate(*term.operands[1]));
      case Op::mask: {
        const Column bits = run(*term.operands[1], true, &first);
        return keep_elements(exec_, first, bits.values);
      }
      case Op::parse_text: return parse(first, term.type.element());
      case Op::in_set: return look_up(first.elements(), *term.set).shaped_like(first);
      default: return format_values(exec_, first.elements()).shaped_like(first);
    }
  }

  // Strings are a semi-join against the literals.
  Column look_up(const Column& values, const expr::ValueSet& set) const {
    Column is_member;
    if (values.type.kind == Kind::text) {
      const Table literals(name_, make_text_column(exec_, {set.strings.begin(), set.strings.end()}));
      const Column positions = match(exec_, Table(name_, values), literals).positions;
      is_member = exec_.tabulate(values.size, IsSet{positions.valid()});
    } else {
      is_member = find_in_number_set(exec_, values, set.numbers);
    }
    is_member.validity = values.validity;
    return is_member;
  }

  Column gather(const Column& lists, Column indices) const {
    indices =
        with_list_validity(exec_, indices, both_set(exec_, indices.list_validity, lists.list_validity, lists.rows));
    const RowIndex rows(exec_, indices.segments());
    const Column positions = rows.tabulate(exec_, ElementsOfRow{lists.segments(), indices.view<int64_t>()});
    return take(exec_, lists.elements(), positions).shaped_like(indices);
  }

  Column parse(const Column& texts, const Type& type) const {
    const Column parsed = take(exec_, parse_entries(exec_, texts.dictionary, type), texts.elements());
    if (const std::optional<int64_t> element = exec_.find(texts.size, BecameNull{texts.valid(), parsed.valid()})) {
      fail(texts, *element,
           text(describe_row(exec_, Table("", texts.elements()), *element), " does not fit ", type));
    }
    return parsed.shaped_like(texts);
  }

  const Exec& exec_;
  const Table& table_;
  std::string name_;
  std::map<const Term*, Column> made_;  // a guard's terms recur
};

}  // namespace

Column evaluate(const Context& context, const Term& term, const Table& table, const std::string& name) {
  return dispatch_device(context, [&](const auto& exec) { return Evaluator(exec, table, name).evaluate(term); });
}

Bitmap condition(const Context& context, const Term& term, const Table& table, int64_t& nulls) {
  if (term.type != Kind::boolean) throw Error("a condition must be a flat bool, not ", term.type);
  return dispatch_device(context, [&](const auto& exec) {
    const Column bits = Evaluator(exec, table, term.source).run(term, true, nullptr);
    nulls = table.rows - count_set(exec, bits.validity, table.rows);
    return Bitmap(bits.values);
  });
}

Column cast(const Context& context, const Column& column, const Type& type, const std::string& name) {
  if (column.is_pruned()) return Column::pruned(type, column.rows);
  return kernels::evaluate(context, *expr::converted(expr::column_term(name, column.type), type, true),
                           Table(name, column), name);
}

}  // namespace warpline::kernels
