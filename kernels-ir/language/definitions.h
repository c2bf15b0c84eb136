#pragma once

#include "kernels-ir/language/syntax.h"

#include <ravel/detail/function_ref.h>

#include <map>

namespace ravel::language {

/// A fn or a kernel.
struct Definition {
  std::shared_ptr<const Script> script;
  const Statement *syntax;

  bool is_kernel() const { return syntax->kind == Statement::Kind::kernel; }
};

/// The types, functions and kernels of a module or a session. A later definition of a name replaces the earlier.
class Definitions {
public:
  void define(const std::shared_ptr<const Script> &script, const Statement &definition);

  /// The built-in ones too.
  std::optional<Type> find_type(std::string_view name) const;
  const Definition *find_function(std::string_view name) const;
  /// With the built-in types and functions, for suggestions.
  std::vector<std::string> all_names() const;

  std::map<std::string, Type, std::less<>> types;
  std::map<std::string, Definition, std::less<>> functions;
};

/// Reads an expression as a type. `other` gives the type for a name or a call, and `number` a length or rank.
Type read_type(const Expression &type, FunctionRef<Location(Position)> locate,
               FunctionRef<Type(const Expression &)> other, FunctionRef<std::int64_t(const Expression &)> number);

/// The same where only defined names and literal lengths have a meaning.
Type read_type(const Expression &type, const Source &source, const Definitions &definitions);

[[noreturn]] void fail_unknown_name(Location where, std::string_view what, const std::string &name,
                                    const std::vector<std::string> &known, std::string advice = {});

/// Calls `action`, and gives `where` to an error that has no place of its own, or one in a kernel of the library.
template <class Action> decltype(auto) located_at(Location where, const Action &action) {
  try {
    return action();
  } catch (const Error &error) {
    if (const Diagnostic &first = error.diagnostics().front();
        !first.file.empty() && (first.column > 0 || error.kernel().empty()))
      throw;
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic &diagnostic : diagnostics)
      diagnostic = located(std::move(diagnostic), where);
    throw Error(std::move(diagnostics), error.kernel());
  }
}

} // namespace ravel::language
