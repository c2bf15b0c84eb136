// Two kernels as a CUDA programmer would write them, run on the CPU and on a GPU if there is one.

#include <ravel/ravel.h>

#include <cstdio>

namespace {

using namespace ravel;

struct Vec3 {
  float x, y, z;
  bool operator==(const Vec3 &) const = default;
};
struct Body {
  Vec3 pos, vel;
  int id;
  bool operator==(const Body &) const = default;
};
RAVEL_STRUCT(Vec3, x, y, z);
RAVEL_STRUCT(Body, pos, vel, id);

const Kernel copy_items("copy_items", {"dest", "src"}, [](Value dest, Value src) {
  grid_over(src.size(), [&] {
    const Value i = block_index() * block_size() + thread_index();
    if_(i < src.size(), [&] { dest[i] = src[i]; });
  });
});

constexpr int tile = 16;

/// Each block computes one tile of c, from one tile of a and of b at a time in shared memory.
const Kernel multiply("multiply", {"a", "b", "c"}, [](Value a, Value b, Value c) {
  const auto is_inside = [](Value matrix, Value row, Value column) {
    return (row < matrix.extent(0)) & (column < matrix.extent(1));
  };
  grid_over({c.extent(1), c.extent(0)}, {tile, tile}, [&] {
    const Place a_tile = shared<float>({tile, tile}), b_tile = shared<float>({tile, tile});
    const Value x = thread_index(0), y = thread_index(1), column = global_index(0), row = global_index(1);
    const auto fetch = [&](const Place &into, Value matrix, Value i, Value j) {
      if_(is_inside(matrix, i, j), [&] { into(y, x) = matrix(i, j); }, [&] { into(y, x) = 0; });
    };
    Var total = 0.0f;
    for_((a.extent(1) + tile - 1) / tile, [&](Value step) {
      fetch(a_tile, a, row, step * tile + x);
      fetch(b_tile, b, step * tile + y, column);
      barrier();
      for_(tile, [&](Value k) { total += a_tile(y, k) * b_tile(k, x); });
      barrier();
    });
    if_(is_inside(c, row, column), [&] { c(row, column) = total; });
  });
});

bool copies_columns(Device device) {
  std::vector<Body> bodies(1000);
  for (int i = 0; i < std::ssize(bodies); ++i)
    bodies[i] = {{0.5f * i, 1, 2}, {3, 4, -1.0f * i}, i};
  const Array src = to(device, bodies, Layout::soa());
  Array dest = to(device, std::vector<Body>(bodies.size()), Layout::soa());
  copy_items(device, dest, src);
  return dest.as<std::vector<Body>>() == bodies;
}

bool multiplies(Device device) {
  constexpr int rows = 37, inner = 50, columns = 21;
  std::vector<float> a(rows * inner), b(inner * columns), c(rows * columns), expected(rows * columns);
  for (int i = 0; i < std::ssize(a); ++i)
    a[i] = i % 7 - 3;
  for (int i = 0; i < std::ssize(b); ++i)
    b[i] = i % 5;
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j)
      for (int k = 0; k < inner; ++k)
        expected[i * columns + j] += a[i * inner + k] * b[k * columns + j];
  using Matrix = View<float, 2>;
  multiply(device, Matrix(a.data(), {rows, inner}), Matrix(b.data(), {inner, columns}),
           Matrix(c.data(), {rows, columns}));
  return c == expected;
}

bool run_on(Device device) {
  const bool copied = copies_columns(device), multiplied = multiplies(device);
  std::printf("On %s the copy is %s and the product is %s.\n", device.name().c_str(), copied ? "right" : "WRONG",
              multiplied ? "right" : "WRONG");
  return copied && multiplied;
}

} // namespace

int main() try {
  std::string why_not_gpu;
  const Device best = best_device(&why_not_gpu);
  if (!best.is_gpu())
    std::printf("No GPU: %s\n", why_not_gpu.c_str());
  return run_on(cpu()) && (!best.is_gpu() || run_on(best)) ? 0 : 1;
} catch (const Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
