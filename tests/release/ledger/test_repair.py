"""A repair throws nothing away, and turns no refusal into a pass."""

import os

import pytest

import bridgecontract as bc
from tests.release.ledger.helpers import unmet

IN_DOUBT = ["signed off since the repair"]


@pytest.fixture
def lines(ledger, tried, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    ledger.add(tried(4))
    ledger.add(tried(5))
    ledger.sign_off(tried(5), by="model-risk")
    ledger.revoke(tried(5), by="model-risk", reason="Labels leaked.")
    return ledger.path.read_bytes().splitlines(keepends=True)


def repaired(ledger, *lines):
    ledger.path.write_bytes(damaged := b"".join(lines))
    event = ledger.repair(by="model-risk").event
    assert ledger.path.with_name(event.kept_as).read_bytes() == damaged
    ledger.verify()
    return event


def test_a_revocation_torn_anywhere_never_ends_in_a_pass(ledger, tried, lines):
    *whole, torn = lines
    named_from = torn.index(b', "by"')
    for written in [*range(1, len(torn) - 1, 13), named_from, len(torn) - 2]:
        assert repaired(ledger, *whole, torn[:written]).losses == 1
        assert ledger.path.read_bytes().startswith(b"".join(whole))
        assert ledger.certified() == []
        if written >= named_from:
            ledger.sign_off(tried(5), by="model-risk")
            assert unmet(ledger, tried(5)) == ["not revoked"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: b"",
        lambda line: line.replace(b"revocation", b"sign-off"),
        lambda line: b"\xff\x00" * 50 + b"\n",
        lambda line: line[:60],
    ],
    ids=["removed", "edited", "overwritten", "run together"],
)
def test_after_a_loss_old_rows_need_a_new_sign_off(ledger, tried, lines, damage):
    ledger.add(tried(6))
    later = ledger.path.read_bytes().splitlines(keepends=True)[-1]
    assert repaired(ledger, *lines[:-1], damage(lines[-1]), later).losses == 1
    ledger.add(copy := tried(5).with_shift(bc.KL(0.01)))
    ledger.add(tried(7))
    for contract in (tried(4), tried(5), tried(6), copy):
        assert unmet(ledger, contract) == IN_DOUBT
    assert tried(5).evaluate(ledger=ledger).gaps[0].code == "ledger-repaired"
    ledger.sign_off(tried(4), by="model-risk")
    assert unmet(ledger, tried(4)) == unmet(ledger, tried(7)) == []


def test_a_torn_use_is_still_counted(ledger, tried, lines):
    repaired(ledger, lines[0], lines[1][:-5])
    ledger.add(other := tried(3, name="set 5"))
    assert "budget" in unmet(ledger, other)


def test_two_branches_are_joined_with_nothing_lost(ledger, tried, lines):
    ledger.path.write_bytes(b"".join(lines[:2]))
    ledger.add(tried(6))
    theirs = ledger.path.read_bytes().splitlines(keepends=True)[1:]
    merged = [*lines[:2], b"<<<<<<< HEAD\n", *lines[2:], b"=======\n", *theirs, b">>>>>>> other\n"]
    assert repaired(ledger, *merged).losses == 0
    kinds = ["contract", "contract", "sign-off", "revocation", "contract", "repair"]
    assert [entry.event.kind for entry in ledger] == kinds
    assert [unmet(ledger, tried(errors)) for errors in (4, 5, 6)] == [[], ["not revoked"], []]


def test_an_end_that_was_cut_off_is_a_loss_given_the_head(ledger, tried, lines):
    expecting = bc.Ledger(ledger.path, head=ledger.verify().head)
    assert repaired(expecting, *lines[:-1]).losses == 1
    assert unmet(expecting, tried(5)) == IN_DOUBT


def test_a_whole_ledger_and_another_kind_of_file_are_left_alone(ledger, tried, lines):
    assert ledger.repair(by="model-risk") is None
    assert ledger.path.read_bytes() == b"".join(lines)
    ledger.path.write_text(text := tried().to_json())
    with pytest.raises(bc.InputError, match="no line of it"):
        ledger.repair(by="model-risk")
    assert ledger.path.read_text() == text
    assert not list(ledger.path.parent.glob("*damaged*"))
