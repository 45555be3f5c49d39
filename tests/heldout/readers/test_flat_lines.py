"""JSON Lines that Arrow reads give what they give one object at a time, refusals included."""

import json

import numpy as np
import pytest

import bridgecontract as bc
from bridgecontract.heldout.readers import objects


def outcome(path):
    try:
        contract = bc.certify_table(path, label="y", score="s", groups="g", ids="id")
    except bc.InputError as error:
        return str(error)
    return contract.measurements[0].evidence, contract.decision


@pytest.mark.parametrize(
    "odd",
    [
        '{"y": 1, "s": 0.5, "g": "a", "id": -1}',
        '{"y": true, "s": "0.5", "g": "a", "id": "x"}',
        '{"y": 1.0, "s": 1, "g": "\\ud83d", "id": 123456789012345678901234}',
        '{"y": 1, "s": 0.5, "g": "\\ude00", "id": -1}',
        '{"y": 1, "s": 0.5, "s": 0.1, "g": "a", "id": -1}',
        '{"y": 1, "s": NaN, "g": "a", "id": -1}',
        '{"y": 1, "s": [0.5], "g": "a", "id": -1}',
        '{"y": 1, "g": "a", "id": -1}',
        '{"y": 1, "s": 0.5, "g": "a", "id": -1} {"y": 1, "s": 0.5, "g": "a", "id": -2}',
        '{"y": 1, "s": 0.5',
        '\n{"y": 1, "s": null, "g": "a", "id": -1}',
        "null",
        "",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_both_ways_agree(tmp_path, monkeypatch, odd, end):
    rng, path = np.random.default_rng(0), tmp_path / "rows.jsonl"
    rows = ({"y": i % 2, "s": rng.random(), "g": "abé"[i % 3], "id": i} for i in range(900))
    lines = list(map(json.dumps, rows))
    path.write_bytes(end.join([*lines[:600], odd, *lines[600:]]).encode())
    monkeypatch.setattr(objects, "BLOCK_CHARACTERS", 10_000)
    flat, taken = objects._flat_columns, []
    monkeypatch.setattr(objects, "_flat_columns", lambda *x: taken.append(flat(*x)) or taken[-1])
    quick = outcome(path)
    monkeypatch.setattr(objects, "_flat_schema", lambda *_: None)
    assert quick == outcome(path)
    assert any(taken)
