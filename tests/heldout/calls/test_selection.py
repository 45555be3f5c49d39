import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc

COSTS = bc.Costs(false_positive=1, false_negative=10)


def draw(seed, n=4000):
    """A uniform score that is the chance of a positive, so every rate has a closed form."""
    rng = np.random.default_rng(seed)
    scores = rng.random(n)
    return rng.random(n) < scores, scores


TRUE_RATES = {
    "flagged": lambda t: 1 - t,
    "recall": lambda t: 1 - t**2,
    "false-negative-rate": lambda t: t**2,
    "false-positive-rate": lambda t: (1 - t) ** 2,
    "specificity": lambda t: 1 - (1 - t) ** 2,
    "missed-positives": lambda t: t**2 / 2,
    "precision": lambda t: (1 + t) / 2,
}
FLAG_FEW = bc.Costs(false_positive=20, false_negative=1)


@pytest.mark.parametrize(
    ("claim", "target"),
    [
        (bc.Claim("flagged", at_most=0.2), COSTS),
        (bc.Claim("flagged", at_least=0.4), FLAG_FEW),
        (bc.Claim("recall", at_least=0.8), FLAG_FEW),
        (bc.Claim("false-negative-rate", at_most=0.2), FLAG_FEW),
        (bc.Claim("false-positive-rate", at_most=0.1), COSTS),
        (bc.Claim("specificity", at_least=0.9), COSTS),
        (bc.Claim("missed-positives", at_most=0.1), FLAG_FEW),
        (bc.Claim("precision", at_least=0.7), COSTS),
    ],
    ids=lambda each: getattr(each, "metric", ""),
)
def test_each_limit_holds_on_the_population_and_is_nearly_used(claim, target):
    chosen = [
        bc.select_threshold(*draw(seed, 1500), target=target, claims=[claim], confidence=0.9)
        for seed in range(100)
    ]
    rates = TRUE_RATES[claim.metric](np.array([each.threshold for each in chosen]))
    room = claim.limit - rates if claim.side == "upper" else rates - claim.limit
    assert (room < 0).sum() <= 18  # Binomial(100, 0.1) exceeds this with a chance below 0.005.
    assert 0 < room.mean() < (0.08 if claim.metric == "precision" else 0.03)
    observed = np.mean([each.guarantees[0].observed for each in chosen])
    assert observed == pytest.approx(rates.mean(), abs=0.01)


def test_it_reports_what_the_capacity_costs():
    labels, scores = draw(0)
    chosen = bc.select_threshold(labels, scores, target=COSTS, capacity=0.05)
    flags = scores >= chosen.threshold
    assert 0.04 < chosen.flagged == flags.mean() <= 0.05
    assert chosen.cost == pytest.approx((flags & ~labels).mean() + 10 * (~flags & labels).mean())
    free = bc.select_threshold(labels, scores, target=COSTS)
    assert free.threshold == pytest.approx(1 / 11, abs=0.04)
    assert (free.cost, free.cost_of_limits) == (chosen.cost_without_limits, 0)
    assert "share of rows flagged is at most 0.05" in str(chosen)
    assert f"add {chosen.cost - free.cost:.4g}" in str(chosen)


def test_two_limits_share_delta():
    labels, scores = draw(0)
    loose = bc.Claim("recall", at_least=0.01)
    both = bc.select_threshold(labels, scores, target=bc.Queue(0.05), claims=[loose])
    alone = bc.select_threshold(labels, scores, target=bc.Queue(0.05), confidence=0.975)
    assert both.threshold == alone.threshold


def test_counts_names_and_order_change_nothing():
    labels, scores = draw(0)
    scores = scores.round(2)
    table = pd.DataFrame({"label": np.where(labels, "bad", "good"), "score": scores})
    counted = table.value_counts().reset_index()
    plain = bc.select_threshold(labels, scores, target=COSTS, capacity=0.1)
    other = bc.select_threshold(
        counted.label,
        counted.score,
        counts=counted["count"],
        positive="bad",
        target=COSTS,
        capacity=0.1,
    )
    assert other == plain
    assert other.threshold.fingerprint == plain.threshold.fingerprint


def test_it_says_when_no_threshold_qualifies():
    labels, scores = draw(0)
    with pytest.raises(bc.NoThresholdError, match="at least 59"):
        bc.select_threshold(labels[:58], scores[:58], capacity=0.05)
    with pytest.raises(bc.NoThresholdError, match=r"recall is at least 0\.9"):
        bc.select_threshold(
            labels, scores, capacity=0.05, claims=[bc.Claim("recall", at_least=0.9)]
        )


def test_the_rows_that_chose_a_threshold_cannot_certify_it():
    labels, scores = draw(0)
    threshold = pickle.loads(pickle.dumps(bc.select_threshold(labels, scores).threshold))
    for rows in (slice(None), slice(None, None, -1)):
        for given in (scores, scores.astype(np.float32), np.column_stack([1 - scores, scores])):
            with pytest.raises(bc.InputError, match="chose the threshold"):
                bc.certify_predictions(labels[rows], given[rows], threshold)
    fresh = bc.certify_predictions(*draw(1), threshold, shift=bc.NoShift())
    assert fresh.evaluate().verdict == "certified"
    assert bc.Contract.from_json(fresh.to_json()).decision.action.threshold == threshold


def test_the_guard_covers_a_fitted_model():
    (labels, scores), (train_labels, train_scores) = draw(0), draw(1)
    model = LogisticRegression().fit(train_scores[:, None], train_labels)
    threshold = bc.select_threshold(labels, model.predict_proba(scores[:, None])[:, 1]).threshold
    with pytest.raises(bc.InputError, match="chose the threshold"):
        bc.certify(model, holdout=(scores[:, None], labels), threshold=threshold)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [0.1, math.nan]}, "row 1"),
        ({"scores": [0.1]}, "1 rows"),
        ({"scores": [[0.1, 0.9], [0.2, 0.8]]}, "one column"),
        ({"labels": ["a", "b"]}, "positive="),
        ({"capacity": 5}, "share of the rows"),
        ({"capacity": math.nan}, "share of the rows"),
        ({"target": bc.Brier()}, "target="),
        ({"claims": [bc.Claim("risk", at_most=0.1)]}, "cannot guide"),
        ({"claims": [bc.Claim("recall", at_least=0.1, group="north")]}, "cannot guide"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(bc.InputError, match=message):
        bc.select_threshold(**{"labels": [0, 1], "scores": [0.1, 0.9], **change})
