"""Whole calls and commands, on synthetic scores with 10% positives and costs of 1 and 10.

Commands are timed as fresh processes, at the best of seven runs. The typical contract has 20,000
rows, a limit and a declared range of the positive rate; the 1,000 contracts all differ.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

import bridgecontract as bc
from benchmarks.harness import Figure, in_turn

COSTS = bc.Costs(false_positive=1, false_negative=10)
SHIFT = bc.LabelShift(positive_rate=(0.05, 0.2))


def predictions(rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = (rng.random(rows) < 0.1).astype(np.int64)
    return labels, 0.4 * labels + 0.6 * rng.random(rows)


def typical(labels, scores, **keywords):
    return bc.certify_predictions(labels, scores, target=COSTS, shift=SHIFT, limit=0.9, **keywords)


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def large_inputs():
    labels, scores = predictions(10**7)
    decisions = (scores >= 0.5).astype(np.int64)
    ours, peer, tenth = in_turn(
        lambda: typical(labels, scores).evaluate(),
        lambda: confusion_matrix(labels, decisions),
        lambda: typical(labels[: 10**6], scores[: 10**6]).evaluate(),
    )
    detail = f"{ours:.2f} s against {peer:.2f} s"
    yield Figure("10⁷ rows, time over `confusion_matrix`", ours / peer, detail, at_most=0.5)
    yield Figure("10⁷ rows, time over 10⁶ rows", ours / tenth, f"{tenth:.3f} s at 10⁶", at_most=15)


def subgroups():
    labels, scores = predictions(10**6)
    names = np.array([f"branch {index}" for index in range(1000)])
    groups = names[np.random.default_rng(1).integers(0, 1000, 10**6)]
    frame = pd.DataFrame({"group": groups, "error": labels != (scores >= 0.5)})
    for name, target in (("error rate", None), ("costs", COSTS)):
        keywords = {"groups": frame["group"], "target": target, "shift": bc.NoShift(), "limit": 0.9}
        ours, peer = in_turn(
            lambda k=keywords: bc.certify_predictions(labels, scores, **k).evaluate(),
            lambda: frame.groupby("group")["error"].mean(),
        )
        yield Figure(
            f"1,000 groups on 10⁶ rows, {name}: time over five `groupby().mean()` and 1 ms a group",
            ours / (5 * peer + 1),
            f"{ours:.2f} s; one `groupby` takes {peer:.3f} s",
            at_most=1,
        )


def commands():
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1000):
            typical(*predictions(20_000, seed)).save(Path(folder, f"{seed}.json"))
        one, all_of_them, validate, peer = in_turn(
            python("-m", "bridgecontract", "check", Path(folder, "0.json")),
            python("-m", "bridgecontract", "check", folder),
            python("-m", "bridgecontract", "validate", Path(folder, "0.json")),
            python("-c", "import scipy.stats"),
            repeats=7,
        )
    detail = f"{one:.2f} s against {peer:.2f} s"
    yield Figure("`check`, time over `import scipy.stats`", one / peer, detail, at_most=0.75)
    yield Figure("`validate`, time over the same", validate / peer, f"{validate:.2f} s")
    detail = f"{all_of_them:.2f} s"
    yield Figure("`check` of 1,000 contracts, time over one", all_of_them / one, detail, at_most=10)


def measure():
    yield from large_inputs()
    yield from subgroups()
    yield from commands()
