import gc
import json
import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from random_arrow import OPAQUE, random_sample, random_type

import ravel

SEEDS = range(int(os.environ.get("RAVEL_ARROW_SEEDS", "100")))

COUNTRIES = """
kernel measure(countries, out) {
  parallel i in 0..len(countries) {
    var twice = 0.0
    var perimeter = 0.0
    var low = (inf, inf)
    var high = (-inf, -inf)
    for polygon in countries[i].geometry {
      for ring in polygon {
        for k in 1..len(ring) {
          let (ax, ay) = xy(ring[k - 1])
          let (bx, by) = xy(ring[k])
          twice += ax * by - bx * ay
          perimeter += sqrt((bx - ax) * (bx - ax) + (by - ay) * (by - ay))
          low = (min(low.0, bx), min(low.1, by))
          high = (max(high.0, bx), max(high.1, by))
        }
      }
    }
    out[i] = {area: abs(twice) / 2, perimeter: perimeter, bounds: [low.0, low.1, high.0, high.1]}
  }
}
"""


def addresses(array):
    return [
        buffer.address
        for buffer in array.buffers()
        if buffer is not None and buffer.size > 0
    ]


@pytest.mark.parametrize(
    ("file", "point"),
    [("countries", "(p.x, p.y)"), ("countries_interleaved", "(p[0], p[1])")],
)
def test_countries_are_measured_where_they_lie(file, point, device):
    folder = Path(os.environ.get("RAVEL_DATA_DIR", "/nonexistent"))
    if not (folder / f"{file}.arrows").exists():
        pytest.skip(f"RAVEL_DATA_DIR does not name a folder with {file}.arrows")
    table = pa.ipc.open_stream(pa.memory_map(str(folder / f"{file}.arrows"))).read_all()
    out = ravel.zeros("{area: f64, perimeter: f64, bounds: f64[4]}", len(table))
    ravel.kernel(f"fn xy(p) {{ return {point} }}" + COUNTRIES)(
        table, out, device=device
    )

    countries = ravel.asarray(table)
    found = pa.record_batch(
        ravel.zip({"name": countries["name"], "of": out})
    ).to_pylist()
    for country, expected in zip(
        found, json.loads((folder / "countries.expected.json").read_text()), strict=True
    ):
        assert country["name"] == expected["name"]
        assert country["of"]["area"] == pytest.approx(expected["area"], rel=1e-11)
        assert country["of"]["perimeter"] == pytest.approx(
            expected["perimeter"], rel=1e-12
        )
        assert country["of"]["bounds"] == expected["bounds"]

    back = pa.record_batch(countries)
    assert back.schema.equals(table.schema, check_metadata=True)
    for column, original in zip(back.columns, table.columns, strict=True):
        assert addresses(column) == addresses(original.chunk(0))


def sample_for(seed, chunks=1):
    rng = np.random.default_rng(seed)
    type = random_type(rng, depth=int(rng.integers(5)))
    return [
        random_sample(rng, type, int(rng.choice([0, 1, 7, 20, 70])))
        for _ in range(chunks)
    ]


