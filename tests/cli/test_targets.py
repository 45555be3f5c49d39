"""Money, capped errors, abstention, sets and intervals, from a file to the gate and its reports."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc

COSTS = "--false-positive-cost 0.15 --false-negative-cost 0.6 --max-amount 900 --amount loan"
# The options, the policy's target, its claim, and what every report must say.
CASES = {
    "money": (
        f"--label y --score p {COSTS}",
        'kind="costs", false_positive=0.15, false_negative=0.6, max_amount=900',
        "risk<=200",
        "average money lost",
    ),
    "rmse": (
        "--label value --score low --target absolute-error:low=-9,high=9",
        None,
        "rmse<=3",
        "RMSE",
    ),
    "capped": (
        "--label value --score low --target capped-error:3",
        'kind="capped-error", cap=3',
        "capped-rmse<=2",
        "reaches 3",
    ),
    "confidence": (
        "--label y --score p --target abstaining:0.7",
        None,
        "answered-error<=0.4",
        "rows answered",
    ),
    "value": (
        "--label y --score said --target abstaining:value=unsure",
        None,
        "answered>=0.3",
        "rows answered",
    ),
    "sets": (
        "--label y --score set --target prediction-sets",
        None,
        "coverage>=0.7",
        "size of a set",
    ),
    "intervals": (
        "--label value --score low --score high --target intervals:3",
        None,
        "coverage>=0.8",
        "width",
    ),
}


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    p, value = rng.random(600), rng.normal(size=600)
    middle = value + rng.normal(0, 0.5, 600)
    table = pd.DataFrame({"y": 1 * (rng.random(600) < p), "p": p, "loan": rng.uniform(0, 900, 600)})
    table = table.assign(value=value, low=middle - 1, high=middle + 1)
    table["said"] = np.select([p < 0.3, p > 0.7], ["0", "1"], "unsure")
    table["set"] = np.select([p < 0.3, p > 0.7], ["[0]", "[1]"], "[0, 1]")
    table.to_csv("rows.csv", index=False)
    table[:500].to_csv("fewer.csv", index=False)


def write_policy(target, claim):
    shift = 'shift = { rule = "no-shift/1" }\n'
    named = f"target = {{ {target} }}\n" if target else ""
    Path("policy.toml").write_text(
        f'format = "bridgecontract-policy/1"\n{shift}{named}claims = ["{claim}"]'
    )


@pytest.mark.parametrize("name", CASES)
def test_a_target_reaches_the_gate_the_diff_and_every_report(run, name):
    options, target, claim, phrase = CASES[name]
    for table in ("rows", "fewer"):
        given = f"{table}.csv {options} --claim {claim} --shift none --owner risk -o {table}.json"
        done = run("certify", *given.split())
        assert (done.status, done.err) == (0, "")
    write_policy(target, claim)
    for form in ("text", "markdown", "html", "junit"):
        done = run("check", "rows.json", "--policy", "policy.toml", "--format", form)
        assert (done.status, phrase in " ".join(done.out.split())) == (0, True), done
    assert f'"{re.split("[<>]", claim)[0]}"' in run("check", "rows.json", "--format", "json").out
    assert phrase in " ".join(run("diff", "fewer.json", "rows.json").out.split())


def test_a_setup_file_says_the_same_as_the_options(run):
    Path("setup.toml").write_text(
        'format = "bridgecontract-setup/1"\n'
        f"target = {{ {CASES['money'][1]} }}\n"
        'columns = { label = "y", score = "p", amount = "loan" }'
    )
    stored = run("certify", "rows.csv", "--setup", "setup.toml").out
    typed = run("certify", "rows.csv", *CASES["money"][0].split()).out
    first, second = (bc.Contract.from_json(each) for each in (stored, typed))
    assert (first.decision, first.evaluate().bound) == (second.decision, second.evaluate().bound)


@pytest.mark.parametrize(
    ("target", "claim"),
    [
        (None, "capped-rmse<=0.95"),
        ('kind="capped-error", cap=3', "capped-rmse<=0.95"),
        (None, "rmse<=0.95"),
    ],
)
def test_a_lower_cap_does_not_get_past_a_policy(run, target, claim):
    given = "rows.csv --label value --score low --target capped-error:1 --claim capped-rmse"
    run("certify", *given.split(), "--shift", "none", "--owner", "risk", "-o", "rows.json")
    write_policy('kind="capped-error", cap=1', "capped-rmse<=0.95")
    assert run("check", "rows.json", "--policy", "policy.toml").status == 0
    write_policy(target, claim)
    assert run("check", "rows.json", "--policy", "policy.toml").status == 1
