#include "algorithms/warp_radix.h"

#include "algorithms/pieces.h"
#include "algorithms/warps.h"

namespace ravel::algorithms {
namespace {

using detail::FunctionRef;

constexpr std::int64_t most_digits = 1 << widest_digit_of_warp;

/// A warp's piece, while a kernel is traced.
struct Piece {
  Value entries;
  Value shift;
  Value digits;
  Value count; ///< of pieces
  Value number;
  Place tables = shared<std::uint32_t>({warps_in_block * most_digits});

  Place counter(const Value &digit) const { return at(tables, warp_index() * most_digits + digit); }

  /// Runs `visit(counter, its place among the counts of all pieces)`.
  void for_each_digit(FunctionRef<void(const Place &, const Value &)> visit) const {
    for_((digits + warp_lanes - 1) / warp_lanes, [&](const Value &step) {
      const Value digit = step * warp_lanes + lane_index();
      if_((digit < digits) & (number < count), [&] { visit(counter(digit), digit * count + number); });
    });
  }

  /// Runs `use(entry, whether this lane has one)` in the whole warp, on the entries in order.
  void for_each_entry(FunctionRef<void(const Value &, const Value &)> use) const {
    const Value first = number * radix_piece_of_warp;
    const Value last = min(first + radix_piece_of_warp, entries.size());
    for_((last - first + warp_lanes - 1) / warp_lanes, [&](const Value &step) {
      const Value index = first + step * warp_lanes + lane_index();
      use(at(entries, min(index, last - 1)), index < last);
    });
  }
};

void for_each_piece_of(const Value &entries, const Value &shift, const Value &digits,
                       FunctionRef<void(const Piece &)> body) {
  const Value count = (entries.size() + radix_piece_of_warp - 1) / radix_piece_of_warp;
  over_warps(count, [&](const Value &number) { body({entries, shift, digits, count, number}); });
}

/// A bit for each lane that has an entry with this lane's digit.
Value lanes_with(const Value &digit, const Value &has_entry) {
  Var same = ballot(has_entry);
  for (int bit = 0; bit < widest_digit_of_warp; ++bit) {
    const Value is_set = (cast<std::uint32_t>(digit) & (1U << bit)) != 0;
    const Value others = ballot(is_set);
    same &= select(is_set, others, ~others);
  }
  return same;
}

} // namespace

const Kernel &count_digits_in_warps() {
  static const Kernel kernel(
      "sort", {"entries", "shift", "digits", "counts"}, [](Value entries, Value shift, Value digits, Value counts) {
        for_each_piece_of(entries, shift, digits, [&](const Piece &piece) {
          piece.for_each_entry([&](const Value &entry, const Value &has_entry) {
            if_(has_entry, [&] { atomic_add(piece.counter(digit_of(entry, shift, digits)), 1); });
          });
          barrier();
          piece.for_each_digit([&](const Place &count, const Value &rank) { at(counts, rank) = count; });
        });
      });
  return kernel;
}

const Kernel &move_by_digit_in_warps() {
  static const Kernel kernel(
      "sort", {"entries", "shift", "digits", "starts", "to"},
      [](Value entries, Value shift, Value digits, Value starts, Value to) {
        for_each_piece_of(entries, shift, digits, [&](const Piece &piece) {
          piece.for_each_digit([&](const Place &next, const Value &rank) { next = at(starts, rank); });
          barrier();
          piece.for_each_entry([&](const Value &entry, const Value &has_entry) {
            const Value digit = digit_of(entry, shift, digits);
            const Value same = lanes_with(digit, has_entry);
            const Value leader = lowest_lane(same);
            // The first lane with a digit takes the places of all that have it.
            Var start = std::uint32_t{0};
            if_(lane_index() == leader,
                [&] { start = atomic_add(piece.counter(digit), cast<std::uint32_t>(popcount(same))); });
            const Value lower = (cast<std::uint32_t>(1) << cast<std::uint32_t>(lane_index())) - 1;
            const Value place = shuffle(start, leader) + cast<std::uint32_t>(popcount(same & lower));
            if_(has_entry, [&] { at(to, place) = entry; });
          });
        });
      });
  return kernel;
}

} // namespace ravel::algorithms
