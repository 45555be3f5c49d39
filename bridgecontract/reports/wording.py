"""The sentences that every report shares. They are plain text; each format escapes them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import ROUND_FLOOR, Decimal
from typing import TYPE_CHECKING

from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.evaluation.result import ClaimResult, Evaluation, SpanState, Verdict
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, RATES
from bridgecontract.metrics.targets import Costs, TabulatedLoss
from bridgecontract.records.claims import Claim, Side
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean, Observed
from bridgecontract.records.evidence.shift import LabelShift, NoShift, PopulationSet
from bridgecontract.reports.checked import Checked, Requirement, Unreadable

if TYPE_CHECKING:
    from bridgecontract.rules.links import Term

VERDICTS = {
    Verdict.CERTIFIED: "Certified",
    Verdict.REFERENCE_BOUNDED: "Reference-bounded",
    Verdict.OPEN: "Open",
}
VERDICT_MEANINGS = {
    Verdict.CERTIFIED: "Every claim has a valid bound in deployment.",
    Verdict.REFERENCE_BOUNDED: "A bound does not reach deployment.",
    Verdict.OPEN: "A claim has no bound.",
}
SHORTFALLS = {
    "refuted": "The rows show that the limit is broken",
    "undecided": "The bound misses the limit, but the rows do not show that it is broken",
    "unbreakable": "No model could break the limit",
    "vacuous": "The bound would hold for any model",
}
UNREADABLE = "Not read"
SET_A_LIMIT = (
    "Set a limit: limit= in Python, --limit on the command line, or a claim in a policy. "
    "To gate on the verdict alone, check with --require."
)
PARTIAL_ONLY = "only for what is also measured"
OPTIONAL_STEPS = "No claim needs the steps below."
WORST_GROUP = (
    "The worst-group bound is tighter than a single group's, and both are valid: it needs only the "
    "group that is truly worst to be covered, while the bounds per group pay to cover all at once."
)
NAMES_LISTED = 3
COSTLY_CALIBRATION = 5
"""The factor, for a target loss of range 1, from which a report suggests another surrogate."""
_IDEALS = {BAYES: "the best possible rule", BEST_IN_CLASS: "the best model in its class"}
_POLICY_KEYS = {
    "held_out": "held-out rows",
    "model_class": "model class",
    "positive": "flagged class",
    "sampling_unit": "sampling unit",
    "sign_offs": "sign-offs",
    "stated_sources": "stated evidence",
}
_RELATIONS = {"upper": "at most", "lower": "at least"}


def bound_text(value: float, side: Side = "upper", *, limit: float | None = None) -> str:
    """A bound rounded to its safe side: to four digits, or as many as keep it clear of a limit."""
    outward = round_up if side == "upper" else round_down
    digits, shown = 4, outward(value)
    while limit is not None and shown != value and min(value, shown) <= limit <= max(value, shown):
        digits += 1
        shown = outward(value, digits)
    return number(shown)


def number(value: float) -> str:
    """A number in full, as it would be typed."""
    return repr(float(value) + 0.0).removesuffix(".0")


def figure(value: float) -> str:
    """What the rows show is no bound, so it is rounded to the nearest four digits."""
    return number(float(f"{value:.4g}"))


def percent(confidence: float) -> str:
    """Rounded down to one decimal, or to two digits of what is missing: 95.1%, but 99.99%."""
    level = Decimal(repr(float(confidence))) * 100
    step = Decimal(10) ** min(-1, (100 - level).adjusted() - 1)
    return f"{level.quantize(step, ROUND_FLOOR).normalize():f}%"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def outcome(checked: Checked) -> str:
    """Such as "Certified, not passed"."""
    return f"{VERDICTS[checked.evaluation.verdict]}, {gate_phrase(checked)}"


def gate_phrase(checked: Checked) -> str:
    if checked.passed:
        return "passed"
    return "no limit set" if checked.meets_demands else "not passed"


def tally(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    passed = sum(checked.passed for checked in checks)
    return f"{passed:,} of {counted(len(checks) + len(unreadable), 'contract')} passed."


def subject_name(evaluation: Evaluation) -> str:
    subject = evaluation.contract.subject
    return f"{subject.name} {subject.version}" if subject.version else subject.name


def claim_name(claim: Claim, decision: Decision) -> str:
    """Such as "average cost minus that of incumbent, in group north"."""
    name = _metric_name(claim.metric, claim.comparator, decision)
    if claim.group is not None:
        name += f", in group {claim.group}"
    if claim.worst_of:
        few = len(claim.worst_of) <= 5
        groups = ", ".join(claim.worst_of) if few else f"{len(claim.worst_of):,} groups"
        name += f", in the worst of {groups}"
    return name + (", averaged over training runs" if claim.in_expectation else "")


def bound_phrase(result: ClaimResult) -> str:
    claim = result.claim
    if result.bound is None:
        return "no bound"
    return f"{_RELATIONS[claim.side]} {bound_text(result.bound, claim.side, limit=claim.limit)}"


def demand_phrase(claim: Claim) -> str | None:
    """Such as "at least 0.8"."""
    return None if claim.limit is None else f"{_RELATIONS[claim.side]} {number(claim.limit)}"


def refutation_phrase(result: ClaimResult) -> str | None:
    """The bound from the other side that refutes a limit."""
    if result.status != "refuted" or result.opposite_bound is None:
        return None
    other: Side = "lower" if result.claim.side == "upper" else "upper"
    shown = bound_text(result.opposite_bound, other, limit=result.claim.limit)
    return f"it is {_RELATIONS[other]} {shown}"


def limit_phrase(result: ClaimResult) -> str:
    """Such as "limit 0.05 met". Refuted is told apart from undecided."""
    limit, refutation = result.claim.limit, refutation_phrase(result)
    phrase = "no limit" if limit is None else f"limit {number(limit)} {result.status}"
    return phrase + (f" ({refutation})" if refutation else "") + (", vacuous" * result.vacuous)


def standing(result: ClaimResult) -> str:
    """One word for a claim: unproved, refuted, undecided, unbreakable, vacuous, met or bounded."""
    if result.bound is None:
        return "unproved"
    if result.status in ("refuted", "undecided", "unbreakable"):
        return result.status
    return "vacuous" if result.vacuous else "met" if result.status == "met" else "bounded"


def guarantee(evaluation: Evaluation, result: ClaimResult | None = None) -> str:
    """One claim in a plain sentence, the headline by default."""
    result, decision = result or evaluation.claims[0], evaluation.contract.decision
    name = claim_name(result.claim, decision)
    if result.bound is None:
        return f"Nothing is proved yet about the {name}."
    statement = f"the {name} is {bound_phrase(result)}"
    if result.verdict is Verdict.CERTIFIED:
        statement += f" on {population_phrase(evaluation, result)}."
    else:
        statement += f" on the population {decision.reference!r}."
        statement += " Nothing is proved about deployment."
    if evaluation.confidence is None or result.claim.in_expectation:
        return "T" + statement[1:]
    sure = evaluation.confidence == 1
    opening = (
        "Given the assumptions" if sure else f"With {percent(evaluation.confidence)} confidence"
    )
    return f"{opening}, {statement}"


def validity(evaluation: Evaluation) -> str | None:
    """When the bounds stop counting, if there are any."""
    if expires := evaluation.expires:
        return f"Valid until {moment(expires)}."
    return "No expiry date is set." if any(span.used for span in evaluation.spans) else None


def dated_guarantee(evaluation: Evaluation) -> str:
    """The headline, with its expiry."""
    until = evaluation.bound is not None and validity(evaluation)
    return guarantee(evaluation) + (f" {until}" if until else "")


def population_phrase(evaluation: Evaluation, result: ClaimResult) -> str:
    """The deployment population, with the shift that a claim allows for."""
    contract = evaluation.contract
    name, span = f"the population {contract.decision.deployment!r}", contract.spans.shift
    if not (span and "spans.shift" in result.places and isinstance(span.evidence, PopulationSet)):
        return name
    if isinstance(span.evidence, NoShift):
        return f"{name}, if it is like the reference"
    return f"{name}, given {span.evidence.summary}"


def joint_note(evaluation: Evaluation) -> str | None:
    """What the confidence covers where there are several claims, and any scope not yet named."""
    headline, *rest = evaluation.claims
    if not rest:
        return None
    sentences = [] if evaluation.confidence is None else [_joint_confidence(evaluation)]
    unlike = {each.verdict: each for each in rest if each.verdict is not headline.verdict}
    if certified := unlike.get(Verdict.CERTIFIED):
        sentences.append(f"Certified bounds hold on {population_phrase(evaluation, certified)}.")
    if Verdict.REFERENCE_BOUNDED in unlike:
        reference = evaluation.contract.decision.reference
        sentences.append(f"Reference-bounded claims hold on the population {reference!r} only.")
    if _worst_group_is_tighter(evaluation.claims):
        sentences.append(WORST_GROUP)
    if headline.bound is None and (until := validity(evaluation)):
        sentences.append(until)
    return " ".join(sentences) or None


def hidden_claims_note(evaluation: Evaluation, shown: int) -> str | None:
    if shown == len(evaluation.claims):
        return None
    counts = Counter(map(standing, evaluation.claims)).most_common()
    return (
        f"Shown are the headline and the {shown - 1} worst of {len(evaluation.claims):,} claims "
        f"({', '.join(f'{count:,} {word}' for word, count in counts)}). "
        "The JSON and JUnit formats list them all."
    )


def hidden_note(hidden: int) -> str | None:
    return f"And {hidden:,} more. The JSON format lists them all." if hidden > 0 else None


def overall_demands(checked: Checked) -> Iterator[Requirement]:
    """The gate's demands on the evaluation as a whole."""
    yield _verdict_requirement(checked)
    if checked.evaluation.is_premature and (issued := checked.evaluation.contract.issued):
        yield Requirement(
            "issue time", False, f"It is not yet valid: it is issued on {moment(issued)}."
        )
    if checked.lacks_limit:
        yield Requirement("limit", False, "No limit is set, so there is nothing to pass.")


