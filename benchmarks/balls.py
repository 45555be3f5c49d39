"""Bounds under a ball, beside version 0.1.0, which is taken from the repository's history.

Each version certifies the same rows itself. Times are the least CPU seconds of a few runs. The
clustered rows are 10,000 clusters of 1 to 20 rows under the Brier loss, weighted by row. The slack
is the distance from the estimate to the bound on 5,000 Brier losses, as the mean of 20 samples.
"""

import json
import time
from collections.abc import Iterator

import numpy as np

import bridgecontract as bc

BALLS = {
    "likelihood ratio 2": bc.LikelihoodRatio(2),
    "likelihood ratio 5": bc.LikelihoodRatio(5),
    "KL 0.05": bc.KL(0.05),
}


def measure() -> Iterator[object]:
    from benchmarks.harness import Figure
    from benchmarks.released import in_both

    (old_times, old_slacks), (times, slacks) = in_both(__file__)
    for name, now in times.items():
        detail = f"{now:.2f} s against {old_times[name]:.2f} s"
        yield Figure(f"{name}: times faster", old_times[name] / now, detail, at_least=25)
    for name, now in slacks.items():
        detail = f"{now:.4f} against {old_slacks[name]:.4f}"
        yield Figure(f"{name}: slack / 0.1.0's", now / old_slacks[name], detail, at_most=0.5)


def _forecasts(rng, rows: int, **keywords) -> bc.Contract:
    chances = rng.beta(1, 2, rows)
    labels = (rng.random(rows) < chances).astype(int)
    return bc.certify_predictions(labels, chances, target=bc.Brier(), limit=0.4, **keywords)


def _clustered(groups: int, radius: float) -> bc.Contract:
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(10_000), rng.integers(1, 21, 10_000))
    weights = {"clusters": clusters, "weight_by": "row", "max_cluster_rows": 20}
    return _forecasts(rng, len(clusters), groups=clusters % groups, shift=bc.KL(radius), **weights)


def _times() -> dict[str, float]:
    fifty, ten = _clustered(50, 1e-4), _clustered(10, 0.005)
    many = _forecasts(np.random.default_rng(0), 50_000, groups=np.arange(50_000) % 1000)
    evaluation = ten.evaluate()
    _forecasts(np.random.default_rng(0), 100).evaluate().report("html")
    works = {
        "evaluate, clusters in 50 groups": fifty.evaluate,
        "the page, clusters in 10 groups": lambda: evaluation.report("html"),
        "largest_shift, clusters in 10 groups": ten.largest_shift,
        "largest_shift of the worst of 1,000 groups": lambda: many.largest_shift(1),
    }
    times = {}
    for name, work in works.items():
        taken: list[float] = []
        while len(taken) < 5 and sum(taken) < 10:
            start = time.process_time()
            work()
            taken.append(time.process_time() - start)
        times[name] = min(taken)
    return times


def _slack(ball) -> float:
    rng = np.random.default_rng(0)
    results = [_forecasts(rng, 5000, shift=ball).evaluate().claims[0] for _ in range(20)]
    return float(np.mean([result.bound - result.estimate for result in results]))


if __name__ == "__main__":
    print(json.dumps([_times(), {name: _slack(ball) for name, ball in BALLS.items()}]))
