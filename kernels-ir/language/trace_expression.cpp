#include "kernels-ir/language/tracer.h"

#include <ravel/option.h>

#include <fmt/format.h>

namespace ravel::language {
namespace {

using Kind = Expression::Kind;

constexpr int max_call_depth = 600;
/// The builder counts values, but calls and unrolled loops can multiply without making any.
constexpr int max_steps = 1 << 22;

void expect_arity(std::string_view name, std::size_t taken, std::size_t given, Location where) {
  if (taken != given)
    fail_at(where, Fault::argument_count,
            fmt::format("{} takes {}, but got {}", name, counted(taken, "argument"), given));
}

std::optional<Value> optional_value(const Meaning &meaning, Location where) {
  return std::holds_alternative<std::monostate>(meaning) ? std::nullopt : std::optional(as_value(meaning, where));
}

std::vector<Meaning> all_held(std::span<const Value> values) {
  std::vector<Meaning> meanings;
  for (const Value &value : values)
    meanings.push_back(held(value));
  return meanings;
}

} // namespace

Tracer::Tracer(std::shared_ptr<const Definitions> definitions)
    : kept_(std::make_shared<Kept>(Kept{std::move(definitions)})), definitions_(*kept_->definitions) {
  ir::Trace::at({}).out.function().sources.push_back(kept_);
}

std::optional<Value> Tracer::run(const Definition &function, std::span<const Value> arguments, Location caller) {
  return optional_value(inline_function(function, all_held(arguments), caller), caller);
}

std::optional<Value> Tracer::run(const std::shared_ptr<const Script> &script, const Expression &formula, Given given) {
  return optional_value(evaluate_formula(script, formula, std::move(given)), script->source.locate(formula.at));
}

Value Tracer::call(const std::shared_ptr<const Script> &script, const Expression &function, Given given,
                   std::span<const Value> arguments) {
  const Meaning callee = evaluate_formula(script, function, std::move(given));
  return as_value(apply(callee, all_held(arguments), locate(function.at)), locate(function.at));
}

Meaning Tracer::evaluate_formula(const std::shared_ptr<const Script> &script, const Expression &formula, Given given) {
  kept_->script = script;
  frame_ = {&script->source};
  given_ = std::move(given);
  return evaluate(formula);
}

void Tracer::bind(const Name &name, Meaning meaning, bool is_frozen) {
  frame_.scope = std::make_shared<Binding>(name, std::move(meaning), is_frozen, frame_.scope);
}

const Binding *Tracer::find_binding(std::string_view name) const {
  const Binding *binding = frame_.scope.get();
  while (binding && binding->name.text != name)
    binding = binding->outer.get();
  return binding;
}

Meaning Tracer::evaluate(const Expression &e) {
  const Location where = locate(e.at);
  ir::Trace::at(where);
  if (++steps_ > max_steps)
    fail_at(where, Fault::too_large, fmt::format("tracing has not ended after {} expressions", max_steps),
            "every call is inlined, and every loop over fields is unrolled: use while or for");
  if (const auto given = given_.find(&e); given != given_.end() && !(e.kind == Kind::name && find_binding(e.text)))
    return held(given->second);
  switch (e.kind) {
  case Kind::number: return Held{literal(e.type, e.bits, where)};
  case Kind::string: return e.text;
  case Kind::null: return held(null(where));
  case Kind::name: return lookup(e);
  case Kind::unary: return apply(find_builtin("unary " + e.text), std::array{evaluate(e.parts[0])}, where);
  case Kind::binary: return chain(e);
  case Kind::logical: return held(logical(e));
  case Kind::call: return call(e);
  case Kind::index:
  case Kind::field: return subscript(e);
  case Kind::record:
  case Kind::tuple:
  case Kind::list: return held(aggregate(e));
  case Kind::generic: return type_of(e);
  case Kind::lambda: return Closure{&e, frame_.scope, frame_.source};
  case Kind::block: return block_value(e.blocks[0], e.at);
  case Kind::if_: return held(choice(e));
  case Kind::range: break;
  }
  fail_at(where, Fault::unsupported, "in a kernel, a range can only be looped over",
          "slice the array in the script and pass the slice, or loop over the range");
}

/// Reads the plain fields now. Lists stay views, and stay as writable as they were.
Meaning Tracer::snapshot(const Meaning &meaning, Position at) const {
  const Held *data = std::get_if<Held>(&meaning);
  return data ? Held{Value(Place(data->handle, locate(at)), locate(at)).handle(), false, data->frozen_by} : meaning;
}

Type Tracer::type_of(const Expression &expression) {
  return read_type(
      expression, [&](Position at) { return locate(at); },
      [&](const Expression &e) { return as_type(evaluate(e), locate(e.at)); },
      [&](const Expression &e) { return as_constant(evaluate(e), locate(e.at)); });
}

Meaning Tracer::lookup(const Expression &name) {
  if (const Binding *binding = find_binding(name.text)) {
    Meaning meaning = binding->meaning;
    if (Held *data = std::get_if<Held>(&meaning); data && binding->is_frozen)
      data->frozen_by = &binding->name;
    return meaning;
  }
  if (const Definition *function = definitions_.find_function(name.text))
    return function;
  if (const std::optional<Type> type = definitions_.find_type(name.text))
    return *type;
  if (const Builtin *builtin = find_builtin(name.text))
    return builtin->position ? held(builtin->position(0, locate(name.at))) : builtin;
  std::vector<std::string> known = definitions_.all_names();
  for (const Binding *binding = frame_.scope.get(); binding; binding = binding->outer.get())
    known.insert(known.begin(), binding->name.text);
  fail_unknown_name(locate(name.at), "name", name.text, known,
                    frame_.depth == 0 ? ""
                                      : "a kernel or fn sees neither a script's variables nor its functions such as "
                                        "load: pass a value as an argument");
}

Meaning Tracer::chain(const Expression &binary) {
  Meaning left = evaluate(binary.parts[0]);
  for (std::size_t i = 0; i < binary.names.size(); ++i) {
    const Name &symbol = binary.names[i];
    left = apply(find_builtin(symbol.text),
                 std::array{snapshot(left, binary.parts[i].at), evaluate(binary.parts[i + 1])}, locate(symbol.at));
  }
  return left;
}

Value Tracer::logical(const Expression &chain) {
  std::optional<Value> left = value_of(chain.parts[0]);
  for (std::size_t i = 0; i < chain.names.size(); ++i) {
    const Operand known(*left, locate(chain.names[i].at));
    const auto right = [&] { return value_of(chain.parts[i + 1]); };
    left.emplace(chain.names[i].text == "&&" ? and_then(known, right) : or_else(known, right));
  }
  return *left;
}

Value Tracer::aggregate(const Expression &literal) {
  std::vector<Operand> parts;
  std::vector<NamedOperand> fields;
  for (const Expression &part : literal.parts) {
    parts.push_back(operand(part));
    if (literal.kind == Kind::record)
      fields.push_back({literal.names[fields.size()].text, parts.back()});
  }
  const Location where = locate(literal.at);
  return literal.kind == Kind::record  ? record(fields, where)
         : literal.kind == Kind::tuple ? tuple(parts, where)
                                       : fixed_array(parts, where);
}

Meaning Tracer::subscript(const Expression &access) {
  if (const Expression &base = access.parts[0]; base.kind == Kind::name && !find_binding(base.text))
    if (const Builtin *builtin = find_builtin(base.text); builtin && builtin->position && access.text.size() == 1)
      if (const std::size_t axis = std::string_view("xyz").find(access.text); axis != std::string_view::npos)
        return held(builtin->position(static_cast<int>(axis), locate(access.at)));
  Meaning whole = evaluate(access.parts[0]);
  if (std::holds_alternative<Type>(whole) && access.kind == Kind::index)
    return type_of(access);
  const auto descend = [&](const Key &key) {
    const Handle inner = as_place(whole, key.where)[key].handle();
    whole = Held{inner, true, std::get<Held>(whole).frozen_by};
  };
  if (access.kind == Kind::field)
    descend(Key(access.text, locate(access.at)));
  for (const Expression &index : std::span(access.parts).subspan(1)) {
    const Meaning key = evaluate(index);
    const Location where = locate(index.at);
    if (const Text *name = std::get_if<Text>(&key))
      descend(Key(*name, where));
    else
      descend(Key(as_value(key, where), where));
  }
  return whole;
}

Meaning Tracer::block_value(const Statements &block, Position at) {
  if (block.empty() || block.back().kind != Statement::Kind::expression)
    fail_at(locate(block.empty() ? at : block.back().at), Fault::type, "this block gives no value",
            "end it with an expression");
  return scoped([&] {
    const Expression &last = block.back().parts[0];
    if (execute(std::span(block).first(block.size() - 1)) == Flow::stops)
      fail_at(locate(last.at), Fault::type, "this block is always left before it gives its value",
              "return, break or continue from an if that is a statement");
    return snapshot(evaluate(last), last.at);
  });
}

Value Tracer::choice(const Expression &conditional) {
  const Location where = locate(conditional.at);
  if (conditional.blocks.size() < 2)
    fail_at(where, Fault::type, "an if that gives a value needs an else");
  const auto side = [&](int which) {
    return [&, which] { return as_value(block_value(conditional.blocks[which], conditional.at), where); };
  };
  return if_(operand(conditional.parts[0]), side(0), side(1));
}

Meaning Tracer::call(const Expression &call) {
  const Meaning function = evaluate(call.parts[0]);
  const auto *const *builtin = std::get_if<const Builtin *>(&function);
  std::vector<Meaning> arguments;
  for (const Expression &argument : std::span(call.parts).subspan(1)) {
    Meaning meaning = builtin && (*builtin)->takes_type && arguments.empty() ? type_of(argument) : evaluate(argument);
    // A function gets the values as they are here. A built-in reads only what it needs of a record or an array, but a
    // number is read before a later argument can change it.
    const Held *data = std::get_if<Held>(&meaning);
    const bool reads_now = data && data->is_place &&
                           (!builtin || (!(*builtin)->writes_first && &argument != &call.parts.back() &&
                                         Value(data->handle).type().kind() == ravel::Kind::scalar));
    arguments.push_back(reads_now ? snapshot(meaning, argument.at) : std::move(meaning));
  }
  if (builtin && (*builtin)->writes_first && !arguments.empty())
    writable(arguments.front(), call.parts[1].at);
  return apply(function, arguments, locate(call.at));
}

Meaning Tracer::apply(const Meaning &function, std::span<const Meaning> arguments, Location where) {
  const auto make_combiner = [&](const Meaning &given) { return combiner_of(given, where); };
  if (const auto *const *builtin = std::get_if<const Builtin *>(&function)) {
    if (!(*builtin)->takes_more || arguments.size() < (*builtin)->arity)
      expect_arity((*builtin)->name, (*builtin)->arity, arguments.size(), where);
    ir::Trace::at(where);
    return located_at(where, [&] { return (*builtin)->apply({arguments, where, make_combiner}); });
  }
  if (const Type *type = std::get_if<Type>(&function)) {
    expect_arity("a cast", 1, arguments.size(), where);
    return held(cast(*type, BuiltinCall{arguments, where, make_combiner}.operand(0)));
  }
  if (const auto *const *definition = std::get_if<const Definition *>(&function))
    return inline_function(**definition, arguments, where);
  const Closure *closure = std::get_if<Closure>(&function);
  if (!closure)
    fail_at(where, Fault::type, fmt::format("{} cannot be called", describe(function)), "an element is written a[i]");
  return scoped([&] {
    enter("lambda", *closure->source, closure->scope, closure->lambda->names, arguments, where);
    const Expression &body = closure->lambda->parts[0];
    return snapshot(evaluate(body), body.at);
  });
}

void Tracer::enter(std::string_view name, const Source &source, Scope scope, const std::vector<Name> &parameters,
                   std::span<const Meaning> arguments, Location caller) {
  expect_arity(name, parameters.size(), arguments.size(), caller);
  if (frame_.depth == max_call_depth)
    fail_at(caller, Fault::endless_recursion, fmt::format("calls are nested {} deep", max_call_depth),
            "a fn may recurse over a type or a constant, but not on a run-time value: use while or for");
  Origin &origin = kept_->origins.emplace_back(Origin{source.text, std::string(name) + "(", caller});
  frame_ = {.source = &source, .origin = &origin, .scope = std::move(scope), .depth = frame_.depth + 1};
  constexpr std::size_t longest_type = 60;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string &spelled = parameters[i].text;
    const std::string type = describe(arguments[i]);
    origin.call += fmt::format("{}{}: {:.{}}{}", i > 0 ? ", " : "", spelled, type, longest_type,
                               type.size() > longest_type ? "..." : "");
    bind({spelled.substr(spelled.find(' ') + 1), parameters[i].at}, arguments[i], false);
  }
  origin.call += ")";
}

