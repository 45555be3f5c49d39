"""How each row's loss behaves on a ball of coefficients, for steps 2 and 4 of `curvature`.

A norm is given by its dual root: the matrix D for which the dual norm of v is ‖D·v‖.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, softmax

from bridgecontract.base.arrays import Floats
from bridgecontract.base.rounding import MARGIN
from bridgecontract.linear.design import Design
from bridgecontract.linear.losses import Loss, Softmax
from bridgecontract.linear.problem import Point, Problem

# Relative margin for the eigenvalues and norms of matrices that whitening keeps well conditioned.
WHITENED_MARGIN = 1e-6
# Shorter steps would lose digits, and a longer step can only lower the curvature that is claimed.
_SHORTEST_STEP = 0.01


@dataclass(frozen=True)
class Bends:
    """What holds for each row at every member in a ball, whose scores are u from the center's.

    Attributes:
        steepest: the row's gradient is at most this, in the bet's dual norm.
        rise: the loss is at least Σ rise·u²/2 above its tangent at the center.
        turn: along u, the loss's derivative has grown by at least Σ turn·u².

    With several scores, each holds once some constant is taken from u.
    """

    steepest: Floats
    rise: Floats
    turn: Floats


class OneScore:
    """A loss of one score, whose second derivative has a single peak or plateau.

    Each secant curvature is a mean of that derivative over the step, so on an interval of steps it
    is least at one of the two ends.

    Attributes:
        stakes: each row's gradient at the model, in the bet's dual norm.
    """

    def __init__(self, rows: Problem, model: Point, bet: Floats, weight_norm: float) -> None:
        self.loss, self.design = rows.loss, rows.design
        self.leverage = _up(self.design.lengths(bet))
        self.stakes: Floats = self.leverage * np.abs(self.loss.slopes(model.scores)[0])
        self.reach = _up(weight_norm * np.hypot(self.design.row_norms, 1))

    def around(self, center: Point, norm: Floats) -> Callable[[float], Bends]:
        """The bends on a ball of any radius in that norm."""
        scores, leverage = center.scores, _up(self.design.lengths(norm))
        rooms = np.maximum([self.reach - scores[0], self.reach + scores[0]], 0)
        signs = np.array([[1.0], [-1.0]])

        def within(radius: float) -> Bends:
            lengths = np.minimum(radius * leverage, rooms)
            slopes = [np.abs(self.loss.slopes(scores + step)[0]) for step in signs * lengths]
            steps = signs * np.maximum(lengths, _SHORTEST_STEP)
            rise, turn = np.minimum(*(secants(self.loss, scores, step) for step in steps))
            steepest = self.leverage * np.maximum(*slopes)
            return Bends(steepest, rise[None], turn[None])

        return within


class ManyScores:
    """The softmax loss. Its attributes and methods are those of `OneScore`.

    Let a step u take the shares p to p′, and let x = ln(p′/p). The loss rises above its tangent by
    Σ p·(eˣ − 1 − x), and its derivative along u grows by Σ p·(eˣ − 1)·x. Over x², each term rises
    with x, so a floor under x gives weights q for which the sum is at least Σ q·x². And x is u less
    a constant.

    With ũ = u − Σ p·u, x = ũ − ln Σ p·(exp ũ − ũ). That lies between −|ũ| − ln Σ p·(exp|ũ| − |ũ|)
    and |ũ|, and both ends widen with each |ũ|.
    """

    def __init__(self, rows: Problem, model: Point, bet: Floats, weight_norm: float) -> None:
        assert isinstance(rows.loss, Softmax)
        self.design, self.weight_norm = rows.design, weight_norm
        self.shares: Floats = softmax(model.scores, axis=0)
        self.leverage = _leads(self.design, self.shares, bet)
        self.stakes: Floats = self.leverage[rows.loss.labels, np.arange(self.design.n)]

    def around(self, center: Point, norm: Floats) -> Callable[[float], Bends]:
        shares = softmax(center.scores, axis=0)
        leverage = _leads(self.design, shares, norm)
        furthest = self.weight_norm + float(np.linalg.norm(center.coefficients))
        room = _up(np.sqrt(2) * furthest * np.hypot(self.design.row_norms, 1))

        def within(radius: float) -> Bends:
            up = np.minimum(radius * leverage, room)
            # An overflow makes `down` infinite, and so the curvature 0.
            excess = np.maximum(shares, 1e-300) * (np.expm1(up) - up)
            down = up + np.log1p(excess.sum(axis=0))
            least, most = shares * np.exp(-down), np.fmin(shares * np.exp(up), 1)
            # The change of shares sums to 0, so it is a mix of the directions e − p at the model.
            change = np.maximum(most - self.shares, self.shares - least)
            moved = np.minimum((change * self.leverage).sum(axis=0), self.leverage.max(axis=0))
            down = np.maximum(down, _SHORTEST_STEP)
            turn = exprel(-down)
            rise = 2 * (1 - turn) / down
            return Bends(self.stakes + moved, shares * rise, shares * turn)

        return within


def secants(loss: Loss, scores: Floats, steps: Floats) -> Floats:
    """Two curvatures of each row's loss over a step, rounded down.

    The first is twice its height above the tangent, over the step squared. The second is the change
    of its slope, over the step.
    """
    moved = scores + steps
    steps, before, after = (moved - scores)[0], loss.values(scores), loss.values(moved)
    first, last = loss.slopes(scores)[0], loss.slopes(moved)[0]
    height = after - before - steps * first - 4 * MARGIN * (before + after + np.abs(steps * first))
    growth = np.abs(last - first) - 4 * MARGIN * (np.abs(first) + np.abs(last))
    return np.maximum([2 * height / steps**2, growth / np.abs(steps)], 0)


def _leads(design: Design, shares: Floats, norm: Floats) -> Floats:
    """How far a unit step can move each class's score from the row's mean score under `shares`."""
    classes, leads = len(shares), np.empty(shares.shape)
    mapping = norm.reshape(-1, design.width)
    for span, block in design.blocks(width=len(mapping)):
        images = design.apply(block, mapping).reshape(len(norm), classes, -1)
        mean = np.einsum("rkn,kn->rn", images, shares[:, span])
        images -= mean[:, None]
        leads[:, span] = np.sqrt(np.einsum("rkn,rkn->kn", images, images))
    return _up(leads + 4 * MARGIN * leads.max(axis=0))


def _up(values: Floats) -> Floats:
    return values * (1 + WHITENED_MARGIN / 4)
