"""The probability that a signed sum of independent gamma variables is positive.

With G_j ~ Gamma(c_j) and M(z) = Π (1 − z·a_j)^(−c_j),

    P(Σ a_j G_j > 0) = (1/π) · Im ∫ M(z)/z dz

along any path from a point of (0, 1/max a) to infinity through the upper half-plane, since every
pole is real. On a vertical line the integrand oscillates for thousands of periods when one count
dwarfs another. So the path starts at the saddle point and follows the steepest descent, where
nothing cancels: the relative error is about 1e-12 however small the probability is.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bridgecontract.base.arrays import Floats

Complexes = NDArray[np.complex128]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_CHUNK = 512
_NEGLIGIBLE = math.log(1e-13)


class GammaTail:
    """The quadrature for one set of coefficients, of both signs, and positive counts."""

    def __init__(self, coefficients: Floats, counts: Floats) -> None:
        self._unit = float(coefficients.max())
        self._counts = counts
        self._degree = float(counts.sum()) - 1
        self._scaled = coefficients / self._unit
        saddle = _saddle(self._scaled, counts)

        # About the saddle s, M(z)/z is a constant times Π (1 − (z − s)·b_j)^(−c_j).
        tilted = np.append(self._scaled / (1 - saddle * self._scaled), -1 / saddle)
        orders = np.append(counts, 1.0)
        corners = _descent(tilted, orders, saddle)
        sides = corners[1:, None] - corners[:-1, None]
        offsets = (corners[:-1, None] + sides * _NODES).ravel()

        self._points = saddle + offsets
        self._terms = (sides * _WEIGHTS).ravel() * np.exp(-_log_product(offsets, tilted, orders))
        self._log_scale = -float(counts @ np.log1p(-saddle * self._scaled))
        self._log_scale -= math.log(math.pi * saddle)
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
        inverses = 1 / (1 - self._points[:, None] * self._scaled)
        rates = self._points * (inverses @ (self._counts * direction))
        return self._log_and_slope(self._terms, rates)

    def _log_and_slope(self, terms: Complexes, rates: Complexes) -> tuple[float, float]:
        integral = float(terms.sum().imag)
        slope = -float((terms @ rates).imag) / (integral * self._unit)
        return self._log_scale + math.log(integral), slope


def _saddle(scaled: Floats, counts: Floats) -> float:
    """A point close to the minimum of M(s)/s on (0, 1), by Newton steps within a bracket."""
    drift, spread = float(counts @ scaled), float(counts @ scaled**2)
    gaussian = (math.sqrt(drift**2 + 4 * spread) - drift) / (2 * spread)
    left, right, point = 0.0, 1.0, gaussian / (1 + gaussian)
    while True:
        if not left < point < right:
            point = (left + right) / 2
        tilted = scaled / (1 - point * scaled)
        pulls = counts * tilted
        slope = float(pulls.sum()) - 1 / point
        curvature = float(pulls @ tilted) + 1 / point**2
        if slope**2 < 0.05 * curvature:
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
