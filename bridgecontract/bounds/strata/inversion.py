"""How far the tail of a sum of many exponentials lies below Chernoff's bound."""

import math

import numpy as np

_EDGES = np.append(0.0, np.geomspace(1e-3, 1e3, 1400))
_SQUARES, _WIDTHS = _EDGES**2, np.diff(np.arcsinh(_EDGES))
_MARGIN = 1e-9


def log_tail_factor(terms: float, size: float) -> float:
    """At least the logarithm of P(S >= 0)/E exp(λS), where S = Σ a·E over unit exponentials E.

    Every λa is below 1. The tilted coefficients λ|a|/(1 - λa) are at least some numbers y, none
    above `size`, with Σ y² >= terms·size² > 0.

    Source: derived here. With m(z) = E exp(zS), Laplace inversion gives P(S >= 0) as the integral
        of m(λ + iλt)/(2π(1 + it)) over all t. In modulus, m(λ + iλt)/m(λ) is at most the product
        of (1 + t²y²)^(-1/2). As ln(1 + x) is concave, that is at most (1 + t²·size²)^(-terms/2).
        This falls with t, so each step of the integral takes its left end. Past the last edge it
        falls at least as the power of t that it has there.
    """
    squares = _SQUARES * size**2
    heights = np.exp(-terms / 2 * np.log1p(squares))
    power = terms * squares[-1] / (1 + squares[-1])
    return math.log((heights[:-1] @ _WIDTHS + heights[-1] / power) / math.pi) + _MARGIN
