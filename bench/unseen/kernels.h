#pragma once

#include "bench/suite/kernels.h"
#include "bench/unseen/data.h"

namespace bench {

RAVEL_STRUCT(Order, id, cents, weight, day, quantity, shop, discount, returned);
RAVEL_STRUCT(Vertex, pos, normal, uv, bone, weight);
RAVEL_STRUCT(Bone, x, y, z, origin);
RAVEL_STRUCT(Pulse, time, gain, pedestal, samples, charge, peak, channel, saturated);
RAVEL_STRUCT(Pixel, r, g, b, a);
RAVEL_STRUCT(Slot, key, value);
RAVEL_STRUCT(Samples, raw, smooth);
RAVEL_STRUCT(Hit, energy, layer, quality);
RAVEL_STRUCT(Track, threshold, hits);
RAVEL_STRUCT(WaterColumns, h, q);

ravel::Kernel normalize_kernel();
ravel::Kernel revenue_kernel();
ravel::Kernel skin_kernel();
ravel::Kernel calibrate_kernel();
ravel::Kernel blend_kernel();
ravel::Kernel probe_kernel();
ravel::Kernel smooth_kernel();
ravel::Kernel first_hit_kernel();
ravel::Kernel histogram_kernel();
ravel::Kernel flux_kernel();

/// The kernel of that name in language.cpp.
ravel::Kernel in_language(std::string_view name);

} // namespace bench
