"""Finite populations of held-out rows, with the true value of every claim about them."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import bridgecontract as bc
from benchmarks.audit.cases import Enumerated, Sampled, Trial, unless
from benchmarks.audit.faults import sign_of
from benchmarks.audit.worst_case import worst_ratio

SAMPLED_DELTA = 0.2
"""Trials ask for 80% confidence: a doubled miss rate shows in a fifth of the trials of 95%."""


@dataclass(frozen=True, eq=False)
class Population:
    """Kinds of rows, or kinds of clusters of rows, with their shares."""

    masses: np.ndarray
    """The share of each kind. A row for each population, where several have the same kinds."""
    outputs: np.ndarray
    """The model's decision, prediction or probability; with no labels, its loss."""
    labels: np.ndarray | None = None
    rival: np.ndarray | None = None
    groups: np.ndarray | None = None
    clusters: np.ndarray | None = None
    """The kind of cluster that each row belongs to."""


def loss_of(target, labels, outputs) -> np.ndarray:
    """The loss on each row, as the manual defines it."""
    match target:
        case _ if labels is None:
            return outputs
        case None:
            return 1.0 * (labels != outputs)
        case bc.Costs(false_positive=alarm, false_negative=miss):
            return alarm * (outputs > labels) + miss * (outputs < labels)
        case bc.Queue():
            return 1.0 * (outputs < labels)
        case bc.CostMatrix():
            return np.array(target.true_by_predicted)[labels, outputs]
        case bc.AbsoluteError():
            return np.abs(labels - outputs)
        case bc.SquaredError():
            return (labels - outputs) ** 2
        case bc.Pinball(quantile=level):
            return np.maximum(level * (labels - outputs), (level - 1) * (labels - outputs))
    truthful = np.clip(np.where(labels, outputs, 1 - outputs), target.clip, 1 - target.clip)
    return -np.log(truthful) if isinstance(target, bc.LogLoss) else (1 - truthful) ** 2


RATES = {
    "error-rate": lambda positive, flagged: (positive != flagged, True),
    "false-negative-rate": lambda positive, flagged: (~flagged, positive),
    "false-positive-rate": lambda positive, flagged: (flagged, ~positive),
    "recall": lambda positive, flagged: (flagged, positive),
    "specificity": lambda positive, flagged: (~flagged, ~positive),
    "precision": lambda positive, flagged: (positive, flagged),
    "flagged": lambda positive, flagged: (flagged, True),
    "missed-positives": lambda positive, flagged: (positive & ~flagged, True),
}
"""A rate that is listed here is audited from both sides under every kind of shift."""


def rate_of(metric: str, labels, flags) -> tuple[np.ndarray, np.ndarray]:
    """Where a rate's event occurs, and which rows it counts."""
    return np.broadcast_arrays(*RATES[metric](labels == 1, flags == 1))


