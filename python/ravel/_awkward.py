"""Awkward's arrays as Ravel's. They are immutable, so kernels only read them."""

import weakref
from typing import Any

import numpy as np

from ravel import _core

# By the id of a living layout. A copy is never kept, since the NumPy array behind a layout can still change.
_views: dict[int, _core.Array] = {}


def adopt(layout: Any) -> _core.Array:
    array = _views.get(id(layout))
    if array is None:
        conversion = _Conversion()
        array = _core.to_array(conversion.convert(layout))
        if not conversion.has_copied:
            _views[id(layout)] = array
            weakref.finalize(layout, _views.pop, id(layout))
    return array


def read_only(data: Any) -> np.ndarray:
    view = np.asarray(data).view()
    view.flags.writeable = False
    return view


class _Conversion:
    def __init__(self) -> None:
        self.has_copied = False

    def convert(self, node: Any) -> _core.Array | np.ndarray:
        from awkward import contents

        if node.parameter("__array__") is None:
            if isinstance(node, contents.NumpyArray) and _is_evenly_rising(node.data):
                return read_only(node.data)
            if (
                isinstance(node, contents.ListOffsetArray)
                and node.offsets.dtype.kind == "i"
            ):
                return _core.lists(
                    read_only(node.offsets.data), self.convert(node.content)
                )
            if (
                isinstance(node, contents.RecordArray)
                and node.fields
                and not node.is_tuple
            ):
                return _core.zip(
                    {name: self.convert(node.content(name)) for name in node.fields}
                )
            if isinstance(node, contents.UnmaskedArray):
                return self.convert(node.content)
        return self.through_arrow(node)

    def through_arrow(self, node: Any) -> _core.Array:
        import awkward

        arrow = awkward.to_arrow(node, extensionarray=False)
        own = {
            np.asarray(each).ctypes.data
            for each in awkward.to_buffers(node)[2].values()
        }
        self.has_copied |= any(
            each and each.address not in own for each in arrow.buffers()
        )
        return _core.from_arrow_array(*arrow.__arrow_c_array__())


def _is_evenly_rising(data: Any) -> bool:
    """Whether it can be a column as it is."""
    values = np.asarray(data)
    return values.flags.c_contiguous or (
        values.ndim == 1 and values.strides[0] >= values.itemsize
    )
