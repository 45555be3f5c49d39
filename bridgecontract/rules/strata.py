"""Stored strata, regrouped into the samples that a claim and a shift call for."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from bridgecontract.base.errors import InputError, require
from bridgecontract.bounds.mean.sample import Padding, Remainders, Sample, require_sample
from bridgecontract.bounds.mean.summary import merge
from bridgecontract.bounds.mean.withheld import Side, with_unknown, without_best
from bridgecontract.bounds.shift.confidence_laws import LARGEST_SUPPORT
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.held_out import HeldOutMean, Stratum
from bridgecontract.records.topic import Topic

Key = tuple[str | None, str | None]
"""A group and a class. None stands for every group or every class."""

MAX_CASES = 300
_NOTHING = Stratum(values=(), counts=())


def remainders_of(stratum: Stratum) -> Remainders | None:
    """What rounding added to a stored stratum, if anything."""
    if (stored := stratum.rounding) is None:
        return None
    return Remainders(stored.total, stored.squares, stored.largest, stored.unstated or 0.0)


def sample_of(stratum: Stratum, low: float, high: float, weight_cap: float | None = None) -> Sample:
    """A stored stratum whose values lie in [low, high]. Its weights count only with a cap."""
    values, counts = np.array(stratum.values, np.float64), np.array(stratum.counts, np.int64)
    sample = Sample(values, counts, low, high, remainders=remainders_of(stratum))
    if weight_cap is None:
        return sample
    weights = np.array(stratum.weights or (), np.float64)
    padding = None if stratum.padding is None else Padding(**dict(stratum.padding))
    return replace(sample, weights=weights, weight_cap=weight_cap, padding=padding)


class Strata:
    """The held-out rows of one measurement, checked against the decision's target."""

    def __init__(self, evidence: HeldOutMean, decision: Decision, topic: Topic) -> None:
        self._weight_cap = evidence.weight_cap
        self._unknown, self._strangers = evidence.unknown_rows, evidence.moved_rows()
        del self._strangers[None]
        self._members: dict[Key, list[Stratum]] = defaultdict(list)
        self._samples: dict[tuple[Key, bool], Sample] = {}
        self._rows_by_label: Counter[str | None] = Counter()
        labels = {stratum.label for stratum in evidence.strata} - {None}
        self.bins = labels if evidence.by_score else set()
        unknown = sorted(map(str, labels - self.bins - set(decision.class_names)))
        require(not unknown, f"the labels {unknown[:5]} are not among the decision's classes")
        self.has_labels = bool(labels - self.bins)
        self._outcomes = cache(partial(topic.outcomes, decision))
        if self.bins:
            self._outcomes = cache(lambda _: topic.outcomes(decision, None))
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
        self.rows = evidence.row_count
        groups = (stratum.group for stratum in evidence.strata if stratum.group is not None)
        self.groups = tuple(dict.fromkeys(groups))

    def has_group(self, group: str) -> bool:
        return (group, None) in self._members

    def size(self, group: str) -> int:
        """The number of rows in a group, wherever they are stored."""
        own = sum(each.withheld or each.rows for each in self._members[group, None])
        return own - self._strangers[group]

    def sample(
        self, *, group: str | None = None, label: str | None = None, alone: bool = False
    ) -> Sample:
        """The rows of a group and a class, or of all; none of them if they are not known exactly.

        The rows of other groups count as excluded, unless the group is taken `alone`. To hide a
        small group, its rows may be among another's or left out. `cases` can still use those.
        """
        is_exact = not (self._unknown if group is None else self._strangers[group])
        if is_exact:
            return self.stored((group, label), alone=alone)
        blank = self._as_sample(_NOTHING, label)
        return blank if group is None or alone else replace(blank, excluded=0)

    def stored(self, key: Key, *, alone: bool = False) -> Sample:
        """The rows as they are stored, with any strangers. It serves estimates, and no bound."""
        if (key, alone) not in self._samples:
            self._samples[key, alone] = self._stored(*key, alone=alone)
        return self._samples[key, alone]

    def _stored(self, group: str | None, label: str | None, *, alone: bool) -> Sample:
        sample = self._merged(self._members.get((group, label), []), label)
        if group is None or alone:
            return sample
        if any(each.withheld for each in self._members.get((group, None), [])):
            # No row of a class is known to lie outside the group, since its own may be any.
            return replace(sample, excluded=0)
        return replace(sample, excluded=self._rows_by_label[label] + self._unknown - sample.n)

    def cases(self, keys: Sequence[Key], side: Side, *, alone: bool = False) -> list[list[Sample]]:
        """What the rows of some disjoint parts may be, at their worst for a bound on that side.

        One case has the true sizes and values no better than the true ones, so the worst bound
        over the cases is valid. With nothing hidden there is one case, the rows themselves.
        """
        stored = [self.stored(key, alone=alone) for key in keys]
        if self._unknown and keys[0][0] is None:
            return with_unknown(stored, self._unknown, side)
        mixed = [place for place, (group, _) in enumerate(keys) if self._strangers[group]]
        if not mixed:
            return [stored]
        ways = self._ways_to_be_strangers([keys[place] for place in mixed])
        if not ways:
            return [[self.sample(group=group, label=label, alone=alone) for group, label in keys]]
        cases = [stored.copy() for _ in ways]
        for case, way in zip(cases, ways, strict=True):
            for place, counted in zip(mixed, way, strict=True):
                own = without_best(stored[place], counted, side)
                if own.excluded is not None:
                    gone = self._strangers[keys[place][0]] if alone else 0
                    own = replace(own, excluded=own.excluded + counted - gone)
                case[place] = own
        return cases

    def _ways_to_be_strangers(self, keys: Sequence[Key]) -> list[list[int]]:
        """How many of each part's counted rows may be strangers. Empty past `MAX_CASES`."""
        host = keys[0][0]
        strangers, parts = self._strangers[host], range(len(keys))
        if any(group != host for group, _ in keys) or strangers > MAX_CASES:
            return []
        room = [sum(sum(each.counts) for each in self._members.get(key, [])) for key in keys]
        room.append(sum(each.rows for each in self._members[host, None]) - sum(room))
        places = [place for place, rows in enumerate(room) if rows]
        if math.comb(len(places) + strangers - 1, strangers) > MAX_CASES:
            return []
        ways = map(Counter, itertools.combinations_with_replacement(places, strangers))
        possible = (way for way in ways if all(way[place] <= room[place] for place in way))
        return [[way[place] for place in parts] for way in possible]

    def _merged(self, strata: Sequence[Stratum], label: str | None) -> Sample:
        if len(strata) == 1:
            return self._as_sample(strata[0], label)
        return merge(self._as_sample(stratum, label) for stratum in strata or [_NOTHING])

    def _as_sample(self, stratum: Stratum, label: str | None) -> Sample:
        outcomes = self._outcomes(label)
        support_helps = len(outcomes.support or ()) <= LARGEST_SUPPORT
        return replace(
            sample_of(stratum, outcomes.low, outcomes.high, self._weight_cap),
            support=outcomes.support if support_helps else None,
            excluded=(stratum.excluded or 0) if outcomes.conditional else None,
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
