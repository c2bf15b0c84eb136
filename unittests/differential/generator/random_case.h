#pragma once

#include "unittests/differential/generator/dice.h"
#include "unittests/differential/reference/datum.h"

#include <ravel/device.h>
#include <ravel/options.h>

namespace ravel::differential {

/// How an argument lies in memory.
struct Storage {
  /// The last two are as C++ has them: with a `std::vector` for each list and a `View` for an N-d array.
  enum class Form : std::uint8_t { soa, aos, aosoa, mixed, structs, packed_structs };
  Form form = Form::structs;
  int block = 0; ///< of `aosoa`
  bool has_32_bit_offsets = false;
  // The argument may be a view of a larger array.
  std::int64_t skipped = 0; ///< items before it along the last axis
  std::int64_t step = 1;
  bool is_transposed = false;
};

struct Parameter {
  std::string name;
  Type type;
  Datum datum{};
  Storage storage{};
  std::string same_as{}; ///< an earlier parameter whose argument is passed again
  bool is_constant = false;
};

struct Platform {
  const char *name;
  Isa isa = Isa::native;
  Vectorize vectorize = Vectorize::automatic;
  bool is_gpu = false;
  bool stages = false; ///< the GPU is given the host's data
};

/// A kernel named `test`, its arguments, and where it runs.
struct Case {
  std::string source;
  std::vector<Parameter> parameters;
  Platform platform;
  int threads;
  Floats floats;
  bool drops_bounds_checks; ///< if none would fail
};

/// Seeds take the platforms in turn.
Case random_case(std::uint64_t seed, Pruning &pruning);

/// For the `ravel` command, with what a script cannot say in comments.
std::string script_of(const Case &test);

} // namespace ravel::differential
