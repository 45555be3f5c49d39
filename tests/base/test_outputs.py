"""An output replaces an earlier one of its own kind, and nothing else."""

import json
from pathlib import Path

import pytest

import bridgecontract as bc
from bridgecontract.base.outputs import kind_of, write_output
from bridgecontract.release.schemas import schema_text
from bridgecontract.reports.checked import Unreadable
from bridgecontract.reports.formats import Format, render
from tests.contracts import NOW, direct
from tests.reports.cases import case

TESTS = Path(__file__).parents[1]
FILES = {
    "contract": json.dumps(direct(), sort_keys=True).encode(),
    "monitor": (TESTS / "samples/monitor-1.json").read_bytes(),
    "manifest": (TESTS / "runs/manifest-1.json").read_bytes(),
    "ledger": next(TESTS.glob("**/*ledger-1*.jsonl")).read_bytes(),
    "policy": b'# Reviewed.\nformat = "bridgecontract-policy/1"\n',
    "report": b"Certified, passed: scorer\n",
    "schema": schema_text("monitor").encode(),
    "plot": b"\x89PNG\r\n",
}
FOREIGN = [b"y,score\n1,0.5\n", b"\x80\x04model", b'{"format": 1}', b"[1]", b"<!doctype html>mine"]


@pytest.mark.parametrize("old", [*FILES.values(), *FOREIGN], ids=lambda old: str(kind_of(old)))
def test_only_the_same_kind_is_replaced(old, tmp_path):
    path = tmp_path / "file"
    for kind, new in FILES.items():
        assert kind_of(new).name == kind
        path.write_bytes(old)
        if old == new:
            write_output(path, new + b"\n")
        else:
            with pytest.raises(bc.InputError, match=f"which the {kind} would replace"):
                write_output(path, new)
        assert path.read_bytes() == old + b"\n" * (old == new)


def test_an_empty_file_takes_anything(tmp_path):
    (path := tmp_path / "summary").touch()
    write_output(path, FILES["report"])
    assert path.read_bytes() == FILES["report"]


@pytest.mark.parametrize("form", Format)
@pytest.mark.parametrize(("read", "unread"), [(1, 0), (2, 0), (1, 1), (0, 1), (0, 2)])
def test_every_report_is_known_again(form, read, unread):
    report = render([case("hostile")] * read, form, [Unreadable("torn.json", "Cut.")] * unread)
    assert not report or kind_of(report.encode()).name == "report"


def test_python_has_the_same_guard(tmp_path):
    contract, path = bc.Contract.from_data(direct()), tmp_path / "ledger.json"
    path.write_bytes(FILES["ledger"])
    for save in (
        contract.save,
        contract.evaluate(NOW).save_report,
        bc.Monitor(contract, at=NOW).save,
    ):
        with pytest.raises(bc.InputError, match="it holds a ledger"):
            save(path)


def test_only_the_same_monitor_saves_over_its_alarm(tmp_path):
    contract, path = bc.Contract.from_data(direct()), tmp_path / "monitor.json"
    monitor = bc.Monitor(contract, at=NOW)
    monitor.save(path)
    assert monitor.update([1], counts=[100])
    monitor.save(path)
    with pytest.raises(bc.InputError, match="has raised its alarm"):
        bc.Monitor(contract, at=NOW).save(path)
    resumed = bc.Monitor.load(path)
    resumed.update([0], counts=[50])
    resumed.save(path)
    assert (bc.Monitor.load(path).alarm, bc.Monitor.load(path).state.rows) == (True, 150)
