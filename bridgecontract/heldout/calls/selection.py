"""Choosing a threshold whose limits hold despite the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, finite_floats, refuse_rows
from bridgecontract.base.errors import BridgeError, InputError, require
from bridgecontract.base.progress import working
from bridgecontract.base.rounding import MAX_MAGNITUDE, add_up, confidence_of, delta_of, split_delta
from bridgecontract.bounds.mean.planning import rows_needed
from bridgecontract.bounds.mean.threshold import (
    Limit,
    MonotoneLimit,
    PrecisionLimit,
    Scores,
    cheapest_threshold,
)
from bridgecontract.evaluation.limits import backward_limits, why_backward
from bridgecontract.heldout.batch import Batch
from bridgecontract.heldout.calls.arguments import read_options
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.counting import scored_whole
from bridgecontract.heldout.guards.threshold import ChosenThreshold, fingerprint_of
from bridgecontract.heldout.hedged_outputs import likeliest
from bridgecontract.heldout.readers.arrays import as_array, headings_of
from bridgecontract.heldout.request import LABELS, SCORES, Request, Scorer
from bridgecontract.metrics.catalog import METRICS, RATES
from bridgecontract.metrics.metric import Table as RateTable
from bridgecontract.metrics.targets import (
    Abstaining,
    CostMatrix,
    Costs,
    ErrorRate,
    Queue,
    TabulatedLoss,
)
from bridgecontract.records.claims import Claim
from bridgecontract.records.keywords import Options
from bridgecontract.records.topic import Topic

BinaryTarget = ErrorRate | Costs | Queue | CostMatrix
_OF_ANSWERS: dict[str, RateTable] = {
    "answered": ((0, 1), (0, 1)),
    "answered-error": ((None, 1), (None, 0)),
}
"""Where a right guess stands for a positive row, and answering for flagging."""
_WRONG_ANSWERS, _ABSTENTIONS = ((0.0, 1.0), (0.0, 0.0)), ((1.0, 0.0), (1.0, 0.0))
_LIMITABLE = [
    *("false-negative-rate", "false-positive-rate", "recall", "specificity", "precision"),
    *("flagged", "not-flagged", "missed-positives"),
]


class NoThresholdError(BridgeError):
    """The rows do not show that any threshold meets the limits."""


@dataclass(frozen=True)
class Guarantee:
    """A limit that the threshold meets on the population of the rows."""

    claim: Claim
    observed: float | None
    """The rate on the rows; None if it counts none of them. It is not a bound."""


@dataclass(frozen=True)
class Selection:
    """A chosen threshold. Its guarantees hold together; its costs are observed, not bounded.

    Attributes:
        threshold: Flag a row when its score is at least this. Of equally cheap thresholds it is the
            lowest, and tied scores are never split.
        guarantees: Each limit, with the rate observed. They hold on the population of the rows,
            with no shift.
        confidence: The chance that they all hold.
        target: What was minimized. For abstention, `Abstaining` with the chosen confidence.
        rows: The number of rows.
        flagged: The share of the rows that it flags, or answers.
        cost: The mean target loss on the rows. They chose the threshold, so it is optimistic.
        cost_without_limits: The same for the cheapest threshold of all.
    """

    threshold: ChosenThreshold
    guarantees: tuple[Guarantee, ...]
    confidence: float
    target: BinaryTarget | Abstaining
    rows: int
    flagged: float
    cost: float
    cost_without_limits: float

    @property
    def cost_of_limits(self) -> float:
        """What the limits add to the observed cost."""
        return self.cost - self.cost_without_limits

    def __str__(self) -> str:
        abstains = isinstance(self.target, Abstaining)
        verb, output = ("answer", "confidence") if abstains else ("flag", "score")
        lines = [
            f"{verb.title()} a row when its {output} is at least {self.threshold!r}. "
            f"That {verb}s {self.flagged:.2%} of the {self.rows:,} rows."
        ]
        if self.guarantees:
            lines.append(f"With {self.confidence * 100:.10g}% confidence, on their population:")
        for each in self.guarantees:
            seen = "" if each.observed is None else f" (observed {each.observed:.4g})"
            lines.append(f"  the {_phrase(each.claim)}{seen}")
        if abstains:
            return "\n".join(lines)
        price = (
            f"the limits add {self.cost_of_limits:.4g} to the {self.cost_without_limits:.4g} "
            "of the cheapest threshold"
            if self.cost_of_limits
            else "no threshold is cheaper"
        )
        lines.append(f"The observed {self.target.description} is {self.cost:.4g}; {price}.")
        lines.append("That is not a bound. For one, certify this threshold on other rows.")
        return "\n".join(lines)


@working("Choosing the threshold")
def select_threshold(
    labels: Any,
    scores: Any,
    *,
    target: BinaryTarget | Abstaining | None = None,
    capacity: float | None = None,
    claims: Sequence[Claim] = (),
    confidence: float = 0.95,
    positive: object = None,
    classes: Sequence[object] | None = None,
    counts: Any = None,
    amounts: Any = None,
) -> Selection:
    """Pick the threshold of least target loss among all that provably meet the limits.

    The rows must be independent, and new to the model. The limits share the failure probability
    equally. A rate that moves one way with the threshold takes one Clopper–Pearson test, which
    covers every threshold. Precision takes lower limits only, and is tested at ranks 10% apart,
    which share its part. The search takes at most O(n log n) time.

    With `target=Abstaining()`, the scores are probabilities of two or more classes, and the
    threshold is on the greatest. It answers as many rows as `Claim("answered-error", at_most=...)`
    allows. With only `Claim("answered", at_least=...)`, it gives the fewest wrong answers.

    Args:
        labels: The true class of each row.
        scores: The model's score for the positive class.
        target: What to minimize: `ErrorRate()` by default, `Costs`, `Queue` or a `CostMatrix` of
            two classes.
        capacity: The greatest share of rows flagged. A `Queue` brings its own, and fills it.
        claims: Limits on other rates, such as `Claim("recall", at_least=0.8)`.
        confidence: The chance that all the limits hold together.
        positive: The label that is flagged, as for `certify_predictions`.
        classes: Both classes, if the rows might lack one.
        counts: How many rows each row stands for.
        amounts: What each row's cost is multiplied by, under `Costs(..., max_amount=...)`.

    Raises:
        NoThresholdError: If the limits conflict, or the rows are too few to show one of them.

    Examples:
        >>> import bridgecontract as bc
        >>> labels, scores = [0] * 900 + [1] * 100, [0.1] * 850 + [0.6] * 80 + [0.9] * 70
        >>> bc.select_threshold(labels, scores, capacity=0.1).flagged
        0.07
    """
    target = target or ErrorRate()
    require(
        isinstance(target, BinaryTarget) or target == Abstaining(),
        "target= takes ErrorRate(), Costs(...), Queue(...), a CostMatrix of two classes, or "
        "Abstaining() with no arguments",
    )
    wanted, delta = _claims(target, capacity, claims), delta_of(confidence)
    given = {"positive": positive, "classes": classes, "counts": counts, "amounts": amounts}
    values, is_positive, batch = _rows(labels, scores, read_options(given | {"target": target}))
    repeats = batch.counts
    rows = is_positive.size if repeats is None else int(repeats.sum())
    positives = int(np.count_nonzero(is_positive) if repeats is None else repeats @ is_positive)
    share = split_delta(delta, max(1, len(wanted)))
    limits = [_limit(claim, (rows - positives, positives), share) for claim in wanted]
    costs = target.unit_costs() if isinstance(target, TabulatedLoss) else ((0.0, 1.0), (1.0, 0.0))
    if isinstance(target, Abstaining):
        limits_error = any(claim.metric == "answered-error" for claim in wanted)
        costs = _ABSTENTIONS if limits_error else _WRONG_ANSWERS
    choice = cheapest_threshold(
        values, is_positive, repeats, costs=costs, limits=limits, amounts=batch.amounts
    )
    if choice is None:
        raise NoThresholdError(
            f"no threshold qualifies: on these {rows:,} rows, none shows that the "
            f"{' and the '.join(map(_phrase, wanted))}. "
            "Relax a limit, label more rows or improve the scores"
        )
    threshold = ChosenThreshold(choice.threshold)
    threshold.fingerprint = fingerprint_of(is_positive, values, repeats)
    total, least = choice.cost, choice.least_cost
    if batch.amounts is None:
        total = float((choice.outcomes * costs).sum())
    if isinstance(target, Abstaining):
        target, total, least = Abstaining(below=choice.threshold), choice.outcomes[0, 1], 0.0
    binding = total - least > 1e-12 * rows * max(map(abs, target.loss_range()))
    return Selection(
        threshold=threshold,
        guarantees=tuple(Guarantee(claim, _observed(claim, choice.outcomes)) for claim in wanted),
        confidence=confidence,
        target=target,
        rows=rows,
        flagged=float(choice.outcomes[:, 1].sum()) / rows,
        cost=float(total) / rows,
        cost_without_limits=float(least if binding else total) / rows,
    )


def _rows(labels: Any, scores: Any, options: Options) -> tuple[Scores, Bools, Batch]:
    """What the threshold is on, and the rows that it should pick."""
    # Any threshold would do here: it settles what kind of output and of decision this is.
    if abstains := isinstance(options["target"], Abstaining):
        scorer = Scorer(SCORES, headings=headings_of(scores))
        request = Request(options | {"target": Abstaining(below=1.0)}, (scorer,))
    else:
        request = Request(options, (Scorer(SCORES, 0.0, "scores"),))
    chunk, given = chunk_of({LABELS: labels, SCORES: scores}, request), as_array(scores, SCORES)
    if not abstains:
        values, scored = _scores(given), scored_whole(chunk, request)
        return values, scored.labels == 1, scored.batch
    scored = scored_whole(chunk, request)
    chosen, chances = likeliest(scored.read("probabilities"))
    single = chances.astype(np.float32)
    is_single = given.dtype == np.float32 and (single == chances).all()
    return single if is_single else chances, chosen == scored.labels, scored.batch


def _claims(
    target: BinaryTarget | Abstaining, capacity: float | None, claims: Sequence[Claim]
) -> list[Claim]:
    require(
        isinstance(claims, Sequence) and all(isinstance(claim, Claim) for claim in claims),
        "claims= takes a list of Claim",
    )
    if isinstance(target, Abstaining):
        ways = ("answered-error", "at_most"), ("answered", "at_least")
        require(
            claims
            and capacity is None
            and all(
                c.limit is not None
                and any(
                    c == Claim.from_data({"metric": name, side: c.limit}) for name, side in ways
                )
                for c in claims
            ),
            'to choose when to abstain, give Claim("answered-error", at_most=...), '
            'Claim("answered", at_least=...) or both, and no other limit',
        )
        return list(dict.fromkeys(claims))
    capacities = [target.capacity] if isinstance(target, Queue) else []
    if capacity is not None:
        require(0 < capacity <= 1, f"capacity is a share of the rows, as 0.02, got {capacity}")
        capacities.append(float(capacity))
    for claim in claims:
        require(
            claim.metric in _LIMITABLE
            and claim.topic == Topic(claim.metric)
            and claim.limit is not None
            and not claim.groups
            and (claim.metric, claim.side) != ("precision", "upper"),
            f"{claim!r} cannot guide the choice. Give a limit, for all rows, on one of "
            f"{_LIMITABLE} (for precision, a lower one), and certify the rest on other rows",
        )
    load = [Claim("flagged", at_most=min(capacities))] if capacities else []
    for claim in (claims[position] for position in backward_limits(claims)):
        raise InputError(f"the claim on {claim.metric}: {' '.join(why_backward(claim))}")
    return list(dict.fromkeys([*load, *claims]))


def _scores(given: Any) -> Scores:
    require(given.ndim == 1, "scores must be one column: the score of the positive class")
    values = finite_floats(given, "scores")
    too_large = (values <= -MAX_MAGNITUDE) | (values >= MAX_MAGNITUDE)
    refuse_rows(too_large, values, "scores", f"is beyond ±{MAX_MAGNITUDE:g}: rescale the scores")
    return given if given.dtype in (np.float16, np.float32) else values


def _limit(claim: Claim, class_rows: tuple[int, int], delta: float) -> Limit:
    if claim.limit is None:
        raise InputError(f"{claim!r} needs a limit")
    if claim.metric == "precision":
        return PrecisionLimit(claim.limit, delta)
    if claim.metric == "answered-error":
        return PrecisionLimit(add_up(1.0, -claim.limit), delta, is_even=True)
    table, at_least = _table(claim), claim.side == "lower"
    counted = int(~np.isnan(table[:, 0]) @ np.array(class_rows))
    event = np.nan_to_num(1 - table if at_least else table).tolist()
    most = 1 - claim.limit if at_least else claim.limit
    limit = MonotoneLimit.of(event, n=counted, limit=most, delta=delta)
    if limit.allowed < 0:
        least = rows_needed(0, limit=most, confidence=confidence_of(delta)).rows
        remedy = "Relax the limit" if least is None else f"It takes at least {least:,}"
        raise NoThresholdError(
            f"no threshold qualifies: {counted:,} rows count toward it, too few to show that the "
            f"{_phrase(claim)}. {remedy}"
        )
    return limit


def _table(claim: Claim) -> Floats:
    return np.array(_OF_ANSWERS.get(claim.metric) or RATES[claim.metric].table, dtype=np.float64)


def _observed(claim: Claim, outcomes: Floats) -> float | None:
    table = _table(claim)
    counted = float(outcomes[~np.isnan(table)].sum())
    return float(np.nansum(table * outcomes)) / counted if counted else None


def _phrase(claim: Claim) -> str:
    relation = "at most" if claim.side == "upper" else "at least"
    return f"{METRICS[claim.metric].noun} is {relation} {claim.limit!r}"
