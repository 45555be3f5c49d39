"""Bounds on a model's risk, less the least risk in a linear class, from a few stored numbers.

Only the textbook rule needs a bound that is uniform over the class. The others use that the
population's best member w* is one fixed function, and do not ask how the model was fitted.
"""

import math

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta, round_down, split_delta
from bridgecontract.bounds.arguments import require_count, require_finite, require_non_negative
from bridgecontract.bounds.erm.deviation import linear_class_deviation
from bridgecontract.bounds.erm.tolerance import erm_excess
from bridgecontract.bounds.excess.limits import ClassLimits
from bridgecontract.bounds.mean.confidence import sample_upper
from bridgecontract.bounds.mean.kl import kl_lower
from bridgecontract.bounds.mean.sample import Method, Sample


def share_of(delta: float, share: float) -> float:
    """One rule's part of a failure probability that several rules divide."""
    return round_down(delta * share, digits=10)


def textbook_excess(limits: ClassLimits, *, n: int, tolerance: float, delta: float) -> float:
    """Bound the excess by twice the deviation over the class, plus the training gap.

    Claim: with probability at least 1 − delta, the excess is at most the result.
    Source: `erm_excess` with `linear_class_deviation`.
    Checked: the loss has one score; n ≥ 1, tolerance ≥ 0, 0 < delta < 1.
    Assumed: n i.i.d. training rows; the class and its features were fixed before them; the model
        is a member, and its plain mean loss on them is within `tolerance` of the class's least.
    """
    require(limits.classes is None, "the textbook rule is for losses of one score")
    deviation = linear_class_deviation(
        n=n,
        weight_norm=limits.weight_norm,
        input_norm=limits.largest_input,
        lipschitz=limits.largest_slope(),
        loss_width=limits.largest_loss(),
        delta=delta,
        monotone=limits.loss_name != "squared",
    )
    return erm_excess(deviation=deviation, tolerance=tolerance)


def floor_excess(
    losses: Sample, *, floor: float, largest_loss: float, delta: float, method: Method = "gaffke"
) -> float:
    """Bound the excess from the model's held-out losses and a floor under the class's on them.

    Claim: with probability at least 1 − delta, the excess is at most the result.
    Source: derived here. Half of delta bounds the model's risk from above. The sample risk of w* is
        at least the floor, and the kl lower bound rises with the sample mean, so the other half
        bounds the risk of w* from below.
    Checked: 0 ≤ floor ≤ largest_loss, 0 < delta < 1.
    Assumed: i.i.d. rows that played no part in choosing the model or the class; no member's mean
        loss on them is below `floor`; every member's loss lies in [0, largest_loss].
    """
    require(0 <= floor <= largest_loss, f"need a floor from 0 to {largest_loss}, got {floor}")
    share = split_delta(delta, 2)
    risk = sample_upper(losses, delta=share, method=method)
    least = kl_lower(floor / largest_loss, n=int(losses.counts.sum()), delta=share)
    return max(0.0, pad_up(risk - pad_down(least * largest_loss), scale=risk))


def parabola_excess(
    *,
    n: int,
    gain: float,
    gain_per_nat: float,
    slope: float,
    slope_per_nat: float,
    curvature: float,
    radius: float,
    horizon: float | None,
    delta: float,
) -> float:
    """Bound the excess by the peak of a stored parabola. Infinite if it has none within the radius.

    Claim: with probability at least 1 − delta, the excess is at most the result.
    Source: derived here, from the bet of `curvature`. With L = ln(1/delta), and t the distance
        from a center to w*, the stored numbers put that bet at or below
            gain + gain_per_nat·L/n + (slope + slope_per_nat·L/n)·t − curvature·t·min(t, radius)/2.
        With a horizon, they do so only where gain_per_nat + slope_per_nat·t, which bounds the
        bet's norm, is within it. A bet that is below 0 there stays below 0 further out.
    Checked: the signs; that the parabola turns within the radius, and is below 0 on the horizon.
    Assumed: i.i.d. rows within the declared ranges, that played no part in choosing the model or
        the class.
    """
    require_count(n=n)
    require_delta(delta)
    require_non_negative(gain_per_nat=gain_per_nat, slope=slope, slope_per_nat=slope_per_nat)
    require_non_negative(curvature=curvature, radius=radius)
    require_finite(gain=gain)
    if curvature == 0:
        return math.inf
    nats = -math.log(delta) / n
    height = pad_up(gain + gain_per_nat * nats, scale=gain_per_nat * nats)
    slope = pad_up(slope + slope_per_nat * nats)
    to_lose = 0.0 if horizon is None else max(height, 0.0)
    needed = pad_up((slope + math.hypot(slope, math.sqrt(2 * curvature * to_lose))) / curvature)
    seen = horizon is None or pad_up(gain_per_nat + slope_per_nat * needed) < horizon
    if not (needed < radius and seen):
        return math.inf
    rise = slope * slope / (2 * curvature)
    return max(0.0, pad_up(height + rise, scale=rise))
