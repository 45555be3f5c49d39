"""Contracts as files: exact round trips, ordinary spellings and bad input."""

import json
import math
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.release.schemas import FORMATS, schema_text
from tests.contracts import bayes_five_link, direct, edited, evaluate

ROOT = Path(__file__).parents[2]
GOOD = json.dumps(direct())


@given(
    value=st.floats(min_value=0, max_value=1e100),
    owner=st.text(min_size=1, max_size=30).map("team {}".format),
    moment=st.datetimes(timezones=st.just(UTC)),
)
def test_json_round_trips_exactly(value, owner, moment):
    data = edited(bayes_five_link(), "spans.optimization.evidence.value", value)
    data = edited(edited(data, "spans.shift.owner", owner), "spans.shift.expiry", {"at": moment})
    contract = bc.Contract.from_data(data)
    again = bc.Contract.from_json(contract.to_json())
    assert again == contract
    assert again.to_json() == contract.to_json()


def test_an_editors_schema_key_is_kept():
    contract = bc.Contract.from_data({"$schema": "contract.schema.json"} | direct())
    assert json.loads(contract.replace(issued=None).to_json())["$schema"] == "contract.schema.json"


def test_every_span_is_written_with_its_nine_fields():
    written = json.loads(bc.Contract.from_data(bayes_five_link()).to_json())
    nine = [
        "quantity",
        "unit",
        "comparator",
        "scope",
        "assumptions",
        "evidence",
        "confidence",
        "expiry",
        "owner",
    ]
    assert [list(span) for span in written["spans"].values()] == [nine] * 5


def test_a_time_in_the_repeated_autumn_hour_reloads_equal():
    moment = datetime(2030, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))
    contract = bc.Contract.from_data(edited(direct(), "spans.shift.expiry", {"at": moment}))
    assert bc.Contract.from_json(contract.to_json()) == contract
    assert contract.spans.shift.expiry.at == datetime(2030, 10, 27, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("path", "spelling"),
    [
        ("format", "BridgeContract/1"),
        ("claims.0", {"metric": "RISK"}),
        ("decision.target", "Error Rate"),
        ("spans.shift.quantity", "Population_Set"),
        ("spans.shift.evidence.rule", "No-Shift/1"),
        ("spans.shift.confidence", {"form": "Deterministic"}),
        ("spans.shift.expiry", "2031/01/01"),
        ("spans.shift.expiry", "2031-01-01 01:00+01:00"),
        ("spans.shift.expiry", {"at": "2031-01-01t00:00:00z"}),
        ("spans.optimization", None),
        ("measurements.0.evidence.strata.0.counts", [95.0, 5e0]),
    ],
)
def test_ordinary_spellings_give_the_same_contract(path, spelling):
    assert bc.Contract.from_data(edited(direct(), path, spelling)) == bc.Contract.from_data(
        direct()
    )


def test_a_byte_order_mark_and_windows_line_ends_are_read(tmp_path):
    path = tmp_path / "contract.json"
    path.write_text(json.dumps(direct(), indent=1), encoding="utf-8-sig", newline="\r\n")
    assert bc.load(path) == bc.Contract.from_data(direct())


def changed(path, value):
    return json.dumps(edited(direct(), path, value))


BAD_FILES = {
    "empty": ("", "empty"),
    "truncated": (GOOD[:200], "cut short"),
    "trailing comma": (GOOD[:-1] + ",}", "trailing commas"),
    "comment": ("// Reviewed.\n" + GOOD, "no comments"),
    "not an object": ("[]", "JSON object"),
    "repeated key": (GOOD.replace('"owner"', '"owner": "a", "owner"', 1), "spans.shift.owner"),
    "unknown key": (GOOD.replace('"expiry"', '"expirey"', 1), 'Did you mean "expiry"'),
    "NaN": (changed("claims.0", {"metric": "risk", "at_most": math.nan}), "claims[0].at_most"),
    "overflow": (GOOD.replace("0.05", "1e999"), "measurements[0].confidence.delta"),
    "true": (changed("measurements.0.confidence.delta", True), "measurements[0].confidence.delta"),
    "underflow": (changed("measurements.0.confidence.delta", 5e-324), "delta is at least 1e-100"),
    "part of a row": (GOOD.replace("95", "95.5"), "counts[0]: Input should be a valid integer"),
    "long integer": (GOOD.replace("95", "9" * 5000), "digits"),
    "future format": (changed("format", "bridgecontract/2"), "newer bridgecontract"),
    "no format": (GOOD.replace('"format": "bridgecontract/1", ', ""), "format: required"),
    "no claims": (changed("claims", []), "claims: a contract needs at least one"),
    "unknown rule": (changed("spans.shift.evidence.rule", "os.system"), "spans.shift.evidence"),
    "ambiguous date": (changed("spans.shift.expiry", "01/02/2031"), "year first"),
    "lone surrogate": (changed("subject.name", "\ud800"), "subject.name"),
    "deep": ("[" * 200_000, "levels deep"),
    "rather deep": ('{"a":' * 50 + "1" + "}" * 50, "levels deep"),
    "wide": (changed("decision", dict.fromkeys(range(10_001))), "decision: more than 10,000 keys"),
    "large": (" " * (16 * 2**20 + 1), "limit of 16 MiB"),
}


