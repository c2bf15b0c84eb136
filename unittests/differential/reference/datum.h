#pragma once

#include "unittests/differential/reference/arithmetic.h"

namespace ravel::differential {

/// A value of any type as a tree, with no layout.
struct Datum {
  Bits bits = 0;
  bool was_stored = false;
  std::vector<Datum> parts{};        ///< fields, or items in row-major order
  std::vector<std::int64_t> shape{}; ///< of an array of any kind
};

/// `shape` is that of the outermost array, if its type leaves that open. Lists inside are empty.
Datum zero_datum(Type type, const std::vector<std::int64_t> &shape = {0});

/// As a literal of the kernel language.
std::string text_of(Type type, const Datum &datum);

} // namespace ravel::differential
