"""Every snippet in the manual runs, and every link in it leads somewhere."""

import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("error::lazygraph.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "snippet"}
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            command, *arguments = shlex.split(line, comments=True) or [""]
            if command in ("lazygraph", "gnisi"):
                assert importlib.import_module(f"{command}.commands").main(arguments) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_help_and_star_imports_need_no_extra():
    code = """
import sys, pydoc
sys.modules.update(dict.fromkeys(["sklearn", "arviz", "distributed", "optuna", "pymatreader"]))
import gnisi, lazygraph
from gnisi import *
from lazygraph import *
assert "IsingModel" in pydoc.render_doc(gnisi) and "memoize" in pydoc.render_doc(lazygraph)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
