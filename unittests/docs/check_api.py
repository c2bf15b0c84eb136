"""Checks that docs/api.md has each public name under its header, and no other. Usage: check_api.py CLANG

The names are those in the first column of its tables. One that starts with `.` or `::` is a member of the last type.
Operators, constructors, and members whose types come from `detail` are left out.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pages import ROOT

Node = dict[str, Any]
Names = set[tuple[str, str]]  # each with its header

HEADERS = sorted(ROOT.glob("include/ravel/*.h"))
TYPES = ("CXXRecordDecl", "EnumDecl")
TEMPLATES = (
    "ClassTemplateDecl",
    "FunctionTemplateDecl",
    "VarTemplateDecl",
    "TypeAliasTemplateDecl",
)
FUNCTIONS = ("FunctionDecl", "CXXMethodDecl")
OTHERS = (*FUNCTIONS, "FieldDecl", "VarDecl", "EnumConstantDecl", "TypeAliasDecl")


def parse_headers(clang: str) -> Iterator[Node]:
    """Clang's tree for each opening of the namespace."""
    flags = ["-skip-function-bodies", "-ast-dump=json", "-ast-dump-filter=ravel"]
    command = [clang, "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    command += [word for flag in flags for word in ("-Xclang", flag)]
    source = "".join(f"#include <ravel/{header.name}>\n" for header in HEADERS)
    dump = subprocess.check_output(command, input=source, encoding="utf-8")
    file = ""

    def fill_in_file(node: Node) -> Node:
        """A location names its file only if the one before was in another."""
        nonlocal file
        if "offset" in node:
            file = node.setdefault("file", file)
        return node

    for text in re.split(r"(?m)^(?=\{)", dump)[1:]:
        tree = json.loads(text, object_hook=fill_in_file)
        if tree["kind"] == "NamespaceDecl":
            yield tree


def public_names(scope: Node, prefix: str = "") -> Iterator[tuple[str, str]]:
    is_public = scope.get("tagUsed") != "class"
    name_of = {node["id"]: node.get("name") for node in scope.get("inner", [])}
    for node in scope.get("inner", []):
        # The class of a member that is defined outside it.
        owner = name_of.get(node.get("parentDeclContextId"))
        if node["kind"] == "AccessSpecDecl":
            is_public = node["access"] == "public"
        if node["kind"] in TEMPLATES:
            node = next((n for n in node["inner"] if n["kind"] in TYPES + OTHERS), node)
        name = node.get("name", "")
        # What a macro declares has no file of its own.
        header = Path(node.get("loc", {}).get("file", "")).name
        if not is_public or not header or node.get("isImplicit"):
            continue
        if node["kind"] in TYPES and "inner" in node:
            name = f"{owner}::{name}" if owner else prefix + name
            yield header, name
            yield from public_names(node, f"{name}::")
        elif node["kind"] in OTHERS and not owner:
            is_internal = prefix and "detail::" in node["type"]["qualType"]
            if not is_internal and not name.startswith("operator"):
                yield header, prefix + name


def declared(clang: str) -> Names:
    names = {name for tree in parse_headers(clang) for name in public_names(tree)}
    for header in HEADERS:
        text = header.read_text("utf-8")
        for macro in re.findall(r"(?m)^#define (RAVEL_(?!DETAIL)\w+)", text):
            if f"#undef {macro}\n" not in text:
                names.add((header.name, macro))
    return names


def listed() -> Names:
    names: Names = set()
    header = owner = ""
    for line in (ROOT / "docs/api.md").read_text("utf-8").splitlines():
        if line.startswith("#"):
            header = line.lstrip("# ")
        elif line.startswith("| `"):
            for span in re.findall("`(.*?)`", line.split(" | ")[0]):
                if member := re.match(r"(?:\.|::)(\w+)", span):
                    names.add((header, f"{owner}::{member[1]}"))
                elif name := re.match(r"[\w:]+", span):
                    names.add((header, name[0]))
                    owner = name[0] if name[0][0].isupper() else owner
    return names


def main(clang: str) -> int:
    in_headers, in_page = declared(clang), listed()
    for header, name in sorted(in_headers - in_page):
        print(f"docs/api.md lacks {name} under {header}")
    for header, name in sorted(in_page - in_headers):
        print(f"docs/api.md has {name}, which {header} does not declare")
    print(f"{len(in_headers)} names, {len(in_headers ^ in_page)} wrong")
    return 0 if in_headers == in_page else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
