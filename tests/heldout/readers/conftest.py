from datetime import UTC, datetime
from itertools import count

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc
from bridgecontract.heldout.readers.tables import open_table
from bridgecontract.heldout.source import Coded, Column
from bridgecontract.records.reading import TableReading

ISSUED = datetime(2030, 1, 1, tzinfo=UTC)
HOLDS = {"labels": "names", "groups": "names", "ids": "keys", "guess": "either"}


def listed(cells):
    return [cells.values[c] for c in cells.codes] if isinstance(cells, Coded) else cells.tolist()


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("files"), count()

    def save(content):
        path = folder / f"{next(numbers)}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(saved):
    """Each role's cells as a list. Text and bytes are a file's content."""

    def cells(table, *, declared=(), baseline=None, unscored=None, **asked):
        reading = TableReading(
            **{key: asked.pop(key) for key in TableReading.model_fields if key in asked}
        )
        asked |= {} if baseline is None else {"comparator": asked["scores"]}
        columns = [Column(r, name, HOLDS.get(r, "numbers"), declared) for r, name in asked.items()]
        table, baseline = (saved(x) if isinstance(x, str | bytes) else x for x in (table, baseline))
        with open_table(table, columns, reading, baseline=baseline, unscored=unscored) as source:
            chunks = list(source.map(dict))
        return {role: [x for chunk in chunks for x in listed(chunk[role])] for role in chunks[0]}

    return cells


def make_rows(n):
    rng = np.random.default_rng(3)
    y, user = (rng.random(n) < 0.3).astype(int), rng.integers(0, n // 4, n)
    score, old = (np.round(weight * y + (1 - weight) * rng.random(n), 6) for weight in (0.3, 0.2))
    animals, three = np.array(["cat", "dog", "eel"]), rng.dirichlet([1, 1, 1], n)
    return pd.DataFrame(
        {
            "id": rng.permutation(n),
            "y": y,
            "word": np.array(["ham", "spam"])[y],
            "truth": y.astype(bool),
            "score": score,
            "rest": 1 - score,
            "old": old,
            "flag": (old > 0.5).astype(int),
            "user": user,
            "region": np.array(["north", "south", "west"])[user % 3],
            "n": rng.integers(0, 4, n),
            "animal": animals[rng.integers(0, 3, n)],
            "guess": animals[rng.integers(0, 3, n)],
            **{f"p {name}": three[:, index] for index, name in enumerate(animals)},
            "grade": rng.integers(0, 5, n) / 4,
        }
    )


@pytest.fixture(scope="session")
def rows_of():
    return make_rows


@pytest.fixture(scope="session")
def rows():
    return make_rows(400)


@pytest.fixture(scope="session")
def both():
    """The contract from a table, and the one from the same rows in memory."""

    def contracts(source, rows, **asked):
        from_table = bc.certify_table(source, issued=ISSUED, **asked)
        named = ("label", "score", "loss", "comparator", "groups", "clusters", "counts", "ids")
        given = {key: rows[value] if key in named else value for key, value in asked.items()}
        if "loss" in given:
            return from_table, bc.certify_losses(given.pop("loss"), issued=ISSUED, **given)
        labels, scores = given.pop("label"), given.pop("score")
        return from_table, bc.certify_predictions(labels, scores, issued=ISSUED, **given)

    return contracts
