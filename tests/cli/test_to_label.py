"""From two columns of predictions to a passed gate, with labels only where they disagree."""

import pandas as pd
import pytest

from bridgecontract.cli import main

MODELS = ["--score", "new", "--comparator", "old"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return run


def test_label_the_listed_rows_and_pass(run, tmp_path):
    rows = pd.DataFrame({"id": [f"a,{k}" for k in range(1000)], "new": ["cat", "dog"] * 500})
    rows["old"] = rows.new.mask(rows.index % 250 == 7, "cat")
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    status, out, err = run("to-label", table, *MODELS, "--id", "id")
    assert (status, out) == (0, 'id\n"a,7"\n"a,257"\n"a,507"\n"a,757"\n')
    assert err.startswith("4 of 1,000 rows need a label")

    rows.loc[[7, 257, 507, 757], "y"] = ["dog", "dog", "cat", "dog"]
    rows.to_csv(table, index=False)
    assert run("to-label", table, *MODELS, "--id", "id", "--label", "y")[:2] == (0, "id\n")
    certify = ["certify", table, *MODELS, "--label", "y", "--shift", "none", "--limit", "0.01"]
    status, _, err = run(*certify)
    assert status == 2
    assert "--missing-labels" in err
    assert run(*certify, "--missing-labels", "worst-case", "-o", tmp_path / "c.json")[0] == 0
    assert run("check", tmp_path / "c.json")[0] == 0


def test_it_asks_for_ids(run, tmp_path):
    (table := tmp_path / "rows.csv").write_text("new,old\n0,1\n")
    status, _, err = run("to-label", table, *MODELS)
    assert status == 2
    assert "--id" in err
