"""The algorithms in NumPy, and in Awkward for jagged data. Both use one thread.

bench/groups/algorithms.cpp asks for a case by its name, with underscores for its
hyphens and one more at the end. Results go into existing arrays where NumPy allows.
"""

from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray
from work import Work

Array = NDArray[Any]

KEYS = BINS = COLUMNS = 100


def map_(a: Array, b: Array, c: Array, **_: Array) -> Work:
    out = np.empty_like(a)
    return Work(lambda: np.add(np.multiply(a, b, out=out), c, out=out))


def sum_(a: Array, **_: Array) -> Work:
    return Work(a.sum)


def sum_fused_(a: Array, b: Array, c: Array, **_: Array) -> Work:
    return Work(lambda: a @ b + c.sum())


def sum_math_(a: Array, b: Array, **_: Array) -> Work:
    return Work(lambda: np.exp(-a * a) @ np.sqrt(b))


def sum_columns_(a: Array, **_: Array) -> Work:
    grid = a.reshape(-1, COLUMNS)
    return Work(lambda: grid.sum(axis=0))


def min_(a: Array, **_: Array) -> Work:
    return Work(a.min)


def argmin_(a: Array, **_: Array) -> Work:
    return Work(a.argmin)


def count_(a: Array, **_: Array) -> Work:
    return Work(lambda: np.count_nonzero(a < 0.5))


def any_(a: Array, **_: Array) -> Work:
    return Work(lambda: (a > 1).any())


def reduce_records_(spans: Array, **_: Array) -> Work:
    low, high = spans["low"], spans["high"]
    return Work(lambda: high.max() - low.min())


def scan_(a: Array, **_: Array) -> Work:
    out = np.empty_like(a)
    return Work(lambda: a.cumsum(out=out))


def scan_exclusive_(keys: Array, **_: Array) -> Work:
    out = np.zeros_like(keys)
    return Work(lambda: keys[:-1].cumsum(dtype=keys.dtype, out=out[1:]), lambda: out)


def filter_(a: Array, **_: Array) -> Work:
    return Work(lambda: a.compress(a < 0.5))


def of_tracks(run: Any) -> Work:
    return Work(run, lambda: run()["id"])


def filter_records_(tracks: Array, **_: Array) -> Work:
    return of_tracks(lambda: tracks.compress(tracks["pt"] < 0.5))


def sort_(a: Array, **_: Array) -> Work:
    return Work(lambda: np.sort(a, kind="stable"))


def sort_records_(tracks: Array, **_: Array) -> Work:
    return of_tracks(lambda: tracks.take(tracks["pt"].argsort(kind="stable")))


def argsort_(a: Array, **_: Array) -> Work:
    return Work(lambda: a.argsort(kind="stable"))


def of_rows(run: Any, field: str | None = None) -> Work:
    def items() -> Any:
        return ak.to_numpy(ak.ravel(run()[field] if field else run()))

    return Work(run, items)


def group_by_(tracks: Array, **_: Array) -> Work:
    def run() -> Any:
        # NumPy sorts narrow integers by radix.
        keys = (tracks["id"] % KEYS).astype(np.uint8)
        return ak.unflatten(tracks.take(keys.argsort(kind="stable")), np.bincount(keys))

    return of_rows(run, "id")


def histogram_(a: Array, **_: Array) -> Work:
    return Work(lambda: np.histogram(a, BINS, (0, 1))[0])


def histogram_weighted_(a: Array, b: Array, **_: Array) -> Work:
    return Work(lambda: np.histogram(a, BINS, (0, 1), weights=b)[0])


def reverse_(a: Array, **_: Array) -> Work:
    out = np.empty_like(a)
    return Work(lambda: np.copyto(out, a[::-1]), lambda: out)


def gather_(a: Array, order: Array, **_: Array) -> Work:
    return Work(lambda: a.take(order))


def scatter_(a: Array, order: Array, **_: Array) -> Work:
    out = np.empty_like(a)

    def run() -> None:
        out[order] = a

    return Work(run, lambda: out)


def unflatten_(a: Array, lengths: Array, **_: Array) -> Work:
    def run() -> Any:
        return ak.unflatten(a, lengths)

    return Work(run, lambda: ak.count(run(), axis=None))


def random_(a: Array, **_: Array) -> Work:
    out, generator = np.empty_like(a), np.random.default_rng(0)
    return Work(lambda: generator.random(dtype=np.float32, out=out))


def row_broadcast_(a: Array, lengths: Array, per_row: Array, **_: Array) -> Work:
    rows, factors = ak.unflatten(a, lengths), ak.Array(per_row)
    return of_rows(lambda: rows * factors)


def row_sum_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: ak.sum(rows, axis=1))


def row_max_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: ak.max(rows, axis=1, mask_identity=False))


def row_argmax_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: ak.argmax(rows, axis=1, mask_identity=False))


def row_filter_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: rows[rows < 0.5])


def row_sort_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: ak.sort(rows, stable=True))


def row_reverse_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: rows[:, ::-1])


def row_pairs_(a: Array, lengths: Array, **_: Array) -> Work:
    rows = ak.unflatten(a, lengths)
    return of_rows(lambda: ak.combinations(rows, 2), "1")
