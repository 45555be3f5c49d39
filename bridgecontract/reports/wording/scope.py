"""What is guaranteed: with what confidence, on which population, and until when."""

from collections.abc import Sequence

from bridgecontract.evaluation.result import ClaimResult, Evaluation, Verdict
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.shift import MOST_SHARES_SHOWN, NoShift, PopulationSet
from bridgecontract.reports.wording.claims import bound_phrase
from bridgecontract.reports.wording.figures import moment, percent
from bridgecontract.reports.wording.names import claim_name, in_own_words, looseness, measure_of

WORST_GROUP = (
    "The worst-group bound is tighter than a single group's, and both are valid: it needs only the "
    "group that is truly worst to be covered, while the bounds per group pay to cover all at once."
)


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
    summary = span.evidence.summary + _shares(contract)
    return f"{name}, given {in_own_words(summary, contract.decision)}"


def _shares(contract: ContractRecord) -> str:
    """What a measured shift came to, where that is short."""
    from bridgecontract.rules.measured_shift import measured_mixture

    mixture = measured_mixture(contract)
    if mixture is None or len(getattr(mixture, "shares", None) or ()) > MOST_SHARES_SHOWN:
        return ""
    return f" ({mixture.summary})"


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


def _worst_group_is_tighter(results: Sequence[ClaimResult]) -> bool:
    """Whether a bound on the worst of some groups is inside the bound on one of them."""

    def about(result: ClaimResult, group: str | None) -> tuple[object, ...]:
        return measure_of(result.claim), result.claim.side, result.verdict, group

    worst = [each for each in results if each.claim.worst_of]
    single = {about(each, each.claim.group): each for each in results if worst and each.claim.group}
    for each in worst:
        *series, _ = about(each, None)
        alone = (single.get((*series, group), each) for group in each.claim.groups)
        if any(looseness(each) < looseness(other) for other in alone):
            return True
    return False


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
