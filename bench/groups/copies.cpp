#include "bench/harness/python.h"

#include <ravel/copy.h>
#include <ravel/ravel.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

namespace bench {
namespace {

using ravel::Array;
using ravel::Layout;
using ravel::Scalar;

/// The items at the end of NumPy's result that are compared.
constexpr std::int64_t checked = 16;
constexpr int block = 16;

struct Size {
  const char *name;
  std::int64_t items;
};

template <class T> void fill_with_numbers(std::span<T> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<T>(i % 127);
}

template <class T> std::function<bool(const Array &)> ends_like(std::span<const T> values) {
  return [end = std::vector<double>(values.end() - checked, values.end())](const Array &result) {
    return agrees(result.as<std::vector<double>>(), end);
  };
}

/// Between buffers like those of the other contenders, in a share for each thread.
Contender memcpy_of(std::int64_t bytes, int threads) {
  const std::array buffers{ravel::zeros(ravel::cpu(), Scalar::u8, {bytes}),
                           ravel::zeros(ravel::cpu(), Scalar::u8, {bytes})};
  const std::int64_t shares = bytes > 16 << 20 ? threads : 1;
  const auto copy_share = [=, from = buffers[0].as_pointer<std::uint8_t>(),
                           to = buffers[1].as_pointer<std::uint8_t>()](std::int64_t k) {
    const std::int64_t first = bytes * k / shares;
    std::memcpy(to + first, from + first, bytes * (k + 1) / shares - first);
  };
  return {"memcpy", Role::limit, [buffers, shares, copy_share] {
            std::vector<std::jthread> others;
            others.reserve(shares - 1);
            for (std::int64_t k = 1; k < shares; ++k)
              others.emplace_back(copy_share, k);
            copy_share(0);
          }};
}

void measure_relayout(Bench &bench, bool is_mixed, int source, int target, Size size) {
  const std::array names{"aos", "soa", "aosoa"};
  const std::string name =
      std::string(is_mixed ? "mixed-" : "") + names[source] + "-to-" + names[target] + "-" + size.name;
  if (!bench.wants(name))
    return;
  const std::int64_t count = bench.settings.quick ? std::min<std::int64_t>(size.items, 1024) : size.items;
  std::vector<ravel::Column> columns;
  std::int64_t bytes = 0;
  const auto add_columns = [&]<class T>(T, int how_many) {
    std::vector<T> values(count);
    fill_with_numbers(std::span(values));
    for (; how_many > 0; --how_many, bytes += count * sizeof(T))
      columns.push_back({"f" + std::to_string(columns.size()), ravel::to(ravel::cpu(), values)});
  };
  add_columns(0.0, is_mixed ? 3 : 0);
  add_columns(0.0f, is_mixed ? 1 : 7);
  add_columns(0, is_mixed ? 1 : 0);
  const std::array layouts{Layout::aos(), Layout::soa(), Layout::aosoa(block)};
  const Array from = ravel::to(ravel::cpu(), ravel::zip(columns), layouts[source]);
  columns.clear();
  Array to = ravel::zeros(ravel::cpu(), from.type().element(), {count}, layouts[target]);
  std::vector<double> numbers(count);
  fill_with_numbers(std::span(numbers));
  const PythonArguments arguments(bench.settings,
                                  {{"count", count}, {"is_mixed", is_mixed}, {"source", source}, {"target", target}});
  for (const int threads : bench.settings.threads) {
    const auto check = [&] {
      // Like the peers' start-up, compiling is not timed.
      ravel::copy(from, to, {.threads = threads, .compile = ravel::Compile::always});
      return std::ranges::all_of(to.leaves(), [&](const ravel::Column &leaf) {
        const auto holds = [&]<class T>(T) {
          return leaf.values.type().element() == ravel::type_of<T>() &&
                 std::ranges::equal(leaf.values.as<std::vector<T>>(), numbers);
        };
        return holds(0.0) || holds(0.0f) || holds(0);
      });
    };
    bench.measure(
        {name,
         static_cast<double>(count),
         threads,
         {{"Ravel", Role::ours, [&] { ravel::copy(from, to, {.threads = threads}); }, check},
          python_contender(bench.settings, {"NumPy", "copies", "relayout"}, arguments, ends_like<double>(numbers)),
          memcpy_of(bytes, threads)}});
  }
}

struct BoxCase {
  std::string name;
  std::vector<std::int64_t> counts;
  ravel::Order order = ravel::Order::row_major;
  std::int64_t ghosts = 0;
  bool swaps = false;
};

template <class T> void measure_box(Bench &bench, BoxCase work) {
  if (!bench.wants(work.name))
    return;
  ravel::Box box;
  ravel::Box held;
  for (std::int64_t &count : work.counts) {
    box.count.push_back(count = bench.settings.quick ? std::min<std::int64_t>(count, 20) : count);
    box.start.push_back(0);
    held.count.push_back(count + 2 * work.ghosts);
    held.start.push_back(-work.ghosts);
  }
  const Array given = ravel::zeros(ravel::cpu(), ravel::type_of<T>(), held.count);
  const Array placed = ravel::zeros(ravel::cpu(), ravel::type_of<T>(), box.count);
  fill_with_numbers(given.as_span<T>());
  const bool transposes = work.order == ravel::Order::column_major;
  std::vector<T> expected(placed.count());
  for (std::int64_t i = 0; i < placed.count(); ++i) {
    std::int64_t rest = i, read = 0, step = 1, reversed = 0;
    for (std::size_t axis = box.count.size(); axis-- > 0; rest /= box.count[axis], step *= held.count[axis]) {
      read += (rest % box.count[axis] + work.ghosts) * step;
      reversed = reversed * box.count[axis] + rest % box.count[axis];
    }
    expected[transposes ? reversed : i] = static_cast<T>(read % 127);
  }
  const ravel::Patch from{given.as_pointer<const T>(), box, held};
  const ravel::Patch to{
      placed.as_pointer<T>(), box, {}, work.order, work.swaps ? std::endian::big : std::endian::little};
  const int size = sizeof(T);
  const PythonArguments arguments(bench.settings, {{"counts", work.counts},
                                                   {"size", size},
                                                   {"ghosts", work.ghosts},
                                                   {"transposes", transposes},
                                                   {"swaps", work.swaps}});
  for (const int threads : bench.settings.threads) {
    const auto check = [&] {
      ravel::copy_box(from, to, {.threads = threads, .compile = ravel::Compile::always});
      return std::ranges::equal(placed.as_span<T>(), expected, {}, [&](T value) {
        if (work.swaps)
          std::ranges::reverse(std::as_writable_bytes(std::span(&value, 1)));
        return value;
      });
    };
    bench.measure({work.name,
                   static_cast<double>(placed.count()),
                   threads,
                   {{"Ravel", Role::ours, [&] { ravel::copy_box(from, to, {.threads = threads}); }, check},
                    python_contender(bench.settings, {"NumPy", "copies", "box"}, arguments, ends_like<T>(expected)),
                    memcpy_of(placed.count() * size, threads)}});
  }
}

void measure_packing(Bench &bench, const std::string &name, std::int64_t count, std::size_t longest) {
  if (!bench.wants(name))
    return;
  std::vector<std::vector<float>> rows(bench.settings.quick ? std::min<std::int64_t>(count, 100) : count);
  std::mt19937 random(rows.size());
  for (std::vector<float> &row : rows)
    row.assign(random() % (longest + 1), static_cast<float>(random() % 127));
  const auto loop = [&] {
    std::vector<std::int64_t> offsets(rows.size() + 1);
    for (std::size_t i = 0; i < rows.size(); ++i)
      offsets[i + 1] = offsets[i] + std::ssize(rows[i]);
    std::vector<float> items;
    items.reserve(offsets.back());
    for (const std::vector<float> &row : rows)
      items.insert(items.end(), row.begin(), row.end());
    return std::pair(std::move(offsets), std::move(items));
  };
  const auto holds_rows = [&](const Array &packed) { return packed.as<std::vector<std::vector<float>>>() == rows; };
  const auto check_loop = [&] {
    const auto [offsets, items] = loop();
    return holds_rows(ravel::lists(ravel::view(offsets), ravel::view(items)));
  };
  for (const int threads : bench.settings.threads) {
    const auto pack = [&, device = bench.settings.cpu(threads)] { return ravel::to(device, rows); };
    bench.measure({name,
                   static_cast<double>(rows.size()),
                   threads,
                   {{"Ravel", Role::ours, pack, [&] { return holds_rows(pack()); }},
                    {"plain loop", Role::peer, loop, check_loop}}});
  }
}

void run(Bench &bench) {
  for (const Size size : {Size{"small", 64}, {"cache", 8000}, {"memory", 6'000'000}}) {
    for (const auto &[source, target] : {std::pair(0, 1), {1, 0}, {0, 2}, {2, 1}})
      measure_relayout(bench, false, source, target, size);
    measure_relayout(bench, true, 0, 1, size);
    measure_relayout(bench, true, 1, 0, size);
  }
  constexpr ravel::Order by_columns = ravel::Order::column_major;
  for (const Size side : {Size{"small", 16}, {"cache", 200}, {"memory", 5000}}) {
    const std::string size = side.name;
    const std::vector square{side.items, side.items};
    measure_box<float>(bench, {"transpose-f32-" + size, square, by_columns});
    measure_box<double>(bench, {"transpose-f64-" + size, square, by_columns});
    measure_box<float>(bench, {"contiguous-" + size, square});
    measure_box<float>(bench, {.name = "ghost-cells-" + size, .counts = square, .ghosts = 2});
    measure_box<float>(bench, {.name = "swap-bytes-" + size, .counts = square, .swaps = true});
  }
  measure_box<float>(bench, {"transpose-4096-memory", {4096, 4096}, by_columns});
  measure_box<double>(bench, {"transpose-3d-memory", {250, 300, 270}, by_columns, 1});
  for (const Size size : {Size{"small", 100}, {"cache", 5000}, {"memory", 3'000'000}})
    measure_packing(bench, std::string("pack-short-rows-") + size.name, size.items, 8);
  measure_packing(bench, "pack-long-rows-memory", 50'000, 1000);
}

const Group group("copies", "changes of layout, box copies and the packing of rows", run);

} // namespace
} // namespace bench
