"""One claim's exact value on each new row or cluster, for a monitor to bet on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.heldout import counting
from bridgecontract.heldout.census import Census, CensusTaker
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.guards.clusters import cluster_clauses
from bridgecontract.heldout.guards.ids import IdGuard
from bridgecontract.heldout.keys import identities
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.shards import CLUSTER
from bridgecontract.heldout.source import Source
from bridgecontract.heldout.tally import Tally
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision, Threshold


class Units(NamedTuple):
    """The sampling units that a claim counts. None of their values is rounded."""

    values: Floats
    counts: Ints
    weights: Floats


def units_of(source: Source, request: Request, claim: Claim, decision: Decision) -> Units:
    """Read some rows under the checks of held-out ones, and as the decision reads them."""
    metric, ids = claim.topic.metric, IdGuard()
    assert isinstance(metric, Mean)
    counter = _Values(metric, claim.groups)

    def read() -> Census:
        census = Census(counting.count(source, request, [CensusTaker(), ids, counter]))
        ids.found(census.counted)
        return census

    census: Census = counting.locating(source, request, read)
    ours, theirs = census.decision.action, decision.action
    require(
        metric.reads(decision.target) != "actions"
        or ours == theirs
        or (isinstance(ours, Threshold) and isinstance(theirs, Threshold)),
        f"the contract's decision is {theirs.kind}, but these outputs would be read as "
        f"{ours.kind}. Pass them in the form that was certified, such as the predicted classes",
    )
    cells = census.counted[counter]
    if census.clusters is None:
        return Units(cells.column("value"), cells.rows, cells.column("weight"))
    cluster_clauses(census)
    cells = cells.whole()
    cells = cells.where(cells.sums["weight"] > 0)
    weights, outcomes = cells.sums["weight"], metric.outcomes(decision)
    means = np.clip(cells.sums["total"] / weights, outcomes.low, outcomes.high)
    ones = np.ones(len(means), np.int64)
    return Units(means, ones, weights if census.row_cap else weights / cells.rows)


@dataclass(frozen=True)
class _Values:
    metric: Mean
    groups: tuple[str, ...]

    def count(self, rows: Scored) -> Parts:
        batch, values = rows.batch, self.metric.values(rows, rows.request.target)
        counted = ~np.isnan(values)
        if self.groups:
            assert batch.groups is not None
            counted &= np.isin(batch.groups.names, self.groups)[batch.groups.codes]
        weights = np.ones(len(values)) if batch.weights is None else batch.weights
        if batch.clusters is None:
            cells = Tally.of({"value": values, "weight": weights}, batch.counts)
            return {self: cells.where(counted)}
        weights = weights * counted * (1 if batch.counts is None else batch.counts)
        sums = {"weight": weights, "total": weights * np.nan_to_num(values)}
        return {self: Tally.of({CLUSTER: identities(batch.clusters)}, batch.counts, sums=sums)}
