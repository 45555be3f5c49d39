"""Three bounds on a model's risk, less the least risk in a linear class.

The last two need no bound that is uniform over the class, because the population's best member w*
is one fixed function. Neither asks how the model was fitted.
"""

import math
from dataclasses import dataclass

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
    Checked: n ≥ 1, tolerance ≥ 0, 0 < delta < 1.
    Assumed: n i.i.d. training rows; the class and its features were fixed before them; the model
        is a member, and its plain mean loss on them is within `tolerance` of the class's least.
    """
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


@dataclass(frozen=True, kw_only=True)
class CurvatureSummary:
    """What the curvature rule keeps of n held-out rows. `curvature` derives each number.

    At a distance t from a chosen center, with L = ln(1/delta), the rule's gain function is at most

        gain + gain_per_nat·L/n + (slope + slope_per_nat·L/n)·t − curvature·t·min(t, radius)/2.

    With a `horizon`, that holds only where the model's distance in the bet's norm, which is at most
    gain_per_nat + slope_per_nat·t, is within it.
    """

    n: int
    gain: float
    gain_per_nat: float
    slope: float
    slope_per_nat: float
    curvature: float
    radius: float
    horizon: float | None = None

    def at_center(self, *, delta: float) -> tuple[float, float]:
        """The gain function's height and slope at the center."""
        nats = -math.log(delta) / self.n
        price = self.gain_per_nat * nats
        return pad_up(self.gain + price, scale=price), pad_up(
            self.slope + self.slope_per_nat * nats
        )

    def least_radius(self, *, delta: float) -> float:
        """Past a larger radius the gain function falls, and with a horizon is also below 0."""
        if self.curvature == 0:
            return math.inf
        height, slope = self.at_center(delta=delta)
        to_lose = 0.0 if self.horizon is None else max(height, 0.0)
        return pad_up(
            (slope + math.hypot(slope, math.sqrt(2 * self.curvature * to_lose))) / self.curvature
        )

    def least_horizon(self, *, delta: float) -> float:
        """A horizon must exceed this for the gain function to be below 0 all along it."""
        return pad_up(self.gain_per_nat + self.slope_per_nat * self.least_radius(delta=delta))


def curvature_excess(summary: CurvatureSummary, *, delta: float) -> float:
    """Bound the excess by the peak of the gain function. Infinite if it has none within the radius.

    Claim: with probability at least 1 − delta, the excess is at most the result.
    Source: derived here; the proof is in `bridgecontract.bounds.excess.curvature`.
    Checked: the summary's signs; that the curvature overcomes the slope within the radius; that
        the gain function is below 0 on the horizon, if there is one.
    Assumed: i.i.d. rows within the declared ranges, that played no part in choosing the model or
        the class.
    """
    require_count(n=summary.n)
    require_delta(delta)
    require_non_negative(
        gain_per_nat=summary.gain_per_nat,
        slope=summary.slope,
        slope_per_nat=summary.slope_per_nat,
        curvature=summary.curvature,
        radius=summary.radius,
    )
    require_finite(gain=summary.gain)
    if not summary.least_radius(delta=delta) < summary.radius:
        return math.inf
    if summary.horizon is not None and not summary.least_horizon(delta=delta) < summary.horizon:
        return math.inf
    height, slope = summary.at_center(delta=delta)
    rise = slope * slope / (2 * summary.curvature)
    return max(0.0, pad_up(height + rise, scale=rise))
