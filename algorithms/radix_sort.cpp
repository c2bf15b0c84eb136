// Least digit first. Each piece counts its digits, a scan of all counts says where they go, and each piece moves them.

#include "algorithms/radix_sort.h"

#include "algorithms/warp_radix.h"

#include <algorithm>
#include <bit>

namespace ravel::algorithms {
namespace {

Value digit_of(const Value &entry, const Value &shift, const Value &digits) {
  return cast<std::int64_t>(entry >> (shift & 63)) & (digits - 1);
}

void put_next(const Value &to, const Place &next, const Value &entry) {
  const Value place = next;
  at(to, place) = entry;
  next = place + 1;
}

struct Pass {
  Value entries;
  Value tables; ///< a row for each piece, with an entry for each digit
  Value length;
  Value shift;

  /// Runs `use(place in the piece's table, entry)` on the entries of each piece in order, between `before` and `after`,
  /// which get a place in the table and the same one counted digit by digit.
  using ForDigit = FunctionRef<void(const Place &, const Value &)>;
  void run(ForDigit before, FunctionRef<void(const Place &, const Value &)> use, ForDigit after) const {
    const Value digits = tables.extent(1);
    for_each_piece(entries.size(), length, [&](const Value &piece, const Value &first, const Value &last) {
      const Place table = at(tables, piece);
      const auto for_digits = [&](ForDigit visit) {
        for_(digits, [&](const Value &digit) { visit(at(table, digit), digit * tables.size() + piece); });
      };
      for_digits(before);
      for_unrolled(first, last, [&](const Value &index) {
        const Value entry = at(entries, index);
        use(at(table, digit_of(entry, shift, digits)), entry);
      });
      for_digits(after);
    });
  }
};

Options scalar_code() { return {.vectorize = Vectorize::never}; }

const Kernel &count_digits() {
  static const Kernel kernel(
      "sort", {"entries", "tables", "length", "shift", "counts"},
      [](Value entries, Value tables, Value length, Value shift, Value counts) {
        Pass{entries, tables, length, shift}.run(
            [](const Place &count, const Value &) { count = 0; },
            [](const Place &count, const Value &) { unique(count) += 1; },
            [&](const Place &count, const Value &rank) { at(counts, rank) = count; });
      },
      scalar_code());
  return kernel;
}

const Kernel &move_by_digit() {
  static const Kernel kernel(
      "sort", {"entries", "tables", "length", "shift", "starts", "to"},
      [](Value entries, Value tables, Value length, Value shift, Value starts, Value to) {
        Pass{entries, tables, length, shift}.run(
            [&](const Place &next, const Value &rank) { next = at(starts, rank); },
            [&](const Place &next, const Value &entry) { put_next(to, next, entry); },
            [](const Place &, const Value &) {});
      },
      scalar_code());
  return kernel;
}

/// All passes in one launch, for a list that is not worth a second thread. An odd count of them ends in `spare`.
const Kernel &sort_one_piece() {
  static const Kernel kernel(
      "sort", {"entries", "spare", "table", "shift", "step", "passes"},
      [](Value entries, Value spare, Value table, Value first_shift, Value step, Value passes) {
        const auto pass = [&](const Value &from, const Value &to, const Value &shift) {
          const auto counter = [&](const Value &entry) { return at(table, digit_of(entry, shift, table.size())); };
          for_unrolled(0, table.size(), [&](const Value &digit) { at(table, digit) = 0; });
          for_unrolled(0, from.size(), [&](const Value &index) { counter(at(from, index)) += 1; });
          Var start = std::uint32_t{0};
          for_unrolled(0, table.size(), [&](const Value &digit) {
            const Value count = at(table, digit);
            at(table, digit) = start;
            start += count;
          });
          for_unrolled(0, from.size(), [&](const Value &index) {
            const Value entry = at(from, index);
            put_next(to, counter(entry), entry);
          });
        };
        for_(passes, [&](const Value &number) {
          const Value shift = first_shift + cast<std::uint64_t>(number) * step;
          if_((number & 1) == 0, [&] { pass(entries, spare, shift); }, [&] { pass(spare, entries, shift); });
        });
      });
  return kernel;
}

} // namespace

void radix_sort(const Venue &venue, Array &entries, Array &spare, std::uint32_t varying) {
  if (varying == 0)
    return;
  const Device &device = venue.device;
  const std::int64_t size = entries.size();
  // The tables must stay small beside the pieces, and a GPU needs many pieces.
  const std::int64_t length =
      device.is_gpu() ? radix_piece_on_gpu : std::max<std::int64_t>(1 << 16, divide_up(size, 64));
  const int widest_digit = device.is_gpu() ? widest_digit_of_warp : size >= length ? 11 : 8;
  const int lowest = std::countr_zero(varying);
  const auto bits = static_cast<int>(std::bit_width(varying)) - lowest;
  const std::int64_t passes = divide_up(bits, widest_digit);
  const auto digit_bits = static_cast<int>(divide_up(bits, passes));
  const std::int64_t digits = std::int64_t{1} << digit_bits;

  if (size < length && !device.is_gpu()) {
    for_venue(sort_one_piece(), venue)(device, entries, spare, uninitialized(device, Scalar::u32, {digits}),
                                       std::uint64_t{32} + lowest, static_cast<std::uint64_t>(digit_bits), passes);
    if (passes % 2 == 1)
      std::swap(entries, spare);
    return;
  }

  const std::int64_t pieces = divide_up(size, length);
  Array tables = uninitialized(device, Scalar::u32, {device.is_gpu() ? 0 : pieces, digits});
  Array counts = uninitialized(device, Scalar::u32, {pieces * digits});
  const Lazy to_scan = on(venue, counts);
  for (int bit = lowest; bit < lowest + bits; bit += digit_bits) {
    if ((varying >> bit & (digits - 1)) == 0)
      continue;
    const std::uint64_t shift = 32 + bit;
    if (device.is_gpu()) {
      for_venue(count_digits_in_warps(), venue)(device, entries, shift, digits, counts);
      for_venue(move_by_digit_in_warps(), venue)(device, entries, shift, digits,
                                                 exclusive_scan(Combine::plus, 0, to_scan), spare);
    } else {
      for_venue(count_digits(), venue)(device, entries, tables, length, shift, counts);
      for_venue(move_by_digit(), venue)(device, entries, tables, length, shift,
                                        exclusive_scan(Combine::plus, 0, to_scan), spare);
    }
    std::swap(entries, spare);
  }
}

} // namespace ravel::algorithms
