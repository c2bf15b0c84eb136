#!/usr/bin/env python3
"""Compare the time from process start to a first result with Dr.Jit's.

Both compile and run the same small particle push on the CPU, each time in a fresh
process with an empty cache. They take turns, so a change in the machine's load meets
both. Dr.Jit must be installed for the Python that runs this, and must find a libLLVM:
DRJIT_LIBLLVM_PATH names one.
"""

import argparse
import importlib.metadata
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET_RATIO = 1 / 3
# The last particle's position after the push.
EXPECTED = {"x": 1.5, "y": 3.0, "z": 3.25}


def is_expected(line: str) -> bool:
    """Whether a line of JSON holds the right position."""
    position = json.loads(line)
    return all(math.isclose(position[axis], EXPECTED[axis]) for axis in EXPECTED)


def seconds_to_result(command: list[str]) -> float:
    """Time one process until its first line of output, which leaves out its exit."""
    with tempfile.TemporaryDirectory() as cache:
        folders = ("HOME", "XDG_CACHE_HOME", "RAVEL_CACHE_DIR", "DRJIT_CACHE_DIR")
        environment = os.environ | dict.fromkeys(folders, cache)
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout
            line = process.stdout.readline()
            seconds = time.perf_counter() - start
    if process.returncode != 0 or not is_expected(line):
        sys.exit(f"{command[-1]} gave {line!r} and status {process.returncode}")
    return seconds


def report(name: str, seconds: tuple[float, ...]) -> float:
    """Print the median and the range, and return the median."""
    median = statistics.median(seconds)
    spread = f"{min(seconds) * 1000:.1f} to {max(seconds) * 1000:.1f}"
    print(f"  {name:14} {median * 1000:7.1f} ms  ({spread})")
    return median


def main() -> None:
    """Measure and report."""
    built = HERE.parents[1] / "build/release/bin/ravel"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ravel", type=Path, default=built, help="the command")
    parser.add_argument("--runs", type=int, default=21, help="of each")
    options = parser.parse_args()
    if not options.ravel.is_file():
        parser.error(f"{options.ravel} is not a file")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        peer = f"Dr.Jit {importlib.metadata.version('drjit')}"
    except importlib.metadata.PackageNotFoundError:
        parser.error(f"Dr.Jit is missing: {sys.executable} -m pip install drjit")

    commands = [
        [str(options.ravel.resolve()), "--device", "cpu", str(HERE / "push.rvl")],
        [sys.executable, "-u", str(HERE / "push_drjit.py")],
    ]
    # The first turn only brings the programs into the page cache.
    turns = [list(map(seconds_to_result, commands)) for _ in range(options.runs + 1)]
    ours, theirs = zip(*turns[1:], strict=True)
    print(f"process start to first result, median of {options.runs} runs")
    ratio = report("Ravel", ours) / report(peer, theirs)
    print(f"  {ratio:.2f} of Dr.Jit's time (the target is at most {TARGET_RATIO:.2f})")


if __name__ == "__main__":
    main()
