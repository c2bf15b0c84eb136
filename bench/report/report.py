"""Write performance.md and performance.svg beside the results of ravel-bench.

Run it with the peers' Python on the machine that measured, since it describes both.
"""

import argparse
import os
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import chart
import results
import tables

BEGIN, END = "<!-- scripts/benchmark writes from here -->", "<!-- to here -->"
CHART = "performance.svg"
PACKAGES = {
    "NumPy": "numpy",
    "Numba": "numba",
    "Awkward": "awkward",
    "Dr.Jit": "drjit",
    "Taichi": "taichi",
    "Warp": "warp-lang",
}


def describe(run: results.Results) -> str:
    """The machine and the versions."""
    cpu = dict(re.findall(r"(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    vectors = "AVX-512" if "avx512f" in cpu["flags"].split() else "no AVX-512"
    packages = [f"{name} {version(package)}" for name, package in PACKAGES.items()]
    software = [*run.compilers, f"Python {platform.python_version()}", *packages]
    held = " Ravel and the C++ loops were held to AVX2." if run.isa == "avx2" else ""
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {cpu['model name']}"
        f" (family {cpu['cpu family']}, {vectors}) under"
        f" {platform.freedesktop_os_release()['PRETTY_NAME']},\n"
        f"with {', '.join(software)}.{held}"
    )


def update(page: Path, text: str) -> None:
    """Replace what stands between the page's two marks."""
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise SystemExit(f"{page} lacks {BEGIN} and {END}")
    page.write_text(f"{before}{BEGIN}\n\n{text}\n{END}{after}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results",
        type=Path,
        nargs="+",
        help="from ravel-bench --json; a case in a later file replaces the earlier one",
    )
    parser.add_argument("--update", type=Path, help="a page that gets them too")
    options = parser.parse_args()
    run = results.read(options.results)
    folder = options.results[0].parent

    paragraphs = [describe(run)]
    suites = {
        threads: cases
        for (group, threads), cases in run.tables.items()
        if group == "workloads"
    }
    if suites:
        chart.draw(suites, folder / CHART)
        paragraphs.append(f"![Ravel's speed against each peer]({CHART})")
    text = "\n\n".join(filter(None, paragraphs + tables.markdown(run))) + "\n"
    (folder / "performance.md").write_text(text)
    if options.update:
        update(options.update, text)
        if suites:
            shutil.copy(folder / CHART, options.update.parent)
    print(f"\n{tables.means(run)}\n\nThe tables are in {folder / 'performance.md'}.")


if __name__ == "__main__":
    main()
