#pragma once

#include <ravel/error.h>
#include <ravel/type.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ravel::detail {

/// What stands behind a location in the kernel language: its source, and the call that is being traced there.
struct Origin {
  std::string_view text;
  std::string call{}; ///< such as `dot(a: Vec3, b: Vec3)`; empty outside any
  Location caller{};
};

[[noreturn]] void fail(Fault fault, std::string reason, std::string advice = {});
[[noreturn]] void fail_at(Location where, Fault fault, std::string reason, std::string advice = {});

Diagnostic located(Diagnostic diagnostic, Location where);

/// For an opaque leaf at `path`.
Diagnostic not_a_bitstype(Type leaf, std::string path);
/// For a name that `record` lacks; it suggests the nearest one.
Diagnostic unknown_field(Type record, std::string_view name);

/// The one that `name` is most likely a slip for, or nothing if none is close.
std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string> &known);

/// Throws if there are any.
void throw_all(std::vector<Diagnostic> diagnostics);

void warn(const std::string &message);

/// "1 field", "2 fields"
std::string counted(std::size_t count, std::string_view noun);

} // namespace ravel::detail
