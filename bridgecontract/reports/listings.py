"""The tables and lists that the text and Markdown reports share, as plain text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.records.claims import Side
from bridgecontract.reports import excerpts, wording
from bridgecontract.reports.checked import Checked

if TYPE_CHECKING:
    from bridgecontract.rules.links import Term

Rows = list[tuple[str, ...]]

CLAIM_HEADINGS = ("Claim", "Observed", "Bound", "Limit", "Status", "Verdict")


def reasons(checked: Checked) -> list[str]:
    lines = [f"{each.name}: {each.detail}" for each in wording.unmet(checked)]
    rest = wording.hidden_note(len(lines) - excerpts.REQUIREMENTS_SHOWN)
    return [*lines[: excerpts.REQUIREMENTS_SHOWN], rest] if rest else lines


def trusted(evaluation: Evaluation) -> list[str]:
    """Every declared assumption and stated figure that a figure rests on, with its owner."""
    clauses, spans = excerpts.declared_clauses(evaluation), excerpts.stated_spans(evaluation)
    lines = [(clause.text, clause.owner, clause.used) for clause in clauses]
    stated = [(wording.stated_note(span), span.owner, span.used) for span in spans]
    return [
        f"{text} [{owner}]" if used else f"{text} [{owner}; {wording.PARTIAL_ONLY}]"
        for text, owner, used in (*lines, *stated)
    ]


def claim_rows(evaluation: Evaluation, results: Sequence[ClaimResult]) -> Rows:
    """The cells under `CLAIM_HEADINGS`. Verdicts are given if the claims differ in that."""
    mixed = len({each.verdict for each in evaluation.claims}) > 1
    return [
        (
            wording.claim_name(each.claim, evaluation.contract.decision),
            wording.observed_text(each),
            wording.bound_phrase(each),
            "none" if each.claim.limit is None else wording.number(each.claim.limit),
            wording.status_phrase(each),
            wording.VERDICTS[each.verdict] if mixed else "",
        )
        for each in results
    ]


def claim_notes(evaluation: Evaluation, results: Sequence[ClaimResult]) -> list[str]:
    """What follows the table of claims."""
    decision = evaluation.contract.decision
    worst = (
        f"For the {wording.scope_name(each.claim, decision)}, {phrase}."
        for each in results
        if (phrase := wording.worst_group_phrase(each))
    )
    hidden = wording.hidden_claims_note(evaluation, len(results))
    return [
        note for note in (*dict.fromkeys(worst), hidden, wording.joint_note(evaluation)) if note
    ]


def ledger_rows(terms: Sequence["Term"], side: Side) -> Rows:
    """The term, its amount, its share, and its value before calibration."""
    return [
        (
            wording.span_title(term.name),
            wording.amount_text(term, side),
            wording.share_text(term, side),
            wording.own_loss_phrase(term, terms),
        )
        for term in terms
    ]


def partial_rows(evaluation: Evaluation) -> Rows:
    """The ledger of a partial result, unless it would only repeat the bound."""
    terms = evaluation.partial.terms if evaluation.partial else ()
    return ledger_rows(terms, "upper") if len(terms) > 1 else []


def span_rows(evaluation: Evaluation) -> Rows:
    """The span, its status and its evidence, unless it is both absent and not needed."""
    several = len(evaluation.contract.measurements) > 1
    return [
        (
            wording.place_name(span.place, evaluation)
            if several and span.name == "measurement"
            else wording.span_title(span.name),
            "unused" if span.status == "not-required" else span.status,
            wording.evidence_phrase(span),
        )
        for span in evaluation.spans
        if span.status != "not-required" or span.summary
    ]
