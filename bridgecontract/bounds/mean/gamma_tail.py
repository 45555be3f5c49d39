"""The probability that a signed sum of independent gamma variables is positive.

With G_j ~ Gamma(c_j) and M(z) = Π (1 − z·a_j)^(−c_j),

    P(Σ a_j G_j > 0) = (1/π) · Im ∫ M(z)/z dz

along any path from a point of (0, 1/max a) to infinity through the upper half-plane, since every
pole is real. The path starts at a saddle point, where nothing cancels: the relative error is about
1e-12 however small the probability is. It goes straight up where a few even steps suffice. When one
count dwarfs another, the integrand oscillates there for thousands of periods, and the path follows
the steepest descent instead.

The one row that Gaffke's bound adds often outweighs all the others. Most of the probability is then
the residue at its pole, and the path starts beyond that pole.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bridgecontract.base.arrays import Floats

Complexes = NDArray[np.complex128]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_CHUNK = 512
_FARTHEST_START = 12.0
_MOST_STEPS = 160
_NEGLIGIBLE = math.log(1e-13)


class _Path(NamedTuple):
    """The probability is exp(log_scale) times the imaginary part of the sum of the terms."""

    points: Complexes
    terms: Complexes
    log_scale: float


class GammaTail:
    """The quadrature for one set of coefficients, of both signs, and positive counts."""

    def __init__(self, coefficients: Floats, counts: Floats) -> None:
        self._top = top = int(coefficients.argmax())
        self._unit = float(coefficients[top])
        self._counts = counts
        self._degree = float(counts.sum()) - 1
        self._scaled = scaled = coefficients / self._unit
        if (path := _past_the_pole(scaled, counts, top)) is None:
            line = _Line(scaled, counts, _first_saddle(scaled, counts))
            path = line.straight(line.log_peak + math.log(line.width)) or line.steepest()
        self._points, self._terms, self._log_scale = path
        self.reach = 3 * self._unit / ((self._degree + 6) * float(np.abs(self._points).max()))
        """The largest shift for which this path stays accurate."""

    def shifted(self, shift: float) -> tuple[float, float]:
        """ln P(Σ (a_j − shift)·G_j > 0) and its derivative in the shift, within `reach`.

        A Möbius change of variable turns the shift into the factor (1 − z·shift)^(Σc − 1), so it
        costs no pass over the coefficients.
        """
        moved = self._points * (-shift / self._unit)
        terms = self._terms * np.exp(self._degree * special.log1p(moved))
        return self._log_and_slope(terms, self._degree * self._points / (1 + moved))

    def along(self, direction: Floats) -> tuple[float, float]:
        """ln P(Σ (a_j − t·direction_j)·G_j > 0) and its derivative in t, at t = 0."""
        points, scaled, pulls = self._points, self._scaled, self._counts * direction
        line = points[:-1] if points[-1] == 1 else points
        rates = line * (np.reciprocal(1 - line[:, None] * scaled) @ pulls)
        if line is not points:  # The pole moves too.
            rooms = np.where(scaled < 1, 1 - scaled, 1.0)
            rate = ((pulls - self._counts * scaled * direction[self._top]) / rooms).sum()
            rates = np.concatenate([rates, [rate]])
        return self._log_and_slope(self._terms, rates)

    def _log_and_slope(self, terms: Complexes, rates: Complexes) -> tuple[float, float]:
        integral = float(terms.sum().imag)
        slope = -float((terms @ rates).imag) / (integral * self._unit)
        return self._log_scale + math.log(integral), slope


class _Line:
    """The integrand above a real point s: a constant times Π (1 − (z − s)·b_j)^(−c_j)."""

    def __init__(self, scaled: Floats, counts: Floats, start: float) -> None:
        moved = start * scaled
        self._start, self._orders = start, np.concatenate([counts, [1.0]])
        self._tilted = np.concatenate([scaled / (1 - moved), [-1 / start]])
        self.log_peak = -float(counts @ _log_distance(moved)) - math.log(math.pi * start)
        self.width = 1 / math.sqrt(self._orders @ self._tilted**2)

    def straight(self, log_whole: float) -> _Path | None:
        """The trapezoid rule, for a probability of about exp(log_whole). None if it is slow.

        By Poisson's summation formula, steps of 2π/T give Σ exp(s·k·T)·P(sum > k·T) over all whole
        k, less what the residue gives if s is past its pole. T makes every term but k = 0
        negligible: below 0 as P <= 1, and above it by Chernoff's bound at a point past s. The
        logarithm of the integrand's size is concave in that of the height, so once the integrand
        is negligible the rest of it is too.
        """
        start, tilted, orders = self._start, self._tilted, self._orders
        least = _NEGLIGIBLE + log_whole
        beyond = 1 / max(1 / (7 * self.width), float(tilted.max()) / 0.85)
        log_moment = self.log_peak + math.log(math.pi * start)
        log_beyond = log_moment - float(orders[:-1] @ np.log1p(-beyond * tilted[:-1]))
        past_pole = -_NEGLIGIBLE / (start - 1)
        step = 2 * math.pi / max(-least / start, (log_beyond - least) / beyond, past_pole)

        drop, squares = max(0.0, log_moment - least), tilted * tilted
        height, most = 1.05 * self.width * math.sqrt(2 * drop), _MOST_STEPS * step
        while height < most and orders @ np.log1p(height**2 * squares) < 2 * drop:
            height *= 1.25
        if height >= most:
            return None
        heights = np.arange(math.ceil(height / step) + 1) * step
        exponents = np.full(heights.size, self.log_peak - log_whole, np.complex128)
        for first in range(0, tilted.size, _CHUNK):
            y, c = heights[:, None] * tilted[first : first + _CHUNK], orders[first : first + _CHUNK]
            exponents.imag += np.arctan(y) @ c
            exponents.real -= 0.5 * (np.log1p(np.square(y, out=y), out=y) @ c)
        terms = math.copysign(step, 1 - start) * 1j * np.exp(exponents)
        terms[0] /= 2
        return _Path(start + 1j * heights.astype(np.complex128), terms, log_whole)

    def steepest(self) -> _Path:
        """Gauss–Legendre on each side of the path of steepest descent."""
        corners = _descent(self._tilted, self._orders, self._start)
        sides = corners[1:, None] - corners[:-1, None]
        offsets = (corners[:-1, None] + sides * _NODES).ravel()
        values = np.exp(-_log_product(offsets, self._tilted, self._orders))
        return _Path(self._start + offsets, (sides * _WEIGHTS).ravel() * values, self.log_peak)


def _past_the_pole(scaled: Floats, counts: Floats, top: int) -> _Path | None:
    """A line beyond a simple pole at 1, and its residue as the last term.

    None unless the other factors still fall there, which keeps the residue near the whole.
    """
    others = scaled.copy()
    others[top] = 0.0
    second = float(others.max())
    if counts[top] != 1 or second > 0.8 or counts @ (others / (1 - others)) > 0:
        return None
    log_residue, end = -float(counts @ np.log1p(-others)), 1 / max(second, 0.5 / _FARTHEST_START)
    start = _saddle(scaled, counts, 1.0, end, min((1 + end) / 2, _FARTHEST_START))
    if (path := _Line(scaled, counts, start).straight(log_residue)) is None:
        return None
    return _Path(
        np.concatenate([path.points, [1]]), np.concatenate([path.terms, [1j]]), log_residue
    )


def _log_distance(x: Floats) -> Floats:
    """ln |1 − x|, which keeps its precision for small x."""
    return np.log1p(np.maximum(-x, x - 2))


def _first_saddle(scaled: Floats, counts: Floats) -> float:
    drift, spread = float(counts @ scaled), float(counts @ scaled**2)
    gaussian = (math.sqrt(drift**2 + 4 * spread) - drift) / (2 * spread)
    return _saddle(scaled, counts, 0.0, 1.0, gaussian / (1 + gaussian))


def _saddle(scaled: Floats, counts: Floats, left: float, right: float, point: float) -> float:
    """A point close to the minimum of |M(s)/s| between two poles, by Newton steps in a bracket."""
    while True:
        if not left < point < right:
            point = (left + right) / 2
        tilted = scaled / (1 - point * scaled)
        pulls = counts * tilted
        slope = float(pulls.sum()) - 1 / point
        curvature = float(pulls @ tilted) + 1 / point**2
        if slope**2 < 0.05 * curvature or (slope < 0 and point >= _FARTHEST_START):
            return point
        left, right = (left, point) if slope > 0 else (point, right)
        point -= slope / curvature


def _descent(tilted: Floats, orders: Floats, saddle: float) -> Complexes:
    """Corners of a path down from the saddle, as offsets from it, until the rest is negligible.

    Each side is short against the nearest pole, the curvature and the rate of decay, which is
    what Gauss–Legendre needs. The descent points away from the poles, and so always upward.
    """
    corner, corners = 0j, [0j]
    width = 1 / math.sqrt(orders @ tilted**2)
    length, direction = min(0.8 / float(np.abs(tilted).max()), 3 * width), 1j
    while True:
        corner += length * direction
        corners.append(corner)
        factors = 1 - corner * tilted
        # Straight up from here no factor grows, and the poles at 0 and 1 alone give this much.
        rest = abs((saddle + corner) * (saddle + corner - 1)) / corner.imag
        if math.log(rest / width) - orders @ np.log(np.abs(factors)) < _NEGLIGIBLE:
            return np.array(corners)
        pulls = tilted / factors
        nearness = np.abs(pulls)
        gradient = complex(pulls @ orders)
        direction = -gradient.conjugate() / abs(gradient)
        length = min(
            0.8 / float(nearness.max()),
            3 / math.sqrt(orders @ (nearness * nearness)),
            12 / abs(gradient),
        )


def _log_product(offsets: Complexes, tilted: Floats, orders: Floats) -> Complexes:
    """Σ c_j·ln(1 − offset·b_j), in real arithmetic: NumPy's complex log1p loses small arguments."""
    total = np.zeros_like(offsets)
    for start in range(0, tilted.size, _CHUNK):
        b, c = tilted[start : start + _CHUNK], orders[start : start + _CHUNK]
        x, y = offsets.real[:, None] * -b, offsets.imag[:, None] * -b
        total += 0.5 * (np.log1p(x * (2 + x) + y * y) @ c) + 1j * (np.arctan2(y, 1 + x) @ c)
    return total
