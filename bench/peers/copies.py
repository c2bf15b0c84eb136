"""NumPy's ways to do the work of the group `copies`. Each result is the end of what was written."""

import numpy as np
from numpy.typing import NDArray
from work import Work

BLOCK = 16
CHECKED = 16

Numbers = NDArray[np.generic]


def numbers(count: int) -> Numbers:
    return np.arange(count, dtype=np.int32) % 127


def relayout(count: int, is_mixed: bool, source: int, target: int) -> Work:
    """The layouts are 0 for structs, 1 for columns and 2 for blocks."""
    kinds = ["f8", "f8", "f8", "f4", "i4"] if is_mixed else ["f4"] * 7

    def fields(layout: int) -> list[Numbers]:
        if layout == 1:
            return [np.zeros(count, kind) for kind in kinds]
        shape = (BLOCK,) if layout == 2 else ()
        whole = np.zeros(
            count // BLOCK if layout == 2 else count,
            [(f"f{k}", kind, shape) for k, kind in enumerate(kinds)],
        )
        return [whole[f"f{k}"] for k in range(len(kinds))]

    shape = (-1, BLOCK) if 2 in (source, target) else (-1,)
    pairs = [
        (given.reshape(shape), placed.reshape(shape))
        for given, placed in zip(fields(source), fields(target), strict=True)
    ]
    for given, placed in pairs:
        given[...] = numbers(count).reshape(shape)
        placed[...] = 0

    def run() -> None:
        for given, placed in pairs:
            placed[...] = given

    return Work(run, lambda: pairs[-1][1].ravel()[-CHECKED:].astype(np.float64))


def box(
    counts: NDArray[np.int64], size: int, ghosts: int, transposes: bool, swaps: bool
) -> Work:
    held = tuple(counts + 2 * ghosts)
    kind = np.dtype(f"f{size}")
    given = (
        numbers(int(np.prod(held)))
        .astype(kind)
        .reshape(held)[tuple(slice(ghosts, ghosts + n) for n in counts)]
    )
    placed = np.ones(
        tuple(counts),
        kind.newbyteorder() if swaps else kind,
        "F" if transposes else "C",
    )

    def run() -> None:
        placed[...] = given

    return Work(run, lambda: placed.ravel("K")[-CHECKED:].astype(np.float64))
