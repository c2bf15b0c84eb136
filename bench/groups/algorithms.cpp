#include "bench/algorithms/standard.h"
#include "bench/harness/python.h"

#include <ravel/algorithms.h>
#include <ravel/describe.h>
#include <ravel/random.h>

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

namespace bench::standard {

RAVEL_STRUCT(Track, pt, eta, phi, id);
RAVEL_STRUCT(Affine, scale, shift);
RAVEL_STRUCT(Span, low, high);

namespace {

using ravel::Array;
using ravel::Combine;
using ravel::Lazy;
using ravel::per_row;
using ravel::Value;

std::vector<Build> &builds() {
  static std::vector<Build> all;
  return all;
}

Inputs make_inputs(std::int64_t count) {
  std::mt19937 engine(7); // NOLINT(bugprone-random-generator-seed)
  const auto unit = [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; };
  const auto below = [&](int limit) { return static_cast<std::int32_t>(engine() % limit); };
  Inputs in;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::vector<float> *column : {&in.a, &in.b, &in.c})
      column->push_back(unit());
    in.keys.push_back(below(key_count));
    in.order.push_back(i);
    in.tracks.push_back({in.a[i], in.b[i], in.c[i], below(1 << 30)});
    in.maps.push_back({2 * static_cast<std::uint32_t>(engine()) + 1, static_cast<std::uint32_t>(engine())});
    in.spans.push_back({in.a[i], in.a[i] + in.b[i]});
  }
  std::ranges::shuffle(in.order, engine);
  for (in.offsets = {0}; in.offsets.back() < count; in.per_row.push_back(unit())) {
    in.lengths.push_back(std::min<std::int64_t>(below(longest_row + 1), count - in.offsets.back()));
    in.offsets.push_back(in.offsets.back() + in.lengths.back());
  }
  return in;
}

Outputs make_outputs(std::size_t count) {
  const std::size_t most_pairs = count * longest_row / 2;
  return {std::vector<float>(most_pairs),   std::vector<float>(most_pairs),   std::vector<double>(bin_count),
          std::vector<std::int32_t>(count), std::vector<std::int64_t>(count), std::vector<std::int64_t>(count),
          std::vector<Track>(count)};
}

/// The inputs as Ravel takes them: the same vectors in place, and arrays for what has a shape.
struct Ours {
  Ours(const Inputs &inputs, const ravel::Device &chosen)
      : in(inputs), device(chosen), a(on(device, in.a)), tracks(on(device, in.tracks)),
        column(on(device, to(device, in.a))), grid(on(device, to(device, in.a).reshape({-1, column_count}))),
        rows(on(device, unflatten(column, in.lengths))), target(to(device, in.a)) {}

  const Inputs &in;
  ravel::Device device;
  Lazy a, tracks, column, grid, rows;
  Array target;
};

using Found = std::variant<double, Array>;

struct Subject {
  const char *name;
  const char *python; ///< the peer that has it, or null
  Found (*run)(Ours &);
  Tolerance tolerance{.relative = 1e-5};
};

// The standard library adds floats one by one, which loses this much over millions of them.
constexpr Tolerance long_sum{.relative = 2e-2};
constexpr auto is_low = [](const Value &x) { return x < 0.5; };
constexpr auto pt_of = [](const Value &track) { return track["pt"]; };

