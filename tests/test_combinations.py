"""Every pair of features is refused, or stops and says so, or honors both."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bridgecontract as bc
from bridgecontract.release.new_rows import units_in_table
from bridgecontract.reports.formats import Format, render


def draw(rows, seed):
    random = np.random.default_rng(seed)
    chance = random.beta(0.8, 1.2, rows)
    labels, second = (random.random((2, rows)) < chance).astype(int)
    new, old, third = np.clip(chance + random.normal(0, [[0.1], [0.2], [0.02]], (3, rows)), 0, 1)
    customer = random.integers(rows // 3, size=rows)
    frame = pd.DataFrame({"y": labels, "y2": second, "p": new, "old": old, "third": third}).round(2)
    return frame.assign(
        id=np.arange(rows),
        customer=customer,
        age=np.array(["young", "middle", "old"])[customer % 3],
        sex=np.array(["f", "m"])[customer % 2],
        n=random.integers(1, 3, rows),
        w=random.choice([1.0, 2.5], rows),
        loan=random.integers(1, 10, rows) * 1.0,
        split=random.choice(["kept", "left"], rows, p=[0.8, 0.2]),
        is_blank=random.random(rows) < 0.05,
    )


ROWS, EARLIER, LIVE = draw(300, 0), draw(300, 1), draw(300, 2)
COSTS = bc.Costs(false_positive=1, false_negative=3)
ROUNDING = 1e-3
"""A contract stores rounded values of clusters."""
COLUMNS = ("comparator", "challenger", "clusters", "counts", "amounts", "sample_weight", "ids")

# A feature is some keywords of `certify_table`, some fields of the claim, or another way in.
FEATURES = {
    "weights": {"sample_weight": "w", "max_weight": 3},
    "amounts": {"amounts": "loan", "target": COSTS.replace(max_amount=10)},
    "clusters": {"clusters": "customer"},
    "clusters-by-row": {"clusters": "customer", "weight_by": "row", "max_cluster_rows": 20},
    "counts": {"counts": "n"},
    "missing-labels": {"missing_labels": "worst-case"},
    "anytime": {"stopping": "anytime"},
    "threshold": {"threshold": 0.3},
    "repeat-labels": {"repeat_labels": "y2", "comparator": "bayes", "limit": 0.3},
    "best-threshold": {"comparator": "best-threshold", "limit": 0.3},
    "challenger": {"challenger": "third", "comparator": "bayes", "limit": 0.3},
    "where": {"where": "split=kept", "way": "table"},
    "baseline": {"baseline": True, "ids": "id", "way": "table", "claim.comparator": "incumbent"},
    "measured-labels": {"shift": bc.LabelShift(), "deployment_scores": True},
    "measured-scores": {"shift": bc.ScoreMix(4), "deployment_scores": True},
    "measured-groups": {"shift": bc.SubgroupMix(), "groups": ["age"], "deployment_groups": True},
    "ball": {"shift": bc.TotalVariation(0.02)},
    "compared": {"comparator": "old", "claim.comparator": "incumbent"},
    "one-group": {"groups": ["age"], "claim.group": "old"},
    "gap": {"groups": ["age"], "claim.gap_across": "age"},
    "average": {"groups": ["age"], "claim.average_across": "age"},
    "two-attributes": {"groups": ["age", "sex"], "claim.ratio_across": "sex"},
    "own-target": {"claim.metric": "risk", "claim.target": bc.Brier()},
    "own-label": {"claim.metric": "recall", "claim.label": "0"},
    "f-beta": {"claim.metric": "f-beta", "claim.beta": 2},
    **{
        name: {"claim.metric": name}
        for name in ("precision", "f1", "balanced-accuracy", "macro-f1", "auc", "bias")
    },
    "scores": {"claim.metric": "score", "own": True},
    "judge": {"claim.metric": "score", "own": True, "judge": "judged"},
    **{way: {"way": way} for way in ("table", "model", "candidates", "renewal")},
}


def merged(*names):
    """None where two features set one keyword differently."""
    case = {}
    for name in names:
        if any(case.setdefault(key, value) != value for key, value in FEATURES[name].items()):
            return None
    return case


def claim_of(case):
    fields = {key[6:]: value for key, value in case.items() if key.startswith("claim.")}
    return bc.Claim(**{"metric": "risk"} | fields)


def as_seen(case, rows):
    """The rows as the user has them, with the scores of an eval and with gaps in the labels."""
    if "own" in case:
        right = {name: 1.0 * ((rows[name] >= 0.5) == rows.y) for name in ("p", "old")}
        rows = rows.assign(**right, judged=right["p"].where(rows.id % 9 > 0, 1))
    gaps = rows.id % 2 > 0 if "judge" in case else rows.is_blank & ("missing_labels" in case)
    column = "p" if "own" in case else "y"
    return rows.assign(**{column: rows[column].mask(gaps)}) if gaps.any() else rows


def keywords_of(case):
    kept = {k: v for k, v in case.items() if k not in ("way", "own") and "." not in k}
    return {"shift": bc.NoShift(), "claims": [claim_of(case)], "model_file": __file__} | kept


def from_table(case, rows):
    keywords = keywords_of(case) | {key: LIVE for key in case if key.startswith("deployment_")}
    if "baseline" in case:
        keywords["baseline"] = rows.assign(p=rows.old)[::-1]
    named = {"metric": "p"} if "own" in case else {"label": "y", "score": "p"}
    return bc.certify_table(rows, **named, **keywords)


def with_columns(case, rows):
    keywords = keywords_of(case)
    for key in keywords.keys() & {*COLUMNS, "groups", "repeat_labels", "judge"}:
        if keywords[key] not in ("bayes", "best-threshold"):
            keywords[key] = rows[keywords[key]]
    live = {"deployment_scores": LIVE.p, "deployment_groups": LIVE.age}
    return keywords | {key: live[key] for key in live.keys() & case.keys()}


def from_arrays(case, rows):
    if "own" in case:
        return bc.certify_scores(rows.p, **with_columns(case, rows))
    return bc.certify_predictions(rows.y, rows.p, **with_columns(case, rows))


class FirstColumn:
    classes_ = np.array([0, 1])

    def predict_proba(self, inputs):
        return np.column_stack([1 - inputs["p"], inputs["p"]])

    def predict(self, inputs):
        return (inputs["p"] >= 0.5).astype(int)


def from_model(case, rows):
    holdout = rows[["p", "id"]], rows.y
    return bc.certify(FirstColumn(), holdout=holdout, **with_columns(case, rows))


def from_candidates(case, rows):
    candidates, holdout = {"new": rows.p, "third": rows.third}, (rows[["id"]], rows.y)
    return bc.certify_candidates(
        candidates, holdout=holdout, chosen="new", **with_columns(case, rows)
    )


def from_renewal(case, rows):
    earlier, keywords = from_arrays(case, as_seen(case, EARLIER)), with_columns(case, rows)
    columns = {k: v for k, v in keywords.items() if isinstance(v, pd.Series | pd.DataFrame)}
    first = [rows.p] if "own" in case else [rows.y, rows.p]
    return bc.renew(earlier, *first, model_file=__file__, **columns)


def certified(case):
    return globals()[f"from_{case.get('way', 'arrays')}"](case, as_seen(case, ROWS))


def plain_metric(case, claim, rows, output):
    labels, scores, weights = rows.y, rows[output], rows.weight
    flags, weighted = scores >= case.get("threshold", 0.5), {"sample_weight": weights}
    if claim.metric == "score":
        return np.average((scores >= 0.5) == labels, weights=weights)
    if claim.target:
        return metrics.brier_score_loss(labels, scores, **weighted)
    if claim.metric in ("risk", "regret"):
        cost = rows.loan * np.where(labels, 3, 1) if "amounts" in case else 1
        return np.average(cost * (flags != labels), weights=weights)
    if claim.metric == "bias":
        return abs(np.average(scores - labels, weights=weights))
    if claim.metric == "auc":
        return metrics.roc_auc_score(labels, scores, **weighted)
    measure, details = {
        "recall": (metrics.recall_score, {"pos_label": 0}),
        "precision": (metrics.precision_score, {}),
        "f1": (metrics.f1_score, {}),
        "f-beta": (metrics.fbeta_score, {"beta": 2}),
        "macro-f1": (metrics.f1_score, {"average": "macro"}),
        "balanced-accuracy": (metrics.balanced_accuracy_score, {}),
    }[claim.metric]
    return measure(labels, flags.astype(int), **details, **weighted)


def weights_of(case, rows):
    counts = rows.n if "counts" in case else rows.n * 0 + 1
    weights = counts * (rows.w if "sample_weight" in case else 1)
    if "clusters" in case and "weight_by" not in case:
        return weights / counts.groupby(rows.customer).transform("sum")
    return weights


def plain_value(case, rows):
    """The claim's value by NumPy and scikit-learn."""
    claim = claim_of(case)
    rows = rows[rows.split == "kept"] if "where" in case else rows
    rows = rows.assign(weight=weights_of(case, rows))

    def value(some):
        rival = plain_metric(case, claim, some, "old") if claim.comparator else 0
        return plain_metric(case, claim, some, "p") - rival

    if claim.across:
        values = np.array([value(some) for _, some in rows.groupby(claim.topic.attribute)])
        if claim.across == "ratio":
            return values.min() / values.max()
        return np.ptp(values) if claim.across == "gap" else values.mean()
    return value(rows[rows.age == claim.group] if claim.group else rows)


