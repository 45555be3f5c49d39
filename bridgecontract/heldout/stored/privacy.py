"""From summaries of rows to the strata that a contract stores: few cells, and no single row."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.bounds.mean.blur import CROWD, blur_step, blurred
from bridgecontract.bounds.mean.grid import short_step, steps_above
from bridgecontract.bounds.mean.padding import padded, padding_for
from bridgecontract.bounds.mean.sample import Padding, Sample
from bridgecontract.bounds.mean.summary import LEAST_CELLS_PER_WEIGHT, MAX_CELLS, merge
from bridgecontract.records.evidence.held_out import (
    MAX_STORED_VALUES,
    AddedWeight,
    HeldOutMean,
    Rounding,
    Stratum,
)

Key = tuple[str | None, str | None]
"""A group and a class. None stands where the rows are not split that way."""

LEAST_CELLS = 64
"""Fewer cells in a stratum cost tightness, so with many groups the contract grows instead."""
LEAST_WEIGHTED_CELLS = 256
_WEIGHT_STEP = 0.01
"""As a share of the mean weight."""


def stratum_of(sample: Sample) -> Stratum:
    """One summary of all the rows, as a contract stores it."""
    return stored_strata({(None, None): sample})[0]


def stored_strata(samples: Mapping[Key, Sample], *, total_is_known: bool = False) -> list[Stratum]:
    """The strata of one measurement, from the summary of each group and class.

    `Sample.excluded` carries the rows that the metric leaves out, and an empty summary marks an
    empty group. A summary with a `support` is never rounded. Weights are padded in all or in none.
    `total_is_known` says that another measurement shows these same rows, split another way.
    """
    kept, small_groups = _without_small_groups(samples, total_is_known)
    weighted, strata = any(each.weights is not None for each in kept.values()), max(1, len(kept))
    max_cells = _cells_for_each(strata, weighted=weighted)
    needs_padding = weighted and not any(each.padding for each in kept.values())
    parts = _with_few_weights(list(kept.values()), max_cells) if needs_padding else kept.values()

    def hidden(part: Sample) -> Sample:
        fitted = part if part.support else merge([part], max_cells=max_cells)
        on_grid = not np.isin(fitted.values, part.values).all()
        return blurred(fitted, strata=strata, on_grid=on_grid)

    stored = [as_record(hidden(part), key) for key, part in zip(kept, parts, strict=True)]
    order = {group: place for place, (group, _) in enumerate(samples)}
    return sorted([*stored, *small_groups], key=lambda each: order.get(each.group, math.inf))


def weight_steps(strata: int) -> int:
    """How many levels of weight that many strata can store."""
    return _steps_in(_cells_for_each(strata, weighted=True))


def _cells_for_each(strata: int, *, weighted: bool) -> int:
    least = LEAST_WEIGHTED_CELLS if weighted else LEAST_CELLS
    return min(max(least, MAX_CELLS // strata), MAX_STORED_VALUES // strata)


def _steps_in(max_cells: int) -> int:
    return max(1, min(math.isqrt(max_cells) // 2, max_cells // LEAST_CELLS_PER_WEIGHT - 1))


def with_safe_means(evidence: HeldOutMean) -> HeldOutMean:
    """The evidence, less any digits of its observed means that give back what the strata hide."""
    if (observed := evidence.observed) is None or evidence.unknown_rows:
        return evidence.replace(observed=None) if observed else evidence
    unstated = sum(bool(each.rounding and each.rounding.unstated) for each in evidence.strata)
    if not 0 < unstated < CROWD:
        return evidence
    short = {name: float(f"{mean:.3g}") for name, mean in observed if isinstance(mean, float)}
    return evidence.replace(observed=observed.replace(**short))


def with_safe_sums(fillings: Sequence[HeldOutMean]) -> list[HeldOutMean]:
    """Ways to fill in the same rows, less any exact sums whose difference may be a single row's."""
    shared = set.intersection(*(set(each.strata) for each in fillings))

    def vague(stratum: Stratum) -> Stratum:
        if stratum in shared or not (exact := stratum.rounding) or not exact.largest:
            return stratum
        step = exact.largest * max(stratum.weights or [1.0])
        rounding = exact.replace(
            total=exact.total // step * step,
            squares=round_up(exact.squares, 2),
            unstated=round_up(step + (exact.unstated or 0.0), 3),
        )
        return stratum.replace(rounding=rounding)

    return [each.replace(strata=list(map(vague, each.strata))) for each in fillings]


