"""Every candidate's loss on the same held-out rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.bounds.erm.finite_class import LossTable
from bridgecontract.fitted.models import rows_scored_by
from bridgecontract.fitted.outputs import classes_of_model
from bridgecontract.heldout.calls.arguments import scorers_of
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.counting import scored_whole
from bridgecontract.heldout.guards.training import read_pair
from bridgecontract.heldout.readers.arrays import Arrays, as_array, require_aligned
from bridgecontract.heldout.request import SCORES, Request
from bridgecontract.metrics.targets import ErrorRate, Forecast, Reads, Target
from bridgecontract.records.keywords import Options


class CandidateLosses:
    """Scores candidates, given as models, outputs or losses, one at a time."""

    def __init__(
        self, models: Mapping[str, Any], holdout: Any, threshold: float | None, options: Options
    ) -> None:
        self.names = tuple(models)
        self.target: Target = options.get("target") or ErrorRate()
        self._models, self._threshold, self._options = models, threshold, options
        require_aligned({_called(name): each for name, each in models.items()})
        if self.target.reads == "losses":
            require(
                holdout is None and threshold is None,
                "with a BoundedLoss, candidates are losses: leave out holdout= and threshold=",
            )
            rows = len(as_array(models[self.names[0]], _called(self.names[0])))
            self._content = [as_array(m, _called(name), rows=rows) for name, m in models.items()]
        else:
            self._inputs, self._labels = read_pair(holdout, "holdout")
        own = next(filter(None, map(classes_of_model, models.values())), None)
        if own and self.target.has_classes and "classes" not in options:
            self._options = options | {"classes": own}

    def rows(self, name: str, also_reads: tuple[Reads, ...] = ()) -> tuple[Arrays, Request]:
        """One candidate's, as any single model has them."""
        model, called, options = self._models[name], {SCORES: _called(name)}, self._options
        if self.target.reads == "losses":
            request = Request(options, scorers_of(None, options, compared=False))
            return Arrays(chunk_of({SCORES: model}, request), self._content, called), request
        require(
            not also_reads or hasattr(model, "predict_proba") or not hasattr(model, "classes_"),
            f'{_called(name)} gives no probabilities for a surrogate: use route="direct"',
        )
        request = Request(
            options, scorers_of(self._threshold, options, compared=False), None, also_reads
        )
        return rows_scored_by([model], self._inputs, self._labels, request, called)

    def table(self, surrogate: Forecast | None = None) -> LossTable:
        """One row for each independent unit: a row, or the mean over a cluster."""
        loss = surrogate or self.target
        columns = [self._losses(name, surrogate) for name in self.names]
        possible = None if "clusters" in self._options else loss.possible_losses()
        support = None if possible is None else np.unique(possible).tolist()
        low, high = loss.loss_range()
        return LossTable(np.clip(columns, low, high).T, low=low, high=high, support=support)

    def _losses(self, name: str, surrogate: Forecast | None) -> Floats:
        source, request = self.rows(name, () if surrogate is None else (surrogate.reads,))
        with source.naming_rows():
            rows = scored_whole(source.whole, request)
            losses = rows.losses(surrogate or self.target)
        if rows.batch.clusters is None:
            return losses
        clusters = np.unique(rows.batch.clusters, return_inverse=True)[1]
        return np.asarray(np.bincount(clusters, losses) / np.bincount(clusters), np.float64)


def _called(name: str) -> str:
    return f"the candidate {name!r}"
