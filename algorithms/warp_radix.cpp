#include "algorithms/warp_radix.h"

#include "algorithms/pieces.h"
#include "algorithms/warps.h"

namespace ravel::algorithms {
namespace {

using detail::FunctionRef;

constexpr std::int64_t most_digits = 1 << widest_digit_of_warp;
constexpr std::int64_t threads_in_block = warps_in_block * warp_lanes;
static_assert(most_digits == threads_in_block, "each thread looks after one digit");

/// A block's piece, while a kernel is traced.
struct Piece {
  Value entries;
  Value shift;
  Value digits;
  Value first = block_index() * radix_piece_on_gpu;
  Value size = min(radix_piece_on_gpu, entries.size() - first);

  /// In 32 bits, which the upper word has.
  Value digit(const Value &entry) const {
    const auto word = [](const Value &x) { return cast<std::uint32_t>(x); };
    return cast<std::int64_t>(word(entry >> 32) >> word(shift - 32) & word(digits - 1) & (most_digits - 1));
  }
  /// Of this thread's digit, among the counts of all pieces.
  Value rank() const { return thread_index() * grid_size() + block_index(); }

  /// Runs `use(position in the piece)` in the whole block. Each warp goes through one stretch in order, and past the
  /// end.
  static void for_each_position(FunctionRef<void(const Value &)> use) {
    constexpr std::int64_t stretch = radix_piece_on_gpu / warps_in_block;
    const Value own = warp_index() * stretch + lane_index();
    for_(stretch / warp_lanes, [&](const Value &step) { use(own + step * warp_lanes); });
  }
};

void for_each_piece_of(const Value &entries, const Value &shift, const Value &digits,
                       FunctionRef<void(const Piece &)> body) {
  grid((entries.size() + radix_piece_on_gpu - 1) / radix_piece_on_gpu, threads_in_block,
       [&] { body({entries, shift, digits}); });
}

/// The sum of what the block's lower threads give.
Value sum_below(const Value &own) {
  const Place of_warps = shared<std::uint32_t>({warps_in_block});
  Var up_to_here = own;
  for (int distance = 1; distance < warp_lanes; distance *= 2)
    up_to_here += select(lane_index() >= distance, shuffle_up(up_to_here, distance), 0);
  if_(lane_index() == warp_lanes - 1, [&] { at(of_warps, warp_index()) = up_to_here; });
  barrier();
  for_(warp_index(), [&](const Value &warp) { up_to_here += at(of_warps, warp); });
  return up_to_here - own;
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

/// Takes the next places from the counter of each lane's digit, in the order of the lanes.
Value take_place(const Place &counter, const Value &digit, const Value &has_entry) {
  const Value same = lanes_with(digit, has_entry);
  const Value leader = lowest_lane(same);
  Var start = std::uint32_t{0};
  if_(lane_index() == leader, [&] { start = atomic_add(counter, cast<std::uint32_t>(popcount(same))); });
  const Value lower = (cast<std::uint32_t>(1) << cast<std::uint32_t>(lane_index())) - 1;
  return shuffle(start, leader) + cast<std::uint32_t>(popcount(same & lower));
}

/// The piece is put in order in shared memory first, so that neighbouring threads write neighbouring entries.
void move_piece(const Piece &piece, const Value &starts, const Value &to) {
  const Place held = shared<std::uint64_t>({radix_piece_on_gpu});
  const Place order = shared<std::uint16_t>({radix_piece_on_gpu});
  const Place counters = shared<std::uint32_t>({warps_in_block * most_digits});
  const Place distances = shared<std::uint32_t>({most_digits}); // from a place in the piece to that in the list
  const auto counter = [&](const Value &warp, const Value &digit) { return at(counters, warp * most_digits + digit); };

  Piece::for_each_position([&](const Value &position) {
    if_(position < piece.size, [&] {
      const Value entry = at(piece.entries, piece.first + position);
      at(held, position) = entry;
      atomic_add(counter(warp_index(), piece.digit(entry)), 1);
    });
  });
  barrier();

  const Value digit = thread_index();
  Var count = std::uint32_t{0};
  for_(warps_in_block, [&](const Value &warp) { count += counter(warp, digit); });
  Var next = sum_below(count);
  if_(digit < piece.digits, [&] { at(distances, digit) = at(starts, piece.rank()) - next; });
  for_(warps_in_block, [&](const Value &warp) {
    const Value of_warp = counter(warp, digit);
    counter(warp, digit) = next;
    next += of_warp;
  });
  barrier();

  Piece::for_each_position([&](const Value &position) {
    const Value own = piece.digit(at(held, position));
    const Value place = take_place(counter(warp_index(), own), own, position < piece.size);
    if_(position < piece.size, [&] { at(order, place) = cast<std::uint16_t>(position); });
  });
  barrier();

  Piece::for_each_position([&](const Value &place) {
    if_(place < piece.size, [&] {
      const Value entry = at(held, at(order, place));
      at(to, at(distances, piece.digit(entry)) + cast<std::uint32_t>(place)) = entry;
    });
  });
}

} // namespace

const Kernel &count_digits_in_warps() {
  static const Kernel kernel(
      "sort", {"entries", "shift", "digits", "counts"}, [](Value entries, Value shift, Value digits, Value counts) {
        for_each_piece_of(entries, shift, digits, [&](const Piece &piece) {
          const Place counters = shared<std::uint32_t>({most_digits});
          Piece::for_each_position([&](const Value &position) {
            if_(position < piece.size,
                [&] { atomic_add(at(counters, piece.digit(at(entries, piece.first + position))), 1); });
          });
          barrier();
          if_(thread_index() < digits, [&] { at(counts, piece.rank()) = at(counters, thread_index()); });
        });
      });
  return kernel;
}

const Kernel &move_by_digit_in_warps() {
  static const Kernel kernel("sort", {"entries", "shift", "digits", "starts", "to"},
                             [](Value entries, Value shift, Value digits, Value starts, Value to) {
                               for_each_piece_of(entries, shift, digits,
                                                 [&](const Piece &piece) { move_piece(piece, starts, to); });
                             });
  return kernel;
}

} // namespace ravel::algorithms
