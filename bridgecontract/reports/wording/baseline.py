"""The model beside the best constant action."""

from bridgecontract.evaluation.result import Evaluation, Verdict
from bridgecontract.metrics.targets import Costs, Score, TabulatedLoss
from bridgecontract.records.evidence.held_out import HeldOutMean, Observed
from bridgecontract.records.evidence.shift import LabelShift
from bridgecontract.reports.wording.figures import figure
from bridgecontract.reports.wording.judge import judge_note
from bridgecontract.reports.wording.names import loss_noun


def baseline_note(evaluation: Evaluation) -> str | None:
    """How the model compares with doing the same thing on every row, or a judge with gold."""
    seen = _observed(evaluation)
    if seen is None:
        return judge_note(evaluation)
    if isinstance(target := evaluation.contract.decision.target, Score):
        rival = None if seen.comparator is None else target.high - seen.comparator
        seen = Observed(model=target.high - seen.model, comparator=rival)
    note = f"On the held-out rows the {loss_noun(evaluation.contract.decision)} was "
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


def _observed(evaluation: Evaluation) -> Observed | None:
    evidence = (measurement.evidence for measurement in evaluation.contract.measurements)
    return next((e.observed for e in evidence if isinstance(e, HeldOutMean) and e.observed), None)


def _constant_under_label_shift(evaluation: Evaluation) -> tuple[float, str] | None:
    """The best constant action's worst case, which a shifted bound has to beat, and its name."""
    contract = evaluation.contract
    shift, target = contract.spans.shift and contract.spans.shift.evidence, contract.decision.target
    if evaluation.verdict is not Verdict.CERTIFIED or not contract.decision.flags_rows:
        return None
    if not isinstance(shift, LabelShift) or shift.positive_rate is None or target.amount_cap:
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
