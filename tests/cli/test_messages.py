"""Messages name flags on the command line and keywords in Python, and leave users' text alone."""

import ast
import re
from pathlib import Path

import pytest

import mtportfolio

ROOT = Path(__file__).parents[2]
FOLDERS = ("mtportfolio", "strategies", "data_sources", "reports")


@pytest.mark.keywords
@pytest.mark.parametrize("name", ["my --fee-bps 10.csv", "a -s b.csv"])
def test_a_name_that_looks_like_an_option_is_reported_as_it_is(scratch, name):
    with pytest.raises(mtportfolio.InputError) as caught:
        mtportfolio.load(name)
    assert name in str(caught.value)


def prose_in(path):
    """The texts of several words in a file, but for docstrings and the help of options."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    exempt = set()
    for node in ast.walk(tree):
        is_option = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "option"
        if is_option or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            exempt |= set(ast.walk(node))
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [
        n.value
        for n in constants
        if n not in exempt and isinstance(n.value, str) and " " in n.value
    ]


def test_no_message_has_a_flag_written_into_it():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    found = [
        (path.name, text)
        for path in files
        for text in prose_in(path)
        if "cli" not in path.relative_to(ROOT).parts and re.search(r"(?<![\w(-])--[a-z]", text)
    ]
    assert len(files) > 100
    assert found == []
