"""The class, action and loss of each row, as expressions that any engine can run.

They follow `building.actions` and `building.losses`, and a test holds the two to the same results.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from bridgecontract.heldout.actions import Output, actions_of
from bridgecontract.heldout.classes import Classes
from bridgecontract.heldout.losses import Regression
from bridgecontract.heldout.tables.census import Census
from bridgecontract.heldout.tables.headings import COUNT, LABEL
from bridgecontract.heldout.tables.request import Request, Scorer
from bridgecontract.heldout.tables.table import Frame, Table
from bridgecontract.metrics.targets import (
    Brier,
    LogLoss,
    Pinball,
    SquaredError,
    TabulatedLoss,
    Target,
)
from bridgecontract.records.decision import AsPredicted, LeastCost, Threshold

TRUTH, ACTION, LOSSES = "truth", "scores_action", ("scores_loss", "comparator_loss")
_FEW_KEYS = 9
"""Up to this many, comparing with each is quicker than a look-up."""


def with_losses(table: Table, request: Request, census: Census) -> Frame:
    """Add each row's `COUNT`, its class as `TRUTH`, the model's `ACTION`, and `LOSSES`."""
    frame, target, classes = table.frame, request.target, census.classes
    if COUNT not in table.headings:
        frame = frame.with_columns(nw.lit(1.0, nw.Float64()).alias(COUNT))
    if census.labels is not None:
        frame = frame.with_columns(truth_of(census).alias(TRUTH))
    for index, scorer in enumerate(request.scorers):
        loss = nw.col(scorer.roles[0])
        if isinstance(target, Regression):
            loss = regression_loss(target, nw.col(LABEL) - loss)
        elif classes and isinstance(target, LogLoss | Brier):
            loss = forecast_loss(target, _by_class(scorer, classes))
        elif classes:
            frame = _with_action(frame, scorer, census.outputs[index], census, target)
            action = f"{scorer.name}_action"
            loss = (nw.col(TRUTH) != nw.col(action)).cast(nw.Float64)
            if isinstance(target, TabulatedLoss):
                loss = looked_up(target.table(), action)
        frame = frame.with_columns(loss.clip(*target.loss_range()).alias(LOSSES[index]))
    return frame.filter(nw.col(COUNT) > 0)


def truth_of(census: Census) -> nw.Expr:
    """The position of a row's label among the classes."""
    assert census.labels is not None
    return _coded(LABEL, census, census.labels)


def looked_up(table: Sequence[Sequence[float]], action: str) -> nw.Expr:
    """The entry for each row's class and action."""
    entries = [float(entry) for row in table for entry in row]
    return _mapped(nw.col(TRUTH) * len(table) + nw.col(action), dict(enumerate(entries)))


def regression_loss(target: Regression, error: nw.Expr) -> nw.Expr:
    if isinstance(target, Pinball):
        return nw.max_horizontal(error * target.quantile, error * (target.quantile - 1))
    return error * error if isinstance(target, SquaredError) else error.abs()


def forecast_loss(
    target: LogLoss | Brier, probabilities: list[nw.Expr], truth: int | None = None
) -> nw.Expr:
    """The loss under each row's own `TRUTH`, or under the one given."""
    served = [each.clip(target.clip, 1 - target.clip) for each in probabilities]
    code_of_row = nw.col(TRUTH) if truth is None else nw.lit(truth)
    true = [(code_of_row == code).cast(nw.Float64) for code in range(len(served))]
    pairs = list(zip(served, true, strict=True))
    if isinstance(target, LogLoss):
        return 0.0 - _sum([p * y for p, y in pairs]).log()
    return _sum([(p - y) * (p - y) for p, y in pairs]) / 2


def _with_action(
    frame: Frame, scorer: Scorer, output: Output, census: Census, target: Target
) -> Frame:
    assert census.classes is not None
    actions, rule = actions_of(output, census.classes, target)
    name, scores = f"{scorer.name}_action", _by_class(scorer, census.classes)
    if isinstance(rule, AsPredicted) or output.values.dtype.kind in "bO":
        return frame.with_columns(_coded(scorer.roles[0], census, actions).alias(name))
    if isinstance(rule, Threshold):
        return frame.with_columns((scores[1] >= rule.threshold).cast(nw.Int64).alias(name))
    if isinstance(rule, LeastCost):
        assert isinstance(target, TabulatedLoss)
        scores = [
            _sum([p * -cost for p, cost in zip(scores, costs, strict=True)])
            for costs in zip(*target.table(), strict=True)
        ]
    codes = range(len(scores)) if isinstance(rule, LeastCost) else census.classes.column_codes
    merits = {f"merit{code}": scores[code] for code in codes}
    frame = frame.with_columns(**merits).with_columns(best=nw.max_horizontal(*merits))
    ranks = (
        (nw.col(merit) < nw.col("best")).cast(nw.Int64) * len(merits) + rank
        for rank, merit in enumerate(merits)
    )
    frame = frame.with_columns(nw.min_horizontal(*ranks).cast(nw.Int64).alias(name))
    first_best = _mapped(nw.col(name), dict(enumerate(codes)))
    return frame.with_columns(first_best.cast(nw.Int64).alias(name))


def _by_class(scorer: Scorer, classes: Classes) -> list[nw.Expr]:
    """One column is the score of the positive class."""
    if not scorer.is_matrix:
        return [1 - nw.col(scorer.roles[0]), nw.col(scorer.roles[0])]
    return [nw.col(scorer.roles[classes.columns.index(name)]) for name in classes.names]


def _coded(role: str, census: Census, codes: NDArray[Any]) -> nw.Expr:
    pairs = zip(census.cells[role].tolist(), codes.astype(np.int64).tolist(), strict=True)
    return _mapped(nw.col(role), dict(pairs)).cast(nw.Int64)


def _mapped(keys: nw.Expr, values: dict[Any, Any]) -> nw.Expr:
    numbers = list(map(float, values.values()))
    if len(values) <= _FEW_KEYS:
        terms = zip(values, numbers, strict=True)
        return _sum([(keys == key).cast(nw.Float64) * number for key, number in terms])
    return keys.replace_strict(list(values), numbers, default=numbers[0], return_dtype=nw.Float64)


def _sum(terms: list[nw.Expr]) -> nw.Expr:
    """In pairs, so that a thousand classes do not nest a thousand deep."""
    half = len(terms) // 2
    return reduce(add, terms) if len(terms) <= 16 else _sum(terms[:half]) + _sum(terms[half:])
