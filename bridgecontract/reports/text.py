"""An evaluation as plain text, for a terminal or a notebook."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from bridgecontract.evaluation.result import Evaluation
from bridgecontract.reports import excerpts, listings, wording
from bridgecontract.reports.checked import Checked, Unreadable

WIDTH = 96
NARROWEST_COLUMN = 24


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal or fake a line."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )


def render_texts(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    """Every report in turn. Several end with a tally, which is what a log's reader sees first."""
    reports = list(map(render_text, checks))
    if len(checks) > 1 or unreadable:
        failed = [_title(each) for each in checks if not each.passed]
        failed += (f"{wording.UNREADABLE}: {each.source}: {each.error}" for each in unreadable)
        reports.append("\n".join([wording.tally(checks, unreadable), *_bullets(failed)]))
    return "\n\n\n".join(reports) + "\n"


def render_text(checked: Checked) -> str:
    evaluation = checked.evaluation
    ledger = listings.ledger_rows(evaluation.error_ledger, evaluation.claims[0].claim.side)
    sections = [
        _wrapped(_title(checked), rest="  "),
        _wrapped(wording.dated_guarantee(evaluation)),
        "\n".join(_table(wording.approved_terms(checked))),
        "\n".join(_claims(checked)),
        _section("Not met", _bullets(listings.reasons(checked))),
        _wrapped(wording.baseline_note(evaluation)),
        _section("Where the bound comes from", _table(ledger)),
        _section(wording.CAUSES_TITLE, _causes(evaluation)),
        _section("Spans", _table(listings.span_rows(evaluation))),
        _section("Also measured", _partial(evaluation)),
        _section("Assumed, not checked", _bullets(listings.trusted(evaluation))),
        _section("Next", _next_steps(checked)),
        _wrapped(wording.colophon(checked), rest="  "),
    ]
    return "\n\n".join(section for section in sections if section)


def _title(checked: Checked) -> str:
    title = f"{wording.outcome(checked)}: {wording.subject_name(checked.evaluation)}"
    return f"{title} ({checked.source})" if checked.source else title


def _wrapped(text: str | None, first: str = "", rest: str = "") -> str:
    line = printable(text or "")
    if len(first + line) <= WIDTH:
        return line and first + line
    return textwrap.fill(
        line, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _section(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(line for line in lines if line)
    return f"{heading}\n{body}" if body else ""


def _table(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    """Aligned columns. A name too long for the first gets its own line, and the last one wraps."""
    if not rows:
        return
    names, *columns = ([*map(printable, each)] for each in zip(*rows, strict=True) if any(each))
    widths = [max(map(len, column)) + 2 for column in columns]
    room = max(NARROWEST_COLUMN, WIDTH - len(indent) - sum(widths))
    name_width = max((len(name) for name in names if len(name) <= room), default=0)
    for name, *cells, last in zip(names, *columns, strict=True):
        if len(name) > room:
            yield _wrapped(name, indent, indent)
        start = indent + (name if len(name) <= room else "").ljust(name_width + 2)
        start += "".join(map(str.ljust, cells, widths))
        width = max(NARROWEST_COLUMN, WIDTH - len(start))
        lines = textwrap.wrap(last, width, break_on_hyphens=False)
        yield (start + ("\n" + " " * len(start)).join(lines)).rstrip()


def _bullets(lines: Iterable[str]) -> Iterator[str]:
    return (_wrapped(line, "  - ", "    ") for line in lines)


def _note(text: str | None) -> str:
    return _wrapped(text, "  ", "  ")


def _claims(checked: Checked) -> Iterator[str]:
    evaluation, results = checked.evaluation, excerpts.pressing_claims(checked)
    rows = listings.claim_rows(evaluation, results)
    columns = zip(listings.CLAIM_HEADINGS, *rows, strict=True)
    yield from _table([tuple(name * any(cells) for name, *cells in columns), *rows])
    yield from map(_note, listings.claim_notes(evaluation, results))


def _causes(evaluation: Evaluation) -> Iterator[str]:
    yield from _table(wording.cause_rows(evaluation))
    yield _note(wording.causes_note(evaluation))


def _partial(evaluation: Evaluation) -> Iterator[str]:
    yield _note(wording.partial_note(evaluation))
    if evaluation.partial and (rows := listings.partial_rows(evaluation)):
        yield from _table(rows, indent="    ")
        yield _note(
            wording.largest_term_note(evaluation.partial.terms, evaluation.contract.decision)
        )


def _next_steps(checked: Checked) -> Iterator[str]:
    evaluation = checked.evaluation
    yield _note(wording.closing_advice(checked))
    for rank, gap in enumerate(evaluation.gaps[: excerpts.GAPS_SHOWN], start=1):
        place = gap.place
        if place.startswith("claims") and len(evaluation.claims) > 1:
            place += f" ({wording.place_name(place, evaluation)})"
        yield _wrapped(f"{gap.code} at {place}: {gap.message}", f"  {rank}. ", "     ")
        yield _wrapped(gap.next_step, "     ", "     ")
    yield _note(wording.hidden_note(len(evaluation.gaps) - excerpts.GAPS_SHOWN))
