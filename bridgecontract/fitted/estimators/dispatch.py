"""Sending each kind of estimator to the reader of its objective."""

from collections.abc import Iterator
from typing import Any

from bridgecontract.base.errors import UnsupportedModelError, needs_extra, require
from bridgecontract.duality.result import OptimizationGap, total_gap
from bridgecontract.fitted.estimators.readers import read_fits
from bridgecontract.fitted.estimators.svc import svc_gaps
from bridgecontract.fitted.estimators.training import as_targets, class_numbers
from bridgecontract.fitted.estimators.unwrap import Unwrapped, unwrap

with needs_extra("sklearn"):
    from sklearn.cluster import KMeans, MiniBatchKMeans
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC


def gap_of(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, confidence: float, seed: int
) -> OptimizationGap:
    inner = unwrap(estimator, X)
    if isinstance(inner.estimator, KMeans | MiniBatchKMeans):
        from bridgecontract.fitted.estimators.kmeans import kmeans_gap

        return kmeans_gap(inner.estimator, inner.X, sample_weight, confidence=confidence, seed=seed)
    gaps = list(_gaps(inner, y, sample_weight))
    return total_gap(gaps, n=len(y))


def _gaps(inner: Unwrapped, y: Any, sample_weight: Any) -> Iterator[OptimizationGap]:
    model, X = inner.estimator, inner.X
    if isinstance(model, OneVsRestClassifier):
        if model.multilabel_:
            raise UnsupportedModelError("with several labels per row, pass each of estimators_")
        require(y is not None, "OneVsRestClassifier was fitted on labels: pass y as well as X")
        labels = class_numbers(model.classes_, as_targets(y, len(y)))
        first = len(model.classes_) - len(model.estimators_)
        for positive, part in enumerate(model.estimators_, start=first):
            yield from _gaps(unwrap(part, X), (labels == positive) * 1, sample_weight)
    elif isinstance(model, SVC) and type(model).fit is SVC.fit:
        yield from svc_gaps(model, X, y, sample_weight)
    else:
        yield from (fit.gap() for fit in read_fits(model, X, y, sample_weight))
