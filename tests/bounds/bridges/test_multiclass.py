import math

import numpy as np
import pytest
from scipy.special import rel_entr

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.bridges.margin import psi
from bridgecontract.bounds.bridges.multiclass import cost_matrix_regret, multiclass_regret
from bridgecontract.bounds.bridges.proper import threshold_regret

COSTS = np.array([[0, 1, 10], [1, 0, 4], [2, 1, 0]])


def worst_ratio(bridge, loss: str, costs) -> float:
    """Regret over bound, for the cheapest mistake of each size among many random inputs."""
    rng = np.random.default_rng(0)
    concentration = np.full(costs.shape[1], 0.3)
    chances, reports = rng.dirichlet(concentration, (2, 100_000))
    excess = (rel_entr(chances, reports) if loss == "logistic" else (chances - reports) ** 2).sum(1)
    expected = chances @ costs.T
    regret = expected[np.arange(100_000), (reports @ costs.T).argmin(axis=1)] - expected.min(axis=1)
    order = np.argsort(excess)
    records = order[np.diff(np.maximum.accumulate(regret[order]), prepend=0) > 0]
    return max(regret[row] / bridge(excess[row]) for row in records)


@pytest.mark.parametrize("loss", ["logistic", "brier"])
@pytest.mark.parametrize("classes", [3, 5])
def test_error_rate_on_random_inputs(loss: str, classes: int) -> None:
    ratio = worst_ratio(lambda x: multiclass_regret(x, loss=loss), loss, 1 - np.eye(classes))
    assert 0.95 < ratio <= 1


@pytest.mark.parametrize("loss", ["logistic", "brier"])
@pytest.mark.parametrize("costs", [COSTS, np.array([[0, 5], [1, 1], [3, -1]])])
def test_costs_on_random_inputs(loss: str, costs) -> None:
    ratio = worst_ratio(lambda x: cost_matrix_regret(x, loss=loss, costs=costs), loss, costs)
    assert 0.9 < ratio <= 1


def test_reference_values() -> None:
    excesses = (0.001, 0.01, 0.1, 0.5)
    found = [cost_matrix_regret(x, loss="cross_entropy", costs=COSTS) for x in excesses]
    assert found == pytest.approx([0.20262, 0.65759, 2.22198, 5.34718], rel=3e-5)
    assert multiclass_regret(0.01, loss="cross-entropy") == psi(0.01, loss="logistic")
    assert multiclass_regret(0.01, loss="brier") == pytest.approx(math.sqrt(0.02))


@pytest.mark.parametrize("excess", [0, 1e-8, 0.001, 0.3, 100])
def test_a_matrix_reproduces_the_special_cases(excess: float) -> None:
    for loss, binary_excess in [("logistic", excess), ("brier", excess / 2)]:
        pairs = [
            (1 - np.eye(4), multiclass_regret(excess, loss=loss)),
            (
                [[0, 49], [1, 0]],
                threshold_regret(binary_excess, loss=loss, false_positive=1, false_negative=49),
            ),
        ]
        for costs, exact in pairs:
            found = cost_matrix_regret(excess, loss=loss, costs=costs)
            assert exact - 1e-11 <= found <= exact * 1.0001


@pytest.mark.parametrize("loss", ["logistic", "brier"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_bound_scales_with_the_costs(loss: str, scale: float) -> None:
    scaled = cost_matrix_regret(0.01, loss=loss, costs=COSTS * scale) / scale
    assert scaled == pytest.approx(cost_matrix_regret(0.01, loss=loss, costs=COSTS))


@pytest.mark.parametrize("loss", ["logistic", "brier"])
def test_one_action_has_no_regret(loss: str) -> None:
    assert cost_matrix_regret(0.5, loss=loss, costs=[[1, 2, 3]]) == 0


@pytest.mark.parametrize("costs", [[[0, math.nan]], [0, 1], [[]], np.zeros((1001, 2))])
def test_bad_costs_are_refused(costs) -> None:
    with pytest.raises(InputError, match="costs"):
        cost_matrix_regret(0.01, loss="brier", costs=costs)


def test_multiclass_hinge_has_no_bridge() -> None:
    with pytest.raises(InputError, match="no bridge"):
        multiclass_regret(0.0005, loss="hinge")
