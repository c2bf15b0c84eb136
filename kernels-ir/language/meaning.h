#pragma once

// What an expression stands for while a kernel is traced.

#include "kernels-ir/language/definitions.h"

#include <ravel/value.h>

#include <variant>

namespace ravel::language {

struct Builtin;
struct Binding;
/// The innermost binding, which links to the earlier ones. A lambda keeps the one that it was made in.
using Scope = std::shared_ptr<const Binding>;

/// Data of the kernel, as a handle of the builder.
struct Held {
  Handle handle;
  bool is_place = false; ///< it has not been read yet
  /// The `let` or loop variable that it was reached through, which makes it read-only.
  const Name *frozen_by = nullptr;
};

struct Closure {
  const Expression *lambda;
  Scope scope;
  const Source *source;
};

/// A field's name, or a string literal.
using Text = std::string;
using Texts = std::vector<std::string>;

/// Empty for a call that returns nothing.
using Meaning = std::variant<std::monostate, Held, Type, Text, Texts, const Builtin *, const Definition *, Closure>;

struct Binding {
  Name name;
  Meaning meaning;
  bool is_frozen = false;
  mutable Scope outer;

  ~Binding();
};

/// Such as `f32` or `a function`, for messages.
std::string describe(const Meaning &meaning);

/// Reads it now, or throws if it is not data.
Value as_value(const Meaning &meaning, Location where);
/// Without reading it.
Place as_place(const Meaning &meaning, Location where);
std::int64_t as_constant(const Meaning &meaning, Location where);
Type as_type(const Meaning &meaning, Location where);

inline Meaning held(const Value &value) { return Held{value.handle()}; }

} // namespace ravel::language
