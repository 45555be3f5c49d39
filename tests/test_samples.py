"""Stored contracts of every rule keep their content and their meaning.

Never edit a released sample to pass a test. A changed theorem needs a new rule and a new sample.
"""

import json
from pathlib import Path

import pytest

import bridgecontract as bc
from bridgecontract.evaluation.claims import sign_of
from bridgecontract.release.schemas import schema_text
from tests.contracts import NOW

SAMPLES = {path.stem: path for path in Path(__file__).parent.glob("samples/contracts-1/*.json")}

# The verdict, and the bound of each claim that has one.
RECORDED = {
    "candidates-measured-psi": ("reference-bounded", [0.2107127, 0.60497982]),
    "candidates-penalized": ("reference-bounded", [0.22172045, 0.55192515]),
    "class-gap-curvature": ("certified", [0.2527514, 0.2527514]),
    "class-gap-floor": ("certified", [0.16043842, 0.23112389]),
    "class-gap-three-classes": ("certified", [0.1140153, 0.41160393]),
    "codebook-deviation": ("certified", [0.16556823]),
    "codebook-held-out": ("reference-bounded", [0.16926938, 0.25503915]),
    "convergence": ("reference-bounded", [1.024e-06]),
    "convex-margin-bridge": ("certified", [0.1156827]),
    "countable-class": ("certified", [0.07320518]),
    "duality-gap": ("reference-bounded", [1.2445313]),
    "finite-class": ("reference-bounded", [0.59208287]),
    "held-out-squares": ("certified", [-0.43934488, 1.1870363, 0.015022322]),
    "held-out-answers": ("certified", [0.053217446, 0.74941065]),
    "held-out-judge": ("certified", [0.69249233, 0.66531909, 0.68378597, 0.65974062]),
    "held-out-anytime": ("certified", [0.82733302, 0.808355, 0.81176369, 0.80729314]),
    "held-out-classes": ("certified", [0.14086917]),
    "held-out-clusters": ("certified", [0.25468789]),
    "held-out-confusion": (
        "certified",
        [0.63406551, 0.6026621, 0.72137196, -0.016697958, 0.90360383, 0.16025195],
    ),
    "held-out-attributes": ("certified", [0.7543296, 0.21004286, 0.54096504]),
    "held-out-weighted-means": ("certified", [0.70950286, 0.60260285, -0.089996609]),
    "held-out-weighted-statistics": (
        "certified",
        [0.838163, 0.024569564, 0.45850469, 0.045583489, 0.049640267, 0.73917637],
    ),
    "held-out-groups": ("certified", [0.25804793, 0.262544, 0.26581624, 0.26632268]),
    "held-out-mix": ("certified", [0.10686233]),
    "held-out-mix-betting": ("certified", [0.10220566]),
    "held-out-placed": ("certified", [-0.004038736]),
    "held-out-range": ("certified", [-0.032483539, 0.82643759, 0.033536782]),
    "held-out-rates": ("certified", [-0.13505197, 0.71685575, 0.40896085]),
    "held-out-ratio-tangent": ("certified", [0.44270196]),
    "held-out-small-group": ("certified", [0.11084114, 1.0, 0.14250019, 0.5341179, 1.0]),
    "held-out-statistics": (
        "certified",
        [0.78305615, 0.075949121, 0.41617957, 0.11669328, 0.06910636, 0.71945486, -0.027054677],
    ),
    "linear-class-bridge": ("certified", [0.2]),
    "linear-class-deviation": ("certified", [0.39239156]),
    "measured-label-shift": ("certified", [0.19782917, 0.78837037, 0.14862755]),
    "proper-loss-bridge": ("certified", [0.0042456892]),
    "repeated-inputs": ("reference-bounded", [0.091780799, 0.44345731]),
    "spans-of-a-score": ("certified", [0.400898, 0.2894217]),
    "score-mix": ("certified", [0.18169961]),
    "stated-power": ("certified", [0.2]),
    "stated-table": ("certified", [0.1]),
    "stopping-test": ("reference-bounded", [0.05]),
    "unknown": ("open", []),
    "vc-class": ("certified", [0.10167914]),
}

# Today's bounds, for the samples whose bounds have tightened since they were recorded.
TIGHTENED = {
    "held-out-mix-betting": [0.10162711],
    "held-out-attributes": [0.7543296, 0.16835531, 0.54096504],
}


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_a_sample_opens_whole(name, tmp_path):
    bc.load(SAMPLES[name]).save(tmp_path / "again.json")
    again = (tmp_path / "again.json").read_bytes()
    assert json.loads(again) == json.loads(SAMPLES[name].read_bytes())


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() | RECORDED.keys()))
def test_a_sample_keeps_its_verdict_and_bounds(name):
    verdict, bounds = RECORDED[name]
    result = bc.load(SAMPLES[name]).evaluate(NOW)
    assert result.verdict == verdict
    found = [claim for claim in result.claims if claim.bound is not None]
    for claim, recorded in zip(found, bounds, strict=True):
        assert sign_of(claim.claim) * (claim.bound - recorded) <= 1e-6 * abs(recorded)
    assert [claim.bound for claim in found] == pytest.approx(TIGHTENED.get(name, bounds), rel=1e-6)


def test_every_rule_has_a_sample_whose_bound_rests_on_it():
    records = json.loads(schema_text("contract"))["$defs"].values()
    rules = {record["properties"].get("rule", {}).get("const") for record in records} - {None}
    covered = set()
    for contract in map(bc.load, SAMPLES.values()):
        claims = contract.evaluate(NOW).claims
        used = {place for claim in claims if not claim.vacuous for place in claim.places}
        covered |= {
            span.evidence.rule
            for place, span in contract.evidence_by_place().items()
            if place in used or span.evidence.rule == "unknown"
        }
    assert covered == rules
