"""The rows that an estimator was fitted on, checked and encoded as the fit encoded them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import Floats, Ints, finite_floats, refuse_rows
from bridgecontract.base.errors import InputError, needs_extra, require
from bridgecontract.linear.design import Design
from bridgecontract.linear.problem import row_weights

with needs_extra("sklearn"):
    from sklearn.utils import check_array
    from sklearn.utils.class_weight import compute_class_weight


@dataclass(frozen=True, eq=False)
class Training:
    """Features, targets as given, and sample weights (None for 1 on every row)."""

    design: Design
    y: Any
    sample_weight: Floats | None

    @classmethod
    def read(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "Training":
        name = type(estimator).__name__
        require(y is not None, f"{name} was fitted on targets: pass y as well as X")
        # Only a fit on float32 rows leaves float32 coefficients, so X is rounded as it was then.
        narrow = getattr(vars(estimator).get("coef_"), "dtype", None) == np.float32
        try:
            matrix = check_array(
                X,
                accept_sparse=True,
                dtype=np.float32 if narrow else [np.float64, np.float32],
                ensure_all_finite=False,
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a table of numbers: {error}") from error
        design = Design.read(matrix, intercept=bool(getattr(estimator, "fit_intercept", True)))
        expected = getattr(estimator, "n_features_in_", design.features)
        require(
            design.features == expected,
            f"{name} was fitted on {expected} columns, but X has {design.features}",
        )
        return cls(design, as_targets(y, design.n), row_weights(sample_weight, design.n))

    @property
    def sample_weighted(self) -> bool:
        return self.sample_weight is not None and bool(np.ptp(self.sample_weight) > 0)

    def columns(self, count: int) -> list[Floats]:
        """Numeric targets, one vector for each of the model's `count` outputs."""
        targets = finite_floats(self.y, "y", ndim=None).reshape(self.design.n, -1)
        require(
            targets.shape[1] == count,
            f"the model has {count} target(s), but y has {targets.shape[1]}",
        )
        return [np.ascontiguousarray(column) for column in targets.T]

    def class_weights(self, estimator: Any, labels: Ints, *, by_weight: bool = False) -> Floats:
        """Each class's weight, from the estimator's `class_weight`."""
        setting, classes = estimator.class_weight, estimator.classes_
        if isinstance(setting, str):
            return self.balanced(labels, len(classes), by_weight=by_weight)
        weights = np.ones(len(classes))
        if setting:
            weights[:] = compute_class_weight(setting, classes=classes, y=classes)
        refuse_rows(~(weights >= 0), weights, "class_weight", "is not a nonnegative number")
        return weights

    def balanced(self, labels: Ints, classes: int, *, by_weight: bool) -> Floats:
        """Class weights that even out the classes' sample weights if `by_weight`, else rows."""
        totals = np.bincount(labels, self.sample_weight if by_weight else None, minlength=classes)
        require(totals.all(), 'class_weight="balanced" needs some weight on every class in y')
        balanced: Floats = totals.sum() / (classes * totals)
        return balanced

    def weights(self, class_weights: Floats, labels: Ints) -> Floats | None:
        """Sample weight times class weight for each row, or None for 1 on every row."""
        if np.all(class_weights == 1):
            return self.sample_weight
        weights = class_weights[labels] * (1 if self.sample_weight is None else self.sample_weight)
        require(weights.any(), "sample and class weights together are 0 on every row")
        return weights


def as_targets(y: Any, n: int) -> Any:
    """y as an array with one row for each of the n rows of X; a single column becomes a vector."""
    try:
        targets = np.asarray(y)
    except ValueError as error:
        raise InputError(f"y must be a vector or a table: {error}") from error
    require(
        targets.ndim in {1, 2} and len(targets) == n,
        f"X has {n} rows, but y has shape {targets.shape}",
    )
    return targets[:, 0] if targets.shape[1:] == (1,) else targets


def class_numbers(classes: Any, y: Any) -> Ints:
    """The place of each label in an estimator's sorted `classes_`, in the smallest integer type."""
    require(y.ndim == 1, f"y must hold one label per row, got shape {y.shape}")
    if y.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        places = (y == classes[-1]) * 1 if len(classes) == 2 else np.searchsorted(classes[:-1], y)
        unknown = classes[places] != y
    else:
        lookup = {label: place for place, label in enumerate(classes.tolist())}
        places = np.array([lookup.get(label, -1) for label in y.tolist()])
        unknown = places < 0
    refuse_rows(unknown, y, "y", f"is not one of the model's classes {classes[:10].tolist()}")
    numbers: Ints = places.astype(np.min_scalar_type(-len(classes) - 1))
    return numbers
