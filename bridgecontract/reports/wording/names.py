"""What things are called. Every report takes a claim's noun and direction from here."""

import re
from collections.abc import Hashable

from bridgecontract.base.errors import InputError
from bridgecontract.evaluation.result import ClaimResult, Evaluation, Verdict
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, BEST_THRESHOLD
from bridgecontract.metrics.metric import Loss
from bridgecontract.metrics.targets import OwnValue
from bridgecontract.records.claims import Claim, Side
from bridgecontract.records.decision import Decision, Words
from bridgecontract.records.topic import Topic

VERDICTS = {
    Verdict.CERTIFIED: "Certified",
    Verdict.REFERENCE_BOUNDED: "Reference-bounded",
    Verdict.OPEN: "Open",
}
_IDEALS = {
    BAYES: "the best possible rule",
    BEST_IN_CLASS: "the best model in its class",
    BEST_THRESHOLD: "the best threshold",
}
_ACROSS = {"gap": "widest gap", "ratio": "least ratio", "average": "macro average"}
_SPAN_TITLES = {"calibration": "loss-to-decision"}
"""The span that is stored as "calibration" says nothing of calibrated probabilities."""


def subject_name(evaluation: Evaluation) -> str:
    subject = evaluation.contract.subject
    return f"{subject.name} {subject.version}" if subject.version else subject.name


def claim_name(claim: Claim, decision: Decision) -> str:
    """Such as "average cost minus that of incumbent, in group north"."""
    name = _topic_name(claim.topic, decision)
    if claim.bands:
        name += f", in the worst band when cut at {', '.join(map(repr, claim.bands))}"
    if claim.across:
        name += f", {_ACROSS[claim.across]} across {claim.topic.attribute}"
    if claim.group is not None:
        name += f", in {claim.attribute or 'group'} {claim.group}"
    if claim.worst_of:
        few = len(claim.worst_of) <= 5
        groups = ", ".join(claim.worst_of) if few else f"{len(claim.worst_of):,} groups"
        name += f", in the worst of {groups}" + (
            f" by {claim.attribute}" if claim.attribute else ""
        )
    return name + (", averaged over training runs" if claim.in_expectation else "")


def scope_name(claim: Claim, decision: Decision) -> str:
    """The name of a claim without the groups that it names."""
    whole = claim.replace(group=None, worst_of=None, attribute=None)
    return claim_name(whole, decision) + (f" by {claim.attribute}" if claim.attribute else "")


def relation(side: Side) -> str:
    return "at most" if side == "upper" else "at least"


def looseness(result: ClaimResult) -> float:
    """The bound, turned so that more is worse whichever way the claim points."""
    return (result.bound or 0.0) * (1 if result.claim.side == "upper" else -1)


def measure_of(claim: Claim) -> Hashable:
    """Equal for claims that bound the same quantity, whatever their groups and limits."""
    return claim.topic, claim.view


def loss_noun(decision: Decision) -> str:
    """The user's own name for a loss stays as it is."""
    target = decision.target
    is_named = isinstance(target, OwnValue)
    return target.description if is_named else in_own_words(target.description, decision)


def in_own_words(phrase: str, decision: Decision) -> str:
    """One of the library's phrases, with the user's words for positive and flagged."""
    words = decision.words or Words()
    own = {"flagged": words.flagged}
    if words.positive:
        own |= {
            "missed positive": f"missed {words.positive} case",
            "positives": f"{words.positive} cases",
            "positive rate": f"{words.positive} rate",
            "the positive class": words.positive,
        }
    wanted = "|".join(usual for usual, word in own.items() if word)
    return re.sub(rf"(?<!-)\b({wanted})", lambda it: own[it[0]] or "", phrase) if wanted else phrase


def span_title(name: str) -> str:
    """What people read for a span, or for its term in the error ledger."""
    return _SPAN_TITLES.get(name, name)


def place_name(place: str, evaluation: Evaluation) -> str:
    """A path in the contract, such as "claims[2]", in words."""
    contract, (kind, _, index) = evaluation.contract, place.removesuffix("]").partition("[")
    if kind == "claims" and index.isdigit():
        return claim_name(contract.claims[int(index)], contract.decision)
    if kind == "measurements" and index.isdigit():
        span = contract.measurements[int(index)]
        split = f", by {span.topic.attribute}" if span.topic.attribute else ""
        return f"measurement of the {_topic_name(span.topic, contract.decision)}{split}"
    return (
        f"{span_title(place.removeprefix('spans.'))} span" if place.startswith("spans.") else place
    )


def _topic_name(topic: Topic, decision: Decision) -> str:
    comparator = topic.comparator
    try:
        metric = topic.metric
    except InputError:  # A hand-written measurement, which the evaluation reports as a gap.
        return topic.name
    if isinstance(metric, Loss) and metric.target is None:
        name = loss_noun(decision)
    else:
        name = in_own_words(metric.title(decision), decision)
    return f"{name} minus that of {_IDEALS.get(comparator, comparator)}" if comparator else name
