#include "lib/on_exit.h"
#include "script/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::script {
namespace {

void expect_members(const Expression &pattern, const Datum &value) {
  if (length_of(value) != std::ssize(pattern.parts))
    fail(Fault::type, fmt::format("{} cannot be taken apart into {}", counted(length_of(value), "item"),
                                  counted(pattern.parts.size(), "name")));
}

/// Whether nothing else can see the value of an expression. The calls that unwrap or join arrays give views.
bool makes_new_data(const Expression &e) {
  static constexpr std::string_view give_views[] = {"value",   "value_or", "zip",       "split",   "leaves",
                                                    "replace", "flatten",  "unflatten", "reshape", "transpose"};
  const auto is_called = [&](std::string_view name) { return e.parts[0].is_name(name); };
  return e.kind == Expression::Kind::list ||
         (e.kind == Expression::Kind::call && std::ranges::none_of(give_views, is_called));
}

/// Turns the lists of a converted value into arrays, and puts each where `place` says.
void materialize(Datum &value, FunctionRef<Array(const Array &)> place) {
  if (is_sequence(value.type))
    value = of_array(place(make_array(value)));
  for (Datum &part : value.parts)
    materialize(part, place);
}

} // namespace

Interpreter::Flow Interpreter::execute(std::span<const Statement> statements) {
  for (const Statement &statement : statements)
    if (const Flow flow = execute(statement); flow != Flow::goes_on)
      return flow;
  return Flow::goes_on;
}

Interpreter::Flow Interpreter::scoped(FunctionRef<Flow()> body) {
  scopes_.emplace_back();
  const OnExit close([this] { scopes_.pop_back(); });
  return body();
}

Interpreter::Flow Interpreter::execute(const Statement &statement) {
  if (loops_open_ > 0)
    return carry_out(statement);
  const auto finish = [&] { at(statement.at, [&] { finish_launches(); }); };
  Flow flow = Flow::goes_on;
  try {
    flow = carry_out(statement);
  } catch (const Error &) {
    finish(); // a launch that failed did so earlier
    throw;
  }
  finish();
  return flow;
}

Interpreter::Flow Interpreter::carry_out(const Statement &s) {
  using enum Statement::Kind;
  return at(s.at, [&] {
    if (s.is_definition()) {
      define(s);
    } else if (s.kind == let || s.kind == var) {
      declare(s.parts[0],
              s.parts.size() > 2 ? held_as(literal(s.parts[1]), type_of(s.parts[2]), spelling(s.parts[0]))
                                 : evaluate(s.parts[1]),
              s.kind == var);
    } else if (s.kind == assign) {
      // All are checked before any is done, so a failed assignment changes nothing.
      std::vector<Store> stores;
      prepare_stores(s, s.parts[0], s.text.empty() ? literal(s.parts[1]) : evaluate(s.parts[1]), stores);
      for (Store &each : stores)
        if (!each.target.element)
          *each.target.datum = std::move(each.value);
        else if (each.value.array)
          copy(*each.value.array, each.target.element->owner);
        else
          store(*each.target.element, each.value);
    } else if (s.kind == assertion) {
      if (!condition(s.parts[0]))
        fail(Fault::assertion, s.text.empty() ? "the condition is false" : s.text);
    } else if (s.kind == expression) {
      return bare_expression(s.parts[0]);
    } else if (s.kind == for_ || s.kind == while_) {
      return loop(s);
    } else {
      return s.kind == command ? this->command(s) : s.kind == break_ ? Flow::breaks : Flow::continues;
    }
    return Flow::goes_on;
  });
}

Interpreter::Flow Interpreter::bare_expression(const Expression &e) {
  if (e.kind == Expression::Kind::if_)
    return branch(e);
  if (e.kind == Expression::Kind::block)
    return scoped([&] { return execute(e.blocks[0]); });
  // Most likely it is `x == 1` for `x = 1`, or a line that was meant to continue the one above.
  if (loops_open_ > 0 && e.kind != Expression::Kind::call)
    fail(Fault::scope, "this value is not used", "print it, or assign it");
  if (const std::optional<Datum> value = evaluate_any(e); value && loops_open_ == 0)
    show(*value);
  return Flow::goes_on;
}

Interpreter::Flow Interpreter::branch(const Expression &conditional) {
  const std::size_t side = condition(conditional.parts[0]) ? 0 : 1;
  return side < conditional.blocks.size() ? scoped([&] { return execute(conditional.blocks[side]); }) : Flow::goes_on;
}

