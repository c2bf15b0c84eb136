// The worst error of each elementary function, against the host's in a higher precision.

#include "bench/soak/soak.h"
#include "unittests/support/elementary.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>

namespace bench::soak {
namespace {

using namespace ravel;

constexpr double most_ulps = 4;

template <class T> using Wide = std::conditional_t<sizeof(T) == 4, double, long double>;
template <class T> using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T> struct Point {
  T a, b;
  double ulps = 0;
};

template <class T> class Sampler {
public:
  /// Every pair of special values, then random ones.
  std::vector<Point<T>> everywhere(std::size_t count) {
    std::vector<T> special;
    for (const T x : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{2}, T{3}, Limits::max(),
                      Limits::infinity(), Limits::quiet_NaN()})
      special.insert(special.end(), {x, -x});
    std::vector<Point<T>> points;
    for (const T a : special)
      for (const T b : special)
        points.push_back({a, b});
    while (points.size() < count) {
      const T a = number();
      // The second choice is a power that gives any exponent, subnormal ones too.
      const std::array seconds{number(), static_cast<T>(within(1.2 * Limits::max_exponent) / std::log2(std::abs(a))),
                               static_cast<T>(std::round(within(9)))};
      points.push_back({a, seconds[random_() % seconds.size()]});
    }
    return points;
  }

  /// Errors cluster, so the worst so far have worse neighbours.
  std::vector<Point<T>> around(const std::vector<Point<T>> &centres, std::size_t count) {
    const auto near = [&](T x) {
      return static_cast<T>(x * (1 + std::ldexp(within(1), -2 - static_cast<int>(random_() % 12))));
    };
    std::vector<Point<T>> points = centres;
    for (std::size_t i = 0; i < count; ++i)
      points.push_back({near(centres[i % centres.size()].a), near(centres[i % centres.size()].b)});
    return points;
  }

private:
  using Limits = std::numeric_limits<T>;

  double within(double bound) { return std::uniform_real_distribution(-bound, bound)(random_); }

  T number() {
    const auto scaled = [&](int lowest, int highest) {
      return std::ldexp(within(1), std::uniform_int_distribution(lowest, highest)(random_));
    };
    switch (random_() % 5) {
    case 0: // but for signalling NaNs, which widening for the reference would turn into quiet ones
      if (const T any = std::bit_cast<T>(static_cast<Bits<T>>(random_())); !std::isnan(any))
        return any;
      return Limits::quiet_NaN();
    case 1: return static_cast<T>(1 + scaled(-Limits::digits, 0));
    case 2: return static_cast<T>(within(1.2 * Limits::max_exponent));
    default: return static_cast<T>(scaled(-8, 6));
    }
  }

  std::mt19937_64 random_{1}; // NOLINT(bugprone-random-generator-seed): the same inputs on every run
};

/// The few worst of `points`, the very worst first.
template <class T>
std::vector<Point<T>> worst_of(std::vector<Point<T>> points, const test::ElementaryFunction<Wide<T>> &function,
                               const Kernel &kernel, const Device &device) {
  std::vector<T> a, b, found(points.size());
  for (const Point<T> &point : points) {
    a.push_back(point.a);
    b.push_back(point.b);
  }
  kernel(device, found, a, b);
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i].ulps = test::ulps(found[i], function.reference(a[i], b[i]));
  constexpr int few = 32;
  std::ranges::partial_sort(points, points.begin() + few, std::greater(), &Point<T>::ulps);
  return {points.begin(), points.begin() + few};
}

template <class T> void sweep(Bench &bench, const Device &device, const std::string &target, std::size_t count) {
  Sampler<T> sampler;
  std::vector<Point<T>> points;
  for (const auto &function : test::elementary_functions<Wide<T>>())
    examine(bench, fmt::format("accuracy of {} {} on {}", type_of<T>().text(), function.name, target), [&] {
      if (points.empty())
        points = sampler.everywhere(count);
      const Kernel kernel(function.name, {"out", "a", "b"}, [&](Value out, Value a, Value b) {
        parallel(out.size(), [&](Value i) { out[i] = function.traced(a[i], b[i]); });
      });
      std::vector<Point<T>> worst = worst_of(points, function, kernel, device);
      for (int round = 0; round < 2; ++round)
        worst = worst_of(sampler.around(worst, count / 4), function, kernel, device);
      return Finding{worst[0].ulps <= most_ulps,
                     fmt::format("{:.2f} ulp at ({}, {})", worst[0].ulps, worst[0].a, worst[0].b)};
    });
}

/// The worst error on every `step`th f32 above 0 and up to `last`, against the same device's f64.
Finding worst_of_all(const test::ElementaryFunction<double> &function, float last, std::int64_t step,
                     const Device &device) {
  const Kernel kernel(function.name, {"count"}, [&](Value count) {
    return reduce(Combine::max, 0.0, count, [&](Value i) {
      const Value x = bit_cast(Scalar::f32, cast<std::uint32_t>(i * step + 1));
      const Value exact = function.traced(cast<double>(x), 0.0);
      const Value power_of_two = bit_cast(Scalar::f64, bit_cast(Scalar::i64, exact) & (std::int64_t{0x7ff} << 52));
      return abs(cast<double>(function.traced(x, x)) - exact) / max(power_of_two * 0x1p-23, 0x1p-149);
    });
  });
  const auto ulps = kernel(device, std::bit_cast<std::int32_t>(last) / step).as<double>();
  return {ulps <= most_ulps, fmt::format("{:.6f} ulp up to {}", ulps, last)};
}

/// For the functions that come so near the bound that a sample could miss an input beyond it.
void try_every_f32(Bench &bench, const Device &device, const std::string &target) {
  constexpr float largest = std::numeric_limits<float>::max();
  const std::map<std::string_view, float> ranges{{"erf", 16}, {"log", largest}, {"log10", largest}, {"tan", 16'384}};
  for (const auto &function : test::elementary_functions<double>())
    if (ranges.contains(function.name))
      examine(bench, fmt::format("every f32 of {} on {}", function.name, target), [&] {
        return worst_of_all(function, ranges.at(function.name), bench.settings.quick ? 100'003 : 1, device);
      });
}

} // namespace

void check_accuracy(Bench &bench) {
  const auto sweep_both = [&](const Device &device, const std::string &target, std::size_t count) {
    sweep<float>(bench, device, target, bench.settings.quick ? 1000 : count);
    sweep<double>(bench, device, target, bench.settings.quick ? 1000 : count / 2);
  };
  for (const auto &[isa, name] : {std::pair(Isa::avx512, "AVX-512"), {Isa::avx2, "AVX2"}, {Isa::sse, "SSE"}})
    try {
      sweep_both(cpu({.isa = isa}), name, 1 << 21);
      try_every_f32(bench, cpu({.isa = isa}), name);
    } catch (const Error &error) {
      if (error.fault() != Fault::no_device)
        throw;
      fmt::print("The accuracy on {} is skipped, since {}\n", name, error.diagnostics().front().reason);
    }
  if (const Device gpu = best_device(); gpu.is_gpu())
    sweep_both(gpu, gpu.name(), 1 << 17);
}

} // namespace bench::soak
