#pragma once

// One pass of a radix sort on a GPU. A warp takes a piece, and keeps its table of digits in shared memory.

#include <ravel/kernel.h>
#include <ravel/math.h>

namespace ravel::algorithms {

constexpr std::int64_t radix_piece_of_warp = 2048;
constexpr int widest_digit_of_warp = 8;

inline Value digit_of(const Value &entry, const Value &shift, const Value &digits) {
  return cast<std::int64_t>(entry >> (shift & 63)) & (digits - 1);
}

/// Takes the entries, the shift, the number of digits, and the counts, which go digit by digit and then piece by piece.
const Kernel &count_digits_in_warps();
/// Takes the same with the scanned counts, and then where the entries go.
const Kernel &move_by_digit_in_warps();

} // namespace ravel::algorithms