def _verdict_requirement(checked: Checked) -> Requirement:
    evaluation, verdict = checked.evaluation, checked.evaluation.verdict
    found, required = VERDICTS[verdict], VERDICTS[checked.required]
    if verdict.strength < checked.required.strength:
        causes = [
            f"See the {place_name(g.place, evaluation)}: {g.message}" for g in evaluation.gaps[:1]
        ]
        detail = [f"It is {found}, and {required} is required.", VERDICT_MEANINGS[verdict], *causes]
        return Requirement("verdict", False, " ".join(detail))
    if evaluation.confidence == 0:
        spent = "The failure probabilities add up to 1 or more, so no confidence is left."
        return Requirement("verdict", False, spent)
    return Requirement("verdict", True, f"It is {found}, and at least {required} is required.")


def unmet(checked: Checked) -> list[Requirement]:
    """Why the gate is not passed. It is empty exactly when the gate is passed."""
    if checked.passed:
        return []
    demands = (*overall_demands(checked), *_shortfalls(checked), *checked.requirements)
    return [demand for demand in demands if not demand.met]


def requirement_title(requirement: Requirement) -> str:
    """A requirement's name in words, where it is a key of the policy file."""
    return _POLICY_KEYS.get(requirement.name, requirement.name)


def stated_note(span: SpanState) -> str:
    return f"The {span.name} evidence is stated, not proved here. Source: {span.stated_source}"


