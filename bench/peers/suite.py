"""What the peers of the suite share. The constants are those of bench/suite/data.h."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

SOFTENING = 0.01
STEPS = 256
RATE, VOLATILITY, SQRT_HALF = 0.02, 0.3, 0.70710678
DRIFT = RATE + VOLATILITY**2 / 2
OWN_WEIGHT, NEIGHBOUR_WEIGHT = 0.4, 0.1
LIGHTEST, HEAVIEST = 60.0, 120.0
AOS, SOA, AOSOA = range(3)
BLOCK = 8


def flat(*parts: ArrayLike) -> Array:
    """All the numbers in a row, as ravel-bench compares them."""
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float64)


def as_floats(particles: Array) -> Array:
    """The records as rows of eight words, of which the first three are the position."""
    return particles.view(np.float32).reshape(-1, 8)


def strides(layout: int, count: int) -> tuple[int, int, int]:
    """The steps of nested-copy for a block, an item within it, and a field."""
    return {
        AOS: (3 * BLOCK, 3, 1),
        SOA: (BLOCK, 1, count),
        AOSOA: (3 * BLOCK, 1, BLOCK),
    }[layout]
