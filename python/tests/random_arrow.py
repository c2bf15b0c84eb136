"""Seeded random Arrow arrays of every type, with nulls, garbage under them, and an offset at every level."""

import decimal
import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

NUMBERS = [
    *(
        pa.from_numpy_dtype(name)
        for name in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    ),
    *(
        pa.date32(),
        pa.time32("s"),
        pa.time64("us"),
        pa.duration("ms"),
        pa.timestamp("us", "Europe/Paris"),
    ),
]
STRINGS = [pa.string(), pa.large_string(), pa.string_view()]
WORDS = [
    "",
    "a",
    "naïve",
    "twelve bytes",
    "thirteen byte",
    "rather more than a view holds",
]
# Each has a way to make a value from a small integer.
OTHERS = {
    **{text: lambda n: WORDS[n % len(WORDS)] for text in STRINGS},
    **{
        binary: lambda n: b"\xff" * (n % 20)
        for binary in (pa.binary(), pa.large_binary(), pa.binary_view())
    },
    **{
        make(7, 2): lambda n: decimal.Decimal(n) / 4
        for make in (pa.decimal32, pa.decimal128, pa.decimal256)
    },
    pa.binary(3): lambda n: bytes([n, 0, 1]),
    pa.uuid(): lambda n: bytes([n] * 16),
    pa.month_day_nano_interval(): lambda n: (n, 1, 2),
    pa.null(): lambda n: None,
}
OPAQUE = "opaque"


@dataclass
class Sample:
    array: pa.Array
    values: list  # as a kernel sees them: integers, None, lists, dicts and OPAQUE


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_type(rng, depth):
    def field(name):
        return pa.field(
            name,
            random_type(rng, depth - 1),
            metadata=pick(rng, [None, {"about": name}]),
        )

    def fields():
        return [field(name) for name in "abc"[: rng.integers(1, 4)]]

    leaves = [lambda: pick(rng, NUMBERS)] * 3 + [
        pa.bool_,
        lambda: pick(rng, STRINGS),
        lambda: pick(rng, list(OTHERS)),
    ]
    if depth == 0:
        return pick(rng, leaves)()
    transparent = [
        lambda: pa.struct(fields()),
        lambda: pa.struct(fields()),
        lambda: pa.list_(field("element")),
        lambda: pa.large_list(field("item")),
        lambda: pa.list_(field("item"), int(rng.integers(4))),
        lambda: pa.map_(
            pick(rng, [pa.string(), pa.int32()]), random_type(rng, depth - 1)
        ),
    ]
    opaque = [
        lambda: pa.dictionary(
            pick(rng, [pa.int8(), pa.uint32()]), pick(rng, [pa.string(), pa.int64()])
        ),
        lambda: pa.union(fields(), pick(rng, ["sparse", "dense"])),
        lambda: pick(rng, [pa.list_view, pa.large_list_view])(field("item")),
        lambda: pa.run_end_encoded(pa.int16(), pick(rng, [pa.string(), pa.float32()])),
    ]
    return pick(rng, transparent * 3 + opaque + leaves[2:])()


def random_sample(rng, type, length, nullable=True):
    before, after = (int(pick(rng, [0, 0, 1, 3, 9])) for _ in range(2))
    count = before + length + after
    valid = rng.random(count) >= (pick(rng, [0, 0, 0.1, 0.5]) if nullable else 0)
    whole = _unsliced(rng, type, valid)
    return Sample(
        whole.array.slice(before, length), whole.values[before : before + length]
    )


def _unsliced(rng, type, valid):
    count = len(valid)
    bitmap = (
        None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    )
    numbers = rng.integers(0, 100, count)

    def made(buffers, children, values):
        array = pa.Array.from_buffers(
            type, count, [bitmap, *map(pa.py_buffer, buffers)], children=children
        )
        return Sample(
            array,
            [value if ok else None for value, ok in zip(values, valid, strict=True)],
        )

    def opaque(array):
        return Sample(array, [OPAQUE] * count)

    if type in NUMBERS:
        kind = "f" if pa.types.is_floating(type) else "i"
        return made(
            [numbers.astype(f"{kind}{type.byte_width}")], None, numbers.tolist()
        )
    if type == pa.bool_():
        return made(
            [np.packbits(numbers % 2, bitorder="little")], None, (numbers % 2).tolist()
        )
    if type in OTHERS:
        return opaque(
            pa.array(
                [
                    OTHERS[type](int(n)) if ok else None
                    for n, ok in zip(numbers, valid, strict=True)
                ],
                type,
            )
        )
    if pa.types.is_struct(type):
        parts = {
            field.name: random_sample(rng, field.type, count, field.nullable)
            for field in type
        }
        rows = [
            {name: part.values[i] for name, part in parts.items()} for i in range(count)
        ]
        return made([], [part.array for part in parts.values()], rows)
    if pa.types.is_fixed_size_list(type):
        size = type.list_size
        items = random_sample(rng, type.value_type, count * size)
        return made(
            [],
            [items.array],
            [items.values[i * size : (i + 1) * size] for i in range(count)],
        )
    if pa.types.is_dictionary(type):
        values = pa.array(rng.permutation(7)).cast(type.value_type)
        return opaque(
            pa.DictionaryArray.from_arrays(
                pa.array(numbers % 7, type.index_type, mask=~valid), values
            )
        )
    if pa.types.is_run_end_encoded(type):
        ends = np.flatnonzero(np.append(numbers[1:] < 40, True)) + 1
        values = random_sample(rng, type.value_type, len(ends)).array
        return opaque(
            pa.RunEndEncodedArray.from_arrays(pa.array(ends, pa.int16()), values).slice(
                0, count
            )
        )
    if pa.types.is_union(type):
        members = [random_sample(rng, field.type, count).array for field in type]
        buffers = [(numbers % len(members)).astype("i1"), np.arange(count, dtype="i4")][
            : type.num_buffers - 1
        ]
        return opaque(
            pa.Array.from_buffers(
                type, count, [None, *map(pa.py_buffer, buffers)], children=members
            )
        )

    is_large = pa.types.is_large_list(type) or pa.types.is_large_list_view(type)
    offsets = np.cumsum(rng.integers(0, 4, count + 1)).astype(
        "i8" if is_large else "i4"
    )
    item = type.field(0)
    if pa.types.is_map(type):  # pyarrow ignores an offset of a map's entries
        items = _unsliced(rng, item.type, np.ones(offsets[-1] + 1, bool))
    else:
        items = random_sample(rng, item.type, int(offsets[-1]) + 1)
    if pa.types.is_list_view(type) or pa.types.is_large_list_view(type):
        return opaque(
            made(
                [offsets[-2::-1].copy(), np.diff(offsets)[::-1].copy()],
                [items.array],
                numbers,
            ).array
        )
    return made(
        [offsets],
        [items.array],
        [items.values[begin:end] for begin, end in itertools.pairwise(offsets)],
    )
