"""Finding good members of a linear class. Nothing here is trusted: a poor one costs tightness."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from bridgecontract.base.arrays import Floats
from bridgecontract.bounds.excess.losses import SmoothLoss

NEWTON_STEPS = 40
_HALVINGS = 40
_CG_STEPS = 200


@dataclass(frozen=True)
class Rows:
    """Inputs, dense or sparse, whose last column is the intercept's 1, and their labels."""

    X: Any
    y: Floats

    @classmethod
    def with_intercept(cls, X: Any, y: Floats) -> "Rows":
        ones = np.ones((len(y), 1))
        if sparse.issparse(X):
            blocks: list[Any] = [X, sparse.csr_array(ones)]
            return cls(sparse.csr_array(sparse.hstack(blocks)), y)
        return cls(np.hstack([X, ones]), y)

    @cached_property
    def squares(self) -> Any:
        return self.X * self.X

    @cached_property
    def norms(self) -> Floats:
        return np.asarray(np.sqrt(self.squares.sum(axis=1)))


@dataclass(frozen=True)
class Objective:
    """The mean of weights·loss, plus tilt·w."""

    loss: SmoothLoss
    rows: Rows
    weights: Floats | float = 1.0
    tilt: Floats | float = 0.0

    def value(self, w: Floats) -> float:
        losses = self.loss.value(self.rows.X @ w, self.rows.y)
        return float(np.mean(self.weights * losses) + np.sum(self.tilt * w))

    def gradient(self, w: Floats) -> Floats:
        slopes = self.weights * self.loss.slope(self.rows.X @ w, self.rows.y)
        return np.asarray(slopes @ self.rows.X / len(slopes) + self.tilt)

    def minimizer(self, *, ridge: float, start: Floats) -> Floats:
        """Minimize the objective plus ridge·‖w‖²/2 by damped Newton steps."""

        def penalized(w: Floats) -> float:
            return self.value(w) + ridge * float(w @ w) / 2

        w, height = start, penalized(start)
        for _ in range(NEWTON_STEPS):
            gradient = self.gradient(w) + ridge * w
            step = self._newton_step(w, gradient, ridge)
            promised = float(gradient @ step)
            if promised <= 1e-12 * abs(height):
                return w - step
            for _ in range(_HALVINGS):
                if (lower := penalized(w - step)) <= height - promised / 8:
                    break
                step, promised = step / 2, promised / 2
            else:
                break
            w, height = w - step, lower
        return w

    def _newton_step(self, w: Floats, gradient: Floats, ridge: float) -> Floats:
        X, y = self.rows.X, self.rows.y
        bends = self.weights * self.loss.curvature(X @ w, y) / len(y)
        hessian = LinearOperator(  # type: ignore[call-overload, unused-ignore]
            (len(w), len(w)), matvec=lambda v: (bends * (X @ v)) @ X + ridge * v, dtype=np.float64
        )
        scaling = sparse.diags_array(1 / (bends @ self.rows.squares + ridge))
        return np.asarray(cg(hessian, gradient, rtol=1e-4, maxiter=_CG_STEPS, M=scaling)[0])
