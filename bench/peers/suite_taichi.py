"""The suite in Taichi, whose default is fast math. Fields have their shapes compiled in."""

# Taichi reads annotations as its own types, so its kernels have none.
# mypy: disable-error-code="no-untyped-def"

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import suite
import taichi as ti
from suite import BLOCK, Array, as_floats, flat
from work import Work, threads


def empty_caches() -> None:
    """Each work starts Taichi anew, without its disk cache."""


def fields(*arrays: Array) -> list[Any]:
    """Start again, which frees the last work's fields, and copy the arrays in."""
    ti.init(
        arch=ti.cpu,
        cpu_max_num_threads=threads(),
        offline_cache=False,
        log_level=ti.ERROR,
    )
    types = {"float32": ti.f32, "float64": ti.f64, "int32": ti.i32}
    made = [ti.field(types[array.dtype.name], array.shape) for array in arrays]
    for field, array in zip(made, arrays, strict=True):
        field.from_numpy(array)
    return made


def work(kernel: Callable[[], None], *outputs: Any) -> Work:
    """A launch on the CPU has finished when it returns."""
    return Work(kernel, lambda: flat(*(field.to_numpy() for field in outputs)))


class Suite:
    """An assignment stands in place of `+=`, which would be atomic."""

    def push_aos(self, particles: Array, dt: float) -> Work:
        (p,) = fields(as_floats(particles))

        @ti.kernel
        def kernel():
            for i in range(p.shape[0]):
                for axis in ti.static(range(3)):
                    p[i, axis] = p[i, axis] + dt * p[i, 3 + axis]

        return Work(kernel, lambda: flat(p.to_numpy()[:, :3]))

    def push_soa(self, dt: float, **columns: Array) -> Work:
        x, y, z, vx, vy, vz = fields(*columns.values())

        @ti.kernel
        def kernel():
            for i in x:
                x[i] = x[i] + dt * vx[i]
                y[i] = y[i] + dt * vy[i]
                z[i] = z[i] + dt * vz[i]

        return work(kernel, x, y, z)

    def nbody(self, **columns: Array) -> Work:
        count = len(columns["x"])
        x, y, z, mass, acc = fields(*columns.values(), np.zeros((3, count), "f4"))

        @ti.kernel
        def kernel():
            for i in x:
                total = ti.Vector([0.0, 0.0, 0.0])
                for j in range(count):
                    d = ti.Vector([x[j] - x[i], y[j] - y[i], z[j] - z[i]])
                    inverse = ti.rsqrt(d.norm_sqr() + suite.SOFTENING)
                    total += d * (mass[j] * inverse * inverse * inverse)
                for axis in ti.static(range(3)):
                    acc[axis, i] = total[axis]

        return work(kernel, acc)

    def mandelbrot(self, side: int) -> Work:
        (counts,) = fields(np.zeros((side, side), "i4"))
        pixel = 3 / side

        @ti.kernel
        def kernel():
            for row, column in counts:
                cx, cy = column * pixel - 2, row * pixel - 1.5
                x, y, steps = 0.0, 0.0, 0
                while steps < suite.STEPS and x * x + y * y <= 4:
                    x, y = x * x - y * y + cx, 2 * x * y + cy
                    steps += 1
                counts[row, column] = steps

        return work(kernel, counts)

    def blackscholes(self, **columns: Array) -> Work:
        zeros = np.zeros_like(columns["spot"])
        spot, strike, years, call, put = fields(*columns.values(), zeros, zeros)

        @ti.func
        def normal(x):
            # Taichi has no erf. This is formula 7.1.26 of Abramowitz and Stegun.
            z = abs(x) * suite.SQRT_HALF
            t = 1 / (1 + 0.3275911 * z)
            series = 1.421413741 + t * (-1.453152027 + t * 1.061405429)
            series = t * (0.254829592 + t * (-0.284496736 + t * series))
            tail = 0.5 * series * ti.exp(-z * z)
            return ti.select(x < 0, tail, 1 - tail)

        @ti.kernel
        def kernel():
            for i in spot:
                deviation = suite.VOLATILITY * ti.sqrt(years[i])
                d1 = (ti.log(spot[i] / strike[i]) + suite.DRIFT * years[i]) / deviation
                discounted = strike[i] * ti.exp(-suite.RATE * years[i])
                price = spot[i] * normal(d1) - discounted * normal(d1 - deviation)
                call[i], put[i] = price, price - spot[i] + discounted

        return replace(work(kernel, call, put), note="a polynomial in place of erf")

    def bounds(self, **columns: Array) -> Work:
        x, y, z, box = fields(*columns.values(), np.zeros((3, 3), "f4"))

        @ti.kernel
        def kernel():
            lo = ti.Vector([x[0], y[0], z[0]])
            hi = lo
            total = ti.Vector([0.0, 0.0, 0.0])
            for i in range(x.shape[0]):
                point = ti.Vector([x[i], y[i], z[i]])
                ti.atomic_min(lo, point)
                ti.atomic_max(hi, point)
                total += point
            for k in ti.static(range(3)):
                box[0, k], box[1, k], box[2, k] = lo[k], hi[k], total[k]

        return work(kernel, box)

    def smallmat(self, **matrices: Array) -> Work:
        a, b, c = fields(*matrices.values(), np.zeros_like(matrices["a"]))
        d, _, count = a.shape

        @ti.kernel
        def kernel():
            for i in range(count):
                for row, column in ti.static(ti.ndrange(d, d)):
                    total = 0.0
                    for k in ti.static(range(d)):
                        total += a[row, k, i] * b[k, column, i]
                    c[row, column, i] = total

        return work(kernel, c)

    def matmul(self, **matrices: Array) -> Work:
        a, b, c = fields(*matrices.values(), np.zeros_like(matrices["a"]))
        side = a.shape[0]

        @ti.kernel
        def kernel():
            for i in range(side):
                for j in range(side):
                    c[i, j] = 0
                for k in range(side):
                    factor = a[i, k]
                    for j in range(side):
                        c[i, j] = c[i, j] + factor * b[k, j]

        return work(kernel, c)

    def stencil(self, grid: Array) -> Work:
        a, out = fields(grid, np.zeros_like(grid))
        end = len(grid) - 1

        @ti.kernel
        def kernel():
            for z, y in ti.ndrange((1, end), (1, end)):
                for x in range(1, end):
                    around = a[z, y, x - 1] + a[z, y, x + 1] + a[z, y - 1, x]
                    around += a[z, y + 1, x] + a[z - 1, y, x] + a[z + 1, y, x]
                    own = suite.OWN_WEIGHT * a[z, y, x]
                    out[z, y, x] = own + suite.NEIGHBOUR_WEIGHT * around

        return work(kernel, out)

    def nested_copy(self, source: Array, source_layout: int, dest_layout: int) -> Work:
        count = len(source) // 3
        numbers, dest = fields(source, np.zeros_like(source))
        source_block, source_item, source_field = suite.strides(source_layout, count)
        dest_block, dest_item, dest_field = suite.strides(dest_layout, count)

        @ti.kernel
        def kernel():
            for block in range(count // BLOCK):
                read, write = block * source_block, block * dest_block
                for field, item in ti.static(ti.ndrange(3, BLOCK)):
                    value = numbers[read + item * source_item + field * source_field]
                    dest[write + item * dest_item + field * dest_field] = value

        return work(kernel, dest)

    def rowsum(self, **columns: Array) -> Work:
        zeros = np.zeros(len(columns["offsets"]) - 1, "f4")
        offsets, values, sums = fields(*columns.values(), zeros)

        @ti.kernel
        def kernel():
            for i in sums:
                total = 0.0
                for k in range(offsets[i], offsets[i + 1]):
                    total += values[k]
                sums[i] = total

        return work(kernel, sums)

    def dimuon(self, **columns: Array) -> Work:
        offsets, pt, eta, phi, charge, out = fields(
            *columns.values(), np.zeros(1, "i4")
        )

        @ti.kernel
        def kernel():
            total = 0
            for i in range(offsets.shape[0] - 1):
                pairs = 0
                for a in range(offsets[i], offsets[i + 1]):
                    for b in range(a + 1, offsets[i + 1]):
                        if charge[a] != charge[b]:
                            growth = ti.exp(eta[a] - eta[b])
                            apart = (growth + 1 / growth) / 2 - ti.cos(phi[a] - phi[b])
                            mass = ti.sqrt(2 * pt[a] * pt[b] * apart)
                            if suite.LIGHTEST < mass < suite.HEAVIEST:
                                pairs += 1
                total += pairs
            out[0] = total

        return work(kernel, out)

    def spmv(self, **columns: Array) -> Work:
        offsets, col, value, x, y = fields(
            *columns.values(), np.zeros_like(columns["x"])
        )

        @ti.kernel
        def kernel():
            for i in y:
                total = ti.f64(0.0)
                for k in range(offsets[i], offsets[i + 1]):
                    total += value[k] * x[col[k]]
                y[i] = total

        return work(kernel, y)

    def polygons(self, **columns: Array) -> Work:
        count = len(columns["regions"]) - 1
        zeros = np.zeros((count, 2))
        regions, polygons, rings, x, y, out = fields(*columns.values(), zeros)

        @ti.kernel
        def kernel():
            for i in range(count):
                cross, length = ti.f64(0.0), ti.f64(0.0)
                for polygon in range(regions[i], regions[i + 1]):
                    for ring in range(polygons[polygon], polygons[polygon + 1]):
                        for k in range(rings[ring], rings[ring + 1] - 1):
                            dx, dy = x[k + 1] - x[k], y[k + 1] - y[k]
                            cross += x[k] * y[k + 1] - x[k + 1] * y[k]
                            length += ti.sqrt(dx * dx + dy * dy)
                out[i, 0], out[i, 1] = abs(cross) / 2, length

        return work(kernel, out)


default = Suite()
