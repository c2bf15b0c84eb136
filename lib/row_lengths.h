#pragma once

// The lengths of lists in host memory, read a run at a time and never kept: counted, or turned into offsets.

#include "lib/pairing.h"

namespace ravel::detail {

constexpr std::int64_t rows_per_batch = 256;
using LengthBatch = std::array<std::int64_t, rows_per_batch>;

/// The number of items in each of up to a batch of rows, from row `begin` on.
std::span<std::int64_t> read_lengths(const Data &data, const LayoutNode &sequence, const Run &rows, std::int64_t begin,
                                     LengthBatch &batch);

std::int64_t total_length(const Data &data, const LayoutNode &sequence, const Run &rows);

/// Gets a sequence and some of its rows. The rows inside a null are empty, and have no address.
using VisitRows = FunctionRef<void(const Pair &sequence, const Run &rows, bool are_null)>;

/// The rows that `items` hold themselves, those of each sequence in order.
void for_each_own_row(const Pair &pair, Side side, const Data &data, const Run &items, VisitRows visit);

/// Adds the items of all rows in `box` to `totals`, under the numbers of the other side's sequences.
void count_items(const Pair &pair, Side side, const Data &data, const ItemBox &box, std::span<std::int64_t> totals);

/// Gives the other side, which has a planned layout, the same rows. `starts` has the first item of each of its
/// sequences, by number.
void write_rows(const Pair &pair, Side side, const Both<Data> &data, const ItemBox &box,
                std::span<const std::int64_t> starts);

} // namespace ravel::detail