def completions(case):
    """Some ways to fill in the missing labels, the worst and the best of a mean among them."""
    flags = ROWS.p >= (0.5 if "own" in case else case.get("threshold", 0.5))
    for filling in (flags, ROWS.p >= 0.5, ROWS.p > ROWS.old, ROWS.p < 2):
        for labels in (filling, ~filling):
            yield ROWS.assign(y=ROWS.y.mask(ROWS.is_blank, labels.astype(int)))


def assert_regret_is_observed(case, regret):
    if regret.bound is not None:
        plain = {key: case[key] for key in case.keys() & {"threshold", "counts", "where"}}
        best = min(plain_value(plain | {"threshold": cut}, ROWS) for cut in set(ROWS.p))
        assert regret.observed == pytest.approx(plain_value(plain, ROWS) - best, abs=0.01)


def checked_pair(case):
    """The gate's view of the case, after holding it to the oracle. None if the call is refused."""
    try:
        claim, contract = claim_of(case), certified(case)
    except bc.BridgeError:
        return None
    assert bc.Contract.from_json(contract.to_json()) == contract
    checked = bc.Gate().check(contract)
    found = next(each for each in checked.evaluation.claims if each.claim == claim)
    assert found.verdict == "certified" or checked.evaluation.gaps
    if found.bound is None:
        return checked
    sign = 1 if claim.side == "upper" else -1
    bound = found.bound if found.unshifted_bound is None else found.unshifted_bound
    if "missing_labels" in case:
        values = [plain_value(case, rows) for rows in completions(case)]
        assert all(sign * bound > sign * value for value in values)
        if not claim.across:
            low, high = found.observed_range or [found.observed] * 2
            assert low - ROUNDING <= min(values) <= max(values) <= high + ROUNDING
            assert claim.comparator or high - low <= np.ptp(values) + ROUNDING
    else:
        tolerance = 0.08 if "judge" in case else ROUNDING if "clusters" in case else 1e-4
        assert found.observed == pytest.approx(plain_value(case, ROWS), abs=tolerance)
        assert sign * bound > sign * found.observed
    if case.get("comparator") == "best-threshold":
        assert_regret_is_observed(case, checked.evaluation.claims[0])
    rules = {each.evidence.rule for each in contract.measurements}
    assert ("stopping" in case) == all("anytime" in rule for rule in rules)
    assert ("clusters" in case) == (contract.decision.sampling_unit != "row")
    return checked


