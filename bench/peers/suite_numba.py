"""The suite in Numba. Offsets are unsigned, which saves the test for negative indices."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import awkward as ak
import numba
import numpy as np
import suite
from numba import prange
from numpy import float32 as f32
from suite import BLOCK, HEAVIEST, LIGHTEST, STEPS, Array, as_floats, flat
from work import Work, threads

SOFTENING, SQRT_HALF = f32(suite.SOFTENING), f32(suite.SQRT_HALF)
RATE, VOLATILITY, DRIFT = f32(suite.RATE), f32(suite.VOLATILITY), f32(suite.DRIFT)
OWN_WEIGHT, NEIGHBOUR_WEIGHT = f32(suite.OWN_WEIGHT), f32(suite.NEIGHBOUR_WEIGHT)
HALF, ONE, TWO = f32(0.5), f32(1), f32(2)


def empty_caches() -> None:
    """Numba keeps no cache unless it is asked to."""


def unsigned(indices: Array) -> Array:
    return indices.view(np.uint32)


@dataclass(frozen=True)
class Suite:
    """The workloads on NumPy arrays."""

    fastmath: bool

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """A call of the kernel, which compiles it the first time."""
        jit = numba.njit(
            parallel=threads() > 1, fastmath=self.fastmath, error_model="numpy"
        )
        return partial(jit(kernel), *arguments)

    def push_aos(self, particles: Array, dt: float) -> Work:
        def kernel(particles: Array, dt: f32) -> None:
            for i in prange(len(particles)):
                p = particles[i]
                p.x += dt * p.vx
                p.y += dt * p.vy
                p.z += dt * p.vz

        floats = [(name, "f4") for name in ("x", "y", "z", "vx", "vy", "vz", "mass")]
        records = particles.view(np.dtype([*floats, ("id", "i4")], align=True))
        run = self.bind(kernel, records, f32(dt))
        return Work(run, lambda: flat(as_floats(particles)[:, :3]))

    def push_soa(
        self, x: Array, y: Array, z: Array, vx: Array, vy: Array, vz: Array, dt: float
    ) -> Work:
        def kernel(
            x: Array, y: Array, z: Array, vx: Array, vy: Array, vz: Array, dt: f32
        ) -> None:
            for i in prange(len(x)):
                x[i] += dt * vx[i]
                y[i] += dt * vy[i]
                z[i] += dt * vz[i]

        run = self.bind(kernel, x, y, z, vx, vy, vz, f32(dt))
        return Work(run, lambda: flat(x, y, z))

    def nbody(self, x: Array, y: Array, z: Array, mass: Array) -> Work:
        def kernel(x: Array, y: Array, z: Array, mass: Array, acc: Array) -> None:
            for i in prange(len(x)):
                ax = ay = az = f32(0)
                for j in range(len(x)):
                    dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                    inverse = ONE / np.sqrt(dx * dx + dy * dy + dz * dz + SOFTENING)
                    pull = mass[j] * inverse * inverse * inverse
                    ax += dx * pull
                    ay += dy * pull
                    az += dz * pull
                acc[0, i], acc[1, i], acc[2, i] = ax, ay, az

        acc = np.zeros((3, len(x)), f32)
        return Work(self.bind(kernel, x, y, z, mass, acc), lambda: flat(acc))

    def mandelbrot(self, side: int) -> Work:
        def kernel(counts: Array) -> None:
            pixel = f32(3) / f32(len(counts))
            for row in prange(counts.shape[0]):
                for column in range(counts.shape[1]):
                    cx, cy = f32(column) * pixel - TWO, f32(row) * pixel - f32(1.5)
                    x = y = f32(0)
                    steps = 0
                    while steps < STEPS and x * x + y * y <= f32(4):
                        x, y = x * x - y * y + cx, TWO * x * y + cy
                        steps += 1
                    counts[row, column] = steps

        counts = np.zeros((side, side), np.int32)
        return Work(self.bind(kernel, counts), lambda: flat(counts))

    def blackscholes(self, spot: Array, strike: Array, years: Array) -> Work:
        def kernel(
            spot: Array, strike: Array, years: Array, call: Array, put: Array
        ) -> None:
            for i in prange(len(spot)):
                deviation = VOLATILITY * np.sqrt(years[i])
                d1 = (np.log(spot[i] / strike[i]) + DRIFT * years[i]) / deviation
                n1 = HALF + HALF * math.erf(d1 * SQRT_HALF)
                n2 = HALF + HALF * math.erf((d1 - deviation) * SQRT_HALF)
                discounted = strike[i] * np.exp(-RATE * years[i])
                price = spot[i] * n1 - discounted * n2
                call[i], put[i] = price, price - spot[i] + discounted

        call, put = np.zeros_like(spot), np.zeros_like(spot)
        run = self.bind(kernel, spot, strike, years, call, put)
        return Work(run, lambda: flat(call, put))

    def bounds(self, x: Array, y: Array, z: Array) -> Work:
        def kernel(x: Array, y: Array, z: Array) -> tuple[f32, ...]:
            x_lo, y_lo, z_lo = x[0], y[0], z[0]
            x_hi, y_hi, z_hi = x[0], y[0], z[0]
            x_sum = y_sum = z_sum = f32(0)
            for i in prange(len(x)):
                x_lo = min(x_lo, x[i])
                y_lo = min(y_lo, y[i])
                z_lo = min(z_lo, z[i])
                x_hi = max(x_hi, x[i])
                y_hi = max(y_hi, y[i])
                z_hi = max(z_hi, z[i])
                x_sum += x[i]
                y_sum += y[i]
                z_sum += z[i]
            return x_lo, y_lo, z_lo, x_hi, y_hi, z_hi, x_sum, y_sum, z_sum

        run = self.bind(kernel, x, y, z)
        return Work(run, lambda: flat(run()))

    def smallmat(self, a: Array, b: Array) -> Work:
        d = len(a)

        def kernel(a: Array, b: Array, c: Array) -> None:
            for i in prange(c.shape[2]):
                for row in range(d):
                    for column in range(d):
                        total = f32(0)
                        for k in range(d):
                            total += a[row, k, i] * b[k, column, i]
                        c[row, column, i] = total

        c = np.zeros_like(a)
        return Work(self.bind(kernel, a, b, c), lambda: flat(c))

    def matmul(self, a: Array, b: Array) -> Work:
        def kernel(a: Array, b: Array, c: Array) -> None:
            for i in prange(len(a)):
                for j in range(c.shape[1]):
                    c[i, j] = 0
                for k in range(len(b)):
                    factor = a[i, k]
                    for j in range(c.shape[1]):
                        c[i, j] += factor * b[k, j]

        c = np.zeros_like(a)
        return Work(self.bind(kernel, a, b, c), lambda: flat(c))

    def stencil(self, grid: Array) -> Work:
        def kernel(a: Array, out: Array) -> None:
            inner = len(a) - 2
            for plane in prange(inner):
                z = np.int64(plane) + 1
                for y in range(1, inner + 1):
                    for left in range(inner):
                        x = left + 1
                        around = a[z, y, left] + a[z, y, left + 2]
                        around += a[z, y - 1, x] + a[z, y + 1, x]
                        around += a[z - 1, y, x] + a[z + 1, y, x]
                        out[z, y, x] = (
                            OWN_WEIGHT * a[z, y, x] + NEIGHBOUR_WEIGHT * around
                        )

        out = np.zeros_like(grid)
        return Work(self.bind(kernel, grid, out), lambda: flat(out))

    def nested_copy(self, source: Array, source_layout: int, dest_layout: int) -> Work:
        count = len(source) // 3
        source_block, source_item, source_field = suite.strides(source_layout, count)
        dest_block, dest_item, dest_field = suite.strides(dest_layout, count)

        def kernel(source: Array, dest: Array) -> None:
            for block in prange(count // BLOCK):
                read = np.int64(block) * source_block
                write = np.int64(block) * dest_block
                for field in range(3):
                    for item in range(BLOCK):
                        at = np.uint64(read + item * source_item + field * source_field)
                        to = np.uint64(write + item * dest_item + field * dest_field)
                        dest[to] = source[at]

        dest = np.zeros_like(source)
        return Work(self.bind(kernel, source, dest), lambda: dest)

    def rowsum(self, offsets: Array, values: Array) -> Work:
        def kernel(offsets: Array, values: Array, sums: Array) -> None:
            for i in prange(len(sums)):
                total = f32(0)
                for k in range(offsets[i], offsets[i + 1]):
                    total += values[np.uint64(k)]
                sums[i] = total

        sums = np.zeros(len(offsets) - 1, f32)
        run = self.bind(kernel, unsigned(offsets), values, sums)
        return Work(run, lambda: flat(sums))

    def dimuon(
        self, offsets: Array, pt: Array, eta: Array, phi: Array, charge: Array
    ) -> Work:
        def kernel(
            offsets: Array, pt: Array, eta: Array, phi: Array, charge: Array
        ) -> float:
            pairs = 0
            for i in prange(len(offsets) - 1):
                for a in range(offsets[i], offsets[i + 1]):
                    for b in range(a + 1, offsets[i + 1]):
                        if charge[a] != charge[b]:
                            apart = np.cosh(eta[a] - eta[b]) - np.cos(phi[a] - phi[b])
                            mass = np.sqrt(TWO * pt[a] * pt[b] * apart)
                            pairs += (mass > LIGHTEST) & (mass < HEAVIEST)
            return float(pairs)

        return Work(self.bind(kernel, unsigned(offsets), pt, eta, phi, charge))

    def spmv(self, offsets: Array, col: Array, value: Array, x: Array) -> Work:
        def kernel(
            offsets: Array, col: Array, value: Array, x: Array, y: Array
        ) -> None:
            for i in prange(len(y)):
                total = 0.0
                for k in range(offsets[i], offsets[i + 1]):
                    total += value[np.uint64(k)] * x[col[np.uint64(k)]]
                y[i] = total

        y = np.zeros_like(x)
        run = self.bind(kernel, unsigned(offsets), unsigned(col), value, x, y)
        return Work(run, lambda: y)

    def polygons(
        self, regions: Array, polygons: Array, rings: Array, x: Array, y: Array
    ) -> Work:
        def kernel(
            regions: Array,
            polygons: Array,
            rings: Array,
            x: Array,
            y: Array,
            out: Array,
        ) -> None:
            for i in prange(len(out)):
                cross = length = 0.0
                for polygon in range(regions[i], regions[i + 1]):
                    for ring in range(polygons[polygon], polygons[polygon + 1]):
                        for k in range(rings[ring], rings[ring + 1] - 1):
                            a, b = np.uint64(k), np.uint64(k + 1)
                            cross += x[a] * y[b] - x[b] * y[a]
                            length += np.sqrt((x[b] - x[a]) ** 2 + (y[b] - y[a]) ** 2)
                out[i, 0], out[i, 1] = abs(cross) / 2, length

        out = np.zeros((len(regions) - 1, 2))
        offsets = map(unsigned, (regions, polygons, rings))
        return Work(self.bind(kernel, *offsets, x, y, out), lambda: flat(out))


def jagged(*levels: Array, **columns: Array) -> Any:
    """Records under levels of lists, the outermost first."""
    layout = ak.zip(columns).layout
    for offsets in reversed(levels):
        layout = ak.contents.ListOffsetArray(ak.index.Index32(offsets), layout)
    return ak.Array(layout)


class AwkwardSuite(Suite):
    """The workloads with jagged records, on Awkward arrays."""

    def dimuon(
        self, offsets: Array, pt: Array, eta: Array, phi: Array, charge: Array
    ) -> Work:
        def kernel(events: Any) -> float:
            pairs = 0
            for i in prange(len(events)):
                muons = events[np.int64(i)]
                for j in range(len(muons)):
                    for k in range(j + 1, len(muons)):
                        a, b = muons[j], muons[k]
                        if a.charge != b.charge:
                            apart = np.cosh(a.eta - b.eta) - np.cos(a.phi - b.phi)
                            mass = np.sqrt(TWO * a.pt * b.pt * apart)
                            pairs += (mass > LIGHTEST) & (mass < HEAVIEST)
            return float(pairs)

        events = jagged(offsets, pt=pt, eta=eta, phi=phi, charge=charge)
        return Work(self.bind(kernel, events))

    def spmv(self, offsets: Array, col: Array, value: Array, x: Array) -> Work:
        def kernel(rows: Any, x: Array, y: Array) -> None:
            for i in prange(len(y)):
                total = 0.0
                for entry in rows[np.int64(i)]:
                    total += entry.value * x[entry.col]
                y[i] = total

        rows, y = jagged(offsets, col=unsigned(col), value=value), np.zeros_like(x)
        return Work(self.bind(kernel, rows, x, y), lambda: y)

    def polygons(
        self, regions: Array, polygons: Array, rings: Array, x: Array, y: Array
    ) -> Work:
        def kernel(shapes: Any, out: Array) -> None:
            for i in prange(len(out)):
                cross = length = 0.0
                for polygon in shapes[np.int64(i)]:
                    for ring in polygon:
                        for k in range(len(ring) - 1):
                            a, b = ring[k], ring[k + 1]
                            cross += a.x * b.y - b.x * a.y
                            length += np.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2)
                out[i, 0], out[i, 1] = abs(cross) / 2, length

        shapes = jagged(regions, polygons, rings, x=x, y=y)
        out = np.zeros((len(regions) - 1, 2))
        return Work(self.bind(kernel, shapes, out), lambda: flat(out))


default, fast_math, awkward = Suite(False), Suite(True), AwkwardSuite(True)
