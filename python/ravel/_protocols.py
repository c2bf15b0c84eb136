"""Asks other libraries for their arrays, in whichever way they offer them."""

import sys
from typing import Any

import numpy as np

from ravel import _awkward, _core
from ravel._numpy import read_only

_DLPACK_CUDA = (2, 13)  # device and managed memory


def asarray(value: object, *, writable: bool = False) -> _core.Array:
    """Any kind of array as Ravel's, over the same memory.

    `writable` vouches for a tensor whose library is older than DLPack 1.0, and so cannot say.
    """
    if (
        writable
        and hasattr(value, "__dlpack__")
        and not isinstance(value, (np.ndarray, _core.Array))
    ):
        return _from_dlpack(value, writable=True)
    return _core.to_array(value)


def chunks(value: object) -> list[_core.Array]:
    """The chunks of an Arrow table, column or reader, each over its own memory. Any other array is one chunk."""
    if hasattr(value, "__arrow_c_stream__"):
        return _core.from_arrow_stream(value.__arrow_c_stream__())
    return [asarray(value)]


def adopt(value: Any) -> _core.Array | np.ndarray | None:
    """For values that are neither NumPy's nor Ravel's. What may be a copy is read-only, so that no write is lost."""
    awkward = sys.modules.get("awkward")
    if awkward and isinstance(value, awkward.Array):
        return _awkward.adopt(value.layout)
    if hasattr(value, "__arrow_c_array__"):
        return _core.from_arrow_array(*value.__arrow_c_array__())
    if hasattr(value, "__arrow_c_stream__"):
        parts = chunks(value)
        return parts[0] if len(parts) == 1 else _core.read_only_join(parts)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value, writable=False)
    if isinstance(value, (list, range)) or hasattr(value, "__array__"):
        return read_only(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return None


def _from_dlpack(value: Any, writable: bool) -> _core.Array:
    memory, ordinal = value.__dlpack_device__()
    stream = {"stream": _core.cuda(ordinal).stream} if memory in _DLPACK_CUDA else {}
    try:
        capsule = value.__dlpack__(max_version=(1, 0), **stream)
    except TypeError:  # the protocol's sign of a producer from before 1.0
        capsule = value.__dlpack__(**stream)
    return _core.from_dlpack(capsule, writable)