Meaning Tracer::inline_function(const Definition &function, std::span<const Meaning> arguments, Location caller) {
  const Statement &syntax = *function.syntax;
  return scoped([&]() -> Meaning {
    enter(syntax.text, function.script->source, nullptr, syntax.names, arguments, caller);
    const std::optional<Value> result = ir::Returns::run(locate(syntax.at), [&](ir::Returns &returns) {
      frame_.returns = &returns;
      if (execute(syntax.body) == Flow::stops)
        return;
      // A last loop may never end but by a return, which only running it can show.
      if (returns.gives_value() && syntax.body.back().kind == Statement::Kind::while_)
        assert_(Operand(false, locate(syntax.body.back().at)),
                fmt::format("{} left this loop without returning a value", syntax.text));
      else if (returns.gives_value())
        fail_at(locate(syntax.at), Fault::type,
                fmt::format("{} can reach its end without returning a value", syntax.text), "add a return at the end");
    });
    if (!result)
      return {};
    // A view of a read-only argument must not come back writable.
    const auto frozen = std::ranges::find_if(arguments, [](const Meaning &each) {
      return std::holds_alternative<Held>(each) && std::get<Held>(each).frozen_by;
    });
    return Held{result->handle(), false, frozen == arguments.end() ? nullptr : std::get<Held>(*frozen).frozen_by};
  });
}

Combiner Tracer::combiner_of(const Meaning &function, Location where) {
  if (const auto *const *builtin = std::get_if<const Builtin *>(&function); builtin && (*builtin)->combines)
    return *(*builtin)->combines;
  return {[this, function, where](const Value &a, const Value &b) mutable {
            return as_value(apply(function, std::array{held(a), held(b)}, where), where);
          },
          where};
}

} // namespace ravel::language
