from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc

RNG, ROWS = np.random.default_rng(0), np.arange(2000)
NAMES = np.array(["ant", "bee", "cat"])
CHANCES = RNG.dirichlet([0.3] * 3, 2000)
CODES = (CHANCES.cumsum(axis=1) < RNG.random((2000, 1))).sum(axis=1)
LABELS, RIVAL = NAMES[CODES], 0.8 * CHANCES + 0.2 * RNG.dirichlet([0.3] * 3, 2000)
SETS = CHANCES > 0.45
LISTS = [NAMES[row].tolist() for row in SETS]
VALUES = RNG.normal(size=2000)
ENDS = RNG.normal(0, 0.3, (2000, 1)) + RNG.uniform(1, 2, (2000, 1)) * [-1, 1]
SURE = bc.Abstaining(below=0.7)
AT_MOST = bc.Claim("answered-error", at_most=0.15)


def estimates(contract):
    return [each.estimate for each in contract.evaluate().claims]


def selective(chances, codes=CODES, below=0.7):
    answered = chances.max(axis=1) >= below
    return [(chances.argmax(axis=1) != codes)[answered].mean(), answered.mean()]


def test_the_error_among_answers_has_its_exact_bound():
    result = bc.certify_predictions(LABELS, CHANCES, target=SURE, limit=0.2).evaluate()
    error, share = selective(CHANCES)
    assert [each.estimate for each in result.claims] == pytest.approx([error, share])
    answers, wrong = round(share * 2000), round(error * share * 2000)
    assert result.bound == pytest.approx(beta.ppf(0.975, wrong + 1, answers - wrong), rel=1e-4)
    assert "probability below 0.7" in str(result)


def test_a_value_two_classes_and_a_model_abstain_alike():
    said = np.where(CHANCES.max(axis=1) >= 0.7, NAMES[CHANCES.argmax(axis=1)], "unsure")
    by_value = bc.certify_predictions(LABELS, said, target=bc.Abstaining(value="unsure"))
    assert estimates(by_value) == pytest.approx(selective(CHANCES))
    chance, is_cat = CHANCES[:, 2], 1 * (CODES == 2)
    of_two = bc.certify_predictions(is_cat, chance, target=SURE)
    assert estimates(of_two) == pytest.approx(selective(np.c_[1 - chance, chance], is_cat))
    model = LogisticRegression().fit(RIVAL, LABELS)
    fitted = bc.certify(model, holdout=(CHANCES, LABELS), target=SURE)
    assert estimates(fitted) == pytest.approx(selective(model.predict_proba(CHANCES)))


@pytest.mark.parametrize("several", [False, True])
def test_two_abstaining_models_are_compared_in_each_group(several):
    even = ROWS % 2 == 0
    groups = {"even": even, "early": ROWS < 900} if several else even
    contract = bc.certify_predictions(LABELS, CHANCES, comparator=RIVAL, target=SURE, groups=groups)
    claims = contract.evaluate().claims
    assert claims[0].estimate == pytest.approx(selective(CHANCES)[0] - selective(RIVAL)[0])
    ours, theirs = (selective(each[even], CODES[even])[0] for each in (CHANCES, RIVAL))
    in_even = next(each for each in claims if each.claim.group == "True")
    assert in_even.estimate == pytest.approx(ours - theirs)
    assert all(each.bound is not None for each in claims)


def test_a_model_that_never_answers_does_not_pass():
    target = bc.Abstaining(below=1)
    result = bc.certify_predictions(LABELS, RIVAL, target=target, limit=0.1, shift=bc.NoShift())
    assert (result.evaluate().bound, result.evaluate().passed) == (1, False)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_the_chosen_confidence_meets_the_limit_and_cannot_be_certified_on_its_rows(kind):
    chances = CHANCES.astype(kind)
    chosen = bc.select_threshold(LABELS, chances, target=bc.Abstaining(), claims=[AT_MOST])
    error, share = selective(chances, below=chosen.target.below)
    assert (chosen.guarantees[0].observed, chosen.flagged) == pytest.approx((error, share))
    assert 0.1 < error < 0.135
    with pytest.raises(bc.InputError, match="seem to have chosen it"):
        bc.certify_predictions(LABELS, chances, target=chosen.target)


def test_a_share_to_answer_is_met_with_few_wrong_answers_or_refused():
    half = bc.Claim("answered", at_least=0.5)
    chosen = bc.select_threshold(LABELS, CHANCES, target=bc.Abstaining(), claims=[half])
    assert 0.515 < chosen.flagged < 0.54
    claims = [AT_MOST, half.replace(at_least=0.95)]
    with pytest.raises(bc.NoThresholdError):
        bc.select_threshold(LABELS, CHANCES, target=bc.Abstaining(), claims=claims)
    with pytest.raises(bc.InputError, match="Write 5% as"):
        bc.Claim("answered-error", at_most=5)


