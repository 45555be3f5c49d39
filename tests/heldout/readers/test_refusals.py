"""Rows and requests that cannot be certified."""

import duckdb
import numpy as np
import polars as pl
import pytest

import bridgecontract as bc
from bridgecontract.heldout.readers import frames

BINARY = {"label": "y", "score": "score"}
THREE = {"label": "animal", "score": ["p cat", "p dog", "p eel"], "target": bc.Brier()}

CELLS = [
    ("score", np.nan, BINARY, "is not a finite number"),
    ("y", np.nan, BINARY, "is missing"),
    ("region", None, BINARY | {"groups": "region"}, "is missing"),
    ("region", " ", BINARY | {"clusters": "region"}, "is missing"),
    ("n", -1, BINARY | {"counts": "n"}, "is not a number of rows"),
    ("score", 1.5, {"loss": "score"}, "is outside the declared range"),
    ("score", 1.5, BINARY | {"target": bc.Brier()}, "is not a probability"),
    ("p cat", 1.0, THREE, "do not add up to 1"),
    ("guess", "fox", {"label": "animal", "score": "guess"}, "is not one of"),
    ("y", 3, BINARY | {"classes": [0, 1]}, "is not one of"),
]


@pytest.mark.parametrize("engine", [lambda rows: rows, pl.from_pandas])
@pytest.mark.parametrize(("column", "value", "asked", "cause"), CELLS)
def test_a_bad_cell_is_refused_with_its_row(engine, column, value, asked, cause, rows):
    broken = rows.assign(**{column: rows[column].where(rows.index != 123, value)})
    with pytest.raises(bc.InputError, match=rf"row 123 \(counted from 0\), .*'{column}'.*{cause}"):
        bc.certify_table(engine(broken), **asked)


def test_a_null_in_parquet_is_refused_with_its_row(rows, tmp_path):
    path = tmp_path / "rows.parquet"
    rows.assign(y=rows.y.astype("Int8").where(rows.index != 123)).to_parquet(
        path, row_group_size=50
    )
    with pytest.raises(bc.InputError, match=r"rows.parquet: row 123 .*column 'y': None is missing"):
        bc.certify_table(path, **BINARY)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"label": "y"}, "name the columns"),
        (BINARY | {"loss": "grade"}, "name the columns"),
        ({"label": "y", "score": "y"}, "both the label and the score"),
        ({"label": "y", "score": "Y"}, "both the label and the score"),
        ({"loss": "grade", "target": bc.Brier()}, "go together"),
        ({"loss": "grade", "threshold": 0.5}, "takes no threshold"),
        (BINARY | {"threshold": np.nan}, "finite"),
        (BINARY | {"groups": [1, 2]}, "takes the name of a column"),
        (BINARY | {"group": "region"}, "Did you mean groups="),
        ({"label": "y", "score": "region", "threshold": 1}, "'region' must hold numbers"),
        ({"label": "old", "score": "score"}, "look like measurements"),
        ({"label": "old", "score": "score", "threshold": 0.5}, "look like measurements"),
        (BINARY | {"clusters": "user", "groups": "animal"}, "has rows in two groups"),
        (BINARY | {"clusters": "user", "weight_by": "row", "max_cluster_rows": 2}, "rows, over"),
        (BINARY | {"clusters": "user", "shift": bc.LabelShift(0.1)}, "not defined for clusters"),
        (BINARY | {"ids": "user"}, "column 'user'.* is on several held-out rows"),
        (BINARY | {"decimal": ","}, "are for files"),
        (BINARY | {"where": "score=1"}, "the very output that is judged"),
        (BINARY | {"where": "north"}, "column=value"),
        (BINARY | {"baseline": "old.csv", "comparator": "old"}, "not both"),
        (BINARY | {"train_ids": [1]}, "needs ids="),
    ],
)
def test_a_request_that_does_not_fit(asked, message, rows):
    with pytest.raises(bc.InputError, match=message):
        bc.certify_table(rows, **asked)


def test_what_is_not_a_table(rows, tmp_path):
    sources = [(rows[:0], "no rows"), ([1], "must be a file"), (tmp_path, "no rows")]
    for source, message in [*sources, (tmp_path / "absent.csv", "cannot read it")]:
        with pytest.raises(bc.InputError, match=message):
            bc.certify_table(source, **BINARY)


def test_ids_are_no_predicted_classes(rows):
    with pytest.raises(bc.InputError, match="threshold"):
        bc.certify_table(rows, label="y", score="id")


def test_training_ids_are_found_across_batches(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 150)
    source, train = duckdb.from_df(rows), tmp_path / "train.csv"
    train.write_text("ID\n1000\n99\n5.0\n99\n")
    for given in (train, [1000, 99, 5]):
        with pytest.raises(bc.InputError, match=r"2 held-out ids .* such as \['5', '99'\]"):
            bc.certify_table(source, ids="id", train_ids=given, **BINARY)
    train.write_text("id\n1000\n400\n")
    (ours,) = bc.certify_table(source, ids="id", train_ids=train, **BINARY).measurements
    (theirs,) = bc.certify_predictions(
        rows.y, rows.score, ids=rows.id, train_ids=[400]
    ).measurements
    assert ours.assumptions == theirs.assumptions
    assert ours.evidence.rows.ids_digest == theirs.evidence.rows.ids_digest


def test_a_threshold_is_refused_on_the_rows_that_chose_it(rows):
    threshold = bc.select_threshold(rows.y[:200], rows.score[:200]).threshold
    with pytest.raises(bc.InputError, match="these rows chose the threshold"):
        bc.certify_table(duckdb.from_df(rows[:200]), threshold=threshold, **BINARY)
    contract = bc.certify_table(rows[200:], threshold=threshold, **BINARY)
    assert contract.decision.action.threshold == threshold
