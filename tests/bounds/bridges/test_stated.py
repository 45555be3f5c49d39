import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgecontract.base.errors import InputError
from bridgecontract.bounds.bridges.stated import linear_regret, power_regret, table_regret

shares = st.floats(0, 1)


def test_linear_and_power_forms() -> None:
    assert 0.03 <= linear_regret(0.01, slope=3) == pytest.approx(0.03)
    assert 0.2 <= power_regret(0.01, coefficient=2, exponent=0.5) == pytest.approx(0.2)
    assert power_regret(1e100, coefficient=1, exponent=10) == math.inf


@pytest.mark.parametrize(
    ("excess", "expected"), [(0, 0), (0.001, 0.1412), (0.01, 0.1412), (0.02, 0.44), (0.11, None)]
)
def test_a_table_is_a_step_function(excess: float, expected: float | None) -> None:
    assert table_regret(excess, steps=[(0, 0), (0.01, 0.1412), (0.1, 0.44)]) == expected


@given(st.lists(st.tuples(shares, shares)), shares, shares)
def test_any_table_rises(steps: list[tuple[float, float]], one: float, other: float) -> None:
    low, high = (table_regret(x, steps=[*steps, (1, 1)]) for x in sorted([one, other]))
    assert low <= high


def test_nan_is_refused() -> None:
    with pytest.raises(InputError):
        table_regret(0.01, steps=[(0.1, math.nan)])
    with pytest.raises(InputError):
        linear_regret(math.nan, slope=0)
