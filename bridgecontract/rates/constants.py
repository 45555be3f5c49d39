"""The constants that the results take: what giving each one asserts, and which values are read."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

from bridgecontract.base.errors import InputError

# No formula multiplies enough numbers of these sizes to overflow.
SMALLEST, LARGEST = 1e-50, 1e50
MAX_STEPS = 2**53
MOMENTUM_RULES = ("t-sequence", "rational")

Constants = Mapping[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Domain:
    """The values of a constant. `read` gives None for any other."""

    text: str
    read: Callable[[Any], Any]


def _numbers(text: str, allows: Callable[[Any], bool], kind: type = float) -> Domain:
    def read(value: Any) -> Any:
        is_number = isinstance(value, float | int | Real) and not isinstance(value, bool)
        return (
            kind(value)
            if is_number and allows(value if type(value) is int else float(value))
            else None
        )

    return Domain(text, read)


def _read_schedule(steps: Any) -> tuple[float, ...] | None:
    if not isinstance(steps, Iterable):
        return None
    schedule = tuple(map(POSITIVE.read, steps))
    return None if None in schedule else schedule


POSITIVE = _numbers("a number from 1e-50 to 1e50", lambda v: SMALLEST <= v <= LARGEST)
AMOUNT = _numbers("a number from 0 to 1e50", lambda v: 0 <= v <= LARGEST)
SETTING = _numbers(
    "0, or a number of size 1e-50 to 1e50", lambda v: v == 0 or SMALLEST <= abs(v) <= LARGEST
)
STEPS = _numbers("a whole number from 0 to 2^53", lambda v: 0 <= v <= MAX_STEPS and v % 1 == 0, int)
SIZE = _numbers("a whole number from 1 to 2^53", lambda v: 1 <= v <= MAX_STEPS and v % 1 == 0, int)
SCHEDULE = Domain("a sequence of steps from 1e-50 to 1e50", _read_schedule)
MOMENTUM = Domain(" or ".join(MOMENTUM_RULES), lambda v: v if v in MOMENTUM_RULES else None)


@dataclass(frozen=True)
class Constant:
    """An assumed constant states a fact about the problem. The others describe the run."""

    domain: Domain
    meaning: str
    assumed: bool = False


def _fact(domain: Domain, meaning: str) -> Constant:
    return Constant(domain, meaning, assumed=True)


CONSTANTS = {
    "k": Constant(STEPS, "the number of completed updates; for SVRG, of epochs"),
    "alpha": Constant(SETTING, "the step α that was really applied"),
    "schedule": Constant(SCHEDULE, "the steps α_0, α_1, … that were applied, fixed in advance"),
    "beta": Constant(SETTING, "the constant momentum β that was really applied"),
    "momentum": Constant(MOMENTUM, "the momentum rule: t-sequence or rational"),
    "L": _fact(POSITIVE, "∇f is L-Lipschitz everywhere"),
    "mu": Constant(SETTING, "the modulus μ of strong convexity or of gradient domination"),
    "gap0": _fact(AMOUNT, "the objective starts at most gap0 (Δ₀) above its infimum"),
    "R": _fact(AMOUNT, "some minimizer lies within distance R of the start"),
    "D": _fact(AMOUNT, "every point no worse than the start lies within distance D of a minimizer"),
    "G": _fact(AMOUNT, "every (sub)gradient met has norm at most G"),
    "M": _fact(
        AMOUNT,
        "given the past, each stochastic gradient is unbiased, with variance at most M summed "
        "over coordinates, at every reachable point",
    ),
    "xi": _fact(POSITIVE, "the variance at step j is at most M/ξ^j"),
    "p": Constant(SIZE, "independent draws in a batch; for SVRG, inner steps in an epoch"),
    "m": Constant(SIZE, "the number of summands of f"),
    "Lrow": _fact(POSITIVE, "the gradient of each summand is Lrow-Lipschitz"),
    "c1": _fact(POSITIVE, "every step meets the sufficient-decrease condition with c₁"),
    "c2": _fact(POSITIVE, "every step meets the curvature condition with c₂"),
    "eta": _fact(SETTING, "the cosine between each direction and −∇f is at least η"),
    "cosine": Constant(SETTING, "cos θ, between this step's direction and −∇f"),
    "n": Constant(SIZE, "the number of coordinates"),
    "b": Constant(SIZE, "the number of blocks"),
    "s": Constant(SIZE, "the number of coordinates moved together"),
    "Lmax": _fact(POSITIVE, "each partial derivative is Lmax-Lipschitz along its own coordinate"),
    "LB": _fact(POSITIVE, "the gradient of the block is LB-Lipschitz within that block"),
    "Lblk": _fact(POSITIVE, "the gradient of every block is Lblk-Lipschitz within that block"),
    "Ls": _fact(POSITIVE, "the gradient of any s coordinates is Ls-Lipschitz within them"),
    "grad_squared": Constant(AMOUNT, "‖g‖² for the gradient, or the part of it, that a step uses"),
    "grad_squared_sum": Constant(AMOUNT, "the sum of ‖g_i‖² over i < k, as observed"),
    "inner": Constant(SETTING, "g·(x − z), to compare a proximal step with a point z other than x"),
    "Rk": _fact(AMOUNT, "x_k is at least Rk from the minimizer that R refers to"),
}


def read_constants(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check each name and value. None stands for a constant that is not known."""
    constants = {}
    for name, value in given.items():
        domain = look_up(CONSTANTS, name, "constant").domain
        if value is not None:
            constants[name] = domain.read(value)
            if constants[name] is None:
                raise InputError(f"{name} must be {domain.text}, got {value!r:.60}")
    if "alpha" in constants and "schedule" in constants:
        raise InputError("a run has one constant step or a schedule: give alpha or schedule")
    return constants


def look_up(table: Mapping[str, T], name: str, kind: str) -> T:
    """The named item, or an error that offers the nearest names."""
    if isinstance(name, str) and name in table:
        return table[name]
    choices = difflib.get_close_matches(str(name)[:80], table) or list(table)
    raise InputError(f"unknown {kind} {name!r:.60}. Choose from: {', '.join(choices)}")