@pytest.mark.parametrize(
    "sets",
    [
        SETS,
        SETS * 1.0,
        SETS.tolist(),
        (LABELS, SETS[:, :, None]),
        LISTS,
        pd.Series(map(set, LISTS)),
        pd.DataFrame(SETS, columns=NAMES)[NAMES[::-1]],
    ],
    ids=["boolean", "floats", "nested", "mapie", "lists", "sets", "named columns"],
)
def test_every_form_of_sets_gives_their_coverage_and_size(sets):
    contract = bc.certify_predictions(LABELS, sets, target=bc.PredictionSets())
    assert estimates(contract) == pytest.approx([SETS[ROWS, CODES].mean(), SETS.sum(1).mean()])


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "frame"])
@pytest.mark.parametrize("score", ["set", list(NAMES)])
def test_sets_come_from_tables(form, score, tmp_path):
    table = pd.DataFrame(SETS, columns=NAMES).assign(y=LABELS, set=LISTS)
    path = tmp_path / f"rows.{form}"
    writers = {"csv": table.to_csv, "parquet": table.to_parquet}
    writers.get(form, lambda to: table.to_json(to, orient="records", lines=True))(path)
    rows = table if form == "frame" else path
    contract = bc.certify_table(rows, label="y", score=score, target=bc.PredictionSets())
    assert estimates(contract) == pytest.approx([SETS[ROWS, CODES].mean(), SETS.sum(1).mean()])


def test_intervals_come_from_arrays_models_and_files(tmp_path):
    target = bc.Intervals(max_width=4)
    model = SimpleNamespace(predict=len, predict_interval=lambda _: (VALUES, ENDS[:, :, None]))
    pd.DataFrame(ENDS, columns=["lo", "hi"]).assign(y=VALUES).to_csv(path := tmp_path / "rows.csv")
    covered = ((ENDS[:, 0] <= VALUES) & (ENDS[:, 1] >= VALUES)).mean()
    for contract in (
        bc.certify_predictions(VALUES, ENDS, target=target),
        bc.certify(model, holdout=(CHANCES, VALUES), target=target),
        bc.certify_table(path, label="y", score=["lo", "hi"], target=target),
    ):
        assert estimates(contract) == pytest.approx([covered, np.diff(ENDS).mean()], rel=1e-4)
    open_ended = np.c_[np.full(2000, -np.inf), ENDS[:, 1]]
    contract = bc.certify_predictions(VALUES, open_ended, comparator=ENDS, target=bc.Intervals())
    assert estimates(contract) == pytest.approx([(ENDS[:, 1] >= VALUES).mean() - covered])


def test_label_shift_moves_coverage_to_its_worst_class():
    shift = bc.LabelShift(shares=dict.fromkeys(NAMES.tolist(), (0, 1)))
    result = bc.certify_predictions(LABELS, SETS, target=bc.PredictionSets(), shift=shift)
    worst = min(SETS[code == CODES, code].mean() for code in range(3))
    assert worst - 0.06 < result.evaluate().bound < worst


SET, WIDE = {"target": bc.PredictionSets()}, {"target": bc.Intervals(max_width=3)}


@pytest.mark.parametrize(
    ("labels", "outputs", "options", "message"),
    [
        (LABELS, SETS, {}, "look like prediction sets"),
        (LABELS, CHANCES, SET, "neither 0 nor 1"),
        (CODES == 2, CHANCES[:, 2], SET, "holds no sets"),
        (CODES == 2, (1 * SETS[:, :2]).tolist(), SET, "could be a matrix"),
        (CODES == 2, np.where(SETS[:, 2], "[0, 1]", "[1, 0]"), SET, "a mark for each class"),
        (CODES, list(map(str, (1 * SETS).tolist())), SET, "lists a class twice"),
        (
            LABELS,
            SETS,
            SET | {"shift": bc.LabelShift(), "deployment_scores": ~SETS},
            "declare its size",
        ),
        (LABELS, [["dog"], *LISTS[1:]], SET, "row 0: 'dog' is not one of"),
        (LABELS, np.dstack([SETS, SETS]), SET, "2 confidence levels"),
        (LABELS, SETS, SET | {"claims": [bc.Claim("accuracy")]}, "does not apply to sets"),
        (LABELS, SETS, SET | {"claims": [bc.Claim("macro-f1")]}, "does not apply to sets"),
        (LABELS, CHANCES, {"claims": [bc.Claim("coverage")]}, "needs target=PredictionSets"),
        (LABELS, CHANCES, {"claims": [bc.Claim("risk", **SET)]}, "decision's"),
        (LABELS, CHANCES, {"target": bc.Abstaining()}, "say when"),
        (LABELS, LABELS, {"target": bc.Abstaining(value="cat")}, "is a class"),
        (LABELS, 5 * CHANCES, {"target": SURE}, "not a probability"),
        (VALUES, ENDS, WIDE, "wider than max_width=3"),
        (VALUES, ENDS[:, ::-1], WIDE, "lower end above"),
        (VALUES, ENDS * np.nan, WIDE, "not a number"),
        (VALUES, ENDS[:, 0], WIDE, "needs two columns"),
        (VALUES, ENDS, {"target": bc.CappedError(1)}, "target=Intervals"),
        (
            VALUES,
            ENDS,
            {"target": bc.Intervals(), "claims": [bc.Claim("interval-width")]},
            "max_width",
        ),
    ],
)
def test_an_output_of_another_form_is_refused(labels, outputs, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.certify_predictions(labels, outputs, **options)
