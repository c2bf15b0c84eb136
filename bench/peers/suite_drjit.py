"""The suite in Dr.Jit, on its LLVM back end, whose default is fast math."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import drjit as dr
import numpy as np
import suite
from drjit.llvm import Array3f, Float, Float64, Int, UInt
from suite import BLOCK, SOA, Array, as_floats, flat
from work import Work, threads

dr.set_thread_count(threads())


def empty_caches() -> None:
    dr.flush_kernel_cache()
    for file in Path(os.environ["DRJIT_CACHE_DIR"]).rglob("*"):
        if file.is_file():
            file.unlink()


def indices(values: Array) -> Any:
    return UInt(values.view(np.uint32))


def fold(begin: Any, end: Any, step: Callable[[Any, Any], Any], initial: Any) -> Any:
    """A loop of `total = step(k, total)` inside the kernel."""
    return dr.while_loop(
        (UInt(begin), initial),
        lambda k, _: k < end,
        lambda k, total: (k + 1, step(k, total)),
        mode="symbolic",
    )[1]


def row_bounds(offsets: Any, row: Any = None) -> tuple[Any, Any]:
    """Where one row, or else each, begins and ends."""
    if row is None:
        row = dr.arange(UInt, len(offsets) - 1)
    return dr.gather(UInt, offsets, row), dr.gather(UInt, offsets, row + 1)


@dataclass(frozen=True)
class Suite:
    """A frozen function is traced once and then replayed."""

    frozen: bool

    def work(
        self,
        kernel: Callable[..., Any],
        *arguments: Any,
        numbers: Callable[[Any], Array] = flat,
    ) -> Work:
        """`numbers` gets what the kernel returned."""
        call = dr.freeze(kernel, auto_opaque=False) if self.frozen else kernel
        latest = [None]

        def run() -> None:
            # The last result goes first, so that its memory is used again.
            latest[0] = None
            latest[0] = call(*arguments)
            dr.eval(latest[0])
            dr.sync_thread()

        return Work(run, lambda: numbers(latest[0]))

    def push_aos(self, particles: Array, dt: float) -> Work:
        def kernel(words: Any, dt: Any) -> Any:
            i = dr.arange(UInt, count)
            p = dr.gather(dr.llvm.ArrayXf, words, i, shape=(8, count))
            for axis in range(3):
                p[axis] += dt * p[3 + axis]
            moved = dr.empty(Float, 8 * count)
            dr.scatter(moved, p, i)
            return moved

        count = len(particles)
        return self.work(
            kernel,
            Float(as_floats(particles).ravel()),
            dr.opaque(Float, dt),
            numbers=lambda words: flat(words.numpy().reshape(-1, 8)[:, :3]),
        )

    def push_soa(
        self, x: Array, y: Array, z: Array, vx: Array, vy: Array, vz: Array, dt: float
    ) -> Work:
        def kernel(pos: Any, vel: Any, dt: Any) -> Any:
            return dr.fma(vel, dt, pos)

        pos, vel = Array3f(x, y, z), Array3f(vx, vy, vz)
        return self.work(kernel, pos, vel, dr.opaque(Float, dt))

    def nbody(self, x: Array, y: Array, z: Array, mass: Array) -> Work:
        def kernel(pos: Any, mass: Any) -> Any:
            def attract(j: Any, acc: Any) -> Any:
                d = dr.gather(Array3f, pos, j) - pos
                inverse = dr.rsqrt(dr.squared_norm(d) + suite.SOFTENING)
                return acc + d * (dr.gather(Float, mass, j) * inverse**3)

            return fold(0, len(x), attract, dr.zeros(Array3f, len(x)))

        return self.work(kernel, Array3f(x, y, z), Float(mass))

    def mandelbrot(self, side: int) -> Work:
        def kernel(pixel: Any) -> Any:
            i = dr.arange(UInt, side * side)
            cx, cy = Float(i % side) * pixel - 2, Float(i // side) * pixel - 1.5
            return dr.while_loop(
                (Float(0), Float(0), dr.zeros(Int, side * side)),
                lambda x, y, steps: (steps < suite.STEPS) & (x * x + y * y <= 4),
                lambda x, y, steps: (x * x - y * y + cx, 2 * x * y + cy, steps + 1),
            )[2]

        return self.work(kernel, dr.opaque(Float, 3 / side))

    def blackscholes(self, spot: Array, strike: Array, years: Array) -> Work:
        def normal(x: Any) -> Any:
            return 0.5 + 0.5 * dr.erf(x * suite.SQRT_HALF)

        def kernel(spot: Any, strike: Any, years: Any) -> Any:
            deviation = suite.VOLATILITY * dr.sqrt(years)
            d1 = (dr.log(spot / strike) + suite.DRIFT * years) / deviation
            discounted = strike * dr.exp(-suite.RATE * years)
            price = spot * normal(d1) - discounted * normal(d1 - deviation)
            return price, price - spot + discounted

        return self.work(kernel, Float(spot), Float(strike), Float(years))

    def bounds(self, x: Array, y: Array, z: Array) -> Work:
        def kernel(*columns: Any) -> Any:
            return [
                reduce(column)
                for reduce in (dr.min, dr.max, dr.sum)
                for column in columns
            ]

        return self.work(kernel, Float(x), Float(y), Float(z))

    def smallmat(self, a: Array, b: Array) -> Work:
        d = len(a)

        def kernel(a: list[Any], b: list[Any]) -> Any:
            return [
                sum(a[row * d + k] * b[k * d + column] for k in range(d))
                for row in range(d)
                for column in range(d)
            ]

        columns = (list(map(Float, m.reshape(d * d, -1))) for m in (a, b))
        return self.work(kernel, *columns)

    def matmul(self, a: Array, b: Array) -> Work:
        side = len(a)

        def kernel(a: Any, b: Any) -> Any:
            at = dr.arange(UInt, side * side)
            row, column = at // side * side, at % side

            def add(k: Any, total: Any) -> Any:
                left = dr.gather(Float, a, row + k)
                return dr.fma(left, dr.gather(Float, b, k * side + column), total)

            return fold(0, side, add, dr.zeros(Float, side * side))

        return self.work(kernel, Float(a.ravel()), Float(b.ravel()))

    def stencil(self, grid: Array) -> Work:
        side, inner = len(grid), len(grid) - 2

        def kernel(cells: Any) -> Any:
            i = dr.arange(UInt, inner**3)
            z, y, x = i // inner**2 + 1, i // inner % inner + 1, i % inner + 1
            at = (z * side + y) * side + x
            around = sum(
                dr.gather(Float, cells, at - step) + dr.gather(Float, cells, at + step)
                for step in (1, side, side * side)
            )
            own = dr.gather(Float, cells, at)
            return suite.OWN_WEIGHT * own + suite.NEIGHBOUR_WEIGHT * around

        work = self.work(
            kernel,
            Float(grid.ravel()),
            numbers=lambda out: flat(np.pad(out.numpy().reshape((inner,) * 3), 1)),
        )
        return Work(work.run, work.result, note="its output has no ghost cells")

    def nested_copy(self, source: Array, source_layout: int, dest_layout: int) -> Work:
        count = len(source) // 3

        def position(layout: int, field: int) -> Any:
            block_step, item_step, field_step = suite.strides(layout, count)
            i = dr.arange(UInt, count)
            return i // BLOCK * block_step + i % BLOCK * item_step + field * field_step

        def kernel(buffers: list[Any], zero: Any) -> Any:
            if source_layout == dest_layout:
                # A plain copy would only share the memory.
                return [buffer + zero for buffer in buffers]
            if source_layout != SOA:
                buffers = [
                    dr.gather(Float64, buffers[0], position(source_layout, field))
                    for field in range(3)
                ]
            if dest_layout == SOA:
                return buffers
            dest = dr.empty(Float64, 3 * count)
            for field, values in enumerate(buffers):
                dr.scatter(dest, values, position(dest_layout, field))
            return dest

        buffers = list(map(Float64, np.split(source, 3 if source_layout == SOA else 1)))
        return self.work(kernel, buffers, dr.opaque(Float64, 0))

    def copy_of_fields(self, source: Array) -> Work:
        def kernel(columns: list[Any], zero: Any) -> Any:
            return [column + zero for column in columns]

        return self.work(kernel, list(map(Float, source)), dr.opaque(Float, 0))

    def rowsum(self, offsets: Array, values: Array) -> Work:
        def kernel(offsets: Any, values: Any) -> Any:
            def add(k: Any, total: Any) -> Any:
                return total + dr.gather(Float, values, k)

            return fold(*row_bounds(offsets), add, Float(0))

        return self.work(kernel, indices(offsets), Float(values))

    def dimuon(
        self, offsets: Array, pt: Array, eta: Array, phi: Array, charge: Array
    ) -> Work:
        def kernel(offsets: Any, *columns: Any) -> Any:
            begin, end = row_bounds(offsets)

            def muon(k: Any) -> list[Any]:
                return [dr.gather(type(column), column, k) for column in columns]

            def pair_with_later(j: Any, pairs: Any) -> Any:
                pt1, eta1, phi1, charge1 = muon(j)

                def count(k: Any, pairs: Any) -> Any:
                    pt2, eta2, phi2, charge2 = muon(k)
                    apart = dr.cosh(eta1 - eta2) - dr.cos(phi1 - phi2)
                    mass = dr.sqrt(2 * pt1 * pt2 * apart)
                    within = (mass > suite.LIGHTEST) & (mass < suite.HEAVIEST)
                    return pairs + UInt(within & (charge1 != charge2))

                return fold(j + 1, end, count, pairs)

            return dr.sum(fold(begin, end, pair_with_later, UInt(0)))

        columns = Float(pt), Float(eta), Float(phi), Int(charge)
        return self.work(kernel, indices(offsets), *columns)

    def spmv(self, offsets: Array, col: Array, value: Array, x: Array) -> Work:
        def kernel(offsets: Any, col: Any, value: Any, x: Any) -> Any:
            def add(k: Any, total: Any) -> Any:
                factor = dr.gather(Float64, x, dr.gather(UInt, col, k))
                return dr.fma(dr.gather(Float64, value, k), factor, total)

            return fold(*row_bounds(offsets), add, Float64(0))

        arguments = indices(offsets), indices(col), Float64(value), Float64(x)
        return self.work(kernel, *arguments)

    def polygons(
        self, regions: Array, polygons: Array, rings: Array, x: Array, y: Array
    ) -> Work:
        def kernel(regions: Any, polygons: Any, rings: Any, x: Any, y: Any) -> Any:
            def add_edge(k: Any, total: Any) -> Any:
                ax, bx = dr.gather(Float64, x, k), dr.gather(Float64, x, k + 1)
                ay, by = dr.gather(Float64, y, k), dr.gather(Float64, y, k + 1)
                length = dr.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
                return total[0] + ax * by - bx * ay, total[1] + length

            def add_ring(ring: Any, total: Any) -> Any:
                begin, end = row_bounds(rings, ring)
                return fold(begin, end - 1, add_edge, total)

            def add_polygon(polygon: Any, total: Any) -> Any:
                return fold(*row_bounds(polygons, polygon), add_ring, total)

            nothing = Float64(0), Float64(0)
            cross, length = fold(*row_bounds(regions), add_polygon, nothing)
            return abs(cross) / 2, length

        return self.work(
            kernel,
            *map(indices, (regions, polygons, rings)),
            Float64(x),
            Float64(y),
            numbers=lambda measures: flat(np.stack(measures, axis=1)),
        )


default, frozen = Suite(False), Suite(True)
