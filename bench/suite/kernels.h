#pragma once

// The workloads as Ravel kernels, with default options. Each call gives a kernel that has compiled nothing yet.

#include "bench/suite/data.h"

#include <ravel/describe.h>
#include <ravel/kernel.h>

namespace bench {

RAVEL_STRUCT(Vec3, x, y, z);
RAVEL_STRUCT(Vec3Columns, x, y, z);
RAVEL_STRUCT(Particle, pos, vel, mass, id);
RAVEL_STRUCT(ParticleColumns, pos, vel, mass, id);
RAVEL_STRUCT(Bodies, pos, acc, mass);
RAVEL_STRUCT(Contracts, spot, strike, years, call, put);
RAVEL_STRUCT(Box, lo, hi, sum);
RAVEL_STRUCT(Muons, pt, eta, phi, charge);
RAVEL_STRUCT(Entries, col, value);
RAVEL_STRUCT(Point, x, y);
RAVEL_STRUCT(PointColumns, x, y);
RAVEL_STRUCT(Measures, area, perimeter);

ravel::Kernel push_kernel();
ravel::Kernel nbody_kernel();
ravel::Kernel mandelbrot_kernel();
ravel::Kernel blackscholes_kernel();
ravel::Kernel bounds_kernel();
ravel::Kernel smallmat_kernel();
ravel::Kernel matmul_kernel();
ravel::Kernel stencil_kernel();
ravel::Kernel copy_kernel();
ravel::Kernel rowsum_kernel();
ravel::Kernel dimuon_kernel();
ravel::Kernel spmv_kernel();
ravel::Kernel polygons_kernel();

} // namespace bench
