#include "script/formulas.h"

#include "kernels-ir/language/tracer.h"

#include <ravel/math.h>

namespace ravel::script {

using language::Expression;

namespace {

void append_weakness(const ir::Term &term, std::vector<Operand> &flags) {
  if (term.form == ir::Term::Form::scalar)
    flags.emplace_back(term.weak, Location());
  for (const ir::Term &part : term.parts)
    append_weakness(part, flags);
}

/// A kernel's result has firm types, so a formula returns beside it which leaves were still weak.
Value with_weakness(const Value &value) {
  const Value settled(Place(value.handle(), {}), {});
  std::vector<Operand> flags;
  append_weakness(ir::Trace::at({}).term(settled), flags);
  return tuple({{settled, {}}, {tuple(flags, {}), {}}}, {});
}

std::optional<Datum> launch(const Kernel &kernel, const std::vector<Datum> &values, Device device) {
  std::vector<Array> packed;
  packed.reserve(values.size());
  for (const Datum &value : values)
    packed.push_back(pack(value));
  const Result result = kernel.launch(device, std::vector<Argument>(packed.begin(), packed.end()));
  if (!result.has_value())
    return std::nullopt;
  std::span<const std::int64_t> words = result.leaves();
  Datum datum = from_words(result.type().fields().front().type, words);
  for_each_scalar(
      datum, [&](Datum &leaf) { leaf.weak = !words.empty() && std::exchange(words, words.subspan(1)).front() != 0; });
  return datum;
}

language::Tracer::Given paired(const Formulas::Operands &operands, Values values) {
  language::Tracer::Given given;
  for (std::size_t i = 0; i < operands.size(); ++i)
    given.emplace(operands[i], values[i]);
  return given;
}

/// A place in the language gets advice in its words, and one in no file gives way to the caller's.
Location nowhere() {
  static const language::Source source({}, {});
  return source.locate({1, 1});
}

Value apply_operator(const std::string &symbol, Values x, Location where) {
  std::vector<language::Meaning> operands;
  operands.reserve(x.size());
  for (const Value &each : x)
    operands.push_back(language::held(each));
  const auto no_functions = [](const language::Meaning &) { return Combiner(Combine::plus); };
  return language::as_value(language::find_builtin(symbol)->apply({operands, where, no_functions}), where);
}

} // namespace

void Formulas::reset(std::shared_ptr<const language::Script> script,
                     std::shared_ptr<const language::Definitions> definitions, const Options &options) {
  script_ = std::move(script);
  definitions_ = std::move(definitions);
  options_ = options;
  formulas_.clear();
  identities_.clear();
}

Kernel Formulas::make(std::vector<std::string> parameters, Body body, Location where) const {
  const auto trace = [body = std::move(body)](Values values) {
    const std::optional<Value> result = body(values);
    return result ? std::optional(with_weakness(*result)) : std::nullopt;
  };
  return {"", std::move(parameters), KernelBody{trace, false, where}, options_};
}

Formulas::Body Formulas::body_of(const Expression &formula, const Operands &operands) const {
  return [script = script_, definitions = definitions_, &formula, operands](Values values) {
    return language::Tracer(definitions).run(script, formula, paired(operands, values));
  };
}

std::int64_t Formulas::identity_of(const Expression &code, const Operands &operands) {
  return identities_.try_emplace({&code, operands}, Function::new_identity()).first->second;
}

Function Formulas::of_items(const Expression &formula, const Operands &operands) {
  return {[body = body_of(formula, operands)](Values items, Location) { return *body(items); },
          identity_of(formula, operands),
          {}};
}

Function Formulas::of_items(const std::string &symbol) {
  return {[symbol](Values items, Location) { return apply_operator(symbol, items, nowhere()); },
          operator_identities_.try_emplace(symbol, Function::new_identity()).first->second,
          {}};
}

Function Formulas::function(const Expression &code, const Operands &operands, std::vector<Lazy> extras) {
  const auto body = [script = script_, definitions = definitions_, &code, operands](Values values, Location) {
    return language::Tracer(definitions)
        .call(script, code, paired(operands, values.last(operands.size())),
              values.first(values.size() - operands.size()));
  };
  return {body, identity_of(code, operands), std::move(extras)};
}

std::optional<Datum> Formulas::evaluate(const Expression &formula, const Operands &operands,
                                        const std::vector<Datum> &values, Device device) {
  auto found = formulas_.find({&formula, operands});
  if (found == formulas_.end()) {
    std::vector<std::string> parameters;
    parameters.reserve(operands.size());
    for (const Expression *operand : operands)
      parameters.push_back(spelling(*operand));
    found = formulas_
                .emplace(std::pair(&formula, operands),
                         make(std::move(parameters), body_of(formula, operands), script_->source.locate(formula.at)))
                .first;
  }
  return launch(found->second, values, device);
}

Datum Formulas::run_helper(const std::string &name, const std::vector<Datum> &values, const Body &body) {
  auto found = helpers_.find(name);
  if (found == helpers_.end()) {
    const std::vector<std::string> parameters(values.size(), "value");
    found = helpers_.emplace(name, make(parameters, body, nowhere())).first;
  }
  return *launch(found->second, values, cpu());
}

Datum Formulas::convert(const Datum &scalar, Scalar type) {
  if (scalar.type == type)
    return {type, scalar.word};
  return run_helper(std::string(name_of(type)), {scalar},
                    [type](Values x) { return Value(Var(type, {x[0], {}}), {}); });
}

Datum Formulas::apply(const std::string &symbol, const Datum &a, const Datum &b) {
  if (symbol == "+" && a.is_string() && b.is_string())
    return string(a.text + b.text);
  return run_helper(symbol, {a, b}, [symbol](Values x) { return apply_operator(symbol, x, {}); });
}

Datum Formulas::meet(const Datum &a, const Datum &b) {
  if (a.type == b.type)
    return a.weak ? b : a;
  return run_helper("meet", {a, b}, [](Values x) { return select({true, {}}, {x[0], {}}, {x[1], {}}); });
}

std::string spelling(const Expression &e) {
  switch (e.kind) {
  case Expression::Kind::name: return e.text;
  case Expression::Kind::field: return spelling(e.parts[0]) + "." + e.text;
  case Expression::Kind::index: return spelling(e.parts[0]) + "[...]";
  case Expression::Kind::call: return spelling(e.parts[0]) + "(...)";
  default: return "value";
  }
}

} // namespace ravel::script
