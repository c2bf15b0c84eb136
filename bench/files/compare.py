#!/usr/bin/env python3
"""Compare ravel::load with json.load and numpy.load. It needs NumPy.

Each load is a fresh process that times only the load itself. The loaders take turns, so
a change in the machine's load meets them all, and the files are in the page cache.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MEGABYTE = 1_000_000

PEER = """
import json, sys, time
{imports}
wall, cpu = time.perf_counter(), time.process_time()
data = {load}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
with open("/proc/self/status") as status:
    peak = int(status.read().split("VmHWM:")[1].split()[0]) * 1024
print(json.dumps(dict(wall=wall, cpu=cpu, peak_bytes=peak, items=len(data))))
"""
JSON_LOAD = PEER.format(
    imports="", load="json.load(open(sys.argv[1], encoding='utf-8'))"
)
NUMPY_LOAD = PEER.format(imports="import numpy", load="numpy.load(sys.argv[1])")


@dataclass(frozen=True)
class Load:
    """What one load took, or the summary of several."""

    seconds: float
    peak_bytes: int
    items: int


@dataclass(frozen=True)
class Bench:
    """How to measure."""

    ravel: Path
    runs: int
    clock: str

    def run(self, command: list[str]) -> Load:
        """Load a file once."""
        result = json.loads(subprocess.check_output(command))
        return Load(result[self.clock], result["peak_bytes"], result["items"])

    def compare(self, small: Path, large: Path, peer: str) -> list[Load]:
        """Ravel on the small file and the large one, then Ravel and the peer."""
        ours = [str(self.ravel), str(large)]
        # Apart, since a load is slower right after the peer has used so much memory.
        loads = self.in_turns([str(self.ravel), str(small)], ours)
        loads += self.in_turns(ours, [sys.executable, "-c", peer, str(large)])
        if loads[2].items != loads[3].items:
            sys.exit(f"Ravel read {loads[2].items} items, its peer {loads[3].items}")
        return loads

    def in_turns(self, *commands: list[str]) -> list[Load]:
        """Run the commands one after another, several times."""
        turns = [[self.run(command) for command in commands] for _ in range(self.runs)]
        return [summarize(list(column)) for column in zip(*turns, strict=True)]


def summarize(loads: list[Load]) -> Load:
    """The median time and the highest peak."""
    seconds = statistics.median(load.seconds for load in loads)
    return Load(seconds, max(load.peak_bytes for load in loads), loads[0].items)


def repeat_json(source: Path, copies: int, target: Path) -> Path:
    """Write one array that has the items of the source that many times."""
    items = source.read_bytes().strip()[1:-1]
    target.write_bytes(b"[" + b",".join([items] * copies) + b"]\n")
    return target


def random_npy(size: int, target: Path) -> Path:
    """Write that many bytes of float64."""
    np.save(target, np.random.default_rng(0).random(size // 8))
    return target


def report(large: Path, peer: str, wanted: float, loads: list[Load]) -> None:
    """Print the ratios for one format."""
    tenth, whole, ours, theirs = loads
    size = large.stat().st_size
    print(f"{large.suffix}, {size / MEGABYTE:.0f} MB")
    for name, load in (("ravel::load", ours), (peer, theirs)):
        peak = load.peak_bytes / size
        print(f"  {name:12} {load.seconds * 1000:7.1f} ms, peak {peak:.2f}x the file")
    speed = theirs.seconds / ours.seconds
    print(f"  {speed:.2f}x as fast as {peer} (the target is {wanted}x)")
    print(f"  ten times the input takes {whole.seconds / tenth.seconds:.1f}x as long")


def main() -> None:
    """Make the inputs, measure, and report."""
    built = Path(__file__).resolve().parents[2] / "build/release/bin/ravel-bench-files"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("countries", type=Path, help="the path of a countries.json")
    parser.add_argument("--ravel", type=Path, default=built, help="ravel-bench-files")
    parser.add_argument("--megabytes", type=int, default=100, help="of each input")
    parser.add_argument("--runs", type=int, default=7, help="of each loader")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    options = parser.parse_args()
    for path in (options.countries, options.ravel):
        if not path.is_file():
            parser.error(f"{path} is not a file")

    bench = Bench(options.ravel.resolve(), options.runs, options.clock)
    size = options.megabytes * MEGABYTE
    copies = max(1, round(size / 10 / options.countries.stat().st_size))
    print(f"median {options.clock} time of {options.runs} runs")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = repeat_json(options.countries, copies, folder / "small.json")
        large = repeat_json(options.countries, 10 * copies, folder / "large.json")
        report(large, "json.load", 3, bench.compare(small, large, JSON_LOAD))
        small = random_npy(size // 10, folder / "small.npy")
        large = random_npy(size, folder / "large.npy")
        report(large, "numpy.load", 0.8, bench.compare(small, large, NUMPY_LOAD))


if __name__ == "__main__":
    main()
