"""How each model's output is to be understood, as far as the options and a survey settle it."""

from dataclasses import dataclass, replace

from bridgecontract.base.errors import require
from bridgecontract.heldout.classes import Classes, classes_in, classes_of
from bridgecontract.heldout.columns import in_order
from bridgecontract.heldout.names import ValueFault, require_labels
from bridgecontract.heldout.request import LABELS, Request, Scorer
from bridgecontract.heldout.survey import Extent, Survey
from bridgecontract.metrics.targets import CostMatrix
from bridgecontract.records.decision import Action, Argmax, AsPredicted, LeastCost, Threshold
from bridgecontract.records.evidence.shift import LabelShift

DEFAULT_THRESHOLD = 0.5
PROBABILITY_ERROR = 1e-3
"""How far rounding may have taken a probability outside [0, 1]."""

_FEW_CLASSES = 20


@dataclass(frozen=True)
class Actor:
    """One model, and the rule that turns its output into an action."""

    scorer: Scorer
    rule: Action
    columns: tuple[int, ...] = (0, 1)
    """The position among the classes of each column. A single score favors the second."""


@dataclass(frozen=True)
class Plan:
    """Batches that were scored under equal plans add up."""

    classes: Classes | None
    actors: tuple[Actor, ...]


def plan_of(request: Request, survey: Survey) -> Plan:
    if not request.target.has_classes:
        return Plan(None, tuple(Actor(scorer, AsPredicted()) for scorer in request.scorers))
    classes, pairs = _classes(request, survey), zip(request.scorers, survey.extents, strict=True)
    actors = tuple(_actor(scorer, extent, classes, request) for scorer, extent in pairs)
    if actors[-1].scorer.borrows_threshold and isinstance(actors[-1].rule, Threshold):
        require(
            len(set(map(_could_be_probabilities, survey.extents))) == 1
            or all(each.kind in ("logits", "probabilities") for each in request.scorers),
            "only one of the model's scores and the comparator's lies within [0, 1], so one "
            "threshold may not suit both. Give the comparator's own as comparator_threshold=",
        )
    return Plan(classes, actors)


def _classes(request: Request, survey: Survey) -> Classes:
    options, target, listed = request.options, request.target, request.listed_classes
    by_frequency = [value for value, _ in survey.labels.most_common()]
    require(by_frequency or listed, "no row has a label, so list the classes in classes=")
    require_labels(LABELS, by_frequency, request.declared_classes)
    shift, extent = options.get("shift"), survey.extents[0]
    needs_positive = (
        target.needs_positive
        or any(claim.topic.metric.needs_positive for claim in request.claims)
        or (isinstance(shift, LabelShift) and shift.positive_rate is not None)
    )
    has_fractions = extent.low % 1 > 0 or extent.high % 1 > 0 or 0 <= extent.low < extent.high <= 1
    is_cut = extent.columns == 1 and (request.scorers[0].threshold is not None or has_fractions)
    if listed is None and 2 < len(by_frequency) <= _FEW_CLASSES and (is_cut or needs_positive):
        usual = list(map(str, in_order(by_frequency[:2])))
        cause = f"is not one of {usual}. This decision has two classes"
        raise ValueFault(LABELS, by_frequency[2], cause)
    positive = options.get("positive")
    classes = classes_of(in_order(survey.labels), listed=listed, positive=positive, target=target)
    if needs_positive:
        classes.require_positive()
    return classes


def _actor(scorer: Scorer, extent: Extent, classes: Classes, request: Request) -> Actor:
    columns, keyword = (
        _columns(scorer, extent, classes, request),
        f"{scorer.role}_scores_are".removeprefix("scores_"),
    )
    require(
        scorer.kind != "logits" or not _could_be_probabilities(extent),
        f"{scorer.role} lies within [0, 1], so it does not look like logits. Say what it is, as "
        f'{keyword}="probabilities" or "classes"',
    )
    if "actions" not in request.reads or scorer.decides:
        if extent.columns == 1 and not extent.has_names:
            classes.require_positive()
        return Actor(scorer, AsPredicted(), columns)
    if extent.columns == 1 and _holds_classes(scorer, extent, classes):
        return Actor(replace(scorer, kind="classes"), AsPredicted())
    if extent.columns > 1 and scorer.threshold is None:
        rule = LeastCost() if isinstance(request.target, CostMatrix) else Argmax()
        return Actor(scorer, rule, columns)
    classes.require_positive()
    return Actor(scorer, _threshold(scorer, extent, classes), columns)


def _threshold(scorer: Scorer, extent: Extent, classes: Classes) -> Threshold:
    threshold, is_probability = scorer.threshold, scorer.kind in ("probabilities", "logits")
    if scorer.borrows_threshold and extent.pair is not None and extent.pair <= {0, 1}:
        threshold = None  # Flags are decisions already.
    require(
        threshold is not None or is_probability or _could_be_probabilities(extent),
        f"{scorer.role} holds neither probabilities nor only the classes {list(classes.names)}. "
        'For logits, pass scores_are="logits". For other scores, give a threshold. For predicted '
        "classes, list every class in classes=",
    )
    require(
        not (scorer.kind is None and threshold == DEFAULT_THRESHOLD and extent.low < -1),
        f"{scorer.role} goes down to {extent.low:.3g}, but 0.5 is a threshold for probabilities. "
        'For logits, pass scores_are="logits". If 0.5 is meant, pass scores_are="scores"',
    )
    require(
        not is_probability or threshold is None or 0 <= threshold <= 1,
        f"the threshold is on a probability, so it lies within [0, 1], got {threshold}",
    )
    cut = DEFAULT_THRESHOLD if threshold is None else float(threshold)
    return Threshold(cut, on="probability" if is_probability else "score")


def _columns(scorer: Scorer, extent: Extent, classes: Classes, request: Request) -> tuple[int, ...]:
    named = classes_in(scorer.headings, classes.names) if extent.columns > 1 else None
    require(
        named in (None, classes.columns) or "classes" not in request.options,
        f"the columns of {scorer.role} are named {list(scorer.headings)[:10]}, but classes= lists "
        f"{list(classes.columns)[:10]}. Put the two in the same order",
    )
    own = scorer.classes or named or (classes.names if extent.columns == 1 else classes.columns)
    require(
        set(own) <= set(classes.names),
        f"{scorer.role} is for the classes {list(own)[:10]}, not {list(classes.names)[:10]}",
    )
    require(
        extent.columns in (1, len(own)),
        f"{scorer.role} has {extent.columns} columns for the {len(own)} classes "
        f"{list(own)[:10]}. List the class of each column in classes=",
    )
    position = {name: code for code, name in enumerate(classes.names)}
    return tuple(position[name] for name in own)


def _holds_classes(scorer: Scorer, extent: Extent, classes: Classes) -> bool:
    """Whether one column holds predicted classes, as opposed to scores."""
    if scorer.kind is not None:
        return scorer.kind == "classes"
    if scorer.threshold is not None and not scorer.borrows_threshold:
        return False
    if len(classes.names) > 2 or extent.has_names:
        return True
    numbers = [float(name) for name in classes.names if name.lstrip("-").isdigit()]
    if extent.pair is None or not extent.pair <= set(numbers):
        return False
    require(
        not extent.has_floats or numbers == sorted(numbers),
        f"{scorer.role} could be predicted classes, or scores for the class {classes.names[1]}. "
        'Pass scores_are="classes", or give a threshold for the scores',
    )
    return True


def _could_be_probabilities(extent: Extent) -> bool:
    return extent.low >= -PROBABILITY_ERROR and extent.high <= 1 + PROBABILITY_ERROR
