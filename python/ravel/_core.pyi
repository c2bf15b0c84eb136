from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, final, overload

import numpy as np
from numpy.typing import DTypeLike

_TypeLike: TypeAlias = Type | str | DTypeLike

class Device:
    """Where kernels run and arrays live."""

    @property
    def name(self) -> str: ...
    @property
    def is_gpu(self) -> bool: ...
    @property
    def stream(self) -> int:
        """The handle of the CUDA stream that takes its work; 0 on the CPU."""
    def wait(self) -> None:
        """Waits for its launches, and raises if a check failed in any of them."""

def cpu(threads: int = 0) -> Device:
    """By default it uses all cores."""

def cuda(ordinal: int = 0) -> Device:
    """Raises, with the reason, if there is no such GPU."""

def cuda_device_count() -> int: ...
def best_device() -> Device:
    """The first GPU, or else the CPU."""

class Type:
    """What a value is: from text such as "{x: f32, y: f32}", or from a dtype."""

    def __init__(self, type: _TypeLike) -> None: ...

class Layout:
    """How the items of a new array are arranged."""

    @staticmethod
    def aos() -> Layout: ...
    @staticmethod
    def soa() -> Layout: ...
    @staticmethod
    def aosoa(block: int) -> Layout: ...

class Array:
    """A list or N-d array of any type, which NumPy, DLPack and Arrow can take."""

    @property
    def type(self) -> Type: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> Device: ...
    def flatten(self) -> Array:
        """A view of the items of all rows of a list of lists."""
    def to_json(self) -> str: ...
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, key: str | slice, /) -> Array:
        """A view of a field, such as "pos.x", or of a slice of the first axis."""
    @overload
    def __getitem__(self, key: int, /) -> Any:
        """A copy of one item, with views of any lists in it."""
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[Any, Any]: ...

def zeros(
    type: _TypeLike,
    shape: int | Sequence[int],
    device: Device | None = None,
    layout: Layout | None = None,
) -> Array:
    """By default a struct of arrays on the CPU."""

def jagged(
    type: _TypeLike,
    counts: object,
    device: Device | None = None,
    layout: Layout | None = None,
) -> Array:
    """A list of lists of zeros in which row i has counts[i] items."""

def to(device: Device, data: object, layout: Layout | None = None) -> Array:
    """A copy that can be written, by default as a struct of arrays."""

def copy(source: object, target: object) -> None:
    """Copies between two arrays of one shape, whatever their layouts and devices."""

def zip(columns: dict[str, Any]) -> Array:
    """Equally long arrays as one array of records that shares their memory."""

def lists(offsets: object, items: object) -> Array:
    """A view in which row i is items[offsets[i]:offsets[i + 1]]."""

def layout(value: object, name: str = "value") -> str:
    """A drawing of where each leaf of an argument is stored."""

def load(path: str | PathLike[str], type: _TypeLike | None = None) -> Array:
    """Reads a .json, .jsonl or .npy file."""

def save(path: str | PathLike[str], data: object) -> None: ...

class Profile:
    """One launch, in seconds by phase."""

    @property
    def trace(self) -> float: ...
    @property
    def compile(self) -> float: ...
    @property
    def upload(self) -> float: ...
    @property
    def run(self) -> float: ...
    @property
    def download(self) -> float: ...

class Benchmark:
    """Seconds per launch."""

    @property
    def best(self) -> float: ...
    @property
    def median(self) -> float: ...
    @property
    def spread(self) -> float: ...

class Sweep:
    """A call's times in several layouts. It prints as a chart."""

    def to_json(self) -> str: ...

@final
class Kernel:
    """Compiled for the types and layouts of its arguments when it first meets them."""

    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> list[str]: ...
    @property
    def compilations(self) -> int: ...
    def __call__(self, *arguments: object, device: Device | None = None) -> Any:
        """Runs on the GPU that holds an argument, or else on the CPU."""
    def code(
        self,
        stage: Literal["ir", "leaf_ir", "llvm", "assembly", "ptx"],
        *arguments: object,
        device: Device | None = None,
        sm: int | None = None,
    ) -> str:
        """The text of one stage for these arguments. It runs nothing."""
    def explain(self, *arguments: object, device: Device | None = None) -> str:
        """How each loop and access is compiled, and what is slow."""
    def profile(self, *arguments: object, device: Device | None = None) -> Profile:
        """Runs once, on the arguments themselves."""
    def benchmark(
        self, *arguments: object, device: Device | None = None, seconds: float = 1.0
    ) -> Benchmark:
        """Runs many times, on copies."""
    def sweep(
        self, *arguments: object, device: Device | None = None, seconds: float = 1.0
    ) -> Sweep: ...

class Module:
    """The types, functions and kernels that a text defines."""

    def __init__(self, text: str, file: str = "<text>") -> None: ...
    @property
    def kernels(self) -> list[str]: ...
    def kernel(
        self,
        name: str | None = None,
        *,
        floats: Literal["contracted", "strict", "fast_math"] = "contracted",
        bounds_checks: bool = True,
        vectorize: Literal["automatic", "always", "never"] = "automatic",
        disk_cache: bool = True,
    ) -> Kernel:
        """Keep the result, since it holds the compiled code."""
    def type(self, name: str) -> Type: ...

# For the package's own use.

def to_array(value: object) -> Array: ...
def column(value: object) -> Array: ...
def fixed_arrays(items: Array, length: int, count: int) -> Array: ...
def options(present: Array, values: Array) -> Array: ...
def from_dlpack(capsule: object, writable: bool) -> Array: ...
def from_arrow_array(schema: object, array: object) -> Array: ...
def from_arrow_stream(stream: object) -> list[Array]: ...
def read_only_join(chunks: Sequence[Array]) -> Array: ...
def read_only_zero(like: Array) -> Array: ...
def read_only_take(items: Array, indices: Array) -> Array: ...
