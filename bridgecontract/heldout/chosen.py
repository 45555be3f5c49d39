"""A threshold that remembers the rows that chose it, so that they cannot also certify it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Ints, finite_floats
from bridgecontract.base.errors import require
from bridgecontract.bounds.mean.grid import CHUNK
from bridgecontract.heldout.actions import Output
from bridgecontract.heldout.classes import Classes
from bridgecontract.heldout.columns import Codes


class ChosenThreshold(float):
    """A float, with the fingerprint of the rows on which `select_threshold` chose it."""

    fingerprint: int


def fingerprint_of(labels: NDArray[Any], scores: NDArray[Any], counts: Ints | None) -> int:
    """A sum of row hashes, so it ignores order and whether equal rows were counted or repeated.

    Scores enter in single precision, which survives a cast or a trip through a text file.
    """
    total = 0
    for start in range(0, len(scores), CHUNK):
        rows = slice(start, start + CHUNK)
        with np.errstate(over="ignore"):
            keys = (scores[rows].astype(np.float32) + 0).view(np.uint32).astype(np.uint64)
        keys = 4 * keys + 2 * labels[rows].astype(np.uint64) + 1
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            keys *= np.uint64(multiplier)
            keys ^= keys >> np.uint64(31)
        total += int((keys if counts is None else keys * counts[rows].astype(np.uint64)).sum())
    return total % 2**64


def require_other_rows(
    output: Output, labels: Codes, classes: Classes, counts: Ints | None
) -> None:
    """Refuse to score a chosen threshold on the rows that chose it."""
    if not isinstance(output.threshold, ChosenThreshold):
        return
    classes.require_positive()
    scores = finite_floats(output.values, output.name, ndim=None)
    if scores.shape[1:] == (2,):
        scores = scores[:, classes.columns.index(classes.names[1])]
    if scores.ndim == 1:
        require_unlike(output.threshold, fingerprint_of(labels, scores, counts))


def require_unlike(threshold: ChosenThreshold, fingerprint: int) -> None:
    require(
        fingerprint != threshold.fingerprint,
        "these rows chose the threshold, so a bound from them would be too optimistic. "
        "Certify on other rows. The limits given to select_threshold already hold, as its "
        "result states",
    )
