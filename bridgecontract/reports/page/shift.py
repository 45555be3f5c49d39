"""The headline's bound as shift grows, under the circumstances of the evaluation shown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bridgecontract.base.rounding import round_down, round_up
from bridgecontract.evaluation.result import Evaluation
from bridgecontract.evaluation.what_if import GREATEST_SIZE, ShiftExplorer
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence import shift
from bridgecontract.reports import wording
from bridgecontract.reports.page.chart import Axis, Chart, Dot, Line
from bridgecontract.reports.page.scales import Scale
from bridgecontract.rules.measured_shift import measured_mixture

STEPS = 20
MOST_PARTS = 20
"""A what-if costs dozens of bounds, and a bound over more classes or groups is slow."""
MOST_CONTRACTS = 10
"""The what-ifs take ten times as long as the rest of a report, so a longer page has none."""
LEAST_RANGE = 0.01
USUAL_RANGE = 0.1
_POSITIVES = "Share of positives in deployment"
_DIVERGENCES: dict[type, str] = {shift.ChiSquare: "chi-square", shift.KL: "KL"}


@dataclass(frozen=True)
class Sweep:
    """A line through the shifts of one kind."""

    label: str
    shift_at: Callable[[float], shift.Shift]
    axis: Scale
    declared: tuple[float, float] | None = None
    in_percent: bool = False


@dataclass(frozen=True)
class ShiftChart:
    sweep: Sweep
    bounds: Scale
    points: tuple[tuple[float, float], ...]
    """The size of the shift, and the bound under it."""
    tolerated: tuple[str, ...]
    """The largest shift of each kind under which the limit holds, in words."""
    confidence: float
    is_measured: bool = False

    def drawn(self, claim: Claim, decision: Decision) -> Chart:
        sweep = self.sweep
        first, last = (wording.bound_text(self.points[end][1], claim.side) for end in (0, -1))
        return Chart(
            across=Axis(sweep.axis, wording.in_own_words(sweep.label, decision), sweep.in_percent),
            up=Axis(self.bounds, limit=claim.limit),
            summary=f"The bound goes from {first} to {last} across the chart.",
            lines=(Line(self.points),),
            dots=tuple(Dot(at, "bound") for at in self.points if at[0] in (sweep.declared or ())),
            declared=sweep.declared,
            declared_as="measured" if self.is_measured else "declared",
        )


@dataclass(frozen=True)
class _Tolerated:
    size: float
    shift: shift.Shift


def shift_chart_of(evaluation: Evaluation) -> ShiftChart | None:
    """None where no live evidence on the reference population can be carried under a shift.

    A headline over very many groups gets none either.
    """
    contract, claim = evaluation.contract, evaluation.claims[0].claim
    if len(claim.groups) > MOST_PARTS:
        return None
    explorer = ShiftExplorer(contract, claim, evaluation.circumstances)
    if explorer.bound_under(shift.NoShift()) is None:
        return None
    span, in_use = contract.spans.shift, "spans.shift" in evaluation.claims[0].places
    declared = measured_mixture(contract) or span.evidence if span and in_use else None
    tolerated = [] if claim.limit is None else list(_tolerated(explorer, declared))
    largest = [each.shift for each in tolerated]
    for sweep in _sweeps(declared, largest, contract.decision):
        points = [(size, explorer.bound_under(sweep.shift_at(size))) for size in _sizes(sweep)]
        curve = tuple((size, bound) for size, bound in points if bound is not None)
        if len(curve) == len(points):
            heights = [bound for _, bound in curve] + ([] if claim.limit is None else [claim.limit])
            shown = (sweep.shift_at(sweep.axis.high), *largest)
            return ShiftChart(
                sweep=sweep,
                bounds=Scale.around(heights, margin=0.05),
                points=curve,
                tolerated=tuple(map(_in_words, tolerated)),
                confidence=min(explorer.confidence_under(each) or 0.0 for each in shown),
                is_measured=bool(span and isinstance(span.evidence, shift.MeasuredShift)),
            )
    return None


def _tolerated(explorer: ShiftExplorer, declared: object) -> Iterator[_Tolerated]:
    """Divergences mean little to most readers, so only a declared one is listed."""
    unasked = [name for kind, name in _DIVERGENCES.items() if not isinstance(declared, kind)]
    for family in explorer.families():
        if family.name in unasked or _has_many_parts(family.of_size(0)):
            continue
        if size := explorer.largest_size(family):
            yield _Tolerated(size, family.of_size(size))


def _has_many_parts(populations: shift.Shift) -> bool:
    return (
        isinstance(populations, shift.LabelShift | shift.SubgroupMix)
        and len(populations.shares or ()) > MOST_PARTS
    )


def _sweeps(declared: object, largest: list[shift.Shift], decision: Decision) -> Iterator[Sweep]:
    """The declared kind of shift first; total variation serves any mean, and label shift an AUC."""
    match declared:
        case shift.LabelShift(positive_rate=(least, greatest)):
            axis = Scale.around([0, min(1.0, max(2 * greatest, LEAST_RANGE))])
            rates = (least, greatest)
            yield Sweep(_POSITIVES, lambda r: shift.LabelShift((r, r)), axis, rates, True)
        case shift.LabelShift() | shift.SubgroupMix() if not _has_many_parts(declared):
            label = "How far each share strays beyond its range"
            axis = Scale.around([0, USUAL_RANGE])
            yield Sweep(label, lambda by: _widened(declared, by), axis, (0, 0), True)
        case shift.LikelihoodRatio(ratio=ratio) if ratio <= GREATEST_SIZE:
            label = "How many times as common any kind of case may become"
            axis = Scale.around([0, 2 * ratio])
            yield Sweep(label, lambda r: declared.replace(ratio=r), axis, (ratio, ratio))
        case shift.ChiSquare(radius=radius) | shift.KL(radius=radius) if radius <= GREATEST_SIZE:
            label = f"Size of the shift, as {_DIVERGENCES[type(declared)]} divergence"
            axis = Scale.around([0, 3 * radius or USUAL_RANGE])
            yield Sweep(label, lambda r: declared.replace(radius=r), axis, (radius, radius))
    yield _replacement_sweep(declared, largest)
    if len(decision.class_names) == 2:
        yield Sweep(_POSITIVES, lambda r: shift.LabelShift((r, r)), Scale(0, 1, 0.2), None, True)


def _replacement_sweep(declared: object, largest: list[shift.Shift]) -> Sweep:
    """Wide enough to show both the declared shift and the point where the limit is lost."""
    ball = declared if isinstance(declared, shift.TotalVariation) else shift.TotalVariation(0)
    lost_at = [each.radius for each in largest if isinstance(each, shift.TotalVariation)]
    reach = 2 * max(ball.radius, *lost_at or [USUAL_RANGE / 2])
    axis = Scale.around([0, min(1.0, max(reach, LEAST_RANGE))])
    is_marked = isinstance(declared, shift.TotalVariation | shift.NoShift)
    return Sweep(
        "Share of cases that may be replaced by anything at all",
        lambda radius: ball.replace(radius=radius),
        axis,
        (ball.radius, ball.radius) if is_marked else None,
        in_percent=True,
    )


def _sizes(sweep: Sweep) -> list[float]:
    """Evenly spaced, with the declared ends among them. A likelihood ratio starts at 1."""
    start = float(isinstance(sweep.shift_at(sweep.axis.high), shift.LikelihoodRatio))
    even = (start + (sweep.axis.high - start) * step / STEPS for step in range(STEPS + 1))
    return sorted({*even, *(sweep.declared or ())})


def _widened(mixture: shift.LabelShift | shift.SubgroupMix, by: float) -> shift.Shift:
    shares = {
        name: (max(0.0, least - by), min(1.0, greatest + by))
        for name, (least, greatest) in (mixture.shares or {}).items()
    }
    return mixture.replace(shares=shares)


def _in_words(tolerated: _Tolerated) -> str:
    """Rounded inward, so that the shift described is never larger than the one proved."""
    size = round_down(tolerated.size, 3)
    match tolerated.shift:
        case shift.TotalVariation():
            return f"Up to {_share(size)} of cases are replaced by anything at all."
        case shift.LikelihoodRatio(ratio=ratio):
            times = wording.bound_text(ratio, "lower")
            return f"No kind of case becomes more than {times} times as common."
        case shift.LabelShift(positive_rate=(least, greatest)):
            ends = f"{_share(round_up(least))} and {_share(round_down(greatest))}"
            return f"Only the share of positives changes, and it stays between {ends}."
        case shift.Mixture():
            parts = "classes" if isinstance(tolerated.shift, shift.LabelShift) else "groups"
            move = f"and no share moves more than {size * 100:.6g} points from the held-out rows"
            return f"Only the mix of {parts} changes, {'in any way' if size == 1 else move}."
        case divergence:
            name = _DIVERGENCES[type(divergence)]
            return f"The {name} divergence stays at most {wording.number(size)}."


def _share(value: float) -> str:
    return f"{value * 100:.6g}%"
