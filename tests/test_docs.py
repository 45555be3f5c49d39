"""Every Python and console example in the README and the manual runs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bridgecontract as bc
from bridgecontract.release.schemas import schema_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(\S+)\")?\n(.*?)^```$", re.DOTALL | re.MULTILINE)
RUNNABLE = [page for page in PAGES if re.search(r"^```(python|console)$", page.read_text(), re.M)]


def run_session(session):
    """Run each `$` line. A command that ends in `# exits N` must end with that status."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in re.findall(r"^\$ (.*)", session.replace("\\\n", " "), re.MULTILINE):
        expected = re.search(r"# exits (\d)", command)
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
        )
        assert done.returncode == (int(expected[1]) if expected else 0), (command, done.stderr)


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """Blocks run in order in an empty folder. A block with a title is saved under that name."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    blocks = BLOCK.findall(page.read_text())
    assert blocks
    for language, title, text in blocks:
        if title:
            Path(title).write_text(text)
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "console":
            run_session(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_rule_is_in_the_manual():
    page, definitions = (ROOT / "docs/rules.md").read_text(), json.loads(schema_text("contract"))
    fields = (record["properties"] for record in definitions["$defs"].values())
    rules = [each["rule"]["const"] for each in fields if "const" in each.get("rule", {})]
    assert rules
    assert [rule for rule in rules if f"`{rule}`" not in page] == []


@pytest.mark.parametrize("package", [bc, bc.bounds], ids=lambda package: package.__name__)
def test_every_public_name_loads_and_is_documented(package):
    assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []
