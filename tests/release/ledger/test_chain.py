"""The file: damage is found, and no acknowledged entry is lost."""

import errno
import hashlib
import itertools
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from filelock import FileLock

import bridgecontract as bc
from bridgecontract.records.ledger import Budgeted
from bridgecontract.release.ledger import chain
from bridgecontract.release.ledger.lines import Link, sealed
from bridgecontract.release.schemas import schema_text

SAMPLES = Path(__file__).parents[2] / "samples"
WRITER = """
import sys, bridgecontract as bc
ledger = bc.Ledger(sys.argv[1])
print("ready", flush=True)
sys.stdin.readline()
for use in range(1, int(sys.argv[3]) + 1):
    print(ledger.declare_budget(sys.argv[2], uses=use).hash, flush=True)
"""
ON_A_SMALL_DISK = """
import resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
sys.dont_write_bytecode = True
"""


@pytest.fixture
def lines(ledger):
    for name in ("a", "é}", 'c", "hash": "', "d"):
        ledger.declare_budget(name, uses=1)
    return ledger.path.read_bytes().splitlines(keepends=True)


def writer(ledger, name, count, prelude=""):
    command = [sys.executable, "-c", prelude + WRITER, ledger.path, name, str(count)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


def hashes(ledger):
    return [entry.hash for entry in ledger]


def test_the_hash_is_that_of_the_stored_bytes(ledger, lines):
    previous, schema = None, json.loads(schema_text("ledger"))
    for line in lines:
        entry = json.loads(line)
        jsonschema.validate(entry, schema)
        body = line[: line.rindex(b', "hash"')]
        assert entry["hash"] == "sha256:" + hashlib.sha256(body).hexdigest()
        assert entry["previous"] == previous
        previous = entry["hash"]
    assert ledger.verify() == chain.Verified(4, previous)


def test_the_stored_sample_still_knows_its_contract():
    ledger, contract = bc.Ledger(SAMPLES / "ledger-1.jsonl"), SAMPLES / "ledger-1.contract.json"
    kinds = ["budget", "contract", "sign-off", "evaluation", "alarm", "revocation"]
    assert [entry.event.kind for entry in ledger] == kinds
    found = {each.name: each.met for each in bc.Gate(ledger=ledger).check(contract).requirements}
    assert found == {"recorded": True, "not revoked": False, "no alarm": False, "budget": True}


@pytest.mark.parametrize("last_newline", [b"\n", b""])
def test_every_edit_of_one_byte_is_found(ledger, lines, last_newline):
    content = b"".join(lines[:2]).removesuffix(b"\n") + last_newline
    for position in range(len(content)):
        changed = bytes([content[position] ^ 1])
        ledger.path.write_bytes(content[:position] + changed + content[position + 1 :])
        with pytest.raises(bc.BrokenLedgerError):
            ledger.verify()


def test_every_removal_repeat_and_reordering_is_found(ledger, lines):
    head = ledger.verify().head
    for size in range(5):
        for order in itertools.product(range(4), repeat=size):
            ledger.path.write_bytes(b"".join(lines[index] for index in order))
            is_beginning = order == tuple(range(size))
            if is_beginning:
                assert ledger.verify().entries == size
            if order != (0, 1, 2, 3):
                with pytest.raises(bc.BrokenLedgerError):
                    bc.Ledger(ledger.path, head=head if is_beginning else None).verify()


def test_an_edit_with_a_fresh_hash_breaks_the_next_link(ledger, lines):
    event = Budgeted(held_out="a", uses=1000, confidence=0.95)
    forged = sealed(event, Link(), datetime.now(UTC))
    ledger.path.write_bytes(b"".join([forged, b"\n", *lines[1:]]))
    with pytest.raises(bc.BrokenLedgerError, match="line 2: it does not follow"):
        ledger.verify()


def test_a_ledger_may_grow_past_the_expected_head(ledger, lines):
    head = json.loads(lines[1])["hash"].removeprefix("sha256:").upper()
    assert bc.Ledger(ledger.path, head=head).verify().entries == 4
    with pytest.raises(bc.InputError, match="whole hash"):
        bc.Ledger(ledger.path, head="").verify()


@pytest.mark.parametrize(
    "saved",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: b"\xef\xbb\xbf" + content,
        lambda content: content.removesuffix(b"\n"),
        lambda content: content.replace(b"\n", b"\n\n") + b"  ",
    ],
)
def test_what_editors_and_checkouts_do_is_no_damage(ledger, lines, saved):
    before = hashes(ledger)
    ledger.path.write_bytes(saved(b"".join(lines)))
    added = ledger.declare_budget("e", uses=1)
    assert hashes(ledger) == [*before, added.hash]


