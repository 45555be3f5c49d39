import math
from dataclasses import replace

import numpy as np
import pytest

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.erm.oracle import (
    Candidate,
    OracleBound,
    oracle_bound,
    oracle_risk,
    shown_tolerance,
)
from bridgecontract.bounds.erm.tolerance import erm_excess

SMALL = Candidate(name="small", risk=0.12, sample_risk=0.10, deviation=0.02, penalty=0.02)
LARGE = Candidate(name="large", risk=0.35, sample_risk=0.20, deviation=0.15, penalty=0.15)


def codebooks(centers: list[int], sample: list[int]) -> list[Candidate]:
    return [
        Candidate(name=str(center), sample_risk=float(np.mean((np.array(sample) - center) ** 2)))
        for center in centers
    ]


def test_the_table_is_bounded_at_its_best_comparator() -> None:
    bound = oracle_bound([SMALL, LARGE], returned="large", tolerance=0.23)
    assert (bound.comparator, bound.risk) == ("small", pytest.approx(0.39))
    assert bound.regret == pytest.approx(0.27)
    assert oracle_risk(risk=0.12, penalty=0.02, deviation=0.02, tolerance=0.23) == pytest.approx(
        0.39
    )


def test_a_named_comparator_is_kept() -> None:
    bound = oracle_bound([SMALL, LARGE], returned="large", tolerance=0.23, comparator="large")
    assert bound.risk == pytest.approx(0.88)


def test_a_tolerance_that_is_not_met_is_refused() -> None:
    with pytest.raises(InputError, match=r"0\.2 is not met.*'large' is 0\.23 above"):
        oracle_bound([SMALL, LARGE], returned="large", tolerance=0.20)


def test_the_four_terms_stay_apart() -> None:
    bound = OracleBound(
        comparator="f", comparator_risk=0.11, penalty=0.02, deviation=0.01, tolerance=0.015
    )
    assert bound.risk == pytest.approx(0.155)
    assert bound.excess_over(0.08) == pytest.approx(0.075)
    assert bound.approximation(0.08) == pytest.approx(0.03)


def test_every_member_must_cover_its_deviation() -> None:
    bystander = Candidate(name="other", sample_risk=0.9, deviation=0.1, penalty=0.05)
    with pytest.raises(InputError, match="penalty of 'other'"):
        oracle_bound([SMALL, LARGE, bystander], returned="small", tolerance=0)
    with pytest.raises(InputError, match="does not cover"):
        oracle_risk(risk=0.1, penalty=0.01, deviation=0.02, tolerance=0)


def test_a_known_risk_must_lie_within_the_deviation() -> None:
    with pytest.raises(InputError, match="further from its sample risk"):
        oracle_bound([replace(SMALL, risk=0.01)], returned="small", tolerance=0)


def test_an_unknown_risk_is_bounded_and_never_zero() -> None:
    bound = oracle_bound([replace(SMALL, risk=None)], returned="small", tolerance=0)
    assert bound.comparator_risk == pytest.approx(0.12)


def test_a_bound_that_is_attained() -> None:
    tolerance = shown_tolerance(codebooks([0, 1, 2], [0, 2]), returned="0", tolerance=1)
    assert 2 - 1 <= erm_excess(deviation=0, tolerance=tolerance) == pytest.approx(1)


def test_belonging_to_the_class_does_not_show_a_tolerance() -> None:
    table = codebooks([0, 1], [0, 0])
    with pytest.raises(InputError, match="not met"):
        shown_tolerance(table, returned="1", tolerance=0)
    assert shown_tolerance(table, returned="1", tolerance=1) == 1


def test_the_bound_holds_on_random_tables_and_needs_the_deviation_term() -> None:
    rng = np.random.default_rng(0)
    spare = []
    for risks, deviations in rng.random((500, 2, 3)):
        samples = risks + deviations * rng.choice([-1, 1], 3)
        table = [
            Candidate(name=name, risk=risk, sample_risk=sample, deviation=gap, penalty=gap)
            for name, risk, sample, gap in zip("abc", risks, samples, deviations, strict=True)
        ]
        tolerance = table[0].objective - min(member.objective for member in table)
        bound = oracle_bound(table, returned="a", tolerance=tolerance)
        assert risks[0] <= bound.risk
        spare.append(bound.risk - bound.deviation - risks[0])
    assert min(spare) < -0.1


def test_bad_tables_are_refused() -> None:
    with pytest.raises(InputError, match="distinct names"):
        oracle_bound([SMALL, SMALL], returned="small", tolerance=0)
    with pytest.raises(InputError, match="not among"):
        oracle_bound([], returned="small", tolerance=0)
    with pytest.raises(InputError, match="finite"):
        replace(SMALL, risk=math.nan)
