"""A choice among frozen candidates: by the direct, the in-class and the oracle route."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.erm.finite_class import (
    Member,
    measured_psi,
    penalized_excess,
    regret_upper,
)
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.metrics.catalog import BEST_IN_CLASS, outcomes_of
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.classes import Candidates, Codebooks
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.candidates import (
    CandidateRegret,
    MeasuredPsi,
    PairedEvidence,
    PenalizedSelection,
    ScoreTable,
    SelectionGap,
)
from bridgecontract.records.evidence.held_out import HeldOutMean, Stratum
from bridgecontract.records.spans import Measurement
from bridgecontract.records.topic import Topic
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Query, Reading, Withdrawn
from bridgecontract.rules.strata import Strata

Class = TypeVar("Class", Candidates, Codebooks)
_BETTER_CHOICE = "Choose the candidate with the least objective on these rows."
_MORE_ROWS = "Label more held-out rows, or compare fewer candidates."


@derive.register
def _candidate_regret(evidence: CandidateRegret, context: Context) -> list[Link]:
    is_direct = isinstance(context.span, Measurement)
    context.expect(quantity="regret" if is_direct else "excess-risk", comparator=BEST_IN_CLASS)
    names = declared_class(context, Candidates).names
    require(
        evidence.chosen in names and evidence.candidates == len(names),
        f"the class is not {evidence.candidates} candidates that include {evidence.chosen!r}",
    )
    _require_one_choice(evidence.chosen, context)
    decision = _scored_by(evidence.surrogate, context)
    differences = _against_rivals(evidence.differences, evidence, decision, len(names) - 1)
    regret = regret_upper(
        differences,
        candidates=len(names),
        delta=context.delta,
        selected=not evidence.preselected,
        method=evidence.method,
    )
    if is_direct:
        behind = any((sample_mean(each) or 0) > regret / 2 for each in differences)
        return [context.term(regret, advice=_BETTER_CHOICE if behind else _MORE_ROWS)]
    takes, gives = (context.port(each, BEST_IN_CLASS) for each in ("objective-gap", "regret"))

    def carry(reading: Reading, query: Query) -> Reading:
        """The bound holds whatever the gap is, so this term is the part that the gap leaves."""
        rest = max(0.0, pad_up(regret - reading.upper))
        return context.adds(takes, gives, rest, advice=_MORE_ROWS).carry(reading, query)

    return [replace(context.adds(takes, gives, regret), carry=carry)]


@derive.register
def _measured_psi(evidence: MeasuredPsi, context: Context) -> list[Link]:
    forecast, rivals = _scored_by(evidence.surrogate, context), len(evidence.members) - 1
    _require_whole_class([member.name for member in evidence.members], context)
    members = [
        Member(
            _against_rivals(member.target, evidence, context.decision, rivals),
            [stored_sample(member.surrogate, forecast, "regret")] if member.surrogate else [],
        )
        for member in evidence.members
    ]
    psi = measured_psi(members, delta=context.delta, method=evidence.method)
    advice = "Label more held-out rows, or choose on the target loss itself."
    return [context.bridge(psi, comparator=BEST_IN_CLASS, concave=False, advice=advice)]


@derive.register
def _selection_gap(evidence: SelectionGap, context: Context) -> list[Link]:
    penalized = any(score.penalty for score in evidence.scores)
    quantity = "penalized-objective-gap" if penalized else "objective-gap"
    context.expect(quantity=quantity, comparator=BEST_IN_CLASS)
    context.expect_plain_unit(context.loss)
    _require_whole_class([score.name for score in evidence.scores], context)
    objectives = {score.name: score.sample_risk + score.penalty for score in evidence.scores}
    require(evidence.chosen in objectives, f"{evidence.chosen!r} is not among the candidates")
    _require_one_choice(evidence.chosen, context)
    scale = 4 * max(abs(score.sample_risk) + score.penalty for score in evidence.scores)
    gap = pad_up(objectives[evidence.chosen] - min(objectives.values()), scale=scale)
    return [context.term(gap, advice=_BETTER_CHOICE)]


@derive.register
def _penalized_selection(evidence: PenalizedSelection, context: Context) -> list[Link]:
    context.expect(quantity="oracle-bound", comparator=BEST_IN_CLASS)
    context.expect_plain_unit(context.decision.target.loss)
    _require_whole_class([score.name for score in evidence.scores], context)
    selection = context.contract.spans.optimization
    if selection and isinstance(selection.evidence, ScoreTable):
        same = set(selection.evidence.scores) == set(evidence.scores)
        require(same, "the optimization span has other sample risks or penalties")
    low, high = context.decision.target.loss_range()
    risks = [score.sample_risk for score in evidence.scores]
    require(low <= min(risks) and max(risks) <= high, f"a sample risk is outside [{low}, {high}]")
    excess = penalized_excess(
        risks,
        [score.penalty for score in evidence.scores],
        n=evidence.n,
        loss_width=high - low,
        delta=context.delta,
    )
    return [context.term(excess, advice=_MORE_ROWS)]


def declared_class(context: Context, kind: type[Class]) -> Class:
    """The decision's class, which must be of this kind and the one in the span's scope."""
    declared = context.decision.model_class
    if not isinstance(declared, kind):
        raise Withdrawn(
            "class-mismatch",
            f"The rule needs a {kind.__name__} class, and the decision has {declared!r}.",
            f"Declare the decision's model_class as {kind.__name__}.",
        )
    if context.span.scope.model_class not in (None, declared.name):
        raise context.mismatch("scope", f"the model class {declared.name!r}")
    return declared


def stored_sample(
    stratum: Stratum, decision: Decision, metric: str, *, clustered: bool = False
) -> Sample:
    """One summary of all the rows, checked against the values that the decision allows."""
    require(stratum.group is None and stratum.label is None, "these rows take no group or label")
    evidence = HeldOutMean(strata=[stratum], clustered=clustered or None)
    return Strata(
        evidence, decision, Topic(metric, BEST_IN_CLASS if metric == "regret" else None)
    ).sample()


def _against_rivals(
    differences: Sequence[Stratum], evidence: PairedEvidence, decision: Decision, rivals: int
) -> list[Sample]:
    clustered = bool(evidence.clustered)
    may_be_pruned = outcomes_of(decision, "regret").support is not None and not clustered
    require(
        len(differences) == rivals or (may_be_pruned and len(differences) < rivals),
        f"there are {len(differences)} differences for {rivals} rivals",
    )
    return [stored_sample(each, decision, "regret", clustered=clustered) for each in differences]


def _scored_by(surrogate: Brier | LogLoss | None, context: Context) -> Decision:
    """A decision whose target is the loss of the evidence, which the span's unit must name."""
    context.expect_plain_unit((surrogate or context.decision.target).loss)
    if surrogate is None:
        return context.decision
    # A unit names a loss without its clip, so two clips of one loss must not meet at a joint.
    calibration = context.contract.spans.calibration
    others = [context.decision.target]
    if calibration and isinstance(calibration.evidence, MeasuredPsi):
        others.append(calibration.evidence.surrogate)
    for other in others:
        require(
            other.loss != surrogate.loss or other == surrogate,
            f"the surrogate is {surrogate!r}, but the contract also has {other!r}",
        )
    return Decision(target=surrogate)


def _require_one_choice(chosen: str, context: Context) -> None:
    """The subject may have a name of its own, but nothing may name another candidate."""
    contract, listed = context.contract, declared_class(context, Candidates).names
    evidence = (span.evidence for span in contract.evidence_by_place().values())
    named = {each.chosen for each in evidence if isinstance(each, CandidateRegret | SelectionGap)}
    others = sorted((named | {contract.subject.name}).intersection(listed) - {chosen})
    require(
        not others, f"the evidence is for {chosen!r}, but the contract is also for {others[:5]}"
    )


def _require_whole_class(names: Sequence[str], context: Context) -> None:
    listed = declared_class(context, Candidates).names
    odd = sorted(set(names) ^ set(listed))
    require(
        sorted(names) == sorted(listed),
        f"the evidence and the class list other candidates: {odd[:5]}",
    )
