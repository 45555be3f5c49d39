"""Every kind of table gives the contract that the same rows give in memory."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bridgecontract as bc
from bridgecontract.heldout import tally
from bridgecontract.heldout.readers import delimited, frames

COSTS = bc.Costs(false_positive=1, false_negative=10)
MATRIX = bc.CostMatrix(
    classes=["eel", "cat", "dog"], true_by_predicted=[[0, 1, 4], [2, 0, 1], [8, 1, 0]]
)
RATES = [bc.Claim("recall", at_least=0.5), bc.Claim("precision"), bc.Claim("flagged")]
BINARY = {"label": "y", "score": "score"}
THREE = {"label": "animal", "score": ["p cat", "p dog", "p eel"]}
NUMBERS = {"label": "old", "score": "score"}

DISCRETE = {
    "plain": BINARY,
    "everything": BINARY
    | {"threshold": 0.4, "target": COSTS, "comparator": "old", "comparator_threshold": 0.6}
    | {"groups": "region", "group_names": ["east"], "counts": "n", "limit": 0.5}
    | {"claims": RATES, "shift": bc.LabelShift((0.1, 0.4)), "holdout_name": "q3", "owner": "risk"},
    "flags": {
        "label": "truth",
        "score": "score",
        "threshold": 1,
        "comparator": "flag",
        "ids": "id",
    },
    "predicted": {"label": "y", "score": "flag", "positive": 0, "target": bc.Queue(0.3)},
    "words": {"label": "word", "score": "rest", "positive": "ham", "groups": "truth"},
    "classes": {"label": "animal", "score": "guess", "target": MATRIX},
    "argmax": THREE | {"comparator": "guess", "groups": "region"},
    "least cost": THREE | {"target": MATRIX, "classes": ["cat", "dog", "eel"]},
    "two columns": {"label": "y", "score": ["rest", "score"], "threshold": 0.6, "positive": 0},
    "clusters": BINARY | {"clusters": "user", "ids": "user", "groups": "region", "claims": RATES},
    "by row": {"label": "y", "score": "flag", "clusters": "user", "counts": "n", "target": COSTS}
    | {"weight_by": "row", "max_cluster_rows": 40, "comparator": "old"},
    "grades": {"loss": "grade", "comparator": "flag", "counts": "n"},
}
CONTINUOUS = {
    "log loss": BINARY | {"target": bc.LogLoss(0.01), "shift": bc.LabelShift((0.1, 0.4))},
    "brier": THREE | {"target": bc.Brier(), "groups": "region"},
    "absolute": NUMBERS | {"target": bc.AbsoluteError(low=0, high=1), "comparator": "grade"},
    "squared": NUMBERS | {"target": bc.SquaredError(low=0, high=100), "counts": "n"},
    "pinball": NUMBERS | {"target": bc.Pinball(low=0, high=1, quantile=0.9), "clusters": "user"},
    "loss": {"loss": "score", "clusters": "user", "weight_by": "row", "max_cluster_rows": 30},
}
CASES = DISCRETE | CONTINUOUS
WIDEST = ["everything", "least cost", "clusters", "log loss"]


def written(rows, path):
    if path.suffix == ".parquet":
        rows.to_parquet(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows.to_dict("records")))
    else:
        rows.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")
    return path


def text_of(contract):
    """Without what says where the rows came from."""
    return re.sub(r'"digest": "sha256:\w+"', "", contract.replace(settings=None).to_json())


def assert_same(case, ours, theirs):
    if case in DISCRETE:
        assert text_of(ours) == text_of(theirs)
    else:
        assert bounds_of(ours) == pytest.approx(bounds_of(theirs), rel=1e-9)
        assert observed_in(ours) == observed_in(theirs)


def bounds_of(contract):
    return [claim.bound for claim in contract.evaluate(contract.issued).claims]


def observed_in(contract):
    return contract.measurements[0].evidence.observed


@pytest.mark.parametrize("case", CASES)
def test_a_csv_file(case, rows, both, tmp_path):
    assert_same(case, *both(written(rows, tmp_path / "rows.csv"), rows, **CASES[case]))


@pytest.mark.parametrize("case", CASES)
def test_a_pandas_frame(case, rows, both):
    assert_same(case, *both(rows, rows, **CASES[case]))


@pytest.mark.parametrize("case", ["everything", "flags"])
@pytest.mark.parametrize("name", ["rows.tsv", "rows.jsonl", "rows.parquet", "rows.csv.gz"])
def test_other_files(name, case, rows, both, tmp_path):
    assert_same(case, *both(written(rows, tmp_path / name), rows, **CASES[case]))


ENGINES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda rows: pl.from_pandas(rows).lazy(),
    "arrow": pa.Table.from_pandas,
    "duckdb": duckdb.from_df,
}


@pytest.mark.parametrize("case", WIDEST)
@pytest.mark.parametrize("engine", ENGINES)
def test_other_frames(engine, case, rows, both):
    assert_same(case, *both(ENGINES[engine](rows), rows, **CASES[case]))


def test_clusters_and_ids_in_several_blocks(rows, both, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 101)
    assert_same("clusters", *both(duckdb.from_df(rows), rows, **CASES["clusters"]))


@pytest.mark.filterwarnings("ignore:Dask support is moving")
def test_a_dask_cluster(rows, both):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False}, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=False, **local) as cluster, Client(cluster):
        spread = dd.from_pandas(rows, npartitions=3)
        for case in ("everything", "pinball"):
            assert_same(case, *both(spread, rows, **CASES[case]))
        broken = dd.from_pandas(rows.assign(score=rows.score.where(rows.id != 7)), npartitions=3)
        with pytest.raises(bc.InputError, match=r"'id': 7}, column 'score': nan is not a finite"):
            bc.certify_table(broken, ids="id", **BINARY)


@pytest.mark.parametrize("case", CONTINUOUS)
def test_bins_cost_next_to_nothing(case, rows_of, both, monkeypatch):
    rows = rows_of(20_000)
    _, theirs = both(rows, rows, **CASES[case])
    monkeypatch.setattr(tally, "EXACT_ROWS", 0)
    monkeypatch.setattr(frames, "CHUNK_ROWS", 6000)
    ours = bc.certify_table(rows, **CASES[case])
    seen = observed_in(theirs)
    mean = seen.model - (seen.comparator or 0)
    slack = bounds_of(theirs)[0] - mean
    assert bounds_of(ours)[0] == pytest.approx(bounds_of(theirs)[0], abs=slack / 500)
    assert (observed_in(ours).model, observed_in(ours).comparator) == (seen.model, seen.comparator)
    assert observed_in(ours).constant == (seen.constant and pytest.approx(seen.constant, rel=1e-4))
    assert len(ours.to_json()) < 100_000


def test_rounded_cells_lie_above_their_rows_and_keep_what_they_added(monkeypatch):
    monkeypatch.setattr(tally, "EXACT_ROWS", 0)
    rng = np.random.default_rng(0)
    losses = np.sort(np.append(rng.normal(size=20_000), 1000 + rng.random(5000)))
    target = bc.BoundedLoss(low=-10, high=2000)
    contract = bc.certify_table(pd.DataFrame({"x": losses}), loss="x", target=target)
    (stratum,) = contract.measurements[0].evidence.strata
    added = np.repeat(stratum.values, stratum.counts) - losses
    assert added.min() >= 0
    assert stratum.rounding.total == pytest.approx(added.sum(), rel=1e-9)
    assert stratum.rounding.squares >= added @ added
    assert stratum.rounding.largest >= added.max() > 0


@pytest.mark.parametrize("engine", [pd.DataFrame, *ENGINES.values()])
def test_single_precision_scores_meet_the_threshold_as_doubles(engine, both):
    # The nearest single to 0.7 lies below it, and equals it if the threshold is rounded too.
    rows = pd.DataFrame({"y": [0, 0, 1], "score": np.float32([0.7, 0.7, 0.9])})
    ours, theirs = both(engine(rows), rows, threshold=0.7, **BINARY)
    assert text_of(ours) == text_of(theirs)
    assert observed_in(ours).model == 0


@pytest.mark.parametrize("engine", [pd.DataFrame, *ENGINES.values()])
def test_no_heading_is_read_as_a_query(engine, rows, both):
    names = {"y": 'a"; drop table t; --', "score": "^.*$", "region": "*", "n": "t.n"}
    odd = rows.rename(columns=names)
    asked = dict(zip(("label", "score", "groups", "counts"), names.values(), strict=True))
    assert_same("plain", *both(engine(odd), odd, **asked))


def test_pandas_types(rows, both):
    typed = rows.assign(
        y=rows.y.astype("category"),
        region=pd.Categorical(rows.region, ["west", "east", "north", "south"]),
        score=rows.score.astype("Float64"),
        user=rows.user.astype(float),
    ).set_index(rows.region.rename("index"))
    assert_same("plain", *both(typed, typed, groups="region", **BINARY))
    assert_same("clusters", *both(typed, typed, **CASES["clusters"]))


def test_the_digest_of_a_frame_follows_its_rows_and_not_its_engine_or_order(rows):
    def digest(frame):
        return bc.certify_table(frame, **BINARY).measurements[0].evidence.rows.digest

    assert digest(rows) == digest(pl.from_pandas(rows[::-1])) == digest(duckdb.from_df(rows))
    assert digest(rows) != digest(rows.assign(score=rows.score + 1e-7 * (rows.id == 7)))


@pytest.mark.parametrize(
    "ids", [["é", "z", "Z", "007"], [10.0, 9.0, 2.5, -1.0], [2**60, 1, -5, 20]]
)
def test_ids_have_one_digest_everywhere(ids, both, tmp_path):
    rows = pd.DataFrame({"id": ids, "y": [0, 1, 0, 1], "score": [0.1, 0.9, 0.6, 0.2]})
    for source in (rows, *(written(rows, tmp_path / name) for name in ("a.csv", "a.parquet"))):
        assert_same("plain", *both(source, rows, ids="id", **BINARY))


def test_a_cluster_is_one_whether_its_block_has_numbers_or_text(rows, both, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    odd = rows.assign(user=[*rows.user.astype(str)[:-3], "guest", "007", "-0"])
    asked = BINARY | {"clusters": "user", "ids": "user"}
    assert_same("clusters", *both(written(odd, tmp_path / "rows.csv"), odd, **asked))


def test_a_filter_keeps_its_rows_and_names_its_population(rows):
    kept = rows[rows.region != "west"]
    ours = bc.certify_table(rows, where={"region": ["north", "south"]}, **BINARY)
    assert bounds_of(ours) == bounds_of(bc.certify_predictions(kept.y, kept.score))
    assert ours.decision.deployment == "deployment where region=north, region=south"


@pytest.mark.parametrize(("ours", "theirs"), [("score", "old"), ("guess", "animal")])
def test_a_baseline_in_any_order_is_the_comparator(ours, theirs, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 101)
    asked = {"label": "y" if ours == "score" else "animal", "score": ours, "ids": "id"}
    old = rows.assign(**{ours: rows[theirs]}).sort_values("id")
    beside = bc.certify_table(rows, comparator=theirs, **asked)
    for baseline in (old, written(old, tmp_path / "old.csv")):
        paired = bc.certify_table(rows, baseline=baseline, **asked)
        assert (bounds_of(paired), observed_in(paired)) == (bounds_of(beside), observed_in(beside))
    broken = old.assign(**{ours: old[ours].where(old.id != 7)})
    with pytest.raises(bc.InputError, match="the baseline: id '7'"):
        bc.certify_table(rows, baseline=broken, **asked)
