"""`demo`, `init`, `validate`, `check` and `schema`."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import bridgecontract as bc
from tests.contracts import LIMITED, NOW, direct

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, data):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(data))
    return name


def test_the_demo_writes_a_useful_contract_that_passes(run):
    demo = run("demo", "--out", "out")
    assert demo.status == 0
    assert "Certified, passed" in demo.out
    assert demo.err == ""
    spans = bc.load("out/contract.json").evaluate().spans[:5]
    assert [(span.status, span.used) for span in spans] == [("live", True)] * 5
    checked = run("check", "out/contract.json", "--model", "out/model.pkl", "--format", "json")
    assert checked.status == 0
    flagging_everyone = 0.9
    assert 0 < json.loads(checked.out)["bound"] < flagging_everyone / 2

    Path("out/model.pkl").write_bytes(b"retrained")
    changed = run("check", "out/contract.json", "--model", "out/model.pkl")
    assert (changed.status, changed.out.split(",")[0]) == (1, "Open")
    assert "model-changed" in changed.out


def test_a_blank_contract_is_valid_and_open(run):
    assert run("init", "-o", "blank.json").status == run("validate", "blank.json").status == 0
    checked = run("check", "blank.json", "--format", "json")
    found = json.loads(checked.out)
    assert checked.status == 1
    assert [found[key] for key in ("verdict", "bound", "confidence", "passed")] == [
        "open",
        None,
        None,
        False,
    ]


def test_the_example_rests_on_all_five_spans_for_a_year(run):
    Path("example.json").write_text(run("init", "--example").out)
    contract = bc.load("example.json")
    assert [state.used for state in contract.evaluate().spans] == [True] * 5
    for days, status in ((364, 0), (366, 1)):
        at = datetime.now(UTC) + timedelta(days=days)
        assert run("check", "example.json", "--at", at.isoformat()).status == status


def test_init_does_not_overwrite_a_file(run):
    Path("mine.json").write_text("weeks of work")
    assert run("init", "-o", "mine.json").status == 2
    assert Path("mine.json").read_text() == "weeks of work"


@pytest.mark.parametrize(
    ("options", "limit", "status"),
    [([], 0.2, 1), (["--require", "Reference-Bounded"], 0.2, 0), (["--require", "open"], 0.1, 1)],
)
def test_check_requires_certified_unless_told_otherwise(run, options, limit, status):
    file = written("a.json", direct(shift=None, claims=[{"metric": "risk", "at_most": limit}]))
    assert run("check", file, "--at", NOW, *options).status == status


def test_the_worst_of_many_files_sets_the_status(run):
    written("all/good.json", direct(claims=LIMITED))
    assert run("check", "all", "--at", NOW).status == 0
    written("all/open.json", direct(measurements=[]))
    checked = run("check", "all", "--at", NOW, "--format", "json")
    assert (checked.status, [each["passed"] for each in json.loads(checked.out)]) == (
        1,
        [True, False],
    )
    written("all/broken.json", {})
    assert run("check", "all", "--at", NOW).status == 2


@pytest.mark.parametrize(
    "options",
    [["--at", "soon"], ["--model", "absent.pkl"], ["absent.json"], ["-o", "no/such/file"]],
)
def test_unusable_options_give_status_2(run, options):
    outcome = run("check", written("a.json", direct()), *options)
    assert outcome.status == 2
    assert outcome.err.startswith("error: ")


def test_a_fired_trigger_expires_the_contract(run):
    checked = run("check", written("a.json", direct()), "--at", NOW, "--fired", "Data-Changed")
    assert checked.status == 1
    assert "data-changed" in checked.out


def test_the_name_of_a_report_chooses_its_format(run):
    for name, start in (("r.html", "<!doctype html>"), ("r.json", "{"), ("r.log", "certified")):
        assert (
            run("check", written("a.json", direct(claims=LIMITED)), "--at", NOW, "-o", name).status
            == 0
        )
        assert Path(name).read_text().lower().startswith(start)


def test_schema_prints_the_contracts(run):
    assert json.loads(run("schema").out)["title"] == "Contract"


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "a.json"], ["init", "--example"]])
def test_light_commands_load_neither_numpy_nor_scipy(arguments):
    written("a.json", direct())
    command = [sys.executable, "-X", "importtime", "-m", "bridgecontract", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"numpy", "scipy"}
