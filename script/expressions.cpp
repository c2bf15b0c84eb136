#include "script/interpreter.h"

#include "kernels-ir/language/builtins.h"
#include "lib/views.h"

#include <ravel/language.h>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace ravel::script {
namespace {

using Form = Expression::Kind;

std::shared_ptr<Datum> share(Datum datum) { return std::make_shared<Datum>(std::move(datum)); }

std::vector<std::string> names_of(const Expression &record) {
  std::vector<std::string> names;
  names.reserve(record.names.size());
  for (const language::Name &name : record.names)
    names.push_back(name.text);
  return names;
}

/// Kernels cannot compute with text, so joining and comparing strings is the script's own. `operands` are all strings,
/// in the order in which they stand, and each is taken from the front when it is reached.
Datum on_strings(const Expression &e, std::span<const Datum> &operands) {
  if (e.kind != Form::binary) {
    if (e.kind == Form::number || e.kind == Form::null)
      fail(Fault::type, "a string can only be joined or compared with another string", "test for null with is_null");
    return std::exchange(operands, operands.subspan(1)).front();
  }
  Datum left = on_strings(e.parts.front(), operands);
  for (std::size_t i = 0; i < e.names.size(); ++i) {
    const std::string &symbol = e.names[i].text;
    const Datum right = on_strings(e.parts[i + 1], operands);
    if (!left.is_string() || !right.is_string() || (symbol != "+" && symbol != "==" && symbol != "!="))
      fail(Fault::type, "strings can only be joined with + and compared with == and !=");
    left = symbol == "+" ? string(left.text + right.text) : boolean((left.text == right.text) == (symbol == "=="));
  }
  return left;
}

/// Whether each side of each operator is one of the operands, a literal, or again such an expression.
bool is_chain_of(const Expression &e, const std::vector<const Expression *> &operands) {
  if (e.kind != Form::binary)
    return e.kind == Form::number || e.kind == Form::null || std::ranges::count(operands, &e) > 0;
  return std::ranges::all_of(e.parts, [&](const Expression &part) { return is_chain_of(part, operands); });
}

Array fix_axis(const Array &array, int axis, std::int64_t index) {
  expect_axis(array.type(), axis);
  std::vector<int> order(array.type().rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  expect_index(index, array.shape()[axis]);
  return array.transpose(order).row(index);
}

std::string called_at(Location at) { return fmt::format(", called at {}:{}:{}", at.file, at.line, at.column); }

void for_each_expression(const language::Statements &block, FunctionRef<void(const Expression &)> visit) {
  for (const Statement &statement : block) {
    std::ranges::for_each(statement.parts, visit);
    for_each_expression(statement.body, visit);
  }
}

/// Any other fn is inlined into a formula, where a script's variables are never constants.
bool is_launched(const language::Definition *callee) {
  const auto is_constant = [](const language::Name &parameter) { return parameter.text.starts_with("const "); };
  return callee && (callee->is_kernel() || std::ranges::any_of(callee->syntax->names, is_constant));
}

} // namespace

const Interpreter::Variable *Interpreter::find_variable(std::string_view name) const {
  for (const Variables &scope : std::views::reverse(scopes_))
    if (const auto found = scope.find(name); found != scope.end())
      return &found->second;
  return nullptr;
}

std::optional<Datum> Interpreter::evaluate_any(const Expression &e) {
  return at(e.at, [&]() -> std::optional<Datum> {
    switch (e.kind) {
    case Form::number: return Datum{e.type, e.bits, e.type != Scalar::boolean};
    case Form::string: return string(e.text);
    case Form::null: return null_literal();
    case Form::name:
    case Form::index:
    case Form::field: return refer(e).get();
    case Form::unary:
    case Form::binary: return formula(e);
    case Form::call: return call(e);
    case Form::logical: {
      const bool decides = e.names.front().text == "||";
      return boolean(std::ranges::any_of(e.parts, [&](const Expression &part) { return condition(part) == decides; }) ==
                     decides);
    }
    case Form::record:
    case Form::tuple: {
      std::vector<Datum> parts;
      parts.reserve(e.parts.size());
      for (const Expression &part : e.parts)
        parts.push_back(evaluate(part));
      return aggregate(std::move(parts), names_of(e));
    }
    case Form::list: {
      const Datum items = literal(e);
      return held_as(items, Type::list(infer_element(formulas_, items)), "list");
    }
    case Form::block: return block_value(e.blocks[0], e.at);
    case Form::if_:
      if (e.blocks.size() < 2)
        fail(Fault::type, "an if that gives a value needs an else");
      return block_value(e.blocks[condition(e.parts[0]) ? 0 : 1], e.at);
    case Form::range:
      fail(Fault::type, "a range can only be looped over or slice an array", "range(a, b) makes an array");
    case Form::generic: fail(Fault::type, "a value is needed here, but this is a type");
    case Form::lambda: break;
    }
    fail(Fault::type, "a value is needed here, but this is a function",
         "name it with let at the top level, and call it");
  });
}

Datum Interpreter::evaluate(const Expression &expression) {
  std::optional<Datum> value = evaluate_any(expression);
  if (!value)
    fail_at(locate(expression.at), Fault::type,
            fmt::format("a value is needed here, but {} returns nothing", spelling(expression)));
  return std::move(*value);
}

Datum Interpreter::literal(const Expression &e) {
  if (e.kind != Form::record && e.kind != Form::tuple && e.kind != Form::list)
    return evaluate(e);
  std::vector<Datum> parts;
  parts.reserve(e.parts.size());
  for (const Expression &part : e.parts)
    parts.push_back(literal(part));
  return e.kind == Form::list ? Datum{.type = Type::list(Type::tuple({})), .parts = std::move(parts)}
                              : aggregate(std::move(parts), names_of(e));
}

bool Interpreter::condition(const Expression &expression) {
  const Datum value = evaluate(expression);
  if (value.type != Scalar::boolean)
    fail_at(locate(expression.at), Fault::type, fmt::format("a condition must be bool, not {}", value.type.text()),
            is_sequence(value.type) ? "join arrays of bools with & and |, and test one with any or all"
                                    : "compare it, as in x != 0");
  return value.word != 0;
}

std::int64_t Interpreter::whole_number(const Expression &expression) {
  const Datum value = evaluate(expression);
  return at(expression.at, [&] { return expect_integer(value); });
}

Type Interpreter::type_of(const Expression &expression) {
  const auto other = [&](const Expression &e) {
    if (e.kind == Form::name)
      return language::read_type(e, script_->source, *definitions_);
    if (e.parts.size() != 2 || (!e.parts[0].is_name("eltype") && !e.parts[0].is_name("typeof")))
      fail(Fault::type, "this is not a type", "typeof(x) and eltype(a) give the types of values");
    const Type type = type_in(e.parts[1]);
    return e.parts[0].is_name("eltype") ? type.element() : type;
  };
  return language::read_type(
      expression, [&](Position position) { return locate(position); }, other,
      [&](const Expression &e) { return whole_number(e); });
}

Type Interpreter::type_in(const Expression &e) {
  const bool names_type =
      e.kind == Form::generic || (e.kind == Form::name && !find_variable(e.text) && definitions_->find_type(e.text));
  return names_type ? type_of(e) : refer(e).type();
}

Datum Interpreter::block_value(const language::Statements &block, Position position) {
  std::optional<Datum> value;
  scoped([&] {
    if (!block.empty() && block.back().kind == Statement::Kind::expression &&
        execute(std::span(block).first(block.size() - 1)) == Flow::goes_on)
      value = evaluate(block.back().parts[0]);
    return Flow::goes_on;
  });
  if (!value)
    fail_at(locate(position), Fault::type, "this block gives no value", "end it with an expression");
  return std::move(*value);
}

Interpreter::Reference Interpreter::refer(const Expression &e) {
  return at(e.at, [&]() -> Reference {
    if (e.kind == Form::field)
      return field_of(refer(e.parts[0]), e.text);
    if (e.kind == Form::index)
      return index_into(refer(e.parts[0]), std::span(e.parts).subspan(1));
    if (e.kind != Form::name)
      return {share(evaluate(e))};
    if (const Variable *variable = find_variable(e.text))
      return {variable->value, {}, variable->is_mutable};
    std::vector<std::string> known = definitions_->all_names();
    for (const LibraryFunction &function : library())
      known.emplace_back(function.name);
    if (const std::optional<Type> type = definitions_->find_type(e.text))
      fail(Fault::type, fmt::format("a value is needed here, but {} is a type", e.text),
           fmt::format("zero({0}) and zeros({0}, n) make values", e.text));
    if (std::ranges::count(known, e.text) > 0)
      fail(Fault::type, fmt::format("a value is needed here, but {} is a function", e.text), "call it");
    for (const Variables &scope : scopes_)
      for (const auto &[name, variable] : scope)
        known.insert(known.begin(), name);
    language::fail_unknown_name({}, "name", e.text, known, "define it with let, var, fn or kernel");
  });
}

Interpreter::Reference Interpreter::field_of(const Reference &whole, const std::string &name) {
  const Type type = whole.type();
  if (is_sequence(type))
    return {share(of_array(whole.get().array->field(name)))};
  if (is_option(type))
    fail(Fault::type, fmt::format("{} may be null, so it has no field '{}'", type.text(), name),
         "unwrap it with value(x) or value_or(x, d)");
  const int position = type.find_field(name);
  if (position < 0)
    throw Error(unknown_field(type, name));
  if (whole.element)
    return {.element = whole.element->part(position)};
  return {{whole.datum, &whole.datum->parts[position]}, {}, whole.is_mutable};
}

Interpreter::Reference Interpreter::item_at(const Reference &whole, std::int64_t index) {
  const Type type = whole.type();
  const std::optional<Datum> items = is_sequence(type) || !whole.element ? std::optional(whole.get()) : std::nullopt;
  const std::int64_t length = items                                           ? length_of(*items)
                              : type.rank() > 0 || type.kind() == Kind::tuple ? part_count(type)
                                                                              : length_of({type});
  if (index < 0 || index >= length)
    throw Error({.fault = Fault::out_of_range,
                 .reason = fmt::format("index {} is out of range for the extent {}", index, length),
                 .advice = index < 0 ? "the last item is at len(a) - 1" : "",
                 .index = index,
                 .extent = length});
  if (type.rank() > 1)
    return {share(item_of(*items, index))};
  if (is_sequence(type))
    return {.element = Element::root_of(*items->array).item(index)};
  if (whole.element)
    return {.element = type.rank() > 0 ? whole.element->item(index) : whole.element->part(index)};
  return {{whole.datum, &whole.datum->parts[index]}, {}, whole.is_mutable};
}

Interpreter::Reference Interpreter::index_into(Reference whole, std::span<const Expression> indices) {
  // An index drops an axis and a slice keeps it. Only the indices before any slice can reach an item.
  std::size_t leading = 0;
  for (; leading < indices.size() && indices[leading].kind != Form::range; ++leading) {
    const Expression &index = indices[leading];
    if (whole.type().kind() == Kind::record || index.kind == Form::string) {
      const Datum name = evaluate(index);
      if (!name.is_string())
        fail_at(locate(index.at), Fault::type, fmt::format("{} has no elements", whole.type().text()),
                "name one of its fields");
      whole = at(index.at, [&] { return field_of(whole, name.text); });
    } else {
      whole = at(index.at, [&] { return item_at(whole, whole_number(index)); });
    }
  }
  if (leading == indices.size())
    return whole;
  if (!is_sequence(whole.type()))
    fail_at(locate(indices[leading].at), Fault::unsupported, whole.type().text() + " cannot be sliced",
            "only lists and N-d arrays can");
  Array view = *whole.get().array;
  int axis = 0;
  for (const Expression &index : indices.subspan(leading))
    view = at(index.at, [&] {
      return index.kind == Form::range ? slice_of(view, axis++, index) : fix_axis(view, axis, whole_number(index));
    });
  return {share(of_array(view))};
}

Array Interpreter::slice_of(const Array &array, int axis, const Expression &range) {
  const auto part = [&](std::size_t position) -> std::optional<std::int64_t> {
    const bool is_given = position < range.parts.size() && range.parts[position].kind != Form::null;
    return is_given ? std::optional(whole_number(range.parts[position])) : std::nullopt;
  };
  return array.slice({part(0).value_or(0), part(1), part(2).value_or(1)}, axis);
}

const language::Definition *Interpreter::find_callee(const Expression &call) const {
  return call.parts[0].kind == Form::name ? definitions_->find_function(call.parts[0].text) : nullptr;
}

std::optional<Datum> Interpreter::call(const Expression &call) {
  const std::span<const Expression> arguments = std::span(call.parts).subspan(1);
  if (const LibraryFunction *function = find_library_function(call)) {
    if (arguments.size() < function->fewest || arguments.size() > function->most)
      fail(Fault::argument_count,
           fmt::format("{} takes {}{}, but got {}", function->name,
                       function->fewest == function->most    ? ""
                       : arguments.size() < function->fewest ? "at least "
                                                             : "at most ",
                       counted(std::clamp(arguments.size(), function->fewest, function->most), "argument"),
                       arguments.size()));
    try {
      return function->apply(*this, arguments);
    } catch (const Error &error) {
      // An error that is about a data file has that for its place.
      std::vector<Diagnostic> diagnostics = error.diagnostics();
      for (Diagnostic &diagnostic : diagnostics)
        if (error.kernel().empty() && !diagnostic.file.empty() && diagnostic.file != script_->source.file &&
            diagnostic.calls.empty())
          diagnostic.calls.push_back(spelling(call) + called_at(locate(call.at)));
      throw Error(std::move(diagnostics), error.kernel());
    }
  }
  if (!is_launched(find_callee(call)))
    return formula(call);
  KernelCall prepared = prepare_call(call);
  Result result;
  from_call(call, [&] {
    result = prepared.kernel.launch(device(), prepared.arguments());
    if (loops_open_ == 0)
      finish_launches();
  });
  std::span<const std::int64_t> words = result.leaves();
  return result.has_value() ? std::optional(from_words(result.type(), words)) : std::nullopt;
}

Interpreter::KernelCall Interpreter::prepare_call(const Expression &call) {
  const std::string &name = call.parts[0].text;
  auto kernel = kernels_.find(name);
  if (kernel == kernels_.end())
    kernel = kernels_.emplace(name, Module(definitions_).kernel(name, kernel_options())).first;
  KernelCall prepared{kernel->second, {}};
  for (const Expression &argument : std::span(call.parts).subspan(1))
    prepared.values.push_back(pack(evaluate(argument)));
  return prepared;
}

void Interpreter::from_call(const Expression &call, FunctionRef<void()> action) const {
  try {
    action();
  } catch (const Error &error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic &diagnostic : diagnostics)
      if (!diagnostic.calls.empty())
        diagnostic.calls.back() += called_at(locate(call.at));
      else if (diagnostic.line == 0)
        diagnostic = located(std::move(diagnostic), locate(call.at));
    throw Error(std::move(diagnostics), error.kernel());
  }
}

