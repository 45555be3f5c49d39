"""How often a sample could recur. A draw seeded by its hash is as good as random only if rarely."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from bridgecontract.base.arrays import Ints


def greatest_chance(tables: Iterable[Ints]) -> float:
    """The most that any population makes the chance of these positive counts, given each total."""

    def log_chance(counts: Ints) -> float:
        # The logarithm of n!/nⁿ, less the part that cancels. Huge counts would lose it to rounding.
        sizes = np.append(counts, counts.sum()).astype(np.float64)
        exact = special.gammaln(sizes + 1) - sizes * np.log(sizes) + sizes
        terms = np.where(sizes < 1e6, exact, np.log(2 * np.pi * sizes) / 2)
        return float(terms[-1] - terms[:-1].sum())

    return float(np.exp(sum(map(log_chance, tables))))
