#include "kernels-ir/language/parser.h"
#include "kernels-ir/language/tracer.h"

#include <ravel/language.h>

namespace ravel {

using namespace language;

namespace {

const Definition &function_named(const Definitions &definitions, std::string_view name, Location where = {}) {
  if (const Definition *found = definitions.find_function(name))
    return *found;
  std::vector<std::string> known;
  known.reserve(definitions.functions.size());
  for (const auto &[each, function] : definitions.functions)
    known.push_back(each);
  fail_unknown_name(where, "kernel or fn", std::string(name), known);
}

} // namespace

Module::Module(std::string text, std::string file) {
  const auto definitions = std::make_shared<Definitions>();
  const std::shared_ptr<const Script> script = parse(std::move(text), std::move(file));
  for (const Statement &statement : script->statements) {
    if (!statement.is_definition())
      fail_at(script->source.locate(statement.at), Fault::syntax, "a module holds only type, fn and kernel definitions",
              "a ravel::Session runs statements");
    definitions->define(script, statement);
  }
  definitions_ = definitions;
}

Kernel Module::kernel(std::string_view name, const Options &options) const {
  const Definition &definition = function_named(*definitions_, name);
  std::vector<std::string> parameters;
  parameters.reserve(definition.syntax->names.size());
  for (const Name &parameter : definition.syntax->names)
    parameters.push_back(parameter.text);
  const auto trace = [definitions = definitions_, &definition](Values arguments) {
    return Tracer(definitions).run(definition, arguments, {});
  };
  return {std::string(name), std::move(parameters),
          KernelBody{trace, false, definition.script->source.locate(definition.syntax->at)}, options};
}

std::vector<std::string> Module::kernels() const {
  std::vector<std::string> kernels;
  std::vector<std::string> functions;
  for (const auto &[name, definition] : definitions_->functions)
    (definition.is_kernel() ? kernels : functions).push_back(name);
  return kernels.empty() ? functions : kernels;
}

Type Module::type(std::string_view name) const {
  if (const std::optional<Type> found = definitions_->find_type(name))
    return *found;
  fail_unknown_name({}, "type", std::string(name), definitions_->all_names());
}

Value Module::call(std::string_view name, const std::vector<Operand> &arguments, Location where) const {
  std::vector<Value> values;
  values.reserve(arguments.size());
  for (const Operand &argument : arguments)
    values.push_back(argument.value);
  const std::optional<Value> result =
      Tracer(definitions_).run(function_named(*definitions_, name, where), values, where);
  return result ? *result : tuple({}, where);
}

Type parse_type(std::string text) {
  const std::shared_ptr<const Script> script = parse(std::move(text), "<type>");
  if (script->statements.size() != 1 || script->statements.front().kind != Statement::Kind::expression)
    fail_at(script->source.locate({1, 1}), Fault::syntax, "expected one type");
  return read_type(script->statements.front().parts.front(), script->source, {});
}

} // namespace ravel
