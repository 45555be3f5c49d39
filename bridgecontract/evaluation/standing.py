"""Whether each piece of evidence stands on its own: recomputed, unexpired and unwithdrawn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from bridgecontract.base.errors import InputError
from bridgecontract.evaluation.result import Clause, Gap
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.held_out import ALL_GROUPS
from bridgecontract.records.fields import Trigger
from bridgecontract.records.spans import Measurement, Span
from bridgecontract.rules import links_of
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn

RESULT_ROUNDING = 1e-9
OTHER_COMPARATOR = "Certify again against the model in use, with its file as comparator_file=."
OTHER_FILE = (
    "Certify again with the file that will ship: model_file= in Python, or --model on the command "
    "line. The same model can be saved as different bytes."
)


@dataclass(frozen=True)
class Circumstances:
    """What an evaluation is told about the world."""

    at: datetime
    fired: frozenset[Trigger] = frozenset()
    withdrawn: Mapping[str, Gap] = field(default_factory=dict)
    """Evidence withdrawn from outside, as by a release ledger, under its place in the contract."""
    changed_files: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)
    """For the "model" or the "comparator": the digest of the given file, and the certified one."""


@dataclass(frozen=True)
class Standing:
    """One span or measurement. Its links are kept when it is not live, to explain and to charge."""

    context: Context
    links: tuple[Link, ...]
    gaps: tuple[Gap, ...]

    @property
    def live(self) -> bool:
        return not self.gaps


def review(contract: ContractRecord, circumstances: Circumstances) -> dict[str, Standing]:
    """The standing of all the evidence that is present, under its place."""
    return {
        place: _standing(Context(contract, place, span), circumstances)
        for place, span in contract.evidence_by_place().items()
    }


@contextmanager
def as_gap(place: str, gaps: list[Gap]) -> Iterator[None]:
    """Record the failure of a rule as a gap, since it is a finding and not an error."""
    try:
        yield
    except Withdrawn as refusal:
        gaps.append(Gap(refusal.code, place, str(refusal), refusal.next_step))
    except (InputError, ArithmeticError) as error:
        message = f"The rule refuses its inputs: {str(error).rstrip('.')}."
        gaps.append(Gap("invalid-evidence", place, message, "Correct them, or measure again."))


def clauses_of(standing: Standing, users: Sequence[Claim]) -> Iterator[Clause]:
    """The span's own clauses, its rule's, and those of the claims that rest on it.

    What a rule assumes is never shown as checked.
    """
    place, span, used = standing.context.place, standing.context.span, bool(users)
    spans_groups = isinstance(span, Measurement) and any(claim.across for claim in users)
    assumed = (*span.evidence.assumed(), *[ALL_GROUPS] * spans_groups)
    checked = span.evidence.checks if standing.links else ()
    refuted = " ".join(gap.message for gap in standing.gaps if gap.code == "assumption-violated")
    for clause in span.assumptions:
        overclaimed = clause.status == "checked" and clause.text in assumed
        status = "declared" if overclaimed else clause.status
        status = "violated" if clause.text in assumed and clause.text in refuted else status
        yield Clause(place, clause.text, status, clause.owner or span.owner, used)
    listed = {clause.text for clause in span.assumptions}
    for text in (*assumed, *checked):
        if text not in listed:
            status = "declared" if text in assumed else "checked"
            yield Clause(place, text, "violated" if text in refuted else status, span.owner, used)


def _standing(context: Context, circumstances: Circumstances) -> Standing:
    place, span = context.place, context.span
    gaps = [*_expiry_gaps(context, circumstances), *_assumption_gaps(place, span)]
    if place in circumstances.withdrawn:
        gaps.append(circumstances.withdrawn[place])
    links: list[Link] = []
    with as_gap(place, gaps):
        links = links_of(context)
        _confirm(span.evidence.result, links)
    return Standing(context, tuple(links), tuple(gaps))


def _expiry_gaps(context: Context, circumstances: Circumstances) -> Iterator[Gap]:
    place, span = context.place, context.span
    renew = f"Ask {span.owner} to renew this evidence."
    if span.expiry.at is not None and circumstances.at >= span.expiry.at:
        yield Gap("expired", place, f"It expired on {span.expiry.at:%Y-%m-%d %H:%M} UTC.", renew)
    for trigger in sorted(circumstances.fired & {"model-changed", *span.expiry.triggers}):
        message, step = f"It expired on the trigger {trigger}.", renew
        changed = circumstances.changed_files if trigger == "model-changed" else {}
        for whose, (found, certified) in changed.items():
            message += f" The {whose}'s file has the digest {found}, "
            message += f"and the contract names {certified or 'none'}."
            step = OTHER_FILE if "model" in changed else OTHER_COMPARATOR
        yield Gap("expired", place, message, step)


def _assumption_gaps(place: str, span: Span) -> Iterator[Gap]:
    steps = {
        "unverified": "Check the clause, or have its owner declare it.",
        "violated": "Remove the cause, then measure again.",
    }
    for clause in span.assumptions:
        if clause.status in steps:
            message = f"An assumption is {clause.status}: {clause.text}"
            yield Gap(f"assumption-{clause.status}", place, message, steps[clause.status])


def _confirm(stored: float | None, links: list[Link]) -> None:
    own_bound = next((link.own_bound for link in links if link.own_bound), None)
    if stored is None or own_bound is None:
        return
    recomputed = own_bound()
    if not stored >= recomputed - RESULT_ROUNDING * abs(recomputed):
        raise Withdrawn(
            "result-too-low",
            f"The stored result is {stored!r}, but the stored inputs give {recomputed!r}.",
            "Find out which was edited, then certify again.",
        )
