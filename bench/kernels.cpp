#include "bench/kernels.h"

namespace bench {

using namespace ravel;

Kernel push_kernel() {
  return {"push", {"p", "dt"}, [](Value p, Value dt) {
            parallel(p.size(), [&](Value i) { p[i]["pos"] += dt * p[i]["vel"]; });
          }};
}

Kernel mandelbrot_kernel() {
  const auto body = [](Value counts) {
    const Value pixel = 3.0f / cast<float>(counts.size());
    parallel({counts.extent(0), counts.extent(1)}, [&](Value row, Value column) {
      const Value cx = column * pixel - 2.0f;
      const Value cy = row * pixel - 1.5f;
      Var x = 0.0f, y = 0.0f, steps = 0;
      while_([&] { return (steps < mandelbrot_steps) & (x * x + y * y <= 4.0f); },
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

Kernel polygons_kernel() {
  const auto body = [](Value regions) {
    parallel(regions.size(), [&](Value i) {
      Var total = record({{"cross", 0.0}, {"length", 0.0}});
      for_each(regions[i]["polygons"], [&](Value polygon) {
        for_each(polygon, [&](Value ring) {
          total += sum(ring.size() - 1, [&](Value k) {
            const Value a = ring[k], b = ring[k + 1], edge = b - a;
            return record({{"cross", a["x"] * b["y"] - b["x"] * a["y"]},
                           {"length", sqrt(edge["x"] * edge["x"] + edge["y"] * edge["y"])}});
          });
        });
      });
      regions[i]["area"] = abs(total["cross"]) / 2;
      regions[i]["perimeter"] = total["length"];
    });
  };
  return {"polygons", {"regions"}, body};
}

} // namespace bench
