import math
from functools import partial

import mpmath
import numpy as np
import pytest
from scipy.special import expit, logit, rel_entr

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.bridges.low_noise import massart_threshold_regret, score_margin_regret
from bridgecontract.bounds.bridges.margin import psi
from bridgecontract.bounds.bridges.proper import (
    ThresholdRule,
    proper_loss_regret,
    tabulated_proper_regret,
    threshold_regret,
)

EXCESSES = (0.001, 0.01, 0.1, 0.5)
LOSSES = {
    "logistic": {"if_positive": lambda p: -np.log(p), "if_negative": lambda p: -np.log1p(-p)},
    "brier": {"if_positive": lambda p: (1 - p) ** 2, "if_negative": lambda p: p**2},
    "spherical": {
        "if_positive": lambda p: -p / np.hypot(p, 1 - p),
        "if_negative": lambda p: (p - 1) / np.hypot(p, 1 - p),
    },
}


def costs(threshold: float) -> dict[str, float]:
    return {"false_positive": threshold, "false_negative": 1 - threshold}


def small_laws(loss: str, cheapest: float, *, acts_from=None, margin=0.0, size=300):
    """Excess and regret on random two-point laws, with many reports close to the threshold."""
    rng = np.random.default_rng(0)
    acts_from = acts_from or cheapest
    masses = rng.dirichlet([0.3, 0.3], size)
    pool = rng.random(10_000)
    chances = rng.choice(pool[np.abs(pool - cheapest) >= margin], (size, 2))
    near = expit(
        logit(acts_from) + rng.normal(size=(size, 2)) * 10 ** rng.uniform(-6, 0, (size, 2))
    )
    reports = np.where(rng.random((size, 2)) < 0.3, chances, near)
    positive, negative = LOSSES[loss].values()
    excess = chances * (positive(reports) - positive(chances))
    excess += (1 - chances) * (negative(reports) - negative(chances))
    regret = ((reports >= acts_from) != (chances >= cheapest)) * np.abs(chances - cheapest)
    return (masses * excess).sum(axis=1) + 1e-14, (masses * regret).sum(axis=1)


def worst_ratio(bridge, laws) -> float:
    return max(regret / bridge(excess) for excess, regret in zip(*laws, strict=True))


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (0.02, (0.006572, 0.022762, 0.089005, 0.254218)),
        (0.1, (0.013678, 0.044950, 0.156866, 0.395051)),
        (0.8, (0.018085, 0.058444, 0.195211, 0.461431)),
    ],
)
def test_reference_values(threshold: float, expected: tuple[float, ...]) -> None:
    found = [threshold_regret(x, loss="logistic", **costs(threshold)) for x in EXCESSES]
    assert found == pytest.approx(expected, abs=1e-6)


def test_real_costs_scale_the_bound_and_cap_it() -> None:
    bridge = partial(threshold_regret, false_positive=1, false_negative=9)
    assert bridge(0.01, loss="logistic") == pytest.approx(0.44950, abs=1e-5)
    assert bridge(0.01, loss="brier") == pytest.approx(1)
    assert bridge(50, loss="brier") == bridge(50, loss="logistic") == 9


@pytest.mark.parametrize("loss", ["logistic", "brier"])
def test_unit_costs_give_psi(loss: str) -> None:
    found = threshold_regret(0.01, loss=loss, false_positive=1, false_negative=1)
    assert found == pytest.approx(psi(0.01, loss=loss))


@pytest.mark.parametrize("loss", ["logistic", "brier"])
@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.8])
def test_it_holds_on_small_laws_and_nothing_smaller_does(loss: str, threshold: float) -> None:
    bridge = partial(threshold_regret, loss=loss, **costs(threshold))
    assert 0.99 < worst_ratio(bridge, small_laws(loss, threshold)) <= 1


@pytest.mark.parametrize("loss", ["logistic", "brier"])
def test_acting_at_another_threshold_is_paid_for(loss: str) -> None:
    laws = small_laws(loss, 0.1, acts_from=0.5)
    bridge = partial(threshold_regret, loss=loss, **costs(0.1))
    assert 0.99 < worst_ratio(partial(bridge, threshold=0.5), laws) <= 1 < worst_ratio(bridge, laws)


@pytest.mark.parametrize("ratio", [1e-11, 3e-7, 0.3, 7e4, 1.3e10, 2.9e11])
@pytest.mark.parametrize("step", [1e-9, 1e-4, 0.4])
def test_extreme_costs_against_high_precision(ratio: float, step: float) -> None:
    with mpmath.workdps(60):
        nearer = min(ratio, 1) / (1 + mpmath.mpf(ratio))
        chance = nearer + step
        excess = chance * mpmath.log(chance / nearer)
        excess += (1 - chance) * mpmath.log((1 - chance) / (1 - nearer))
    bound = threshold_regret(float(excess), loss="logistic", false_positive=ratio, false_negative=1)
    assert 1 <= bound / (step * (1 + ratio)) < 1.001


def test_the_normal_shortcut_errs_downward_at_a_small_threshold() -> None:
    excess = rel_entr(0.1, 0.01) + rel_entr(0.9, 0.99)
    assert math.sqrt(2 * 0.01 * 0.99 * excess) < 0.054
    assert 0.09 <= threshold_regret(excess, loss="logistic", **costs(0.01)) < 0.0901


