"""Runs the manual's snippets, and compares what they print with what the pages show.

Usage: run_snippets.py BUILD_FOLDER cpp|sh|cpu|cuda [PAGE.md...]
`cpu` and `cuda` run the kernel language on that device.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pages import Block, all_pages, snippets

# What a snippet printed, and then "output" or "error".
Outcome = tuple[str, str]
Trials = Iterator[tuple[Block, Outcome]]


def run(command: list[str | Path], build: Path) -> tuple[str, int]:
    """Runs it in a folder that holds only a link to the build, at build/release."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "build").mkdir()
        Path(folder, "build/release").symlink_to(build)
        process = subprocess.run(
            command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", check=False
        )
    return process.stdout, process.returncode


def run_together(blocks: list[Block], command: list[str | Path], build: Path) -> Trials:
    """For a program that reports on each block in turn, as outcome.h does."""
    if not blocks:
        return
    printed, status = run(command, build)
    parts = printed.split("\0")
    outcomes = list(zip(parts[::2], parts[1::2], strict=False))
    if status != 0 or len(outcomes) != len(blocks):
        last = blocks[min(len(outcomes), len(blocks) - 1)]
        raise SystemExit(f"{last.place}: the program ended here, with status {status}")
    yield from zip(blocks, outcomes, strict=True)


def run_cpp(page: Path, build: Path) -> Trials:
    program = build / "unittests/docs" / f"docs-{page.stem}"
    return run_together(snippets(page, "cpp"), [program], build)


def run_shell(page: Path, build: Path) -> Trials:
    for block in snippets(page, "sh"):
        printed, status = run(["bash", "-euo", "pipefail", "-c", block.text], build)
        yield block, (printed, "error" if status else "output")


def repl_inputs(transcript: Block) -> Iterator[tuple[str, Block]]:
    """Each input with the name that its prompt gives it, and the lines below it as its outcome."""
    entry = r"^ravel (\[\d+\])> (.*\n(?: +\.\.\.>.*\n)*)((?:(?!ravel \[).*\n)*)"
    for name, typed, shown in re.findall(entry, transcript.text, re.MULTILINE):
        tag = "error" if shown.startswith("error:") else "output"
        text = re.sub(r"\n +\.\.\.> ?", "\n", typed)
        outcome = replace(transcript, tag=tag, text=shown)
        yield name, replace(transcript, text=text, outcome=outcome)


def run_scripts(page: Path, build: Path, device: str) -> Trials:
    sessions = [("json", [("example.rvl", each) for each in snippets(page, "ravel")])]
    if device == "cpu":  # a transcript may name its device
        sessions += [("tables", [*repl_inputs(b)]) for b in snippets(page, "repl")]
    for style, inputs in sessions:
        command: list[str | Path] = [build / "bin/run-scripts", device, style]
        command += [word for name, block in inputs for word in (name, block.text)]
        yield from run_together([block for _, block in inputs], command, build)


def agrees(block: Block, outcome: Outcome) -> bool:
    printed, kind = outcome
    # The log of a shell command is its own affair.
    shown = block.outcome or replace(
        block, tag="text" if block.tag == "sh" else "output", text=""
    )
    if kind == "output" if shown.tag == "text" else outcome == (shown.text, shown.tag):
        return True
    print(f"{block.place}: the page shows this {shown.tag}:\n{shown.text}", end="")
    print(f"but the snippet gives this {kind}:\n{printed}")
    return False


def trials(page: Path, build: Path, kind: str) -> Trials:
    if kind == "cpp":
        return run_cpp(page, build)
    return run_shell(page, build) if kind == "sh" else run_scripts(page, build, kind)


def main(build: str, kind: str, *pages: str) -> int:
    verdicts = [
        agrees(block, outcome)
        for page in [Path(name).resolve() for name in pages] or all_pages()
        for block, outcome in trials(page, Path(build).resolve(), kind)
    ]
    print(f"{len(verdicts)} snippets, {verdicts.count(False)} wrong")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
