"""The suite in Warp, which runs a launch on one thread of the CPU."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import suite
import warp as wp
from suite import (
    BLOCK,
    DRIFT,
    HEAVIEST,
    LIGHTEST,
    NEIGHBOUR_WEIGHT,
    OWN_WEIGHT,
    RATE,
    SOFTENING,
    SQRT_HALF,
    STEPS,
    VOLATILITY,
    Array,
    as_floats,
    flat,
)
from work import Work

wp.config.enable_backward = False
wp.config.optimization_level = 3
wp.config.log_level = wp.LOG_ERROR
wp.init()

Floats: Any = wp.array(dtype=float)
Floats2: Any = wp.array2d(dtype=float)
Floats3: Any = wp.array3d(dtype=float)
Doubles: Any = wp.array(dtype=wp.float64)
Doubles2: Any = wp.array2d(dtype=wp.float64)
Ints: Any = wp.array(dtype=int)
Ints2: Any = wp.array2d(dtype=int)
Vectors: Any = wp.array(dtype=wp.vec3)
serials = itertools.count()


def empty_caches() -> None:
    wp.clear_kernel_cache()


@wp.struct
class Particle:
    pos: wp.vec3
    vel: wp.vec3
    mass: float
    id: int


Particles: Any = wp.array(dtype=Particle)


def normal_distribution(x: float) -> float:
    return float(0.5 + 0.5 * wp.erf(x * SQRT_HALF))


normal = wp.func(normal_distribution)


@dataclass(frozen=True)
class Suite:
    """Each kernel gets a module of its own, so that it is compiled alone."""

    fast_math: bool

    def bind(
        self, function: Callable[..., None], shape: Any, *arguments: Any
    ) -> Callable[[], None]:
        """A launch that works on the NumPy arrays in place, and is recorded once."""
        module = wp.get_module(f"workload{next(serials)}")
        wp.set_module_options({"fast_math": self.fast_math}, module)
        kernel = wp.kernel(function, module=module)
        inputs = [
            wp.array(value, dtype=parameter.type.dtype, device="cpu", copy=False)
            if isinstance(value, np.ndarray)
            else value
            for value, parameter in zip(arguments, kernel.adj.args, strict=True)
        ]
        recorded = None

        def run() -> None:
            nonlocal recorded
            if recorded is None:
                recorded = wp.launch(
                    kernel, shape, inputs, device="cpu", record_cmd=True
                )
            recorded.launch()

        return run

    def push_aos(self, particles: Array, dt: float) -> Work:
        def kernel(p: Particles, dt: float) -> None:
            i = wp.tid()
            p[i].pos = p[i].pos + dt * p[i].vel

        records = particles.view(Particles.dtype.numpy_dtype())
        run = self.bind(kernel, len(records), records, dt)
        return Work(run, lambda: flat(as_floats(particles)[:, :3]))

    def push_soa(
        self, x: Array, y: Array, z: Array, vx: Array, vy: Array, vz: Array, dt: float
    ) -> Work:
        def kernel(
            x: Floats,
            y: Floats,
            z: Floats,
            vx: Floats,
            vy: Floats,
            vz: Floats,
            dt: float,
        ) -> None:
            i = wp.tid()
            x[i] = x[i] + dt * vx[i]
            y[i] = y[i] + dt * vy[i]
            z[i] = z[i] + dt * vz[i]

        run = self.bind(kernel, len(x), x, y, z, vx, vy, vz, dt)
        return Work(run, lambda: flat(x, y, z))

    def nbody(self, x: Array, y: Array, z: Array, mass: Array) -> Work:
        def kernel(x: Floats, y: Floats, z: Floats, mass: Floats, acc: Floats2) -> None:
            i = wp.tid()
            own, total = wp.vec3(x[i], y[i], z[i]), wp.vec3()
            for j in range(x.shape[0]):
                d = wp.vec3(x[j], y[j], z[j]) - own
                inverse = 1.0 / wp.sqrt(wp.dot(d, d) + SOFTENING)
                total += d * (mass[j] * inverse * inverse * inverse)
            for axis in range(3):
                acc[axis, i] = total[axis]

        acc = np.zeros((3, len(x)), "f4")
        return Work(self.bind(kernel, len(x), x, y, z, mass, acc), lambda: flat(acc))

    def mandelbrot(self, side: int) -> Work:
        def kernel(counts: Ints2, pixel: float) -> None:
            row, column = wp.tid()
            cx, cy = float(column) * pixel - 2.0, float(row) * pixel - 1.5
            # A variable that a loop changes must start from a conversion.
            x, y, steps = float(0), float(0), int(0.0)
            while steps < STEPS and x * x + y * y <= 4.0:
                next_x = x * x - y * y + cx
                y = 2.0 * x * y + cy
                x = next_x
                steps += 1
            counts[row, column] = steps

        counts = np.zeros((side, side), "i4")
        run = self.bind(kernel, counts.shape, counts, 3 / side)
        return Work(run, lambda: flat(counts))

    def blackscholes(self, spot: Array, strike: Array, years: Array) -> Work:
        def kernel(spot: Floats, strike: Floats, years: Floats, out: Floats2) -> None:
            i = wp.tid()
            deviation = VOLATILITY * wp.sqrt(years[i])
            d1 = (wp.log(spot[i] / strike[i]) + DRIFT * years[i]) / deviation
            discounted = strike[i] * wp.exp(-RATE * years[i])
            price = spot[i] * normal(d1) - discounted * normal(d1 - deviation)
            out[0, i] = price
            out[1, i] = price - spot[i] + discounted

        out = np.zeros((2, len(spot)), "f4")
        run = self.bind(kernel, len(spot), spot, strike, years, out)
        return Work(run, lambda: flat(out))

    def bounds(self, x: Array, y: Array, z: Array) -> Work:
        # A reduction is one serial loop, since atomics would only slow Warp's one thread.
        def kernel(x: Floats, y: Floats, z: Floats, box: Vectors) -> None:
            lo = wp.vec3(x[0], y[0], z[0])
            hi, total = wp.vec3(lo), wp.vec3()
            for i in range(x.shape[0]):
                point = wp.vec3(x[i], y[i], z[i])
                lo = wp.min(lo, point)
                hi = wp.max(hi, point)
                total += point
            box[0] = lo
            box[1] = hi
            box[2] = total

        box = np.zeros((3, 3), "f4")
        return Work(self.bind(kernel, 1, x, y, z, box), lambda: flat(box))

    def smallmat(self, a: Array, b: Array) -> Work:
        d, _, count = a.shape

        def kernel(a: Floats3, b: Floats3, c: Floats3) -> None:
            i = wp.tid()
            for row in range(d):
                for column in range(d):
                    total = float(0)
                    for k in range(d):
                        total += a[row, k, i] * b[k, column, i]
                    c[row, column, i] = total

        c = np.zeros_like(a)
        return Work(self.bind(kernel, count, a, b, c), lambda: flat(c))

    def matmul(self, a: Array, b: Array) -> Work:
        def kernel(a: Floats2, b: Floats2, c: Floats2) -> None:
            i = wp.tid()
            for j in range(c.shape[1]):
                c[i, j] = 0.0
            for k in range(b.shape[0]):
                factor = a[i, k]
                for j in range(c.shape[1]):
                    c[i, j] = c[i, j] + factor * b[k, j]

        c = np.zeros_like(a)
        return Work(self.bind(kernel, len(a), a, b, c), lambda: flat(c))

    def stencil(self, grid: Array) -> Work:
        def kernel(a: Floats3, out: Floats3) -> None:
            plane, row = wp.tid()
            z, y = plane + 1, row + 1
            for x in range(1, a.shape[2] - 1):
                around = a[z, y, x - 1] + a[z, y, x + 1] + a[z, y - 1, x]
                around += a[z, y + 1, x] + a[z - 1, y, x] + a[z + 1, y, x]
                out[z, y, x] = OWN_WEIGHT * a[z, y, x] + NEIGHBOUR_WEIGHT * around

        out, inner = np.zeros_like(grid), len(grid) - 2
        return Work(self.bind(kernel, (inner, inner), grid, out), lambda: flat(out))

    def nested_copy(self, source: Array, source_layout: int, dest_layout: int) -> Work:
        count = len(source) // 3
        source_block, source_item, source_field = suite.strides(source_layout, count)
        dest_block, dest_item, dest_field = suite.strides(dest_layout, count)

        def kernel(source: Doubles, dest: Doubles) -> None:
            block = wp.tid()
            read, write = block * source_block, block * dest_block
            for field in range(3):
                for item in range(BLOCK):
                    value = source[read + item * source_item + field * source_field]
                    dest[write + item * dest_item + field * dest_field] = value

        dest = np.zeros_like(source)
        return Work(self.bind(kernel, count // BLOCK, source, dest), lambda: dest)

    def rowsum(self, offsets: Array, values: Array) -> Work:
        def kernel(offsets: Ints, values: Floats, sums: Floats) -> None:
            i = wp.tid()
            total = float(0)
            for k in range(offsets[i], offsets[i + 1]):
                total += values[k]
            sums[i] = total

        sums = np.zeros(len(offsets) - 1, "f4")
        run = self.bind(kernel, len(sums), offsets, values, sums)
        return Work(run, lambda: flat(sums))

    def dimuon(
        self, offsets: Array, pt: Array, eta: Array, phi: Array, charge: Array
    ) -> Work:
        def kernel(
            offsets: Ints, pt: Floats, eta: Floats, phi: Floats, charge: Ints, out: Ints
        ) -> None:
            pairs = int(0.0)
            for i in range(offsets.shape[0] - 1):
                for a in range(offsets[i], offsets[i + 1]):
                    for b in range(a + 1, offsets[i + 1]):
                        if charge[a] != charge[b]:
                            apart = wp.cosh(eta[a] - eta[b]) - wp.cos(phi[a] - phi[b])
                            mass = wp.sqrt(2.0 * pt[a] * pt[b] * apart)
                            pairs += int(mass > LIGHTEST) * int(mass < HEAVIEST)
            out[0] = pairs

        out = np.zeros(1, "i4")
        run = self.bind(kernel, 1, offsets, pt, eta, phi, charge, out)
        return Work(run, lambda: flat(out))

    def spmv(self, offsets: Array, col: Array, value: Array, x: Array) -> Work:
        def kernel(
            offsets: Ints, col: Ints, value: Doubles, x: Doubles, y: Doubles
        ) -> None:
            i = wp.tid()
            total = wp.float64(0)
            for k in range(offsets[i], offsets[i + 1]):
                total += value[k] * x[col[k]]
            y[i] = total

        y = np.zeros_like(x)
        return Work(self.bind(kernel, len(y), offsets, col, value, x, y), lambda: y)

    def polygons(
        self, regions: Array, polygons: Array, rings: Array, x: Array, y: Array
    ) -> Work:
        def kernel(
            regions: Ints,
            polygons: Ints,
            rings: Ints,
            x: Doubles,
            y: Doubles,
            out: Doubles2,
        ) -> None:
            i = wp.tid()
            cross, length = wp.float64(0), wp.float64(0)
            for polygon in range(regions[i], regions[i + 1]):
                for ring in range(polygons[polygon], polygons[polygon + 1]):
                    for k in range(rings[ring], rings[ring + 1] - 1):
                        dx, dy = x[k + 1] - x[k], y[k + 1] - y[k]
                        cross += x[k] * y[k + 1] - x[k + 1] * y[k]
                        length += wp.sqrt(dx * dx + dy * dy)
            out[i, 0] = wp.abs(cross) / wp.float64(2)
            out[i, 1] = length

        out = np.zeros((len(regions) - 1, 2))
        run = self.bind(kernel, len(out), regions, polygons, rings, x, y, out)
        return Work(run, lambda: flat(out))


default, fast_math = Suite(False), Suite(True)
