#include "bench/algorithms/standard.h"

#include <oneapi/tbb/combinable.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <execution>
#include <numeric>
#include <random>

namespace bench::standard {
namespace {

using Index = std::int64_t;
using In = const Inputs &;
using Out = Outputs &;

template <class T> Answer first(const std::vector<T> &items, std::size_t count) {
  return std::span(items).first(count);
}

template <Policy Chosen> struct Algorithms {
  static constexpr bool is_parallel = Chosen == Policy::par_unseq;
  static constexpr auto policy = std::get<static_cast<int>(Chosen)>(
      std::tuple(std::execution::seq, std::execution::unseq, std::execution::par_unseq));

  /// Calls `part(begin, end)` on pieces of a range.
  template <class Part> static void split(Index count, const Part &part) {
    if constexpr (is_parallel)
      tbb::parallel_for(tbb::blocked_range<Index>(0, count, 1024),
                        [&](auto piece) { part(piece.begin(), piece.end()); });
    else
      part(0, count);
  }

  template <class Body> static void loop(Index count, const Body &body) {
    split(count, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        body(i);
    });
  }

  /// Calls `body(row, first, last)` with the indices of each row's items.
  template <class Body> static void for_rows(In in, const Body &body) {
    loop(std::ssize(in.lengths), [&](Index row) { body(row, in.offsets[row], in.offsets[row + 1]); });
  }

  /// Lets `add(table, begin, end)` fill a table for each thread, and adds those up.
  template <class T, std::size_t Size, class Add>
  static Answer tabulate(Index count, std::vector<T> &totals, const Add &add) {
    using Table = std::array<T, Size>;
    Table total{};
    if constexpr (is_parallel) {
      tbb::combinable<Table> tables([] { return Table{}; });
      split(count, [&](Index begin, Index end) { add(tables.local(), begin, end); });
      tables.combine_each([&](const Table &own) { std::ranges::transform(total, own, total.begin(), std::plus()); });
    } else {
      add(total, 0, count);
    }
    std::ranges::copy(total, totals.begin());
    return first(totals, Size);
  }

  template <class T, class Weight> static Answer histogram(In in, std::vector<T> &totals, const Weight &weight) {
    return tabulate<T, bin_count>(std::ssize(in.a), totals, [&](auto &bins, Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        if (const double x = in.a[i]; x >= 0 && x < 1)
          bins[static_cast<int>(x * bin_count)] += weight(i);
    });
  }

  template <class T, class Less>
  static Answer sorted(const std::vector<T> &items, std::vector<T> &to, const Less &less) {
    std::stable_sort(policy, to.begin(), std::copy(policy, items.begin(), items.end(), to.begin()), less);
    return first(to, items.size());
  }

  static Index to_offsets(const std::vector<Index> &lengths, Index rows, Out out) {
    out.offsets[0] = 0;
    std::inclusive_scan(policy, lengths.begin(), lengths.begin() + rows, out.offsets.begin() + 1);
    return out.offsets[rows];
  }

  /// One thread appends row after row. Several must first count what each row gives.
  template <class Count, class Write> static Index new_rows(In in, Out out, const Count &count, const Write &write) {
    if constexpr (is_parallel) {
      for_rows(in, [&](Index row, Index begin, Index end) { out.integers[row] = count(begin, end); });
      const Index total = to_offsets(out.integers, std::ssize(in.lengths), out);
      for_rows(in, [&](Index row, Index begin, Index end) { write(begin, end, out.offsets[row]); });
      return total;
    }
    Index next = out.offsets[0] = 0;
    for_rows(in, [&](Index row, Index begin, Index end) { out.offsets[row + 1] = next = write(begin, end, next); });
    return next;
  }

