// Random kernels with divergent control flow must give the same bits on every target and layout as scalar code gives
// on the host's own structs. RAVEL_RANDOM_KERNELS sets how many are tried, and RAVEL_FIRST_SEED the first.

#include "unittests/support/devices.h"

#include <cmath>
#include <random>

namespace ravel::test {
namespace {

struct Item {
  float a;
  std::int32_t b;
  double c;
  std::uint8_t d;
  std::int16_t e;
  std::uint32_t f;
  std::int64_t g;
  bool h;
  std::array<float, 3> v;
  std::vector<std::int32_t> row;
};
RAVEL_STRUCT(Item, a, b, c, d, e, f, g, h, v, row);

constexpr const char *scalar_fields[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
constexpr Scalar number_types[] = {Scalar::i8,  Scalar::i16, Scalar::i32, Scalar::i64, Scalar::u8,
                                   Scalar::u16, Scalar::u32, Scalar::u64, Scalar::f32, Scalar::f64};

/// Writes the body of one iteration. It writes only `out[i]`, and to `counts` only by atomic integer sums.
class RandomBody {
public:
  RandomBody(unsigned seed, Value in, Value out, Value counts, Value i)
      : random_(seed), in_(in), out_(out), counts_(counts), indices_{i} {}

  void statements(int depth) {
    const std::size_t outer = variables_.size();
    for (int count = 1 + below(depth > 2 ? 6 : 3); count > 0; --count)
      statement(depth);
    for (; variables_.size() > outer; variables_.pop_back())
      if (below(2) == 0)
        store(variables_.back());
  }

  /// With no branch or loop, on neighbouring items, so that a GPU takes several at a time and merges their accesses.
  void straight_statements() {
    for (int count = 1 + below(4); count > 0; --count) {
      if (below(3) == 0)
        shuffle_fields();
      const auto number_of = [&](const Place &item) { return cast<std::int32_t>(item[any_of(scalar_fields)]); };
      const Value given = number_of(in_[own() + below(3)]);
      const Place place = out_[own()][any_of(scalar_fields)];
      place = cast(place.type(), below(2) == 0 ? given : given + number_of(out_[own()]));
    }
  }

private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  template <class Choices> const std::ranges::range_value_t<Choices> &any_of(const Choices &choices) {
    return choices[below(std::size(choices))];
  }
  Value own() const { return indices_.front(); }

  Place field_of(const Place &item) {
    return below(5) > 0 ? item[any_of(scalar_fields)] : item["v"][below(2) == 0 ? Value(below(3)) : mod(integer(0), 3)];
  }

  Value leaf() {
    switch (below(8)) {
    case 0: return cast(any_of(number_types), below(9) - 3);
    case 1: return any_of(indices_);
    case 2: return field_of(out_[own()]);
    case 3: return field_of(in_[mod(below(2) == 0 ? own() * (below(5) - 2) : any_of(indices_), in_.size())]);
    case 4: return field_of(in_[own()]);
    case 5: return field_of(in_[own() * (below(2) + 1) + below(3)]);
    default: return variables_.empty() ? own() : Value(any_of(variables_));
    }
  }

  Value integer(int depth) { return cast<std::int64_t>(cast<std::int16_t>(number(depth))); }

  Value number(int depth) {
    if (depth == 0) {
      const Value x = leaf();
      return x.type() == Scalar::boolean ? cast<std::uint8_t>(x) : x;
    }
    const Value a = number(depth - 1);
    const Type type = a.type();
    const Value b = cast(type, number(below(depth)));
    const bool is_float = type == Scalar::f32 || type == Scalar::f64;
    switch (below(13)) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3: return is_float ? a / b : a / (b | 1);
    case 4: return is_float ? sqrt(abs(a)) : a % (b | 1);
    case 5: return is_float ? floor(a) : below(2) == 0 ? a << (b & 15) : a >> b;
    case 6: return below(2) == 0 ? min(a, b) : fmax(a, b);
    case 7: return select(condition(), a, b);
    case 8: return if_(condition(), [&] { return cast(type, number(0)); }, [&] { return b; });
    case 9: return row_reduction(cast<std::int32_t>(a));
    case 10: return row_loop(a);
    default: return cast(any_of(number_types), a);
    }
  }

  /// On integers, where the order of a sum cannot show. The second combiner, composing linear maps, does not commute.
  Value row_reduction(Value scale) {
    const Value row = in_[own()]["row"];
    if (below(2) == 0)
      return sum(row.size(), [&](Value k) { return row[k] * scale; });
    const auto compose = [](Value f, Value g) { return tuple({f[0] * g[0], f[1] * g[0] + g[1]}); };
    return reduce(compose, tuple({1, 2}), row.size(), [&](Value k) { return tuple({row[k] | 1, scale}); })[1];
  }

  /// Some of these are reductions in disguise, and some only look like one.
  Value row_loop(Value start) {
    const Value row = in_[own()]["row"];
    Var kept = start;
    for_(range(below(2) == 0 ? Value(below(2)) : own() & 3, row.size()), [&](Value k) {
      const Value item = cast(start.type(), row[k]);
      const auto change = [&] {
        const int how = below(5);
        kept = how == 0 ? min(kept, item) : how == 1 ? max(item, kept) : how == 2 ? kept + kept : kept + item;
      };
      for (int count = 1 + below(2); count > 0; --count)
        below(2) == 0 ? change() : if_(item > (below(4) == 0 ? Value(kept) : cast(start.type(), 1)), change);
    });
    return kept;
  }

  Value condition() {
    const Value a = number(below(2));
    switch (below(5)) {
    case 0: return in_[own()]["h"];
    case 1: return indices_.back() % 3 == 1;
    case 2: return and_then(a > 0, [&] { return number(0) != 2; });
    default: return a < number(0);
    }
  }

  void store(Value value) {
    const Place place = field_of(out_[own()]);
    place = cast(place.type(), value);
  }

  /// Reads and writes of neighbouring fields with nothing between them, which are grouped into wide accesses.
  void shuffle_fields() {
    const auto field = [&] {
      return below(2) == 0 ? out_[own()][any_of(std::array{"a", "b", "f"})] : out_[own()]["v"][below(3)];
    };
    for (int count = 2 + below(5); count > 0; --count) {
      const Place target = field();
      target = cast(target.type(), below(3) == 0 ? Value(below(9)) : field() + 1);
    }
  }

  void loop(const Range &range, int depth) {
    for_(range, [&](Value k) {
      indices_.push_back(k);
      statements(depth - 1);
      indices_.pop_back();
    });
  }

  void statement(int depth) {
    switch (below(depth > 0 ? 13 : 7)) {
    case 0:
    case 1: variables_.emplace_back(number(below(3))); return;
    case 2: return below(2) == 0 ? store(number(2)) : shuffle_fields();
    case 3: {
      const Value bin = mod(integer(1), counts_.size());
      return counts_[bin] += integer(0);
    }
    case 4: return if_(condition(), [&] { indices_.size() > 1 && below(2) == 0 ? break_() : continue_(); });
    case 5:
    case 6:
      if (!variables_.empty()) {
        Var &variable = variables_[below(variables_.size())];
        variable += cast(variable.type(), number(1));
      }
      return;
    case 7: return if_(condition(), [&] { statements(depth - 1); });
    case 8: return if_(condition(), [&] { statements(depth - 1); }, [&] { statements(depth - 1); });
    case 9: return loop(below(2) == 0 ? Value(below(4)) : in_.size() % 4, depth);
    case 10: return loop(range(below(2) == 0 ? Value(1) : integer(0) & 1, own() % 5), depth);
    case 11: {
      const Value row = out_[own()]["row"];
      const Value step = cast<std::int32_t>(number(1));
      return parallel(row.size(), [&](Value k) { row[k] += step * cast<std::int32_t>(k); });
    }
    default: {
      Var steps = cast<std::int64_t>(0);
      return while_([&] { return steps < (own() & 3) + 1; },
                    [&] {
                      indices_.emplace_back(steps);
                      steps += 1;
                      statements(depth - 1);
                      indices_.pop_back();
                    });
    }
    }
  }

  std::mt19937 random_;
  Value in_, out_, counts_;
  std::vector<Value> indices_;
  std::vector<Var> variables_;
};

std::vector<Item> random_items(std::mt19937 &random, std::size_t count) {
  const auto small = [&] { return static_cast<int>(random() % 19) - 9; };
  const auto real = [&] { return static_cast<float>(small()) * 0.3f; };
  std::vector<Item> items(count);
  for (Item &item : items) {
    item = {real(),
            small(),
            real(),
            static_cast<std::uint8_t>(random()),
            static_cast<std::int16_t>(random()),
            static_cast<std::uint32_t>(random()),
            small(),
            small() > 0,
            {real(), real(), real()},
            std::vector<std::int32_t>(random() % 4 == 0 ? random() % (random() % 8 == 0 ? 400 : 40) : random() % 3)};
    std::ranges::generate(item.row, small);
  }
  return items;
}

/// Every leaf as text that tells all values apart but NaNs, whose bits differ between targets.
std::vector<std::string> describe(const std::vector<Item> &items) {
  std::vector<std::string> lines;
  for (const Item &x : items) {
    std::ostringstream line;
    for (const double real : {double{x.a}, x.c, double{x.v[0]}, double{x.v[1]}, double{x.v[2]}})
      line << std::hexfloat << (std::isnan(real) ? NAN : real) << ' ';
    line << testing::PrintToString(std::tuple(x.b, +x.d, x.e, x.f, x.g, x.h));
    for (const std::int32_t item : x.row)
      line << ' ' << item;
    lines.push_back(line.str());
  }
  return lines;
}

unsigned setting(const char *name, unsigned otherwise) {
  const char *text = std::getenv(name);
  return text ? std::stoul(text) : otherwise;
}

TEST_P(EveryDevice, RandomKernelsAgreeWithScalarCode) {
  const std::vector layouts{Layout::aos(), Layout::soa(), Layout::aosoa(3), Layout::aosoa(4), Layout::aosoa(32)};
  const unsigned first = setting("RAVEL_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + setting("RAVEL_RANDOM_KERNELS", 50); ++seed) {
    const Kernel random_kernel = kernel({"in", "out", "counts"}, [seed](Value in, Value out, Value counts) {
      parallel(out.size(), [&](Value i) {
        RandomBody body(seed, in, out, counts, i);
        seed % 5 == 4 ? body.straight_statements() : body.statements(static_cast<int>(seed % 5));
      });
    });
    std::mt19937 random(seed);
    std::vector<Item> out = random_items(random, 1 + random() % 150);
    const std::vector<Item> in = random_items(random, 2 * out.size() + 2);
    std::vector<Item> expected = out;
    std::vector<std::int64_t> counts(7), expected_counts(7);
    random_kernel.with({.vectorize = Vectorize::never})(cpu({.threads = 1}), in, expected, expected_counts);

    if (const std::size_t choice = random() % (layouts.size() + 1); choice == layouts.size()) {
      random_kernel(device(), in, out, counts);
    } else {
      Array placed = to(device(), out, layouts[choice]);
      random_kernel(device(), to(device(), in, layouts[random() % layouts.size()]), placed, counts);
      copy(placed, out);
    }
    ASSERT_EQ(describe(out), describe(expected)) << "seed " << seed;
    ASSERT_EQ(counts, expected_counts) << "seed " << seed;
  }
}

} // namespace
} // namespace ravel::test
