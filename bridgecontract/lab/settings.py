"""The settings of one experiment on f = (x² + κy²)/2 from (4, 4), and the rows that it gives."""

from dataclasses import dataclass
from numbers import Integral

from bridgecontract.base.errors import require
from bridgecontract.lab.optimizers import OPTIMIZERS
from bridgecontract.rates.constants import LARGEST, SMALLEST, look_up

START = 4.0
MAX_KAPPA = 1e40
MAX_STEPS = 10**6


@dataclass(frozen=True, kw_only=True)
class Settings:
    optimizer: str
    kappa: float
    learning_rate: float
    steps: int
    noise_sd: float
    beta: float
    seed: int

    def __post_init__(self) -> None:
        look_up(OPTIMIZERS, self.optimizer, "optimizer")
        require(
            1 <= self.kappa <= MAX_KAPPA,
            f"kappa must be at least 1 and at most {MAX_KAPPA:g}, got {self.kappa}",
        )
        require(
            SMALLEST <= self.learning_rate <= LARGEST,
            f"the learning rate must be positive, from {SMALLEST:g} to {LARGEST:g}, "
            f"got {self.learning_rate}",
        )
        require(
            isinstance(self.steps, Integral) and 1 <= self.steps <= MAX_STEPS,
            f"steps must be a whole number from 1 to {MAX_STEPS:,}, got {self.steps}",
        )
        require(
            0 <= self.noise_sd <= LARGEST,
            f"the noise's standard deviation must be from 0 to {LARGEST:g}, got {self.noise_sd}",
        )
        require(0 <= self.beta < 1, f"beta must be at least 0 and below 1, got {self.beta}")
        require(isinstance(self.seed, Integral), f"the seed must be an integer, got {self.seed}")

    def gap(self, x: float, y: float) -> float:
        return (x * x + self.kappa * y * y) / 2


@dataclass(frozen=True, slots=True)
class Row:
    """The state after a step. A bound is None where no theorem covers the run.

    Attributes:
        step: The number of completed updates.
        x: The first coordinate.
        y: The second.
        objective_gap: f at that point, whose least value is 0.
        gradient_norm: The norm of the gradient, without noise.
        valid_bound: The textbook bound, for noiseless gd at a rate of at most 1/κ: the first gap
            times (1 − rate)^step.
        catalog_bound: The catalog's tightest bound. It also covers rates below 2/κ and underdamped
            momentum.
        catalog_result: The id of the result that gave it.
    """

    step: int
    x: float
    y: float
    objective_gap: float
    gradient_norm: float
    valid_bound: float | None
    catalog_bound: float | None
    catalog_result: str | None
