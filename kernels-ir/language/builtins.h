#pragma once

#include "kernels-ir/language/meaning.h"

#include <ravel/parallel.h>

#include <span>

namespace ravel::language {

/// One call of a built-in function or operator.
struct BuiltinCall {
  std::span<const Meaning> arguments;
  Location where;
  /// Makes a combiner of a function.
  FunctionRef<Combiner(const Meaning &)> combiner;

  Operand value(std::size_t i) const { return {as_value(arguments[i], where), where}; }
  /// The same for arithmetic, which takes no list or N-d array.
  Operand operand(std::size_t i) const;
  Place place(std::size_t i) const { return as_place(arguments[i], where); }
};

struct Builtin {
  std::string_view name;
  std::size_t arity;
  Meaning (*apply)(const BuiltinCall &);
  std::optional<Combine> combines{};
  bool is_arithmetic = false; ///< a script applies it to whole arrays item by item
  bool takes_type = false;    ///< its first argument is read as a type
  bool writes_first = false;  ///< its first argument is a place that it changes
  bool takes_more = false;    ///< `arity` is the fewest arguments
  /// Its bare name is a value, as if called with axis 0; with `.x`, `.y` or `.z` after it, that axis.
  Value (*position)(int axis, Location where) = nullptr;
};

/// Those with names. The operators are found by `find_builtin` alone.
std::span<const Builtin> builtins();
/// A unary operator's name is "unary -" and the like. Null if there is none.
const Builtin *find_builtin(std::string_view name);

/// `place <symbol>= value`
void compound_assign(std::string_view symbol, const Place &place, const Operand &value);

} // namespace ravel::language
