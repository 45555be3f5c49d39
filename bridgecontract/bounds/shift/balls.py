"""Sets of deployment laws Q around the reference law P. Their radii are declared, not measured."""

import math
from dataclasses import dataclass

from bridgecontract.base.errors import require


@dataclass(frozen=True)
class TotalVariationBall:
    """Q moves at most `radius` of the probability, also to values that P never takes."""

    radius: float

    def __post_init__(self) -> None:
        require(0 <= self.radius <= 1, f"a total variation lies in [0, 1], got {self.radius}")


@dataclass(frozen=True)
class RatioBall:
    """lower <= dQ/dP <= upper. An infinite `upper` lets Q go where P has no mass."""

    upper: float
    lower: float = 0.0

    def __post_init__(self) -> None:
        require(
            0 <= self.lower <= 1 <= self.upper,
            "a likelihood ratio averages 1, so its limits need 0 <= lower <= 1 <= upper, "
            f"got lower={self.lower}, upper={self.upper}",
        )


@dataclass(frozen=True)
class ChiSquareBall:
    """E_P (dQ/dP - 1)² <= radius."""

    radius: float

    def __post_init__(self) -> None:
        require(0 <= self.radius < math.inf, f"need a finite χ² radius >= 0, got {self.radius}")


@dataclass(frozen=True)
class KLBall:
    """KL(Q‖P) <= radius, in nats: deployment first, reference second."""

    radius: float

    def __post_init__(self) -> None:
        require(0 <= self.radius < math.inf, f"need a finite KL radius >= 0, got {self.radius}")


Ball = TotalVariationBall | RatioBall | ChiSquareBall | KLBall


def is_single_law(ball: Ball) -> bool:
    """Whether the reference law is the only law in the ball."""
    return 1 in (ball.upper, ball.lower) if isinstance(ball, RatioBall) else ball.radius == 0
