"""The plots that claims call for. Each module here is one, and has `plots_of(evaluation)`."""

from collections.abc import Callable, Iterable
from functools import cache
from pkgutil import iter_modules, resolve_name

from bridgecontract.evaluation.result import Evaluation
from bridgecontract.reports.page.chart import Plot


def plots_of(evaluation: Evaluation) -> list[Plot]:
    return [plot for maker in _makers() for plot in maker(evaluation)]


@cache
def _makers() -> list[Callable[[Evaluation], Iterable[Plot]]]:
    return [resolve_name(f"{__name__}.{each.name}:plots_of") for each in iter_modules(__path__)]
