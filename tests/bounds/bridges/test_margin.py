import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.bridges.linear import linear_class_regret
from bridgecontract.bounds.bridges.low_noise import massart_regret, tsybakov_regret
from bridgecontract.bounds.bridges.margin import convex_margin_regret, psi, tabulated_margin_regret

EXCESSES = (0.001, 0.01, 0.1, 0.5)
ROOTS = (0.031623, 0.1, 0.316228, 0.707107)
LOSSES = {
    "hinge": lambda z: np.maximum(1 - z, 0),
    "squared": lambda z: (1 - z) ** 2,
    "squared-hinge": lambda z: np.maximum(1 - z, 0) ** 2,
    "modified-huber": lambda z: np.where(z < -1, -4 * z, np.maximum(1 - z, 0) ** 2),
    "brier": lambda z: (1 - z) ** 2 / 4,
    "logistic": lambda z: np.logaddexp(0, -z),
    "exponential": lambda z: np.exp(-z),
}


def small_laws(loss: str, *, margin: float = 0.0, reach: float = 8.0):
    """Excess and regret on random two-point laws, with the best scores found by search."""
    rng = np.random.default_rng(0)
    masses = rng.dirichlet([0.3, 0.3], 300)
    chances = (1 + rng.choice([-1, 1], (300, 2)) * rng.uniform(margin, 0.999, (300, 2))) / 2

    def risk(scores):
        return chances * LOSSES[loss](scores) + (1 - chances) * LOSSES[loss](-scores)

    low, high = np.full((300, 2), -reach), np.full((300, 2), reach)
    for _ in range(100):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falling = risk(left) > risk(right)
        low, high = np.where(falling, left, low), np.where(falling, high, right)
    scores = np.where(rng.random((300, 2)) < 0.4, low, -low * 10 ** rng.uniform(-6, 0, (300, 2)))
    wrong = (scores > 0) != (chances > 0.5)
    excess = (masses * np.maximum(risk(scores) - risk(low), 0)).sum(axis=1) + 1e-14
    return excess, (masses * wrong * np.abs(2 * chances - 1)).sum(axis=1)


def worst_ratio(bridge, laws) -> float:
    return max(regret / bridge(excess) for excess, regret in zip(*laws, strict=True))


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("hinge", EXCESSES),
        ("squared", ROOTS),
        ("squared_hinge", ROOTS),
        ("modified Huber", ROOTS),
        ("brier", (0.063246, 0.2, 0.632456, 1)),
        ("logistic", (0.044714, 0.141185, 0.439589, 0.903623)),
        ("log_loss", (0.044714, 0.141185, 0.439589, 0.903623)),
        ("exponential", (0.044710, 0.141067, 0.435890, 0.866025)),
    ],
)
def test_reference_values(loss: str, expected: tuple[float, ...]) -> None:
    assert [psi(x, loss=loss) for x in EXCESSES] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_psi_holds_on_small_laws_and_nothing_smaller_does(loss: str) -> None:
    assert 0.99 < worst_ratio(lambda x: psi(x, loss=loss), small_laws(loss)) <= 1


@given(st.floats(-40, -0.16))
def test_the_logistic_bridge_against_high_precision(exponent: float) -> None:
    def least_excess(regret):
        return ((1 + regret) * mpmath.log1p(regret) + (1 - regret) * mpmath.log1p(-regret)) / 2

    with mpmath.workdps(80):
        regret = mpmath.mpf(psi(10**exponent, loss="logistic"))
        assert least_excess(regret * (1 - 1e-8)) < 10**exponent <= least_excess(regret)


@pytest.mark.parametrize("loss", LOSSES)
@given(low=st.floats(0, 3), step=st.floats(1e-9, 1))
def test_psi_rises_from_zero_to_at_most_one(loss: str, low: float, step: float) -> None:
    assert psi(0, loss=loss) == 0 <= psi(low, loss=loss) <= psi(low + step, loss=loss) <= 1


@pytest.mark.parametrize("loss", LOSSES)
def test_the_general_recipe_is_just_above_each_closed_form(loss: str) -> None:
    for excess in np.geomspace(1e-8, 2, 12):
        ratio = convex_margin_regret(excess, loss=LOSSES[loss]) / psi(excess, loss=loss)
        assert 1 - 1e-13 <= ratio <= 1.001


def test_losses_with_no_closed_form() -> None:
    cubed = [convex_margin_regret(x, loss=lambda z: max(1 - z, 0) ** 3) for x in EXCESSES]
    assert cubed == pytest.approx([0.036516, 0.115347, 0.361214, 0.768175], abs=1e-6)
    assert convex_margin_regret(0, loss=lambda z: max(-z, 0)) == 1


