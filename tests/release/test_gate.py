"""The gate and the ledger, from the command line and from a test."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import bridgecontract as bc
from tests.contracts import LIMITED, direct, edited

OPENING = 'format = "bridgecontract-policy/1"\nmax_age_days = 1e5\n'
ESCAPE = "a\x1b[2J\nCertified"


def save(name, errors=5, *, held_out=None, **changes):
    data = direct(errors, claims=LIMITED) | {"issued": "2020-01-01"} | changes
    data = edited(data, "measurements.0.evidence.rows", {"name": held_out})
    for place in ("measurements.0", "spans.shift")[: 1 + bool(data["spans"])]:
        data = edited(data, f"{place}.expiry", "2100-01-01")
    bc.Contract.from_data(data).save(name)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("contracts").mkdir()
    save("contracts/good.json")
    save("contracts/poor.json", 20)
    Path("policy.toml").write_text(OPENING + '[[claims]]\nmetric = "risk"\nat_most = 0.12\n')


def test_the_command_and_the_assertion_agree(run):
    assert run("check", "contracts/good.json", "--policy", "policy.toml").status == 0
    assert bc.assert_passes("contracts/good.json", policy="policy.toml").passed
    failed = run("check", "contracts/poor.json", "--policy", "policy.toml")
    with pytest.raises(AssertionError, match=r"requires at most 0\.12, but the bound is") as error:
        bc.assert_passes("contracts/poor.json", policy="policy.toml")
    assert (failed.status, failed.out) == (1, f"{error.value}\n")


def test_a_folder_fails_if_any_contract_does(run):
    result = run("check", "contracts", "--policy", "policy.toml", "--format", "json")
    assert (result.status, [each["passed"] for each in json.loads(result.out)]) == (
        1,
        [True, False],
    )


@pytest.mark.parametrize(
    ("in_policy", "option", "status"),
    [
        ("certified", ["--require", "open"], 1),
        ("open", ["--require", "certified"], 1),
        ("open", ["--require", "reference-bounded"], 0),
        ("Reference Bounded", [], 0),
    ],
)
def test_the_stricter_verdict_counts(run, in_policy, option, status):
    save("no-shift.json", spans={})
    Path("policy.toml").write_text(f'{OPENING}verdict = "{in_policy}"')
    assert run("check", "no-shift.json", "--policy", "policy.toml", *option).status == status


def test_an_unknown_verdict_is_an_error():
    with pytest.raises(bc.InputError, match="require is one of"):
        bc.assert_passes("contracts/good.json", require="passed")


@pytest.mark.parametrize(
    "output", ["contracts/../contracts/poor.json", "policy.toml", "ledger.jsonl", "model", "link"]
)
def test_a_report_never_replaces_an_input(run, output):
    run("ledger", "add", "ledger.jsonl", "contracts/good.json")
    Path("model").write_text("weights")
    Path("link").symlink_to("policy.toml")
    before = Path(output).read_bytes()
    inputs = ["--policy", "policy.toml", "--ledger", "ledger.jsonl", "--model", "model"]
    result = run("check", "contracts", *inputs, "--format", "json", "-o", output)
    assert (result.status, Path(output).read_bytes()) == (2, before)
    assert "which the report would replace" in result.err


@pytest.mark.parametrize(
    "options",
    [
        ["--policy", "absent"],
        ["--ledger", "absent"],
        ["--ledger", "."],
        ["--record"],
        ["--head", ""],
    ],
)
def test_what_cannot_be_consulted_never_passes(run, options):
    result = run("check", "contracts/good.json", *options)
    assert (result.status, result.out) == (2, "")


def test_a_release_from_adding_to_revoking(run):
    check = ("check", "contracts/good.json", "--ledger", "ledger.jsonl", "--policy", "policy.toml")
    Path("policy.toml").write_text(OPENING + 'sign_offs = ["model-risk"]')
    added = run("ledger", "add", "ledger.jsonl", "contracts/good.json")
    assert (added.status, run(*check).status) == (0, 1)
    run("ledger", "sign-off", "ledger.jsonl", "contracts/good.json", "--by", "model-risk")
    assert run(*check, "--record").status == 0
    assert run(*check, "--record", "--at", "2021-01-01").status == 2
    assert "signed off by model-risk" in run("ledger", "certified", "ledger.jsonl").out
    assert "2100-01-01" in run("ledger", "expiring", "ledger.jsonl", "--days", "1e5").out
    assert run("ledger", "certified", "ledger.jsonl", "--at", "2020-01-01").out == ""

    short_id = added.out.split()[3]
    run("ledger", "revoke", "ledger.jsonl", short_id, "--by", "model-risk", "--reason", "Leak.")
    run("ledger", "alarm", "ledger.jsonl", short_id)
    revoked = run(*check)
    assert revoked.status == 1
    assert "revoked by model-risk: Leak." in revoked.out
    kinds = [line.split()[2] for line in run("ledger", "log", "ledger.jsonl").out.splitlines()]
    assert kinds == ["contract", "sign-off", "evaluation", "revocation", "alarm"]


def test_a_damaged_ledger_never_lets_a_check_pass(run):
    run("ledger", "add", "ledger.jsonl", "contracts/good.json")
    run("ledger", "revoke", "ledger.jsonl", "contracts/good.json", "--by", "a", "--reason", "b")
    whole = run("ledger", "verify", "ledger.jsonl")
    assert whole.status == 0
    head, text = ["--head", whole.out.split()[-1]], Path("ledger.jsonl").read_text()
    check = ("check", "contracts/good.json", "--ledger", "ledger.jsonl", "--require", "open")
    for damaged, options in [
        (text.replace("revocation", "sign-off"), []),
        (text.splitlines(keepends=True)[0], head),
        (text[:-30], head),
    ]:
        Path("ledger.jsonl").write_text(damaged)
        assert run("ledger", "verify", "ledger.jsonl", *options).status == 1
        assert run(*check, *options).status == 2
    assert "ledger repair" in run(*check).err
    assert run("ledger", "add", "ledger.jsonl", "contracts/good.json").status == 2
    assert "sign off each" in run("ledger", "repair", "ledger.jsonl", "--by", "a").err
    assert run(*check).status == 1


def test_the_budget_commands(run):
    advice = run("ledger", "budget", "ledger.jsonl", "q4", "--uses", 5).err
    assert "a confidence of 0.99 or more" in advice
    for errors in (9, 5):
        save("model.json", errors, held_out="q4")
        added = run("ledger", "add", "ledger.jsonl", "model.json")
    assert (added.status, "is overspent" in added.err) == (1, True)
    for shown in (added.out, run("ledger", "log", "ledger.jsonl").out.splitlines()[-1]):
        assert "not passed: over budget" in shown
    spent = run("ledger", "budgets", "ledger.jsonl").out
    assert spent == "q4  uses: 2 of 5; failure probability spent: 0.1 of 0.05  overspent\n"
    assert run("check", "model.json", "--ledger", "ledger.jsonl").status == 1
    assert run("ledger", "budget", "ledger.jsonl", "q4", "--uses", 0).status == 2


def test_users_text_stays_text(run):
    save("model.json", held_out=ESCAPE, subject={"name": ESCAPE})
    results = [
        run("ledger", "add", "ledger.jsonl", "model.json"),
        run("ledger", "sign-off", "ledger.jsonl", "model.json", "--by", ESCAPE, "--note", ESCAPE),
        run("ledger", "certified", "ledger.jsonl"),
        run("ledger", "revoke", "ledger.jsonl", "model.json", "--by", ESCAPE, "--reason", ESCAPE),
        run("ledger", "add", "ledger.jsonl", "model.json"),
        run("ledger", "log", "ledger.jsonl"),
        run("ledger", "budgets", "ledger.jsonl"),
        run("check", "model.json", "--ledger", "ledger.jsonl"),
    ]
    for result in results:
        assert r"a\x1b[2J\nCertified" in result.out
        assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("commands", "unneeded"),
    [
        (["ledger --help", "ledger verify ledger.jsonl", "validate contracts"], ["numpy", "scipy"]),
        (
            ["check contracts"],
            [
                "bridgecontract.release.policy",
                "bridgecontract.release.ledger",
                "bridgecontract.release.diff",
                "filelock",
            ],
        ),
    ],
)
def test_commands_load_only_what_they_need(run, commands, unneeded):
    run("ledger", "add", "ledger.jsonl", "contracts/good.json")
    script = f"""
import sys
from bridgecontract.cli import main
for command in {commands!r}:
    try:
        main(command.split())
    except SystemExit as stop:
        assert stop.code == 0
assert not set({unneeded!r}) & set(sys.modules)
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
