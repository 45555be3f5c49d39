"""The output formats of a check. Each is loaded only when it is asked for."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from pkgutil import resolve_name

from bridgecontract.base.errors import require
from bridgecontract.base.files import FilePath
from bridgecontract.base.progress import working
from bridgecontract.base.record import fold
from bridgecontract.reports.checked import Checked, Unreadable


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"
    JUNIT = "junit"
    IN_TOTO = "in-toto"


_RENDERERS = {
    Format.TEXT: "text:render_texts",
    Format.JSON: "data:render_json",
    Format.MARKDOWN: "markdown:render_markdown",
    Format.HTML: "page.render:render_page",
    Format.JUNIT: "junit:render_junit",
    Format.IN_TOTO: "in_toto:render_statements",
}
_ENDINGS = {
    ".txt": Format.TEXT,
    ".json": Format.JSON,
    ".md": Format.MARKDOWN,
    ".html": Format.HTML,
    ".xml": Format.JUNIT,
    ".jsonl": Format.IN_TOTO,
}


@working("Writing the report")
def render(
    checks: Sequence[Checked], form: Format | str, unreadable: Sequence[Unreadable] = ()
) -> str:
    """One document for any number of checks, which names whatever could not be checked."""
    require(fold(form) in _RENDERERS, f"the formats are {', '.join(Format)}; got {form!r}")
    renderer: Callable[[Sequence[Checked], Sequence[Unreadable]], str] = resolve_name(
        f"bridgecontract.reports.{_RENDERERS[fold(form)]}"
    )
    return renderer(checks, unreadable)


def format_of(path: FilePath) -> Format:
    """The format that a file's name asks for."""
    ending = Path(path).suffix.lower()
    require(ending in _ENDINGS, f"{path}: end a report's name with one of {', '.join(_ENDINGS)}")
    return _ENDINGS[ending]
