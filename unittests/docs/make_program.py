"""Writes the C++ blocks of a page as one program. Usage: make_program.py PAGE.md PROGRAM.cpp"""

import re
import sys
from pathlib import Path

from pages import Block, snippets

HEADERS = """
#include <ravel/algorithms.h>
#include <ravel/ravel.h>

#include "unittests/docs/outcome.h"
"""
MAIN = "int main()"
EXAMPLE = "example.cpp"
# A paragraph goes on while its lines are indented, or close a bracket.
PARAGRAPH = re.compile(r"(?<=\n\n)(?=[^\s})])")
DECLARATION = re.compile(
    r"""(//.*\n)*
    ( \#include | (struct|class|enum|template|using|namespace)\b | RAVEL_
    | [\w:<>,\ ]+\ [&*]?\w+\([^"\[;]*\)\ \{  # the head of a function
    )""",
    re.VERBOSE,
)


def split(block: Block, file: str) -> tuple[str, str]:
    """What goes to file scope, and what goes into main."""
    line = 1 if file == EXAMPLE else block.line + 1
    if MAIN in block.text:
        call = f"main_{block.line}()"
        text = block.text.replace(MAIN, f"auto {call}")
        return f'#line {line} "{file}"\n{text}', f"{call};\n"
    declarations, statements = HEADERS, ""
    for paragraph in PARAGRAPH.split(block.text):
        code = f'#line {line} "{file}"\n{paragraph}'
        line += paragraph.count("\n")
        if DECLARATION.match(paragraph):
            declarations += code
        else:
            statements += code
    return declarations, statements


def program(page: Path) -> str:
    blocks = snippets(page, "cpp")
    # The compiler's messages point into the page, unless the page shows Ravel's.
    file = EXAMPLE if EXAMPLE in page.read_text("utf-8") else str(page)
    top, body = "", ""
    for block in blocks:
        declarations, statements = split(block, file)
        top += declarations
        # Only its last line may throw, so that later blocks see what the others declare.
        last = ""
        if block.outcome and block.outcome.tag == "error":
            statements, _, last = statements.rstrip().rpartition("\n")
        body += f"{{\n{statements}\nreport_outcome([&] {{ {last}\n}});\n"
    # The scopes nest, so a block sees the variables above it and may hide them.
    return f"{top}{HEADERS}{MAIN} {{\n{body}{'}' * len(blocks)}}}\n"


if __name__ == "__main__":
    page, target = sys.argv[1:]
    Path(target).write_text(program(Path(page).resolve()), "utf-8")
