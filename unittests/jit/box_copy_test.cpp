#include "unittests/support/samples.h"

#include <ravel/copy.h>
#include <ravel/memory.h>
#include <ravel/stream.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;

/// Where one scalar of each element lies, written out by hand.
struct Cell {
  int size;
  int buffer;
  int offset;
  int stride;
  int block = 1;
  int block_bytes = stride;

  std::int64_t at(std::int64_t item) const { return offset + item / block * block_bytes + item % block * stride; }
};

struct Arrangement {
  Layout layout;
  int buffers;
  std::vector<Cell> cells;
};

struct Element {
  Type type;
  std::vector<Arrangement> arrangements;
  /// The first arrangement, as a C++ pointer.
  Elements (*typed)(void *);
};

struct Padded {
  std::uint8_t a;
  double b;
  std::array<std::int16_t, 2> c;
};
RAVEL_STRUCT(Padded, a, b, c);

template <class T> Element element_of(std::vector<Arrangement> arrangements) {
  return {type_of<T>(), std::move(arrangements), [](void *first) { return Elements(static_cast<T *>(first)); }};
}

template <class T> Element number() { return element_of<T>({{Layout::aos(), 1, {{sizeof(T), 0, 0, sizeof(T)}}}}); }

std::vector<Element> every_element() {
  return {
      number<std::uint8_t>(), number<std::int16_t>(), number<float>(), number<double>(),
      element_of<Padded>({{Layout::aos(), 1, {{1, 0, 0, 24}, {8, 0, 8, 24}, {2, 0, 16, 24}, {2, 0, 18, 24}}},
                          {Layout::soa(), 3, {{1, 0, 0, 1}, {8, 1, 0, 8}, {2, 2, 0, 4}, {2, 2, 2, 4}}},
                          {Layout::aosoa(4),
                           1,
                           {{1, 0, 0, 1, 4, 56}, {8, 0, 8, 8, 4, 56}, {2, 0, 40, 2, 4, 56}, {2, 0, 48, 2, 4, 56}}}})};
}

/// Bytes in any kind of memory.
class Storage {
public:
  Storage(MemoryKind kind, int gpu, const Bytes &bytes)
      : on_host_(bytes.begin(), bytes.end(),
                 kind == MemoryKind::pinned    ? pinned_memory(cuda(gpu))
                 : kind == MemoryKind::managed ? managed_memory(cuda(gpu))
                                               : std::pmr::get_default_resource()) {
    if (kind == MemoryKind::device)
      on_gpu_ = to(cuda(gpu), bytes);
  }

  void *pointer() { return on_gpu_ ? on_gpu_->as_pointer<std::uint8_t>() : on_host_.data(); }
  Bytes bytes() const { return on_gpu_ ? on_gpu_->as<Bytes>() : Bytes(on_host_.begin(), on_host_.end()); }

private:
  std::pmr::vector<std::uint8_t> on_host_;
  std::optional<Array> on_gpu_;
};

class RandomBoxes {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): each case seeds it
  explicit RandomBoxes(std::vector<MemoryKind> kinds) : kinds_(std::move(kinds)) {}

  /// Gives whether the boxes met.
  bool check(int seed, Compile compile) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const Element &element = elements_[std::min(below(7), 4)];
    const int rank = below(5);
    Side from = make_side(element, rank);
    Side to = make_side(element, rank);
    std::vector<Bytes> expected = to.contents;
    const bool meets = copy_naively(from, to, expected, {});
    EXPECT_EQ(copy_box(from.patch(element), to.patch(element), {.compile = compile}), meets);
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(to.storage[i].bytes() == expected[i]) << "in buffer " << i;
    return meets;
  }

