// Compaction without branches: every item is written to the next free place, and only one that is kept moves that on.

#include "algorithms/filter.h"

#include "algorithms/rows.h"
#include "algorithms/scan.h"

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

Value expect_bool(const Value &keep) {
  if (keep.type() != Scalar::boolean)
    fail(Fault::type, fmt::format("filter needs a bool for each item, not {}", keep.type().text()),
         "compare it, as in x != 0");
  return keep;
}

/// The call has a function, or else its last array is a mask.
Value is_kept(const Inputs &in, const Value &index, std::size_t mask) {
  const Walker item = in.arrays.item({&index, 1});
  return expect_bool(in.function.function ? in.function({item.operand(0).value()}) : item.operand(mask).value());
}

/// `make(count)` gives a `Mover`.
template <class Make> Array compact(Call &call, std::size_t mask, const Make &make) {
  const Device &device = call.device();
  const std::int64_t size = call.shape().front();
  const std::int64_t length = piece_length(device.is_gpu());
  static_assert(piece_length(false) <= 1 << 16);
  if (size <= length) {
    const Mover mover = make(size);
    const Result kept = call.run({{"result", mover.out()}}, [&](const Inputs &in, const Value &out) {
      Var next = std::int64_t{0};
      for_unrolled(0, in.size(), [&](const Value &index) {
        mover.move(in, out, index, next);
        next += cast<std::int64_t>(is_kept(in, index, mask));
      });
      return Value(next);
    });
    shorten(mover.out(), kept.leaves().front());
    return mover.finish();
  }

  Array flags = uninitialized(device, Scalar::u8, {size});
  Array counts = uninitialized(device, Scalar::i32, {divide_up(size, length)});
  call.run({{"flags", flags}, {"counts", counts}}, [&](const Inputs &in, const Value &marks, const Value &out) {
    for_each_piece(in.size(), length, [&](const Value &piece, const Value &first, const Value &last) {
      at(out, piece) = reduce(Combine::plus, 0, last - first, [&](const Value &k) {
        const Value kept = is_kept(in, first + k, mask);
        at(marks, first + k) = cast<std::uint8_t>(kept);
        return cast<std::int32_t>(kept);
      });
    });
  });
  const RowBounds starts = offsets_of(on(call.venue(), counts));
  const Mover mover = make(starts.total);
  // A record has too many parts to store for an item that is then dropped, so only its position is at first.
  const bool in_two_steps = mover.out().type().element().kind() != Kind::scalar;
  const Array sources = uninitialized(device, Scalar::u16, {in_two_steps ? starts.total : 0});
  const auto move_kept = [&](const Inputs &in, const Value &marks, const Value &offsets, const Value &noted,
                             const Value &out) {
    for_each_row(offsets, [&](const Value &piece, const Row &places) {
      const Value first = piece * length;
      Var index = first;
      Var next = places.first;
      const auto step = [&] {
        if (in_two_steps)
          at(noted, next) = cast<std::uint16_t>(index - first);
        else
          mover.move(in, out, index, next);
        next += at(marks, index);
        index += 1;
      };
      // It stops at its last place, since the one after that is another piece's.
      constexpr int group = 4;
      while_([&] { return next + group <= places.last; },
             [&] {
               for (int k = 0; k < group; ++k)
                 step();
             });
      while_([&] { return next < places.last; }, step);
      if (in_two_steps)
        parallel(places.size(),
                 [&](const Value &k) { mover.move(in, out, first + at(noted, places.first + k), places.first + k); });
    });
  };
  call.run_scalar({{"flags", flags}, {"starts", starts.bounds}, {"sources", sources}, {"result", mover.out()}},
                  move_kept);
  return mover.finish();
}

Array filter_list(const Lazy &items, const CallParts &parts) {
  Call call("filter", items, parts);
  return compact(call, 1, [&](std::int64_t count) { return Mover(call, items, count); });
}

/// `mask` has a bool for each item of the rows.
Array filter_rows(const Rows &rows, const Lazy &mask) {
  const Array kept = filter_list(rows.items(), {.second = &mask});
  return rows.with_rows(gather(on(rows.venue(), offsets_of(mask).bounds), rows.offsets()), kept);
}

} // namespace

Array algorithms::positions_of(const Lazy &mask) {
  Call call("filter", mask);
  return compact(call, 0, [&](std::int64_t count) { return Mover(call.device(), count); });
}

Array filter(const Function &keep, const Lazy &items, const Along &along) {
  const Nesting nesting(items.type());
  const int axis = nesting.only_axis(along, nesting.rank - 1);
  if (nesting.rank == 1 && axis == 0)
    return filter_list(movable(items), {.function = &keep});
  const Rows rows("filter", items, axis);
  return filter_rows(rows, on(rows.venue(), map(keep, rows.items()).evaluate()));
}

Array filter_by(const Lazy &mask, const Lazy &items) {
  const Nesting flags(mask.type());
  const Nesting nesting(items.type());
  const auto expect_equal = [](std::int64_t marks, std::int64_t size) {
    if (marks != size)
      fail(Fault::unequal_length,
           fmt::format("a mask of {} cannot filter {}", counted(marks, "bool"), counted(size, "item")));
  };
  if (flags.rank != nesting.rank || flags.levels > nesting.levels)
    fail(Fault::type, fmt::format("a mask of {} cannot filter {}", flags.type.text(), nesting.type.text()));
  const Venue venue = Call("filter", items, {.second = &mask}).venue();
  if (flags.axes() == 1) {
    expect_equal(Call("filter", mask).shape().front(), Call("filter", items).shape().front());
    return filter_list(movable(on(venue, items)), {.second = &mask});
  }
  const Rows rows("filter", on(venue, items), flags.axes() - 1);
  const Rows marks("filter", on(venue, mask), flags.axes() - 1);
  rows.expect_rows_like(marks);
  expect_equal(marks.item_count(), rows.item_count());
  if (!all(on(venue, rows.offsets() == marks.offsets())))
    fail(Fault::unequal_length, "the rows of the mask are not as long as those that it filters");
  return filter_rows(rows, marks.items());
}

} // namespace ravel
