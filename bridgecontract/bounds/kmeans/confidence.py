"""The confidence step of a floor from subsamples. Evaluation loads it, and none of the solvers."""

import math

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.mean.confidence import sample_lower
from bridgecontract.bounds.mean.sample import Method, Sample


def subsample_floor(
    floors: Floats, *, delta: float, method: Method = "gaffke", ceiling: float = math.inf
) -> float:
    """A floor under the least inertia from the floors of random subsamples.

    Claim: with probability at least 1 − delta over the draws, no codebook does better.
    Source: Gaffke's lower bound on the mean of non-negative values, which needs no upper end.
        The kl bound needs one, so it cuts the floors down to a finite `ceiling`.
    Checked: 0 < delta < 1.
    Assumed: independent draws, their number preset, each with a mean no greater than the least
        inertia; the seed and the ceiling were not chosen by the result.
    """
    high = ceiling if method == "kl" else float(floors.max())
    if high == 0:
        return 0.0
    values, counts = np.unique(np.minimum(floors, high), return_counts=True)
    return sample_lower(Sample(values, counts, low=0.0, high=high), delta=delta, method=method)