def _without_small_groups(
    samples: Mapping[Key, Sample], total_is_known: bool
) -> tuple[dict[Key, Sample], list[Stratum]]:
    """The summaries once the rows of small groups have moved, and what is kept of those groups.

    The rows go to a pool of no group. A pool that is itself small hides nothing, so it joins the
    largest group. Among weighted rows no stranger is the worst for every limit, so there it is
    left out. A known total would give it back, and then the next smallest group joins the pool.
    Only sizes decide, so all the measurements of a contract agree.
    """
    sizes: Counter[str | None] = Counter()
    for (group, _), sample in samples.items():
        sizes[group] += sample.n + (sample.excluded or 0)
    small = {group: size for group, size in sizes.items() if group is not None and 0 < size < CROWD}
    host, is_stored = None, sum(small.values()) >= CROWD
    if small and not is_stored:
        largest = min(sizes, key=lambda group: (-sizes[group], group))
        if sizes[largest] >= CROWD and all(each.weights is None for each in samples.values()):
            host, is_stored = largest, True
        elif sizes[largest] >= CROWD and total_is_known:
            size, cover = min((size, str(group)) for group, size in sizes.items() if size >= CROWD)
            small[cover], is_stored = size, True
    members: dict[Key, list[Sample]] = defaultdict(list)
    for (group, label), sample in samples.items():
        if is_stored or group not in small:
            members[host if group in small else group, label].append(sample)
    # The order of the classes must not tell which of them a small group brought.
    keys = sorted(members, key=lambda key: key[1] or "") if small else list(members)
    kept = {key: merge(members[key]) if members[key][1:] else members[key][0] for key in keys}
    return kept, [
        Stratum(group=group, values=(), counts=(), withheld=size, stored_with=host)
        for group, size in small.items()
    ]


def _with_few_weights(samples: Sequence[Sample], max_cells: int) -> list[Sample]:
    """Pad the weights of each summary that has too many, or one that few rows share.

    All share a pivot and some levels, so that they can be merged. A summary that fits its cells
    adds fine levels of its own, since few rows cannot take back what coarse ones add.
    """
    whole = merge(samples)
    if whole.weights is None or whole.n == 0:
        return list(samples)
    cap, distinct = whole.weight_cap, np.unique(whole.weights)
    step = short_step(_WEIGHT_STEP * whole.mass / whole.n)
    steps = _steps_in(max_cells)
    crowded = [distinct.size > steps and each.values.size > max_cells for each in samples]
    chosen = padding_for(whole.values, whole.weights, whole.counts, steps=steps, weight_cap=cap)
    if any(crowded) or whole.values.size > MAX_CELLS:
        common = np.minimum(steps_above(np.array(chosen.levels[1:]), step), cap)
    else:
        common = _levels_around(distinct, step, cap)
    lightest = distinct[:1]
    floor = -steps_above(-lightest, min(step, short_step(round_down(float(lightest[0])))))
    common = np.concatenate([floor, common, np.minimum(steps_above(distinct[-1:], step), cap)])
    pivot = steps_above(np.array([chosen.pivot]), blur_step(whole)).clip(whole.low, whole.high)

    def with_levels(sample: Sample, is_crowded: bool) -> Sample:
        assert sample.weights is not None
        own, index = np.unique(sample.weights, return_inverse=True)
        is_rare = np.bincount(index, sample.counts) < CROWD
        is_round = np.minimum(steps_above(own, step), cap) == own
        if not is_crowded and (is_round | ~is_rare).all():
            return sample
        levels = np.union1d(common, [] if is_crowded else _levels_around(own, step, cap))
        padding = Padding(pivot.item(), tuple(levels[levels >= floor].tolist()), 0.0, 0.0)
        return padded(sample, padding)

    return [with_levels(*each) for each in zip(samples, crowded, strict=True)]


def _levels_around(weights: Floats, step: float, cap: float) -> Floats:
    """The multiples of the step on either side of each weight."""
    return np.minimum(np.union1d(steps_above(weights, step), -steps_above(-weights, step)), cap)


def as_record(sample: Sample, key: Key = (None, None)) -> Stratum:
    """A summary that is already `blurred`, with no further change."""
    rounding = padding = None
    if remainders := sample.remainders:
        rounding = Rounding.from_data(
            asdict(remainders) | {"unstated": remainders.unstated or None}
        )
    if added := sample.padding:
        padding = AddedWeight(**asdict(added)).replace(squares=round_up(added.squares, 3))
    return Stratum(
        group=key[0],
        label=key[1],
        values=sample.values.tolist(),
        counts=sample.counts.tolist(),
        weights=None if sample.weights is None else sample.weights.tolist(),
        excluded=sample.excluded or None,
        rounding=rounding,
        padding=padding,
    )
