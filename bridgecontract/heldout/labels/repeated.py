"""Further labels of the same rows, and the floor that they put under the Bayes risk."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.summary import summarize
from bridgecontract.heldout.columns import refuse, role_of
from bridgecontract.heldout.counting import Counted, Parts
from bridgecontract.heldout.request import REPEATS
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.source import Coded
from bridgecontract.heldout.stored.privacy import stratum_of
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import COMPARATOR
from bridgecontract.metrics.targets import Costs, ErrorRate, TargetLoss
from bridgecontract.records.decision import Decision, Threshold
from bridgecontract.records.evidence.approximation import BayesRegret
from bridgecontract.rules.approximation import ranges_of
from bridgecontract.rules.thresholds import savings_of

_DISSENT, _MORE_LABELS = "labels that judge the model otherwise", "further labels"
_ABSENT = -1
_CHANCE_OF_REFUSING = 1e-4


class Labels:
    """Some rows' labels, as `codes_of_labels` gives them, under one loss."""

    def __init__(self, codes: NDArray[np.int32], target: TargetLoss) -> None:
        self.codes, self._target, self.given = codes, target, codes != _ABSENT
        self._counts = self.given.sum(axis=0)

    def losses(self, actions: Any) -> Floats:
        """An action's loss on each label, and 0 where there is none."""
        return np.asarray(self._target.losses(self.codes, actions) * self.given)

    def mean_loss(self, actions: Any) -> Floats:
        return np.asarray(self.losses(actions).sum(axis=0) / self._counts)

    def least_loss(self, classes: int) -> Floats:
        """The least mean loss that any action has on each row's labels."""
        actions: Iterable[Any] = range(classes)
        if isinstance(self._target, ErrorRate) and len(self.codes) < classes:
            actions = self.codes  # Only a row's own labels can be its commonest.
        least = np.full(len(self._counts), np.inf)
        for action in actions:
            np.minimum(least, self.mean_loss(action), out=least)
        return least


def codes_of_labels(rows: Scored) -> NDArray[np.int32]:
    """For each column of labels, their positions among the classes. The first has no gaps."""
    assert rows.plan.classes is not None
    classes, columns, unknown = rows.plan.classes.names, [rows.labels], _ABSENT - 1
    position = {None: _ABSENT} | {name: code for code, name in enumerate(classes)}
    cause = (
        f"is not one of {list(classes)[:10]}. Leave the cell empty where a row has no further "
        "label, or list every class in classes="
    )
    for place, cells in enumerate(rows.batch.repeats):
        codes = np.array([position.get(name, unknown) for name in cells.values])[cells.codes]
        name_at = partial(_name_at, cells)
        refuse(codes == unknown, role_of(REPEATS, place), name_at, cause)
        columns.append(codes)
    return np.array(columns, np.int32)


def _name_at(cells: Coded, row: int) -> object:
    return cells.values[cells.codes[row]]


class BayesCounter:
    """How the model's loss on each row's labels splits into the least possible, and the rest."""

    def count(self, rows: Scored) -> Parts:
        if not (rows.batch.repeats or rows.request.has_challenger):
            rows = rows.seen_through("actions")
        labels = Labels(codes_of_labels(rows), rows.request.target)
        actions, counts = rows.read("actions"), rows.batch.counts
        assert rows.plan.classes is not None
        own, least = labels.mean_loss(actions), labels.least_loss(len(rows.plan.classes.names))
        values = {"excess": own - least, "floor": least, "loss": own}
        if len(rows.plan.actors) > 1:
            values["lead"] = own - labels.mean_loss(_second_actions(rows))
        parts: dict[Any, Any] = {
            (BayesCounter, name): Tally.of({"value": each}, counts).merged()
            for name, each in values.items()
        }
        losses, weights = labels.losses(actions), 1 if counts is None else counts
        change, repeated = losses[1:] - losses[0], labels.given[1:] * weights
        parts[_DISSENT] = np.array([(repeated * side).sum(1) for side in (change < 0, change > 0)])
        parts[_MORE_LABELS] = int(repeated.sum(dtype=float))
        return parts

    def evidence(self, counted: Counted, decision: Decision, **fields: Any) -> BayesRegret:
        _require_alike(*counted[_DISSENT])
        stored: dict[str, Any] = {}
        for name, (low, high) in ranges_of(decision).items():
            if (tally := counted.parts.get((BayesCounter, name))) is not None:
                values = tally.column("value").clip(low, high)
                stored[name] = stratum_of(summarize(values, low=low, high=high, counts=tally.rows))
        if not counted[_MORE_LABELS]:
            del stored["floor"]
        if not (counted[_MORE_LABELS] or "cells" in fields):
            del stored["loss"]
        return BayesRegret(further_labels=counted[_MORE_LABELS] or None, **stored, **fields)


def _second_actions(rows: Scored) -> Any:
    """A challenger's probabilities are acted on as the costs suggest, unless it has a threshold.

    Any rule that is fixed in advance is valid. This one only gives the challenger its best chance.
    """
    actor, request = rows.plan.actors[COMPARATOR], rows.request
    cut = actor.rule.threshold if isinstance(actor.rule, Threshold) else 0.5
    if (
        not request.has_challenger
        or "comparator_threshold" in request.options
        or not isinstance(request.target, Costs)
        or actor.scorer.kind in ("classes", "scores")
        or not 0 < cut < 1
    ):
        return rows.read("actions", COMPARATOR)
    on_negative, on_positive = savings_of(request.target, flagged=False)
    chances = rows.read("scores", COMPARATOR)
    return ((1 - chances) * on_negative + chances * on_positive > 0).astype(np.intp)


def _require_alike(kinder: NDArray[Any], harsher: NDArray[Any]) -> None:
    """A sign test. Labels that can be exchanged are as often kinder to the model as harsher."""
    for column, (fewer, more) in enumerate(zip(kinder.tolist(), harsher.tolist(), strict=True)):
        least, greatest = sorted((fewer, more))
        chance = 2 * special.betainc(greatest, least + 1, 0.5) if greatest else 1
        require(
            chance * len(kinder) >= _CHANCE_OF_REFUSING,
            f"{role_of(REPEATS, column)} favors the model on {fewer:,} rows where the first label "
            f"does not, and the reverse holds on {more:,}. So the two are not alike. Further "
            "labels must be for the same rows, made in the same way without seeing the model's "
            "output, and asked for whatever the first label was. For readers who differ, shuffle "
            "each row's labels among the columns",
        )
