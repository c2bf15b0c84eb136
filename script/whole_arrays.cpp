// Arithmetic on whole arrays, and `map`. Neither is computed until it has to be, so an algorithm can fuse it.

#include "kernels-ir/language/builtins.h"
#include "script/interpreter.h"

#include <algorithm>

namespace ravel::script {
namespace {

using Form = Expression::Kind;

bool calls(const Expression &e, std::string_view name) { return e.kind == Form::call && e.parts[0].is_name(name); }

std::span<const Expression> arguments_of(const Expression &e) {
  return std::span(e.parts).subspan(e.kind == Form::call ? 1 : 0);
}

} // namespace

bool Interpreter::is_arithmetic(const Expression &e) const {
  if (e.kind == Form::unary || e.kind == Form::binary) // unless it compares types
    return std::ranges::none_of(e.parts, [](auto &part) { return calls(part, "typeof") || calls(part, "eltype"); });
  if (e.kind != Form::call || e.parts[0].kind != Form::name || find_callee(e) || find_library_function(e))
    return false;
  const language::Builtin *builtin = language::find_builtin(e.parts[0].text);
  return builtin ? builtin->is_arithmetic : definitions_->find_type(e.parts[0].text).has_value();
}

bool Interpreter::may_involve_arrays(const Expression &e) const {
  if (const Variable *variable = e.kind == Form::name ? find_variable(e.text) : nullptr)
    return variable->value->type.node().has_sequence;
  return e.kind == Form::list || !e.blocks.empty() || (e.kind == Form::call && find_library_function(e)) ||
         std::ranges::any_of(e.parts, [&](const Expression &part) { return may_involve_arrays(part); });
}

void Interpreter::find_terms(const Expression &e, std::vector<const Expression *> &terms) const {
  if (is_arithmetic(e))
    for (const Expression &part : arguments_of(e))
      find_terms(part, terms);
  else if (e.kind != Form::number && e.kind != Form::null)
    terms.push_back(&e);
}

Interpreter::Deferred Interpreter::defer(const Expression &e) {
  return at(e.at, [&]() -> Deferred {
    if ((calls(e, "map") || calls(e, "map_items")) && e.parts.size() > 2 && !find_callee(e))
      return mapping(arguments_of(e), calls(e, "map_items"));
    if (!may_go_by_item(e))
      return evaluate(e);
    std::vector<const Expression *> terms;
    find_terms(e, terms);
    std::vector<Deferred> values;
    values.reserve(terms.size());
    for (const Expression *term : terms)
      values.push_back(defer(*term));

    std::vector<Datum> singles;
    for (const Deferred &value : values)
      if (const Datum *datum = std::get_if<Datum>(&value); datum && !is_sequence(datum->type))
        singles.push_back(*datum);
    if (singles.size() == values.size())
      return *compute(e, terms, singles);
    std::vector<Lazy> operands;
    std::ranges::transform(values, std::back_inserter(operands), [&](const Deferred &each) { return as_lazy(each); });
    return Lazy(formulas_.of_items(e, terms), std::move(operands), true);
  });
}

Lazy Interpreter::mapping(std::span<const Expression> arguments, bool to_innermost) {
  Function function = function_at(arguments.front());
  std::vector<Lazy> operands;
  for (const Expression &each : arguments.subspan(1))
    operands.push_back(lazy_at(each));
  return {std::move(function), std::move(operands), to_innermost};
}

Lazy Interpreter::as_lazy(const Deferred &value) {
  const Datum *datum = std::get_if<Datum>(&value);
  return datum ? on(device(), pack(*datum), kernel_options()) : std::get<Lazy>(value);
}

Datum Interpreter::as_datum(const Deferred &value) {
  const Datum *datum = std::get_if<Datum>(&value);
  return datum ? *datum : of_array(std::get<Lazy>(value).evaluate());
}

Function Interpreter::function_at(const Expression &e) {
  if (e.kind == Form::name && !definitions_->find_function(e.text))
    if (const language::Builtin *builtin = language::find_builtin(e.text); builtin && builtin->combines)
      return *builtin->combines;
  std::vector<const Expression *> operands;
  find_operands(e, false, operands);
  std::vector<Lazy> values;
  values.reserve(operands.size());
  for (const Expression *operand : operands)
    values.emplace_back(pack(evaluate(*operand)));
  return formulas_.function(e, operands, std::move(values));
}

Datum Interpreter::combine(const std::string &symbol, const Datum &a, const Datum &b) {
  if (!is_sequence(a.type) && !is_sequence(b.type))
    return formulas_.apply(symbol, a, b);
  return as_datum(Lazy(formulas_.of_items(symbol), {as_lazy(a), as_lazy(b)}, true));
}

} // namespace ravel::script