@dataclass(frozen=True, eq=False)
class Study:
    """One call on samples of one population. Rows reach it sorted by kind, or as counts."""

    population: Population
    options: dict[str, Any]
    as_counts: bool = False
    _truths: dict[Any, np.ndarray] = field(default_factory=dict)

    @property
    def masses(self) -> np.ndarray:
        return np.atleast_2d(self.population.masses)

    def enumerated(self, name: str, judge=None, **size) -> Enumerated:
        """A case over every sample. The judge is `bounds` unless another is given."""

        def trial(counts):
            return (judge or Study.bounds)(self, self.certify(counts))

        return Enumerated(name, trial, self.masses, **size)

    def sampled(self, name: str, judge=None, *, n: int, **size) -> Sampled:
        def trial(rng):
            counts = rng.multinomial(n, self.masses[0])
            return (judge or Study.bounds)(self, self.certify(counts, 1 - SAMPLED_DELTA))

        return Sampled(f"{name}, n = {n:,}", trial, delta=SAMPLED_DELTA, **size)

    def certify(self, counts: np.ndarray, confidence: float = 0.95) -> bc.Contract:
        kinds, options = self.population, self.options | {"confidence": confidence}
        rows = np.repeat(np.arange(len(counts)), counts)
        if kinds.clusters is not None:
            options["clusters"], rows = np.nonzero(rows[:, None] == kinds.clusters)
        elif self.as_counts:
            rows, options["counts"] = np.flatnonzero(counts), counts[counts > 0]
        if kinds.groups is not None:
            options |= {"groups": kinds.groups[rows], "group_names": np.unique(kinds.groups)}
        if kinds.rival is not None and compares(options):
            options["comparator"] = kinds.rival[rows]
        if kinds.labels is None:
            return bc.certify_losses(kinds.outputs[rows], **options)
        if kinds.labels.dtype.kind == "i":
            options["classes"] = list(range(kinds.labels.max() + 1))
        return bc.certify_predictions(kinds.labels[rows], kinds.outputs[rows], **options)

    def truth(self, claim: bc.Claim, shift=None) -> np.ndarray:
        """The worst value in each population, negated for a claim that is bounded from below."""
        shift = shift or self.options.get("shift")
        key = claim, repr(shift)
        if key not in self._truths:
            by_group = [self._worst(claim, group, shift) for group in claim.groups or [None]]
            self._truths[key] = np.max(by_group, axis=0)
        return self._truths[key]

    def bounds(self, contract: bc.Contract) -> Trial:
        """The bounds hold together; under all-must-pass, one at a time."""
        result = contract.evaluate()
        margins = [sign_of(c.claim) * c.bound - self.truth(c.claim) for c in result.claims]
        separate = contract.testing == "all-must-pass"
        names = [f"{c.side} {c.metric}" for c in contract.claims] if separate else ()
        return Trial.of(result, np.transpose(margins), names)

    def passes(self, contract: bc.Contract) -> Trial:
        """A contract that passes meets every limit."""
        result = contract.evaluate()
        room = np.min([sign_of(c) * c.limit - self.truth(c) for c in contract.claims], axis=0)
        return Trial.of(result, np.where(result.passed & (room < 0), -np.inf, np.inf)[:, None])

    def refutations(self, contract: bc.Contract) -> Trial:
        """The bound from the other side holds, and a refuted limit is truly broken."""
        result, margins = contract.evaluate(), []
        for each in result.claims:
            sign, truth = sign_of(each.claim), self.truth(each.claim)
            beyond = -math.inf if each.opposite_bound is None else sign * each.opposite_bound
            if each.status == "refuted":
                beyond = max(beyond, sign * each.claim.limit)
            margins.append(truth - beyond)
        return Trial.of(result, np.transpose(margins))

    def largest_shifts(self, contract: bc.Contract) -> Trial:
        """The limit holds under the largest shift of each kind."""
        claim, shifts = contract.claims[0], contract.largest_shift()
        silent = np.full(len(self.masses), unless(False))
        margins = [
            silent if shift is None else sign_of(claim) * claim.limit - self.truth(claim, shift)
            for shift in shifts.values()
        ]
        return Trial(np.transpose(margins), names=list(shifts))

    def _worst(self, claim: bc.Claim, group: str | None, shift) -> np.ndarray:
        kinds, masses = self.population, self.masses
        values, counted = self._on_each_row(claim.metric)
        if group is not None:
            counted = counted & (kinds.groups == group)
        kind = np.arange(len(values)) if kinds.clusters is None else kinds.clusters
        sizes = np.bincount(kind)
        totals = np.bincount(kind, sign_of(claim) * values * counted) / sizes
        weights = np.bincount(kind, counted) / sizes
        strata = kinds.labels if isinstance(shift, bc.LabelShift) else kinds.groups
        if isinstance(shift, bc.LabelShift | bc.SubgroupMix):
            strata = strata[np.unique(kind, return_index=True)[1]]
            if self.options.get("weight_by") == "row":
                masses = masses * sizes
        elif self.options.get("weight_by") == "row":
            totals, weights = totals * sizes, weights * sizes
        return worst_ratio(totals, weights, masses, shift, strata)

    def _on_each_row(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        kinds, target = self.population, self.options.get("target")
        if metric not in ("risk", "regret"):
            return rate_of(metric, kinds.labels, kinds.outputs)
        losses = loss_of(target, kinds.labels, kinds.outputs)
        if metric == "regret":
            losses = losses - loss_of(target, kinds.labels, kinds.rival)
        return losses, np.ones(len(losses), bool)


def spread_masses(kinds: int, populations: int = 400) -> np.ndarray:
    """Many populations over a few kinds of row, from even ones to those with very rare kinds."""
    rng = np.random.default_rng(0)
    concentrations = np.geomspace(0.3, 5, populations)[:, None]
    masses = rng.gamma(concentrations, size=(populations, kinds)) + 1e-4
    return masses / masses.sum(axis=1, keepdims=True)


def compares(options: dict) -> bool:
    """Whether some claim would use a comparator."""
    claims = options.get("claims")
    return not claims or "limit" in options or any(claim.comparator for claim in claims)


def coins(most: float = 1.0) -> Population:
    """A loss of 0 or 1, at 1,000 rates up to the given one."""
    rates = np.linspace(0, most, 1002)[1:-1]
    return Population(np.column_stack([1 - rates, rates]), np.array([0.0, 1.0]))


def evenly(outputs: np.ndarray, **columns: np.ndarray) -> Population:
    """A table whose rows are equally likely."""
    return Population(np.full(len(outputs), 1 / len(outputs)), outputs, **columns)
