"""The outcome at the gate, and the reasons for it."""

from collections.abc import Iterator, Sequence

from bridgecontract.base.version import WRITTEN_BY
from bridgecontract.evaluation.limits import backward_limits, why_backward
from bridgecontract.evaluation.result import Verdict
from bridgecontract.metrics.targets import Score
from bridgecontract.reports.checked import Checked, Requirement, Unreadable
from bridgecontract.reports.wording.claims import standing
from bridgecontract.reports.wording.figures import counted, moment
from bridgecontract.reports.wording.names import VERDICTS, claim_name, place_name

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
OPTIONAL_STEPS = "No claim needs the steps below."
NAMES_LISTED = 3
_POLICY_KEYS = {
    "held_out": "held-out rows",
    "model_class": "model class",
    "positive": "flagged class",
    "sampling_unit": "sampling unit",
    "sign_offs": "sign-offs",
    "stated_sources": "stated evidence",
}


def outcome(checked: Checked) -> str:
    """Such as "Certified, not passed"."""
    return f"{VERDICTS[checked.evaluation.verdict]}, {gate_phrase(checked)}"


def gate_phrase(checked: Checked) -> str:
    if checked.passed:
        return "passed"
    return "no limit set" if checked.meets_demands else "not passed"


def colophon(checked: Checked) -> str:
    """Which release evaluated which file, and when."""
    evaluation = checked.evaluation
    source = f" from {checked.source}" if checked.source else ""
    text = f"Evaluated by {WRITTEN_BY} at {moment(evaluation.at)}{source}."
    writer = evaluation.contract.written_by
    return text + f" The contract was written by {writer}." * (writer not in (None, WRITTEN_BY))


def tally(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    passed = sum(checked.passed for checked in checks)
    return f"{passed:,} of {counted(len(checks) + len(unreadable), 'contract')} passed."


def overall_demands(checked: Checked) -> Iterator[Requirement]:
    """The gate's demands on the evaluation as a whole."""
    yield _verdict_requirement(checked)
    if checked.evaluation.is_premature and (issued := checked.evaluation.contract.issued):
        yield Requirement(
            "issue time", False, f"It is not yet valid: it is issued on {moment(issued)}."
        )
    contract = checked.evaluation.contract
    for claim in [contract.claims[k] for k in backward_limits(contract.claims)[:NAMES_LISTED]]:
        where = f"The limit on the {claim_name(claim, contract.decision)} is on the wrong side."
        yield Requirement("limit", False, " ".join([where, *why_backward(claim)]))
    if checked.lacks_limit:
        yield Requirement("limit", False, "No limit is set, so there is nothing to pass.")


def unmet(checked: Checked) -> list[Requirement]:
    """Why the gate is not passed. It is empty exactly when the gate is passed."""
    if checked.passed:
        return []
    demands = (*overall_demands(checked), *_shortfalls(checked), *checked.requirements)
    return [demand for demand in demands if not demand.met]


def requirement_title(requirement: Requirement) -> str:
    """A requirement's name in words, where it is a key of the policy file."""
    return _POLICY_KEYS.get(requirement.name, requirement.name)


def closing_advice(checked: Checked) -> str | None:
    """What to say before the gaps, where none of them stands in the way."""
    evaluation = checked.evaluation
    optional = evaluation.gaps and evaluation.meets(Verdict.CERTIFIED)
    set_a_limit = SET_A_LIMIT
    if isinstance(evaluation.contract.decision.target, Score):
        set_a_limit = set_a_limit.replace("limit=", "at_least=").replace("--limit", "--at-least")
    return " ".join([set_a_limit] * checked.lacks_limit + [OPTIONAL_STEPS] * bool(optional)) or None


def hidden_note(hidden: int) -> str | None:
    return f"And {hidden:,} more. The JSON format lists them all." if hidden > 0 else None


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
