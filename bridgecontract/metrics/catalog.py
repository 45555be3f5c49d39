"""Every metric that a claim can name. A new rate is one entry here."""

from typing import TYPE_CHECKING, Annotated, Literal

from bridgecontract.base.record import AnyCase
from bridgecontract.metrics.confusion import F1, Accuracy, BalancedAccuracy, FBeta, Rate, TopK
from bridgecontract.metrics.hedging import Answered, AnsweredError, Coverage, IntervalWidth, SetSize
from bridgecontract.metrics.metric import Metric, Outcomes, Regret, Risk
from bridgecontract.metrics.regression import AtCap, CappedRootMeanSquare, RootMeanSquare
from bridgecontract.metrics.scores import MeanScore
from bridgecontract.metrics.statistics import (
    AreaUnderCurve,
    Bias,
    CalibrationError,
    KolmogorovSmirnov,
    MacroF1,
)

if TYPE_CHECKING:
    from bridgecontract.records.decision import Decision

BAYES = "bayes"
BEST_IN_CLASS = "best-in-class"
BEST_THRESHOLD = "best-threshold"
IDEALS = (BAYES, BEST_IN_CLASS, BEST_THRESHOLD)
"""The comparators that no model stands for."""

METRICS: dict[str, Metric] = {
    "risk": Risk("risk"),
    "regret": Regret("regret"),
    "score": MeanScore("score", higher_is_better=True),
    "error-rate": Rate("error rate", table=((0, 1), (1, 0))),
    "false-negative-rate": Rate("false-negative rate", table=((None, None), (1, 0))),
    "false-positive-rate": Rate("false-positive rate", table=((0, 1), (None, None))),
    "recall": Rate("recall", table=((None, None), (0, 1)), higher_is_better=True),
    "specificity": Rate("specificity", table=((1, 0), (None, None)), higher_is_better=True),
    "precision": Rate("precision", table=((None, 0), (None, 1)), higher_is_better=True),
    "flagged": Rate("share of rows flagged", table=((0, 1), (0, 1)), is_neutral=True),
    "missed-positives": Rate("share of rows that are missed positives", table=((0, 0), (1, 0))),
    "not-flagged": Rate(
        "share of rows not flagged", table=((1, 0), (1, 0)), higher_is_better=True, is_neutral=True
    ),
    "false-discovery-rate": Rate("false-discovery rate", table=((None, 1), (None, 0))),
    "false-omission-rate": Rate("false-omission rate", table=((0, None), (1, None))),
    "negative-predictive-value": Rate(
        "negative predictive value", table=((1, None), (0, None)), higher_is_better=True
    ),
    "f1": F1("F1 score", higher_is_better=True),
    "f-beta": FBeta("F-beta score", higher_is_better=True),
    "accuracy": Accuracy("accuracy", higher_is_better=True),
    "balanced-accuracy": BalancedAccuracy("balanced accuracy", higher_is_better=True),
    "top-k": TopK("top-k accuracy", higher_is_better=True),
    "auc": AreaUnderCurve("AUC", higher_is_better=True),
    "gini": AreaUnderCurve("Gini coefficient", higher_is_better=True, low=-1.0),
    "ks": KolmogorovSmirnov("KS statistic", higher_is_better=True),
    "calibration-error": CalibrationError("calibration error"),
    "bias": Bias("absolute bias of the mean prediction"),
    "macro-f1": MacroF1("macro-F1", higher_is_better=True),
    "rmse": RootMeanSquare("RMSE"),
    "capped-rmse": CappedRootMeanSquare("capped RMSE"),
    "at-cap": AtCap("share of rows at the cap"),
    "answered": Answered("share of rows answered", higher_is_better=True),
    "answered-error": AnsweredError("error rate among answered rows"),
    "coverage": Coverage("coverage", higher_is_better=True),
    "set-size": SetSize("mean size of a set"),
    "interval-width": IntervalWidth("mean width of an interval"),
}
RATES = {name: metric for name, metric in METRICS.items() if isinstance(metric, Rate)}

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Annotated[Literal[*METRICS], AnyCase]


def outcomes_of(decision: "Decision", metric: str, label: str | None = None) -> Outcomes:
    """The possible values of a metric over all rows, or over the rows of one true class."""
    return METRICS[metric].outcomes(decision, label)
