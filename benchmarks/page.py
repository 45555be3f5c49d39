"""One HTML page for a folder of 100 contracts, beside checking them with a text report."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bridgecontract as bc
from benchmarks.harness import Figure, in_turn
from bridgecontract.reports.formats import render

CONTRACTS = 100


def measure() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    shifts = [bc.NoShift(), bc.LabelShift(positive_rate=(0.1, 0.3)), bc.TotalVariation(0.01)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.json") for index in range(CONTRACTS)]
        for index, file in enumerate(files):
            labels = random.random(5000) < 0.2
            scores = np.round(0.42 * labels + 0.58 * random.random(5000), 3)
            groups = random.choice(list("abcd"), 5000) if index % 2 else None
            keywords = {"shift": shifts[index % 3], "groups": groups, "limit": 0.25}
            bc.certify_predictions(labels, scores, **keywords).save(file)

        def report(form: str) -> str:
            return render([bc.Gate().check(file) for file in files], form)

        page, text = in_turn(lambda: report("html"), lambda: report("text"))
    detail = f"{page:.2f} s and {text:.2f} s"
    yield Figure("A page of 100 contracts, over their text report", page / text, detail, at_most=2)
