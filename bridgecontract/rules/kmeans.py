"""The excess risk of a k-means codebook: through its training inertia, or from held-out rows."""

from dataclasses import replace

import numpy as np

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, round_up, split_delta
from bridgecontract.bounds.kmeans.confidence import subsample_floor
from bridgecontract.bounds.kmeans.deviation import codebook_deviation, codebook_loss_cap
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import BoundedLoss
from bridgecontract.records.classes import Codebooks
from bridgecontract.records.evidence.kmeans import (
    KMEANS_LOSS,
    CodebookDeviation,
    CodebookExcess,
    InertiaFloor,
)
from bridgecontract.rules import derive
from bridgecontract.rules.candidates import declared_class, stored_sample
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Link, Withdrawn

_BETTER_FIT = (
    "Fit again with more starts. Where clusters overlap, part of this is the floor's slack."
)


def kmeans_target(codebooks: Codebooks) -> BoundedLoss:
    """The squared distance to the nearest center, with the range that the ball gives it."""
    cap = round_up(codebook_loss_cap(radius=codebooks.reach), digits=6)
    return BoundedLoss(name=KMEANS_LOSS, low=0, high=cap)


@derive.register
def _inertia_floor(evidence: InertiaFloor, context: Context) -> list[Link]:
    _codebooks(context, "objective-gap", clusters=evidence.clusters)
    require(evidence.floor <= evidence.objective, "the floor is above the objective")
    floor = evidence.floor
    if evidence.subsample_floors:
        drawn = subsample_floor(
            np.array(evidence.subsample_floors),
            delta=context.delta,
            method=evidence.method,
            ceiling=evidence.objective,
        )
        floor = max(floor, drawn)
    return [context.term(max(0.0, pad_up(evidence.objective - floor)), advice=_BETTER_FIT)]


@derive.register
def _codebook_deviation(evidence: CodebookDeviation, context: Context) -> list[Link]:
    codebooks = _codebooks(context, "uniform-deviation")
    deviation = codebook_deviation(
        n=evidence.n, clusters=codebooks.clusters, radius=codebooks.reach, delta=context.delta
    )
    return [context.term(deviation, advice="Use more rows, fewer centers or a smaller ball.")]


@derive.register
def _codebook_excess(evidence: CodebookExcess, context: Context) -> list[Link]:
    radius = _codebooks(context, "regret", clusters=evidence.clusters).radius
    require(evidence.loss_cap >= radius**2, "loss_cap is below the squared radius of the class")
    losses = stored_sample(evidence.losses, context.decision, "risk")
    require(len(evidence.block_floors) <= evidence.losses.rows, "there are more blocks than rows")
    require(
        max(evidence.block_floors) <= pad_up(evidence.loss_cap),
        "a block's floor is above loss_cap: each is a mean per row, and not a sum",
    )
    half = split_delta(context.delta, 2)
    cap, method = min(losses.high, evidence.loss_cap), evidence.method
    risk = sample_upper(replace(losses, high=cap), delta=half, method=method)
    floor = subsample_floor(np.array(evidence.block_floors), delta=half, method=method, ceiling=cap)
    advice = "Measure on more rows, declare a smaller ball, or fit again with more starts."
    return [context.term(max(0.0, pad_up(risk - floor)), advice=advice)]


def _codebooks(context: Context, quantity: str, *, clusters: int | None = None) -> Codebooks:
    """The decision's class, once the span, the target and the class are known to agree."""
    context.expect(quantity=quantity, comparator=BEST_IN_CLASS)
    codebooks, target = declared_class(context, Codebooks), context.decision.target
    low, high = target.loss_range()
    if target.loss != KMEANS_LOSS or low > 0 or high < codebook_loss_cap(radius=codebooks.reach):
        raise Withdrawn(
            "target-mismatch",
            f"The target is {target!r}, which is not the k-means loss on the declared ball.",
            f"Set the target to {kmeans_target(codebooks)!r}.",
        )
    context.expect_plain_unit(KMEANS_LOSS)
    require(
        clusters in (None, codebooks.clusters),
        f"the floor is for {clusters} centers, but the class has {codebooks.clusters}",
    )
    return codebooks
