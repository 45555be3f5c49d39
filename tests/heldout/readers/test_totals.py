import numpy as np
import pytest

from bridgecontract import InputError, certify_table
from bridgecontract.heldout.readers import delimited

LOSSES = np.random.default_rng(0).random(60).round(7)
NUMBERED = "case,loss\n" + "".join(f"{k},{loss}\n" for k, loss in enumerate(LOSSES))
COUNTED = "case,loss,n\na,0,60\nb,0,30\nc,1,10\n"


@pytest.mark.parametrize(
    "last",
    [
        "Gesamtergebnis,0.9",
        f"Yhteensä,{LOSSES.sum():.3f}",
        f"Keskiarvo,{LOSSES.mean():.2f}",
        f",{LOSSES.mean():.2f}",
        f"60,{LOSSES.sum():.7f}",
        f"60,{LOSSES.mean()}",
    ],
)
def test_a_last_row_of_totals(last, read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", len(NUMBERED))
    with pytest.raises(InputError, match=r"line 62: .*row of totals.*totals='last'"):
        read(f"{NUMBERED}{last}\n", scores="loss")
    assert read(f"{NUMBERED}{last}\n", scores="loss", totals="last")["scores"] == list(LOSSES)
    assert len(read(f"{NUMBERED}{last}\n", scores="loss", totals="none")["scores"]) == 61


def test_a_weighted_mean_at_either_end(read):
    with pytest.raises(InputError, match=r"line 5: .*totals"):
        read(COUNTED + "Kaikki,0.1,100\n", scores="loss", counts="n")
    first = COUNTED.replace("a,0", "Kaikki,0.1,100\na,0")
    with pytest.raises(InputError, match=r"line 2: .*totals='first'"):
        read(first, scores="loss", counts="n")
    assert read(first, scores="loss", counts="n", totals="first")["counts"] == [60, 30, 10]


def test_honest_rows_are_not_taken_for_totals(read):
    """Small tables of coarse values often have a row that equals the mean or the sum."""
    rng = np.random.default_rng(1)
    for _ in range(150):
        losses = rng.integers(0, 5, rng.integers(3, 12)) / 4
        content = "case,loss\n" + "".join(f"q{k},{loss}\n" for k, loss in enumerate(losses))
        assert read(content, scores="loss")["scores"] == list(losses)
    assert len(read(COUNTED + "d,1,100\n", scores="loss", counts="n")["counts"]) == 4
    assert len(read("word,loss\nsum,0\na,1\nb,0\nsum,1\n", scores="loss")["scores"]) == 4


def sections(caption, rows=30):
    """Two regions, each followed by a row whose first two cells are `caption`."""
    lines = ["region,id,right"]
    for region in ("North", "South"):
        lines += [f"{region},{region[0]}{k},{int(k % 5 > 0)}" for k in range(rows)]
        lines.append(f"{caption.format(region)},0.8")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("caption", ["{} Total,", "Summe {},", ",Subtotal"])
@pytest.mark.parametrize("rows", [30, 1500])
def test_subtotals_are_refused_even_once_the_grand_total_is_left_out(caption, rows, tmp_path):
    (path := tmp_path / "rows.csv").write_text(sections(caption, rows) + "Total,,0.8\n")
    with pytest.raises(InputError, match="looks like a row of subtotals"):
        certify_table(path, metric="right", totals="last")


def test_a_plain_row_may_speak_of_a_total(tmp_path):
    (path := tmp_path / "rows.csv").write_text(sections("Total Recall,{}") + "North,n,1\n")
    assert "sample of 63" in str(certify_table(path, metric="right").evaluate())