Interpreter::Flow Interpreter::loop(const Statement &loop) {
  const Expression &head = loop.parts[0];
  const bool is_while = loop.kind == Statement::Kind::while_;
  const bool is_range = !is_while && head.kind == Expression::Kind::range;
  const std::optional<Datum> items = is_while || is_range ? std::nullopt : std::optional(evaluate(head));
  std::int64_t index = is_range ? whole_number(head.parts[0]) : 0;
  const std::int64_t end = is_range ? whole_number(head.parts[1])
                           : items  ? at(head.at, [&] { return length_of(*items); })
                                    : 0;
  const Counted open(loops_open_);
  for (; is_while ? condition(head) : index < end; ++index) {
    if (options_.interrupt && *options_.interrupt)
      fail(Fault::interrupted, "the loop was stopped");
    const Flow flow = scoped([&] {
      if (!is_while)
        scopes_.back().emplace(
            loop.names[0].text,
            Variable{std::make_shared<Datum>(items ? item_of(*items, index) : integer(index)), false});
      return execute(loop.body);
    });
    if (flow == Flow::breaks || flow == Flow::quits)
      return flow == Flow::quits ? flow : Flow::goes_on;
  }
  return Flow::goes_on;
}

/// Any kernel may call what is being defined, so all are traced again.
void Interpreter::define(const Statement &definition) {
  const auto changed = std::make_shared<language::Definitions>(*definitions_);
  changed->define(script_, definition);
  definitions_ = changed;
  scopes_.front().erase(definition.text);
  kernels_.clear();
  formulas_.reset(script_, definitions_, kernel_options());
}

void Interpreter::declare(const Expression &pattern, Datum value, bool is_mutable) {
  if (pattern.kind == Expression::Kind::tuple) {
    at(pattern.at, [&] { expect_members(pattern, value); });
    for (std::int64_t i = 0; i < std::ssize(pattern.parts); ++i)
      declare(pattern.parts[i], item_of(value, i), is_mutable);
    return;
  }
  if (is_mutable)
    for_each_scalar(value, [](Datum &leaf) { leaf.weak = false; });
  scopes_.back().insert_or_assign(pattern.text, Variable{std::make_shared<Datum>(std::move(value)), is_mutable});
}

Datum Interpreter::held_as(const Datum &value, Type type, const std::string &path) {
  if (value.array && value.type == type)
    return value;
  if (type.node().has_sequence && value.type == type && !is_sequence(type)) { // its arrays stay shared
    Datum same = value;
    for (std::size_t i = 0; i < same.parts.size(); ++i)
      same.parts[i] = held_as(value.parts[i], part_type(type, i), path);
    return same;
  }
  Datum converted = convert(formulas_, value, type, path);
  materialize(converted, [&](const Array &array) { return on_device(array); });
  return converted;
}

void Interpreter::prepare_stores(const Statement &assignment, const Expression &target, const Datum &value,
                                 std::vector<Store> &stores) {
  if (target.kind == Expression::Kind::tuple) {
    expect_members(target, value);
    for (std::int64_t i = 0; i < std::ssize(target.parts); ++i)
      prepare_stores(assignment, target.parts[i], item_of(value, i), stores);
    return;
  }
  if (const Expression &root = target.root(); makes_new_data(root))
    fail_at(locate(root.at), Fault::read_only, "this is a new value that nothing keeps, so the write would be lost",
            "name it with let or var first");
  Reference place = refer(target);
  // A variable is bound to another array; a slice, a field or a row of an array has its items changed.
  if (!place.element && place.datum->array && target.kind != Expression::Kind::name && !place.is_mutable)
    place = {.element = Element::root_of(*place.datum->array)};
  if (!place.element && !place.is_mutable)
    fail_at(locate(target.at), Fault::read_only, fmt::format("{} cannot be changed", spelling(target)),
            place.datum->array
                ? "let fixes the name: declare it with var, or assign to a slice of it"
                : "let fixes a name and its plain value: declare it with var, or name the element in its array");
  const Datum stored = assignment.text.empty() ? value : combine(assignment.text, place.get(), value);
  const bool is_whole_copy = assignment.parts[0].kind != Expression::Kind::tuple && place.element && stored.array &&
                             stored.type == place.type();
  if (is_whole_copy)
    stores.push_back({{.element = Element::root_of(*place.get().array)}, stored});
  else
    stores.push_back(prepare_store(place, stored, spelling(target)));
}

Interpreter::Store Interpreter::prepare_store(const Reference &target, const Datum &value, const std::string &path) {
  if (!target.element)
    return {target, held_as(value, target.type(), path)};
  Datum converted = convert(formulas_, value, target.type(), path);
  expect_lengths(*target.element, converted, path);
  return {target, std::move(converted)};
}

} // namespace ravel::script