private:
  struct Side {
    const Arrangement *arrangement;
    Order order;
    std::endian byte_order;
    bool is_typed;
    Box box{};
    Box allocation{};
    std::vector<Bytes> contents{};
    std::vector<Storage> storage{};

    Patch patch(const Element &element) {
      std::vector<void *> pointers;
      pointers.reserve(storage.size());
      for (Storage &each : storage)
        pointers.push_back(each.pointer());
      return {is_typed && arrangement == element.arrangements.data()
                  ? element.typed(pointers.front())
                  : Elements(element.type, arrangement->layout, pointers),
              box, box.count == allocation.count ? std::nullopt : std::optional(allocation), order, byte_order};
    }

    std::int64_t item_at(const std::vector<std::int64_t> &point) const {
      std::int64_t item = 0;
      for (std::size_t k = 0; k < point.size(); ++k) {
        const std::size_t axis = order == Order::row_major ? k : point.size() - 1 - k;
        item = item * allocation.count[axis] + point[axis] - allocation.start[axis];
      }
      return item;
    }
  };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  Side make_side(const Element &element, int rank) {
    Side side{&element.arrangements[below(element.arrangements.size())],
              below(2) ? Order::row_major : Order::column_major, below(4) ? std::endian::little : std::endian::big,
              below(3) != 0};
    const int ghosts = below(2) ? 3 : 1;
    std::int64_t items = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t start = side.box.start.emplace_back(below(3) - 1);
      const std::int64_t count =
          side.box.count.emplace_back(below(40) == 0 ? 0 : 1 + below(std::array{0, 90, 36, 7, 5}[rank]));
      const int before = below(ghosts);
      side.allocation.start.push_back(start - before);
      items *= side.allocation.count.emplace_back(count + before + below(ghosts));
    }
    side.contents.resize(side.arrangement->buffers);
    for (const Cell &cell : side.arrangement->cells)
      side.contents[cell.buffer].resize((items / cell.block + 1) * cell.block_bytes);
    const MemoryKind kind = kinds_[below(kinds_.size())];
    const int gpu = kind != MemoryKind::host && below(4) == 0 ? cuda_device_count() - 1 : 0;
    for (Bytes &bytes : side.contents) {
      std::ranges::generate(bytes, std::ref(random_));
      side.storage.emplace_back(kind, gpu, bytes);
    }
    return side;
  }

  static bool copy_naively(const Side &from, const Side &to, std::vector<Bytes> &result,
                           std::vector<std::int64_t> point) {
    if (const std::size_t axis = point.size(); axis < from.box.start.size()) {
      bool any = false;
      for (point.push_back(from.box.start[axis]); point[axis] < from.box.start[axis] + from.box.count[axis];
           ++point[axis])
        if (point[axis] >= to.box.start[axis] && point[axis] < to.box.start[axis] + to.box.count[axis])
          any |= copy_naively(from, to, result, point);
      return any;
    }
    for (std::size_t i = 0; i < from.arrangement->cells.size(); ++i) {
      const Cell &given = from.arrangement->cells[i];
      const Cell &placed = to.arrangement->cells[i];
      std::uint8_t *bytes = &result[placed.buffer][placed.at(to.item_at(point))];
      std::memcpy(bytes, &from.contents[given.buffer][given.at(from.item_at(point))], given.size);
      if (from.byte_order != to.byte_order)
        std::reverse(bytes, bytes + placed.size);
    }
    return true;
  }

  std::vector<MemoryKind> kinds_;
  std::vector<Element> elements_ = every_element();
  std::minstd_rand random_;
};

void check_random_boxes(const std::vector<MemoryKind> &kinds, int cases, Compile compile) {
  RandomBoxes boxes(kinds);
  int met = 0;
  for (int seed = 1; seed <= cases && !testing::Test::HasFailure(); ++seed)
    met += boxes.check(seed * 7919, compile) ? 1 : 0;
  EXPECT_GT(met, cases / 2);
  EXPECT_LT(met, cases);
}

TEST(BoxCopy, RandomCasesAgreeWithALoop) { check_random_boxes({MemoryKind::host}, 4000, Compile::never); }

TEST(BoxCopy, RandomCasesAgreeWithALoopWhenCompiled) { check_random_boxes({MemoryKind::host}, 1000, Compile::always); }