constexpr Subject subjects[] = {
    {"map", "NumPy", [](Ours &o) -> Found { return (o.a * o.in.b + o.in.c).evaluate(); }},
    {"sum", "NumPy", [](Ours &o) -> Found { return sum(o.a).as<float>(); }, long_sum},
    {"sum-fused", "NumPy", [](Ours &o) -> Found { return sum(o.a * o.in.b + o.in.c).as<float>(); }, long_sum},
    {"sum-math", "NumPy", [](Ours &o) -> Found { return sum(exp(-o.a * o.a) * sqrt(Lazy(o.in.b))).as<float>(); },
     long_sum},
    {"sum-columns", "NumPy", [](Ours &o) -> Found { return sum(o.grid, ravel::along(0)); }, long_sum},
    {"min", "NumPy", [](Ours &o) -> Found { return min(o.a).as<float>(); }},
    {"argmin", "NumPy", [](Ours &o) -> Found { return static_cast<double>(argmin(o.a)); }, {}},
    {"count", "NumPy", [](Ours &o) -> Found { return static_cast<double>(count(o.a < 0.5)); }, {}},
    {"any", "NumPy", [](Ours &o) -> Found { return any(o.a > 1) ? 1.0 : 0.0; }},
    {"reduce-records", "NumPy",
     [](Ours &o) -> Found {
       const auto merge = [](const Value &a, const Value &b) {
         return ravel::record({{"low", min(a["low"], b["low"])}, {"high", max(a["high"], b["high"])}});
       };
       const auto all = reduce(merge, Span{INFINITY, -INFINITY}, on(o.device, o.in.spans)).as<Span>();
       return all.high - all.low;
     }},
    {"reduce-ordered",
     nullptr,
     [](Ours &o) -> Found {
       const auto then = [](const Value &a, const Value &b) {
         return ravel::record({{"scale", a["scale"] * b["scale"]}, {"shift", a["shift"] * b["scale"] + b["shift"]}});
       };
       const auto all = reduce(then, Affine{1, 0}, on(o.device, o.in.maps)).as<Affine>();
       return static_cast<double>(all.scale ^ all.shift);
     },
     {}},
    {"scan", "NumPy", [](Ours &o) -> Found { return scan(Combine::plus, o.a); }, long_sum},
    {"scan-exclusive",
     "NumPy",
     [](Ours &o) -> Found { return exclusive_scan(Combine::plus, 0, on(o.device, o.in.keys)); },
     {}},
    {"filter", "NumPy", [](Ours &o) -> Found { return filter(is_low, o.a); }, {}},
    {"filter-records",
     "NumPy",
     [](Ours &o) -> Found { return filter([](const Value &track) { return is_low(track["pt"]); }, o.tracks); },
     {}},
    {"sort", "NumPy", [](Ours &o) -> Found { return sort(o.a); }, {}},
    {"sort-records", "NumPy", [](Ours &o) -> Found { return sort(o.tracks, pt_of); }, {}},
    {"argsort", "NumPy", [](Ours &o) -> Found { return argsort(o.a); }, {}},
    {"group-by",
     "Awkward",
     [](Ours &o) -> Found { return group_by(o.tracks, [](const Value &track) { return track["id"] % key_count; }); },
     {}},
    // NumPy rounds its edges to f32.
    {"histogram", "NumPy", [](Ours &o) -> Found { return histogram(o.a, bin_count, 0, 1); }, {.relative = 1e-3}},
    {"histogram-weighted",
     "NumPy",
     [](Ours &o) -> Found { return histogram(o.a, bin_count, 0, 1, o.in.b); },
     {.relative = 1e-3}},
    {"reverse", "NumPy", [](Ours &o) -> Found { return reverse(o.a); }, {}},
    {"gather", "NumPy", [](Ours &o) -> Found { return gather(o.a, o.in.order); }, {}},
    {"scatter", "NumPy", [](Ours &o) -> Found { return scatter(o.target, o.in.order, o.a), o.target; }, {}},
    {"unflatten",
     "Awkward",
     [](Ours &o) -> Found {
       const Array rows = unflatten(o.column, o.in.lengths);
       return static_cast<double>(rows.size() == std::ssize(o.in.lengths) ? o.in.a.size() : 0);
     },
     {}},
    // Each has a generator of its own, so only the range is checked.
    {"random",
     "NumPy",
     [](Ours &o) -> Found { return random(o.device, ravel::Scalar::f32, {std::ssize(o.in.a)}); },
     {.absolute = 1}},

    {"row-broadcast", "Awkward", [](Ours &o) -> Found { return (o.rows * o.in.per_row).evaluate(); }},
    {"row-sum", "Awkward", [](Ours &o) -> Found { return sum(o.rows, per_row); }},
    {"row-max", "Awkward", [](Ours &o) -> Found { return max(o.rows, per_row); }, {}},
    {"row-argmax", "Awkward", [](Ours &o) -> Found { return argmax(o.rows, per_row); }, {}},
    {"row-scan", nullptr, [](Ours &o) -> Found { return scan(Combine::plus, o.rows); }},
    {"row-filter", "Awkward", [](Ours &o) -> Found { return filter(is_low, o.rows, per_row); }, {}},
    {"row-sort", "Awkward", [](Ours &o) -> Found { return sort(o.rows, per_row); }, {}},
    {"row-reverse", "Awkward", [](Ours &o) -> Found { return reverse(o.rows, per_row); }, {}},
    {"row-pairs", "Awkward", [](Ours &o) -> Found { return pairs(o.rows); }, {}},
};

