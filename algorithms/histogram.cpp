// Each piece fills a histogram of its own, and those are added in order, so sums of weights repeat bit for bit.

#include "algorithms/rows.h"

#include <ravel/grid.h>

#include <fmt/format.h>

#include <algorithm>

#include <cmath>

namespace ravel {

using namespace algorithms;

namespace {

/// The extra bin that values outside the range go to.
constexpr std::int64_t spare_bins = 1;

/// The bins while a kernel is traced.
struct Bins {
  Value count;
  Value low;
  Value high;

  /// `count` for a value outside. Multiplying first keeps a value that lies exactly on an edge in the upper bin.
  Value of(const Walker &item) const {
    const Value x = cast<double>(item.operand(0).value());
    const Value bins = cast<double>(count);
    const Value scaled = floor((x - low) * bins / (high - low));
    const Value bin = select((x >= low) & (x < high), select(scaled < bins, scaled, bins - 1), bins);
    // This leaves it in the low bits, and is cheaper than a cast, which must saturate.
    return cast<std::int32_t>(bit_cast(Scalar::u64, bin + 0x1p52));
  }
};

void expect_numbers(Type type, const char *what) {
  if (const Type item = Nesting(type).item; item.kind() != Kind::scalar)
    fail(Fault::type, fmt::format("the {} of a histogram are numbers, not {}", what, item.text()),
         "pick a field, or map the items to numbers");
}

/// What fits in a block's shared memory.
constexpr std::int64_t most_shared_bins = 4096;

/// On a GPU, for integers, whose order does not matter. Each block adds up in shared memory, and then in the result.
Array count_in_blocks(Call &call, std::int64_t bins, double low, double high, bool has_weights) {
  constexpr std::int64_t threads = 256, most_blocks = 1024, items_per_bin = 8;
  const std::int64_t room = bins <= threads ? threads : bins <= 4 * threads ? 4 * threads : most_shared_bins;
  call.choose(room / threads);
  const std::int64_t blocks = std::min(divide_up(Outline(call.shape()).count, items_per_bin * room), most_blocks);
  Array counts = zeros(call.device(), Scalar::i64, {bins});
  call.run({{"low", low}, {"high", high}, {"blocks", blocks}, {"result", counts}},
           [&](const Inputs &in, const Value &from, const Value &to, const Value &block_count, const Value &out) {
             grid(block_count, threads, [&] {
               const Scalar type = has_weights ? Scalar::i64 : Scalar::u32;
               const Place own = shared(type, {room});
               const auto stride = [](const Value &first, const Value &end, const Value &step, const auto &body) {
                 Var index = first;
                 while_([&] { return index < end; },
                        [&] {
                          body(Value(index));
                          index += step;
                        });
               };
               stride(global_index(), in.flat_size(), block_count * threads, [&](const Value &index) {
                 const Walker item = in.flat_item(index);
                 const Value bin = Bins{out.size(), from, to}.of(item);
                 if_(bin < out.size(),
                     [&] { at(own, bin) += cast(type, has_weights ? item.operand(1).value() : Value(1)); });
               });
               barrier();
               stride(thread_index(), out.size(), threads, [&](const Value &bin) {
                 const Value count = cast<std::int64_t>(at(own, bin));
                 if_(count != 0, [&] { at(out, bin) += count; });
               });
             });
           });
  return counts;
}

Array fill_histogram(const Lazy &values, std::int64_t bins, double low, double high, const Lazy *weights) {
  if (bins < 1 || bins >= highest(Scalar::i32))
    fail(Fault::out_of_range, fmt::format("a histogram cannot have {} bins", bins));
  if (!(low < high) || !std::isfinite((high - low) * static_cast<double>(bins)))
    fail(Fault::out_of_range, fmt::format("a histogram cannot go from {} to {}", low, high),
         "the first bound must be below the second, and both must be finite");
  Call call("histogram", values, {.second = weights});
  const Device &device = call.device();
  expect_numbers(call.type(), "values");
  if (weights)
    expect_numbers(call.type(1), "weights");
  if (const int levels = std::max(Nesting(call.type()).levels, weights ? Nesting(call.type(1)).levels : 0);
      levels > 0) {
    if (!weights)
      return fill_histogram(on(call.venue(), flat_items(values, levels)), bins, low, high, nullptr);
    const auto both = [](const Value &value, const Value &weight) { return tuple({value, weight}); };
    const Array pairs = flat_items(on(call.venue(), map_items(both, values, *weights)), levels);
    const Lazy flat_weights = pairs.field("1");
    return fill_histogram(on(call.venue(), pairs.field("0")), bins, low, high, &flat_weights);
  }

  const Scalar type = weights && is_float(Nesting(call.type(1)).item.scalar()) ? Scalar::f64 : Scalar::i64;
  if (device.is_gpu() && type == Scalar::i64 && bins <= most_shared_bins)
    return count_in_blocks(call, bins, low, high, weights != nullptr);
  const auto weight_of = [&](const Walker &item) { return weights ? cast(type, item.operand(1).value()) : Value(1); };
  const std::int64_t size = Outline(call.shape()).count;
  // A CPU finds the bins of a chunk in vectors. A GPU's threads take turns at items, so that they read neighbours.
  const std::int64_t chunk = device.is_gpu() ? 1 : 1024;
  const std::int64_t most_pieces = device.is_gpu() ? 16'384 : 64;
  const std::int64_t pieces = std::clamp<std::int64_t>(size / std::max(bins + spare_bins, 16 * chunk), 1, most_pieces);

  // Few pieces cannot fill a GPU, but then there are so many bins for the items that atomics seldom collide.
  if (device.is_gpu() && type == Scalar::i64 && pieces < most_pieces / 16) {
    Array counts = zeros(device, type, {bins});
    call.run({{"low", low}, {"high", high}, {"result", counts}},
             [&](const Inputs &in, const Value &from, const Value &to, const Value &out) {
               in.for_each([&](const Walker &item, const Value &) {
                 const Value bin = Bins{out.size(), from, to}.of(item);
                 if_(bin < out.size(), [&] { at(out, bin) += weight_of(item); });
               });
             });
    return counts;
  }

  Array tables = uninitialized(device, type, {pieces * (bins + spare_bins)});
  Array found = uninitialized(device, Scalar::i32, {pieces * std::min(chunk, size)});
  call.run({{"bins", bins}, {"low", low}, {"high", high}, {"pieces", pieces}, {"found", found}, {"tables", tables}},
           [&](const Inputs &in, const Value &count, const Value &from, const Value &to, const Value &piece_count,
               const Value &noted, const Value &sums) {
             const Value items = in.flat_size();
             parallel(piece_count, [&](const Value &piece) {
               const Value table = piece * (count + spare_bins);
               parallel(count + spare_bins, [&](const Value &bin) { at(sums, table + bin) = 0; });
               const Value share = (items + piece_count - 1) / piece_count;
               Var start = device.is_gpu() ? piece : piece * share;
               const Value end = device.is_gpu() ? items : min(items, start + share);
               while_([&] { return start < end; },
                      [&] {
                        const Value first = start;
                        const Value length = min(chunk, end - first);
                        parallel(length, [&](const Value &k) {
                          at(noted, piece * chunk + k) = Bins{count, from, to}.of(in.flat_item(first + k));
                        });
                        for_unrolled(0, length, [&](const Value &k) {
                          unique(at(sums, table + at(noted, piece * chunk + k))) += weight_of(in.flat_item(first + k));
                        });
                        start += device.is_gpu() ? piece_count : Value(chunk);
                      });
             });
           });
  if (pieces == 1) {
    shorten(tables, bins);
    return tables;
  }
  return sum(on(call.venue(), tables.reshape({pieces, bins + spare_bins}).slice(0, bins, 1)), along(0));
}

} // namespace

Array histogram(const Lazy &values, std::int64_t bins, double low, double high) {
  return fill_histogram(values, bins, low, high, nullptr);
}

Array histogram(const Lazy &values, std::int64_t bins, double low, double high, const Lazy &weights) {
  return fill_histogram(values, bins, low, high, &weights);
}

} // namespace ravel
