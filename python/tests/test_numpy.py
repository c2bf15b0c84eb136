import ctypes
import gc
import json
import mmap
import weakref

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import ravel

KERNELS = ravel.Module("""
kernel assign(to, from) { parallel i in 0..len(to) { to[i] = from[i] } }
kernel increment(a) { parallel i in 0..len(a) { a[i] += 1 } }
kernel increment2(a) {
  parallel i in 0..shape(a, 0), j in 0..shape(a, 1) { a[i, j] += 1 }
}
kernel step(p, dt) { parallel i in 0..len(p) { p[i].pos += dt * p[i].vel } }
""")
assign, increment, increment2, step = map(
    KERNELS.kernel, ["assign", "increment", "increment2", "step"]
)
NUMBERS = [*"?bhiqBHIQefdFD", ml_dtypes.bfloat16]


def particles(count, align=False):
    fields = [("tag", "u1"), ("pos", "f4", 3), ("name", "U5"), ("vel", "f4", 3)]
    p = np.zeros(count, np.dtype([*fields, ("raw", "S3")], align=align))
    p["vel"] = np.arange(3 * count).reshape(count, 3)
    p["tag"], p["name"], p["raw"] = 7, "größe", b"ab"
    return p


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_number_goes_in_and_comes_back(dtype, device):
    given = np.arange(37).astype(dtype)
    copied = np.zeros_like(given)
    assign(copied, given, device=device)
    assert (copied == given).all()
    view = np.asarray(ravel.asarray(given))
    assert view.dtype == given.dtype and np.shares_memory(view, given)
    assert (np.asarray(ravel.to(device, given)) == given).all()


@pytest.mark.parametrize("wrap", [lambda a: a, ravel.asarray], ids=["plain", "asarray"])
def test_random_views_change_only_their_own_items(wrap, device):
    random = np.random.default_rng(1)
    for _ in range(60):
        whole = np.zeros((9, 40), [("pad", "u1"), ("x", "f8"), ("y", "i4", 2)])
        expected = whole.copy()
        steps = random.choice([-3, -1, 1, 2], 2)
        cut = tuple(slice(random.integers(6), None, each) for each in steps)
        row = random.integers(9)
        pick = [
            lambda a, cut=cut: a["x"][cut],
            lambda a, cut=cut: a["x"][cut].T,
            lambda a, cut=cut, row=row: a["x"][row, cut[1]],
            lambda a, cut=cut, row=row: a["y"][row, cut[1]],
        ][random.integers(4)]
        view = pick(whole)
        (increment if view.ndim == 1 else increment2)(wrap(view), device=device)
        pick(expected)[...] += 1
        assert whole.tobytes() == expected.tobytes()


@pytest.mark.parametrize("align", [False, True])
def test_a_structured_array_is_changed_in_place(align, device):
    p = particles(70, align)
    expected = p.copy()
    expected["pos"] = 0.5 * p["vel"]
    step(p, 0.5, device=device)
    assert (p == expected).all()


def test_a_column_with_gaps_is_not_read_past_its_last_item():
    memory = mmap.mmap(-1, 3 * mmap.PAGESIZE)
    whole = np.frombuffer(memory, "f4").reshape(3, -1)
    protect = ctypes.CDLL(None).mprotect
    for page in whole[::2]:
        assert protect(ctypes.c_void_p(page.ctypes.data), mmap.PAGESIZE, 0) == 0
    for gap in range(2, 9):
        for column in (whole[1, ::gap], whole[1, ::-gap][::-1]):
            column[:] = 1
            records = ravel.zip({"x": column})
            increment(records)
            assert np.asarray(ravel.to(ravel.cpu(), records))["x"].min() == 2
            assert (column == 2).all()


def test_text_rides_along_to_a_device_and_back(device):
    p = particles(10)
    for layout in (ravel.Layout.aos(), ravel.Layout.soa(), ravel.Layout.aosoa(4)):
        resident = ravel.to(device, p, layout)
        step(resident, 2)
        back = np.asarray(resident)
        assert back.dtype == p.dtype and back["name"].tolist() == ["größe"] * 10
        assert (back["pos"] == 2 * p["vel"]).all()
    ravel.copy(resident, p)
    assert (p == back).all()


def test_fields_that_kernels_cannot_hold_are_reported_by_path():
    inner = [("owner", "O"), ("x", "f4")]
    a = np.zeros(2, [("meta", inner), ("big", ">f4"), ("long", "g"), ("name", "U2")])
    with pytest.raises(ravel.Error) as raised:
        assign(a, a.copy())
    assert raised.value.fault == "not_bitstype"
    paths = ["to[].meta.owner", "to[].big", "to[].long", "to[].name[]"]
    assert raised.value.paths[:4] == paths
    ravel.kernel("kernel k(a) { a[1].meta.x = 3 }")(a)
    assert a["meta"].tolist() == [(0, 0), (0, 3)]


def test_what_cannot_be_written_is_refused():
    frozen = np.zeros(4)
    frozen.flags.writeable = False
    for value in (frozen, ravel.asarray(frozen), [1.0, 2.0], b"ab"):
        with pytest.raises(ravel.Error) as raised:
            increment(value)
        assert (raised.value.fault, raised.value.paths) == ("read_only", ["a[]"])
    assert not np.asarray(ravel.asarray(frozen)).flags.writeable


