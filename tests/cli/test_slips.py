"""Ordinary slips on the command line end in neither a pass nor a lost file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bridgecontract as bc
from bridgecontract.reports.formats import Format
from tests.contracts import LIMITED, NOW, direct, edited
from tests.reports.cases import DIGEST

AT = ("--at", NOW)


@pytest.fixture(autouse=True)
def _a_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("release").mkdir()
    good = edited(direct(claims=LIMITED), "subject.digest", DIGEST)
    Path("release/good.json").write_text(json.dumps(good))


@pytest.mark.parametrize(
    "line",
    [
        "check release --policy a.toml --policy b.toml",
        "check release -o a.txt --output=b.txt",
        "certify rows.csv --limit 0.1 --limit 0.9",
        "ledger revoke l.jsonl release/good.json --by a --by b --reason c",
        "lab --steps 1 --steps 2",
    ],
)
def test_a_second_value_is_refused_in_any_command(run, line):
    done = run(*line.split())
    assert (done.status, done.out) == (2, "")
    assert "takes one value, but is given 2" in done.err


def test_an_option_that_takes_many_values_may_be_repeated(run):
    triggers = ("--fired", "data-changed", "--fired", "monitor-alarm")
    assert run("check", "release", *AT, *triggers).status == 1


def test_a_linked_folder_is_followed_once(run):
    Path("elsewhere").mkdir()
    Path("elsewhere/bad.json").write_text(json.dumps(direct(errors=99, claims=LIMITED)))
    Path("elsewhere/back").symlink_to("../release")
    Path("release/linked").symlink_to("../elsewhere")
    done = run("check", "release", *AT, "--format", "json")
    assert (done.status, [each["passed"] for each in json.loads(done.out)]) == (1, [True, False])


@pytest.mark.parametrize("form", Format)
def test_every_report_names_what_it_could_not_read(run, form):
    Path("release/torn.json").write_text("{")
    Path("release/moved").symlink_to("../nowhere")
    Path("vacant").mkdir()
    done = run("check", "release", "vacant", *AT, "--format", form)
    assert done.status == 2
    assert [name for name in ("torn.json", "moved", "vacant") if name not in done.out] == []


def test_an_old_pass_does_not_outlive_a_check_that_read_nothing(run):
    assert run("check", "release", *AT, "-o", "r.json").status == 0
    Path("release/good.json").write_text("{")
    assert run("check", "release", *AT, "-o", "r.json").status == 2
    assert json.loads(Path("r.json").read_text())["passed"] is False


def test_another_kind_of_file_is_named(run):
    monitor = Path(__file__).parents[1] / "samples/monitor-1.json"
    assert "this is a monitor file, not a contract" in run("check", monitor).err


@pytest.mark.parametrize("name", ["model.pkl", "contract.json"])
def test_the_demo_replaces_only_its_own_files(run, name):
    assert [run("demo", "--out", "out").status for _ in range(2)] == [0, 0]
    mine = Path("release/good.json").read_bytes()
    Path("out", name).write_bytes(mine)
    assert (run("demo", "--out", "out").status, Path("out", name).read_bytes()) == (2, mine)


@pytest.mark.parametrize(
    ("error", "status"),
    [(KeyboardInterrupt(), 130), (RuntimeError("Query interrupted"), 130), (KeyError("ours"), 3)],
)
def test_status_1_is_only_the_gates(run, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(bc.Gate, "check", fail)
    done = run("check", "release")
    assert (done.status, "Traceback" in done.err) == (status, status == 3)


def test_output_that_nobody_reads_is_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bridgecontract", "validate", "release"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith("error: standard output")


def test_the_version(run):
    assert run("--version").out == f"bridgecontract {bc.__version__}\n"
    assert json.loads(run("init").out)["written_by"] == f"bridgecontract {bc.__version__}"