def evidence_phrase(span: SpanState) -> str:
    """What a span rests on. Evidence from elsewhere always says that it is stated."""
    summary = "" if span.status == "missing" else span.summary or ""
    if not span.stated_source:
        return summary
    return f"{summary}{'' if 'stated' in summary else ', stated'}; source: {span.stated_source}"


def place_name(place: str, evaluation: Evaluation) -> str:
    """A path in the contract, such as "claims[2]", in words."""
    contract, (kind, _, index) = evaluation.contract, place.removesuffix("]").partition("[")
    if kind == "claims" and index.isdigit():
        return claim_name(contract.claims[int(index)], contract.decision)
    if kind == "measurements" and index.isdigit():
        span = contract.measurements[int(index)]
        noun = _metric_name(span.quantity, span.comparator, contract.decision)
        return f"measurement of the {noun}"
    return f"{place.removeprefix('spans.')} span" if place.startswith("spans.") else place


def amount_text(term: "Term", side: Side = "upper") -> str:
    """A term's part of a bound."""
    if _only_converts(term):
        return ""
    if term.name == "observed":
        return figure(term.amount)
    return bound_text(term.amount, side)


def share_text(term: "Term") -> str:
    """Nothing for a term that lowers the bound, or that only converts the others."""
    return "" if _only_converts(term) or (term.amount and not term.share) else f"{term.share:.0%}"


def own_loss_phrase(term: "Term", terms: Sequence["Term"]) -> str:
    """What calibration does, or a term before that, where a ledger holds more than one loss."""
    if term.given is not None:
        before, after = bound_text(term.given), bound_text(term.value)
        loss = terms[terms.index(term) - 1].loss
        return f"turns {before} in {loss} loss into {after}, counted above"
    converted = any(other.loss != term.loss for other in terms)
    return f"{bound_text(term.value)} in {term.loss} loss" if converted else ""


def baseline_note(evaluation: Evaluation) -> str | None:
    """How the model compares with doing the same thing on every row."""
    seen = _observed(evaluation)
    if seen is None:
        return None
    note = f"On the held-out rows the {evaluation.contract.decision.target.description} was "
    note += figure(seen.model)
    if seen.comparator is not None:
        note += f", and the comparator's {figure(seen.comparator)}"
    if seen.constant is None:
        return note + "."
    note += f". The best constant action ({seen.constant_action}) scored {figure(seen.constant)}"
    own = next((each for each in evaluation.claims if each.claim.is_overall_risk), None)
    model, to_beat, bound = seen.model, seen.constant, None
    if own and own.estimate is not None and (shifted := _constant_under_label_shift(evaluation)):
        model, (to_beat, action), bound = own.estimate, shifted, own.bound
        other = "" if action == seen.constant_action else f" the best ({action}) scores"
        note += f"; under the declared shift,{other} {figure(to_beat)}"
    elif own:
        # The constant's score is not known under other shifts, so both are taken without them.
        bound = own.bound if own.unshifted_bound is None else own.unshifted_bound
    if model >= to_beat:
        return note + ". The model did no better than that."
    if bound is not None and bound >= to_beat:
        return note + ". The bound does not show that the model is better."
    return note + "."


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


