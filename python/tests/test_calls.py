import array
import collections
import itertools
import pickle
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest

import ravel

same = ravel.kernel("kernel same(x) { return x }")
scale = ravel.kernel("kernel scale(a, k) { parallel i in 0..len(a) { a[i] *= k } }")


@pytest.mark.parametrize(
    "value",
    [True, -3, 2**64 - 1, 0.1, 1 + 2j, None, (1, 2.5), {"é": {"x": 1}, "t": (False,)}],
)
def test_plain_values_come_back_as_they_went(value):
    assert repr(same(value)) == repr(value)


def test_numpy_scalars_and_records():
    assert same(np.float16(0.1)) == float(np.float16(0.1))
    record = np.array([(1, [2, 3])], [("a", "u1"), ("b", "f4", 2)])[0]
    assert same(record) == {"a": 1, "b": [2, 3]}
    assert same({"r": np.array(7, "i1")}) == {"r": 7}
    assert same(collections.namedtuple("P", "x y")(1, 2)) == {"x": 1, "y": 2}


def test_pythons_numbers_adapt_and_numpys_do_not():
    a = np.ones(3, "f4")
    scale(a, 0.1)
    assert (a == np.float32(0.1)).all()
    with pytest.raises(ravel.Error, match="f64"):
        scale(a, np.float64(0.1))
    with pytest.raises(ravel.Error, match="300"):
        scale(np.ones(3, "u1"), 300)
    with pytest.raises(OverflowError, match="64 bits"):
        same(2**64)


def test_a_dict_is_a_record_of_whatever_it_holds(device):
    kernel = ravel.kernel("""kernel k(w) {
      parallel i in 0..len(w.out) { w.out[i] = w.grid.values[w.at[i]] * w.grid.unit }
    }""")
    out = array.array("f", [0, 0])
    grid = {"values": np.arange(5, dtype="f4"), "unit": 0.5, "name": "m", "log": print}
    kernel({"out": out, "at": [4, 1], "grid": grid}, device=device)
    assert list(out) == [2, 0.5]
    with pytest.raises(ravel.Error) as raised:
        same({"name": "m", "log": print})
    assert raised.value.paths == ["x.name", "x.log"]


def test_dicts_and_tuples_of_columns_keep_their_members_apart(device):
    kernel = ravel.kernel("""kernel k(w, t) {
      parallel i in 0..len(w.x) { w.x[i] = w.k * w.y[i, 1] + t.1[i] * t.0 }
    }""")
    for names in itertools.permutations("xyk"):
        values = {"x": np.zeros(3, "f4"), "y": np.eye(3, dtype="f4").T, "k": 2}
        members = {name: values[name] for name in names}
        kernel(members, (10, np.arange(6, dtype="i2")[::-2]), device=device)
        assert values["x"].tolist() == [50, 32, 10]


def test_many_arguments():
    names = [f"a{i}" for i in range(40)]
    total = " + ".join(f"{name}[0]" for name in names)
    kernel = ravel.kernel(f"kernel k({', '.join(names)}) {{ return {total} }}")
    assert kernel(*(np.array([i]) for i in range(40))) == 780


def test_misuse_is_named():
    endless = {}
    endless["again"] = endless
    for call, kind, cause in [
        (lambda: same(endless), ravel.Error, "holds itself"),
        (lambda: same({1: 2}), TypeError, "must be str"),
        (lambda: same(x=1), TypeError, "by position"),
        (lambda: same(1, device="cuda"), TypeError, "ravel.Device"),
        (lambda: same(1, 2), ravel.Error, "takes 1 argument"),
        (lambda: ravel.asarray({"x": 1}), TypeError, "ravel.zip"),
        (
            lambda: ravel.kernel("kernel a() {}; kernel b() {}"),
            ravel.Error,
            "2 kernels",
        ),
        (lambda: ravel.kernel("fn f() {}", floats="quick"), ValueError, "'strict'"),
        (lambda: ravel.Kernel.__new__(ravel.Kernel)(), TypeError, "comes from"),
    ]:
        with pytest.raises(kind, match=cause):
            call()


