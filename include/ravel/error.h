#pragma once

#include <ravel/detail/export.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

namespace ravel {

namespace detail {
struct Origin;
}

/// A place in a kernel's source. What it points to must outlive the kernel.
struct Location {
  const char *file = "";
  unsigned line = 0;
  // Only in the kernel language.
  unsigned column = 0;
  const detail::Origin *origin = nullptr;

  constexpr Location() = default;
  constexpr Location(const char *file_name, unsigned line_number) : file(file_name), line(line_number) {}
  constexpr Location(std::source_location where) : file(where.file_name()), line(where.line()) {}
};

/// `Location where = Here::current()` as a default argument records the caller's line.
using Here = std::source_location;

enum class Fault {
  not_bitstype,      ///< a kernel uses a field that no device can hold
  unequal_length,    ///< columns, or the two sides of a list assignment or a copy
  bad_offsets,       ///< offsets that are negative, fall, or run past their items
  bad_layout,        ///< a type, layout or shape that cannot describe memory
  memory_space,      ///< data that the chosen device cannot reach
  argument_count,    ///< more or fewer arguments than parameters
  unknown_field,     ///< a name that the record does not have
  endless_recursion, ///< a helper function that never stops calling itself
  too_large,         ///< past a stated limit
  out_of_memory,     ///< of the host or a GPU
  type,              ///< an operation that its operands' types do not allow
  read_only,         ///< a write to a const or by-value argument, or to a snapshot
  scope,             ///< a value or statement used where it has no meaning
  overlap,           ///< written data that shares memory with other data
  race,              ///< iterations of a parallel loop that depend on each other
  out_of_range,      ///< a failed bounds check
  division_by_zero,  ///< of integers
  assertion,         ///< a failed `assert_`
  no_device,         ///< no such GPU, or a target that this machine cannot run
  driver,            ///< a CUDA call failed
  file,              ///< a file cannot be read or written
  syntax,            ///< of the kernel language
  unknown_name,      ///< of a variable, function, type or command
  interrupted,       ///< by `Options::interrupt`
  unsupported,       ///< valid, but Ravel cannot do it yet
  internal,          ///< a bug in Ravel
};

/// One fault, as data. Members that do not apply are empty or 0.
struct Diagnostic {
  Fault fault = Fault::internal;
  std::string reason{};
  std::string advice{};
  int argument = 0; ///< counted from 1
  std::string argument_name{};
  std::string argument_type{};
  std::string path{};       ///< such as `src[].hits[].charge`
  std::string other_path{}; ///< the second party to an overlap or a difference in length
  std::string type{};       ///< the C++ type at `path`
  std::string use{};        ///< "read" or "written"
  std::string file{};
  unsigned line = 0;
  unsigned column = 0;
  std::string source_line{};           ///< the text of that line, which the report shows with a caret at the column
  std::vector<std::string> calls{};    ///< the calls that led there, innermost first, with their arguments' types
  std::optional<std::int64_t> index{}; ///< the index that is out of range, or the row with bad offsets
  std::optional<std::int64_t> extent{};
};

/// Everything that Ravel throws. `what()` is the report for people; `diagnostics()` is the same report as data.
class RAVEL_API Error : public std::exception {
public:
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics, std::string kernel = {});

  const char *what() const noexcept override;
  /// Empty if no kernel was involved.
  const std::string &kernel() const noexcept;
  /// Never empty.
  const std::vector<Diagnostic> &diagnostics() const noexcept;
  /// The kind of the first diagnostic.
  Fault fault() const noexcept;

private:
  struct Report;
  std::shared_ptr<const Report> report_;
};

/// Replaces the receiver of warnings, which by default prints them to standard error. An empty function restores that.
RAVEL_API void on_warning(std::function<void(const std::string &)> handler);

} // namespace ravel
