"""The settings of the site. Its source is the repository, so links work as they do on GitHub."""

import inspect
import re
import shutil
import sys
from enum import Enum
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[2]))

import bridgecontract as bc
from bridgecontract.base.record import Record
from docs.tools.api import members_of, sections

project = "bridgecontract"
release = bc.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "docs/**"]
exclude_patterns = [".*", "build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
html_copy_source = False
html_show_copyright = False
html_theme_options = {"light_css_variables": {"code-font-size": "73%"}}  # fits 100 columns
smartquotes = False
highlight_language = "none"
default_role = "literal"
myst_heading_anchors = 3
toc_object_entries = False
add_module_names = False
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = False

_MANUAL_ROW = re.compile(r"^\| ([^|]+) \| (\[.*) \|$", re.MULTILINE)


def setup(app: Any) -> None:
    app.connect("source-read", _complete_page)
    app.connect("autodoc-process-docstring", _as_plain_text, priority=100)
    app.connect("autodoc-process-docstring", _as_written, priority=900)
    app.connect("autodoc-process-signature", _signature)
    app.connect("build-finished", _add_index)


def _complete_page(app: Any, name: str, source: list[str]) -> None:
    if name == root_doc:
        source[0] += _navigation(source[0].partition("\n## Manual\n")[2])
    elif name == "docs/reference/api":
        source[0] = _api_page()


def _navigation(manual: str) -> str:
    """The sidebar has a part for each row of the README's table of pages."""
    trees = []
    for caption, links in _MANUAL_ROW.findall(manual):
        pages = "\n".join(re.findall(r"\]\(([^)#]+)\.md\)", links))
        trees.append(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n")
    return "".join(trees)


def _api_page() -> str:
    """The same headings as the stored page, with each docstring in full."""
    parts = ["# Python API", "Write `import bridgecontract as bc`."]
    for title, names in sections().items():
        parts.append(f"## {title}")
        for name, value in names.items():
            path = re.sub(r"^bc\.", "bridgecontract.", name)
            path = path if "." in path else f"{value.__module__}.{name}"
            lines = [f".. auto{'class' if isinstance(value, type) else 'function'}:: {path}"]
            kinds = {True: "autoproperty", False: "automethod"}
            for member in members_of(value):
                kind = kinds[isinstance(getattr(value, member), property)]
                lines.append(f"\n   .. {kind}:: {member}")
            parts += [f"### `{name}`", "\n".join(["```{eval-rst}", *lines, "```"])]
    return "\n\n".join(parts)


def _as_plain_text(app: Any, what: str, name: str, value: Any, options: Any, lines: Any) -> None:
    """Docstrings are plain text with formulas, in which | and * are no markup."""
    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            line = re.sub(r"(`[^`]*`)|([|*])", lambda m: m[1] or "\\" + m[2], line)
            lines[index] = re.sub(r"^(Claim|Source|Checked|Assumed): ", r":\1: ", line)


def _as_written(app: Any, what: str, name: str, value: Any, options: Any, lines: Any) -> None:
    """Napoleon takes what stands before a colon in a property's docstring for its type."""
    if what == "property":
        lines[:] = [*(inspect.getdoc(value) or "").splitlines(), ""]


def _signature(app: Any, what: str, name: str, value: Any, *rest: Any) -> tuple[str, None] | None:
    """A record is called with its fields, and an enumeration is not called."""
    if what != "class":
        return None
    if not issubclass(value, Record):
        return ("", None) if issubclass(value, Enum) else None
    shown = {
        key: key if field.is_required() else f"{key}={field.default!r}"
        for key, field in value.model_fields.items()
        if field.description
    }
    first = [shown.pop(value.positional)] if value.positional else []
    listed = ", ".join([*first, "*", *shown.values()] if shown else first)
    return f"({listed.replace('PydanticUndefined', '...')})", None


def _add_index(app: Any, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))
