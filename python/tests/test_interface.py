"""The stubs and the manual against the module."""

import ast
import contextlib
import io
import sys
from pathlib import Path

import pytest

import ravel
from ravel import _core

sys.path.append(str(Path(__file__).resolve().parents[2] / "unittests" / "docs"))
import pages

ALWAYS_THERE = {"__init__", "__eq__", "__hash__", "__repr__"}


def parameters(function):
    arguments = function.args
    named = [*arguments.args, *arguments.kwonlyargs, *filter(None, [arguments.vararg])]
    return [each.arg for each in named if each.arg != "self"]


def expect_same_members(stub, bound):
    declared = {each.name: each for each in stub.body if hasattr(each, "name")}
    real = {
        name
        for name, member in vars(bound).items()
        if callable(member) or isinstance(member, (property, staticmethod))
    }
    assert declared.keys() - ALWAYS_THERE == real - ALWAYS_THERE - {"__new__"}
    for name, node in declared.items():
        member = getattr(bound, name)
        if isinstance(node, ast.ClassDef):
            expect_same_members(node, member)
        for signature, *_ in getattr(member, "__nb_signature__", []):
            text = signature.split(" -> ")[0].replace("\\", "").replace("= =", "= ")
            assert parameters(ast.parse(text + ": ...").body[0]) == parameters(node)


def test_the_stubs_name_what_the_module_has():
    stubs = Path(ravel.__file__).with_name("_core.pyi").read_text()
    expect_same_members(ast.parse(stubs), _core)


@pytest.mark.parametrize(
    "page",
    [page for page in pages.all_pages() if pages.snippets(page, "python")],
    ids=lambda page: page.name,
)
def test_the_manuals_snippets_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in pages.snippets(page, "python"):
        outcome = block.outcome
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed):
            exec(block.text, names)  # noqa: S102
        if not outcome or outcome.tag != "text":
            assert printed.getvalue() == (outcome.text if outcome else ""), block.place
