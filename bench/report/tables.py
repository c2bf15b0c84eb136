"""The results as Markdown."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import geometric_mean

from results import CPP, PYTHON, Case, Results, by_workload, mean_speed, threads_text

TITLES = {
    "workloads": "Run time",
    "compile": "Compile time",
    "launch": "A warm launch",
}
UNITS = {"compile": ("ms", 1e3), "launch": ("ns", 1e9)}
UNSEEN = ("unseen", 1)


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [head, ["---", *["--:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio(speed: float | None) -> str:
    return "" if speed is None else f"{number(speed)}x"


def means(results: Results) -> str:
    """Ravel's speed over the suite, against each peer."""
    columns: dict[str, Collection[str] | None] = {
        **{name: [name] for name in (*PYTHON, *CPP)},
        "Best C++": CPP,
        "Best peer": None,
    }
    sets = {}
    for (group, threads), cases in results.tables.items():
        if group == "workloads":
            label = f"Run time, {threads_text(threads)}"
            sets[label] = cases
            sets[f"{label}, without smallmat"] = [
                case for case in cases if case.workload != "smallmat"
            ]
    # Only the suite's kernels, which are those that Numba takes part in.
    compiled = results.tables.get(("compile", 1), [])
    sets["Compile time"] = [case for case in compiled if "Numba" in case.times]
    rows = [
        [label, *(ratio(mean_speed(cases, rivals)) for rivals in columns.values())]
        for label, cases in sets.items()
        if cases
    ]
    return table(["Ravel's speed, geometric mean", *columns], rows) if rows else ""


def times(cases: list[Case], unit: str, scale: float) -> str:
    """A row for each case, with the contenders' notes below."""
    names = [
        *dict.fromkeys(
            name
            for role in ("ours", "peer")
            for case in cases
            for name in case.named(role)
        )
    ]
    has_limits = any(case.named("limit") for case in cases)
    notes: dict[str, int] = defaultdict(lambda: len(notes) + 1)

    def cell(case: Case, name: str) -> str:
        if not (time := case.times.get(name)):
            return ""
        mark = f" <sup>{notes[time.note]}</sup>" if time.note else ""
        return f"{number(time.seconds * scale)} ±{time.spread:.0%}{mark}"

    def row(case: Case) -> list[str]:
        cells = [case.name, *(cell(case, name) for name in names), ratio(case.speed())]
        share = case.speed(case.named("limit"))
        return [*cells, f"{share:.0%}" if share else ""] if has_limits else cells

    head = [unit, *names, "Against the best peer", *["Of the limit"] * has_limits]
    text = table(head, [row(case) for case in cases])
    footer = "; ".join(f"<sup>{mark}</sup> {note}" for note, mark in notes.items())
    return f"{text}\n\n{footer}." if footer else text


def unseen(results: Results) -> str:
    """A row for each kernel, in which each cell lists the kernel's sizes."""
    targets = {"": results.tables.get(UNSEEN), "AVX2: ": results.avx2.get(UNSEEN)}
    sizes: dict[str, dict[int, None]] = defaultdict(dict)
    columns: dict[str, dict[str, dict[int, float]]] = {}
    for prefix, cases in targets.items():
        for case in cases or []:
            size = int(case.name.split()[1])
            sizes[case.workload][size] = None
            for which, front_end in enumerate(("C++", "Language")):
                column = columns.setdefault(prefix + front_end, defaultdict(dict))
                if speed := case.speed(CPP, which):
                    column[case.workload][size] = speed

    def cell(speeds: dict[int, float], kernel: str) -> str:
        return " / ".join(
            f"{speeds[size]:.2f}" if size in speeds else "-" for size in sizes[kernel]
        )

    def mean(column: dict[str, dict[int, float]]) -> str:
        each = [geometric_mean(speeds.values()) for speeds in column.values() if speeds]
        return f"{geometric_mean(each):.2f}" if each else ""

    rows = [
        [kernel, " / ".join(f"{size:,}" for size in sizes[kernel])]
        + [cell(column[kernel], kernel) for column in columns.values()]
        for kernel in sizes
    ]
    rows.append(["geometric mean", "", *map(mean, columns.values())])
    return table(["Speed against the faster compiler", "Items", *columns], rows)


def held_to_avx2(cases: list[Case], threads: int) -> str:
    """The suite in one sentence."""
    speeds = by_workload(cases, CPP).items()
    each = ", ".join(f"{workload} {ratio(speed)}" for workload, speed in speeds)
    return textwrap.fill(
        f"With both sides held to AVX2, on {threads_text(threads)}, Ravel's mean speed"
        f" against the best C++ is {ratio(mean_speed(cases, CPP))}: {each}.",
        width=120,
        break_on_hyphens=False,
    )


def markdown(results: Results) -> list[str]:
    """The paragraphs of every group."""
    paragraphs = [means(results)]
    for (group, threads), cases in results.avx2.items():
        if group == "workloads":
            paragraphs.append(held_to_avx2(cases, threads))
    if UNSEEN in results.tables | results.avx2:
        paragraphs += ["### Unseen kernels, one thread", unseen(results)]
    for (group, threads), cases in results.tables.items():
        if (group, threads) == UNSEEN:
            continue
        title = TITLES.get(group, group.capitalize())
        if group not in UNITS:
            title += f", {threads_text(threads)}"
        unit, scale = UNITS.get(group, ("ns per item", 1e9))
        paragraphs += [f"### {title}", times(cases, unit, scale)]
    return paragraphs
