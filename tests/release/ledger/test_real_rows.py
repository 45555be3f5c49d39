"""From users' rows to the gate: the same set in another form is another use."""

import numpy as np
import pytest

import bridgecontract as bc

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(1200, 2))
LABELS = (INPUTS[:, 0] + 0.3 * RANDOM.normal(size=1200) > 0).astype(int)
FLAGS = (INPUTS[:, 0] > 0).astype(int)
IDS = np.arange(1200)
USUAL = {"limit": 0.4, "shift": bc.NoShift()}
NETWORK = {"wrong row": 0}


class Wrapper:
    classes_ = np.array([0, 1])

    def predict(self, inputs):
        return (inputs[:, 0] > 0) ^ (np.arange(len(inputs)) == NETWORK["wrong row"]) * 1


def passes(ledger, *contracts):
    for contract in contracts:
        ledger.add(contract)
    return [each.evaluate(ledger=ledger).passed for each in contracts]


def part(rows, **keywords):
    return bc.certify_predictions(LABELS[rows], FLAGS[rows], **USUAL | keywords)


def test_a_file_in_another_order_spelling_and_name_is_the_same_set(ledger, tmp_path):
    lines = [f"{bool(label)},{bool(flag)}" for label, flag in zip(LABELS, FLAGS, strict=True)]
    (file := tmp_path / "rows.csv").write_bytes("\r\n".join(["y,flag", *lines[::-1]]).encode())
    again = bc.certify_table(file, label="y", score="flag", holdout_name="final", **USUAL)
    assert passes(ledger, part(slice(None), holdout_name="q4"), again) == [True, False]


@pytest.mark.parametrize(("rows", "stands"), [(slice(900), False), (slice(600, None), True)])
def test_ids_tell_a_grown_set_from_a_new_one(ledger, rows, stands):
    first = part(slice(600), ids=IDS[:600], holdout_name="q4")
    second = part(rows, ids=[f"{each:06}" for each in IDS[rows]], holdout_name="more")
    assert passes(ledger, first, second) == [True, stands]


def test_a_wrapper_with_other_weights_is_another_use(ledger, monkeypatch):
    """Each makes one more mistake, on another row of the same class, so the counts are equal."""
    right = np.flatnonzero((LABELS == 1) & (FLAGS == 1))
    contracts = []
    for row in (right[0], right[1], right[0]):
        monkeypatch.setitem(NETWORK, "wrong row", row)
        contracts.append(bc.certify(Wrapper(), holdout=(INPUTS, LABELS), **USUAL))
    assert passes(ledger, *contracts) == [True, False, True]
