"""The bins of the model's score, whose mix may change in deployment."""

from itertools import pairwise

import numpy as np

from bridgecontract.heldout.columns import Categories
from bridgecontract.heldout.plan import Plan
from bridgecontract.heldout.request import Request
from bridgecontract.heldout.scored import Scored
from bridgecontract.metrics.targets import RangedLoss
from bridgecontract.records.decision import Threshold
from bridgecontract.records.evidence.shift import ScoreMix

DEFAULT_BINS = 10


def bin_names(request: Request, plan: Plan) -> tuple[str, ...]:
    """They spell out the edges, so that bins of one name are the same bin."""
    edges = list(map(repr, _edges(request, plan)))
    inner = (f"{start} to {end}" for start, end in pairwise(edges))
    return f"below {edges[0]}", *inner, f"from {edges[-1]}"


def bins_of(rows: Scored) -> Categories:
    """The bin of each row. A score on an edge is in the higher bin, as one on a threshold is."""
    assert rows.request.binned is not None
    scores = rows.read(rows.request.binned)
    scores = scores.max(axis=1) if scores.ndim == 2 and scores.shape[1] > 2 else scores
    codes = np.searchsorted(
        _edges(rows.request, rows.plan), scores[:, 1] if scores.ndim == 2 else scores, "right"
    )
    return Categories(codes, tuple(range(len(bin_names(rows.request, rows.plan)))))


def _edges(request: Request, plan: Plan) -> list[float]:
    shift, target, rule = request.options["shift"], request.target, plan.actors[0].rule
    assert isinstance(shift, ScoreMix)
    low, high = (target.low, target.high) if isinstance(target, RangedLoss) else (0, 1)
    even = np.linspace(low, high, (shift.bins or DEFAULT_BINS) + 1)[1:-1]
    edges = shift.edges or [float(f"{edge:.6g}") for edge in even]
    return sorted(map(float, {*edges, *([rule.threshold] if isinstance(rule, Threshold) else [])}))
