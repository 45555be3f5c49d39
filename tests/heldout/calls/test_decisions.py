"""Targets, rates, subgroups, several claims, and the questions asked in reverse."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import bridgecontract as bc

rng = np.random.default_rng(1)
N = 3000
LABELS = (rng.random(N) < 0.3).astype(int)
SCORES = 0.4 * LABELS + 0.6 * rng.random(N)
FLAGS = SCORES >= 0.5
GROUPS = rng.choice(["north", "south", "west"], N)
CLASSES = rng.integers(0, 3, N)
PROBABILITIES = rng.dirichlet([1, 1, 1], N) / 2 + np.eye(3)[CLASSES] * rng.random((N, 1)) / 2
PROBABILITIES /= PROBABILITIES.sum(axis=1, keepdims=True)
AMOUNTS = rng.beta(2, 5, N) * 100
FORECASTS = np.clip(AMOUNTS + rng.normal(0, 8, N), 0, 100)
MATRIX = bc.CostMatrix(
    classes=["0", "1", "2"], true_by_predicted=[[0, 1, 2], [1, 0, 1], [10, 4, 0]]
)


def evaluated(labels=LABELS, scores=SCORES, **keywords):
    contract = bc.certify_predictions(labels, scores, **keywords)
    assert bc.Contract.from_json(contract.to_json()) == contract
    return contract.evaluate()


def clopper_pearson(events, delta=0.05):
    return beta.ppf(1 - delta, events.sum() + 1, len(events) - events.sum())


def least_cost_mean():
    table = np.array(MATRIX.true_by_predicted)
    return table[CLASSES, (PROBABILITIES @ table).argmin(axis=1)].mean()


@pytest.mark.parametrize(
    ("labels", "scores", "target", "mean"),
    [
        (CLASSES, PROBABILITIES, None, np.mean(PROBABILITIES.argmax(axis=1) != CLASSES)),
        (
            CLASSES,
            PROBABILITIES.argmax(axis=1),
            None,
            np.mean(PROBABILITIES.argmax(axis=1) != CLASSES),
        ),
        (CLASSES, PROBABILITIES, MATRIX, least_cost_mean()),
        (CLASSES, PROBABILITIES, bc.LogLoss(1e-9), metrics.log_loss(CLASSES, PROBABILITIES)),
        (LABELS, SCORES, bc.LogLoss(0.05), metrics.log_loss(LABELS, SCORES.clip(0.05, 0.95))),
        (LABELS, SCORES, bc.Brier(), metrics.brier_score_loss(LABELS, SCORES)),
        (
            AMOUNTS,
            FORECASTS,
            bc.AbsoluteError(low=0, high=100),
            metrics.mean_absolute_error(AMOUNTS, FORECASTS),
        ),
        (
            AMOUNTS,
            FORECASTS,
            bc.SquaredError(low=0, high=100),
            metrics.mean_squared_error(AMOUNTS, FORECASTS),
        ),
        (
            AMOUNTS,
            FORECASTS,
            bc.Pinball(quantile=0.9, low=0, high=100),
            metrics.mean_pinball_loss(AMOUNTS, FORECASTS, alpha=0.9),
        ),
    ],
)
def test_each_target_is_the_loss_that_its_name_says(labels, scores, target, mean):
    claim = evaluated(labels, scores, target=target).claims[0]
    assert claim.estimate == pytest.approx(mean, rel=1e-9)
    assert mean < claim.bound < 1.25 * mean


def test_fitted_models_for_several_classes_and_for_regression():
    inputs, species = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(inputs[::2], species[::2])
    for target in (None, MATRIX, bc.LogLoss(0.01)):
        assert (
            bc.certify(model, holdout=(inputs[1::2], species[1::2]), target=target).evaluate().bound
            < 0.7
        )
    inputs, progress = load_diabetes(return_X_y=True)
    model, target = Ridge(0.1).fit(inputs[::2], progress[::2]), bc.AbsoluteError(low=0, high=400)
    assert (
        40
        < bc.certify(model, holdout=(inputs[1::2], progress[1::2]), target=target).evaluate().bound
        < 55
    )


def test_a_loss_of_your_own_and_its_comparator():
    grades, older = rng.choice([0, 1, 2], (2, N), p=[0.8, 0.15, 0.05])
    target = bc.BoundedLoss(name="grade lost", low=0, high=2)
    alone = bc.certify_losses(grades, target=target).evaluate()
    paired = bc.certify_losses(grades, comparator=older, target=target).evaluate()
    assert alone.bound == bc.bounds.mean_upper(grades, high=2)
    assert paired.bound == bc.bounds.mean_upper(grades - older, low=-2, high=2)


def test_a_continuous_loss_on_many_rows_makes_a_small_contract():
    losses, older = np.random.default_rng(2).beta(1, 20, (2, 300_000))
    claims = [bc.Claim("risk"), bc.Claim("regret", comparator="older")]
    assert len(bc.certify_losses(losses, comparator=older, claims=claims).to_json()) < 100_000


@pytest.mark.parametrize(
    ("metric", "events", "lower"),
    [
        ("false-negative-rate", ~FLAGS[LABELS == 1], False),
        ("false-positive-rate", FLAGS[LABELS == 0], False),
        ("flagged", FLAGS, False),
        ("missed-positives", ~FLAGS & (LABELS == 1), False),
        ("error-rate", FLAGS != LABELS, False),
        ("recall", FLAGS[LABELS == 1], True),
        ("specificity", ~FLAGS[LABELS == 0], True),
        ("precision", LABELS[FLAGS] == 1, True),
    ],
)
def test_each_rate_is_bounded_from_its_natural_side(metric, events, lower):
    expected = 1 - clopper_pearson(~events) if lower else clopper_pearson(events)
    assert evaluated(claims=[bc.Claim(metric)]).bound == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("limit", "status"), [(0.7, "met"), (0.82, "undecided"), (0.95, "refuted")]
)
def test_a_lower_limit_reads_naturally(limit, status):
    result = evaluated(claims=[bc.Claim("recall", at_least=limit)])
    assert result.claims[0].status == status
    assert "recall is at least 0.8" in str(result)


def test_a_queue_claims_its_misses_and_its_load():
    missed, load = evaluated(target=bc.Queue(0.1), threshold=0.85).claims
    assert missed.bound == pytest.approx(clopper_pearson((SCORES < 0.85) & (LABELS == 1), 0.025))
    assert (load.claim.at_most, load.status) == (0.1, "met")
    assert evaluated(target=bc.Queue(0.1)).claims[1].status == "refuted"


def test_groups_pay_for_each_bound_shown_but_not_for_the_worst():
    result, errors = evaluated(groups=GROUPS, confidence=0.97), FLAGS != LABELS
    overall, worst, *each = (claim.bound for claim in result.claims)
    names = ["north", "south", "west"]
    assert overall == pytest.approx(clopper_pearson(errors, 0.01))
    assert worst == pytest.approx(max(clopper_pearson(errors[g == GROUPS], 0.01) for g in names))
    assert each == pytest.approx([clopper_pearson(errors[g == GROUPS], 0.01 / 3) for g in names])
    assert (result.claims[1].claim.worst_of, result.confidence) == (tuple(names), 0.97)


@pytest.mark.parametrize(
    "keywords",
    [
        {"groups": GROUPS, "group_names": ["east"]},
        {"groups": pd.Series(GROUPS, dtype=pd.CategoricalDtype(["east", *set(GROUPS)]))},
        {"groups": np.where(np.arange(N) == 0, "east", GROUPS)},
    ],
    ids=["named", "categorical", "tiny"],
)
def test_an_empty_or_tiny_group_is_undecided(keywords):
    result = evaluated(limit=0.3, shift=bc.NoShift(), **keywords)
    statuses = {claim.claim.group: claim.status for claim in result.claims[2:]}
    assert statuses == {"east": "undecided", "north": "met", "south": "met", "west": "met"}
    assert not result.passed


def test_deleting_a_groups_claim_does_not_tighten_the_others():
    contract = bc.certify_predictions(LABELS, SCORES, groups=GROUPS)
    alone = contract.replace(claims=contract.claims[-1:]).evaluate()
    assert alone.bound == contract.evaluate().claims[-1].bound


def test_counts_give_the_same_result_as_rows():
    rows = pd.DataFrame({"label": LABELS, "flag": FLAGS, "group": GROUPS})
    table = rows.value_counts().reset_index()
    from_counts = evaluated(
        table["label"], table["flag"], groups=table["group"], counts=table["count"]
    )
    assert from_counts.claims == evaluated(groups=GROUPS).claims


def test_all_must_pass_is_sharper_and_labeled():
    claims = [bc.Claim("risk", at_most=0.2), bc.Claim("recall", at_least=0.7)]
    together, sharper = (evaluated(claims=claims, testing=t) for t in ("together", "all-must-pass"))
    assert together.bound == pytest.approx(clopper_pearson(FLAGS != LABELS, 0.025))
    assert sharper.bound == pytest.approx(clopper_pearson(FLAGS != LABELS, 0.05))
    assert together.confidence == sharper.confidence == 0.95
    assert "All-must-pass" in str(sharper)


def test_the_kl_bound_is_selectable_and_looser():
    assert evaluated(method="kl").bound > evaluated().bound


def test_rates_within_a_class_do_not_move_under_label_shift():
    claims, shift = [bc.Claim("recall")], bc.LabelShift(positive_rate=(0.01, 0.9))
    assert evaluated(claims=claims, shift=shift).bound == evaluated(claims=claims).bound


def test_another_shift_can_be_tried_without_the_rows():
    contract, shift = bc.certify_predictions(LABELS, SCORES, owner="fraud"), bc.TotalVariation(0.02)
    shifted = contract.with_shift(bc.NoShift()).with_shift(shift)
    assert shifted.evaluate().claims == evaluated(shift=shift).claims
    assert shifted.spans.shift.owner == "fraud"
    assert shifted.spans.shift.expiry.at == contract.measurements[0].expiry.at


def test_rows_from_deployment_need_no_declared_shift():
    contract = bc.certify_predictions(LABELS, SCORES, holdout_from="deployment")
    assert (contract.evaluate().verdict, contract.evaluate().bound) == (
        "certified",
        evaluated().bound,
    )
    assert contract.evaluate(fired=["population-changed"]).verdict == "open"


def test_the_largest_shift_of_each_kind_is_the_edge_of_the_limit():
    keywords = {"claims": [bc.Claim("risk", at_most=0.5)], "groups": GROUPS}
    keywords["target"] = bc.Costs(false_positive=1, false_negative=4)
    found = bc.certify_predictions(LABELS, SCORES, **keywords).largest_shift()
    assert len(found) == 6
    for kind, shift in found.items():
        result = evaluated(shift=shift, **keywords)
        assert result.passed
        assert kind == "subgroup mix" or result.bound > 0.495


def test_no_shift_is_small_enough_for_a_limit_that_fails_already():
    assert set(bc.certify_predictions(LABELS, SCORES, limit=0.01).largest_shift().values()) == {
        None
    }


def test_the_forecast_rows_settle_the_claim_and_far_fewer_do_not():
    contract = bc.certify_predictions(LABELS, SCORES, limit=0.005 + np.mean(FLAGS != LABELS))
    times = 1 + contract.forecast_rows() / N
    limit = contract.claims[0].at_most
    for factor, status in ((np.ceil(times), "met"), (np.floor(times * 0.7), "undecided")):
        assert evaluated(counts=np.full(N, factor), limit=limit).claims[0].status == status
    assert "Forecast" in contract.evaluate().gaps[-1].next_step
    assert bc.certify_predictions(LABELS, SCORES, limit=0.01).forecast_rows() is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"labels": AMOUNTS, "scores": FORECASTS, "target": bc.AbsoluteError(low=0, high=50)},
            "labels at row",
        ),
        (
            {
                "labels": AMOUNTS,
                "scores": FORECASTS - 1,
                "target": bc.AbsoluteError(low=0, high=100),
            },
            "scores at row",
        ),
        ({"labels": CLASSES + 1, "scores": CLASSES, "target": MATRIX}, "'3' is not one of"),
        ({"labels": CLASSES, "scores": PROBABILITIES[:, :2]}, "2 columns"),
        ({"labels": CLASSES, "scores": PROBABILITIES / 2, "target": bc.Brier()}, "sum of the row"),
        ({"scores": 2 * SCORES, "target": bc.Brier()}, "not a probability"),
        ({"shift": bc.LabelShift(shares={"0": (0, 1), "2": (0, 1)})}, "the classes are"),
        ({"groups": GROUPS, "shift": bc.SubgroupMix({"north": (0, 1)})}, "every group a share"),
        ({"shift": bc.SubgroupMix({"north": (0, 1)})}, "groups="),
        ({"clusters": np.arange(N) // 3, "shift": bc.LabelShift((0.1, 0.2))}, "clusters"),
        ({"clusters": np.arange(N) // 3, "weight_by": "row"}, "max_cluster_rows"),
        ({"clusters": np.arange(N) // 3, "weight_by": "row", "max_cluster_rows": 2}, "has 3 rows"),
        ({"clusters": np.arange(N) // 3, "groups": GROUPS}, "two groups"),
    ],
)
def test_what_does_not_fit_the_declaration_is_refused(keywords, message):
    with pytest.raises(bc.BridgeError, match=message):
        evaluated(**keywords)


def test_an_infeasible_shift_is_refused():
    with pytest.raises(bc.BridgeError, match="no population has these shares"):
        bc.SubgroupMix({"north": (0.1, 0.3), "south": (0.1, 0.3)})


def test_the_worst_of_one_group_is_paid_for_beside_that_groups_own_bound():
    claims = [bc.Claim("risk", worst_of=["north"])]
    claims += [bc.Claim("risk", group=name) for name in ("north", "south")]
    result = evaluated(groups=GROUPS, claims=claims)
    assert [claim.delta for claim in result.claims] == [0.025, 0.0125, 0.0125]
    assert result.confidence == 0.95


def test_a_rate_over_clusters_is_certified_under_a_change_of_mix():
    clusters = np.arange(N) // 3
    result = evaluated(
        clusters=clusters,
        groups=GROUPS[clusters],
        claims=[bc.Claim("recall", at_least=0.7)],
        shift=bc.SubgroupMix(dict.fromkeys(["north", "south", "west"], (0.2, 0.5))),
    )
    assert result.passed
    assert result.bound < FLAGS[LABELS == 1].mean()


def test_the_largest_mix_of_weighted_clusters_lies_around_the_shares_of_rows():
    clusters = np.repeat(np.arange(2200), [10] * 200 + [1] * 2000)
    contract = bc.certify_losses(
        np.where(clusters < 200, 0.3, 0.0),
        clusters=clusters,
        groups=np.where(clusters < 200, "firms", "people"),
        weight_by="row",
        max_cluster_rows=10,
        limit=0.25,
    )
    least, greatest = contract.largest_shift()["subgroup mix"].shares["firms"]
    assert (least + greatest) / 2 == pytest.approx(0.5, abs=1e-3)


def test_declaring_an_approximation_error_does_not_hide_the_route_of_repeated_inputs():
    random = np.random.default_rng(3)
    inputs = random.integers(0, 2, (8000, 3)).astype(float)
    labels = inputs @ [2, -1, 1] - 0.9 + random.logistic(size=8000) > 0
    train, holdout = (inputs[:4000], labels[:4000]), (inputs[4000:], labels[4000:])
    shared = {"holdout": holdout, "comparator": "bayes"}
    model, lines = LogisticRegression().fit(*train), bc.LinearClass(weight_norm=5, input_norm=2)
    alone = bc.certify(model, **shared).evaluate()
    both = bc.certify(model, train=train, model_class=lines, approximation_error=0.05, **shared)
    assert alone.bound <= both.evaluate().bound < 1.2 * alone.bound
    assert both.evaluate().confidence == 0.95


def test_the_kl_bound_reaches_the_floor_rule():
    inputs = np.column_stack([SCORES - 0.5])
    train, holdout = (inputs[:500], LABELS[:500]), (inputs[500:], LABELS[500:])
    model = LinearSVC(loss="hinge", max_iter=10_000).fit(*train)
    shared = {"train": train, "holdout": holdout}
    shared["model_class"] = bc.LinearClass(weight_norm=10, input_norm=0.5)
    sharp, classical = (bc.certify(model, method=m, **shared).evaluate() for m in ("gaffke", "kl"))
    assert sharp.partial.bound < classical.partial.bound
