"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import hashlib
import io
import json
import subprocess
import sys
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bridgecontract as bc

CLEAN = """id,label,score,region
1,0,0.25,north
2,1,0.75,north
3,1,0.125,são
4,0,0.625,são
5,0,0.375,north
"""
LINES = CLEAN.splitlines()
RECORDS = list(csv.DictReader(LINES))
JSON_LINES = "".join(json.dumps(row | {"score": float(row["score"])}) + "\n" for row in RECORDS)
ASKED = {"label": "label", "score": "score", "groups": "region"}


@pytest.fixture(scope="module")
def certify(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("files"), count()

    def contract(content, asked=ASKED, **more):
        path = folder / f"{next(numbers)}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return bc.certify_table(path, **asked | more)

    return contract


def counted(contract):
    (evidence,) = (measurement.evidence for measurement in contract.measurements)
    return [(s.group, s.values, s.counts) for s in evidence.strata], evidence.rows.ids_digest


@pytest.fixture(scope="module")
def expected():
    ids, labels, scores, groups = zip(*(row.values() for row in RECORDS), strict=True)
    scores = list(map(float, scores))
    return counted(bc.certify_predictions(labels, scores, groups=groups, ids=ids))


def labeled(negative, positive):
    return CLEAN.replace(",0,", f",{negative},").replace(",1,", f",{positive},")


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("north\n", "north\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in LINES
    ),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace("north", '  "north"'),
    "blank rows": CLEAN.replace("3,1", "\n  \n,,,\n3,1") + ",,,\n\n",
    "title": 'sep=,\nScores of the "new" model, by label\n\n' + CLEAN,
    "headings": CLEAN.replace(LINES[0], "ID, Label ,SCORE,Region"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "line break in a cell": CLEAN.replace("\n", ',"a,\nb"\n'),
    "yes and no": labeled("No", "YES").replace("1,No", "1,no"),
    "true and false": labeled("FALSE", "True"),
    "whole numbers with a point": labeled("0.0", "1.0e+00").replace("\n4,", "\n4.0,"),
    "separate accents": CLEAN.replace("ã", "a\u0303", 1),
    "no-break space": CLEAN.replace("0.125", "0.125\xa0"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json array": json.dumps(RECORDS),
    "json lines": JSON_LINES,
    "json lines from windows": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "json booleans": JSON_LINES.replace('l": "0"', 'l": false').replace('l": "1"', 'l": true'),
}


@pytest.mark.parametrize("form", SAME)
def test_the_clean_result(form, certify, expected):
    assert counted(certify(SAME[form], ids="id")) == expected


REFUSED = [
    (CLEAN.replace("0.125", "NaN"), "line 4, column 'score': 'NaN' is not a finite number"),
    (CLEAN.replace("0.125", "-inf"), "line 4, column 'score': '-inf' is not a finite"),
    (CLEAN.replace("0.125", "#DIV/0!"), "line 4, column 'score': '#DIV/0!'"),
    (CLEAN.replace("0.125", ""), "line 4, column 'score': the cell is empty"),
    (CLEAN.replace("3,1,0.125,são", "3,,,"), "line 4, column 'label': the cell is empty"),
    (CLEAN.replace("3,1", "3, "), "line 4, column 'label': the cell is empty"),
    (CLEAN.replace("3,1", "3,n/a"), "line 4, column 'label': 'n/a' marks a missing label"),
    (CLEAN.replace("3,1", "3,maybe"), "line 4, column 'label': 'maybe' is not a label of the"),
    (CLEAN.replace("3,1", "3,2"), r"line 4, column 'label': '2' is not one of \['0', '1'\]"),
    (CLEAN.replace("75,north\n3", "75,North\n3"), "line 3, column 'region': 'North' is also"),
    ("Title\n\n" + SAME["blank rows"].replace("0.625", "?"), "line 10, column 'score'"),
    (SAME["line break in a cell"].replace("0.125", "?"), "line 7, column 'score'"),
    (CLEAN.replace("0.125", "0,125"), "line 4: it has 5 cell.*header has 4. Put quotes"),
    (CLEAN.replace("0.125,são", "0.125"), "line 4: it has 3 cell"),
    (CLEAN.replace("0.125,", '0.125,"'), "line 4: .*Check the quotes"),
    (CLEAN.replace("0.125", '"1,250"'), "line 4, column 'score': '1,250' could be a fraction"),
    (SAME["semicolons and decimal commas"].replace("0,125", "1.250"), "line 4.*could be a"),
    (CLEAN + "Total,1,0.9,all\n,,,\n", "line 7: 'Total' looks like a row of totals"),
    (CLEAN + "Summe,,2.1,\n", "line 7, .*empty. If 'Summe' marks a .* row of totals"),
    (CLEAN + CLEAN, "line 7, column 'score'"),
    (CLEAN.replace("score", "scores"), "there is no column 'score'. Did you mean 'scores'"),
    (CLEAN.replace("id", "score"), "2 columns are named 'score'"),
    (LINES[0], "no rows below the header"),
    (" \n", "the file is empty"),
    (CLEAN.encode("utf-16"), "Save it as UTF-8"),
    (CLEAN.encode("cp1252"), "Save it as UTF-8"),
    (gzip.compress(CLEAN.encode())[:-9], "cannot unpack"),
    (b"PK\x03\x04", "save the table as CSV"),
    (b"PAR1 and no more", "cannot read it"),
    (JSON_LINES.replace("0.125", "null"), "line 3, column 'score': the cell is empty"),
    (JSON_LINES.replace('"score": 0.125, ', ""), "line 3, column 'score': the cell is empty"),
    (JSON_LINES.replace("0.125", '0.9, "score": 0.1'), "line 3: a key appears twice"),
    (JSON_LINES.replace("0.125", "[0.125]"), "line 3, column 'score': it is not one value"),
    (JSON_LINES + "null\n", "line 6: write one JSON object a line"),
    (JSON_LINES[:-9], "line 5: .*one JSON object a line"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[m[:30] for _, m in REFUSED])
def test_the_cause_is_named(content, message, certify):
    with pytest.raises(bc.InputError, match=message):
        certify(content)


def test_skipped_rows_are_reported(certify, caplog):
    certify(SAME["blank rows"])
    assert "line 4: skipped this row and any other that is empty, 4 in all" in caplog.text


def test_a_blank_line_in_a_file_of_one_column_is_a_missing_value(certify):
    assert counted(certify("loss\n0,5\n1\n\n", {"loss": "loss"}))[0] == [(None, (0.5, 1), (1, 1))]
    with pytest.raises(bc.InputError, match="line 3, column 'loss': the cell is empty"):
        certify("loss\n0\n\n1\n", {"loss": "loss"})


@pytest.mark.parametrize("cell", ["1.000", '"1,000"', "-1", "2.5"])
def test_a_count_is_a_plain_whole_number(cell, certify):
    with pytest.raises(bc.InputError, match="line 3, column 'n'"):
        certify(f"loss,n\n0,5\n1,{cell}\n", {"loss": "loss", "counts": "n"})


def test_declared_names_keep_their_spelling_and_are_not_doubted(certify):
    contract = certify(labeled("FALSE", "TRUE"), classes=["false", "true"], positive="false")
    assert contract.decision.classes == ("true", "false")
    content = "label,score\na,A\nA,A\nNone,a\n"
    contract = certify(content, groups=None, classes=["a", "A", "None"])
    assert contract.decision.classes == ("a", "A", "None")


@pytest.mark.parametrize("names", [("No", "Yes"), ("FALSE", "TRUE"), ("9", "10")])
@pytest.mark.parametrize("positive", [0, 1])
def test_naming_one_class_keeps_the_order_of_the_scores(names, positive, certify):
    content = f"y,first,second\n{names[0]},0.9,0.1\n{names[1]},0.2,0.8\n"
    contract = certify(
        content, {"label": "y", "score": ["first", "second"]}, positive=names[positive]
    )
    assert contract.measurements[0].evidence.observed.model == 0


CELLS = st.sampled_from(["a", " b", '"c,d"', '"e\nf"', '"g""h"', 'i"j', '"k', '  "l"', "", "m,n"])
ROWS = st.tuples(CELLS, st.sampled_from(["0", "1", " 1"]), CELLS).map(",".join)
ENDS = st.sampled_from(["\n"] * 6 + ["\r\n", "\n\n", "\n,,\n"])


@settings(max_examples=30)
@given(st.lists(st.tuples(ROWS, ENDS).map("".join), max_size=3))
def test_whatever_is_accepted_has_the_rows_that_the_csv_module_reads(certify, lines):
    content = "note,loss,other\nx,0,x\n" + "".join(lines)
    try:
        [(_, values, counts)], _ = counted(certify(content, {"loss": "loss"}))
    except bc.InputError as error:
        assert "line" in str(error)  # noqa: PT017
        return
    _, *rows = csv.reader(io.StringIO(content, newline=""), skipinitialspace=True)
    losses = [float(row[1]) for row in rows if any(row)]
    assert dict(zip(values, counts, strict=True)) == {loss: losses.count(loss) for loss in losses}


@pytest.mark.parametrize("name", ["a*.csv", "a[1].csv", "a?.csv", "it's.csv", "c1=1/a.csv", "~/a"])
def test_a_path_is_one_file_and_nothing_more(name, tmp_path, expected, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a1.csv").write_text(labeled(1, 1), encoding="utf-8")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    contract = bc.certify_table(name, ids="id", **ASKED)
    assert counted(contract) == expected
    digest = hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
    assert contract.measurements[0].evidence.rows.digest == f"sha256:{digest}"


def test_files_need_no_library_of_frames(tmp_path):
    (tmp_path / "rows.csv").write_text(CLEAN, encoding="utf-8")
    script = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(name, *_):\n"
        "        if name in ('pandas', 'duckdb', 'polars'): raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Absent)\n"
        "import bridgecontract as bc\n"
        f"bc.certify_table(sys.argv[1], ids='id', clusters='id', **{ASKED})"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "rows.csv"], check=True)
