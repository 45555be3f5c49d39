"""Declared shifts: each claim is carried to deployment by the map that is valid for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import add_up, pad_up
from bridgecontract.bounds.erm.deviation import score_bound
from bridgecontract.bounds.shift.balls import Ball, RatioBall
from bridgecontract.bounds.shift.measured_shares import found_shares, seen_shares
from bridgecontract.bounds.shift.regret import (
    bayes_regret_under_covariate_shift,
    mixture_ratio_ball,
    mixture_tv_ball,
    regret_under,
    risk_under,
)
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, outcomes_of
from bridgecontract.metrics.metric import Mean
from bridgecontract.metrics.targets import SquaredError
from bridgecontract.records.classes import LinearClass
from bridgecontract.records.decision import TopShare
from bridgecontract.records.evidence import shift
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.topic import Topic
from bridgecontract.rules import derive
from bridgecontract.rules.context import ADVICE, Context
from bridgecontract.rules.links import Link, Query, Reading, Term, Withdrawn, goal_of
from bridgecontract.rules.measured_shift import MORE_ROWS, Measured
from bridgecontract.rules.populations import ball_of, require_mix_of_own_groups, shares_of


@derive.register
def _population_set(evidence: shift.PopulationSet, context: Context) -> list[Link]:
    context.expect(quantity="population-set", comparator=None)
    context.expect_plain_unit(context.decision.target.loss)
    confidence = context.span.confidence
    if confidence.form == "expectation":
        raise context.mismatch("confidence", "deterministic, or a failure probability")
    under: Callable[[Reading, Query], Reading] = partial(_under, evidence, context)
    if isinstance(evidence, shift.Mixture):
        shares_of(evidence, context.decision)
    elif isinstance(evidence, shift.MeasuredShift):
        measured = Measured(evidence, context)
        measured.require_consistent()
        under = partial(_under_measured, measured)

    def link(topic: Topic) -> Link:
        goal = goal_of(context.decision, topic, context.decision.reference)
        gives = context.port(topic.name, topic.comparator, loss=goal.loss)
        gives = gives._replace(details=topic.details)
        return Link(
            context.place,
            gives._replace(population=goal.population),
            gives,
            partial(_carry, under, context),
            # The maps of a bare bound are concave, unless they lean on a second, random bound.
            in_expectation=confidence.delta is None and not isinstance(evidence, shift.Mixture),
            by_rows=True,
            across_groups=True,
        )

    return list(map(link, dict.fromkeys(claim.topic for claim in context.contract.claims)))


def _under(
    populations: shift.PopulationSet, context: Context, reading: Reading, query: Query
) -> Reading:
    if isinstance(populations, shift.NoShift):
        return reading
    if isinstance(populations, shift.SubgroupMix) and query.claim.is_by_group:
        require_mix_of_own_groups(populations, query.claim, context.contract)
    if reading.rows is not None:
        return reading.rows.read_under(populations)
    if reading.upper_under and (upper := reading.upper_under(populations)) is not None:
        return replace(reading, upper=upper)
    return _without_rows(populations, context, reading, query)


def _under_measured(measured: Measured, reading: Reading, query: Query) -> Reading:
    if reading.rows is not None:
        return measured.read(reading, query)
    return _under(measured.mixture, measured.context_for_the_rest, reading, query)


def _carry(
    under: Callable[[Reading, Query], Reading], context: Context, reading: Reading, query: Query
) -> Reading:
    shifted, populations = under(reading, query), context.span.evidence
    advice = MORE_ROWS if isinstance(populations, shift.MeasuredShift) else ADVICE["shift"]
    change, loss = shifted.upper - reading.upper, reading.terms[-1].loss
    term = Term("shift", context.place, change, loss, change, advice)
    delta = context.span.confidence.delta
    charged = shifted.charged({} if delta is None else {context.place: delta})
    terms = (*reading.terms, term)
    if reading.rows is not None and _is_another_mean(populations, change):
        terms = shifted.terms
    return replace(charged, terms=terms, unshifted=reading.upper)


def _is_another_mean(populations: Evidence, change: float) -> bool:
    """Whether the declared shares name the mean to bound, and are no allowance on the rows' own."""
    if isinstance(populations, shift.SubgroupMix) and all(
        least == greatest for least, greatest in (populations.shares or {}).values()
    ):
        return True
    return isinstance(shift.kind_of(populations), shift.Mixture) and change < 0


