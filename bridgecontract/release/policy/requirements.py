"""The demands of a policy, each met or not by one evaluation."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from bridgecontract.base.record import Record, fold
from bridgecontract.evaluation.result import ClaimResult, Clause, Evaluation
from bridgecontract.metrics.targets import Costs, ErrorRate, Queue, Score, Target
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import USUAL_CLASSES
from bridgecontract.records.evidence import (
    anytime,
    approximation,
    held_out,
    judge,
    statistics,
    thresholds,
)
from bridgecontract.records.evidence.shift import LabelShift, NoShift, PopulationSet, kind_of
from bridgecontract.records.fields import UNASSIGNED
from bridgecontract.records.policy import Policy
from bridgecontract.release.policy.claims import Bounds
from bridgecontract.release.policy.shifts import covers, describe
from bridgecontract.reports import wording
from bridgecontract.reports.checked import Requirement

if TYPE_CHECKING:
    from bridgecontract.release.ledger.findings import Findings

FAULTS_SHOWN = 5
STANDARD_CLAUSES = (
    *held_out.HeldOutMean.assumes,
    held_out.FROZEN_CANDIDATES,
    held_out.NOT_THE_TRAINING_TABLE,
    held_out.DISJOINT_IDS,
    held_out.FILE_IS_THE_MODEL,
    held_out.ALL_GROUPS,
    thresholds.FOLLOWS_SCORE,
    approximation.FROZEN_CHALLENGER,
    approximation.LABELS_ALIKE,
    statistics.ALL_CLASSES,
    anytime.ONLY_ADDED,
    judge.RANDOM_LABELS,
    judge.UNTUNED_JUDGE,
)
"""What any held-out measurement may list. The clauses of a declared shift are standard too."""


def requirements_of(
    policy: Policy, evaluation: Evaluation, findings: "Findings | None" = None
) -> tuple[Requirement, ...]:
    """Everything that the policy asks but the verdict. `findings` are those of a ledger."""
    bounds = Bounds(evaluation)
    return (
        *_claims(policy, evaluation, bounds),
        *_decision(policy, evaluation),
        *_usual_positive(policy, evaluation.contract),
        *_shift(policy, evaluation, bounds),
        _confidence(policy, evaluation, findings),
        _age(policy, evaluation, findings),
        _owners(policy, evaluation),
        *_sign_offs(policy, findings),
        *_held_out(policy, evaluation),
        _stated_evidence(policy, evaluation),
        _assumptions(policy, evaluation),
    )


def deadline_of(
    policy: Policy, contract: ContractRecord, findings: "Findings | None" = None
) -> datetime | None:
    """When the contract grows too old for the policy. None if it is undated, or never does."""
    if contract.issued is None:
        return None
    try:
        return _first_issued(contract.issued, findings) + timedelta(days=policy.max_age_days)
    except OverflowError:
        return None


def _first_issued(issued: datetime, findings: "Findings | None") -> datetime:
    """Issuing the same evidence again does not make it younger."""
    return min(issued, (findings and findings.first_issued) or issued)


def _requirement(name: str, demand: str, faults: Iterable[str]) -> Requirement:
    found = list(dict.fromkeys(faults))
    shown = found[:FAULTS_SHOWN]
    if len(found) > len(shown):
        shown.append(f"and {len(found) - len(shown):,} more")
    but = f", but {'; '.join(shown)}" if found else ""
    return Requirement(name, not found, f"The policy requires {demand}{but}.")


def _claims(policy: Policy, evaluation: Evaluation, bounds: Bounds) -> Iterator[Requirement]:
    for claim in policy.claims:
        name = wording.claim_name(claim, evaluation.contract.decision)
        relation = wording.relation(claim.side)
        demand = "a bound" if claim.limit is None else f"{relation} {claim.limit!r}"
        faults = bounds.faults(claim, shift_is_pinned=policy.shift is not None)
        yield _requirement(name, demand, faults)


def _decision(policy: Policy, evaluation: Evaluation) -> Iterator[Requirement]:
    """What gives the limits their meaning."""
    decision = evaluation.contract.decision
    pinned = {
        "model": (policy.model, evaluation.contract.subject.name),
        "target": (_required_target(policy, decision.target), decision.target),
        "positive": (policy.positive, decision.class_names[1] if decision.flags_rows else None),
        "action": (policy.action, decision.action),
        "model_class": (policy.model_class, decision.model_class),
        "reference": (policy.reference, decision.reference),
        "deployment": (policy.deployment, decision.deployment),
        "sampling_unit": (policy.sampling_unit, decision.sampling_unit),
    }
    for name, (required, found) in pinned.items():
        if required is not None:
            faults = (
                []
                if _meaning(found) == _meaning(required)
                else [f"the contract has {_spelled(found)}"]
            )
            yield _requirement(name, _spelled(required), faults)


def _required_target(policy: Policy, found: Target) -> Target | None:
    """By default the error rate, or a score from 0 to 1. A score with no name stands for any."""
    limited = {claim.metric for claim in policy.claims if not claim.target}
    required = policy.target
    if required is None and limited & {"risk", "regret", "capped-rmse", "at-cap"}:
        return ErrorRate()
    if required is None and "score" in limited:
        required = Score()
    if isinstance(required, Score) and isinstance(found, Score) and required.name == "score":
        return required.replace(name=found.name)
    return required


def _usual_positive(policy: Policy, contract: ContractRecord) -> Iterator[Requirement]:
    """With the classes swapped, a limit on recall would be met by specificity."""
    decision = contract.decision
    if policy.positive is not None or not decision.flags_rows:
        return
    negative, positive = decision.class_names
    if (negative.lower(), positive.lower()) not in USUAL_CLASSES and _takes_sides(contract):
        fault = f"the contract flags {positive!r}. If that is meant, say so with the key positive"
        yield _requirement("positive", "the usual positive class, such as 1, true or yes", [fault])


def _takes_sides(contract: ContractRecord) -> bool:
    """Whether anything would mean something else with the two classes swapped."""
    shift = kind_of(contract.spans.shift and contract.spans.shift.evidence)
    return (
        isinstance(contract.decision.target, Costs | Queue)
        or any(c.topic.metric.needs_positive and c.metric != "error-rate" for c in contract.claims)
        or (isinstance(shift, LabelShift) and shift.positive_rate is not None)
    )


def _shift(policy: Policy, evaluation: Evaluation, bounds: Bounds) -> Iterator[Requirement]:
    required, span = policy.shift, evaluation.contract.spans.shift
    if required is None:
        return

    def faults(result: ClaimResult) -> Iterator[str]:
        if span is None or "spans.shift" not in result.places:
            if not isinstance(required, NoShift):
                yield "a claim does not rest on a live declared shift"
        elif not isinstance(span.evidence, PopulationSet):
            yield "the contract declares no set of populations"
        elif not covers(span.evidence, required):
            yield f"the contract declares {describe(span.evidence)}"

    results = [each for claim in policy.claims for each in bounds.behind(claim) if each]
    distinct = {result.places: result for result in results or evaluation.claims}
    found = (fault for result in distinct.values() for fault in faults(result))
    yield _requirement("shift", f"a shift that covers {describe(required)}", found)


def _confidence(policy: Policy, evaluation: Evaluation, findings: "Findings | None") -> Requirement:
    def faults() -> Iterator[str]:
        if evaluation.confidence is None:
            if not policy.claims or not all(claim.in_expectation for claim in policy.claims):
                yield "no bound holds with a known probability"
        elif evaluation.confidence < policy.confidence:
            yield f"the contract has {wording.percent(evaluation.confidence)}"
        if evaluation.contract.testing not in ("together", policy.testing):
            yield 'the contract is an "all-must-pass" test, which the policy does not accept'
        for spent in findings.budgets if findings else ():
            if spent.budget and spent.budget.confidence < policy.confidence:
                level = wording.percent(spent.budget.confidence)
                yield f"the budget of the held-out set {spent.name!r} leaves only {level}"

    return _requirement("confidence", f"at least {100 * policy.confidence:.15g}%", faults())


def _age(policy: Policy, evaluation: Evaluation, findings: "Findings | None") -> Requirement:
    def faults() -> Iterator[str]:
        issued = evaluation.contract.issued
        if issued is None:
            yield 'the contract has no "issued" time'
            return
        if issued > evaluation.at:
            yield f"the issue time, {issued:%Y-%m-%d %H:%M:%S} UTC, lies in the future"
        first = _first_issued(issued, findings)
        too_old = (evaluation.at - first) / timedelta(days=1) > policy.max_age_days
        if too_old or first < (policy.issued_after or first):
            again = "it was" if first == issued else "the same evidence was first"
            yield f"{again} issued on {first:%Y-%m-%d %H:%M} UTC"

    demand = f"a contract at most {policy.max_age_days:g} days old"
    if policy.issued_after:
        demand += f" and issued from {policy.issued_after:%Y-%m-%d %H:%M} UTC on"
    return _requirement("age", demand, faults())


def _owners(policy: Policy, evaluation: Evaluation) -> Requirement:
    allowed = set(map(fold, policy.owners or ()))
    owned = [
        *((span.place, span.owner) for span in evaluation.spans if span.used),
        *((clause.place, clause.owner) for clause in evaluation.assumptions if clause.used),
    ]
    faults = (
        f"{_named(place, evaluation)} is owned by {owner!r}"
        for place, owner in owned
        if (fold(owner) not in allowed if allowed else fold(owner) == UNASSIGNED)
    )
    demand = f"owners among {_listed(policy.owners)}" if policy.owners else "a named owner"
    return _requirement("owners", demand, faults)


def _sign_offs(policy: Policy, findings: "Findings | None") -> Iterator[Requirement]:
    if not policy.sign_offs:
        return
    faults = ["no ledger was given to look in"]
    if findings is not None:
        signed = set(map(fold, findings.signed_by))
        faults = [f"{by!r} has not signed" for by in policy.sign_offs if fold(by) not in signed]
    yield _requirement("sign_offs", f"sign-off by {_listed(policy.sign_offs)}", faults)


def _held_out(policy: Policy, evaluation: Evaluation) -> Iterator[Requirement]:
    if policy.held_out is None:
        return
    allowed, used = set(map(fold, policy.held_out)), _used_places(evaluation)
    faults = []
    for place, span in evaluation.contract.evidence_by_place().items():
        if place in used and (place.startswith("measurements") or hasattr(span.evidence, "rows")):
            rows = getattr(span.evidence, "rows", None) or held_out.Rows()
            if not allowed & {fold(rows.name), rows.ids_digest}:
                name = repr(rows.name) if rows.name else "unnamed rows"
                faults.append(f"{_named(place, evaluation)} used {name}")
    yield _requirement("held_out", f"rows from {_listed(policy.held_out)}", faults)


def _stated_evidence(policy: Policy, evaluation: Evaluation) -> Requirement:
    accepted = _Phrases(policy.stated_sources)
    faults = (
        f"{_named(span.place, evaluation)} is stated, with the source {span.stated_source!r}"
        for span in evaluation.spans
        if span.used and span.stated_source is not None and span.stated_source not in accepted
    )
    return _requirement(
        "stated_sources", "evidence that is proved, or from a source that it accepts", faults
    )


def _assumptions(policy: Policy, evaluation: Evaluation) -> Requirement:
    rules, spans = policy.assumptions, evaluation.contract.evidence_by_place()
    standard = [*STANDARD_CLAUSES, *(policy.shift.assumed() if policy.shift else ())]
    if policy.sampling_unit is not None:
        standard.append(held_out.drawn_by(policy.sampling_unit))
    if (shift := evaluation.contract.spans.shift) and isinstance(shift.evidence, PopulationSet):
        standard += (*shift.evidence.assumes, *(kind_of(shift.evidence) or shift.evidence).assumes)
    accepted = _Phrases([*standard, *rules.accept, *rules.require])
    refused = _Phrases(rules.refuse)

    def is_acceptable(clause: Clause) -> bool:
        # Anyone can write "checked" in a file, so only the rule's own checks count as such.
        is_rechecked = clause.text in spans[clause.place].evidence.checks
        return is_rechecked or (clause.text in accepted and clause.text not in refused)

    used = [clause for clause in evaluation.assumptions if clause.used]
    faults = [
        f"{_named(each.place, evaluation)} rests on {each.text!r}"
        for each in used
        if not is_acceptable(each)
    ]
    listed = {_plain(clause.text) for clause in used}
    faults += (
        f"no evidence lists {text!r}" for text in rules.require if _plain(text) not in listed
    )
    return _requirement("assumptions", "assumptions that are standard or that it accepts", faults)


class _Phrases:
    """Texts that match in any letter case and spacing. A final * stands for any ending."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._whole = set(map(_plain, texts))
        self._beginnings = tuple(text[:-1] for text in self._whole if text.endswith("*"))

    def __contains__(self, text: str) -> bool:
        return _plain(text) in self._whole or _plain(text).startswith(self._beginnings)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".")


def _used_places(evaluation: Evaluation) -> set[str]:
    return {span.place for span in evaluation.spans if span.used}


def _named(place: str, evaluation: Evaluation) -> str:
    return f"the {wording.place_name(place, evaluation)}"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _meaning(value: Record | str | None) -> object:
    """A title only says how a name was typed."""
    return value.model_dump(exclude={"title"}) if isinstance(value, Record) else value


def _spelled(value: Record | str | None) -> str:
    """Such as "costs (false positive 1, false negative 5)"."""
    if not isinstance(value, Record):
        return "none" if value is None else repr(value)
    fields = value.model_dump(mode="json", exclude={"title"}, exclude_none=True)
    kind = str(fields.pop("kind")).replace("-", " ")
    settings = ", ".join(
        f"{key.replace('_', ' ')} {wording.number(each) if isinstance(each, float) else repr(each)}"
        for key, each in fields.items()
    )
    return f"{kind} ({settings:.300})" if settings else kind
