"""The manual is true to the code: its examples, their output, its tables and its docstrings."""

import dataclasses
import doctest
import enum
import inspect
import re

import pytest

from docs.tools import PAGES, ROOT
from docs.tools.api import members_of, sections
from docs.tools.examples import has_examples, shown, with_real_output
from docs.tools.reference import generated_pages, rule_name, rules_by_place

REFRESH = "run: python -m docs.tools"
PUBLIC = {name: value for names in sections().values() for name, value in names.items()}
MEMBERS = {f"{n}.{m}": getattr(kind, m) for n, kind in PUBLIC.items() for m in members_of(kind)}


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=page_name)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    assert with_real_output(page, tmp_path) == page.read_text("utf-8"), REFRESH


def test_stale_output_is_replaced(tmp_path):
    text = "```python\nprint(1 + 1)\n```\n\n```text\n{0}\n```\n\n```console\n$ echo 2\n{0}\n```\n"
    page = tmp_path / "page.md"
    page.write_text(text.format(3))
    assert with_real_output(page, tmp_path) == text.format(2)


def test_output_that_no_example_prints_is_refused(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Trust me:\n\n```text\npassed\n```\n")
    with pytest.raises(AssertionError, match="no example prints"):
        with_real_output(page, tmp_path)


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ("...\nbound 0.25\n...\n", "...\nbound 0.25\n...\n"),
        ("...\nbound 0.2\n...\n", "...\nbound 0.25\n...\n"),
        ("...\nuntil 1999-01-01\n", "...\nuntil 1999-01-01\n"),
        ("passed\n", "passed\nbound 0.25\nuntil 2030-01-01\n"),
    ],
)
def test_shown_output_may_skip_lines_and_differ_in_its_times(old, expected):
    assert shown(old, "passed\nbound 0.25\nuntil 2030-01-01\n") == expected


def test_the_generated_pages_are_current():
    stale = [page for page, text in generated_pages().items() if page.read_text("utf-8") != text]
    assert stale == [], REFRESH


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_name)
def test_links_lead_somewhere(page):
    """The strict build of the site also checks the headings that they point to."""
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [name for name in map(page_name, PAGES[1:]) if f"]({name})" not in readme] == []


def test_the_manual_says_what_stands_behind_every_rule():
    page = (ROOT / "docs/concepts/theorems.md").read_text("utf-8")
    rules = {rule_name(kind) for kinds in rules_by_place().values() for kind in kinds}
    assert "held-out-mean/1" in rules
    assert sorted(rule for rule in rules if f"`{rule.partition('/')[0]}`" not in page) == []


def parameters_of(value):
    if isinstance(value, property | enum.EnumType):
        return []
    if inspect.isclass(value) and issubclass(value, Exception | dict):
        return []
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    names = getattr(value, "model_fields", None) or inspect.signature(value).parameters
    return [name for name in names if name not in ("self", "kind", "rule")]


def test_every_public_name_has_a_docstring_with_its_parameters():
    lacking = {}
    for name, value in (PUBLIC | MEMBERS).items():
        text = value.__doc__ or ""
        missing = [each for each in parameters_of(value) if f"    {each}: " not in text]
        if missing or not text:
            lacking[name] = missing or "a docstring"
    assert lacking == {}


def test_the_examples_in_docstrings_run():
    runner = doctest.DocTestRunner()
    for name, value in (PUBLIC | MEMBERS).items():
        runner.run(doctest.DocTestParser().get_doctest(value.__doc__ or "", {}, name, None, 0))
    assert (runner.failures, runner.tries > 0) == (0, True)
