#pragma once

#include "ptx/program.h"

#include <functional>
#include <span>
#include <string_view>

namespace ptxsim {

/// What a module is loaded for.
struct LoadTarget {
  int sm;
  int driver_version;
  bool strict_rounding;

  /// Gives a `.global` variable its memory and initial contents, and returns its address.
  std::function<std::uint64_t(std::span<const std::uint8_t>)> place_global;
};

/// Decodes a whole module, or throws an Error that names the line it cannot accept.
Program parse_program(std::string_view text, const LoadTarget &target);

} // namespace ptxsim
