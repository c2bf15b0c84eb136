#pragma once

// The tree of a text in the kernel language.

#include "lib/diagnostics.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ravel::language {

using namespace detail;

struct Position {
  unsigned line = 0;
  unsigned column = 0; ///< in characters
};

struct Source {
  Source(std::string name, std::string content);
  Source(const Source &) = delete;
  Source &operator=(const Source &) = delete;

  const std::string file;
  const std::string text;
  const Origin origin{text};

  Location locate(Position at, const Origin *within = nullptr) const {
    Location where(file.c_str(), at.line);
    where.column = at.column;
    where.origin = within ? within : &origin;
    return where;
  }
};

struct Name {
  std::string text;
  Position at;
};

struct Statement;
using Statements = std::vector<Statement>;

/// Types and patterns are parsed as expressions too.
struct Expression {
  enum class Kind : std::uint8_t {
    number, ///< `type` and `bits`, as for a C++ literal; true and false too
    string, ///< `text`
    null,
    name,    ///< `text`
    unary,   ///< the operator `text` and one part
    binary,  ///< two or more parts, with the operators between them in `names`; it groups to the left
    logical, ///< the same for && or ||
    range,   ///< two parts
    call,    ///< what is called, then the arguments
    index,   ///< what is indexed, then the indices
    field,   ///< the field `text` of one part
    record,  ///< `names` and parts
    tuple,
    list,
    generic, ///< `text<parts>`
    lambda,  ///< the parameters `names`, and one part
    block,   ///< one of `blocks`, whose last expression is its value
    if_,     ///< a condition, and one or two `blocks`
  };
  Kind kind;
  Position at;
  std::string text{};
  std::vector<Expression> parts{};
  std::vector<Name> names{};
  std::vector<Statements> blocks{};
  Scalar type = Scalar::i64;
  std::int64_t bits = 0;

  bool is_name(std::string_view name) const { return kind == Kind::name && text == name; }
  /// `a` of `a[i].x`.
  const Expression &root() const { return kind == Kind::index || kind == Kind::field ? parts[0].root() : *this; }
};

struct Statement {
  enum class Kind : std::uint8_t {
    let,        ///< a pattern, its value, and perhaps its type
    var,        ///< the same
    assign,     ///< a target and a value; `text` is the operator of a compound assignment
    expression, ///< one part
    assertion,  ///< a condition; `text` is the message
    for_,       ///< one of `names` over one part
    parallel,   ///< `names` over as many ranges; then each further name is reduced by its part
    grid,       ///< `text` is "blocks" or "over", with their number as a part; then perhaps the threads
    while_,     ///< a condition
    break_,
    continue_,
    return_,  ///< perhaps a part
    type,     ///< `text` is the name of one part
    function, ///< `text`, with the parameters `names`; a constant one starts with "const "
    kernel,   ///< the same
    command,  ///< `:text`, perhaps with a part, and with its flag in `names` if that was given
  };
  Kind kind;
  Position at;
  std::string text{};
  std::vector<Expression> parts{};
  std::vector<Name> names{};
  Statements body{};
  std::size_t axes = 0; ///< of a parallel loop

  bool is_definition() const { return kind == Kind::type || kind == Kind::function || kind == Kind::kernel; }
};

/// A parsed text. Whatever points into it shares its ownership.
struct Script {
  Script(std::string file, std::string text) : source(std::move(file), std::move(text)) {}

  Source source;
  Statements statements;
};

} // namespace ravel::language
