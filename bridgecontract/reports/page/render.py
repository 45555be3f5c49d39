"""Checks as one self-contained HTML page, with no script and nothing from the network."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bridgecontract.evaluation.result import Evaluation, Gap
from bridgecontract.reports import excerpts, wording
from bridgecontract.reports.checked import Checked, Unreadable
from bridgecontract.reports.page.bridge import drawing_of, is_by_thresholds
from bridgecontract.reports.page.gauges import gauges_of
from bridgecontract.reports.page.plots import plots_of
from bridgecontract.reports.page.shift import MOST_CONTRACTS, MOST_PARTS, shift_chart_of
from bridgecontract.reports.text import printable


def render_page(checks: Sequence[Checked], unreadable: Sequence[Unreadable] = ()) -> str:
    return _environment().get_template("page.html").render(checks=checks, unreadable=unreadable)


def render_fragment(checked: Checked) -> str:
    """The report alone, with styles that reach nothing around it, for a notebook."""
    return _environment().get_template("reports.html").render(checks=[checked], unreadable=())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(
        wording=wording,
        excerpts=excerpts,
        drawing_of=drawing_of,
        is_by_thresholds=is_by_thresholds,
        gauges_of=gauges_of,
        shift_chart_of=shift_chart_of,
        most_parts=MOST_PARTS,
        most_explored=MOST_CONTRACTS,
        plots_of=plots_of,
        steps_of=_steps_of,
    )
    environment.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
    environment.filters["standing"] = wording.standing
    return environment


def _shown(value: object) -> object:
    """Every float that reaches a template is a coordinate; figures arrive as words."""
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return "" if value is None else value


def _steps_of(evaluation: Evaluation) -> list[list[Gap]]:
    """The gaps, with those that say the same thing of different places taken together."""
    steps = defaultdict(list)
    for gap in evaluation.gaps:
        steps[gap.message, gap.next_step].append(gap)
    return list(steps.values())
