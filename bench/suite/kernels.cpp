#include "bench/suite/kernels.h"

#include <ravel/math.h>
#include <ravel/parallel.h>

namespace bench {

using namespace ravel;

Kernel push_kernel() {
  return {"push", {"p", "dt"}, [](Value p, Value step) {
            parallel(p.size(), [&](Value i) { p[i]["pos"] += step * p[i]["vel"]; });
          }};
}

Kernel nbody_kernel() {
  const auto body = [](Value bodies) {
    parallel(bodies.size(), [&](Value i) {
      bodies[i]["acc"] = sum(bodies.size(), [&](Value j) {
        const Value d = bodies[j]["pos"] - bodies[i]["pos"];
        const Value inverse = rsqrt(d["x"] * d["x"] + d["y"] * d["y"] + d["z"] * d["z"] + Bodies::softening);
        return d * (bodies[j]["mass"] * inverse * inverse * inverse);
      });
    });
  };
  return {"nbody", {"bodies"}, body};
}

Kernel mandelbrot_kernel() {
  const auto body = [](Value counts) {
    const Value pixel = 3.0f / cast<float>(counts.size());
    parallel({counts.extent(0), counts.extent(1)}, [&](Value row, Value column) {
      const Value cx = column * pixel - 2.0f;
      const Value cy = row * pixel - 1.5f;
      Var x = 0.0f, y = 0.0f, steps = 0;
      while_([&] { return (steps < Mandelbrot::steps) & (x * x + y * y <= 4.0f); },
             [&] {
               const Value next_x = x * x - y * y + cx;
               y = 2.0f * x * y + cy;
               x = next_x;
               steps += 1;
             });
      counts(row, column) = steps;
    });
  };
  return {"mandelbrot", {"counts"}, body};
}

Kernel blackscholes_kernel() {
  const auto body = [](Value contracts) {
    constexpr float rate = Contracts::rate, volatility = Contracts::volatility;
    const auto normal = [](Value x) { return 0.5f + 0.5f * erf(x * Contracts::sqrt_half); };
    parallel(contracts.size(), [&](Value i) {
      const Value spot = contracts[i]["spot"], strike = contracts[i]["strike"], years = contracts[i]["years"];
      const Value deviation = volatility * sqrt(years);
      const Value d1 = (log(spot / strike) + (rate + volatility * volatility / 2) * years) / deviation;
      const Value discounted = strike * exp(-rate * years);
      const Value price = spot * normal(d1) - discounted * normal(d1 - deviation);
      contracts[i]["call"] = price;
      contracts[i]["put"] = price - spot + discounted;
    });
  };
  return {"blackscholes", {"contracts"}, body};
}

Kernel bounds_kernel() {
  const auto body = [](Value points) {
    Var lo = points[0], hi = points[0], total = zero(lo.type());
    parallel(points.size(), {reducing(lo, Combine::min), reducing(hi, Combine::max), reducing(total, Combine::plus)},
             [&](Value i) {
               lo = min(lo, points[i]);
               hi = max(hi, points[i]);
               total += points[i];
             });
    return record({{"lo", lo}, {"hi", hi}, {"sum", total}});
  };
  return {"bounds", {"points"}, body};
}

Kernel smallmat_kernel() {
  const auto body = [](Value a, Value b, Value c, Value d) {
    parallel(c.extent(2), [&](Value i) {
      for_(d, [&](Value row) {
        for_(d, [&](Value column) {
          c(row, column, i) = sum(d, [&](Value k) { return a(row, k, i) * b(k, column, i); });
        });
      });
    });
  };
  return {"smallmat", {"a", "b", "c", "const d"}, body};
}

Kernel matmul_kernel() {
  const auto body = [](Value a, Value b, Value c) {
    parallel({a.size(), b[0].size()},
             [&](Value i, Value j) { c[i][j] = sum(b.size(), [&](Value k) { return a[i][k] * b[k][j]; }); });
  };
  return {"matmul", {"a", "b", "c"}, body};
}

Kernel stencil_kernel() {
  const auto body = [](Value in, Value out) {
    const auto inner = [&](int axis) { return range(1, in.extent(axis) - 1); };
    parallel({inner(0), inner(1), inner(2)}, [&](Value z, Value y, Value x) {
      const Value around =
          in(z, y, x - 1) + in(z, y, x + 1) + in(z, y - 1, x) + in(z, y + 1, x) + in(z - 1, y, x) + in(z + 1, y, x);
      out(z, y, x) = Stencil::own_weight * in(z, y, x) + Stencil::neighbour_weight * around;
    });
  };
  return {"stencil", {"in", "out"}, body};
}

Kernel copy_kernel() {
  return {"copy", {"source", "dest"}, [](Value source, Value dest) {
            parallel(source.size(), [&](Value i) { dest[i] = source[i]; });
          }};
}

Kernel rowsum_kernel() {
  return {"rowsum", {"rows", "sums"}, [](Value rows, Value sums) {
            parallel(rows.size(), [&](Value i) { sums[i] = sum(rows[i]); });
          }};
}

Kernel dimuon_kernel() {
  const auto body = [](Value events) {
    return sum(events.size(), [&](Value i) {
      const Value muons = events[i];
      Var pairs = 0;
      for_(muons.size(), [&](Value j) {
        for_(range(j + 1, muons.size()), [&](Value k) {
          const Value a = muons[j], b = muons[k];
          if_(a["charge"] != b["charge"], [&] {
            const Value mass = sqrt(2.0f * a["pt"] * b["pt"] * (cosh(a["eta"] - b["eta"]) - cos(a["phi"] - b["phi"])));
            if_((mass > Events::lightest) & (mass < Events::heaviest), [&] { pairs += 1; });
          });
        });
      });
      return Value(pairs);
    });
  };
  return {"dimuon", {"events"}, body};
}

Kernel spmv_kernel() {
  const auto body = [](Value rows, Value x, Value y) {
    parallel(rows.size(), [&](Value i) {
      const Value row = rows[i];
      y[i] = sum(row.size(), [&](Value k) { return row[k]["value"] * x[row[k]["col"]]; });
    });
  };
  return {"spmv", {"rows", "x", "y"}, body};
}

Kernel polygons_kernel() {
  const auto body = [](Value regions, Value measures) {
    parallel(regions.size(), [&](Value i) {
      Var total = record({{"cross", 0.0}, {"length", 0.0}});
      for_each(regions[i], [&](Value polygon) {
        for_each(polygon, [&](Value ring) {
          total += sum(ring.size() - 1, [&](Value k) {
            const Value a = ring[k], b = ring[k + 1], edge = b - a;
            return record({{"cross", a["x"] * b["y"] - b["x"] * a["y"]},
                           {"length", sqrt(edge["x"] * edge["x"] + edge["y"] * edge["y"])}});
          });
        });
      });
      measures[i]["area"] = abs(total["cross"]) / 2;
      measures[i]["perimeter"] = total["length"];
    });
  };
  return {"polygons", {"regions", "measures"}, body};
}

} // namespace bench
