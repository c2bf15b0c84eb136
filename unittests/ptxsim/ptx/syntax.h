// The pieces of one PTX statement, before any name in it is resolved.
#pragma once

#include "ptx/lexer.h"
#include "ptx/program.h"

#include <type_traits>

namespace ptxsim {

struct Type {
  char kind; ///< As in PTX: 'b', 'u', 's' or 'f', and 'p' for a predicate.
  int bits;

  bool operator==(const Type &) const = default;
};

template <class T> constexpr Type type_of() {
  if (std::is_same_v<T, bool>)
    return {'p', 1};
  return {std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 's' : 'u', 8 * sizeof(T)};
}

// These two take a name without its leading dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

struct Operand {
  enum class Kind { name, integer, f32, f64, address, list };

  Kind kind = Kind::name;
  std::string_view name;        ///< Also the base of an address.
  std::string_view paired_name; ///< The `p` of `d|p`.
  std::uint64_t value = 0;      ///< The bits of a literal, or the offset of an address.
  bool negated = false;
  std::vector<Operand> items;

  /// The bits of a literal when it is used as a `type`.
  std::uint64_t literal_as(Type type) const;
};

struct Statement {
  std::string_view mnemonic; ///< The opcode with its modifiers.
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  int line = 0;
};

std::uint64_t parse_integer(Lexer &lexer);
std::string_view parse_identifier(Lexer &lexer);
Operand parse_operand(Lexer &lexer);

} // namespace ptxsim
