#include "bench/suite/loops.h"

#include "bench/suite/builds.h"

#include <cmath>
#include <cstring>

namespace bench {
namespace {

using Index = std::int64_t;

/// Calls `part(begin, end)` on pieces that the threads are dealt in rotation. One thread pays nothing for OpenMP.
template <class Part> void split(Index count, int threads, const Part &part, int pieces_per_thread = 1) {
  const Index pieces = threads * pieces_per_thread;
  const auto run = [&](Index begin, Index end) __attribute__((noinline)) { part(begin, end); };
  if (threads == 1)
    return run(0, count);
#pragma omp parallel for schedule(static, 1) num_threads(threads)
  for (Index piece = 0; piece < pieces; ++piece)
    run(count * piece / pieces, count * (piece + 1) / pieces);
}

/// For items that differ in cost.
constexpr int many_pieces = 64;

template <class T> Index size(const std::vector<T> &items) { return static_cast<Index>(items.size()); }
float lesser(float a, float b) { return a < b ? a : b; }
float greater(float a, float b) { return a > b ? a : b; }

using Layout = NestedCopy::Layout;

template <Layout layout> Index position(Index block, Index lane, Index field, Index count) {
  const Index item = block * NestedCopy::block + lane;
  if constexpr (layout == Layout::aos)
    return item * 3 + field;
  else if constexpr (layout == Layout::soa)
    return field * count + item;
  else
    return (block * 3 + field) * NestedCopy::block + lane;
}

template <Layout from, Layout to> void copy_between(NestedCopy &copy, int threads) {
  split(copy.count / NestedCopy::block, threads, [&](Index begin, Index end) {
    const double *source = copy.source.data();
    double *dest = copy.dest.data();
    const Index count = copy.count;
    for (Index block = begin; block < end; ++block)
#pragma omp simd
      for (Index lane = 0; lane < NestedCopy::block; ++lane) {
        dest[position<to>(block, lane, 0, count)] = source[position<from>(block, lane, 0, count)];
        dest[position<to>(block, lane, 1, count)] = source[position<from>(block, lane, 1, count)];
        dest[position<to>(block, lane, 2, count)] = source[position<from>(block, lane, 2, count)];
      }
  });
}

template <Layout from> void copy_from(NestedCopy &copy, int threads) {
  switch (copy.to) {
  case Layout::aos: return copy_between<from, Layout::aos>(copy, threads);
  case Layout::soa: return copy_between<from, Layout::soa>(copy, threads);
  case Layout::aosoa: return copy_between<from, Layout::aosoa>(copy, threads);
  }
}

class PlainLoops final : public Loops {
  void run(std::vector<Particle> &particles, int threads) const override {
    split(size(particles), threads, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        Particle &p = particles[i];
        p.pos.x += dt * p.vel.x;
        p.pos.y += dt * p.vel.y;
        p.pos.z += dt * p.vel.z;
      }
    });
  }

  void run(ParticleColumns &p, int threads) const override {
    split(size(p.id), threads, [&](Index begin, Index end) {
      float *x = p.pos.x.data(), *y = p.pos.y.data(), *z = p.pos.z.data();
      const float *vx = p.vel.x.data(), *vy = p.vel.y.data(), *vz = p.vel.z.data();
#pragma omp simd
      for (Index i = begin; i < end; ++i) {
        x[i] += dt * vx[i];
        y[i] += dt * vy[i];
        z[i] += dt * vz[i];
      }
    });
  }

