"""The results of one or more runs, as `ravel-bench --json` wrote them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

CPP = ("g++", "clang")
PYTHON = ("Numba", "Dr.Jit", "Taichi", "Warp")


@dataclass(frozen=True)
class Time:
    """One contender's median in seconds per item, and its spread as a share of that."""

    role: str
    seconds: float
    spread: float
    note: str


@dataclass
class Case:
    """The contenders that took turns. The first of ours is the one that is compared."""

    name: str
    times: dict[str, Time] = field(default_factory=dict)

    @property
    def workload(self) -> str:
        return self.name.split()[0]

    def named(self, role: str) -> list[str]:
        return [name for name, time in self.times.items() if time.role == role]

    def speed(
        self, rivals: Collection[str] | None = None, which: int = 0
    ) -> float | None:
        """One of ours against the fastest of those, or of all peers, if any took part."""
        names = self.named("peer") if rivals is None else rivals
        theirs = [self.times[name].seconds for name in names if name in self.times]
        ours = self.named("ours")
        if not (theirs and ours):
            return None
        return min(theirs) / self.times[ours[which]].seconds


Tables = dict[tuple[str, int], list[Case]]


@dataclass
class Results:
    """The cases of each group and count of threads, and what the runs said of them."""

    tables: Tables
    isa: str
    compilers: list[str]
    # Those under `--isa avx2`, if `tables` has the native ones.
    avx2: Tables


def latest_rows(paths: Iterable[Path]) -> list[dict[str, Any]]:
    """Each case comes whole from the last file that has it, so no ratio spans two."""
    latest: dict[tuple[str, str, int, str], list[dict[str, Any]]] = {}
    for path in paths:
        cases = defaultdict(list)
        for row in map(json.loads, path.read_text().splitlines()):
            cases[row["isa"], row["group"], row["threads"], row["case"]].append(row)
        latest.update(cases)
    return [row for rows in latest.values() for row in rows]


def tables_of(rows: Iterable[dict[str, Any]], isa: str) -> Tables:
    tables: dict[tuple[str, int], dict[str, Case]] = defaultdict(dict)
    for row in rows:
        if row["isa"] == isa:
            cases = tables[row["group"], row["threads"]]
            case = cases.setdefault(row["case"], Case(row["case"]))
            seconds, spread = row["median"], row["spread"] / row["median"]
            time = Time(row["role"], seconds / row["items"], spread, row["note"])
            case.times[row["name"]] = time
    return {key: list(cases.values()) for key, cases in tables.items()}


def read(paths: list[Path]) -> Results:
    """Refuse runs in which any result was wrong."""
    rows = latest_rows(paths)
    for row in rows:
        if row["status"] == "wrong":
            raise SystemExit(f"{row['name']} gave a wrong result for {row['case']}")
    timed = [row for row in rows if row["status"] == "timed"]
    if not timed:
        raise SystemExit(f"there are no times in {', '.join(map(str, paths))}")
    compilers = sorted(
        {
            f"{row['name']} {row['version'].split()[0]}"
            for row in timed
            if row["version"]
        }
    )
    native, avx2 = tables_of(timed, "native"), tables_of(timed, "avx2")
    if not native:
        return Results(avx2, "avx2", compilers, {})
    return Results(native, "native", compilers, avx2)


def by_workload(
    cases: Iterable[Case], rivals: Collection[str] | None = None
) -> dict[str, float]:
    """The speed on each workload: the geometric mean of its cases."""
    speeds = defaultdict(list)
    for case in cases:
        if speed := case.speed(rivals):
            speeds[case.workload].append(speed)
    return {workload: geometric_mean(all) for workload, all in speeds.items()}


def mean_speed(
    cases: Iterable[Case], rivals: Collection[str] | None = None
) -> float | None:
    """The geometric mean, in which each workload counts once."""
    speeds = by_workload(cases, rivals).values()
    return geometric_mean(speeds) if speeds else None


def threads_text(threads: int) -> str:
    return "one thread" if threads == 1 else f"{threads} threads"
