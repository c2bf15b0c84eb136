"""Awkward's arrays as Ravel's. They are immutable, so kernels only read them."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ravel import _core
from ravel._numpy import read_only

# A view, or a function that copies. Copies are not kept, since the NumPy arrays behind
# a layout can still change.
_Plan = _core.Array | Callable[[], _core.Array]

_plans: dict[int, _Plan] = {}  # by the id of a living layout


def adopt(layout: Any) -> _core.Array:
    plan = _plans.get(id(layout))
    if plan is None:
        # A plan must not keep its layout alive, so it is made from a twin.
        plan = _plans[id(layout)] = _plan(layout.copy())
        weakref.finalize(layout, _plans.pop, id(layout), None)
    return _follow(plan)


def _follow(plan: _Plan) -> _core.Array:
    return plan() if callable(plan) else plan


def _combined(make: Callable[..., _core.Array], *parts: _Plan) -> _Plan:
    if any(map(callable, parts)):
        return lambda: make(*map(_follow, parts))
    return make(*parts)


def _while_unchanged(make: Callable[[Any], _Plan], node: Any, *indices: Any) -> _Plan:
    """For a plan that is worked out from indices, which is dearer than comparing them."""
    contents = [np.asarray(each.data).tobytes for each in indices]
    before, plan = [each() for each in contents], make(node)
    return lambda: _follow(
        plan if [each() for each in contents] == before else make(node)
    )


def _plan(node: Any) -> _Plan:
    from awkward import contents

    if node.parameter("__array__") in ("string", "bytestring"):
        return _through_arrow(node)
    match node:
        case contents.NumpyArray():
            return _numbers(node.data)
        case contents.UnmaskedArray():
            return _plan(node.content)
        case contents.RecordArray() if node.fields:
            names = node.fields
            columns = (_plan(node.content(name)) for name in names)
            return _combined(lambda *each: _core.zip(dict(zip(names, each))), *columns)
        case contents.ListOffsetArray() if node.offsets.dtype.kind == "i":
            offsets = _numbers(node.offsets.data)
            return _combined(_core.lists, offsets, _plan(node.content))
        case contents.IndexedArray():
            return _picked(_plan(node.content), node.index.data)
        case contents.ListArray() | contents.ListOffsetArray():
            return _while_unchanged(_scattered_rows, node, node.starts, node.stops)
        case contents.RegularArray():
            size, count = node.size, node.length
            return _combined(
                lambda items: _core.fixed_arrays(items, size, count),
                _plan(node.content),
            )
        case contents.ByteMaskedArray() | contents.BitMaskedArray():
            values = _plan(node.content[: node.length])
            return _combined(_core.options, _presence(node), values)
        case contents.IndexedOptionArray():
            return _while_unchanged(_picked_or_null, node, node.index)
        case contents.EmptyArray():
            return _numbers(np.empty(0))
    return _through_arrow(node)


def _numbers(data: Any) -> _Plan:
    values = read_only(data)
    if values.flags.c_contiguous or (
        values.ndim == 1 and values.strides[0] >= values.itemsize
    ):
        return _core.column(values)
    return lambda: _core.column(read_only(values.copy()))


def _picked(items: _Plan, indices: Any) -> _Plan:
    at = _core.to_array(np.asarray(indices))
    return lambda: _core.read_only_take(_follow(items), at)


def _presence(node: Any) -> _Plan:
    mask, valid_when = np.asarray(node.mask.data).view(np.uint8), node.valid_when
    if hasattr(node, "lsb_order"):
        order: Any = "little" if node.lsb_order else "big"
        count = node.length
        return lambda: _flags(
            np.unpackbits(mask, count=count, bitorder=order) == valid_when
        )
    if valid_when and mask.max(initial=0) <= 1:
        return _flags(mask.view(bool))
    return lambda: _flags((mask != 0) == valid_when)


def _flags(flags: np.ndarray) -> _core.Array:
    return _follow(_numbers(flags))


def _picked_or_null(node: Any) -> _Plan:
    indices = np.asarray(node.index.data)
    items = _plan(node.content)
    if node.content.length == 0:  # a null takes item 0, so there must be one
        items = _core.read_only_zero(_follow(items))
    values = _picked(items, np.maximum(indices, 0))
    return _combined(_core.options, _flags(indices >= 0), values)


def _scattered_rows(node: Any) -> _Plan:
    starts = np.asarray(node.starts.data, np.int64)
    counts = np.asarray(node.stops.data, np.int64)[: len(starts)] - starts
    offsets = np.concatenate([[0], np.cumsum(counts)])
    indices = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
    items = _picked(_plan(node.content), indices)
    return _combined(_core.lists, _numbers(offsets), items)


def _through_arrow(node: Any) -> _Plan:
    import awkward

    def convert() -> Any:
        return awkward.to_arrow(node, extensionarray=False)

    def view(arrow: Any) -> _core.Array:
        return _core.from_arrow_array(*arrow.__arrow_c_array__())

    arrow = convert()
    buffers = awkward.to_buffers(node)[2].values()
    own = {np.asarray(each).ctypes.data for each in buffers}
    if all(each.address in own for each in arrow.buffers() if each):
        return view(arrow)
    return lambda: view(convert())
