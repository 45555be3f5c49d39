"""Numbers, names and ids in text."""

import json

import pytest

from bridgecontract import InputError


def column(cells, separator=";"):
    return f"x{separator}note\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["0,5", "1,250", "-2"], None, [0.5, 1.25, -2]),
        (["0.5", "1.250", "1e-3"], None, [0.5, 1.25, 0.001]),
        (["1.234,5", "1 234,5", "1\u202f000", "−1"], None, [1234.5, 1234.5, 1000, -1]),
        (["1,234.5", "1'234.5", "1,234,567", "12,34,567"], None, [1234.5] * 2 + [1234567] * 2),
        (["2.894", "850", "1,250"], ",", [2894, 850, 1.25]),
        (["2.894", "850", "1,250"], ".", [2.894, 850, 1250]),
        (["True", "FALSE", "yes", "0.5"], None, [1, 0, 1, 0.5]),
    ],
)
def test_numbers(cells, decimal, numbers, read):
    assert read(column(cells), scores="x", decimal=decimal, totals="none")["scores"] == numbers


@pytest.mark.parametrize(
    ("cells", "decimal", "cause"),
    [
        (["850", "2.894"], None, "could be a fraction or thousands.*decimal="),
        (["850", "2,894"], None, "could be a fraction or thousands"),
        (["0.5", "1,250"], None, "could be a fraction or thousands"),
        (["0,5", "0.25"], ",", "does not have the decimal mark"),
        (["1", "0_9"], None, "is not a number"),
        (["1", "0x10"], None, "is not a number"),
        (["1", "1.2.3"], None, "is not a number"),
        (["1", "12,3%"], None, "is a percentage"),
    ],
)
def test_what_is_no_clear_number(cells, decimal, cause, read):
    with pytest.raises(InputError, match=f"line 3, column 'x': '{cells[1]}' {cause}"):
        read(column(cells), scores="x", decimal=decimal)


def test_points_are_decimal_among_commas_except_in_counts(read):
    assert read(column(["2.894"], ","), scores="x")["scores"] == [2.894]
    with pytest.raises(InputError, match="thousands"):
        read(column(["2.894"], ","), counts="x")


@pytest.mark.parametrize("declared", [(), ("250.1", "250.10", "007")])
def test_class_codes_are_names(declared, read):
    content = "y,answer\n250.1,250.10\n250.10,250.1\n007,007\n"
    assert read(content, labels="y", guess="answer", declared=declared) == {
        "labels": ["250.1", "250.10", "007"],
        "guess": ["250.10", "250.1", "007"],
    }


@pytest.mark.parametrize("declared", [("0", "1"), ("-1", "1"), ("0.0", "1.0")])
def test_scores_that_are_mostly_classes_stay_numbers(declared, read):
    content = f"y,p\n1,{declared[0]}\n1,{declared[1]}\n1,0.5\n"
    assert read(content, labels="y", guess="p", declared=declared)["guess"][1:] == [1, 0.5]


def test_ids_keep_their_zeros(read):
    long = "x" * 300
    ids = read(column(["007", "7.0", " é\xa0", "1.000", "", long]), ids="x")["ids"]
    assert ids[:5] == [b"007", b"7", "é".encode(), b"1.000", b""]
    assert len(ids[5]) == 64


def test_json_keys(read):
    rows = [{"Y": 1, "y": 0, "a": {"b.c": [0.5, 0.25]}}, {"y": "1", "Y": 0, "a": {"b.c": [0, 1]}}]
    expected = {"labels": [0, 1], "groups": [1, 0], "scores": [0.25, 1]}
    for content in ("\n".join(map(json.dumps, rows)), json.dumps(rows, indent=1)):
        assert read(content, labels="y", groups="Y", scores="a.b.c.1") == expected


def test_half_an_emoji_spoils_no_row(read):
    row = json.dumps({"y": "😀\\ud83d", "answer": "cut \ud83d"})
    assert read(row, labels="y", groups="answer") == {
        "labels": ["😀\\ud83d"],
        "groups": ["cut \ufffd"],
    }
