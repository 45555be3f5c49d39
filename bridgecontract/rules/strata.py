"""Stored strata, regrouped into the samples that a claim and a shift call for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from bridgecontract.base.errors import InputError, require
from bridgecontract.bounds.mean.sample import Padding, Remainders, Sample, require_sample
from bridgecontract.bounds.mean.summary import merge
from bridgecontract.bounds.shift.confidence_laws import LARGEST_SUPPORT
from bridgecontract.metrics.catalog import outcomes_of
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean, Stratum


class Strata:
    """The held-out rows of one measurement, checked against the decision's target."""

    def __init__(self, evidence: HeldOutMean, decision: Decision, metric: str) -> None:
        self._weight_cap = evidence.weight_cap
        # In these two, None stands for every group or every label.
        self._members: dict[tuple[str | None, str | None], list[Stratum]] = defaultdict(list)
        self._rows_by_label: Counter[str | None] = Counter()
        labels = {stratum.label for stratum in evidence.strata} - {None}
        unknown = sorted(map(str, labels - set(decision.class_names)))
        require(not unknown, f"the labels {unknown[:5]} are not among the decision's classes")
        self.has_labels = bool(labels)
        self._outcomes = cache(partial(outcomes_of, decision, metric))
        if evidence.clustered or evidence.weight_cap:
            require(not labels, "a cluster has no single class, so its strata take no label")
            averaged = replace(self._outcomes(None), support=None)
            self._outcomes = cache(lambda _: averaged)
        for stratum in evidence.strata:
            self._check(stratum)
            for label in {None, stratum.label}:
                self._rows_by_label[label] += stratum.rows
                for group in {None, stratum.group}:
                    self._members[group, label].append(stratum)
        groups = (stratum.group for stratum in evidence.strata if stratum.group is not None)
        self.groups = tuple(dict.fromkeys(groups))

    def has_group(self, group: str) -> bool:
        return (group, None) in self._members

    def sample(
        self, *, group: str | None = None, label: str | None = None, alone: bool = False
    ) -> Sample:
        """The rows of a group and a class, or of all.

        The rows of other groups count as excluded, unless the group is taken `alone`.
        """
        if group is None and label is None:
            return self._whole
        sample = self._merged(self._members.get((group, label), []), label)
        if group is None or alone:
            return sample
        return replace(sample, excluded=self._rows_by_label[label] - sample.n)

    @cached_property
    def _whole(self) -> Sample:
        return self._merged(self._members[None, None], None)

    def _merged(self, strata: Sequence[Stratum], label: str | None) -> Sample:
        if len(strata) == 1:
            return self._as_sample(strata[0], label)
        nothing = Stratum(values=(), counts=())
        return merge(self._as_sample(stratum, label) for stratum in strata or [nothing])

    def _as_sample(self, stratum: Stratum, label: str | None) -> Sample:
        outcomes, rounding = self._outcomes(label), stratum.rounding
        support_helps = len(outcomes.support or ()) <= LARGEST_SUPPORT
        return Sample(
            values=np.array(stratum.values, dtype=np.float64),
            counts=np.array(stratum.counts, dtype=np.int64),
            low=outcomes.low,
            high=outcomes.high,
            support=outcomes.support if support_helps else None,
            excluded=(stratum.excluded or 0) if outcomes.conditional else None,
            remainders=None if rounding is None else Remainders(**dict(rounding)),
            weights=np.array(stratum.weights or (), dtype=np.float64) if self._weight_cap else None,
            weight_cap=self._weight_cap or 1.0,
            padding=None if stratum.padding is None else Padding(**dict(stratum.padding)),
        )

    def _check(self, stratum: Stratum) -> None:
        outcomes = self._outcomes(stratum.label)
        require(
            outcomes.conditional or not stratum.excluded,
            "rows are marked as excluded, but this metric counts every row",
        )
        if outcomes.support is None:
            require_sample(self._as_sample(stratum, stratum.label))
            return
        require(stratum.rounding is None, "the target's few values are never rounded")
        if impossible := sorted(set(stratum.values) - outcomes.allowed):
            raise InputError(
                f"the values {impossible[:5]} cannot occur under the decision's target, "
                f"which allows {list(outcomes.support[:10])}"
            )
