// The workloads whose items all have one size.

#include "bench/suite/kernels.h"
#include "bench/suite/workloads.h"

#include <ravel/view.h>

namespace bench {
namespace {

/// Up to this many stay in a cache, where memory is not the limit.
constexpr std::int64_t many_particles = 100'000;

Vec3Columns three(const std::function<std::vector<float>()> &column) { return {column(), column(), column()}; }

template <class T> std::int64_t bytes_of(const std::vector<T> &items) { return items.size() * sizeof(T); }

} // namespace

Workload push_aos(std::int64_t count) {
  Workload w;
  auto &particles = w.loop_over(std::vector<Particle>(count));
  const std::vector<float> &numbers = w.hold(Random().between(1.0f, 2.0f, count + 5));
  w.items = count;
  w.kernel = push_kernel;
  w.arguments = {particles, dt};
  if (count > many_particles)
    w.limit = [&](const Loops &loops, int threads) {
      loops.stream(particles.data(), particles.data(), bytes_of(particles), threads);
    };
  w.cuda = {{"push_aos", {count}, {particles, count, dt}}};
  w.traffic = 2 * bytes_of(particles);
  w.python = "push_aos";
  w.python_arguments = {{"particles", particles}, {"dt", dt}};
  w.reset = [&] {
    for (std::size_t i = 0; i < particles.size(); ++i) {
      const float *n = &numbers[i];
      particles[i] = {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, 1, 0};
    }
  };
  w.outputs = [&] {
    std::vector<double> all;
    all.reserve(3 * particles.size());
    for (const Particle &p : particles)
      all.insert(all.end(), {p.pos.x, p.pos.y, p.pos.z});
    return all;
  };
  w.reset();
  return w;
}

Workload push_soa(std::int64_t count) {
  Workload w;
  Random random;
  const auto column = [&] { return random.between(1.0f, 2.0f, count); };
  auto &p = w.loop_over(ParticleColumns{three(column), three(column), column(), std::vector<std::int32_t>(count)});
  const Vec3Columns &start = w.hold(p.pos);
  w.items = count;
  w.kernel = push_kernel;
  w.arguments = {w.hold(ravel::columns(p)), dt};
  if (count > many_particles)
    w.limit = [&](const Loops &loops, int threads) {
      for (const auto axis : {&Vec3Columns::x, &Vec3Columns::y, &Vec3Columns::z})
        loops.stream((p.pos.*axis).data(), (p.vel.*axis).data(), bytes_of(p.pos.*axis), threads);
    };
  w.cuda = {{"push_soa", {count}, {p.pos.x, p.pos.y, p.pos.z, p.vel.x, p.vel.y, p.vel.z, count, dt}}};
  w.traffic = 9 * bytes_of(p.pos.x);
  w.python = "push_soa";
  w.python_arguments = {{"x", p.pos.x},  {"y", p.pos.y},  {"z", p.pos.z}, {"vx", p.vel.x},
                        {"vy", p.vel.y}, {"vz", p.vel.z}, {"dt", dt}};
  w.writes<float>({&p.pos.x, &p.pos.y, &p.pos.z});
  w.reset = [&] { ravel::copy(ravel::columns(start), ravel::columns(p.pos)); };
  w.reset();
  return w;
}

Workload nbody(std::int64_t count) {
  Workload w;
  Random random;
  const auto column = [&] { return random.between(-1.0f, 1.0f, count); };
  auto &b = w.loop_over(Bodies{three(column), three(column), random.between(0.0f, 2.0f / count, count)});
  w.items = count * count;
  w.kernel = nbody_kernel;
  w.arguments = {w.hold(ravel::columns(b))};
  w.cuda = {{"nbody", {count}, {b.pos.x, b.pos.y, b.pos.z, b.mass, b.acc.x, b.acc.y, b.acc.z, count}}};
  w.python = "nbody";
  w.python_arguments = {{"x", b.pos.x}, {"y", b.pos.y}, {"z", b.pos.z}, {"mass", b.mass}};
  w.writes<float>({&b.acc.x, &b.acc.y, &b.acc.z});
  w.tolerance = {.relative = 1e-4, .absolute = 1e-5};
  return w;
}

Workload mandelbrot(std::int64_t side) {
  Workload w;
  auto &image = w.loop_over(Mandelbrot{static_cast<int>(side), std::vector<std::int32_t>(side * side)});
  w.items = side * side;
  w.kernel = mandelbrot_kernel;
  w.arguments = {w.hold(ravel::View<std::int32_t, 2>(image.counts.data(), {side, side}))};
  w.cuda = {{"mandelbrot", {{side, side}, {32, 8}}, {image.counts, side}}};
  w.python = "mandelbrot";
  w.python_arguments = {{"side", image.side}};
  w.writes<std::int32_t>({&image.counts}, -1);
  // Compilers fuse different products, which changes the count of a few points on the set's edge.
  w.tolerance = {.outliers = 0.01};
  return w;
}

Workload blackscholes(std::int64_t count) {
  Workload w;
  Random random;
  auto &c =
      w.loop_over(Contracts{random.between(5.0f, 30.0f, count), random.between(1.0f, 100.0f, count),
                            random.between(0.25f, 10.0f, count), std::vector<float>(count), std::vector<float>(count)});
  w.items = count;
  w.kernel = blackscholes_kernel;
  w.arguments = {w.hold(ravel::columns(c))};
  w.cuda = {{"blackscholes", {count}, {c.spot, c.strike, c.years, c.call, c.put, count}}};
  w.python = "blackscholes";
  w.python_arguments = {{"spot", c.spot}, {"strike", c.strike}, {"years", c.years}};
  w.writes<float>({&c.call, &c.put});
  w.tolerance = {.relative = 1e-5, .absolute = 1e-4};
  return w;
}

Workload bounds(std::int64_t count) {
  Workload w;
  Random random;
  auto &b = w.loop_over(Bounds{three([&] { return random.draw<float>(count, std::normal_distribution(1.0f)); }), {}});
  w.items = count;
  w.kernel = bounds_kernel;
  w.arguments = {w.hold(ravel::columns(b.points))};
  w.keep_result = [&](const ravel::Result &result) { b.box = result.as<Box>(); };
  constexpr std::int64_t most_blocks = 512;
  const std::int64_t blocks = std::min((count + 1023) / 1024, most_blocks);
  auto &partials = w.hold(std::vector<Box>(blocks));
  w.cuda = {{"bounds",
             {{"bounds", {256 * blocks}, {b.points.x, b.points.y, b.points.z, partials, count}},
              {"join", {256}, {partials, CudaParameter::result(b.box), blocks}}}}};
  w.traffic = 3 * bytes_of(b.points.x);
  w.python = "bounds";
  w.python_arguments = {{"x", b.points.x}, {"y", b.points.y}, {"z", b.points.z}};
  w.reset = [&] { b.box = {}; };
  w.outputs = [&] {
    const auto &[lo, hi, sum] = b.box;
    return std::vector<double>{lo.x, lo.y, lo.z, hi.x, hi.y, hi.z, sum.x, sum.y, sum.z};
  };
  w.tolerance = {.relative = 2e-4};
  return w;
}

Workload smallmat(std::int64_t count) {
  constexpr int d = 3;
  Workload w;
  Random random;
  const auto matrices = [&] { return random.between(1.0f, 2.0f, d * d * count); };
  auto &m = w.loop_over(SmallMatrices{d, count, matrices(), matrices(), matrices()});
  const auto shaped = [&](std::vector<float> &numbers) -> ravel::Argument {
    return w.hold(ravel::View<float, 3>(numbers.data(), {d, d, count}));
  };
  w.items = count;
  w.kernel = smallmat_kernel;
  w.arguments = {shaped(m.a), shaped(m.b), shaped(m.c), m.d};
  w.cuda = {{"smallmat", {count}, {m.a, m.b, m.c, count}}};
  w.python = "smallmat";
  w.python_arguments = {{"a", shaped(m.a)}, {"b", shaped(m.b)}};
  w.writes<float>({&m.c});
  return w;
}

Workload matmul_rows(std::int64_t side) {
  Workload w;
  Random random;
  auto &m = w.loop_over(MatrixRows{});
  std::vector<std::vector<float> *> product;
  for (auto *matrix : {&m.a, &m.b, &m.c})
    for (std::int64_t row = 0; row < side; ++row)
      matrix->push_back(random.between(0.0f, 1.0f, side));
  product.reserve(side);
  for (std::vector<float> &row : m.c)
    product.push_back(&row);
  const auto dense = [&](const std::vector<std::vector<float>> &rows) -> ravel::Argument {
    auto &numbers = w.hold(std::vector<float>());
    for (const std::vector<float> &row : rows)
      numbers.insert(numbers.end(), row.begin(), row.end());
    return w.hold(ravel::View<float, 2>(numbers.data(), {side, side}));
  };
  w.items = side * side * side;
  w.kernel = matmul_kernel;
  w.arguments = {m.a, m.b, m.c};
  Offsets &starts = w.hold(Offsets());
  for (std::int64_t row = 0; row <= side; ++row)
    starts.push_back(row * side);
  w.cuda = {{"matmul_rows", {{side, side}, {32, 8}}, {starts, m.a, starts, m.b, starts, m.c, side}}};
  w.python = "matmul";
  w.python_arguments = {{"a", dense(m.a)}, {"b", dense(m.b)}};
  w.python_note = "dense matrices in place of nested vectors";
  w.writes(product);
  return w;
}

Workload stencil(std::int64_t side) {
  Workload w;
  const std::int64_t full = side + 2, cells = full * full * full;
  auto &grids = w.loop_over(Stencil{full, Random().between(1.0f, 2.0f, cells), std::vector<float>(cells)});
  const auto shaped = [&](std::vector<float> &numbers) -> ravel::Argument {
    return w.hold(ravel::View<float, 3>(numbers.data(), {full, full, full}));
  };
  w.items = side * side * side;
  w.kernel = stencil_kernel;
  w.arguments = {shaped(grids.in), shaped(grids.out)};
  w.limit = [&](const Loops &loops, int threads) {
    loops.copy(grids.out.data(), grids.in.data(), bytes_of(grids.in), threads);
  };
  w.limit_name = "memcpy";
  w.cuda = {{"stencil", {{side, side, side}, {32, 8, 1}}, {grids.in, grids.out, full}}};
  w.traffic = 2 * bytes_of(grids.in);
  w.python = "stencil";
  w.python_arguments = {{"grid", shaped(grids.in)}};
  w.writes<float>({&grids.out}, 0);
  return w;
}

namespace {

struct Position {
  double x, y, z;
};
struct Nested {
  Position position;
};
RAVEL_STRUCT(Position, x, y, z);
RAVEL_STRUCT(Nested, position);

ravel::Array as_records(std::vector<double> &numbers, NestedCopy::Layout layout) {
  const std::int64_t count = std::ssize(numbers) / 3;
  double *first = numbers.data();
  const ravel::Type type = ravel::type_of<Nested>();
  if (layout == NestedCopy::Layout::soa)
    return ravel::wrap(type, ravel::Layout::soa(), {first, first + count, first + 2 * count}, {count});
  const bool in_blocks = layout == NestedCopy::Layout::aosoa;
  return ravel::wrap(type, in_blocks ? ravel::Layout::aosoa(NestedCopy::block) : ravel::Layout::aos(), {first},
                     {count});
}

} // namespace

Workload nested_copy(std::int64_t count, NestedCopy::Layout from, NestedCopy::Layout to) {
  Workload w;
  auto &copy =
      w.loop_over(NestedCopy{count, from, to, Random().between(0.0, 1.0, 3 * count), std::vector<double>(3 * count)});
  w.items = count;
  w.kernel = copy_kernel;
  w.arguments = {w.hold(as_records(copy.source, from)), w.hold(as_records(copy.dest, to))};
  w.limit = [&](const Loops &loops, int threads) {
    loops.copy(copy.dest.data(), copy.source.data(), bytes_of(copy.source), threads);
  };
  w.limit_name = "memcpy";
  const std::string entry = "copy_" + std::to_string(static_cast<int>(from)) + std::to_string(static_cast<int>(to));
  w.cuda = {{"nested_copy", {{entry, {count}, {copy.source, copy.dest, count}}}}};
  w.traffic = 2 * bytes_of(copy.source);
  w.python = "nested_copy";
  w.python_arguments = {{"source", copy.source}, {"source_layout", copy.from}, {"dest_layout", copy.to}};
  w.writes<double>({&copy.dest});
  w.tolerance = {};
  return w;
}

} // namespace bench
