"""Checks of the numbers and names that the closed-form bounds take. NaN fails every one."""

import math
from collections.abc import Mapping
from typing import TypeVar

from bridgecontract.base.errors import require

T = TypeVar("T")

_SYNONYMS = {"log": "logistic", "log-loss": "logistic", "cross-entropy": "logistic"}


def require_finite(**numbers: float) -> None:
    for name, number in numbers.items():
        require(math.isfinite(number), f"{name} must be a finite number, got {number}")


def require_non_negative(**numbers: float) -> None:
    for name, number in numbers.items():
        require(0 <= number < math.inf, f"{name} must be finite and at least 0, got {number}")


def require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        require(0 < number < math.inf, f"{name} must be finite and above 0, got {number}")


def require_share(**numbers: float) -> None:
    for name, number in numbers.items():
        require(0 <= number <= 1, f"{name} must lie between 0 and 1, got {number}")


def require_count(**numbers: int) -> None:
    for name, number in numbers.items():
        require(
            number >= 1 and number % 1 == 0,
            f"{name} must be a whole number of at least 1, got {number}",
        )


def loss_name(loss: str) -> str:
    """The one spelling of a loss. Log loss and cross-entropy, in nats, are the logistic loss."""
    name = str(loss).strip().lower().replace("_", "-").replace(" ", "-")
    return _SYNONYMS.get(name, name)


def entry_for(loss: str, table: Mapping[str, T], decision: str) -> T:
    """Look a loss up in a table of bridges. A loss with no entry has no bridge."""
    name = loss_name(loss)
    require(
        name in table,
        f"no bridge is known from the loss {loss!r} to {decision}. Use one of: {', '.join(table)}",
    )
    return table[name]