@pytest.mark.parametrize("acknowledged", [0, 2])
def test_a_line_torn_at_any_byte_stops_readers_and_writers(ledger, lines, acknowledged):
    torn = lines[acknowledged]
    for written in range(1, len(torn) - 1):
        ledger.path.write_bytes(content := b"".join(lines[:acknowledged]) + torn[:written])
        for use in (ledger.history, lambda: ledger.declare_budget("next", uses=1)):
            with pytest.raises(bc.BrokenLedgerError, match="ledger repair"):
                use()
        assert ledger.path.read_bytes() == content


def test_concurrent_writers_lose_nothing_even_when_one_is_killed(ledger, tmp_path):
    link = bc.Ledger(tmp_path / "link.jsonl")
    link.path.symlink_to(ledger.path)
    doomed, *others = writer(ledger, "a", 10**6), writer(ledger, "b", 40), writer(link, "c", 40)
    try:
        for process in (doomed, *others):
            assert process.stdout.readline() == "ready\n"
        for process in (doomed, *others):
            print(file=process.stdin, flush=True)
        acknowledged = [doomed.stdout.readline().strip() for _ in range(40)]
    finally:
        doomed.kill()
    acknowledged += doomed.stdout.read().split()
    for process in (doomed, *others):
        acknowledged += process.communicate()[0].split()
    assert [process.returncode for process in others] == [0, 0]
    assert len(acknowledged) >= 120
    assert set(acknowledged) <= set(hashes(ledger))


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_write_that_the_system_cuts_short_is_taken_back(ledger):
    out, err = writer(ledger, "a", 100, ON_A_SMALL_DISK).communicate("\n")
    assert "ledger.jsonl: cannot write it" in err
    assert hashes(ledger) == out.split()[1:] != []


def test_a_disk_found_full_on_flushing_leaves_the_file_as_it_was(ledger, lines, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bc.InputError, match="No space left"):
        ledger.declare_budget("e", uses=1)
    assert ledger.path.read_bytes() == b"".join(lines)


def test_a_writer_does_not_wait_for_ever(ledger, lines, monkeypatch):
    monkeypatch.setattr(chain, "LOCK_SECONDS", 0)
    with FileLock(f"{ledger.path.resolve()}.lock"), pytest.raises(bc.InputError, match="lock"):
        ledger.declare_budget("e", uses=1)


@pytest.mark.parametrize("always_verified", [0, chain.ALWAYS_VERIFIED_BYTES])
def test_a_ledger_broken_anywhere_takes_no_entry(ledger, lines, monkeypatch, always_verified):
    monkeypatch.setattr(chain, "ALWAYS_VERIFIED_BYTES", always_verified)
    assert [ledger.declare_budget("e", uses=1).number for _ in range(2)] == [5, 6]
    ledger.path.write_bytes(content := ledger.path.read_bytes().replace(b'"a"', b'"ab"'))
    with pytest.raises(bc.BrokenLedgerError, match="line 1"):
        ledger.declare_budget("f", uses=1)
    assert ledger.path.read_bytes() == content


def test_a_ledger_that_lacks_its_head_takes_no_entry(ledger, lines):
    expecting = bc.Ledger(ledger.path, head=ledger.verify().head)
    ledger.path.write_bytes(b"".join(lines[:-1]))
    with pytest.raises(bc.BrokenLedgerError, match="cut short"):
        expecting.declare_budget("e", uses=1)


@pytest.mark.parametrize(
    "content",
    [b'{\n  "format": "bridgecontract/1"\n}\n', b'{"format": "other"}', b"notes", b"x" * 2**22],
    ids=["contract", "json", "text", "long"],
)
def test_another_kind_of_file_is_refused_and_left_alone(ledger, content):
    ledger.path.write_bytes(content)
    for use in (ledger.verify, lambda: ledger.declare_budget("a", uses=1)):
        with pytest.raises(bc.BrokenLedgerError, match=r"ledger\.jsonl: .*line"):
            use()
    assert ledger.path.read_bytes() == content


@pytest.mark.parametrize(
    "body", [b'{"format": "bridgecontract-ledger/2"', b'{"event": ' + b"[" * 10**5, b"\xff"]
)
def test_a_sealed_line_that_cannot_be_read_is_refused(ledger, body):
    seal = b', "hash": "sha256:%s"}\n' % hashlib.sha256(body).hexdigest().encode()
    ledger.path.write_bytes(body + seal)
    with pytest.raises(bc.BrokenLedgerError, match="needs a newer"):
        ledger.verify()


def test_the_size_has_a_limit(ledger, lines, monkeypatch):
    monkeypatch.setattr(chain, "MAX_LEDGER_BYTES", 500)
    for use in (ledger.verify, lambda: ledger.declare_budget("a", uses=1)):
        with pytest.raises(bc.InputError, match="at most"):
            use()
