"""Checks what needs no build: links, paths, excerpts, and that no block escapes the tests."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, Block, all_pages, read_blocks

# run_snippets.py runs the first four, and the tests of the Python module run `python`.
RUN = ("cpp", "ravel", "repl", "sh", "python")
FOLDERS = "|".join(
    re.escape(path.name)
    for path in ROOT.iterdir()
    if path.is_dir() and path.name not in ("build", "lib", "shared", ".git")
)
PATH = re.compile(rf"(?<![\w/.$-])(?:{FOLDERS})/[\w./-]*\w")


def squeezed(code: str) -> str:
    return " ".join(code.split())


def excerpt_faults(block: Block, name: str) -> Iterator[str]:
    if not (ROOT / name).is_file():
        yield f"there is no file {name}"
        return
    source = squeezed((ROOT / name).read_text("utf-8"))
    if block.tag == "sh":  # command by command, without comments
        pieces = re.sub(r"(?m)(^| )# .*", "", block.text).splitlines()
    else:
        pieces = re.split(r"(?m)^ *\.\.\.$", block.text)
    for piece in map(squeezed, pieces):
        if piece not in source:
            yield f"{name} does not have: {piece}"


def block_faults(block: Block) -> Iterator[str]:
    if block.mark.startswith("from="):
        yield from excerpt_faults(block, block.mark.removeprefix("from="))
    elif block.mark:
        if not re.fullmatch(r"not run: \S.*", block.mark):
            yield "a mark is 'from=FILE' or 'not run: REASON'"
    elif block.tag not in (*RUN, "text"):
        yield f"no test runs a block with the tag '{block.tag}'"
    elif block.tag == "repl" and not block.text.startswith("ravel ["):
        yield "a transcript starts with a prompt"


def prose(page: Path) -> str:
    """The page with the lines of its blocks emptied."""
    return re.sub(
        r"(?ms)^```.*?^```$",
        lambda block: "\n" * block[0].count("\n"),
        page.read_text("utf-8"),
    )


def anchors(page: Path) -> set[str]:
    """As GitHub names them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page: Path) -> Iterator[tuple[int, Path, str]]:
    """The line, file and anchor of each link within the project."""
    for number, line in enumerate(prose(page).splitlines(), 1):
        for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub("`.*?`", "", line)):
            name, _, anchor = link.partition("#")
            yield number, (page.parent / name).resolve() if name else page, anchor


def faults(page: Path) -> Iterator[tuple[int, str]]:
    for block in read_blocks(page):
        yield from ((block.line, fault) for fault in block_faults(block))
    for number, target, anchor in links(page):
        if not target.exists():
            yield number, f"there is no {target}"
        elif anchor and anchor not in anchors(target):
            yield number, f"{target.name} has no heading #{anchor}"
    for number, line in enumerate(page.read_text("utf-8").splitlines(), 1):
        for path in PATH.findall(line):
            if not (ROOT / path).exists():
                yield number, f"there is no {path}"


def main() -> int:
    found = [
        f"{page.relative_to(ROOT)}:{number}: {fault}"
        for page in all_pages()
        for number, fault in faults(page)
    ]
    listed = {target for _, target, _ in links(ROOT / "README.md")}
    unlisted = set(ROOT.glob("docs/*.md")) - listed
    found += [f"README.md has no link to docs/{page.name}" for page in sorted(unlisted)]
    print(*found, f"{len(all_pages())} pages, {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
