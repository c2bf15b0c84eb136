import gc
import weakref

import awkward as ak
import numpy as np
import pyarrow as pa
import pytest

import ravel

totals = ravel.kernel("""kernel totals(events, out) {
  parallel i in 0..len(events) {
    var total = 0.0
    for hit in events[i].hits { if hit.good { total += value_or(hit.e, 0) } }
    out[i] = total
  }
}""")


def events():
    hits = [
        [{"e": 1.0 + i + j, "good": j != 1} for j in range(i % 4)] for i in range(9)
    ]
    return ak.Array([{"name": f"n°{i}", "hits": row} for i, row in enumerate(hits)])


def with_nulls(a):
    hits = ak.with_field(a.hits, ak.mask(a.hits.e, a.hits.e > 4), "e")
    return ak.with_field(a, hits, "hits")


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a,
        lambda a: a[3:7],
        lambda a: a[::-2],
        lambda a: a[ak.num(a.hits) > 1],
        lambda a: a[:0],
        lambda a: ak.with_field(a, a.hits[:, 1:], "hits"),
        lambda a: ak.with_field(a, a.hits[a.hits.e > 3], "hits"),
        lambda a: ak.with_field(
            a[3:4], ak.to_regular(ak.to_packed(a[3:4].hits)), "hits"
        ),
        with_nulls,
        lambda a: with_nulls(a)[[7, 2, 7]],
    ],
)
def test_kernels_agree_with_awkward(change, device):
    a = change(events())
    out = np.full(len(a), -1.0)
    totals(a, out, device=device)
    assert out.tolist() == ak.sum(a.hits.e * a.hits.good, axis=1).tolist()
    assert ak.from_arrow(pa.array(ravel.asarray(a))).tolist() == a.tolist()


@pytest.mark.parametrize("layout", [ravel.Layout.aos(), ravel.Layout.soa()])
def test_options_and_regular_dimensions_of_any_data(layout, device):
    table = np.array([(i, i * 1j) for i in range(6)], [("n", "i2"), ("z", "c16")])
    records = ak.from_numpy(table)
    keep = np.arange(6) % 3 != 1
    regular = ak.to_regular(ak.unflatten(records, 2))
    for a in (
        ak.mask(records, keep),
        ak.mask(records, keep, valid_when=False),
        ak.Array(ak.mask(records.n, keep).layout.to_BitMaskedArray(True, True)),
        regular,
        regular[[2, None, 0]],
        ak.from_numpy(np.ones((6, 3)))[np.zeros(6, bool)],
        ak.Array([None, None]),
        ak.Array([[1, None], None, []]),
        ak.Array([["a"], None])[1:],
        ak.to_packed(ak.Array([["a"], None])[1:]),
    ):
        assert as_lists(ravel.asarray(a)) == a.tolist()
        assert as_lists(ravel.to(device, a, layout)) == a.tolist()
        nulls = ravel.kernel("""kernel k(a) {
          var n = 0
          parallel i in 0..len(a) reduce(n: +) { n += i64(is_null(a[i])) }
          return n
        }""")
        assert nulls(a, device=device) == a.tolist().count(None)


def as_lists(value):
    if isinstance(value, (list, ravel.Array)):
        return [as_lists(each) for each in value]
    return value


def test_tuples_are_records_with_numbers_for_names():
    pairs = ak.combinations(ak.Array([[1, 2, 3j], []]), 2)
    last = ravel.kernel("kernel k(a) { return a[0][2].0 * a[0][2].1 }")
    assert last(pairs) == 6j


def test_memory_is_shared_and_read_only():
    table = np.zeros(6, [("x", "f8"), ("ok", "?")])
    rows = ak.unflatten(ak.from_numpy(table), [4, 2])
    for field in ("x", "ok"):
        assert np.shares_memory(np.asarray(ravel.asarray(rows).flatten()[field]), table)
    with pytest.raises(ravel.Error) as raised:
        ravel.kernel("kernel k(a) { a[0][0].x = 1 }")(rows)
    assert (raised.value.fault, raised.value.paths) == ("read_only", ["a[][].x"])


@pytest.mark.parametrize("cut", [slice(None), slice(None, None, -1), [2, 0]])
def test_a_change_to_the_numpy_array_behind_is_seen(cut):
    x = np.ones(6)
    rows = ak.unflatten(x, [1, 2, 3])[cut]
    first = ravel.kernel("kernel k(a) { return a[0][0] }")
    assert first(rows) == 1
    x[:] = 5
    assert first(rows) == 5


@pytest.mark.parametrize("cut", [slice(None), [1, 0], [1, None]])
def test_nothing_outlives_the_array(cut):
    x = np.ones(6)
    watch = weakref.ref(x)
    rows = ak.unflatten(x, [2, 4])[cut]
    assert len(ravel.asarray(rows)) == 2
    del x, rows
    gc.collect()
    assert watch() is None


def test_a_change_to_the_bounds_of_rows_is_seen():
    starts, stops = np.array([0, 2]), np.array([2, 4])
    bounds = map(ak.index.Index64, (starts, stops))
    rows = ak.Array(ak.contents.ListArray(*bounds, ak.to_layout(np.arange(4))))
    assert ravel.asarray(rows).to_json() == "[[0,1],[2,3]]"
    stops[0] = 1
    assert ravel.asarray(rows).to_json() == "[[0],[2,3]]"
