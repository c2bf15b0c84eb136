"""The results of a run, as `ravel-bench --json` wrote them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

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

    def speed(self, rivals: Collection[str] | None = None) -> float | None:
        """Ours against the fastest of those, or of all peers, if any took part."""
        names = self.named("peer") if rivals is None else rivals
        theirs = [self.times[name].seconds for name in names if name in self.times]
        ours = self.named("ours")
        return min(theirs) / self.times[ours[0]].seconds if theirs and ours else None


@dataclass
class Results:
    """The cases of each group and count of threads, and what the run said of itself."""

    tables: dict[tuple[str, int], list[Case]]
    isa: str
    compilers: list[str]


def read(path: Path) -> Results:
    """Refuse a run in which any result was wrong."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    tables: dict[tuple[str, int], dict[str, Case]] = defaultdict(dict)
    compilers = set()
    for row in rows:
        if row["status"] == "wrong":
            raise SystemExit(f"{row['name']} gave a wrong result for {row['case']}")
        if row["status"] == "timed":
            cases = tables[row["group"], row["threads"]]
            case = cases.setdefault(row["case"], Case(row["case"]))
            seconds, spread = row["median"], row["spread"] / row["median"]
            time = Time(row["role"], seconds / row["items"], spread, row["note"])
            case.times[row["name"]] = time
            if row["version"]:
                compilers.add(f"{row['name']} {row['version'].split()[0]}")
    if not tables:
        raise SystemExit(f"{path} holds no times")
    ordered = {key: list(cases.values()) for key, cases in tables.items()}
    return Results(ordered, rows[0]["isa"], sorted(compilers))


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
