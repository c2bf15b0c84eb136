"""What a peer's function gives to ravel-bench, and what it is told about the run."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Work:
    """One contender, with its data in place."""

    run: Callable[[], object]
    """Does the work once, and waits for it."""
    result: Callable[[], ArrayLike] | None = None
    """What is checked after the first run, if that is not what `run` returns."""
    prepare: Callable[[], object] | None = None
    """Comes before each run, and is not timed."""
    note: str = ""
    """What a reader must know to compare it, such as another layout."""


def threads() -> int:
    """How many threads this process may use."""
    return int(os.environ["OMP_NUM_THREADS"])
