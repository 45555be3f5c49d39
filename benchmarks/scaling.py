"""Every public call and command at 2,000, 20,000 and 200,000 rows.

Rows are drawn with replacement from `AER/CPSSW8`, and from `ISLR/Default` for k-means, with a seed
that no tuning used. The value is the time at the largest size over the time at the middle one; each
is the best of two runs. A command's time includes starting Python.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc
from benchmarks.harness import Figure, seconds
from benchmarks.logistic import strength
from benchmarks.populations import population

SIZES = (2_000, 20_000, 200_000)
COSTS = bc.Costs(false_positive=1, false_negative=4)
RELEASE = {"target": COSTS, "shift": bc.LabelShift((0.3, 0.5)), "limit": 2.5}


def prepared(rows, folder):
    table, rng = population("AER/CPSSW8"), np.random.default_rng(20_270_102)
    train, holdout = table.draw(rows, rng), table.draw(rows, rng)
    models = {f"C={c}": LogisticRegression(**strength(1 / c)).fit(*train) for c in (1e-3, 0.03, 1)}
    model, labels = models["C=1"], holdout[1]
    scores, groups = model.predict_proba(holdout[0])[:, 1], rng.integers(0, 5, rows)
    contract = bc.certify_predictions(labels, scores, groups=groups, **RELEASE)
    contract.save(folder / "contract.json")
    pd.DataFrame({"label": labels, "score": scores}).to_csv(folder / "rows.csv", index=False)
    points = population("ISLR/Default").draw(rows, rng)[0]
    return SimpleNamespace(
        **locals(),
        lines=bc.LinearClass(weight_norm=5, input_norm=10),
        customers=rng.integers(0, rows // 4, rows),
        centers=KMeans(4, n_init=1, random_state=0).fit(points),
    )


def command(text):
    arguments = [sys.executable, "-m", "bridgecontract", *text.split()]
    return lambda d: subprocess.run(arguments, cwd=d.folder, check=True, capture_output=True)


WORK = {
    "`certify`": lambda d: bc.certify(d.model, holdout=d.holdout, **RELEASE).evaluate(),
    "`certify` with `train=` and a class": lambda d: bc.certify(
        d.model, holdout=d.holdout, train=d.train, model_class=d.lines, **RELEASE
    ).evaluate(),
    "`certify_predictions`, five groups": lambda d: bc.certify_predictions(
        d.labels, d.scores, groups=d.groups, **RELEASE
    ).evaluate(),
    "`certify_predictions`, clusters": lambda d: bc.certify_predictions(
        d.labels, d.scores, clusters=d.customers, claims=[bc.Claim("recall")]
    ).evaluate(),
    "`certify_losses`, KL shift": lambda d: bc.certify_losses(
        d.scores, shift=bc.KL(0.05)
    ).evaluate(),
    "`certify_table`": lambda d: bc.certify_table(
        d.folder / "rows.csv", label="label", score="score"
    ),
    "`certify_candidates`": lambda d: bc.certify_candidates(d.models, holdout=d.holdout).evaluate(),
    "`select_threshold`": lambda d: bc.select_threshold(d.labels, d.scores, capacity=0.1),
    "`optimization_gap`": lambda d: bc.optimization_gap(d.model, *d.train),
    "`optimization_gap`, k-means": lambda d: bc.optimization_gap(d.centers, d.points),
    "`excess_risk`": lambda d: bc.excess_risk(
        d.model, train=d.train, holdout=d.holdout, model_class=d.lines
    ),
    "`bounds.mean_upper`": lambda d: bc.bounds.mean_upper(d.scores),
    "`Monitor.update`": lambda d: bc.Monitor(d.contract).update(d.scores > 0.9),
    "`refute_shift`": lambda d: bc.refute_shift(d.contract, d.scores, d.scores, labels=d.labels),
    "`largest_shift`": lambda d: d.contract.largest_shift(),
    "`lab.run`, a step for ten rows": lambda d: bc.lab.run(steps=d.rows // 10).csv(),
    "command `certify`": command("certify rows.csv --label label --score score -o made.json"),
    "command `validate`": command("validate contract.json"),
    "command `check`": command("check contract.json"),
    "command `check --format html`": command("check contract.json --format html"),
    "command `diff`": command("diff contract.json made.json"),
    "command `ledger add`": command("ledger add ledger.jsonl contract.json"),
}


def measure():
    times = {name: [] for name in WORK}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            data = prepared(rows, Path(folder))
            for name, work in WORK.items():
                repeats = 1 if "k-means" in name else 2
                times[name].append(seconds(lambda w=work, d=data: w(d), repeats))
    for name, (small, usual, large) in times.items():
        yield Figure(name, large / usual, f"{small:.3g}, {usual:.3g} and {large:.3g} s", at_most=15)
