"""The docstrings' examples, and the links between the manual's pages."""

import doctest
import inspect
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import mtportfolio
from mtportfolio import learn
from mtportfolio.options import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples" / "README.md"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (mtportfolio, learn, learn.theory)
    for name in module.__all__
    if name != "theory"
}


@pytest.mark.keywords
@pytest.mark.parametrize("name", PUBLIC)
def test_everything_public_has_an_example_that_runs(name, scratch):
    thing, runner = PUBLIC[name], doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(thing, name, sys.modules[thing.__module__]):
        runner.run(test)
    assert runner.failures == 0 < runner.tries


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_manual_names_every_option():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(r"--[a-z][a-z-]*", manual))
    assert {about.flag for about in OPTIONS.values()} - named == set()


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_the_reference_lists_only_parameters_that_a_function_has(name):
    text = inspect.getdoc(PUBLIC[name])
    sections = re.findall(r"(?m)^(?:Keyword )?Args:\n((?: .*\n?)+)", text)
    headings = re.findall(r"(?m)^    (\w[\w, ]*):", "".join(sections))
    listed = [name for heading in headings for name in heading.split(", ")]
    assert set(listed) <= set(inspect.signature(PUBLIC[name]).parameters)
    assert len(listed) == len(set(listed))


def test_the_tutorials_notebook_runs(tmp_path):
    shutil.copytree(ROOT / "examples" / "fund", tmp_path / "fund")
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    assert all(shown)
    assert "value high" in str(shown)
    assert (tmp_path / "runs" / "fund" / "report.html").exists()