def closing_advice(checked: Checked) -> str | None:
    """What to say before the gaps, where none of them stands in the way."""
    evaluation = checked.evaluation
    optional = evaluation.gaps and evaluation.meets(Verdict.CERTIFIED)
    return " ".join([SET_A_LIMIT] * checked.lacks_limit + [OPTIONAL_STEPS] * bool(optional)) or None


def largest_term_note(terms: Sequence["Term"], decision: Decision) -> str | None:
    """What would tighten a bound."""
    term = max(terms, key=lambda term: term.share, default=None)
    if term is None:
        return None
    note = f"The largest term is {term.name}. {term.advice}"
    low, high = decision.target.loss_range()
    for each in terms:
        if each is not term and (given := each.given):
            costly = each.value >= COSTLY_CALIBRATION * (high - low) * given
            growth = f"from {bound_text(given)} to {bound_text(each.value)}"
            note += f" Calibration raises the excess {growth}. {each.advice}" * costly
    return note


def _only_converts(term: "Term") -> bool:
    return term.given is not None and not term.amount


def _worst_group_is_tighter(results: Sequence[ClaimResult]) -> bool:
    """Whether a bound on the worst of some groups is inside the bound on one of them."""

    def about(result: ClaimResult, group: str | None) -> tuple[object, ...]:
        claim = result.claim
        return claim.metric, claim.comparator, claim.side, result.verdict, group

    def looseness(result: ClaimResult) -> float:
        return (result.bound or 0.0) * (1 if result.claim.side == "upper" else -1)

    single = {about(each, each.claim.group): each for each in results}
    return any(
        looseness(each) < looseness(single.get(about(each, group), each))
        for each in results
        for group in each.claim.worst_of or ()
    )


def _joint_confidence(evaluation: Evaluation) -> str:
    if evaluation.confidence == 1:
        return "All the bounds hold if the assumptions do."
    level = percent(evaluation.confidence or 0)
    if evaluation.contract.testing == "together":
        return f"All the bounds hold together with {level} confidence."
    return (
        f"All-must-pass test: a pass is right with {level} confidence. "
        "Each bound holds on its own, but they need not hold together."
    )


def _shortfalls(checked: Checked) -> Iterator[Requirement]:
    evaluation = checked.evaluation
    for word, meaning in SHORTFALLS.items():
        claims = [each.claim for each in evaluation.claims if standing(each) == word]
        names = [claim_name(claim, evaluation.contract.decision) for claim in claims[:NAMES_LISTED]]
        if len(claims) > NAMES_LISTED:
            names.append(f"and {len(claims) - NAMES_LISTED:,} more")
        if claims:
            name = f"{counted(len(claims), 'claim')} {word}"
            yield Requirement(name, False, f"{meaning}: {'; '.join(names)}.")
    if checked.required is Verdict.OPEN and (
        unproved := sum(c.bound is None and c.status == "undecided" for c in evaluation.claims)
    ):
        name = f"{counted(unproved, 'claim')} unproved"
        yield Requirement(name, False, "A limit cannot be met without a bound.")


def _metric_name(metric: str, comparator: str | None, decision: Decision) -> str:
    name = RATES[metric].noun if metric in RATES else decision.target.description
    return f"{name} minus that of {_IDEALS.get(comparator, comparator)}" if comparator else name


def _observed(evaluation: Evaluation) -> Observed | None:
    evidence = (measurement.evidence for measurement in evaluation.contract.measurements)
    return next((e.observed for e in evidence if isinstance(e, HeldOutMean) and e.observed), None)


def _constant_under_label_shift(evaluation: Evaluation) -> tuple[float, str] | None:
    """The best constant action's worst case, which a shifted bound has to beat, and its name."""
    contract = evaluation.contract
    shift, target = contract.spans.shift and contract.spans.shift.evidence, contract.decision.target
    if evaluation.verdict is not Verdict.CERTIFIED or not contract.decision.flags_rows:
        return None
    if not isinstance(shift, LabelShift) or shift.positive_rate is None:
        return None
    costs = (
        target if isinstance(target, TabulatedLoss) else Costs(false_positive=1, false_negative=1)
    )
    negative, positive = costs.table()
    worst = [
        max((1 - rate) * on_negative + rate * on_positive for rate in shift.positive_rate)
        for on_negative, on_positive in zip(negative, positive, strict=True)
    ]
    return min(worst), f"always predict {contract.decision.class_names[worst.index(min(worst))]}"