  void run(Bodies &b, int threads) const override {
    split(size(b.mass), threads, [&](Index begin, Index end) {
      const float *x = b.pos.x.data(), *y = b.pos.y.data(), *z = b.pos.z.data(), *mass = b.mass.data();
      const Index count = size(b.mass);
      for (Index i = begin; i < end; ++i) {
        float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (Index j = 0; j < count; ++j) {
          const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
          const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + Bodies::softening);
          const float pull = mass[j] * inverse * inverse * inverse;
          ax += dx * pull;
          ay += dy * pull;
          az += dz * pull;
        }
        b.acc.x[i] = ax;
        b.acc.y[i] = ay;
        b.acc.z[i] = az;
      }
    });
  }

  void run(Mandelbrot &image, int threads) const override {
    const int side = image.side;
    const float pixel = 3.0f / static_cast<float>(side);
    const auto rows = [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row)
        for (int column = 0; column < side; ++column) {
          const float cx = static_cast<float>(column) * pixel - 2.0f;
          const float cy = static_cast<float>(row) * pixel - 1.5f;
          float x = 0, y = 0;
          std::int32_t steps = 0;
          for (; steps < Mandelbrot::steps && x * x + y * y <= 4.0f; ++steps) {
            const float next_x = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = next_x;
          }
          image.counts[row * side + column] = steps;
        }
    };
    split(side, threads, rows, many_pieces);
  }

  void run(Contracts &c, int threads) const override {
    constexpr float rate = Contracts::rate, volatility = Contracts::volatility;
    split(size(c.spot), threads, [&](Index begin, Index end) {
      const float *spot = c.spot.data(), *strike = c.strike.data(), *years = c.years.data();
      float *call = c.call.data(), *put = c.put.data();
      const auto normal = [](float x) { return 0.5f + 0.5f * std::erf(x * Contracts::sqrt_half); };
#pragma omp simd
      for (Index i = begin; i < end; ++i) {
        const float deviation = volatility * std::sqrt(years[i]);
        const float d1 = (std::log(spot[i] / strike[i]) + (rate + volatility * volatility / 2) * years[i]) / deviation;
        const float discounted = strike[i] * std::exp(-rate * years[i]);
        const float price = spot[i] * normal(d1) - discounted * normal(d1 - deviation);
        put[i] = price - spot[i] + discounted;
        call[i] = price;
      }
    });
  }

  void run(Bounds &bounds, int threads) const override {
    const float *columns[] = {bounds.points.x.data(), bounds.points.y.data(), bounds.points.z.data()};
    float Vec3::*const axes[] = {&Vec3::x, &Vec3::y, &Vec3::z};
    Box &box = bounds.box;
    const Vec3 first{*columns[0], *columns[1], *columns[2]};
    box = {first, first, {}};
    split(size(bounds.points.x), threads, [&](Index begin, Index end) {
      for (int k = 0; k < 3; ++k) {
        const float *column = columns[k];
        const auto axis = axes[k];
        float lo = first.*axis, hi = lo, sum = 0;
#pragma omp simd reduction(min : lo) reduction(max : hi) reduction(+ : sum)
        for (Index i = begin; i < end; ++i) {
          const float value = column[i];
          lo = value < lo ? value : lo;
          hi = value > hi ? value : hi;
          sum += value;
        }
#pragma omp critical
        {
          box.lo.*axis = lesser(box.lo.*axis, lo);
          box.hi.*axis = greater(box.hi.*axis, hi);
          box.sum.*axis += sum;
        }
      }
    });
  }

  void run(SmallMatrices &m, int threads) const override {
    split(m.count, threads, [&](Index begin, Index end) {
      const Index d = m.d, count = m.count;
      const float *a = m.a.data(), *b = m.b.data();
      float *c = m.c.data();
      for (Index i = begin; i < end; ++i)
        for (Index row = 0; row < d; ++row)
          for (Index column = 0; column < d; ++column) {
            float sum = 0;
            for (Index k = 0; k < d; ++k)
              sum += a[(row * d + k) * count + i] * b[(k * d + column) * count + i];
            c[(row * d + column) * count + i] = sum;
          }
    });
  }

  void run(MatrixRows &m, int threads) const override {
    const Index side = size(m.a);
    split(side, threads, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        float *row = m.c[i].data();
        std::memset(row, 0, side * sizeof(float));
        for (Index k = 0; k < side; ++k) {
          const float factor = m.a[i][k], *other = m.b[k].data();
#pragma omp simd
          for (Index j = 0; j < side; ++j)
            row[j] += factor * other[j];
        }
      }
    });
  }

  void run(Stencil &grids, int threads) const override {
    split(grids.side - 2, threads, [&](Index begin, Index end) {
      const Index side = grids.side, plane = side * side;
      for (Index z = begin + 1; z <= end; ++z)
        for (Index y = 1; y < side - 1; ++y) {
          const float *in = &grids.in[z * plane + y * side];
          float *out = &grids.out[z * plane + y * side];
#pragma omp simd
          for (Index x = 1; x < side - 1; ++x) {
            const float around = in[x - 1] + in[x + 1] + in[x - side] + in[x + side] + in[x - plane] + in[x + plane];
            out[x] = Stencil::own_weight * in[x] + Stencil::neighbour_weight * around;
          }
        }
    });
  }

  void run(NestedCopy &copy, int threads) const override {
    switch (copy.from) {
    case Layout::aos: return copy_from<Layout::aos>(copy, threads);
    case Layout::soa: return copy_from<Layout::soa>(copy, threads);
    case Layout::aosoa: return copy_from<Layout::aosoa>(copy, threads);
    }
  }

  void run(RowSums &rows, int threads) const override {
    split(size(rows.sums), threads, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        float sum = 0;
        for (Index k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k)
          sum += rows.values[k];
        rows.sums[i] = sum;
      }
    });
  }

  void run(Events &events, int threads) const override {
    events.pairs = 0;
    split(size(events.offsets) - 1, threads, [&](Index begin, Index end) {
      const float *pt = events.muons.pt.data(), *eta = events.muons.eta.data(), *phi = events.muons.phi.data();
      const std::int32_t *charge = events.muons.charge.data();
      Index pairs = 0;
      for (Index i = begin; i < end; ++i)
        for (Index a = events.offsets[i], last = events.offsets[i + 1]; a < last; ++a)
          for (Index b = a + 1; b < last; ++b)
            if (charge[a] != charge[b]) {
              const float mass =
                  std::sqrt(2 * pt[a] * pt[b] * (std::cosh(eta[a] - eta[b]) - std::cos(phi[a] - phi[b])));
              pairs += mass > Events::lightest && mass < Events::heaviest;
            }
#pragma omp atomic
      events.pairs += pairs;
    });
  }

  void run(SparseProduct &p, int threads) const override {
    const auto rows = [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        double sum = 0;
        for (Index k = p.offsets[i]; k < p.offsets[i + 1]; ++k)
          sum += p.entries.value[k] * p.x[p.entries.col[k]];
        p.y[i] = sum;
      }
    };
    split(size(p.y), threads, rows, many_pieces);
  }

  void run(RegionVectors &map, int threads) const override {
    split(size(map.measures), threads, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        double cross = 0, length = 0;
        for (const auto &polygon : map.regions[i])
          for (const std::vector<Point> &ring : polygon)
            for (Index k = 0; k < size(ring) - 1; ++k) {
              const Point &a = ring[k], &b = ring[k + 1];
              cross += a.x * b.y - b.x * a.y;
              length += std::sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
            }
        map.measures[i] = {std::abs(cross) / 2, length};
      }
    });
  }

  void run(RegionOffsets &map, int threads) const override {
    split(size(map.measures), threads, [&](Index begin, Index end) {
      const double *x = map.points.x.data(), *y = map.points.y.data();
      for (Index i = begin; i < end; ++i) {
        double cross = 0, length = 0;
        for (Index polygon = map.regions[i]; polygon < map.regions[i + 1]; ++polygon)
          for (Index ring = map.polygons[polygon]; ring < map.polygons[polygon + 1]; ++ring)
            for (Index k = map.rings[ring]; k < map.rings[ring + 1] - 1; ++k) {
              cross += x[k] * y[k + 1] - x[k + 1] * y[k];
              length += std::sqrt((x[k + 1] - x[k]) * (x[k + 1] - x[k]) + (y[k + 1] - y[k]) * (y[k + 1] - y[k]));
            }
        map.measures[i] = {std::abs(cross) / 2, length};
      }
    });
  }

  void stream(void *updated, const void *read, Index bytes, int threads) const override {
    split(bytes, threads, [&](Index begin, Index end) {
      // The compiler must not know that nothing changes.
      const volatile unsigned char unknown_zero = 0;
      const unsigned char mask = unknown_zero;
      auto *to = static_cast<unsigned char *>(updated);
      const auto *from = static_cast<const unsigned char *>(read);
#pragma omp simd
      for (Index i = begin; i < end; ++i)
        to[i] ^= from[i] & mask;
    });
  }

  void copy(void *to, const void *from, Index bytes, int threads) const override {
    split(bytes, threads, [&](Index begin, Index end) {
      std::memcpy(static_cast<char *>(to) + begin, static_cast<const char *>(from) + begin, end - begin);
    });
  }
};

const PlainLoops loops;
[[maybe_unused]] const bool added = add_this_build<Loops>(loops);

} // namespace
} // namespace bench
