"""A batch as targets and metrics read it: classes as positions, and outputs in each form."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit, softmax

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.heldout.batch import Batch
from bridgecontract.heldout.columns import Categories, categories_of, numbers_of, refuse
from bridgecontract.heldout.hedged_outputs import given_answers, likeliest, listed_sets
from bridgecontract.heldout.plan import PROBABILITY_ERROR, Actor, Plan
from bridgecontract.heldout.request import LABELS, Request
from bridgecontract.heldout.source import Codes
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import MODEL
from bridgecontract.metrics.targets import Reads, TargetLoss
from bridgecontract.metrics.targets.hedged import ABSTAINED, Abstaining
from bridgecontract.records.decision import LeastCost, Threshold

Known = TypeVar("Known")

SUM_ERROR = 0.02
"""How far from 1 rounding may have taken the sum of a row's probabilities."""

_UNCORRECTED_SUM = 1 + 1e-4
_NOT_A_PROBABILITY = 'is not a probability. For logits, pass scores_are="logits"'


class Scored:
    """Each form of an output, and each loss, is computed once and only if something reads it."""

    def __init__(self, batch: Batch, plan: Plan, request: Request) -> None:
        self.batch, self.plan, self.request = batch, plan, request
        self._forms: dict[tuple[Reads, int], Any] = {}
        self._known: dict[Hashable, Any] = {}

    @cached_property
    def labels(self) -> Any:
        """Positions among the classes, a regression's numbers, or None beside bare losses."""
        given, classes = self.batch.labels, self.plan.classes
        return (
            classes.codes_of(given, LABELS) if classes and isinstance(given, Categories) else given
        )

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.plan.classes.names if self.plan.classes else ()

    @property
    def label_key(self) -> Categories | None:
        """The class of each row, as the key of a tally. None if some rows may have none."""
        is_known = self.plan.classes and not self.batch.blanks
        return Categories(self.labels, self._positions) if is_known else None

    def remembered(self, key: Hashable, compute: Callable[[], Known]) -> Known:
        if key not in self._known:
            self._known[key] = compute()
        known: Known = self._known[key]
        return known

    def with_labels(self, labels: Any) -> "Scored":
        """The same rows with other labels. They share the forms of output, and nothing else."""
        rows = Scored(self.batch, self.plan, self.request)
        rows.labels, rows._forms = labels, self._forms
        return rows

    def read(self, reads: Reads, model: int = MODEL) -> Any:
        if (reads, model) not in self._forms:
            self._forms[reads, model] = self._read(reads, model)
        return self._forms[reads, model]

    def ordering(self, model: int = MODEL) -> Floats:
        """The scores, or the logits where there are any. Between two classes, the log-odds.

        As probabilities, large logits would all be 1, and small ones 0.
        """
        actor, scores = self.plan.actors[model], self.read("scores", model)
        if actor.scorer.kind != "logits":
            return np.asarray(scores)
        logits = np.asarray(self.batch.outputs[model])
        if scores.ndim == 2:
            return _by_class(logits, actor, len(self._positions), unseen=-np.inf)
        logits = logits if logits.ndim == 1 else logits[:, -1] - logits[:, 0]
        return -logits if actor.columns == (1, 0) else logits

    def losses(self, target: TargetLoss, model: int = MODEL) -> Floats:
        key = (target, model)
        if key not in self._known:
            outputs, amounts = self.read(target.reads, model), self.batch.amounts
            if target.amount_cap is None or amounts is None:
                self._known[key] = target.losses(self.labels, outputs)
            else:
                self._known[key] = target.losses_by_amount(self.labels, outputs, amounts)
        losses: Floats = self._known[key]
        return losses

    def seen_through(self, reads: Reads) -> "Scored":
        """The same rows for whatever reads only that form. Rows that act alike are then one."""
        are_plain = self.batch.clusters is None and self.batch.weights is None
        return self._alike if reads == "actions" and are_plain and not self.batch.blanks else self

    def split_by(self, request: Request) -> "Scored":
        """The same rows, with the request's attribute as their groups."""
        groups = self.batch.attributes[request.grouping.role(request.attribute)]
        rows = Scored(replace(self.batch, groups=groups), self.plan, request)
        rows.labels, rows._forms, rows._known = self.labels, self._forms, self._known
        return rows

    @cached_property
    def _alike(self) -> "Scored":
        batch, models = self.batch, range(len(self.plan.actors))
        actions = {str(k): Categories(self.read("actions", k), self._positions) for k in models}
        keys = {"group": batch.groups, "label": self.label_key, **actions}
        cells = Tally.of(keys, batch.counts).merged()
        outputs = tuple(cells.categories(name) for name in actions)
        groups = batch.groups and cells.categories("group")
        alike = Scored(Batch(outputs, groups=groups, counts=cells.rows), self.plan, self.request)
        alike.labels, alike._alike = cells.column("label"), alike
        alike._forms = {("actions", k): outputs[k].codes for k in models}
        return alike

    @property
    def _positions(self) -> tuple[int, ...]:
        return tuple(range(len(self.class_names)))

    def _read(self, reads: Reads, model: int) -> Any:
        actor, output = self.plan.actors[model], self.batch.outputs[model]
        require(
            not self.request.target.unfit_to_read(reads),
            f"this needs the model's {reads}, but its outputs are {self.request.target.reads}. "
            "Under a shift, declare its size rather than measure it",
        )
        if reads == "actions":
            return self._actions(actor, model)
        if reads == "answers":
            return self._answers(model)
        if reads == "sets" and isinstance(output, Categories):
            return listed_sets(output, self.class_names, actor.scorer.role)
        assert not isinstance(output, Categories)
        if reads == "sets":
            return _by_class(output, actor, len(self._positions))
        if reads == "probabilities":
            return _by_class(_probabilities(output, actor), actor, len(self._positions))
        if reads != "scores":
            return output
        if output.ndim == 2 or actor.scorer.kind in ("probabilities", "logits"):
            # Alone, one column of logits says nothing: the others may be higher.
            chances = self.read("probabilities", model)
            return chances[:, 1] if chances.shape[1:] == (2,) else chances
        return -output if actor.columns == (1, 0) else output

    def _answers(self, model: int) -> Codes:
        target, output = self.request.target, self.batch.outputs[model]
        assert isinstance(target, Abstaining)
        if target.below is None:
            assert isinstance(output, Categories)
            assert target.value is not None
            role = self.plan.actors[model].scorer.role
            return given_answers(output, target.value, self.class_names, role)
        chosen, chance = likeliest(self.read("probabilities", model))
        return np.where(chance >= target.below, chosen, ABSTAINED)

    def _actions(self, actor: Actor, model: int) -> Codes:
        output, role = self.batch.decisions[model] or self.batch.outputs[model], actor.scorer.role
        assert self.plan.classes is not None
        if isinstance(actor.rule, Threshold):
            flagged: Codes = (self.read("scores", model) >= actor.rule.threshold).view(np.uint8)
            return flagged
        if isinstance(actor.rule, LeastCost):
            costs = self.read("probabilities", model) @ self.request.target.possible_losses()
            return np.asarray(costs.argmin(axis=1))
        if isinstance(output, np.ndarray) and output.ndim == 2:
            # A tie goes to the first column, as in NumPy, whichever class is the positive one.
            return np.asarray(np.array(actor.columns)[output.argmax(axis=1)])
        named = output if isinstance(output, Categories) else categories_of(output, role)
        return self.plan.classes.codes_of(named, role)


def _probabilities(output: Floats, actor: Actor) -> Floats:
    role = actor.scorer.role
    if actor.scorer.kind == "logits":
        return np.asarray(expit(output) if output.ndim == 1 else softmax(output, axis=1))
    numbers_of(output, role, -PROBABILITY_ERROR, 1 + PROBABILITY_ERROR, _NOT_A_PROBABILITY)
    chances = output.clip(0, 1)
    if output.ndim == 1:
        return chances
    totals = chances.sum(axis=1)
    cause = "is the sum of the row's probabilities, so they do not add up to 1"
    refuse(abs(totals - 1) > SUM_ERROR, role, totals.__getitem__, cause)
    # What rounding added must not pass for confidence in the true class.
    chances /= np.where(totals > _UNCORRECTED_SUM, totals, 1)[:, None]
    return chances


def _by_class(chances: Floats, actor: Actor, classes: int, *, unseen: float = 0.0) -> Floats:
    """In the order of the classes. A class that the model never saw has no chance."""
    if actor.columns == tuple(range(classes)):
        return chances
    if chances.ndim == 1:
        return 1 - chances
    ordered = np.full((len(chances), classes), unseen, chances.dtype)
    ordered[:, actor.columns] = chances
    return ordered
