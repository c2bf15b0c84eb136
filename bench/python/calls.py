"""Times calls from Python beside Numba's, in turns, and prints a table."""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numba
import numpy as np
import pyarrow as pa

import ravel

KERNELS = ravel.Module("""
kernel scale(a, k) { parallel i in 0..len(a) { a[i] *= k } }
kernel push(p, dt) {
  parallel i in 0..len(p) { p[i].x += dt * p[i].vx; p[i].y += dt * p[i].vy }
}
kernel push_columns(p, dt) {
  parallel i in 0..len(p.x) { p.x[i] += dt * p.vx[i]; p.y[i] += dt * p.vy[i] }
}
kernel lengths(rows, out) {
  parallel i in 0..len(rows) {
    var total = 0.0
    parallel j in 0..len(rows[i]) reduce(total: +) {
      total += sqrt(rows[i][j].x * rows[i][j].x + rows[i][j].y * rows[i][j].y)
    }
    out[i] = total
  }
}
""")
FIELDS = ("x", "y", "vx", "vy")


def scale(a: Any, k: Any) -> None:
    for i in range(len(a)):
        a[i] *= k


def push(p: Any, dt: Any) -> None:
    for i in range(len(p)):
        p[i].x += dt * p[i].vx
        p[i].y += dt * p[i].vy


def push_columns(p: Any, dt: Any) -> None:
    x, y, vx, vy = p
    for i in range(len(x)):
        x[i] += dt * vx[i]
        y[i] += dt * vy[i]


def lengths(rows: Any, out: Any) -> None:
    for i, row in enumerate(rows):
        total = 0.0
        for p in row:
            total += np.sqrt(p.x * p.x + p.y * p.y)
        out[i] = total


@dataclass
class Case:
    name: str
    peer: Callable[[Any, Any], None]
    ours: tuple[Any, Any]
    theirs: tuple[Any, Any]


def cases(count: int) -> list[Case]:
    random = np.random.default_rng(count)
    numbers = random.random(count)
    records = np.ones(count, [(name, "f8") for name in FIELDS])
    columns = {name: random.random(count) for name in FIELDS}
    counts = random.poisson(8, max(count // 8, 2))
    points = {name: random.random(counts.sum()) for name in "xy"}
    rows = ak.unflatten(ak.zip(points), counts)
    picked = rows[np.arange(len(rows)) % 2 == 0]
    arrow = pa.array(ravel.asarray(rows))
    out = np.zeros(len(rows))
    return [
        Case("NumPy", scale, (numbers, 1.0), (numbers, 1.0)),
        Case("NumPy, structured", push, (records, 0.5), (records, 0.5)),
        Case("dict of 4", push_columns, (columns, 0.5), (tuple(columns.values()), 0.5)),
        Case("Awkward", lengths, (rows, out), (rows, out)),
        Case("Awkward, after a mask", lengths, (picked, out), (picked, out)),
        Case("pyarrow", lengths, (arrow, out), (rows, out)),
    ]


def in_turns(calls: list[tuple[Any, tuple[Any, Any]]], number: int) -> list[float]:
    """The median seconds of each call."""
    timers = [
        timeit.Timer("f(a, b)", globals={"f": f, "a": a, "b": b}) for f, (a, b) in calls
    ]
    rounds = [[timer.timeit(number) / number for timer in timers] for _ in range(22)]
    return [statistics.median(each[1:]) for each in zip(*rounds, strict=True)]


def main() -> None:
    # Numba has one thread here, and Ravel's only shows on large inputs.
    one_thread = ravel.cpu(threads=1)
    print("| Argument | Items | Ravel, µs | Numba, µs | Speed | Ravel from C++, µs |")
    print("|---|--:|--:|--:|--:|--:|")
    for count, number in ((4, 300), (1000, 300), (4_000_000, 1)):
        for case in cases(count):
            kernel = KERNELS.kernel(case.peer.__name__)
            large = lambda a, b, kernel=kernel: kernel(a, b, device=one_thread)
            peers = [numba.njit(case.peer, fastmath=each) for each in (False, True)]
            ours, *theirs = in_turns(
                [
                    (large if number == 1 else kernel, case.ours),
                    *((peer, case.theirs) for peer in peers),
                ],
                number,
            )
            native = kernel.benchmark(*case.ours, device=one_thread, seconds=0.1)
            times = (f"{1e6 * each:,.2f}" for each in (ours, min(theirs)))
            print(
                f"| {case.name} | {count:,} | {' | '.join(times)}"
                f" | {min(theirs) / ours:.2f}x | {1e6 * native.median:,.2f} |"
            )


if __name__ == "__main__":
    main()