def test_overlap_is_found():
    a = np.arange(8.0)
    for call in (
        lambda: assign(a[1:], a[:-1]),
        lambda: increment(as_strided(a, (4,), (0,))),
        lambda: increment(as_strided(a, (4,), (4,))),
    ):
        with pytest.raises(ravel.Error) as raised:
            call()
        assert raised.value.fault == "overlap"
    assert a.tolist() == list(range(8))


def test_a_mask_is_never_ignored():
    with pytest.raises(ravel.Error, match="mask"):
        increment(np.ma.array([1, 2], mask=[True, False]))


def test_fields_renamed_in_place_are_seen():
    first = ravel.kernel("kernel k(a) { return a[0].p.x }")
    a = np.array([((1, 2),)], [("p", [("x", "i4"), ("y", "i4")])])
    assert first(a) == 1
    a.dtype["p"].names = ("y", "x")
    assert first(a) == 2


def test_sizes_and_strides_need_no_new_compilation():
    kernel = KERNELS.kernel("increment")
    for size in range(20):
        kernel(np.zeros(size))
        kernel(np.zeros(1000)[:: size + 2])
    assert kernel.compilations <= 3


def test_an_array_keeps_its_numpy_array_alive_and_no_longer():
    a = np.arange(5.0)
    watch = weakref.ref(a)
    view = np.asarray(ravel.asarray(a)[::-2])
    del a
    gc.collect()
    assert watch() is not None and view.tolist() == [4, 2, 0]
    del view
    gc.collect()
    assert watch() is None


def test_results_come_back_without_a_copy():
    records = ravel.zeros(
        "{id: u8, z: complex<f32>, m: f64[2, 3]}", 4, None, ravel.Layout.aos()
    )
    view = np.asarray(records, copy=False)
    ravel.kernel("kernel k(a) { a[2].m[1, 2] = 5; a[3].z = complex(1, 2) }")(records)
    assert view["m"][2, 1, 2] == 5 and view["z"][3] == 1 + 2j and view["m"].sum() == 5
    assert np.shares_memory(np.asarray(records["m"]), view)

    columns = ravel.zeros("{x: f32, pos: f32[3]}", (2, 4))
    np.asarray(columns["pos"], copy=False)[1, 2, 1] = 8
    assert np.asarray(columns)["pos"][1, 2].tolist() == [0, 8, 0]
    with pytest.raises(ValueError, match="one piece"):
        np.asarray(columns, copy=False)
    assert not np.shares_memory(np.array(columns["x"]), np.asarray(columns["x"]))
    with pytest.raises(ravel.Error, match="no dtype for list<f32>"):
        np.asarray(ravel.jagged("f32", [1, 2]))


def test_columns_become_records_and_rows(device):
    pos, vel = np.zeros((5, 3), "f4"), particles(5)["vel"]
    step(ravel.zip({"pos": pos, "vel": vel}), 2, device=device)
    assert (pos == 2 * vel).all()
    rows = ravel.lists(np.array([0, 2, 2, 5]), vel[:, 1])
    assert rows.to_json() == "[[1,4],[],[7,10,13]]"
    with pytest.raises(ravel.Error, match="has 4 items, but pos has 5"):
        ravel.zip({"pos": pos, "vel": vel[1:]})


def test_times_keep_their_units(device):
    days = np.array([("2020-01-01", 1)], [("when", "M8[D]"), ("n", "i4")])
    assert np.asarray(ravel.to(device, days)).tolist() == days.tolist()
    with pytest.raises(ravel.Error, match=r"datetime64\[s\]"):
        ravel.copy(days["when"], np.zeros(1, "M8[s]"))
    increment(days["when"].view("i8"))
    assert str(days["when"][0]) == "2020-01-02"


def test_an_item_may_end_in_padded_records():
    a = ravel.zeros("{r: {x: f64, c: i8}[2]}", 3, layout=ravel.Layout.aos())
    np.asarray(a, copy=False)["r"]["c"][2, 1] = 4
    assert a[2]["r"][1]["c"] == 4


def test_columns_may_be_empty():
    records = ravel.zip({"pos": np.zeros((0, 3)), "vel": np.zeros((0, 3))})
    step(records, 1)
    assert np.asarray(records)["pos"].shape == (0, 3)


def test_one_record_has_usable_fields_beside_its_text():
    kernel = ravel.kernel("kernel k(p) { return p.vel[1] + p.tag }")
    assert kernel(particles(2)[1]) == 11


def test_items_are_pythons_values(device, tmp_path):
    items = [
        {"name": "é", "at": None, "hits": [1.5]},
        {"name": "", "at": 2, "hits": []},
    ]
    (tmp_path / "a.json").write_text(json.dumps(items))
    a = ravel.to(device, ravel.load(tmp_path / "a.json"))
    assert [{**each, "hits": list(each["hits"])} for each in a] == items
    assert a[-1]["at"] == 2 and ravel.asarray(np.eye(2))[1][1] == 1
    with pytest.raises(IndexError):
        a[-3]
    for dtype in ("O", "U2"):
        with pytest.raises(ravel.Error, match="neither a number nor a string"):
            ravel.asarray(np.zeros(1, dtype))[0]


def test_files(tmp_path):
    a = np.array([(1, 2.5)], [("n", "i2"), ("x", "f4")])
    ravel.save(tmp_path / "a.json", a)
    assert (np.asarray(ravel.load(tmp_path / "a.json", a.dtype)) == a).all()
