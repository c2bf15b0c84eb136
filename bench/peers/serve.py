"""Run the functions of one module of this folder for ravel-bench, which starts this.

A function takes NumPy arrays and numbers by keyword, and returns a `work.Work`. Its
arrays are its own. Requests are lines of JSON on a socket that is standard input.
"""

import copy
import importlib
import json
import os
import socket
import sys
import time
import timeit
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any


def configure(threads: str, scratch: Path) -> None:
    """Set what the libraries read when they are imported."""
    for library in ("OMP", "OPENBLAS", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = threads
    # No cache from an earlier run may answer.
    home = scratch / f"home-{os.getpid()}"
    home.mkdir()
    for folder in ("HOME", "XDG_CACHE_HOME", "WARP_CACHE_PATH"):
        os.environ[folder] = str(home)
    os.environ["DRJIT_CACHE_DIR"] = str(home / "drjit")


class FirstRuns:
    """A work that is made anew before each run, which then has to compile."""

    note = ""

    def __init__(
        self,
        make: Callable[..., Any],
        arguments: dict[str, Any],
        empty_caches: Callable[[], None],
    ) -> None:
        self.make, self.arguments, self.empty_caches = make, arguments, empty_caches

    def prepare(self) -> None:
        """Take the `run` and `result` of a new work."""
        work = self.make(**copy.deepcopy(self.arguments))
        self.run, self.result = work.run, work.result
        self.empty_caches()


class Server:
    """Each public method answers one kind of request."""

    def __init__(self, module: str) -> None:
        self.numpy = importlib.import_module("numpy")
        self.module = importlib.import_module(module)
        self.works: dict[int, Any] = {}

    def make(
        self,
        key: int,
        function: str,
        arguments: dict[str, Any],
        cold: bool,
        retired: list[int],
    ) -> str:
        """Set a work up, and give its note. A string argument names a .npy file."""
        for old in retired:
            del self.works[old]
        loaded = {
            name: self.numpy.load(value) if isinstance(value, str) else value
            for name, value in arguments.items()
        }
        make = attrgetter(function)(self.module)
        self.works[key] = (
            FirstRuns(make, loaded, self.module.empty_caches)
            if cold
            else make(**loaded)
        )
        return str(self.works[key].note)

    def check(self, key: int, path: str) -> str:
        """Run once, and save the result."""
        work = self.works[key]
        if work.prepare:
            work.prepare()
        returned = work.run()
        result = work.result() if work.result else returned
        self.numpy.save(path, self.numpy.atleast_1d(result))
        return ""

    def time(self, key: int, repeats: int) -> float:
        """Give the seconds of that many runs."""
        work = self.works[key]
        if not work.prepare:
            return timeit.timeit(work.run, number=repeats)
        seconds = 0.0
        for _ in range(repeats):
            work.prepare()
            start = time.perf_counter()
            work.run()
            seconds += time.perf_counter() - start
        return seconds


def main() -> None:
    """Answer requests until the socket closes."""
    module, threads, scratch = sys.argv[1:]
    configure(threads, Path(scratch))
    # Some libraries print a banner.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    server = Server(module)
    channel = socket.socket(fileno=sys.stdin.fileno())
    for line in channel.makefile():
        request, *arguments = json.loads(line)
        channel.sendall(f"{getattr(server, request)(*arguments)}\n".encode())


if __name__ == "__main__":
    main()
