#pragma once

// One pass of a radix sort on a GPU. A block takes a piece, and its warps rank their entries in shared memory.

#include <ravel/kernel.h>

namespace ravel::algorithms {

constexpr std::int64_t radix_piece_on_gpu = 2048;
constexpr int widest_digit_of_warp = 8;

/// Takes the entries, the shift, the number of digits, and the counts, which go digit by digit and then piece by piece.
const Kernel &count_digits_in_warps();
/// Takes the same with the scanned counts, and then where the entries go.
const Kernel &move_by_digit_in_warps();

} // namespace ravel::algorithms