def test_a_coarse_table_gives_a_tangent_and_never_a_chord() -> None:
    loss = LOSSES["logistic"]
    table = {"margins": [0.28], "right": [loss(0.28)], "wrong": [loss(-0.28)], "at_zero": loss(0)}
    assert tabulated_margin_regret(0.01, **table) == pytest.approx(0.141185, abs=1e-4)
    assert tabulated_margin_regret(0.001, **table) > psi(0.001, loss="logistic") > 0.0141


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda z: min(1, max(1 - z, 0)), "not convex"),
        (lambda z: (1 + z) ** 2, "rewards mistakes"),
        (lambda z: math.nan, "finite"),
    ],
)
def test_unfit_losses_are_refused(loss, cause: str) -> None:
    with pytest.raises(InputError, match=cause):
        convex_margin_regret(0.01, loss=loss)


@pytest.mark.parametrize("excess", [math.nan, math.inf, -1e-9])
def test_a_failed_solver_is_not_a_perfect_one(excess: float) -> None:
    with pytest.raises(InputError, match="excess"):
        psi(excess, loss="hinge")
    with pytest.raises(InputError, match="excess"):
        convex_margin_regret(excess, loss=LOSSES["hinge"])


def test_an_unknown_loss_lists_the_known_ones() -> None:
    with pytest.raises(InputError, match=r"'perceptron'.*hinge, squared"):
        psi(0.01, loss="perceptron")


class TestLowNoise:
    def test_reference_values(self) -> None:
        massart = [massart_regret(x, loss="logistic", margin=0.2) for x in (0.001, 0.01, 0.1)]
        assert massart == pytest.approx([0.009933, 0.099327, 0.439589], abs=1e-6)
        tsybakov = [
            tsybakov_regret(x, loss="logistic", constant=1, exponent=1) for x in (0, 0.001, 0.01)
        ]
        assert tsybakov == pytest.approx([0, 0.018899, 0.087721], abs=1e-6)

    @pytest.mark.parametrize("loss", LOSSES)
    def test_massart_holds_only_with_the_true_margin(self, loss: str) -> None:
        laws = small_laws(loss, margin=0.4)
        assert 0.99 < worst_ratio(lambda x: massart_regret(x, loss=loss, margin=0.4), laws) <= 1
        if loss != "hinge":
            assert worst_ratio(lambda x: massart_regret(x, loss=loss, margin=0.6), laws) > 1

    @pytest.mark.parametrize("loss", ["squared", "brier", "logistic", "exponential"])
    @pytest.mark.parametrize("exponent", [0.5, 1, 3])
    def test_tsybakov_holds_against_the_cheapest_mistakes(self, loss: str, exponent: float) -> None:
        # P(θ ≤ t) ≤ t^exponent. The worst model errs on the smallest θ, with scores near 0.
        regrets = (np.arange(1, 201) / 200) ** (1 / exponent)
        scores = np.linspace(0, 8, 8001)[:, None]
        risks = ((1 + regrets) * LOSSES[loss](scores) + (1 - regrets) * LOSSES[loss](-scores)) / 2
        laws = np.cumsum(risks[0] - risks.min(axis=0))[20:] / 200, np.cumsum(regrets)[20:] / 200

        def ratio(constant: float) -> float:
            noise = {"constant": constant, "exponent": exponent}
            return worst_ratio(lambda x: tsybakov_regret(x, loss=loss, **noise), laws)

        assert ratio(1) <= 1 < ratio(0.3)

    @pytest.mark.parametrize("margin", [1e-200, 1e-9, 1.0])
    @pytest.mark.parametrize("loss", LOSSES)
    def test_extreme_margins(self, loss: str, margin: float) -> None:
        assert 0 < massart_regret(0.01, loss=loss, margin=margin) <= psi(0.01, loss=loss)


class TestLinearClass:
    NAMES = ("hinge", "logistic", "exponential", "squared-hinge")

    @staticmethod
    def bridge(loss: str, intercept_bound: float, gap: float = 0.0):
        return lambda excess: linear_class_regret(
            excess, loss=loss, intercept_bound=intercept_bound, minimizability_gap=gap
        )

    @pytest.mark.parametrize(
        ("loss", "expected"), [("hinge", (0.02, 0.2)), ("logistic", (0.14119, 0.52372))]
    )
    def test_reference_values(self, loss: str, expected: tuple[float, float]) -> None:
        assert [self.bridge(loss, 0.5)(x) for x in (0.01, 0.1)] == pytest.approx(expected, abs=1e-5)

    @pytest.mark.parametrize("loss", NAMES)
    def test_it_holds_with_bounded_scores_where_psi_fails(self, loss: str) -> None:
        laws = small_laws(loss, reach=0.3)
        assert 0.99 < worst_ratio(self.bridge(loss, 0.3), laws) <= 1
        assert worst_ratio(lambda x: psi(x, loss=loss), laws) > 1

    @pytest.mark.parametrize("loss", NAMES)
    def test_a_wide_class_gives_psi_of_the_excess_and_the_gap(self, loss: str) -> None:
        assert self.bridge(loss, 1e6, gap=0.2)(0.1) == pytest.approx(psi(0.3, loss=loss))

    def test_a_class_with_no_intercept_has_no_bridge(self) -> None:
        with pytest.raises(InputError, match="intercept_bound"):
            self.bridge("hinge", 0)(0.1)
