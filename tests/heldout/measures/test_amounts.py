import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from bridgecontract.rules.bridges import classical_curve

RNG = np.random.default_rng(0)
SCORES = RNG.beta(1, 3, 3000)
LABELS = 1 * (RNG.random(3000) < SCORES)
LOANS = np.minimum(RNG.lognormal(6 + LABELS, 0.7), 5000).round(2)
MONEY = bc.Costs(false_positive=0.15, false_negative=0.6, max_amount=5000)


def lost(flagged):
    return LOANS * np.where(flagged, 0.15 * (1 - LABELS), 0.6 * LABELS)


def certified(**options):
    options = {"target": MONEY, "amounts": LOANS} | options
    return bc.certify_predictions(LABELS, SCORES, 0.25, **options)


def test_the_loss_and_the_best_constant_are_in_money():
    contract = certified()
    result, seen = contract.evaluate(), contract.measurements[0].evidence.observed
    assert result.claims[0].estimate == pytest.approx(lost(SCORES >= 0.25).mean(), rel=1e-4)
    exact = bc.bounds.mean_upper(lost(SCORES >= 0.25), low=0, high=3000, confidence=0.95)
    assert result.bound == pytest.approx(exact, rel=2e-3)
    assert seen.constant == pytest.approx(min(lost(True).mean(), lost(False).mean()), rel=1e-3)
    assert "0.15 times the amount" in str(result)


@pytest.mark.parametrize("column", ["counts", "sample_weight"])
def test_counts_and_weights_multiply_the_money(column):
    weights = RNG.integers(1, 4, 3000)
    contract = certified(**{column: weights}, max_weight=3 if column != "counts" else None)
    seen = contract.measurements[0].evidence.observed
    assert seen.model == pytest.approx(np.average(lost(SCORES >= 0.25), weights=weights), rel=5e-3)
    assert seen.constant == pytest.approx(np.average(lost(True), weights=weights), rel=5e-3)


def test_a_claim_can_be_in_money_alone_and_rates_ignore_amounts():
    north = np.arange(3000) % 2 == 0
    claims = [
        bc.Claim("risk"),
        bc.Claim("risk", target=MONEY, comparator="incumbent"),
        bc.Claim("risk", target=MONEY, group="True"),
        bc.Claim("recall"),
    ]
    rival, flagged = SCORES**1.2, SCORES >= 0.25
    result = certified(target=None, claims=claims, comparator=rival, groups=north).evaluate()
    assert [each.estimate for each in result.claims] == pytest.approx(
        [
            (flagged != LABELS).mean(),
            (lost(flagged) - lost(rival >= 0.25)).mean(),
            lost(flagged)[north].mean(),
            flagged[LABELS == 1].mean(),
        ],
        rel=1e-3,
    )


def test_a_row_with_no_label_loses_the_most_that_it_could():
    unknown, flagged = np.arange(3000) < 200, SCORES >= 0.25
    options = {"threshold": 0.25, "target": MONEY, "amounts": LOANS}
    blank = np.where(unknown, np.nan, LABELS)
    given = bc.certify_predictions(blank, SCORES, missing_labels="worst-case", **options)
    worst = bc.certify_predictions(np.where(unknown, ~flagged, LABELS), SCORES, **options)
    assert given.evaluate().bound == pytest.approx(worst.evaluate().bound, rel=2e-3)


def test_a_file_gives_the_same_bound(tmp_path):
    pd.DataFrame({"y": LABELS, "p": SCORES, "loan": LOANS}).to_csv(path := tmp_path / "rows.csv")
    read = bc.certify_table(
        path, label="y", score="p", threshold=0.25, target=MONEY, amounts="loan"
    )
    assert read.evaluate().bound == pytest.approx(certified().evaluate().bound)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amounts": None}, "go together"),
        ({"target": MONEY.replace(max_amount=None)}, "go together"),
        ({"amounts": LOANS + 1}, "max_amount=5000"),
        ({"amounts": -LOANS}, "amounts at row 0"),
        ({"amounts": LOANS * np.nan}, "not a finite number"),
        ({"claims": [bc.Claim("risk", target=MONEY.replace(max_amount=100))]}, "max_amount=100"),
    ],
)
def test_amounts_outside_their_declaration_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        certified(**options)


def test_no_rule_for_a_table_of_costs_speaks_of_money():
    decision = certified().decision.replace(action=bc.Threshold(0.2, on="probability"))
    assert classical_curve("logistic", decision) is None
    assert classical_curve("logistic", decision.replace(target=MONEY.replace(max_amount=None)))
    inputs = SCORES.round(1)[:, None]
    model = LogisticRegression().fit(inputs[:500], LABELS[:500])
    options = {"holdout": (inputs, LABELS), "target": MONEY, "amounts": LOANS}
    with pytest.raises(bc.InputError, match="cannot go with amounts="):
        bc.certify(model, comparator="bayes", **options)
    [risk] = bc.certify(model, **options).evaluate().claims
    assert risk.estimate == pytest.approx(lost(model.predict(inputs)).mean(), rel=1e-3)


def test_the_cheapest_threshold_counts_the_money():
    chosen = bc.select_threshold(LABELS, SCORES, target=MONEY, amounts=LOANS)
    assert chosen.cost == pytest.approx(min(lost(each <= SCORES).mean() for each in SCORES))
    assert chosen.cost == pytest.approx(lost(chosen.threshold <= SCORES).mean())
    limited = bc.select_threshold(LABELS, SCORES, target=MONEY, amounts=LOANS, capacity=0.2)
    assert 0.15 < limited.flagged < 0.2
    assert limited.cost_without_limits == pytest.approx(chosen.cost)
