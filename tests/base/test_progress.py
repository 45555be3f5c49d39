"""Progress is drawn on a terminal, only for slow work, and never outlives that work."""

import sys
import threading
import time

import pytest

import bridgecontract as bc
from bridgecontract.base import progress
from bridgecontract.heldout.readers import blocks


@pytest.fixture
def terminal(monkeypatch, capsys):
    def start(quiet=0):
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        monkeypatch.setenv("TERM", "xterm")

    return start


def until_drawn(capsys, text):
    printed, deadline = "", time.monotonic() + 20
    while text not in printed and time.monotonic() < deadline:
        time.sleep(0.01)
        printed += capsys.readouterr().err
    assert text in printed


def test_steps_are_counted_and_text_stays_text(terminal, capsys):
    terminal()
    for step in progress.tracked(range(3), "[red]floor"):
        if step == 2:
            until_drawn(capsys, "[red]floor: 2 of 3")
    assert capsys.readouterr().out == ""


def test_a_public_call_shows_the_file_that_it_reads(terminal, capsys, tmp_path, monkeypatch):
    terminal()
    (tmp_path / "rows.csv").write_text("label,score\n0,0.25\n1,0.75\n")
    monkeypatch.setattr(blocks, "Spelling", lambda *_: until_drawn(capsys, "Reading rows of"))
    monkeypatch.setattr(blocks, "in_threads", lambda *_: [])
    with pytest.raises(bc.InputError, match="no rows"):
        bc.certify_table(tmp_path / "rows.csv", label="label", score="score")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_nothing_shows_in_a_pipe_or_for_quick_work(terminal, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    if is_terminal:
        terminal(quiet=60)
    with progress.working("Certifying"):
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")


def test_a_traceback_keeps_no_line_open(terminal):
    terminal()
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError), progress.working("Outer"):  # noqa: PT012
        kept = progress.tracked([0], "Inner")
        1 / next(kept)
    assert set(threading.enumerate()) <= before
