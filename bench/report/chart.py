"""Ravel's speed against each peer on each workload, as an SVG."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from results import CPP, PYTHON, Case, by_workload, mean_speed, threads_text

# A shape as well as a colour for each, from Okabe and Ito's palette.
PEERS = [
    ("Best C++", "o", "#000000"),
    ("Numba", "s", "#0072b2"),
    ("Dr.Jit", "D", "#d55e00"),
    ("Taichi", "^", "#009e73"),
    ("Warp", "v", "#cc79a7"),
]
MEAN = "geometric mean"


def draw(suites: dict[int, list[Case]], path: Path) -> None:
    """A panel for each count of threads."""
    workloads = {case.workload: None for cases in suites.values() for case in cases}
    labels = [*workloads, MEAN]
    figure = Figure(figsize=(10, 1.5 + 0.3 * len(labels)), layout="constrained")
    panels = figure.subplots(1, len(suites), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (threads, cases) in zip(panels, suites.items(), strict=True):
        for name, marker, colour in PEERS:
            rivals = [name] if name in PYTHON else CPP
            if mean := mean_speed(cases, rivals):
                speeds = by_workload(cases, rivals) | {MEAN: mean}
                rows = [labels.index(label) for label in speeds]
                panel.plot(
                    list(speeds.values()),
                    rows,
                    marker,
                    color=colour,
                    mfc="none",
                    label=name,
                )
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.axvline(1, color="0.3", linewidth=1)
        panel.axhline(len(workloads) - 0.5, color="0.3", linewidth=0.5)
        panel.grid(color="0.92")
        panel.set_title(f"On {threads_text(threads)}")
        panel.set_xlabel("Ravel's speed against the peer: right of 1x is faster")
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].invert_yaxis()
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=len(PEERS),
        frameon=False,
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ravel"}):
        figure.savefig(path, metadata={"Date": None})
