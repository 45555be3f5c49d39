"""A large text file with a continuous loss is parsed once, and gives nearly the same bound."""

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc
from bridgecontract.heldout import tally
from bridgecontract.heldout.readers import formats
from bridgecontract.heldout.stored import privacy

BINARY = {"label": "y", "score": "score"}
CASES = {
    "log loss": BINARY | {"target": bc.LogLoss(0.01), "shift": bc.LabelShift((0.1, 0.4))},
    "other positive": {"label": "word", "score": "rest", "positive": "ham", "counts": "n"}
    | {"target": bc.LogLoss(0.1)},
    "brier": BINARY | {"target": bc.Brier(), "groups": "region"},
    "loss": {"loss": "score", "counts": "n", "target": bc.BoundedLoss(low=0, high=5)},
}


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(tally, "EXACT_ROWS", 0)


@pytest.fixture
def reads(monkeypatch):
    """The files that were parsed."""
    seen, parse = [], formats.delimited_blocks

    def watched(file, *rest):
        seen.append(file.path.name)
        return parse(file, *rest)

    monkeypatch.setattr(formats, "delimited_blocks", watched)
    return seen


def saved(rows, folder):
    rows.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


def bound_of(contract):
    return contract.evaluate(contract.issued).claims[0].bound


def assert_nearly_as_tight(ours, theirs):
    seen, best = theirs.measurements[0].evidence.observed, bound_of(theirs)
    assert ours.measurements[0].evidence.observed == seen
    assert seen.model < bound_of(ours) <= best + 0.02 * (best - seen.model)


@pytest.mark.parametrize("case", CASES)
def test_one_pass_costs_next_to_nothing(case, rows_of, both, reads, tmp_path, monkeypatch):
    rows = rows_of(20_000)
    ours = bc.certify_table(saved(rows, tmp_path), **CASES[case])
    assert reads == ["rows.csv"]
    monkeypatch.setattr(tally, "EXACT_ROWS", 10**5)
    assert_nearly_as_tight(ours, both(rows, rows, **CASES[case])[1])
    monkeypatch.setattr(privacy, "MAX_CELLS", 10**5)
    _, unrounded = both(tmp_path / "rows.csv", rows, **CASES[case])
    assert bound_of(ours) >= bound_of(unrounded)


def test_a_parquet_file_gives_the_bound_of_its_csv(rows_of, tmp_path):
    rows = rows_of(5000)
    rows.to_parquet(tmp_path / "rows.parquet")
    files = (tmp_path / "rows.parquet", saved(rows, tmp_path))
    parquet, text = (bound_of(bc.certify_table(file, **CASES["brier"])) for file in files)
    assert parquet == pytest.approx(text, rel=1e-9)


def test_scores_in_a_narrow_band_lose_nothing(rows_of, both, tmp_path, monkeypatch):
    rows = rows_of(20_000)
    rows["score"] = np.round(0.5 + rows.score / 40, 9)
    asked = BINARY | {"target": bc.LogLoss(0.4)}
    ours = bc.certify_table(saved(rows, tmp_path), **asked)
    monkeypatch.setattr(tally, "EXACT_ROWS", 10**5)
    assert_nearly_as_tight(ours, both(rows, rows, **asked)[1])


def test_bins_lie_above_their_rows_and_keep_what_they_added(reads, tmp_path):
    scores = np.round(np.random.default_rng(0).random(30_000), 9)
    rows = pd.DataFrame({"y": np.arange(scores.size) % 2, "score": scores})
    contract = bc.certify_table(saved(rows, tmp_path), target=bc.LogLoss(0.01), **BINARY)
    assert reads == ["rows.csv"]
    for truth, stratum in enumerate(contract.measurements[0].evidence.strata):
        served = (scores if truth else 1 - scores)[truth::2].clip(0.01, 0.99)
        added = np.repeat(stratum.values, stratum.counts) - np.sort(-np.log(served))
        assert added.min() >= -1e-15
        assert stratum.rounding.total == pytest.approx(added.sum(), rel=1e-9)
        assert stratum.rounding.squares >= added @ added
        assert stratum.rounding.largest >= added.max() > 0


@pytest.mark.parametrize("cell", ["1.5", "-1", "nan", "inf", "", "high"])
@pytest.mark.parametrize("target", [bc.LogLoss(0.01), bc.Brier()])
def test_a_bad_score_is_refused_with_its_line(cell, target, tmp_path):
    (tmp_path / "rows.csv").write_text(f"y,score\n0,0.2\n1,{cell}\n1,0.9\n")
    with pytest.raises(bc.InputError, match="line 3, column 'score'"):
        bc.certify_table(tmp_path / "rows.csv", target=target, **BINARY)


def test_a_third_class_is_refused(tmp_path):
    (tmp_path / "rows.csv").write_text("y,score\n0,0\n1,1\n2,1\n")
    with pytest.raises(bc.InputError, match="class"):
        bc.certify_table(tmp_path / "rows.csv", target=bc.LogLoss(0.01), **BINARY)