def assert_same(exported, expected):
    found = pa.array(exported)
    found.validate(full=True)
    assert found.type.equals(expected[0].type, check_metadata=True)
    assert found.to_pylist() == [
        value for part in expected for value in part.to_pylist()
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_round_trip_changes_nothing_and_copies_nothing(seed):
    given = sample_for(seed)[0].array
    given.validate(full=True)
    array = ravel.asarray(given)
    for part in (slice(None), slice(len(given) // 3, len(given) - len(given) // 4)):
        assert_same(array[part], [given[part]])
    spans = [
        range(buffer.address, buffer.address + buffer.size)
        for buffer in given.buffers()
        if buffer is not None
    ]
    back = pa.array(array)
    # The one offset of an empty list is made anew.
    shared = [
        buffer for buffer in back.buffers() if buffer is not None and buffer.size > 8
    ]
    assert all(any(buffer.address in span for span in spans) for buffer in shared)


@pytest.mark.parametrize("seed", SEEDS)
def test_copies_lose_nothing(seed, device):
    given = [sample.array for sample in sample_for(seed, chunks=3)]
    first = ravel.asarray(given[0])
    assert_same(ravel.to(device, first), given[:1])
    assert_same(
        first[::-2],
        [given[0][:0], *(given[0][i : i + 1] for i in range(len(given[0]))[::-2])],
    )
    chunked = pa.chunked_array(given)
    for chunk, original in zip(ravel.chunks(chunked), given, strict=True):
        assert_same(chunk, [original])
    assert_same(ravel.asarray(chunked), given)


def fold(hash, value):
    """A checksum of all that a kernel can see of a value, in order."""
    if isinstance(value, (list, dict)):
        for part in value.values() if isinstance(value, dict) else [*value, len(value)]:
            hash = fold(hash, part)
        return hash
    return (
        hash
        if value is OPAQUE
        else (hash * 31 + (1000 if value is None else value)) % 2**64
    )


def folding(name, values, depth=0):
    """Statements that do the same, and that test for null only where `values` hold one."""
    present = [value for value in values if value is not None]
    if len(present) < len(values):
        return f"if is_null({name}) {{ h = h * 31 + 1000 }} else {{ {folding(f'value({name})', present, depth)} }}"
    if not values or values[0] is OPAQUE:
        return ""
    if isinstance(values[0], dict):
        return "\n".join(
            folding(f"{name}.{key}", [value[key] for value in values], depth)
            for key in values[0]
        )
    if isinstance(values[0], list):
        inner = folding(
            f"item{depth}", [item for value in values for item in value], depth + 1
        )
        return f"for item{depth} in {name} {{ {inner} }}\nh = h * 31 + u64(len({name}))"
    return f"h = h * 31 + u64({name})"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kernel_sees_what_arrow_holds(seed, device):
    samples = sample_for(seed, chunks=2)
    body = folding("items[i]", [value for sample in samples for value in sample.values])
    checksum = ravel.kernel(
        f"kernel k(items, out) {{ parallel i in 0..len(items) {{ var h: u64 = 0\n{body}\nout[i] = h }} }}"
    )
    for chunk, sample in zip(
        ravel.chunks(pa.chunked_array([each.array for each in samples])),
        samples,
        strict=True,
    ):
        if not re.search("string|arrow::", str(chunk.type)):
            assert str(chunk.type).count("option<") == body.count("is_null")
        out = np.zeros(len(chunk), np.uint64)
        checksum(chunk, out, device=device)
        assert out.tolist() == [fold(0, value) for value in sample.values]


def test_slices_and_batches_share_compiled_code():
    total = ravel.kernel("""kernel total(rows) {
      var sum = 0
      for row in rows { for item in row { sum += value_or(item, 0) } }
      return sum
    }""")
    rows = pa.array([[i, None, 1] for i in range(100)])
    for first in range(99):
        assert total(rows[first:]) == sum(range(first + 1, 101))
    assert total.compilations == 1


def test_memory_lasts_as_long_as_either_side_needs_it():
    gc.collect()
    before = pa.total_allocated_bytes()
    array = ravel.asarray(pa.array([{"text": "x" * 1000, "n": 1}] * 100))
    text = pa.array(array["text"][98:])
    del array
    assert pa.total_allocated_bytes() > before + 100_000
    assert text.to_pylist() == ["x" * 1000] * 2
    del text
    assert pa.total_allocated_bytes() == before


def test_ordered_dictionaries_are_joined_only_if_their_orders_agree():
    def joined(*dictionaries):
        parts = [
            pa.DictionaryArray.from_arrays([1], values, ordered=True)
            for values in dictionaries
        ]
        return pa.array(ravel.asarray(pa.chunked_array(parts)))

    assert joined(["low", "mid"], ["low", "mid", "high"]).dictionary.to_pylist() == [
        "low",
        "mid",
        "high",
    ]
    with pytest.raises(ravel.Error, match="orders differ"):
        joined(["low", "high"], ["low", "mid", "high"])


def test_vector_lanes_share_the_bytes_of_a_bitmap():
    fill = ravel.kernel(
        "kernel fill(a, out) { parallel i in 0..len(a) { out[i] = value_or(a[i], 0) } }"
    )
    assert re.search(
        r"has_value +contiguous bits",
        fill.explain(pa.array([1, None]), np.zeros(2, np.int64)),
    )


def test_a_write_says_why_it_is_refused():
    with pytest.raises(ravel.Error, match=r"(?s)a\[\]\.x.*owner keeps read-only.*copy"):
        ravel.kernel("kernel k(a) { a[0].x = 1 }")(pa.table({"x": [0]}))


def test_a_failing_reader_gives_its_own_message():
    batch = pa.record_batch({"x": [1]})

    def batches():
        yield batch
        raise OSError("the tape ran out")

    with pytest.raises(ravel.Error, match=r"(?s)chunk 1.*the tape ran out"):
        ravel.chunks(pa.RecordBatchReader.from_batches(batch.schema, batches()))


@pytest.mark.parametrize(
    "array",
    [
        pa.array([None, None]),
        pa.RunEndEncodedArray.from_arrays([2], pa.array([None], pa.int8())),
        pa.DictionaryArray.from_arrays([0, None], pa.array([None], pa.string())),
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([None], "i1")]),
    ],
    ids=lambda array: str(array.type),
)
def test_nulls_that_no_bitmap_shows_are_not_taken_for_values(array):
    with pytest.raises(ravel.Error, match="keeps nulls among") as raised:
        ravel.kernel("kernel k(a) { return is_null(a[0]) }")(array)
    assert raised.value.paths == ["a[]"]