def test_a_failed_check_is_an_exception_with_its_facts(device):
    module = ravel.Module("kernel pick(a, at) {\n  return a.v[at]\n}", "pick.rvl")
    with pytest.raises(ravel.Error) as raised:
        module.kernel()({"v": np.zeros(3)}, 5, device=device)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kernel, error.fault, error.paths) == ("pick", "out_of_range", ["a.v"])
    (fault,) = error.diagnostics
    assert (fault.file, fault.line, fault.index, fault.extent) == ("pick.rvl", 2, 5, 3)
    assert "return a.v[at]" in str(error)


def test_every_stage_and_the_layout_can_be_shown():
    a = np.ones(8, "f4")
    marks = {"ir": "parallel", "leaf_ir": "parallel", "llvm": "fmul", "assembly": "mul"}
    for stage, mark in {**marks, "ptx": ".target sm_90"}.items():
        assert mark in scale.code(stage, a, 2)
    assert ".target sm_80" in scale.code("ptx", a, 2, sm=80)
    assert "a[]" in scale.explain(a, 2)
    assert "pos" in ravel.layout(np.zeros(2, [("pos", "f4", 3)]))
    assert scale.benchmark(a, 2, seconds=0.01).median > 0
    assert "aos" in repr(scale.sweep(np.ones(8, "f4,f4"), 2, seconds=0.01))
    assert (a == 1).all()
    assert scale.profile(a, 2).run > 0 and (a == 2).all()


def test_printing_and_warnings_go_through_python(capsys):
    ravel.kernel("kernel k(x) { print(x) }")(3)
    assert capsys.readouterr().out == "3\n"
    kernel = ravel.kernel("kernel k(const n) { return n }")
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        assert [kernel(n) for n in range(12)] == list(range(12))
    assert len(heard) == 1 and "'n' keeps changing" in str(heard[0].message)


def test_other_threads_run_while_a_kernel_does():
    # The kernel ends only when it sees this thread's answer, or after very many tries.
    handshake = ravel.kernel("""kernel k(flags) {
      atomic_add(flags[0], 1)
      var tries = 0
      while atomic_add(flags[1], 0) == 0 && tries < 4_000_000_000 { tries += 1 }
      flags[2] = flags[1]
    }""")
    flags = np.zeros(3, "i4")
    thread = threading.Thread(target=handshake, args=(flags,))
    thread.start()
    while flags[0] == 0 and thread.is_alive():
        pass
    flags[1] = 1
    thread.join()
    assert flags[2] == 1


@pytest.mark.parametrize("work", ["kernel(a)", "fresh()(a)", "kernel(rows)"])
def test_python_exits_cleanly_while_a_daemon_thread_calls(work):
    program = f"""
import threading, numpy as np, ravel
fresh = lambda: ravel.kernel("kernel k(a) {{ return sum(a) }}", disk_cache=False)
kernel, a, rows, called = fresh(), np.zeros(100_000), range(9), threading.Semaphore(0)
def loop():
    while True:
        {work}
        called.release()
threading.Thread(target=loop, daemon=True).start()
for _ in range(3):
    called.acquire()
"""
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=False
    )
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("order", ["numba, ravel", "ravel, numba"])
def test_it_shares_a_process_with_numba(order):
    program = f"""
import {order}, numpy as np
@numba.njit(parallel=True)
def theirs(a):
    for i in numba.prange(len(a)):
        a[i] += np.sqrt(4.0)
ours = ravel.kernel("kernel k(a) {{ parallel i in 0..len(a) {{ a[i] *= 3 }} }}", disk_cache=False)
a = np.zeros(1_000_000)
kept = ravel.asarray(a)
for run in (theirs, ours, theirs, ours):
    run(a)
print(a.min(), a.max())
"""
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "24.0 24.0\n", "")