TEST_F(CudaDevice, RandomBoxCopiesAgreeWithALoop) {
  check_random_boxes({MemoryKind::host, MemoryKind::pinned, MemoryKind::managed, MemoryKind::device}, 2000,
                     Compile::when_it_pays);
}

TEST(BoxCopy, TakesPointersContainersAndArrays) {
  const std::vector<int> whole = counting(12);
  Array grid = zeros(cpu(), Scalar::i32, {3, 2});
  const Box part{{1, 1}, {2, 3}};
  EXPECT_TRUE(copy_box({whole, {{0, 0}, {3, 4}}}, {.data = grid, .box = part, .order = Order::column_major}));
  EXPECT_THAT(grid.as_span<int>(), ElementsAre(5, 9, 6, 10, 7, 11));
  std::array<int, 4> corner{};
  EXPECT_TRUE(copy_box({grid.transpose(), part}, {corner.data(), {{2, 2}, {2, 2}}}));
  EXPECT_THAT(corner, ElementsAre(10, 11, 0, 0));
  EXPECT_FALSE(copy_box({grid.transpose(), part}, {corner.data(), {{3, 0}, {2, 2}}}));
}

TEST(BoxCopy, CarriesListsAndStrings) {
  const std::vector<Body> bodies = make_bodies(8);
  std::vector<Body> column(2);
  column[0].hits.resize(3);
  column[1].hits.resize(3);
  copy_box({bodies, {{0, 0}, {2, 4}}}, {column, {{0, 3}, {2, 1}}});
  EXPECT_THAT(column, ElementsAre(bodies[3], bodies[7]));
}

TEST_P(EveryDevice, BoxCopyWithinOneArrayReadsBeforeItWrites) {
  Array line = to(device(), counting(6));
  copy_box({line, {{0}, {6}}}, {line, {{2}, {6}}});
  EXPECT_THAT(line.as<std::vector<int>>(), ElementsAre(2, 3, 4, 5, 4, 5));
  Array square = to(device(), counting(9));
  const Box all{{0, 0}, {3, 3}};
  copy_box({square, all}, {.data = square, .box = all, .order = Order::column_major});
  EXPECT_THAT(square.as<std::vector<int>>(), ElementsAre(0, 3, 6, 1, 4, 7, 2, 5, 8));
}

template <class T> void check_transpose(std::int64_t rows, std::int64_t layers, std::int64_t columns) {
  std::vector<T> from(rows * layers * columns);
  std::vector<T> expected(from.size());
  for (std::int64_t i = 0; i < std::ssize(from); ++i)
    expected[(i % columns * layers + i / columns % layers) * rows + i / columns / layers] = from[i] =
        static_cast<T>(i * 40503 >> 4);
  std::vector<T> found(from.size());
  const Box all{{0, 0, 0}, {rows, layers, columns}};
  copy_box({from, all}, {.data = found, .box = all, .order = Order::column_major});
  EXPECT_TRUE(found == expected) << sizeof(T) << " bytes, " << rows << " x " << layers << " x " << columns;
}

TEST(BoxCopy, LargeTransposesMoveEveryElement) {
  for (const auto &[rows, layers, columns] : {std::array{701, 1, 533}, {257, 3, 259}, {9, 2, 513}, {258, 1, 5}}) {
    check_transpose<std::uint8_t>(rows, layers, columns);
    check_transpose<std::uint16_t>(rows, layers, columns);
    check_transpose<std::uint32_t>(rows, layers, columns);
    check_transpose<std::uint64_t>(rows, layers, columns);
  }
}

