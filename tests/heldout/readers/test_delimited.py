"""Separated values: the rows that are read, and the line that a refusal names."""

import bz2
import csv
import io
import lzma
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridgecontract import InputError
from bridgecontract.heldout.readers import delimited

TEXT = "loss,town\n0.25,São Paulo\n0.5,Köln\n"
CELLS = {"scores": [0.25, 0.5], "groups": ["São Paulo", "Köln"]}


@pytest.mark.parametrize("codec", ["gzip", "zstd", "lz4", bz2, lzma])
def test_compressed_text(codec, read):
    pack = getattr(codec, "compress", lambda data: pa.compress(data, codec, asbytes=True))
    assert read(pack(TEXT.encode()), scores="loss", groups="town") == CELLS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "UTF-8-sig"])
def test_a_named_encoding(encoding, read):
    assert read(TEXT.encode(encoding), scores="loss", groups="town", encoding=encoding) == CELLS


def test_an_encoding_that_is_wrong(read):
    with pytest.raises(InputError, match="'base64' is no encoding"):
        read(TEXT, scores="loss", encoding="base64")
    late = ("loss,town\n" + "0,Rome\n" * 50_000 + "1,Köln\n").encode("cp1252")
    with pytest.raises(InputError, match=r"not UTF-8 text.*encoding="):
        read(late, scores="loss")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("closing", ['a 15"', "none"])
def test_stray_quotes_swallow_no_rows(order, closing, read):
    rows = [["y", "loss", "note"]] + [["cat", str(k % 2), "text"] for k in range(9)]
    rows[3][2], rows[6][2] = '"so', closing
    content = "".join("\t".join(row[at] for at in order) + "\n" for row in rows)
    with pytest.raises(InputError, match=r"line 4: .*quotes='text'"):
        read(content, labels="y", scores="loss")
    assert len(read(content, labels="y", scores="loss", quotes="text")["scores"]) == 9


def test_a_cell_of_several_lines_is_one_cell(read):
    letter = 'y,loss,note\ncat,0,"Dear all,\nwell, yes, fine\nBye"\ndog,1,\n'
    assert read(letter, labels="y", scores="loss")["scores"] == [0, 1]
    table = 'loss,note\n0,"a table:\n1,2\n3,4"\n'
    assert read(table, scores="loss", quotes="enclose")["scores"] == [0]


@pytest.mark.parametrize("content", ["a,loss,\n1,0\n2,1\n", "a,loss\n1,0,\n2,1,\n"])
def test_separators_that_end_only_the_header_or_only_the_rows(content, read):
    assert read(content, scores="loss")["scores"] == [0, 1]


def test_a_cell_past_the_header_is_refused(read):
    with pytest.raises(InputError, match=r"line 3: it has 3 cell.*Put quotes"):
        read("a,loss\n1,0,\n2,0,5\n", scores="loss")


def test_a_file_whose_every_row_is_too_wide(read):
    with pytest.raises(InputError, match=r"line 2: it has 3 cell"):
        read("a,loss\n" + "name,1,0\n" * 5000, scores="loss")


def test_a_row_over_the_limit(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    with pytest.raises(InputError, match="a row is over the limit"):
        read("loss,note\n" + "0,a\n" * 50 + "1," + "b" * 500 + "\n", scores="loss")


def test_a_windows_line_end_in_a_cell_is_one_line(read):
    """Within a block. Arrow drops the LF of one that a block's end splits, even in a cell."""
    with pytest.raises(InputError, match="line 5,"):
        read('note,loss\n"k\r\n\nl",0\nx,?\n', scores="loss")


NOTES = st.sampled_from(["a", " b", '"c,d"', '"e\nf"', '"g""h"', 'i"j', '"k\r\nl\n\nm"', ""])
ENDS = st.sampled_from(["\n"] * 5 + ["\r\n", "\n\n", "\n,,\n", "\n  \n", "\n,\n"])


@settings(max_examples=60)
@given(st.lists(st.tuples(NOTES, NOTES, ENDS), min_size=1, max_size=30), st.data())
def test_rows_and_lines_are_those_of_the_csv_module(read, rows, data):
    """Across many small blocks."""
    lines = [f"{a},{k},{b}{end}" for k, (a, b, end) in enumerate(rows)]
    top, at = "Title\nnote,loss,other\n", data.draw(st.integers(0, len(rows) - 1))
    _, _, *parsed = csv.reader(io.StringIO(top + "".join(lines), newline=""))
    line = len((top + "".join(lines[:at])).splitlines()) + 1
    fault = data.draw(st.sampled_from(["x,?,y\n", "x,1,y,z\n", "x,1\n"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 64)
        losses = read(top + "".join(lines), scores="loss", totals="none")["scores"]
        assert losses == [float(row[1]) for row in parsed if "".join(row).strip()]
        with pytest.raises(InputError, match=f"line {line}[:,]"):
            read(top + "".join([*lines[:at], fault, *lines[at:]]), scores="loss")


def test_an_early_refusal_lets_the_process_end(saved):
    """Arrow decodes ahead in a thread of its own, which needs the interpreter."""
    path = saved("loss,town\n?,a\n" + "0,Rome\n" * 2_000_000)
    script = (
        "import sys\n"
        "from bridgecontract.heldout.readers.tables import Column, Reading, open_table\n"
        "columns = [Column('scores', 'loss', 'numbers')]\n"
        "with open_table(sys.argv[1], columns, Reading(encoding='cp1252')) as source:\n"
        "    list(source.map(len))"
    )
    ended = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=60)
    assert (ended.returncode, b"line 2" in ended.stderr) == (1, True)
