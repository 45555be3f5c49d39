"""Checks as Markdown, for pull requests, CI summaries and model cards."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bridgecontract.reports import excerpts, listings, wording
from bridgecontract.reports.checked import Checked, Unreadable
from bridgecontract.reports.text import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#{}]|:(?=//)|(?<=www)\.|^[-+]", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
# Code hosts find mentions and issue numbers after Markdown is parsed, where no backslash is left.
_REFERENCE = re.compile(r"(?<=@)|(?<=#)(?=\d)")
_WORD_JOINER = "&#8288;"


def escaped(text: str | None) -> str:
    """Text that stays text: no markup, link, mention or table cell can start within it."""
    plain = _MARKUP.sub(r"\\\g<0>", printable(text or "").strip())
    return _REFERENCE.sub(_WORD_JOINER, _LIST_NUMBER.sub(r"\1\\\2", plain))


def render_markdown(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    """Several reports begin with a table of them all."""
    blocks = [block for checked in checks for block in _report(checked)]
    if len(checks) > 1 or unreadable:
        rows: list[tuple[str | None, ...]] = [
            (None, each.source, f"{wording.UNREADABLE}: {each.error}") for each in unreadable
        ]
        rows += [
            (wording.subject_name(each.evaluation), each.source, wording.outcome(each))
            for each in sorted(checks, key=lambda each: each.passed)
        ]
        blocks[:0] = [
            f"**{wording.tally(checks, unreadable)}**",
            _table(("Model", "File", "Outcome"), rows),
        ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _report(checked: Checked) -> Iterator[str]:
    evaluation, subject = checked.evaluation, checked.evaluation.contract.subject
    yield f"## {wording.outcome(checked)}: {escaped(wording.subject_name(evaluation))}"
    yield escaped(wording.dated_guarantee(evaluation))
    terms = wording.approved_terms(checked)
    yield "\n".join(f"- **{heading}:** {escaped(phrase)}" for heading, phrase in terms)
    yield from _claims(checked)
    yield from _section("Not met", _bullets(listings.reasons(checked)))
    yield escaped(wording.baseline_note(evaluation))
    yield from _section("Assumed, not checked", _bullets(listings.trusted(evaluation)))
    ledger = listings.ledger_rows(evaluation.error_ledger, evaluation.claims[0].claim.side)
    yield from _section("Where the bound comes from", _ledger(ledger))
    causes = _table(("Cause", "Size", "What it means"), wording.cause_rows(evaluation))
    yield from _section(wording.CAUSES_TITLE, causes, escaped(wording.causes_note(evaluation)))
    spans = _table(("Span", "Status", "Evidence"), listings.span_rows(evaluation))
    yield from _section("Spans", spans)
    note = escaped(wording.partial_note(evaluation))
    yield from _section("Also measured", note, _ledger(listings.partial_rows(evaluation)))
    yield from _section("Next", *_next_steps(checked))
    model = f" The model file is `{subject.digest}`." if subject.digest else ""
    if rival := evaluation.contract.comparator_digest:
        model += f" The comparator's file is `{rival}`."
    yield escaped(wording.colophon(checked)) + model


def _section(heading: str, *blocks: str) -> tuple[str, ...]:
    return (f"### {heading}", *blocks) if any(blocks) else ()


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str | None]]) -> str:
    """Columns with nothing in them are left out."""
    columns = [
        (heading, "---", *map(escaped, cells))
        for heading, *cells in zip(headings, *rows, strict=True)
        if any(cells)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _claims(checked: Checked) -> Iterator[str]:
    evaluation, results = checked.evaluation, excerpts.pressing_claims(checked)
    yield _table(listings.CLAIM_HEADINGS, listings.claim_rows(evaluation, results))
    yield from map(escaped, listings.claim_notes(evaluation, results))


def _ledger(rows: Sequence[Sequence[str]]) -> str:
    return _table(("Term", "Amount", "Share", "In its own loss"), rows)


def _next_steps(checked: Checked) -> Iterator[str]:
    evaluation = checked.evaluation
    yield escaped(wording.closing_advice(checked))
    yield "\n".join(
        f"{rank}. **{escaped(wording.place_name(gap.place, evaluation))}:** "
        + escaped(f"{gap.message} {gap.next_step}")
        for rank, gap in enumerate(evaluation.gaps[: excerpts.GAPS_SHOWN], start=1)
    )
    yield escaped(wording.hidden_note(len(evaluation.gaps) - excerpts.GAPS_SHOWN))
