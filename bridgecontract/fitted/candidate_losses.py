"""Every candidate's loss on the same held-out rows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.bounds.erm.finite_class import LossTable
from bridgecontract.fitted.models import aligned, model_output
from bridgecontract.heldout import losses
from bridgecontract.heldout.actions import Output, actions_of, probabilities_of
from bridgecontract.heldout.columns import as_array, categories_of, digest_of
from bridgecontract.heldout.layout import layout_of
from bridgecontract.heldout.options import Options
from bridgecontract.heldout.overlap import columns_of, read_pair
from bridgecontract.heldout.scored import (
    Scored,
    decision_of,
    read_classes,
    score_classes,
    score_numbers,
)
from bridgecontract.metrics.targets import (
    BoundedLoss,
    Brier,
    ErrorRate,
    LogLoss,
    TabulatedLoss,
    Target,
)


class CandidateLosses:
    """Scores candidates, given as models, outputs or losses, one at a time."""

    def __init__(
        self, models: Mapping[str, Any], holdout: Any, threshold: float | None, options: Options
    ) -> None:
        self.names = tuple(models)
        self.target: Target = options.get("target") or ErrorRate()
        self._models, self._threshold, self._options = models, threshold, options
        if isinstance(self.target, BoundedLoss):
            require(
                holdout is None and threshold is None,
                "with a BoundedLoss, candidates are losses: leave out holdout= and threshold=",
            )
            columns = [as_array(each, _called(name)) for name, each in models.items()]
            self._rows, self.digest = len(columns[0]), digest_of(*columns)
        else:
            self._inputs, labels = read_pair(holdout, "holdout")
            self._truth = as_array(labels, "labels")
            self._rows = len(self._truth)
            known = [] if self._inputs is None else columns_of(self._inputs)
            self.digest = digest_of(*known, np.asarray(labels))
        if not isinstance(self.target, BoundedLoss | losses.Regression):
            self._labels = categories_of(self._truth, "labels")
            own = next((m.classes_ for m in models.values() if hasattr(m, "classes_")), None)
            declared: Options = options if own is None else {**options, "classes": own}
            self._classes = read_classes(self._labels, declared)
            self._codes = self._classes.codes_of(self._labels, "labels")
        self.layout = layout_of(options, self._rows)

    @property
    def is_tabulated(self) -> bool:
        """Whether the target depends only on the true class and the action."""
        return isinstance(self.target, ErrorRate | TabulatedLoss)

    def scored(self, name: str) -> Scored:
        """One candidate, as any single model is scored."""
        target, options = self.target, self._options
        if isinstance(target, BoundedLoss):
            return Scored(decision_of(options, self.layout), self.layout, self._own(name, target))
        output = self._output(name, self._threshold, forecasts=isinstance(target, LogLoss | Brier))
        if isinstance(target, losses.Regression):
            return score_numbers(self._truth, target, [output], options)
        return score_classes(self._labels, self._classes, [output], options)

    def on_target(self) -> LossTable:
        target = self.target
        if not self.is_tabulated:
            return self._table(lambda name: self.scored(name).losses, target)

        def costs(name: str) -> Floats:
            output = self._output(name, self._threshold, forecasts=False)
            actions, _ = actions_of(output, self._classes, target)
            return losses.action_losses(target, self._codes, actions)

        levels = np.unique(target.table()).tolist() if isinstance(target, TabulatedLoss) else [0, 1]
        return self._table(costs, target, levels)

    def on_surrogate(self, surrogate: Brier | LogLoss) -> LossTable:
        def forecast(name: str) -> Floats:
            model = self._models[name]
            require(
                hasattr(model, "predict_proba") or not hasattr(model, "classes_"),
                f'{_called(name)} gives no probabilities for a surrogate: use route="direct"',
            )
            output = self._output(name, None, forecasts=True)
            probabilities = probabilities_of(output, self._classes)
            return losses.forecast_losses(surrogate, self._codes, probabilities)

        return self._table(forecast, surrogate)

    def _table(
        self, losses_of: Callable[[str], Floats], loss: Target, support: list[float] | None = None
    ) -> LossTable:
        """One row for each independent unit: a row, or the mean over a cluster."""
        low, high = loss.loss_range()
        clusters, columns = self.layout.clusters, (losses_of(name) for name in self.names)
        if clusters is not None:
            sizes, support = np.bincount(clusters), None
            columns = (np.bincount(clusters, column) / sizes for column in columns)
        table = np.array([np.clip(column, low, high) for column in columns]).T
        return LossTable(table, low=low, high=high, support=support)

    def _own(self, name: str, target: BoundedLoss) -> Floats:
        values = as_array(self._models[name], _called(name), rows=self._rows)
        return losses.within_range(values, target, _called(name))

    def _output(self, name: str, threshold: float | None, *, forecasts: bool) -> Output:
        model, called = self._models[name], _called(name)
        if not hasattr(model, "predict"):
            values = as_array(model, called, rows=self._rows)
            return Output(values, called, threshold, None if threshold is None else "score")
        output = model_output(model, called, self._inputs, self._rows, threshold, forecasts)
        is_regression = isinstance(self.target, losses.Regression)
        return output if is_regression else aligned(output, model, self._classes)


def _called(name: str) -> str:
    return f"the candidate {name!r}"
