import json
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridgecontract as bc
from bridgecontract.release.schemas import schema_text

SAMPLE = Path(__file__).parents[2] / "samples" / "policy-1.toml"
TEXT = SAMPLE.read_text()
OPENING = 'format = "bridgecontract-policy/1"\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "policy.toml"

    def policy_from(text):
        path.write_bytes(text.encode())
        return bc.load_policy(path)

    return policy_from


def test_the_stored_sample_keeps_its_meaning():
    assert bc.load_policy(SAMPLE) == bc.Policy(
        max_age_days=90,
        issued_after=datetime(2029, 6, 1, tzinfo=UTC),
        owners=["model-risk"],
        stated_sources=["validation report*"],
        target=bc.ErrorRate(),
        shift=bc.SubgroupMix({"North-East": (0.2, 0.6), "south": (0.4, 0.8)}),
        assumptions=bc.AssumptionRules(accept=["Labels are final."]),
        claims=[
            bc.Claim("risk", at_most=0.12),
            bc.Claim("recall", worst_of=["North-East", "south"], at_least=0.8),
        ],
    )


def test_the_sample_fits_the_schema():
    data = json.loads(json.dumps(tomllib.loads(TEXT), default=str))
    schema = json.loads(schema_text("policy"))
    jsonschema.validate(data, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data | {"max_age": 3}, schema)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("format", "\ufeffformat"),
        ("\n", "\r\n"),
        ('"certified"', '"Certified"'),
        ("bridgecontract-policy", "BridgeContract-Policy"),
        ("error-rate", "Error Rate"),
        ("subgroup-mix", "SUBGROUP_MIX"),
        ("max_age_days", "Max-Age-Days"),
        ("[[claims]]", "[[Claims]]"),
        ("at_most", "at-most"),
        ("shares", "Shares"),
        ("2029-06-01", '"2029-06-01"'),
        ("2029-06-01", "2029-06-01T02:00:00+02:00"),
        ('{ kind = "error-rate" }', '"error-rate"'),
    ],
)
def test_ordinary_spellings_give_the_same_policy(read, clean, typed):
    assert read(TEXT.replace(clean, typed)) == bc.load_policy(SAMPLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "format: required"),
        ('format = "bridgecontract-policy/2"', "needs a newer"),
        ('{"format": "bridgecontract/1"}', "this is a contract file, not a policy"),
        (OPENING + "confidence =\xa00.9", r"line 2, .*=\\xa00.9"),
        (OPENING + "max_age = 3", 'max_age: unknown key. Did you mean "max_age_days"'),
        (OPENING + "confidence = 95", "confidence: .* 1, got 95"),
        (OPENING + "confidence = nan", "confidence"),
        (OPENING + "confidence = true", "confidence"),
        (OPENING + "confidence = 0.9\nConfidence = 0.5", "appears twice"),
        (OPENING + "owners = []", "owners"),
        (OPENING + 'owners = "model-risk"', "owners"),
        (OPENING + "issued_after = 09:00:00", "is not a time"),
        (OPENING + '[[claims]]\nmetric = "risk"\nowners = ["a"]', r"claims\[0\].owners: unknown"),
        (OPENING + "confidence = 0x" + "f" * 9000, "confidence: too large"),
        (OPENING + "a = " + "[" * 5000, "nested more than"),
        (OPENING + "a." * 200_000 + "a = 1", "nested more than"),
        (OPENING + '"=".' * 100_000 + "a = 1", "nested more than"),
        (OPENING + "#" * 2**20, "larger than the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_policy_is_refused(read, text, message):
    with pytest.raises(bc.InputError, match=f"policy.toml: .*{message}"):
        read(text)


@given(st.integers(0, len(TEXT)), st.integers(0, 8), st.text("[]{}=.,\"'\n-01ax", max_size=4))
def test_any_damage_ends_in_a_policy_or_an_error_that_names_the_file(read, start, length, text):
    try:
        outcome = read(TEXT[:start] + text + TEXT[start + length :]).format
    except bc.InputError as error:
        outcome = str(error)
    assert outcome == "bridgecontract-policy/1" or "policy.toml:" in outcome
