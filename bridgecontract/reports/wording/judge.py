"""How a judge did beside the gold scores."""

from bridgecontract.evaluation.result import Evaluation
from bridgecontract.records.evidence.judge import HeldOutJudged
from bridgecontract.reports.wording.figures import figure


def judge_note(evaluation: Evaluation) -> str | None:
    """Its bias and its worth, in the first measurement that has a judge."""
    for measurement in evaluation.contract.measurements:
        if isinstance(evidence := measurement.evidence, HeldOutJudged):
            judge, what = evidence.judge, "difference" if measurement.comparator else "score"
            note = (
                f"The judge's mean {what} is {figure(judge.mean)} over {evidence.units:,}. On the "
                f"{evidence.row_count:,} labeled, the gold mean is {figure(judge.gold_mean)} and "
                f"the judge's bias is {'+' * (judge.bias > 0)}{figure(judge.bias)}."
            )
            if evidence.labels_look_chosen:
                return note
            if judge.equals_gold:
                return (
                    f"{note} It equals the gold score on every one, as a copy would, so it does "
                    "not tighten the bound. Give the judge's scores as they were before labeling."
                )
            return f"{note} With the judge, they are worth about {judge.worth:,} gold scores."
    return None
