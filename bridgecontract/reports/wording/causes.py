"""Why the model errs, and what to do about it. A step is advised only where it is shown to help."""

from typing import NamedTuple

from bridgecontract.evaluation.result import Cause, Evaluation
from bridgecontract.reports.wording.figures import bound_text, number, percent
from bridgecontract.reports.wording.names import loss_noun

CAUSES_TITLE = "Where the error comes from"
_TITLES = {
    "noise": "noise in the labels",
    "threshold": "the threshold",
    "model": "the model",
    "shift": "shift",
    "sampling": "too few rows",
}


class CauseRow(NamedTuple):
    cause: str
    size: str
    meaning: str


def cause_rows(evaluation: Evaluation) -> list[CauseRow]:
    knows_noise = any(each.name == "noise" and each.lower for each in evaluation.causes)
    return [
        CauseRow(
            "the model, or noise"
            if cause.name == "model" and not (cause.lower or knows_noise)
            else _TITLES[cause.name],
            _size(cause),
            _meaning(cause, knows_noise),
        )
        for cause in evaluation.causes
    ]


def causes_note(evaluation: Evaluation) -> str | None:
    levels = [each.confidence for each in evaluation.causes if each.confidence is not None]
    if not levels:
        return None
    return (
        f"These are parts of the {loss_noun(evaluation.contract.decision)}, in the population of "
        f"the held-out rows. Each end of a range holds on its own with {percent(min(levels))} "
        "confidence."
    )


def _size(cause: Cause) -> str:
    if cause.lower is None:
        return f"adds {bound_text(cause.upper)}"
    return f"{bound_text(cause.lower, 'lower')} to {bound_text(cause.upper)}"


def _meaning(cause: Cause, knows_noise: bool) -> str:
    match cause.name, bool(cause.lower):
        case "noise", True:
            return "No model of these inputs can remove this."
        case "noise", False:
            return "The labels do not show that there is any."
        case "threshold", True:
            where = "" if cause.best is None else f" These rows favor about {number(cause.best)}."
            return f"Move the threshold.{where} Certify the new one on fresh rows."
        case "threshold", False:
            return "The rows do not show that another threshold is better."
        case "model", True:
            return "Use a better model. The challenger shows that no threshold gets this far."
        case "model", False:
            labels = "" if knows_noise else " Further labels of the same rows can show noise."
            return f"No challenger has shown that a better model exists.{labels}"
        case "shift", _:
            return "In the bound on the model's own loss. Labeled rows from deployment replace it."
    return "In the bound, but not in the error. More held-out rows shrink it."
