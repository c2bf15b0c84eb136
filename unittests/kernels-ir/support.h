#pragma once

// Shorthands for tests of what kernels mean.

#include "unittests/support/devices.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ravel::test {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Ints = std::vector<int>;
using Longs = std::vector<std::int64_t>;
using Body = std::function<void(Value, Value)>;
using Formula = std::function<Value(Value, Value)>;

/// More than two steps of the widest vector, and a tail at every width.
constexpr int many = 131;
constexpr float nan32 = std::numeric_limits<float>::quiet_NaN();
constexpr float inf32 = std::numeric_limits<float>::infinity();

/// `element(0)` to `element(count - 1)`.
template <class T = int>
std::vector<T> generate(int count, const std::function<std::type_identity_t<T>(int)> &element) {
  std::vector<T> result(count);
  for (int i = 0; i < count; ++i)
    result[i] = element(i);
  return result;
}

inline Ints iota(int count) {
  return generate(count, [](int i) { return i; });
}

/// Tells the two zeros apart, and takes all NaNs as one.
template <class T> bool same(T a, T b) {
  return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
}

/// `table[f][i]` is `formulas[f](a[i], b[i])`, all from one kernel. The inputs are repeated until they fill whole
/// vectors and a tail, and each repeat must give the same answer.
template <class Out, class In>
std::vector<std::vector<Out>> tabulate(Device device, const Options &options, const std::vector<In> &a,
                                       const std::vector<In> &b, const std::vector<Formula> &formulas) {
  const int given = static_cast<int>(a.size());
  const int count = std::max(given + 1, many) | 1;
  const auto left = generate<In>(count, [&](int i) { return a[i % given]; });
  const auto right = generate<In>(count, [&](int i) { return b[i % given]; });
  std::vector<Out> cells(formulas.size() * count);
  View<Out, 2> out(cells.data(), {std::ssize(formulas), count});
  const std::function<void(Value, Value, Value)> body = [&](Value x, Value y, Value table) {
    parallel(x.size(), [&](Value i) {
      for (std::size_t f = 0; f < formulas.size(); ++f)
        table(f, i) = formulas[f](x[i], y[i]);
    });
  };
  Kernel("tabulate", {"a", "b", "table"}, body, options)(device, left, right, out);

  std::vector<std::vector<Out>> table;
  for (std::size_t f = 0; f < formulas.size(); ++f) {
    table.emplace_back(&out(f, 0), &out(f, given));
    for (int i = given; i < count; ++i)
      EXPECT_TRUE(same(out(f, i), out(f, i % given))) << "formula " << f << " differs at repeat " << i;
  }
  return table;
}

/// Runs `statements` as the body of a kernel without parameters.
inline Result run(const std::function<void()> &statements) { return Kernel("test", {}, statements)(cpu()); }

/// The error of a body without parameters.
inline Error refusal(const std::function<void()> &statements) {
  return error_of([&] { run(statements); });
}

MATCHER_P2(Reports, fault, words, "") {
  *result_listener << arg.what();
  return arg.fault() == fault && std::string_view(arg.what()).find(words) != std::string_view::npos;
}

} // namespace ravel::test