TEST(BoxCopy, BadDescriptorsAreRefused) {
  std::vector<int> values = counting(6);
  const std::vector<int> fixed(6);
  std::vector<float> floats(6);
  const Box box{{0, 0}, {2, 3}};
  const auto refusal = [&](const Patch &to) {
    return std::string(error_of([&] { copy_box({fixed, box}, to); }).what());
  };
  EXPECT_THAT(refusal({values, {{0}, {6}}}), HasSubstr("1 start and 1 count, in a space of 2 axes"));
  EXPECT_THAT(refusal({values, {{0, 0}, {2, -3}}}), HasSubstr("the count -3 on axis 1"));
  EXPECT_THAT(refusal({values, {{0, INT64_MAX}, {2, 3}}}), HasSubstr("ends below 2^63"));
  EXPECT_THAT(refusal({values, {{0, 0}, {3, 3}}}), HasSubstr("has the shape 6, but its box has the counts 3 x 3"));
  EXPECT_THAT(refusal({values, box, Box{{0, 1}, {2, 3}}}),
              HasSubstr("0..3 on axis 1, which is not inside its allocation 1..4"));
  EXPECT_THAT(refusal({static_cast<int *>(nullptr), box}), HasSubstr("null pointer"));
  EXPECT_THAT(refusal({fixed.data(), box}), HasSubstr("is const"));
  EXPECT_THAT(refusal({floats, box}), HasSubstr("is f32, but from[] is i32"));
  EXPECT_THAT(refusal({floats, {{9, 9}, {2, 3}}}), HasSubstr("is f32, but from[] is i32"));
  EXPECT_EQ(values, counting(6));
  EXPECT_FALSE(copy_box({fixed, box}, {static_cast<int *>(nullptr), {{0, 0}, {0, 5}}}));
}

TEST_F(CudaDevice, BoxCopyFindsWhereSpansAndViewsLeadAndReadsMirrors) {
  const Array on_gpu = to(cuda(), counting(6));
  const Box all{{0, 0}, {2, 3}};
  std::vector<int> found(6);
  const std::span<const int> span(on_gpu.as_pointer<int>(), 6);
  copy_box({span, all}, {.data = found, .box = all, .order = Order::column_major});
  EXPECT_THAT(found, ElementsAre(0, 3, 1, 4, 2, 5));
  const View<const int, 2> upside_down(span.data() + 3, {2, 3}, {-3, 1});
  copy_box({upside_down, all}, {found, all});
  EXPECT_THAT(found, ElementsAre(3, 4, 5, 0, 1, 2));

  std::vector<int> values = counting(6, 10);
  Mirror mirror(cuda(), values);
  copy_box({mirror, all}, {found, all});
  EXPECT_EQ(found, values);
  EXPECT_THAT(error_of([&] { copy_box({found, all}, {mirror, all}); }).what(), HasSubstr("is const"));
  EXPECT_THAT(error_of([&] { copy_box({found, all}, {on_gpu, all}); }).what(), HasSubstr("is const"));
}

TEST(BoxCopy, OverlappingPointersAreReadBeforeTheyAreWritten) {
  std::vector<int> square = counting(9);
  const Box all{{0, 0}, {3, 3}};
  copy_box({square.data(), all}, {.data = square.data(), .box = all, .order = Order::column_major});
  EXPECT_THAT(square, ElementsAre(0, 3, 6, 1, 4, 7, 2, 5, 8));
}

TEST_F(CudaSimulator, BoxCopyOfManyRowsTakesOneTransferOrOneKernel) {
  const Box inner{{1, 1}, {300, 20}};
  const Box ghosted{{0, 0}, {302, 22}};
  const std::vector<float> given = counting<float>(300 * 20);
  Array first = zeros(cuda(), Scalar::f32, {302, 22});
  const Array second = zeros(cuda(), Scalar::f32, {22, 302});
  const Patch transposed{second.as_pointer<float>(), inner, ghosted, Order::column_major};
  std::vector<float> back(given.size());
  const Counters before = counters(cuda());
  const long long launches = counter("launches");
  copy_box({given.data(), inner}, {first, inner, ghosted});
  copy_box({first, inner, ghosted}, transposed);
  copy_box(transposed, {back.data(), inner});
  const Counters used = counters(cuda()) - before;
  EXPECT_EQ(used.uploads, (Tally{1, 24000}));
  EXPECT_EQ(used.downloads, (Tally{1, 24000}));
  EXPECT_EQ(used.copies.calls, 0);
  EXPECT_EQ(counter("launches") - launches, 3);
  EXPECT_EQ(back, given);
}

} // namespace
} // namespace ravel::test
