"""Kernels over nested data, compiled for the arrays that they are called on."""

from typing import Literal

from ravel._core import (
    Array,
    Benchmark,
    Device,
    Kernel,
    Layout,
    Module,
    Profile,
    Sweep,
    Type,
    best_device,
    copy,
    cpu,
    cuda,
    cuda_device_count,
    jagged,
    layout,
    lists,
    load,
    save,
    to,
    zeros,
    zip,
)
from ravel._errors import Diagnostic, Error
from ravel._protocols import asarray, chunks

__all__ = [
    "Array",
    "Benchmark",
    "Device",
    "Diagnostic",
    "Error",
    "Kernel",
    "Layout",
    "Module",
    "Profile",
    "Sweep",
    "Type",
    "asarray",
    "best_device",
    "chunks",
    "copy",
    "cpu",
    "cuda",
    "cuda_device_count",
    "jagged",
    "kernel",
    "layout",
    "lists",
    "load",
    "save",
    "to",
    "zeros",
    "zip",
]


def kernel(
    text: str,
    *,
    floats: Literal["contracted", "strict", "fast_math"] = "contracted",
    bounds_checks: bool = True,
    vectorize: Literal["automatic", "always", "never"] = "automatic",
    disk_cache: bool = True,
) -> Kernel:
    """The one kernel in a text, which may also define types and functions for it."""
    return Module(text).kernel(
        floats=floats,
        bounds_checks=bounds_checks,
        vectorize=vectorize,
        disk_cache=disk_cache,
    )
