"""What is being approved: the rule that acts on the model's output, and what a mistake costs."""

from collections.abc import Iterator

from bridgecontract.metrics.targets import CostMatrix, Costs, ErrorRate, Queue, Score, TargetLoss
from bridgecontract.metrics.targets.capped import CappedLoss
from bridgecontract.metrics.targets.hedged import Abstaining, Intervals, Region
from bridgecontract.records.decision import Argmax, Decision, LeastCost, Threshold, TopShare
from bridgecontract.reports.checked import Checked
from bridgecontract.reports.wording.claims import demand_phrase
from bridgecontract.reports.wording.figures import moment, number
from bridgecontract.reports.wording.names import claim_name, in_own_words, loss_noun

CLASSES_LISTED = 4
LIMITS_LISTED = 5


def approved_terms(checked: Checked) -> list[tuple[str, str]]:
    """Headings and phrases for the first screen of every report."""
    decision = checked.evaluation.contract.decision
    limits = [f"{claim_name(c, decision)} {demand_phrase(c)}" for c in checked.policy_limits]
    if len(limits) > LIMITS_LISTED:
        limits[LIMITS_LISTED:] = [f"and {len(limits) - LIMITS_LISTED:,} more"]
    terms = [
        ("Decision", _action_phrase(decision)),
        *_positive(decision),
        *_losses(decision),
        ("Policy limits", "; ".join(limits)),
        ("Signed off by", "; ".join(f"{by} on {moment(time)}" for by, time in checked.sign_offs)),
    ]
    return [(heading, phrase) for heading, phrase in terms if phrase]


def _action_phrase(decision: Decision) -> str:
    match decision.action:
        case Threshold(threshold=threshold, on=output):
            phrase = f"A row is flagged when its {output} is at least {_least(threshold)}"
        case TopShare():
            phrase = "The rows with the highest scores are flagged, until the queue is full"
        case Argmax():
            phrase = "The class with the highest score is chosen"
        case LeastCost():
            phrase = "The class with the least expected cost is chosen"
        case _ if getattr(decision.target, "below", None):
            phrase = "The likeliest class is chosen, unless the model abstains"
        case _ if decision.flags_rows:
            phrase = "A row is flagged when the model predicts the positive class"
        case _:
            phrase = "The model's output is used as it is"
    return in_own_words(phrase, decision)


def _positive(decision: Decision) -> Iterator[tuple[str, str]]:
    word = decision.words and decision.words.positive
    if len(decision.class_names) == 2 and (word or decision.classes):
        label = f"label {decision.class_names[1]!r}"
        yield "Positive class", f"{word} ({label})" if word else f"The {label}"


def _losses(decision: Decision) -> Iterator[tuple[str, str]]:
    match target := decision.target:
        case Costs(max_amount=float(cap)):
            costs = (
                f"Money lost: {number(target.false_positive)} times the amount of each row wrongly "
                f"flagged, and {number(target.false_negative)} times that of each missed positive. "
                f"No amount is above {number(cap)}"
            )
            yield "Costs", in_own_words(costs, decision)
        case Abstaining() | Region() | CappedLoss():
            yield from _hedges(target)
        case Costs():
            costs = (
                f"{number(target.false_positive)} for each row wrongly flagged, and "
                f"{number(target.false_negative)} for each missed positive"
            )
            rest = _settings(target, "false_positive", "false_negative")
            yield "Costs", in_own_words(costs, decision) + rest
        case CostMatrix():
            yield "Costs", _matrix_phrase(target)
        case Queue():
            yield "Queue", f"Room for {100 * target.capacity:.10g}% of rows"
        case ErrorRate():
            yield "Costs", "Every mistake counts the same"
        case Score():
            scale = f"from {number(target.low)} to {number(target.high)}"
            yield "Score", f"The {loss_noun(decision)}, {scale}. Higher is better"
        case _:
            noun = loss_noun(decision)
            yield "Loss", noun[0].upper() + noun[1:] + _settings(target, "name", "title")


def _hedges(target: TargetLoss) -> Iterator[tuple[str, str]]:
    """What keeps a loss small other than being right."""
    match target:
        case Abstaining(below=float(below)):
            yield "Abstains", f"When the likeliest class has a probability below {_least(below)}"
        case Abstaining():
            yield "Abstains", f"When the model predicts {target.value!r}"
        case CappedLoss():
            yield "Loss", f"The {target.noun}. Any above {number(target.cap)} counts as that much"
        case Intervals(max_width=cap):
            widest = "" if cap is None else f". None is wider than {number(cap)}"
            yield "Loss", f"A label outside its interval{widest}"
        case _:
            yield "Loss", "A label outside its set of classes"


def _least(threshold: float) -> str:
    short = float(f"{threshold:.8g}")
    return number(short) + " (rounded)" * (short != threshold)


def _matrix_phrase(target: CostMatrix) -> str:
    if len(target.classes) > CLASSES_LISTED:
        low, high = map(number, target.loss_range())
        return f"From {low} to {high}, by the contract's table of {len(target.classes)} classes"
    return "; ".join(
        f"{number(cost)} for {true!r} predicted as {predicted!r}"
        for true, costs in zip(target.classes, target.table(), strict=True)
        for predicted, cost in zip(target.classes, costs, strict=True)
        if cost
    )


def _settings(target: TargetLoss, *said: str) -> str:
    """Such as " (low 0, high 5000)": every field that the phrase has not given yet."""
    fields = target.model_dump(exclude={"kind", *said}, exclude_none=True)
    settings = ", ".join(
        f"{name.replace('_', ' ')} {number(value) if isinstance(value, float) else value}"
        for name, value in fields.items()
    )
    return f" ({settings})" if settings else ""