std::vector<double> numbers_in(const Found &found) {
  if (const double *number = std::get_if<double>(&found))
    return {*number};
  const Array leaf = std::get<Array>(found).leaves().back().values;
  return ravel::cast<double>(leaf.type().element().rank() > 0 ? leaf.flatten() : leaf).as<std::vector<double>>();
}

std::vector<double> numbers_in(const Answer &answer) {
  return std::visit(
      []<class T>(const T &each) -> std::vector<double> {
        if constexpr (std::is_same_v<T, double>) {
          return {each};
        } else if constexpr (std::is_same_v<T, std::span<const Track>>) {
          const auto ids = std::views::transform(each, &Track::id);
          return {ids.begin(), ids.end()};
        } else {
          return {each.begin(), each.end()};
        }
      },
      answer);
}

void measure(Bench &bench, const std::string &name, const Subject &subject, const Inputs &in, Outputs &out,
             const PythonArguments &arguments) {
  const std::vector<double> expected = numbers_in(builds().front().find(subject.name, Policy::seq)(in, out));
  const auto is_right = [&](const auto &result) { return agrees(numbers_in(result), expected, subject.tolerance); };
  for (const int threads : bench.settings.threads) {
    Ours ours(in, bench.settings.cpu(threads));
    tbb::task_arena arena(threads);
    Case work{name, static_cast<double>(in.a.size()), threads};
    work.contenders.push_back(
        {"Ravel", Role::ours, [&] { subject.run(ours); }, [&] { return is_right(subject.run(ours)); }});
    for (const Build &build : builds())
      for (const auto &[policy, variant] : {std::pair(Policy::seq, "seq"), std::pair(Policy::unseq, "unseq"),
                                            std::pair(Policy::par_unseq, "par_unseq")}) {
        const bool is_parallel = policy == Policy::par_unseq;
        const auto run = [&, is_parallel, algorithm = build.find(subject.name, policy)] {
          return is_parallel ? arena.execute([&] { return algorithm(in, out); }) : algorithm(in, out);
        };
        if (threads > 1 || !is_parallel)
          work.contenders.push_back({.name = build.compiler,
                                     .run = run,
                                     .check = [&, run] { return is_right(run()); },
                                     .variant = variant,
                                     .version = build.version});
      }
    if (subject.python) {
      std::string function = subject.name;
      std::ranges::replace(function, '-', '_');
      work.contenders.push_back(python_contender(bench.settings, {subject.python, "algorithms", function + "_"},
                                                 arguments,
                                                 [&](const Array &result) { return is_right(Found(result)); }));
    }
    bench.measure(work);
  }
}

void run(Bench &bench) {
  for (const auto &[count, label] : {std::pair(1000, "1k"), std::pair(10'000'000, "10M")}) {
    const auto name_of = [label = label](const Subject &subject) { return fmt::format("{} {}", subject.name, label); };
    if (std::ranges::none_of(subjects, [&](const Subject &subject) { return bench.wants(name_of(subject)); }))
      continue;
    const Inputs in = make_inputs(bench.settings.quick ? std::min(count, 100'000) : count);
    Outputs out = make_outputs(in.a.size());
    const PythonArguments arguments(bench.settings, {{"a", in.a},
                                                     {"b", in.b},
                                                     {"c", in.c},
                                                     {"keys", in.keys},
                                                     {"order", in.order},
                                                     {"tracks", in.tracks},
                                                     {"spans", in.spans},
                                                     {"lengths", in.lengths},
                                                     {"per_row", in.per_row}});
    for (const Subject &subject : subjects)
      if (bench.wants(name_of(subject)))
        measure(bench, name_of(subject), subject, in, out, arguments);
  }
}

const Group group("algorithms", "the algorithms, beside the standard library, NumPy and Awkward", run);

} // namespace

bool add_build(const Build &build) {
  builds().push_back(build);
  return true;
}

} // namespace bench::standard
