#pragma once

// The workloads as Ravel kernels, with default options. Each call gives a kernel that has compiled nothing yet.

#include "bench/plain_loops.h"

#include <ravel/ravel.h>

namespace bench {

RAVEL_STRUCT(Vec3, x, y, z);
RAVEL_STRUCT(Particle, pos, vel, mass, id);
RAVEL_STRUCT(Vec3Columns, x, y, z);
RAVEL_STRUCT(ParticleColumns, pos, vel, mass, id);
RAVEL_STRUCT(Point, x, y);
RAVEL_STRUCT(Region, polygons, area, perimeter);

/// (particles, dt), in any layout.
ravel::Kernel push_kernel();
/// (counts), a square array of i32.
ravel::Kernel mandelbrot_kernel();
/// (regions)
ravel::Kernel polygons_kernel();

} // namespace bench