void Interpreter::find_operands(const Expression &e, bool in_lambda, std::vector<const Expression *> &operands) const {
  const auto descend = [&](std::size_t first) {
    for (const Expression &part : std::span(e.parts).subspan(first))
      find_operands(part, in_lambda || e.kind == Form::lambda, operands);
  };
  const auto is_variable = [&](const Expression &name) { return find_variable(name.text) != nullptr; };
  const auto is_defined = [&](const Expression &name) {
    return definitions_->find_function(name.text) || definitions_->find_type(name.text) ||
           language::find_builtin(name.text);
  };
  const Expression &root = e.root();
  const bool names_type = root.kind == Form::generic ||
                          (root.kind == Form::name && !is_variable(root) && definitions_->find_type(root.text));

  if (e.kind != Form::name && !in_lambda && may_go_by_item(e))
    return operands.push_back(&e);
  if (e.kind == Form::name) {
    // Functions and types are the tracer's. An unknown name is the script's, whose error can suggest a variable.
    if (is_variable(e) || (!in_lambda && !is_defined(e)))
      operands.push_back(&e);
  } else if (e.kind == Form::call && (in_lambda || e.parts[0].is_name("eltype") || e.parts[0].is_name("typeof") ||
                                      (!find_library_function(e) && !is_launched(find_callee(e))))) {
    // A variable does not hide a function of the same name, so `let sum = sum(a)` may be run again.
    const Expression &callee = e.parts[0];
    descend(callee.kind == Form::name && (in_lambda || (is_variable(callee) && is_defined(callee))) ? 1 : 0);
  } else if (in_lambda || names_type || e.kind == Form::number || e.kind == Form::null || e.kind == Form::unary ||
             e.kind == Form::binary || e.kind == Form::record || e.kind == Form::tuple || e.kind == Form::lambda) {
    descend(0);
    for (const language::Statements &block : e.blocks)
      for_each_expression(block, [&](const Expression &inner) { find_operands(inner, in_lambda, operands); });
  } else {
    operands.push_back(&e);
  }
}

std::optional<Datum> Interpreter::formula(const Expression &expression) {
  if (may_go_by_item(expression))
    return as_datum(defer(expression));
  std::vector<const Expression *> operands;
  find_operands(expression, false, operands);
  std::vector<Datum> values;
  values.reserve(operands.size());
  for (const Expression *operand : operands)
    values.push_back(evaluate(*operand));
  return compute(expression, operands, values);
}

std::optional<Datum> Interpreter::compute(const Expression &expression, const std::vector<const Expression *> &operands,
                                          const std::vector<Datum> &values) {
  if (std::span<const Datum> strings = values;
      !values.empty() && std::ranges::all_of(values, &Datum::is_string) && is_chain_of(expression, operands))
    return on_strings(expression, strings);
  const bool has_arrays =
      std::ranges::any_of(values, [](const Datum &value) { return value.type.node().has_sequence; });
  return formulas_.evaluate(expression, operands, values, has_arrays ? device() : cpu());
}

} // namespace ravel::script
