#pragma once

// Kernels from text in the kernel language.

#include <ravel/kernel.h>

namespace ravel {

namespace language {
class Definitions;
}

/// The types, functions and kernels that a text defines. Copies share them.
class RAVEL_API Module {
public:
  /// Throws for a syntax error, and for any statement that is not a definition. Messages call the text `file`.
  explicit Module(std::string text, std::string file = "<text>");
  explicit Module(std::shared_ptr<const language::Definitions> definitions) : definitions_(std::move(definitions)) {}

  /// A new kernel, with nothing compiled yet, from a `kernel` or a `fn` of that name.
  Kernel kernel(std::string_view name, const Options &options = {}) const;
  /// The names of its kernels in alphabetical order, or of its functions if it has no kernel.
  std::vector<std::string> kernels() const;
  Type type(std::string_view name) const;
  /// Inlines a `fn` into the C++ kernel body that is being traced. Its value is an empty tuple if it returns none.
  Value call(std::string_view name, const std::vector<Operand> &arguments, Location where = Here::current()) const;

private:
  std::shared_ptr<const language::Definitions> definitions_;
};

/// A type from its text, such as `list<{x: f32, y: f32}>`.
RAVEL_API Type parse_type(std::string text);

} // namespace ravel
