"""One metric in each group, the worst on top."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from bridgecontract.evaluation.result import ClaimResult, Evaluation
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.topic import Topic
from bridgecontract.reports import wording
from bridgecontract.reports.page.chart import Axis, Chart, Dot, Line, Plot
from bridgecontract.reports.page.scales import Scale

GROUPS_DRAWN = 20
METRICS_DRAWN = 8
LONGEST_NAME = 50


def plots_of(evaluation: Evaluation) -> Iterator[Plot]:
    """One for each metric that has claims on several single groups, or a claim across them."""
    series: dict[Hashable, list[ClaimResult]] = defaultdict(list)
    for result in evaluation.claims:
        if result.claim.group is not None and result.bound is not None:
            key = wording.measure_of(result.claim), result.claim.side, result.verdict
            series[key].append(result)
    decision, drawn = evaluation.contract.decision, [s for s in series.values() if len(s) > 1]
    for results in drawn[:METRICS_DRAWN]:
        yield _plot(results, decision)
    topics = {results[0].claim.topic for results in drawn}
    across = {
        result.claim.topic: term.by_group
        for result in evaluation.claims
        for term in result.terms
        if term.by_group and result.observed is not None and result.claim.topic not in topics
    }
    for topic, seen in list(across.items())[:METRICS_DRAWN]:
        yield _observed_plot(topic, seen, decision)


def _observed_plot(topic: Topic, seen: Sequence[tuple[str, float]], decision: Decision) -> Plot:
    """What a gap, a ratio or an average is made of. Of many groups, the two ends are shown."""
    ranked = sorted(seen, key=lambda each: each[1], reverse=not topic.metric.higher_is_better)
    half = GROUPS_DRAWN // 2
    shown = ranked if len(ranked) <= GROUPS_DRAWN else [*ranked[:half], *ranked[-half:]]
    name = wording.claim_name(Claim.about(topic), decision)
    dots = [Dot((value, row), "seen") for row, (_, value) in enumerate(reversed(shown), start=1)]
    chart = Chart(
        across=Axis(Scale.around([0.0, *(value for _, value in shown)], margin=0.05), name),
        up=Axis.of_rows(tuple(_shortened(group) for group, _ in shown)),
        summary=f"The worst group on the rows is {shown[0][0]}.",
        dots=tuple(dots),
    )
    lead = "Each dot is what the rows show in one group, and is no bound. The worst is on top."
    if len(shown) < len(ranked):
        lead += f" Shown are the {half} worst and the {half} best of {len(ranked):,} groups."
    return Plot(f"The {name}, by {topic.attribute}", lead, chart)


def _plot(results: Sequence[ClaimResult], decision: Decision) -> Plot:
    shown = sorted(results, key=wording.looseness, reverse=True)[:GROUPS_DRAWN]
    worst, limits = shown[0], {each.claim.limit for each in shown}
    limit = worst.claim.limit if len(limits) == 1 else None
    name = wording.scope_name(worst.claim, decision)
    lines, dots = [], []
    for height, result in enumerate(reversed(shown), start=1):
        # A vacuous bound would squeeze the others, so its line runs off the end with no dot.
        seen = [each for each in result.observed_range or [result.observed] if each is not None]
        ends = tuple((value, height) for value in (*seen, result.bound) if value is not None)
        lines.append(Line(ends))
        dots += [Dot((value, height), "seen") for value in seen]
        dots += [Dot(ends[-1], "bound")] * (not result.vacuous)
    figures = [dot.point[0] for dot in dots] + ([] if limit is None else [limit])
    chart = Chart(
        across=Axis(Scale.around(figures or [0.0], margin=0.05), name, limit=limit),
        up=Axis.of_rows(tuple(_row_name(each) for each in shown)),
        summary=f"The worst bound is {wording.bound_phrase(worst)}.",
        lines=tuple(lines),
        dots=tuple(dots),
    )
    lead = "A hollow dot is what the rows show, and a filled one is the bound"
    lead += " on the reference population." if worst.verdict != "certified" else "."
    if any(each.observed_range for each in shown):
        lead += " Two hollow dots span what the missing labels could make of it."
    lead += " A long line means few rows, or a large allowance for shift."
    if len(shown) < len(results):
        lead += f" Shown are the {len(shown)} worst of {len(results):,} groups."
    return Plot(f"The {name}, by group", lead, chart)


def _row_name(result: ClaimResult) -> str:
    return _shortened(result.claim.group or "") + " (no useful bound)" * result.vacuous


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
