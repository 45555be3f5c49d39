"""The mean of the top tail of a Dirichlet average, for many sets of values at once.

Gaffke's bound is a quantile of that average. The mean beyond the quantile is a little larger, and
unlike the quantile it is convex in the values, so bounds on parts add up to a bound on their sum.
"""

import math

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Floats

_NODES = 28
_SADDLE_STEPS = 8
_ALIASING = 8.0
"""The quadrature overstates by about e to minus this."""
_SUM_MARGIN = 1e-9


def shortfall_upper(values: Floats, counts: Floats, *, delta: float) -> Floats:
    """Bound, for each row of values, the mean of Σ D·value over its top delta of probability.

    D is Dirichlet(counts). Counts are positive, and no row is constant.

    Claim: no result is below that mean.
    Source: derived here. For any c, that mean is at most c + E(X − c)₊/delta, and E(X − c)₊ is
        E(Σ (value − c)·G)₊ over the sum of the counts, for independent gamma variables G. With M
        their moment generating function, this is the integral of M(z)/(2πi·z²) up a vertical
        line. By Poisson's summation formula the trapezoid rule only adds positive terms to it,
        and |M| falls along the line, which limits the nodes that are left out.
    Checked: nothing; c, the line and the step affect only the tightness.
    Assumed: nothing.
    """
    size, top = float(counts.sum()), values.max(axis=1)
    cut = _near_quantile(values, counts, delta)
    scaled = (values - cut[:, None]) / (top - cut)[:, None]
    saddle = _saddle(scaled, counts)
    tilted = scaled / (1 - saddle[:, None] * scaled)
    width = 1 / np.sqrt(tilted**2 @ counts + 2 / saddle**2)
    step = np.minimum(2 * math.pi / _ALIASING * np.minimum(saddle, 1 - saddle), 1.2 * width)
    heights = step[:, None] * np.arange(_NODES)
    turns = heights[:, :, None] * tilted[:, None, :]
    moduli = np.exp(-0.5 * (np.log1p(turns**2) @ counts))
    terms = (
        moduli * np.exp(1j * (np.arctan(turns) @ counts)) / (saddle[:, None] + 1j * heights) ** 2
    )
    integral = step * (terms.real.sum(axis=1) - terms.real[:, 0] / 2)
    integral += moduli[:, -1] / heights[:, -1] + _SUM_MARGIN * step * np.abs(terms).sum(axis=1)
    log_scale = -(np.log1p(-saddle[:, None] * scaled) @ counts)
    excess = (top - cut) * np.exp(np.minimum(log_scale, 100)) * integral / (math.pi * size)
    bounds: Floats = np.minimum(top, cut + excess / delta * (1 + _SUM_MARGIN))
    return bounds


def _near_quantile(values: Floats, counts: Floats, delta: float) -> Floats:
    """The quantile of a gamma law with the same three moments, kept below the greatest value."""
    size = float(counts.sum())
    mean = values @ counts / size
    room = values.max(axis=1) - mean
    deviations = (values - mean[:, None]) / room[:, None]
    squares = deviations**2
    spread = np.sqrt(squares @ counts / (size * (size + 1)))
    skew = 2 * ((squares * deviations) @ counts) / (squares @ counts * spread * (size + 2))
    cube_root = -float(special.ndtri(delta)) / 6 - skew / 36
    rise = spread * 2 * cube_root * (3 + skew * cube_root * (3 + skew * cube_root))
    quantile: Floats = mean + room * np.clip(rise, 0.0, 0.99)
    return quantile


def _saddle(scaled: Floats, counts: Floats) -> Floats:
    """Close to the minimum of M(s)/s² on (0, 1), by Newton steps that stay inside."""
    drift, spread = scaled @ counts, scaled**2 @ counts
    gaussian = (np.sqrt(drift**2 + 8 * spread) - drift) / (2 * spread)
    point: Floats = gaussian / (1 + gaussian)
    for _ in range(_SADDLE_STEPS):
        tilted = scaled / (1 - point[:, None] * scaled)
        newton = point - (tilted @ counts - 2 / point) / (tilted**2 @ counts + 2 / point**2)
        point = np.clip(newton, point / 2, (1 + point) / 2)
    return point
