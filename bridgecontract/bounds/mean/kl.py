"""The Bernoulli relative entropy, and the bounds on a mean that invert it."""

import math

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up, require_delta
from bridgecontract.bounds.roots import last_safe


def kl_divergence(p: float, q: float) -> float:
    """kl(p‖q) between two Bernoulli laws, in nats."""
    require(0 <= p <= 1 and 0 <= q <= 1, f"need two probabilities, got {p=}, {q=}")
    return max(0.0, _term(p, q, p - q) + _term(1 - p, 1 - q, q - p))


def kl_upper(mean: float, *, n: float, delta: float) -> float:
    """Bound the expectation of a value in [0, 1] from its sample mean alone.

    Claim: with probability at least 1 - delta, the expectation is at most the result.
    Source: Hoeffding's inequality in its relative-entropy form, solved for the expectation.
    Checked: 0 <= mean <= 1, n >= 0, 0 < delta < 1.
    Assumed: n independent rows with values in [0, 1].
    """
    radius = _radius(mean, n, delta)
    root = last_safe(lambda q: kl_divergence(mean, q) > radius, safe=1.0, unsafe=mean)
    return min(1.0, pad_up(root))


def kl_lower(mean: float, *, n: float, delta: float) -> float:
    """The lower counterpart of `kl_upper`, with the same source and clauses."""
    radius = _radius(mean, n, delta)
    return pad_down(last_safe(lambda q: kl_divergence(mean, q) > radius, safe=0.0, unsafe=mean))


def kl_ball_upper(center: float, *, radius: float) -> float:
    """The largest p with kl(p‖center) <= radius, rounded up."""
    require(0 <= center <= 1, f"need a probability, got {center=}")
    require(radius >= 0, f"need a radius of at least 0, got {radius=}")
    if center == 0 or radius == 0:
        return float(center)
    padded = pad_up(radius)
    root = last_safe(lambda p: kl_divergence(p, center) > padded, safe=1.0, unsafe=center)
    return min(1.0, pad_up(root))


def _radius(mean: float, n: float, delta: float) -> float:
    require(0 <= mean <= 1, f"need a mean between 0 and 1, got {mean=}")
    require(0 <= n < math.inf, f"need a count of rows, got {n=}")
    require_delta(delta)
    return pad_up(-math.log(delta) / n) if n else math.inf


def _term(p: float, q: float, difference: float) -> float:
    """p·ln(p/q). The difference p - q is passed in, since 1 - p and 1 - q have lost its digits."""
    if p == 0:
        return 0.0
    if q == 0:
        return math.inf
    if abs(difference) < q / 2:
        return p * math.log1p(difference / q)
    ratio = p / q
    return p * (math.log(ratio) if ratio < math.inf else math.log(p) - math.log(q))
