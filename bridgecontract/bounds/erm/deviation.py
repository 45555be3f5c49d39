"""Bounds on the largest gap, in either direction, between sample risk and population risk.

Each assumes i.i.d. rows and a class fixed before the rows are seen. `loss_width` is the length of
an interval that holds one member's loss on every possible row, so no gap exceeds it.
"""

import math

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up, require_delta
from bridgecontract.bounds.arguments import require_count, require_non_negative, require_positive

_GHOST_RATIOS = sorted({round(2 ** (step / 4)) for step in range(33)})


def finite_class_deviation(*, n: int, class_size: int, loss_width: float, delta: float) -> float:
    """Bound the deviation over a finite class.

    Args:
        n: The number of rows.
        class_size: The number of models.
        loss_width: The greatest possible loss on a row, minus the least.
        delta: The failure probability.

    Claim: with probability at least 1 − delta, every member's gap is at most the result.
    Source: Hoeffding's inequality, with a union bound over members and both tails.
    Checked: n ≥ 1, class_size ≥ 1, 0 < loss_width < ∞, 0 < delta < 1.
    Assumed: i.i.d. rows; the class and the loss width are fixed in advance.
    """
    require_count(class_size=class_size)
    return _hoeffding(n=n, log_members=math.log(class_size), loss_width=loss_width, delta=delta)


def countable_class_deviation(*, n: int, weight: float, loss_width: float, delta: float) -> float:
    """Bound the deviation of one member of a countable class, given its weight.

    Args:
        n: The number of rows.
        weight: The member's share of `delta`.
        loss_width: The greatest possible loss on a row, minus the least.
        delta: The failure probability.

    Claim: with probability at least 1 − delta, every member's gap is at most its own result.
    Source: Hoeffding's inequality, with the share weight·delta for each member.
    Checked: 0 < weight ≤ 1, and the clauses of `finite_class_deviation`.
    Assumed: i.i.d. rows; the weights are fixed in advance and add up to at most 1.
    """
    require(0 < weight <= 1, f"weight must be above 0 and at most 1, got {weight}")
    return _hoeffding(n=n, log_members=-math.log(weight), loss_width=loss_width, delta=delta)


def vc_deviation(*, n: int, vc_dimension: int, loss_width: float, delta: float) -> float:
    """Bound the deviation over a class of binary decisions, for error rate or any costs.

    Args:
        n: The number of rows.
        vc_dimension: The VC dimension of the class.
        loss_width: The greatest possible loss on a row, minus the least.
        delta: The failure probability.

    Claim: with probability at least 1 − delta, every member's gap is at most the result.
    Source: derived here. Draw m ghost rows and let N = n + m. By Jensen's inequality, the moment
        generating function of the largest gap is at most that of the largest difference between
        the two samples. Given the N rows, the class makes at most C(N + d, d) patterns of
        decisions (Sauer's lemma), and the first sample is drawn without replacement. For one
        pattern the difference is N/n times a martingale whose k-th step spans at most 1/(N − k),
        and those squared spans add up to at most n/((m − ½)(N − ½)). Hoeffding's lemma and
        Chernoff's method finish. The best m depends on no data, so choosing it is free.
    Checked: n ≥ 1, vc_dimension ≥ 1, 0 < loss_width < ∞, 0 < delta < 1.
    Assumed: i.i.d. rows; a class fixed in advance; the loss depends on the decision and the row.
    """
    require_count(n=n, vc_dimension=vc_dimension)

    def with_ghosts(ghosts: int) -> float:
        rows = n + ghosts
        # C(N + d, d) is a product of d numbers over d!, and their mean bounds each factor.
        log_product = vc_dimension * math.log(rows + (vc_dimension + 1) / 2)
        log_patterns = pad_up(log_product - math.lgamma(vc_dimension + 1), scale=log_product)
        plain = _hoeffding(n=n, log_members=log_patterns, loss_width=loss_width, delta=delta)
        return pad_up(plain * rows / math.sqrt((ghosts - 0.5) * (rows - 0.5)))

    return min(float(loss_width), *(with_ghosts(int(n) * ratio) for ratio in _GHOST_RATIOS))


def linear_class_deviation(
    *,
    n: int,
    weight_norm: float,
    input_norm: float,
    lipschitz: float,
    loss_width: float,
    delta: float,
    monotone: bool = False,
) -> float:
    """Bound the deviation over linear scores w·x + b with ‖(w, b)‖ ≤ weight_norm, ‖x‖ ≤ input_norm.

    Set `monotone` when, for each label, the loss only rises or only falls with the score, as
    logistic and hinge loss do.

    Args:
        n: The number of rows.
        weight_norm: The limit on the norm of the coefficients and the intercept together.
        input_norm: The limit on the norm of any row of the population.
        lipschitz: The most that the loss changes for a unit change in the score.
        loss_width: The greatest possible loss on a row, minus the least.
        delta: The failure probability.
        monotone: Whether the loss moves only one way with the score.

    Claim: with probability at least 1 − delta, every member's gap is at most the result.
    Source: with scores up to r = `score_bound`, symmetrization and contraction bound the expected
        largest gap on each side by 2·lipschitz·r/√n, and McDiarmid's inequality adds the rest.
        A monotone loss is a linear term of slope lipschitz/2, which needs no symmetrization, plus
        a term with half the Lipschitz constant, so 2 becomes 3/2.
    Checked: the norms and the Lipschitz constant are finite and at least 0.
    Assumed: i.i.d. rows; Euclidean norms declared in advance, never read from the fit or the rows.
    """
    require_non_negative(lipschitz=lipschitz)
    spread = _hoeffding(n=n, log_members=0.0, loss_width=loss_width, delta=delta)
    reach = score_bound(weight_norm=weight_norm, input_norm=input_norm)
    expected = (1.5 if monotone else 2.0) * lipschitz * reach / math.sqrt(n)
    return min(float(loss_width), pad_up(expected + spread))


def score_bound(*, weight_norm: float, input_norm: float) -> float:
    """The largest |w·x + b| in a linear class. The intercept is the weight of a constant input."""
    require_non_negative(weight_norm=weight_norm, input_norm=input_norm)
    return pad_up(weight_norm * math.hypot(input_norm, 1.0))


def _hoeffding(*, n: int, log_members: float, loss_width: float, delta: float) -> float:
    require_count(n=n)
    require_positive(loss_width=loss_width)
    require_delta(delta)
    log_term = math.log(2) + log_members - math.log(delta)
    return loss_width * min(1.0, pad_up(math.sqrt(log_term / (2 * n))))
