"""A metric that is the plain average of some strata's means, as balanced accuracy is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import negated
from bridgecontract.bounds.strata.betting import suits_betting
from bridgecontract.bounds.strata.linear import linear_upper
from bridgecontract.rules.figures import Figure

MOST_GROUPS = 6
"""With more, bounding every pair on its own takes too long."""


@dataclass(frozen=True)
class Average(Figure):
    """A figure that keeps its strata. Their rows are unweighted and independent."""

    strata: Sequence[Sample]

    def negated(self) -> "Average":
        turned = super().negated()
        return Average(turned.estimate, turned.lower, turned.upper, list(map(negated, self.strata)))


def pooled_groups(figures: Sequence[Figure]) -> list[Sequence[Sample]] | None:
    """Each group's strata, if their kind and sizes suit `widest_gap`."""
    groups = [figure.strata for figure in figures if isinstance(figure, Average)]
    is_suited = len(groups) == len(figures) <= MOST_GROUPS and all(
        suits_betting([*first, *second]) for first, second in permutations(groups, 2)
    )
    return groups if is_suited else None


def widest_gap(groups: Sequence[Sequence[Sample]], *, delta: float) -> float:
    """Bound from above the greatest average minus the least, over groups of as many strata each.

    The population fixes which two groups those are, so each pair takes the whole of delta.
    """
    size = len(groups[0])
    signs = [1.0] * size + [-1.0] * size
    pairs = permutations(groups, 2)
    return pad_up(max(linear_upper([*a, *b], signs, delta=delta) for a, b in pairs) / size)
