#include "kernels-ir/language/definitions.h"

#include "kernels-ir/language/builtins.h"
#include "lib/scalar.h"

#include <fmt/format.h>

namespace ravel::language {
namespace {

/// Those that one might well expect in a kernel.
constexpr std::string_view algorithms_of_scripts[] = {"argsort", "filter", "histogram", "map", "scan", "sort"};

std::optional<Type> builtin_type(std::string_view name) {
  for (std::size_t i = 0; i < std::size(scalar_facts); ++i)
    if (scalar_facts[i].name == name)
      return static_cast<Scalar>(i);
  return name == "string" ? std::optional(Type::string()) : std::nullopt;
}

} // namespace

void Definitions::define(const std::shared_ptr<const Script> &script, const Statement &definition) {
  if (builtin_type(definition.text))
    fail_at(script->source.locate(definition.at), Fault::syntax,
            fmt::format("'{}' is a built-in type", definition.text), "choose another name");
  if (definition.kind != Statement::Kind::type) {
    functions.insert_or_assign(definition.text, Definition{script, &definition});
    types.erase(definition.text);
    return;
  }
  Type type = read_type(definition.parts.front(), script->source, *this);
  if (type.kind() == ravel::Kind::record && !type.is_complex())
    type = Type::record({type.fields().begin(), type.fields().end()}, definition.text);
  types.insert_or_assign(definition.text, type);
  functions.erase(definition.text);
}

std::optional<Type> Definitions::find_type(std::string_view name) const {
  const auto found = types.find(name);
  return found != types.end() ? found->second : builtin_type(name);
}

const Definition *Definitions::find_function(std::string_view name) const {
  const auto found = functions.find(name);
  return found != functions.end() ? &found->second : nullptr;
}

std::vector<std::string> Definitions::all_names() const {
  std::vector<std::string> names{"string"};
  for (const ScalarFacts &scalar : scalar_facts)
    names.emplace_back(scalar.name);
  for (const Builtin &builtin : builtins())
    names.emplace_back(builtin.name);
  for (const auto &[name, type] : types)
    names.push_back(name);
  for (const auto &[name, function] : functions)
    names.push_back(name);
  return names;
}

Type read_type(const Expression &type, FunctionRef<Location(Position)> locate,
               FunctionRef<Type(const Expression &)> other, FunctionRef<std::int64_t(const Expression &)> number) {
  const auto part = [&](std::size_t i) { return read_type(type.parts[i], locate, other, number); };
  return located_at(locate(type.at), [&]() -> Type {
    std::vector<Type> members;
    std::vector<Field> fields;
    switch (type.kind) {
    case Expression::Kind::name:
    case Expression::Kind::call: return other(type);
    case Expression::Kind::record:
      for (std::size_t i = 0; i < type.parts.size(); ++i)
        fields.push_back({type.names[i].text, part(i)});
      return Type::record(std::move(fields));
    case Expression::Kind::tuple:
      for (std::size_t i = 0; i < type.parts.size(); ++i)
        members.push_back(part(i));
      return Type::tuple(members);
    case Expression::Kind::index: { // f32[2, 3] is two rows of three
      Type array = part(0);
      for (std::size_t i = type.parts.size() - 1; i > 0; --i)
        array = Type::fixed_array(array, number(type.parts[i]));
      return array;
    }
    case Expression::Kind::generic:
      if (type.parts.size() != (type.text == "array" ? 2 : 1))
        break;
      if (type.text == "array")
        return Type::nd_array(part(0),
                              static_cast<int>(std::min<std::int64_t>(number(type.parts[1]), highest(Scalar::i32))));
      if (type.text == "complex")
        return Type::complex(part(0).scalar());
      return type.text == "list" ? Type::list(part(0)) : Type::option(part(0));
    default: break;
    }
    fail(Fault::type, "this is not a type",
         "types look like f32, {x: f32}, (i32, bool), f64[3], complex<f32>, list<T>, option<T> and array<T, 2>");
  });
}

Type read_type(const Expression &type, const Source &source, const Definitions &definitions) {
  const auto named = [&](const Expression &name) {
    if (name.kind != Expression::Kind::name)
      fail(Fault::type, "a type's definition cannot call anything");
    if (const std::optional<Type> found = definitions.find_type(name.text))
      return *found;
    fail_unknown_name({}, "type", name.text, definitions.all_names(),
                      "define a type before its first use; it cannot contain itself");
  };
  const auto literal = [&](const Expression &length) {
    if (length.kind != Expression::Kind::number || length.type != Scalar::i64)
      fail_at(source.locate(length.at), Fault::type, "this must be a whole number, written out");
    return length.bits;
  };
  return read_type(type, [&](Position at) { return source.locate(at); }, named, literal);
}

void fail_unknown_name(Location where, std::string_view what, const std::string &name,
                       const std::vector<std::string> &known, std::string advice) {
  if (what == "name" && std::ranges::count(algorithms_of_scripts, name) > 0)
    fail_at(where, Fault::unsupported, fmt::format("a kernel, fn or lambda cannot call {}, which makes an array", name),
            "call it in the script, and pass the result");
  // Any letter is one slip away from any other.
  const std::optional<std::string> nearest = name.size() > 1 ? nearest_name(name, known) : std::nullopt;
  fail_at(where, Fault::unknown_name, fmt::format("there is no {} '{}'", what, name),
          nearest && *nearest != name
              ? fmt::format("did you mean '{}'?{}{}", *nearest, advice.empty() ? "" : " Otherwise, ", advice)
              : std::move(advice));
}

} // namespace ravel::language
