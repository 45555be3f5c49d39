import numpy as np
import pytest
from scipy.special import rel_entr

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.bridges.queue import (
    queue_precision_regret,
    queue_recall_regret,
    queue_regret,
)


def excess_of(loss: str, chances, reports):
    if loss == "brier":
        return (chances - reports) ** 2
    return rel_entr(chances, reports) + rel_entr(1 - chances, 1 - reports)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [("brier", (0.002, 0.006325, 0.02)), ("logistic", (0.001414, 0.004453, 0.013516))],
)
@pytest.mark.parametrize("capacity", [0.02, 0.98])
def test_reference_values(loss: str, expected: tuple[float, ...], capacity: float) -> None:
    found = [queue_regret(x, loss=loss, capacity=capacity) for x in (1e-4, 1e-3, 1e-2)]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("loss", ["brier", "logistic"])
@pytest.mark.parametrize("queued", [1, 2, 3])
def test_it_holds_on_small_populations(loss: str, queued: int) -> None:
    rng = np.random.default_rng(0)
    chances = rng.random((500, 4))
    reports = 0.5 + (rng.random((500, 4)) - 0.5) * rng.random((500, 1))
    caught = np.take_along_axis(chances, np.argsort(-reports)[:, :queued], axis=1).sum(axis=1)
    regrets = (np.sort(chances)[:, -queued:].sum(axis=1) - caught) / 4
    excesses = excess_of(loss, chances, reports).mean(axis=1)
    bounds = [queue_regret(x, loss=loss, capacity=queued / 4) for x in excesses]
    assert 0.85 < (regrets / bounds).max() <= 1


@pytest.mark.parametrize("loss", ["brier", "logistic"])
def test_it_is_attained_by_a_tie_at_one_half(loss: str) -> None:
    excess = 0.02 * excess_of(loss, np.array([0.3, 0.7]), 0.5).sum()
    assert queue_regret(excess, loss=loss, capacity=0.02) == pytest.approx(0.02 * 0.4)


def test_precision_and_recall() -> None:
    queue = {"loss": "logistic", "capacity": 0.02}
    assert queue_precision_regret(0.001, **queue) == pytest.approx(0.223, abs=1e-3)
    assert queue_recall_regret(0.001, prevalence_lower=0.1, **queue) == pytest.approx(0.04453, 1e-3)


@pytest.mark.parametrize("capacity", [0, 1])
def test_an_empty_or_total_queue_has_no_regret(capacity: float) -> None:
    assert queue_regret(0, loss="brier", capacity=capacity) == 0


def test_hinge_has_no_bridge() -> None:
    with pytest.raises(InputError, match=r"no bridge.*review queue"):
        queue_regret(0, loss="hinge", capacity=0.5)
