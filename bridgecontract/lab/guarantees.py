"""What the catalog proves about a lab run, and why it is silent where it is."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from bridgecontract import rates
from bridgecontract.base.rounding import MARGIN, pad_up, round_up
from bridgecontract.lab.settings import START, Settings
from bridgecontract.rates.certificate import by_step
from bridgecontract.rates.constants import LARGEST
from bridgecontract.rates.conversion import gap_by_step

# On this problem, the other results on gradient descent are never tighter than both of these.
_ON_GRADIENT_DESCENT = ("gd-strongly-convex", "gd-strongly-convex-from-distance")


class Guarantees(NamedTuple):
    valid_bound: float | None = None
    catalog_bound: float | None = None
    catalog_result: str | None = None


def guarantees_of(settings: Settings) -> Callable[[int], Guarantees]:
    """The bounds on this run's gap, as a function of the step."""
    proven = [each for each in _certificates(settings) if each.value is not None]
    if not proven:
        return lambda _: Guarantees()
    curves, first = [(gap_by_step(each), each.id) for each in proven], proven[0]
    usual = first.entry.textbook if settings.optimizer == "gd" else None
    textbook = by_step(first, [usual]) if usual and first.textbook is not None else None

    def at(step: int) -> Guarantees:
        value, id = min([(curve(step), id) for curve, id in curves])
        # An exact bound leaves no room for the rounding of the run itself.
        return Guarantees(textbook(step) if textbook else None, value * (1 + step * MARGIN), id)

    return at


def explain_gaps(settings: Settings) -> list[str]:
    """A line for each column of bounds that stays empty."""
    known = guarantees_of(settings)(0)
    notes = []
    if known.valid_bound is None:
        notes.append(f"valid_bound is empty: {_no_textbook_bound(settings)}.")
    if known.catalog_bound is None:
        notes.append(f"catalog_bound is empty: {_no_catalog_bound(settings)}.")
    return notes


def _certificates(settings: Settings) -> list[rates.Certificate]:
    if settings.noise_sd or settings.optimizer == "adam":
        return []
    if _is_gradient_descent(settings):
        return [_bound(id, 0, settings) for id in _ON_GRADIENT_DESCENT]
    return [_bound("heavy-ball-quadratic", 0, settings, beta=settings.beta)]


def _is_gradient_descent(settings: Settings) -> bool:
    return settings.optimizer == "gd" or (settings.optimizer == "momentum" and settings.beta == 0)


def _bound(id: str, step: int, settings: Settings, **more: Any) -> rates.Certificate:
    return rates.bound(
        id,
        k=step,
        alpha=settings.learning_rate,
        L=settings.kappa,
        mu=1,
        gap0=settings.gap(START, START),
        R=pad_up(math.hypot(START, START)),
        **more,
    )


def _no_textbook_bound(settings: Settings) -> str:
    if settings.optimizer != "gd":
        return f"its theorem is about gradient descent, not {settings.optimizer}"
    if settings.noise_sd:
        return "its theorem needs exact gradients, and these carry noise"
    return (
        f"its theorem needs a learning rate of at most 1/kappa = {1 / settings.kappa:g}, "
        f"got {settings.learning_rate}"
    )


def _no_catalog_bound(settings: Settings) -> str:
    if settings.optimizer == "adam":
        return "no result in the catalog covers Adam"
    if not settings.noise_sd:
        return _certificates(settings)[0].reasons[0]
    cause = "with noise, no bound holds for every run"
    variance = pad_up(2 * settings.noise_sd**2)
    if not _is_gradient_descent(settings) or variance > LARGEST:
        return cause
    mean = _bound("sgd-strongly-convex", settings.steps, settings, M=variance)
    if mean.value is None:
        return cause
    return f"{cause}. Over all seeds, the last gap has a mean of at most {round_up(mean.value):g}"
