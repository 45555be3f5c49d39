"""The slack on money, regression, abstention, sets and intervals, over the normal interval's.

Slack is the distance from the estimate to a one-sided 95% bound, as the median over samples from a
simulated population. The normal interval (the delta method) is the limit and is not valid.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from benchmarks.audit.losses import STUDIES, evaluated
from benchmarks.harness import Figure

REPEATS = 11


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    for name, (_, _, (_, influence)) in STUDIES.items():
        for n in (2000, 20_000):
            samples = rng.integers(influence.size, size=(REPEATS, n))
            claims = (evaluated(name, drawn, 0.95).claims[0] for drawn in samples)
            slack = np.median([abs(claim.bound - claim.estimate) for claim in claims])
            normal = stats.norm.isf(0.05) * influence.std() / n**0.5
            yield Figure(f"{name[0].upper()}{name[1:]}, n = {n:,}", slack / normal)
