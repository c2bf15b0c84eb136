// Sorting and grouping. First the order is found, from the keys alone, and then each item is moved once.

#include "algorithms/filter.h"
#include "algorithms/radix_sort.h"
#include "algorithms/rows.h"
#include "algorithms/sort_keys.h"
#include "lib/views.h"

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

/// Up to this length it is faster to compare every item of a row with every other.
constexpr std::int64_t longest_ranked_row = 128;
/// With its index, a key of this many words fills the 16 bytes that an item may take.
constexpr std::int64_t most_ranked_words = 3;

std::vector<Value> words_of(const Inputs &in, const Value &index) {
  const Value item = in.item(index);
  return ordered_words(in.function.function ? in.function({item}) : item);
}

/// An entry is a word of a key above the index of its item, so that entries differ and ties keep their order.
Value entry_of(const Value &word, const Value &index) {
  return cast<std::uint64_t>(word) << 32 | cast<std::uint64_t>(index);
}

Value index_in(const Value &entry) { return cast<std::int64_t>(cast<std::uint32_t>(entry)); }

/// For each place, an integer with the index of its item in the low 32 bits, or else for each item its place.
struct Order {
  Array entries;
  bool is_by_item = false;
};

/// Calls `use(index of an item, its place)` for the entry at `position`.
template <class Use> void follow(const Value &entries, bool is_by_item, const Value &position, const Use &use) {
  const Value other = index_in(at(entries, position));
  is_by_item ? use(position, other) : use(other, position);
}

/// Finds the order of a call's list.
class Orderer {
public:
  explicit Orderer(Call &call) : call_(call), size_(call.shape().front()) {
    if (size_ > highest(Scalar::u32))
      fail(Fault::too_large, fmt::format("{} items are more than the {} that can be sorted", size_,
                                         static_cast<std::int64_t>(highest(Scalar::u32))));
    words_ = call.probe([](const Inputs &in) { return Type::fixed_array(Scalar::u32, std::ssize(words_of(in, 0))); })
                 .length();
  }

  Array whole() { return by_radix(nullptr); }

  Order within(const Rows &rows) {
    static const Kernel longest("sort", {"offsets"}, [](Value offsets) {
      return reduce(Combine::max, 0, offsets.size() - 1, [&](Value row) { return Row(offsets, row).size(); });
    });
    const bool are_short =
        for_venue(longest, call_.venue())(call_.device(), rows.offsets()).leaves().front() <= longest_ranked_row;
    return are_short && words_ <= most_ranked_words ? Order{by_rank(rows.offsets()), true}
                                                    : Order{by_radix(&rows.offsets())};
  }

private:
  /// Word by word from the last. With offsets, the number of the row counts as a first word.
  Array by_radix(const Array *offsets) {
    Array entries = uninitialized(call_.device(), Scalar::u64, {size_});
    Array spare = uninitialized(call_.device(), Scalar::u64, {size_});
    for (std::int64_t word = words_ - 1; word >= 0; --word) {
      call_.choose(word);
      const auto next_words = [&](const Inputs &in, const Value &out) {
        return refill(out, word == words_ - 1, [&](const Value &index) { return words_of(in, index)[word]; });
      };
      radix_sort(call_.venue(), entries, spare, call_.run({{"entries", entries}}, next_words).leaves().front());
    }
    if (!offsets)
      return entries;
    static const Kernel number_rows("sort", {"offsets", "rows", "entries"}, [](Value bounds, Value rows, Value out) {
      for_each_row(bounds, [&](const Value &number, const Row &row) {
        parallel(row.size(), [&](Value k) { at(rows, row.first + k) = cast<std::uint64_t>(number); });
      });
      return refill(out, false, [&](const Value &index) { return cast<std::uint32_t>(at(rows, index)); });
    });
    const Result varying = for_venue(number_rows, call_.venue())(call_.device(), *offsets, spare, entries);
    radix_sort(call_.venue(), entries, spare, varying.leaves().front());
    return entries;
  }

  /// Gives each entry another word, and returns the bits in which those differ.
  static Value refill(const Value &entries, bool is_first, FunctionRef<Value(const Value &)> word_of) {
    const Value seen = reduce(Combine::bit_or, 0, entries.size(), [&](const Value &place) {
      const Value index = is_first ? place : index_in(at(entries, place));
      const Value word = word_of(index);
      at(entries, place) = entry_of(word, index);
      return tuple({word, ~word});
    });
    return seen[0] & seen[1];
  }

