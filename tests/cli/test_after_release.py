"""Measuring a shift, watching a contract and renewing it, from files."""

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc
from bridgecontract.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, rate, gap in (("held", 0.2, 0.4), ("live", 0.3, 0.4), ("worse", 0.3, 0.1)):
        y = 1 * (rng.random(3000) < rate)
        rows = {"y": y, "p": gap * y + 0.6 * rng.random(3000), "g": rng.choice(["a", "b"], 3000)}
        pd.DataFrame(rows).to_csv(f"{name}.csv", index=False)

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return stopped.value.code, " ".join("".join(capsys.readouterr()).split())

    return run


CERTIFY = "certify held.csv --label y --score p --threshold 0.45 --group g --limit 0.4 -o c.json"


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("label-shift --deployment-scores", {"shift": bc.LabelShift()}),
        ("score-mix:5 --deployment-scores", {"shift": bc.ScoreMix(5)}),
        ("subgroup-mix --deployment-groups", {"shift": bc.SubgroupMix()}),
    ],
)
def test_a_second_file_measures_what_arrays_do(run, options, keywords):
    held, live = pd.read_csv("held.csv"), pd.read_csv("live.csv")
    live.drop(columns="y").to_csv("live.csv", index=False)
    assert run(f"{CERTIFY} --shift {options} live.csv")[0] == 0
    rows = {"deployment_groups": live.g} if "groups" in options else {"deployment_scores": live.p}
    same = bc.certify_predictions(held.y, held.p, 0.45, groups=held.g, **keywords, **rows)
    assert bc.load("c.json").spans.shift.evidence == same.spans.shift.evidence


def test_the_monitor_reads_each_file_once_and_exits_with_one_on_an_alarm(run):
    run(f"{CERTIFY} --shift label-shift:0.1..0.4")
    assert run("monitor c.json live.csv --state m.json")[0] == 0
    status, text = run("monitor c.json live.csv --state m.json")
    assert (status, "read these rows before" in text) == (2, True)
    status, text = run("monitor c.json worse.csv --state m.json --watch limit")
    assert (status, "started with" in text) == (2, True)
    status, text = run("monitor c.json worse.csv --state m.json --claim 0 --confidence 0.95")
    assert (status, text.startswith("Alarm: the first 6,000 rows")) == (1, True)
    assert bc.Monitor.load("m.json").alarm
    assert run("monitor c.json worse.csv --state limit.json --watch limit")[0] == 0


def test_a_renewal_keeps_the_settings_and_asks_for_the_files(run):
    run(f"{CERTIFY} --shift label-shift --deployment-scores live.csv")
    status, text = run("renew c.json live.csv -o new.json")
    assert (status, "--deployment-scores" in text, "--without" in text) == (2, True, True)
    assert run("renew c.json live.csv --deployment-scores held.csv -o new.json")[0] == 0
    old, new = bc.load("c.json"), bc.load("new.json")
    assert (new.claims, new.decision, new.settings) == (old.claims, old.decision, old.settings)
    dropped = "--without deployment-scores --without group --shift none"
    assert run(f"renew c.json live.csv {dropped} -o new.json")[0] == 0
    assert len(bc.load("new.json").claims) == 1
    assert run(f"renew c.json live.csv {dropped} -o live.csv")[0] == 2