@pytest.mark.parametrize("first", FEATURES)
def test_a_feature_alone_and_with_each_later_one(first):
    names = list(FEATURES)
    checks = []
    for second in names[names.index(first) :]:
        try:
            checks.append((case := merged(first, second)) and checked_pair(case))
        except AssertionError as error:
            raise AssertionError(f"{first} with {second}: {error}") from error
    assert checks[0].evaluation.verdict == "certified"
    checks = list(filter(None, checks))
    for form in Format:
        # A page of many contracts has no what-ifs, which would take most of the time.
        assert render(checks * (1 + (form == "html") * (10 // len(checks))), form)


def test_the_oracle_would_notice_an_ignored_feature():
    plain = plain_value({}, ROWS)
    for name in ("weights", "amounts", "clusters", "counts", "threshold", "where", "one-group"):
        assert abs(plain_value(FEATURES[name], ROWS) - plain) > ROUNDING, name


ON_ROWS = ("weights", "amounts", "clusters", "clusters-by-row", "counts", "threshold", "where")
ON_CLAIMS = ("compared", "one-group", "own-target", "own-label", "precision", "f1", "scores")


@pytest.mark.parametrize("first", ON_ROWS)
def test_a_monitor_reads_rows_as_the_contract_did(first):
    for second in (first, *ON_CLAIMS):
        case = merged(first, second)
        if "own" in case and case.keys() & {"amounts", "threshold"}:
            continue
        rows = as_seen(case, ROWS)
        monitor = bc.Monitor(from_table(case, rows))
        units, _ = units_in_table(monitor.state, rows, {})
        mean = np.average(units.values, weights=units.counts * units.weights)
        metric = monitor.state.claim.topic.metric
        seen = metric.transformed(mean, 1.0) if metric.is_transformed else mean
        assert seen == pytest.approx(plain_value(case, ROWS)), second


@pytest.mark.parametrize("names", [("counts",), ("amounts",), ("counts", "amounts")])
def test_a_selected_threshold_is_the_cheapest_by_the_oracle(names):
    case = merged(*names)
    keywords = {k: v for k, v in with_columns(case, ROWS).items() if k in case}
    selection = bc.select_threshold(ROWS.y, ROWS.p, **keywords)
    costs = {cut: plain_value(case | {"threshold": cut}, ROWS) for cut in set(ROWS.p)}
    assert selection.cost == pytest.approx(min(costs.values()))
    assert selection.cost == pytest.approx(
        plain_value(case | {"threshold": selection.threshold}, ROWS)
    )


def other_outputs():
    """Labels, outputs and keywords of the other kinds of model, with metrics and their oracles."""
    random = np.random.default_rng(3)
    chances = random.dirichlet([1, 1, 1], len(ROWS))
    classes = (random.random((len(ROWS), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    guess, is_sure = chances.argmax(axis=1), chances.max(axis=1) >= 0.6
    among = chances[np.arange(len(ROWS)), classes]
    errors = (ROWS.p - ROWS.third).to_numpy()
    yield classes, chances, {}, bc.Claim("accuracy"), guess == classes
    yield classes, chances, {}, bc.Claim("top-k", k=2), among > chances.min(axis=1)
    precision = np.where(guess == 2, classes == 2, np.nan)
    yield classes, chances, {}, bc.Claim("precision", label="2"), precision
    abstains, wrong = (
        {"target": bc.Abstaining(below=0.6)},
        np.where(is_sure, guess != classes, np.nan),
    )
    yield classes, chances, abstains, bc.Claim("answered-error"), wrong
    sets = {"target": bc.PredictionSets()}
    yield classes, chances > 0.2, sets, bc.Claim("coverage"), among > 0.2
    yield classes, chances > 0.2, sets, bc.Claim("set-size"), (chances > 0.2).sum(axis=1)
    yield (
        ROWS.third,
        ROWS.p,
        {"target": bc.SquaredError(low=0, high=1)},
        bc.Claim("rmse"),
        errors**2,
    )
    capped = {"target": bc.CappedError(0.125)}
    yield ROWS.third, ROWS.p, capped, bc.Claim("at-cap"), abs(errors) >= 0.125
    ends, spans = np.column_stack([ROWS.p - 0.125, ROWS.p + 0.125]), bc.Intervals(max_width=1)
    yield ROWS.third, ends, {"target": spans}, bc.Claim("coverage"), abs(errors) <= 0.125


@pytest.mark.parametrize(
    "names",
    [
        *((name,) for name in ("weights", "clusters", "clusters-by-row", "counts", "anytime")),
        ("weights", "clusters", "counts"),
        ("weights", "ball", "one-group"),
    ],
    ids="+".join,
)
def test_other_kinds_of_output_weigh_their_rows_alike(names):
    case = merged(*names)
    weights = weights_of(case, ROWS) * (ROWS.age == "old" if "claim.group" in case else 1)
    for labels, outputs, keywords, claim, values in other_outputs():
        keywords = with_columns(case, ROWS) | keywords
        keywords["claims"] = [claim.replace(group=case.get("claim.group"))]
        found = bc.certify_predictions(labels, outputs, **keywords).evaluate().claims[0]
        counted = ~np.isnan(values)
        mean = np.average(values[counted], weights=weights[counted])
        expected = mean**0.5 if claim.metric == "rmse" else mean
        assert found.observed == pytest.approx(expected, abs=ROUNDING), claim