@pytest.mark.parametrize("command", ["validate", "check"])
@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gives_status_2_and_names_the_place(run, tmp_path, command, case):
    content, clue = BAD_FILES[case]
    path = tmp_path / "bad.json"
    path.write_text(content)
    outcome = run(command, path)
    assert outcome.status == 2
    assert str(path) in outcome.err
    assert clue in outcome.err


def test_a_bad_item_does_not_make_its_list_too_short():
    with pytest.raises(bc.InputError, match=r"counts\[0\]: [^\n]* got 95.5$"):
        bc.Contract.from_json(GOOD.replace("95", "95.5"))
    with pytest.raises(bc.InputError, match="at least 1 item"):
        bc.Contract.from_json(changed("measurements.0.evidence.strata", []))


def test_numpy_numbers_are_accepted():
    costs = bc.Costs(false_positive=np.int64(1), false_negative=np.float32(10))
    assert costs == bc.Costs(false_positive=1, false_negative=10)


def test_records_are_frozen_and_copies_are_validated():
    claim = bc.Claim("risk", at_most=0.1)
    with pytest.raises(ValueError, match="frozen"):
        claim.at_most = 0.2
    with pytest.raises(bc.BridgeError, match="at_most"):
        claim.model_copy(update={"at_most": math.nan})


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "contract.json"
    path.write_text(old := json.dumps(direct(errors=1)))

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(bc.BridgeError, match="No space"):
        bc.Contract.from_data(direct()).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, old)]


@pytest.mark.parametrize("name", FORMATS)
def test_the_schemas_are_current(name):
    stored = (ROOT / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8")
    assert json.loads(stored) == json.loads(schema_text(name)), f"run: bridgecontract schema {name}"


def test_every_field_of_a_contract_is_described():
    definitions = json.loads(schema_text("contract"))["$defs"]
    bare = [
        f"{record}.{name}"
        for record, definition in definitions.items()
        for name, field in definition["properties"].items()
        if "description" not in field and "const" not in field
    ]
    assert bare == []


@pytest.mark.parametrize("data", [direct(), bayes_five_link()])
def test_the_schema_accepts_what_is_written_by_hand_and_by_the_library(data):
    validator = jsonschema.Draft202012Validator(json.loads(schema_text("contract")))
    assert validator.is_valid(data)
    assert validator.is_valid(json.loads(bc.Contract.from_data(data).to_json()))
    assert not validator.is_valid(edited(data, "spans.shift.colour", "red"))


def test_a_contract_is_short_to_build_in_python():
    shared = {"unit": bc.Unit("target"), "expiry": bc.Expiry(None), "owner": "model-risk"}
    contract = bc.Contract(
        subject=bc.Subject("scorer"),
        decision=bc.Decision(target=bc.ErrorRate()),
        claims=[bc.Claim("risk", at_most=0.11)],
        measurements=[
            bc.Measurement(
                quantity="risk",
                scope=bc.Scope("deployment"),
                evidence=bc.HeldOutMean(strata=[bc.Stratum(values=[0, 1], counts=[95, 5])]),
                confidence=bc.Confidence(delta=0.05),
                **shared,
            )
        ],
    )
    assert contract.evaluate().passed
    assert contract.evaluate().bound == evaluate(direct()).bound