@pytest.mark.parametrize("loss", ["logistic", "brier"])
@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.8])
def test_the_general_recipe_is_just_above_each_closed_form(loss: str, threshold: float) -> None:
    for excess in np.geomspace(1e-8, 0.5, 8):
        exact = threshold_regret(excess, loss=loss, **costs(threshold))
        ratio = proper_loss_regret(excess, **LOSSES[loss], **costs(threshold)) / exact
        assert 1 - 1e-9 <= ratio <= 1.005


def test_spherical_loss_on_small_laws() -> None:
    bridge = partial(proper_loss_regret, **LOSSES["spherical"], **costs(0.3))
    assert 0.99 < worst_ratio(bridge, small_laws("spherical", 0.3, size=60)) <= 1


def test_a_lopsided_loss_needs_the_convex_envelope() -> None:
    def excess(r: float) -> float:
        return r * r / 2 if r < 0 else 2 * r * r if r < 0.05 else 0.2 * r - 0.005

    def slope(r: float) -> float:
        return r if r < 0 else min(4 * r, 0.2)

    # Equal cells with regrets 0.2 below ½ and 0.5 above. The pointwise inverse gives only 0.339.
    bound = proper_loss_regret(
        (excess(-0.2) + excess(0.5)) / 2,
        if_positive=lambda p: -excess(p - 0.5) - (1 - p) * slope(p - 0.5),
        if_negative=lambda p: -excess(p - 0.5) + p * slope(p - 0.5),
        **costs(0.5),
    )
    # The envelope is the common tangent of the two sides, whose slope s solves s² − s + 0.19 = 0.
    tangent = 0.5 - math.sqrt(0.06)
    envelope = (0.0575 + tangent**2 / 2) / tangent
    assert 0.35 < envelope <= bound < 1.01 * envelope


def test_a_capped_log_loss_is_refused() -> None:
    with pytest.raises(InputError, match="not proper"):
        proper_loss_regret(
            0,
            if_positive=lambda p: min(2, -math.log(p)),
            if_negative=lambda p: min(2, -math.log1p(-p)),
            **costs(0.1),
        )


def test_a_table_must_hold_the_threshold_and_says_nothing_alone() -> None:
    table = {"reports": [0.5], "if_positive": [0.25], "if_negative": [0.25]}
    assert tabulated_proper_regret(0, **table, rule=ThresholdRule(**costs(0.5))) == 0.5
    with pytest.raises(InputError, match="include the threshold"):
        tabulated_proper_regret(0, **table, rule=ThresholdRule(**costs(0.25)))


@pytest.mark.parametrize(
    "bad",
    [{"loss": "hinge"}, {"false_positive": 0}, {"false_negative": math.nan}, {"threshold": 1.5}],
)
def test_bad_input_is_refused(bad: dict[str, object]) -> None:
    with pytest.raises(InputError, match=next(iter(bad))):
        threshold_regret(0.01, **{"loss": "brier", **costs(0.1), **bad})


class TestLowNoise:
    @pytest.mark.parametrize("loss", ["logistic", "brier"])
    @pytest.mark.parametrize("threshold", [0.3, 0.9])
    def test_massart_holds_only_with_the_true_margin(self, loss: str, threshold: float) -> None:
        laws = small_laws(loss, threshold, margin=0.2)
        bridge = partial(massart_threshold_regret, loss=loss, **costs(threshold))
        assert 0.99 < worst_ratio(partial(bridge, margin=0.2), laws) <= 1
        assert worst_ratio(partial(bridge, margin=0.3), laws) > 1

    def test_massart_is_linear_in_a_small_excess(self) -> None:
        bridge = partial(massart_threshold_regret, 0.001, margin=0.2, **costs(0.1))
        assert bridge(loss="brier") == pytest.approx(0.005)
        least = rel_entr(0.3, 0.1) + rel_entr(0.7, 0.9)
        assert bridge(loss="logistic") == pytest.approx(0.001 * 0.2 / least)

    @pytest.mark.parametrize(("loss", "expected"), [("logistic", 0.0035), ("brier", 0.006)])
    def test_a_measured_score_margin(self, loss: str, expected: float) -> None:
        bridge = partial(score_margin_regret, loss=loss, margin=0.2)
        assert bridge(0.001, share_near=0.005) == pytest.approx(expected)

        rng = np.random.default_rng(0)
        chances, reports = rng.uniform(0.5, 0.65, 500), rng.uniform(0.3, 0.5, 500)
        excess = rel_entr(chances, reports) + rel_entr(1 - chances, 1 - reports)
        excess = (chances - reports) ** 2 if loss == "brier" else excess
        # One input of mass 0.01 is misjudged, and all others are scored perfectly, far from ½.
        cases = list(zip(excess / 100, (2 * chances - 1) / 100, (reports > 0.4) / 100, strict=True))
        assert 0.95 < max(regret / bridge(x, share_near=near) for x, regret, near in cases) <= 1
        assert any(regret > bridge(x, share_near=0) for x, regret, _ in cases)
