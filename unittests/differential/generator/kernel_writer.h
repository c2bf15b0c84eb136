#pragma once

// Random kernels as text. Each has one defined result: an iteration writes only places of its own, everything shared is
// combined by an operation whose order cannot show, and nothing looks at the sign or payload of a NaN.

#include "unittests/differential/generator/random_data.h"

#include <ravel/detail/function_ref.h>

#include <fmt/format.h>

#include <optional>

namespace ravel::differential {

/// A variable, or a field of `bins`, that iterations combine values into.
struct Total {
  std::string name;
  Type type;
  std::string combiner; ///< as a reduce clause names it
  std::string array{};  ///< that it is a field of, if any
};

/// Only a variable can have a combiner that is a function of the kernel's own.
Total random_total(Dice dice, std::string name, bool is_variable);

/// What the writer knows of the arguments.
struct Interface {
  Type source, target;       ///< of the lists `src`, which is only read, and `dst`
  Type left, right, product; ///< of `lhs`, `rhs` and `out`, which have the shapes of a matrix product
  Type settings;
  std::vector<Total> bins;
  int stride, offset;    ///< `src[stride * i + offset]` just reaches the end of `src`
  bool has_whole_floats; ///< in `src`, `lhs` and `rhs`
  bool has_twin;         ///< `twin` is `dst` again
  bool is_risky;         ///< checks may fail
  bool is_long;          ///< short kernels compile several times as fast
};

struct KernelText {
  std::string functions;
  std::string body;
};

KernelText write_kernel(Dice dice, const Interface &interface);

/// Whether that whole word is in the text.
bool mentions(const std::string &text, const std::string &word);

/// Data or a variable that code can name.
struct Spot {
  enum class Use : std::uint8_t { read, write, both };
  std::string text;
  Type type;
  std::string origin; ///< the argument or variable that it is part of
  Use use = Use::read;
  std::vector<std::string> guards{}; ///< what must hold before it is touched, in order
  bool is_variable = false;

  Spot part(const std::string &suffix, Type inner) const {
    return {text + suffix, inner, origin, use, guards, is_variable};
  }
  std::string extent(int axis) const {
    return type.rank() == 1 ? "len(" + text + ")" : fmt::format("shape({}, {})", text, axis);
  }
  std::string guard() const { return fmt::format("{}", fmt::join(guards, " && ")); }
  bool is_argument() const { return text == origin && !type.is_plain(); }
};

struct Scope {
  std::vector<Spot> spots{};
  std::vector<std::string> indices{"few"}; ///< small i64 that do not change
  std::vector<Total> totals{};
  int depth = 3;            ///< of the blocks that may yet be nested
  std::int64_t repeats = 1; ///< roughly how often this code runs
  bool is_parallel = false;
  bool can_break = false, can_continue = false;

  /// Of an iteration of a parallel loop that owns parts of `origin`, and writes nothing else.
  Scope iteration(const std::string &origin, std::int64_t count) const;
  Scope serial_body(std::int64_t count) const;
};

/// Parts of a kernel. Each call of a member gets dice of its own, and C++ must not be left to order the rolls.
class KernelWriter {
public:
  explicit KernelWriter(const Interface &interface) : interface_(interface) {}

  std::string body(Dice dice);

private:
  // spots.cpp
  bool takes_risk(Dice &dice) const;
  std::string index(Dice dice, const Scope &scope);
  std::string subscript(Dice dice, const Scope &scope, const std::string &extent, std::vector<std::string> &guards);
  Spot step_into(Dice dice, const Scope &scope, Spot spot);
  /// Descends from a random spot with that use to a part that `accepts`, if a few tries find one.
  std::optional<Spot> find(Dice dice, const Scope &scope, Spot::Use use,
                           detail::FunctionRef<bool(const Spot &)> accepts);
  std::optional<Spot> find_row(Dice dice, const Scope &scope, Spot::Use use);
  void add_own_items(Scope &scope, const Spot &array, const std::vector<std::string> &indices) const;

  // expressions.cpp
  std::string leaf(Dice dice, const Scope &scope, Scalar type);
  std::string condition(Dice dice, const Scope &scope, int depth);
  std::string integer(Dice dice, const Scope &scope, Scalar type, int depth);
  std::string real(Dice dice, const Scope &scope, Scalar type, int depth);
  std::string over_row(Dice dice, const Scope &scope, Scalar type);
  std::string scalar(Dice dice, const Scope &scope, Scalar type, int depth);
  std::string value(Dice dice, const Scope &scope, Type type, int depth);

  // statements.cpp
  std::string new_name(const char *prefix) { return fmt::format("{}{}", prefix, ++names_); }
  std::string store(Dice dice, const Scope &scope, const std::string &given = {});
  std::string update(Dice dice, Scope &scope);
  std::string copy(Dice dice, const Scope &scope);
  std::string move_fields(Dice dice, const Scope &scope);
  std::string contribute(Dice dice, const Scope &scope, const Total &total, const std::string &given = {});
  std::string declare(Dice dice, Scope &scope);
  std::string look_up(Dice dice, Scope &scope);
  std::string branch(Dice dice, Scope &scope);
  std::string statement(Dice dice, Scope &scope);
  std::string statements(Dice dice, Scope &scope, int most);
  std::string use_variables(Dice dice, const Scope &scope, std::size_t first);
  std::string block(Dice dice, Scope scope, int most = 3);

  // loops.cpp
  std::string serial_loop(Dice dice, const Scope &scope);
  std::string fold_row(Dice dice, Scope &scope);
  std::string parallel_loop(Dice dice, Scope &scope, const std::optional<Spot> &array);
  std::string matrix_product(Dice dice, const Scope &scope);
  std::string outer_loop(Dice dice, Scope &scope);

  // grids.cpp
  struct Grid;
  std::string warp_operation(Dice dice, Scope &scope);
  std::string phase(Dice dice, Scope &scope, const Grid &grid);
  std::string phases(Dice dice, Scope &scope, const Grid &grid);
  std::string grid(Dice dice, const Scope &scope);

  const Interface &interface_;
  int names_ = 0;
};

/// `head { body }`, on lines of their own.
std::string braced(const std::string &head, const std::string &body);
/// The statements, under whatever guards the spot needs.
std::string guarded(const Spot &spot, const std::string &statements);
std::string cast(Scalar type, const std::string &value);

} // namespace ravel::differential