  static Algorithm find(std::string_view name) {
    static constexpr auto is_low = [](float x) { return x < 0.5F; };
    static constexpr auto by_pt = [](const Track &a, const Track &b) { return a.pt < b.pt; };
    static constexpr std::pair<std::string_view, Algorithm> all[] = {
        {"map",
         [](In in, Out out) {
           loop(std::ssize(in.a), [&](Index i) { out.floats[i] = in.a[i] * in.b[i] + in.c[i]; });
           return first(out.floats, in.a.size());
         }},
        {"sum", [](In in, Out) -> Answer { return std::reduce(policy, in.a.begin(), in.a.end()); }},
        {"sum-fused",
         [](In in, Out) -> Answer {
           return std::transform_reduce(policy, in.a.begin(), in.a.end(), 0.0F, std::plus(), [&](const float &a) {
             return a * in.b[&a - in.a.data()] + in.c[&a - in.a.data()];
           });
         }},
        {"sum-math",
         [](In in, Out) -> Answer {
           return std::transform_reduce(policy, in.a.begin(), in.a.end(), in.b.begin(), 0.0F, std::plus(),
                                        [](float a, float b) { return std::exp(-a * a) * std::sqrt(b); });
         }},
        {"sum-columns",
         [](In in, Out out) {
           return tabulate<float, column_count>(std::ssize(in.a) / column_count, out.floats,
                                                [&](auto &sums, Index begin, Index end) {
                                                  for (Index row = begin; row < end; ++row)
                                                    for (Index column = 0; column < column_count; ++column)
                                                      sums[column] += in.a[row * column_count + column];
                                                });
         }},
        {"min",
         [](In in, Out) -> Answer {
           return std::reduce(policy, in.a.begin(), in.a.end(), INFINITY,
                              [](float a, float b) { return std::min(a, b); });
         }},
        {"argmin",
         [](In in, Out) -> Answer {
           return static_cast<double>(std::min_element(policy, in.a.begin(), in.a.end()) - in.a.begin());
         }},
        {"count",
         [](In in, Out) -> Answer {
           return static_cast<double>(std::count_if(policy, in.a.begin(), in.a.end(), is_low));
         }},
        {"any",
         [](In in, Out) -> Answer {
           return std::any_of(policy, in.a.begin(), in.a.end(), [](float x) { return x > 1; }) ? 1.0 : 0.0;
         }},
        {"reduce-records",
         [](In in, Out) -> Answer {
           const Span all =
               std::reduce(policy, in.spans.begin(), in.spans.end(), Span{INFINITY, -INFINITY},
                           [](Span a, Span b) { return Span{std::min(a.low, b.low), std::max(a.high, b.high)}; });
           return all.high - all.low;
         }},
        {"reduce-ordered",
         [](In in, Out) -> Answer {
           // std::reduce may reorder.
           const Affine all = std::accumulate(in.maps.begin(), in.maps.end(), Affine{1, 0}, [](Affine a, Affine b) {
             return Affine{a.scale * b.scale, a.shift * b.scale + b.shift};
           });
           return static_cast<double>(all.scale ^ all.shift);
         }},
        {"scan",
         [](In in, Out out) {
           std::inclusive_scan(policy, in.a.begin(), in.a.end(), out.floats.begin());
           return first(out.floats, in.a.size());
         }},
        {"scan-exclusive",
         [](In in, Out out) {
           std::exclusive_scan(policy, in.keys.begin(), in.keys.end(), out.words.begin(), 0);
           return first(out.words, in.keys.size());
         }},
        {"filter",
         [](In in, Out out) {
           return first(out.floats, std::copy_if(policy, in.a.begin(), in.a.end(), out.floats.begin(), is_low) -
                                        out.floats.begin());
         }},
        {"filter-records",
         [](In in, Out out) {
           const auto end = std::copy_if(policy, in.tracks.begin(), in.tracks.end(), out.tracks.begin(),
                                         [](const Track &track) { return is_low(track.pt); });
           return first(out.tracks, end - out.tracks.begin());
         }},
        {"sort", [](In in, Out out) { return sorted(in.a, out.floats, std::less()); }},
        {"sort-records", [](In in, Out out) { return sorted(in.tracks, out.tracks, by_pt); }},
        {"argsort",
         [](In in, Out out) {
           const auto end = out.integers.begin() + std::ssize(in.a);
           std::iota(out.integers.begin(), end, 0);
           std::stable_sort(policy, out.integers.begin(), end, [&](Index i, Index j) { return in.a[i] < in.a[j]; });
           return first(out.integers, in.a.size());
         }},
        {"group-by",
         [](In in, Out out) {
           const Answer groups = sorted(in.tracks, out.tracks, [](const Track &a, const Track &b) {
             return a.id % key_count < b.id % key_count;
           });
           for (int key = 0; key <= key_count; ++key)
             out.offsets[key] = std::partition_point(out.tracks.begin(), out.tracks.end(),
                                                     [&](const Track &track) { return track.id % key_count < key; }) -
                                out.tracks.begin();
           return groups;
         }},
        {"histogram", [](In in, Out out) { return histogram(in, out.integers, [](Index) { return 1; }); }},
        {"histogram-weighted",
         [](In in, Out out) { return histogram(in, out.doubles, [&](Index i) { return in.b[i]; }); }},
        {"reverse",
         [](In in, Out out) {
           std::reverse_copy(policy, in.a.begin(), in.a.end(), out.floats.begin());
           return first(out.floats, in.a.size());
         }},
        {"gather",
         [](In in, Out out) {
           std::transform(policy, in.order.begin(), in.order.end(), out.floats.begin(),
                          [&](Index i) { return in.a[i]; });
           return first(out.floats, in.a.size());
         }},
        {"scatter",
         [](In in, Out out) {
           loop(std::ssize(in.a), [&](Index i) { out.floats[in.order[i]] = in.a[i]; });
           return first(out.floats, in.a.size());
         }},
        {"unflatten",
         [](In in, Out out) -> Answer {
           return static_cast<double>(to_offsets(in.lengths, std::ssize(in.lengths), out));
         }},
        {"random",
         [](In in, Out out) {
           split(std::ssize(in.a), [&](Index begin, Index end) {
             std::mt19937 engine(begin);
             std::generate(&out.floats[begin], &out.floats[end],
                           [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; });
           });
           return first(out.floats, in.a.size());
         }},

        {"row-broadcast",
         [](In in, Out out) {
           for_rows(in, [&](Index row, Index begin, Index end) {
             for (Index i = begin; i < end; ++i)
               out.floats[i] = in.a[i] * in.per_row[row];
           });
           return first(out.floats, in.a.size());
         }},
        {"row-sum",
         [](In in, Out out) {
           for_rows(in, [&](Index row, Index begin, Index end) {
             out.floats[row] = std::reduce(in.a.begin() + begin, in.a.begin() + end);
           });
           return first(out.floats, in.lengths.size());
         }},
        {"row-max",
         [](In in, Out out) {
           for_rows(in, [&](Index row, Index begin, Index end) {
             out.floats[row] = std::accumulate(in.a.begin() + begin, in.a.begin() + end, -INFINITY,
                                               [](float a, float b) { return std::max(a, b); });
           });
           return first(out.floats, in.lengths.size());
         }},
        {"row-argmax",
         [](In in, Out out) {
           for_rows(in, [&](Index row, Index begin, Index end) {
             const auto items = in.a.begin() + begin;
             out.integers[row] = begin == end ? -1 : std::max_element(items, in.a.begin() + end) - items;
           });
           return first(out.integers, in.lengths.size());
         }},
        {"row-scan",
         [](In in, Out out) {
           for_rows(in, [&](Index, Index begin, Index end) {
             std::inclusive_scan(in.a.begin() + begin, in.a.begin() + end, out.floats.begin() + begin);
           });
           return first(out.floats, in.a.size());
         }},
        {"row-filter",
         [](In in, Out out) {
           const auto items = in.a.begin();
           const auto kept = out.floats.begin();
           return first(out.floats,
                        new_rows(
                            in, out,
                            [&](Index begin, Index end) { return std::count_if(items + begin, items + end, is_low); },
                            [&](Index begin, Index end, Index to) {
                              return std::copy_if(items + begin, items + end, kept + to, is_low) - kept;
                            }));
         }},
        {"row-sort",
         [](In in, Out out) {
           // By insertion, since std::stable_sort would allocate for each row.
           for_rows(in, [&](Index, Index begin, Index end) {
             for (Index i = begin; i < end; ++i) {
               Index place = i;
               for (; place > begin && in.a[i] < out.floats[place - 1]; --place)
                 out.floats[place] = out.floats[place - 1];
               out.floats[place] = in.a[i];
             }
           });
           return first(out.floats, in.a.size());
         }},
        {"row-reverse",
         [](In in, Out out) {
           for_rows(in, [&](Index, Index begin, Index end) {
             std::reverse_copy(in.a.begin() + begin, in.a.begin() + end, out.floats.begin() + begin);
           });
           return first(out.floats, in.a.size());
         }},
        {"row-pairs",
         [](In in, Out out) {
           const auto count = [](Index begin, Index end) { return (end - begin) * (end - begin - 1) / 2; };
           return first(out.floats, new_rows(in, out, count, [&](Index begin, Index end, Index to) {
                          for (Index i = begin; i < end; ++i)
                            for (Index j = i + 1; j < end; ++j, ++to) {
                              out.more_floats[to] = in.a[i];
                              out.floats[to] = in.a[j];
                            }
                          return to;
                        }));
         }},
    };
    return std::ranges::find(all, name, &std::pair<std::string_view, Algorithm>::first)->second;
  }
};

Algorithm find(std::string_view name, Policy policy) {
  return policy == Policy::seq     ? Algorithms<Policy::seq>::find(name)
         : policy == Policy::unseq ? Algorithms<Policy::unseq>::find(name)
                                   : Algorithms<Policy::par_unseq>::find(name);
}

#ifdef __clang__
[[maybe_unused]] const bool added = add_build({"clang", __clang_version__, find});
#else
[[maybe_unused]] const bool added = add_build({"g++", __VERSION__, find});
#endif

} // namespace
} // namespace bench::standard
