#include "kernels-ir/language/meaning.h"

#include <fmt/format.h>

namespace ravel::language {
namespace {

const Held &expect_data(const Meaning &meaning, Location where) {
  if (const Held *data = std::get_if<Held>(&meaning))
    return *data;
  fail_at(where, Fault::type, fmt::format("a value is needed here, but this is {}", describe(meaning)),
          std::holds_alternative<Text>(meaning)             ? "a kernel cannot compute with text"
          : std::holds_alternative<std::monostate>(meaning) ? "the function returns nothing"
                                                            : "");
}

} // namespace

/// One by one, since a long function makes a long chain.
Binding::~Binding() {
  while (outer && outer.use_count() == 1)
    outer = std::exchange(outer->outer, nullptr);
}

std::string describe(const Meaning &meaning) {
  if (const Held *data = std::get_if<Held>(&meaning))
    return Value(data->handle).type().text();
  if (const Type *type = std::get_if<Type>(&meaning))
    return "the type " + type->text();
  if (const Text *text = std::get_if<Text>(&meaning))
    return fmt::format("the text {:?}", *text);
  if (std::holds_alternative<Texts>(meaning))
    return "a list of field names";
  return std::holds_alternative<std::monostate>(meaning) ? "nothing" : "a function";
}

Value as_value(const Meaning &meaning, Location where) {
  const Held &data = expect_data(meaning, where);
  return data.is_place ? Value(Place(data.handle, where), where) : Value(data.handle);
}

Place as_place(const Meaning &meaning, Location where) { return {expect_data(meaning, where).handle, where}; }

std::int64_t as_constant(const Meaning &meaning, Location where) {
  if (const std::optional<std::int64_t> known = as_value(meaning, where).known())
    return *known;
  fail_at(where, Fault::type, "this must be an integer that is known while the kernel is specialized",
          "write it out, or make it a const parameter");
}

Type as_type(const Meaning &meaning, Location where) {
  if (const Type *type = std::get_if<Type>(&meaning))
    return *type;
  fail_at(where, Fault::type,
          fmt::format("a type is needed here, but this is {}",
                      std::holds_alternative<Held>(meaning) ? "a value" : describe(meaning)),
          "typeof(x) and eltype(a) give the types of values");
}

} // namespace ravel::language