  /// An item's place in its row is the number of smaller ones, which vectors count without a branch.
  Array by_rank(const Array &offsets) {
    const std::vector<Type> halves((words_ + 2) / 2, Scalar::u64);
    Array keys = uninitialized(call_.device(), Type::tuple(halves), {size_});
    Array places = uninitialized(call_.device(), Scalar::u32, {size_});
    call_.run({{"offsets", offsets}, {"keys", keys}, {"places", places}},
              [&](const Inputs &in, const Value &bounds, const Value &entries, const Value &out) {
                parallel(in.size(), [&](const Value &index) {
                  std::vector<Value> words = words_of(in, index);
                  while (words.size() < 2 * halves.size())
                    words.push_back(index);
                  for (std::size_t half = 0; half < halves.size(); ++half)
                    at(entries, index)[half] = entry_of(words[2 * half], words[2 * half + 1]);
                });
                for_each_row(bounds, [&](const Value &, const Row &row) {
                  parallel(row.size(), [&](const Value &k) {
                    const Value own = at(entries, row.first + k);
                    Var place = row.first;
                    for_(range(row.first, row.last),
                         [&](const Value &other) { place += cast<std::int64_t>(precedes(at(entries, other), own)); });
                    at(out, row.first + k) = cast<std::uint32_t>(place);
                  });
                });
              });
    return places;
  }

  static Value precedes(const Value &a, const Value &b) {
    return a.type().fields().size() == 1 ? a[0] < b[0] : (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]));
  }

  Call &call_;
  std::int64_t size_;
  std::int64_t words_;
};

Array in_order(const Lazy &items, const Order &order) {
  Call call("sort", items);
  call.choose(order.is_by_item);
  const Mover mover(call, items, call.shape().front());
  call.run({{"order", order.entries}, {"result", mover.out()}},
           [&](const Inputs &in, const Value &entries, const Value &out) {
             parallel(out.size(), [&](const Value &position) {
               follow(entries, order.is_by_item, position,
                      [&](const Value &from, const Value &to) { mover.move(in, out, from, to); });
             });
           });
  return mover.finish();
}

Array sort_along(const Lazy &items, const Function *key, const Along &along, bool gives_indices) {
  const Nesting nesting(items.type());
  const int axis = nesting.only_axis(along, nesting.rank - 1);
  if (nesting.rank == 1 && axis == 0) {
    const Lazy list = movable(items);
    Call call("sort", list, {key});
    const Array order = Orderer(call).whole();
    return gives_indices ? map(index_in, on(call.venue(), order)).evaluate() : in_order(list, {order});
  }
  const Rows rows("sort", items, axis);
  Call call("sort", rows.items(), {key});
  const Order order = Orderer(call).within(rows);
  if (!gives_indices)
    return rows.with_items(in_order(rows.items(), order));
  Array indices = uninitialized(call.device(), Scalar::i64, {rows.item_count()});
  call.choose(order.is_by_item);
  call.run({{"offsets", rows.offsets()}, {"order", order.entries}, {"result", indices}},
           [&](const Inputs &, const Value &offsets, const Value &entries, const Value &out) {
             for_each_row(offsets, [&](const Value &, const Row &row) {
               parallel(row.size(), [&](const Value &k) {
                 follow(entries, order.is_by_item, row.first + k,
                        [&](const Value &from, const Value &to) { at(out, to) = from - row.first; });
               });
             });
           });
  return rows.with_items(indices);
}

} // namespace

Array sort(const Lazy &items, const Along &axis) { return sort_along(items, nullptr, axis, false); }
Array sort(const Lazy &items, const Function &key, const Along &axis) { return sort_along(items, &key, axis, false); }
Array argsort(const Lazy &items, const Along &axis) { return sort_along(items, nullptr, axis, true); }
Array argsort(const Lazy &items, const Function &key, const Along &axis) { return sort_along(items, &key, axis, true); }

Array group_by(const Lazy &items, const Function &key) {
  if (const Nesting nesting(items.type()); nesting.rank > 1)
    fail(Fault::type, fmt::format("group_by takes a list, not {}", nesting.type.text()), "flatten it first");
  const Array sorted = sort(items, key);
  const Lazy list = on(venue_of(items), sorted);
  Call call("group_by", list, {&key});
  Array bounds = uninitialized(call.device(), Scalar::boolean, {sorted.size() + 1});
  call.run({{"bounds", bounds}}, [](const Inputs &in, const Value &out) {
    at(out, 0) = true;
    at(out, in.size()) = true;
    parallel(in.size() - 1, [&](const Value &index) {
      const std::vector<Value> before = words_of(in, index);
      const std::vector<Value> after = words_of(in, index + 1);
      Var differs = false;
      for (std::size_t word = 0; word < before.size(); ++word)
        differs |= before[word] != after[word];
      at(out, index + 1) = differs;
    });
  });
  return lists_over(positions_of(on(call.venue(), bounds)), sorted);
}

} // namespace ravel
