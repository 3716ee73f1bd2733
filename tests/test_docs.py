"""The manual's examples run, its links lead somewhere, and its reference matches the docstrings."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import steadfit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([\w./-]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_code_map_names_real_files():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs/code.md").read_text(encoding="utf-8"))
    assert named
    assert [
        name for name in named if not any((base / name).exists() for base in (ROOT, ROOT / "src/steadfit"))
    ] == []


@pytest.mark.parametrize("name", steadfit.__all__)
def test_docstring_examples_hold(name):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder(recurse=False).find(getattr(steadfit, name), name, globs={}):
        assert not runner.run(test).failed


def test_the_reference_is_current():
    api = runpy.run_path(str(ROOT / "docs/api.py"))
    assert api["PAGE"].read_text(encoding="utf-8") == api["render"](), "Run python docs/api.py"
