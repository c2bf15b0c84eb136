// Copies and algorithms on arrays that touch a page with no access. Their kernels have no bounds checks, and the random
// kernels do not reach them.

#include "unittests/algorithms/support.h"
#include "unittests/support/guarded_memory.h"

#include <ravel/files.h>

namespace ravel::test {
namespace {

struct Padded {
  std::uint8_t tag;
  double weight;
  std::int16_t count;
  bool operator==(const Padded &) const = default;
};
RAVEL_STRUCT(Padded, tag, weight, count);

class GuardPages {
public:
  template <class T> std::span<T> place(const std::vector<T> &items) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const std::span placed(reinterpret_cast<T *>(memory_.allocate(std::span(items).size_bytes())), items.size());
    std::ranges::copy(items, placed.begin());
    return placed;
  }

  /// `write` may change the items of `target`, and nothing beside any array.
  template <class T>
  void expect_to_become(const std::vector<T> &expected, std::span<T> target, const std::function<void()> &write) {
    memory_.remember();
    write();
    EXPECT_TRUE(std::ranges::equal(target, expected));
    memory_.restore(reinterpret_cast<std::int64_t>(target.data()), target.size_bytes());
    EXPECT_EQ(memory_.find_change(), std::nullopt);
  }

private:
  GuardedMemory memory_{1};
};

template <class T> void check_algorithms(const Device &device, const Options &options) {
  const auto plain = [](const Array &items) { return to_json(items); };
  for (const int size : awkward_sizes) {
    SCOPED_TRACE(size);
    if (size == 0 || size > (device.is_gpu() ? 300 : 20'000))
      continue;
    GuardPages pages;
    const std::vector<T> items = drawn<T>(size, 0, 99);
    const auto results = [&](const Lazy &given) {
      const Lazy a = on(device, given, options);
      const Array indices = argsort(a);
      return std::tuple(sum(a).leaves().front(), argmax(a), plain(scan(Combine::max, a)), plain(reverse(a)),
                        plain(indices), plain(gather(a, indices)), plain(filter([](Value x) { return x < 50; }, a)),
                        plain(histogram(a, 7, 0, 90)));
    };
    EXPECT_EQ(results(pages.place(items)), results(items));
    std::span<T> source = pages.place(items), target = pages.place(items);
    pages.expect_to_become(each_of(items, [](T x) { return static_cast<T>(x + 1); }), target,
                           [&] { copy(on(device, source, options) + 1, target); });
  }
}

TEST_P(EveryDevice, AlgorithmsStayBetweenGuardPages) {
  check_algorithms<std::uint8_t>(device(), options());
  check_algorithms<float>(device(), options());
}

template <class T> void check_layouts(const Device &device, const std::function<T(int)> &make) {
  for (const int size : {1, 2, 3, 7, 8, 15, 16, 17, 33, 65, 257})
    for (const Layout &layout : {Layout::soa(), Layout::aosoa(8)})
      for (const Compile compile : {Compile::always, Compile::never}) {
        SCOPED_TRACE(size);
        GuardPages pages;
        const std::vector<T> items = each_of(counting(size), make);
        Array between = to(device, std::vector<T>(size), layout);
        copy(pages.place(items), between, {.compile = compile});
        std::span<T> target = pages.place(std::vector<T>(size));
        pages.expect_to_become(items, target, [&] { copy(between, target, {.compile = compile}); });
      }
}

void check_structs(const Device &device) {
  check_layouts<Point>(device, [](int i) { return Point{static_cast<float>(i), 1, 2}; });
  check_layouts<Padded>(device, [](int i) { return Padded{3, 0.5 * i, static_cast<std::int16_t>(-i)}; });
}

TEST(Copy, ChangesOfLayoutStayBetweenGuardPages) { check_structs(cpu()); }
TEST_F(CudaDevice, ChangesOfLayoutStayBetweenGuardPages) { check_structs(cuda()); }

template <class T> void check_transposes() {
  for (const std::int64_t rows : {1, 3, 8, 17, 64, 67})
    for (const std::int64_t columns : {1, 2, 16, 31, 64, 65}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << columns);
      GuardPages pages;
      const std::vector<T> items = counting<T>(rows * columns);
      std::span<T> source = pages.place(items), target = pages.place(items);
      const Box box{{0, 0}, {rows, columns}};
      pages.expect_to_become(
          each_of(counting(items.size()), [&](int i) { return items[i % rows * columns + i / rows]; }), target, [&] {
            copy_box({.data = source.data(), .box = box},
                     {.data = target.data(), .box = box, .order = Order::column_major});
          });
    }
}

TEST(BoxCopy, TransposesStayBetweenGuardPages) {
  check_transposes<std::uint8_t>();
  check_transposes<std::uint16_t>();
  check_transposes<float>();
  check_transposes<double>();
}

TEST(Copy, PackingRowsStaysBetweenGuardPages) {
  GuardPages pages;
  const Jagged<std::uint8_t> rows = drawn_rows<std::uint8_t>(400, 150, 0, 200);
  const auto spans = each_of(rows, [&](const std::vector<std::uint8_t> &row) { return pages.place(row); });
  const Array packed = to(cpu(), spans);
  EXPECT_EQ(rows_of<std::uint8_t>(packed), rows);
  EXPECT_EQ(list<std::uint64_t>(sum(spans, per_row)), list<std::uint64_t>(sum(packed, per_row)));
}

} // namespace
} // namespace ravel::test
