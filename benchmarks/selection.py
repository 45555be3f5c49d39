"""Threshold selection against MAPIE's controller, and the monitor's delay.

Rows have about 10% positives and a calibrated score. Both tools pick a threshold that flags at
most 5% of the rows, with 95% confidence; MAPIE tries its default 100 thresholds. Memory is the
peak that tracemalloc sees during the call. The fill is the population's flagged share at the
chosen threshold over the capacity, averaged over seeded samples. The monitor reads batches of
1,000 rows whose error rate moves from 0.05 to 0.15, against a certified bound near 0.10.
"""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from mapie.risk_control import BinaryClassificationController
from scipy import stats

import bridgecontract as bc
from benchmarks.harness import Figure, in_turn
from bridgecontract.base.arrays import Floats, Ints

CAPACITY = 0.05
COSTS = bc.Costs(false_positive=1, false_negative=10)
SCORES = stats.beta(0.6, 5.4)


def draw(seed: int, n: int) -> tuple[Ints, Floats]:
    rng = np.random.default_rng(seed)
    scores = SCORES.rvs(n, random_state=rng)
    return (rng.random(n) < scores).astype(np.int64), scores


def ours(labels: Ints, scores: Floats) -> float:
    return bc.select_threshold(labels, scores, target=COSTS, capacity=CAPACITY).threshold


def mapie(labels: Ints, scores: Floats) -> float:
    controller = BinaryClassificationController(
        lambda column: np.column_stack([1 - column, column]),
        risk="predicted_positive_fraction",
        target_level=CAPACITY,
        confidence_level=0.95,
        best_predict_param_choice="recall",
    )
    return controller.calibrate(scores, labels).best_predict_param


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def cost_of_a_call() -> Iterator[Figure]:
    mine, peer = (partial(select, *draw(0, 10**6)) for select in (ours, mapie))
    fast, slow = in_turn(mine, peer)
    detail = f"{fast * 1e3:.0f} ms against {slow:.2f} s"
    yield Figure("select_threshold: speed over MAPIE, n = 10⁶", slow / fast, detail, at_least=20)
    small, large = peak_megabytes(mine), peak_megabytes(peer)
    detail = f"{small:.0f} MB against {large:.0f} MB"
    yield Figure("select_threshold: memory over MAPIE's", small / large, detail, at_most=0.1)


def fill() -> Iterator[Figure]:
    samples = [draw(seed, 4000) for seed in range(1000)]
    loads = SCORES.sf([ours(*sample) for sample in samples]) / CAPACITY
    peer = SCORES.sf([mapie(*sample) for sample in samples[:100]]) / CAPACITY
    detail = (
        f"MAPIE fills {peer.mean():.3f}; ours is over capacity in {(loads > 1).mean():.1%} of runs"
    )
    yield Figure("Share of a 5% capacity filled, n = 4,000", loads.mean(), detail, at_least=0.8)


def monitor_delay() -> Iterator[Figure]:
    contract = bc.certify_losses([0, 1], counts=[1822, 178], shift=bc.NoShift())
    rng = np.random.default_rng(0)

    def rows_to_alarm(healthy_rows: int) -> int:
        monitor, errors = bc.Monitor(contract), rng.binomial(healthy_rows, 0.05)
        monitor.update([0, 1], counts=[healthy_rows - errors, errors])
        while not monitor.update(rng.random(1000) < 0.15):
            pass
        return monitor.state.rows - healthy_rows

    for healthy_rows in (0, 10**5, 10**8):
        delay = np.mean([rows_to_alarm(healthy_rows) for _ in range(200)])
        yield Figure(f"Monitor: rows to the alarm after {healthy_rows:,} healthy ones", delay)


def measure() -> Iterator[Figure]:
    yield from cost_of_a_call()
    yield from fill()
    yield from monitor_delay()
