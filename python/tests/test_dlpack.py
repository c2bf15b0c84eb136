import gc
import weakref

import numpy as np
import pytest

import ravel

increment = ravel.kernel("kernel k(a) { parallel i in 0..len(a) { a[i] += 1 } }")


class Tensor:
    """A library that speaks only DLPack."""

    def __init__(self, inner):
        self.inner = inner
        self.streams = []

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()

    def __dlpack__(self, **options):
        self.streams.append(options.get("stream"))
        return self.inner.__dlpack__(**options)


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", "?bhiqBHIQefdFD")
def test_numpy_and_ravel_read_each_others_tensors(dtype):
    given = np.arange(24).astype(dtype).reshape(2, 3, 4)[::-1, :, 1::2].T
    back = np.from_dlpack(ravel.asarray(Tensor(given)))
    assert back.__array_interface__ == given.__array_interface__


def test_a_tensor_is_written_in_place_and_then_let_go():
    a = np.zeros(6)
    watch = weakref.ref(a)
    increment(Tensor(a[::2]))
    assert a.tolist() == [1, 0] * 3
    ravel.asarray(Tensor(a)).__dlpack__(max_version=(1, 0))  # nobody takes it
    del a
    gc.collect()
    assert watch() is None


def test_a_tensor_that_may_be_immutable_is_read_only():
    a = np.zeros(2)
    frozen = np.broadcast_to(a, 2)
    for tensor in (
        Tensor(frozen),
        OldTensor(a),
        ravel.asarray(Tensor(frozen), writable=True),
    ):
        with pytest.raises(ravel.Error) as raised:
            increment(tensor)
        assert raised.value.fault == "read_only"
    increment(ravel.asarray(OldTensor(a), writable=True))
    assert a.tolist() == [1, 1]
    assert not np.from_dlpack(ravel.asarray(frozen)).flags.writeable


def test_exports_follow_the_consumers_wishes(gpu):
    resident = ravel.to(gpu, np.arange(3))
    assert resident.__dlpack_device__() == (2, 0)
    assert np.from_dlpack(resident, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="another device"):
        np.from_dlpack(resident, device="cpu", copy=False)
    host = ravel.zeros("i32", 3)
    assert not np.shares_memory(np.from_dlpack(host, copy=True), np.from_dlpack(host))
    with pytest.raises(BufferError, match="only numbers"):
        np.from_dlpack(ravel.zeros("{x: f32}", 3))


def test_a_gpus_tensor_is_asked_for_in_ravels_stream_and_stays_there(gpu):
    tensor = Tensor(ravel.to(gpu, np.arange(3)))
    increment(tensor)
    assert tensor.streams == [gpu.stream] and gpu.stream > 2
    assert ravel.asarray(tensor).device == gpu
    assert np.asarray(tensor.inner).tolist() == [1, 2, 3]
    with pytest.raises(ravel.Error) as raised:
        ravel.kernel("kernel k(w) { w.a[w.a[2]] = 0 }")({"a": tensor})
    assert raised.value.fault == "out_of_range"
