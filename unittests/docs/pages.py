"""The fenced blocks of the manual. docs/development.md says what their tags mean."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = "```"
OUTCOMES = ("output", "error", "text")


@dataclass
class Block:
    page: Path
    line: int
    tag: str
    mark: str  # what follows the tag on the fence
    text: str = ""
    outcome: "Block | None" = None  # the block right below, if it shows a result

    @property
    def place(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def all_pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read_blocks(page: Path) -> list[Block]:
    blocks: list[Block] = []
    current = None
    above = None
    for number, line in enumerate(page.read_text("utf-8").splitlines(), 1):
        if current and line == FENCE:
            above, current = current, None
        elif current:
            current.text += line + "\n"
        elif line.startswith(FENCE):
            tag, _, mark = line.removeprefix(FENCE).partition(" ")
            current = Block(page, number, tag, mark)
            if above and tag in OUTCOMES:
                above.outcome = current
            else:
                blocks.append(current)
        elif line:
            above = None
    if current:
        raise SystemExit(f"{current.place}: the page ends inside this block")
    return blocks


def snippets(page: Path, tag: str) -> list[Block]:
    """The blocks in one language that are to be run."""
    return [block for block in read_blocks(page) if block.tag == tag and not block.mark]