def _without_rows(
    populations: shift.PopulationSet, context: Context, reading: Reading, query: Query
) -> Reading:
    """The worst case when only a bound on the reference population is known."""
    claim, bound = query.claim, reading.upper
    loss = outcomes_of(context.decision, "risk")
    outcomes = claim.topic.outcomes(context.decision)
    metric = claim.topic.metric
    if outcomes.conditional or not isinstance(metric, Mean) or metric.is_transformed:
        raise Withdrawn(
            "rows-needed",
            f"A bound on {claim.metric} alone does not limit it under shift.",
            "Measure it on held-out rows.",
        )
    if isinstance(context.decision.action, TopShare):
        raise Withdrawn(
            "rows-needed",
            "Which rows make the top share changes with the population, so no bound carries over.",
            "Fix a threshold and measure it on held-out rows, or state a shift term.",
        )
    balls = _balls_around(populations, context)
    if claim.topic != Topic("regret", claim.comparator):
        low, high = outcomes.low, outcomes.high
        upper = min(risk_under(ball, bound=bound, low=low, high=high) for ball in balls)
        return replace(reading, upper=upper)
    width = max(outcomes.high, _member_loss(context) if claim.comparator == BEST_IN_CLASS else 0)
    only_inputs_move = isinstance(populations, shift.Ball) and populations.covariate_only
    if claim.comparator == BAYES and only_inputs_move:
        upper = bayes_regret_under_covariate_shift(balls[0], bound=bound, width=width)
        return replace(reading, upper=upper)
    risk = None
    helps = any(isinstance(ball, RatioBall) for ball in balls) and not claim.in_expectation
    if helps and (own := query.reference_risk()):
        risk = max(0.0, add_up(own.upper, -loss.low))
        reading = replace(reading.charged(own.charges), places=reading.places + own.places)
    upper = min(regret_under(ball, bound=bound, width=width, risk=risk) for ball in balls)
    return replace(reading, upper=upper)


def _member_loss(context: Context) -> float:
    """A linear member may predict outside the target's range, and so lose more than the model."""
    target, declared = context.decision.target, context.decision.model_class
    if not (isinstance(target, SquaredError) and isinstance(declared, LinearClass)):
        return 0.0
    reach = score_bound(weight_norm=declared.weight_norm, input_norm=declared.input_norm)
    return pad_up(1.001 * (reach + max(-target.low, target.high)) ** 2)


def _balls_around(populations: shift.PopulationSet, context: Context) -> list[Ball]:
    """Balls that each hold the whole declared set."""
    if ball := ball_of(populations):
        return [ball]
    assert isinstance(populations, shift.Mixture)
    shares, counts = shares_of(populations, context.decision), populations.reference_counts
    if counts is None:
        raise Withdrawn(
            "rows-needed",
            "How far these shares are from the reference population's is unknown.",
            "Add reference_counts to the shift evidence, with a failure probability.",
        )
    require(set(counts) <= set(shares), "reference_counts names a part that has no share")
    evidence = context.span.evidence
    are_found = isinstance(evidence, shift.MeasuredShift) and isinstance(
        populations, shift.SubgroupMix
    )
    ranges_of = found_shares if are_found else seen_shares
    seen = ranges_of([counts.get(name, 0) for name in shares], delta=context.delta)
    reference = list(map(tuple, seen.T.tolist()))
    deployed = list(shares.values())
    return [mixture_tv_ball(reference, deployed), mixture_ratio_ball(reference, deployed)]
