"""The spans behind a bound, and the terms that it is made of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bridgecontract.evaluation.result import Evaluation, SpanState
from bridgecontract.records.claims import Side
from bridgecontract.records.decision import Decision
from bridgecontract.reports.wording.figures import (
    bound_text,
    figure,
    moment,
    percent,
)
from bridgecontract.reports.wording.names import span_title

if TYPE_CHECKING:
    from bridgecontract.rules.links import Term

PARTIAL_ONLY = "only for what is also measured"
COSTLY_CALIBRATION = 5
"""The factor, for a target loss of range 1, from which a report suggests another surrogate."""


def stated_note(span: SpanState) -> str:
    title = span_title(span.name)
    return f"The {title} evidence is stated, not proved here. Source: {span.stated_source}"


def evidence_phrase(span: SpanState) -> str:
    """What a span rests on. Evidence from elsewhere always says that it is stated."""
    summary = "" if span.status == "missing" else span.summary or ""
    if not span.stated_source:
        return summary
    return f"{summary}{'' if 'stated' in summary else ', stated'}; source: {span.stated_source}"


def amount_text(term: "Term", side: Side = "upper") -> str:
    """A term's part of a bound."""
    if _only_converts(term):
        return ""
    if term.name.startswith("observed"):
        return figure(term.amount)
    return bound_text(term.amount, side)


def share_text(term: "Term", side: Side = "upper") -> str:
    """Nothing for a term that lowers the bound, or that only converts the others.

    A lower bound is what remains after its allowances, so it has no shares.
    """
    has_none = side == "lower" or _only_converts(term) or (term.amount and not term.share)
    return "" if has_none else f"{term.share:.0%}"


def own_loss_phrase(term: "Term", terms: Sequence["Term"]) -> str:
    """What calibration does, or a term before that, where a ledger holds more than one loss."""
    if term.given is not None:
        before, after = bound_text(term.given), bound_text(term.value)
        loss = terms[terms.index(term) - 1].loss
        return f"turns {before} in {loss} loss into {after}, counted above"
    converted = any(other.loss != term.loss for other in terms)
    return f"{bound_text(term.value)} in {term.loss} loss" if converted else ""


def partial_note(evaluation: Evaluation) -> str | None:
    """How far the spans reach where no claim rests on them, with its own confidence and expiry."""
    partial = evaluation.partial
    if partial is None:
        return None
    level = (
        "on average" if partial.confidence is None else f"{percent(partial.confidence)} confidence"
    )
    sense = "if their assumptions hold" if partial.confidence == 1 else level
    ends = [s.expires for s in evaluation.spans if s.place in partial.places and s.expires]
    until = f"until {moment(min(ends))}" if ends else "no expiry date"
    bound = bound_text(partial.bound)
    return f"The spans bound the {partial.port}: at most {bound} ({sense}; {until})."


def largest_term_note(terms: Sequence["Term"], decision: Decision) -> str | None:
    """What would tighten a bound."""
    term = max(terms, key=lambda term: term.share, default=None)
    if term is None:
        return None
    note = f"The largest term is {span_title(term.name)}. {term.advice}"
    low, high = decision.target.loss_range()
    for each in terms:
        if each is not term and (given := each.given):
            costly = each.value >= COSTLY_CALIBRATION * (high - low) * given
            growth = f"from {bound_text(given)} to {bound_text(each.value)}"
            note += f" The loss-to-decision span raises the excess {growth}. {each.advice}" * costly
    return note


def _only_converts(term: "Term") -> bool:
    return term.given is not None and not term.amount
