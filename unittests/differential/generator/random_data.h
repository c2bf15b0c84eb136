#pragma once

#include "unittests/differential/generator/dice.h"
#include "unittests/differential/reference/datum.h"

namespace ravel::differential {

Scalar random_scalar(Dice &dice);
Scalar random_integer(Dice &dice);
/// Anything but bool.
Scalar random_number(Dice &dice);

Type random_type(Dice dice, int depth, bool is_plain);

/// Small numbers, any bits at all, and the edges of the type's range.
Bits random_bits(Dice &dice, Scalar type);

struct DataRule {
  Dice values;
  Dice lengths;  ///< of inner lists, which two data of one type can thus have in common
  bool is_whole; ///< floats are small whole numbers, whose sums are exact in any order
};

/// `shape` is that of the outermost array.
Datum random_datum(DataRule rule, Type type, const std::vector<std::int64_t> &shape);

} // namespace ravel::differential
