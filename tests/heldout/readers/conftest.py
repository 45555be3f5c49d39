from itertools import count

import pytest

from bridgecontract.heldout.readers.tables import open_table
from bridgecontract.heldout.source import Coded, Column
from bridgecontract.records.reading import Reading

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
        reading = Reading(**{key: asked.pop(key) for key in Reading.model_fields if key in asked})
        columns = [Column(r, name, HOLDS.get(r, "numbers"), declared) for r, name in asked.items()]
        table, baseline = (saved(x) if isinstance(x, str | bytes) else x for x in (table, baseline))
        with open_table(table, columns, reading, baseline=baseline, unscored=unscored) as source:
            chunks = list(source.map(dict))
        return {role: [x for chunk in chunks for x in listed(chunk[role])] for role in chunks[0]}

    return cells
