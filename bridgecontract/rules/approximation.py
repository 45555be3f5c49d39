"""The rules that reach the Bayes rule."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bridgecontract.base.rounding import add_deltas, add_up, pad_down, pad_up, split_delta
from bridgecontract.bounds.excess.cells import cell_regret
from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, BEST_THRESHOLD, outcomes_of
from bridgecontract.metrics.targets import ErrorRate, TabulatedLoss
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.approximation import (
    NEAR_BAYES,
    BayesRegret,
    DeclaredApproximation,
    RepeatedInputs,
)
from bridgecontract.records.spans import Measurement
from bridgecontract.rules import derive
from bridgecontract.rules.context import Context
from bridgecontract.rules.links import Bracket, Link, Query, Reading, Withdrawn, including
from bridgecontract.rules.strata import sample_of

BETTER_MODEL = "Use a better model: the challenger shows that there is one."
TRY_A_CHALLENGER = "Pass another model as challenger=: nothing yet shows that a better one exists."
MORE_LABELS = (
    "Nothing yet shows that a better model exists. Further labels of the same rows "
    "(repeat_labels=) can show that this is noise, and a good challenger= that it is not."
)


def ranges_of(decision: Decision) -> dict[str, tuple[float, float]]:
    """What one row can give to each summary of `BayesRegret`."""
    width = outcomes_of(decision, "regret").high
    losses = decision.target.loss_range()
    return {"excess": (0.0, width), "floor": losses, "loss": losses, "lead": (-width, width)}


@derive.register
def _declared(evidence: DeclaredApproximation, context: Context) -> list[Link]:
    context.expect(quantity="approximation-error", comparator=BAYES)
    floor = evidence.challenger_floor
    marked = any(clause.status == "violated" for clause in context.span.assumptions)
    if floor is not None and floor > evidence.value and not marked:
        raise Withdrawn(
            "assumption-violated",
            f"A challenger shows an error of at least {floor!r}, against: {NEAR_BAYES}",
            "Use a richer model class, or declare an error that the challenger leaves standing.",
        )
    return [context.term(evidence.value, advice=None if floor else TRY_A_CHALLENGER)]


@derive.register
def _bayes_regret(evidence: BayesRegret, context: Context) -> list[Link]:
    width, delta = _width(context), context.delta
    upper = _regret_upper(evidence, context, width)

    @cache
    def lower(name: str, shares: int = 1) -> float:
        if getattr(evidence, name) is None:
            return ranges_of(context.decision)[name][0]
        sample = _sample(evidence, name, context.decision)
        bound = sample_lower(sample, delta=split_delta(delta, shares), method=evidence.method)
        return max(sample.low, pad_down(bound, scale=_scale(context)))

    def brackets() -> dict[str, Bracket]:
        regret = Bracket(min(upper, max(0.0, lower("lead"))), upper, delta)
        if evidence.loss is None:
            return {"bayes": regret}
        # The Bayes risk is the model's loss less its regret. Each end rests on two shares of delta.
        loss = _sample(evidence, "loss", context.decision)
        most = pad_up(
            sample_upper(loss, delta=delta, method=evidence.method), scale=_scale(context)
        )
        least = max(lower("floor", 2), -add_up(upper, -lower("loss", 2)))
        noise = Bracket(least, max(least, add_up(most, -regret.lower)), add_deltas([delta, delta]))
        return {"bayes": regret, "noise": noise}

    whole = context.adds(None, context.port("regret", context.span.comparator), upper)

    def carry(within: Reading, query: Query) -> Reading:
        reading = including(whole.carry(Reading(), query), within)
        advice = BETTER_MODEL if lower("lead") > within.upper else MORE_LABELS
        return replace(
            reading, terms=(*reading.terms[:-1], replace(reading.terms[-1], advice=advice))
        )

    alone = replace(whole, carry=carry, brackets=brackets)
    if isinstance(context.span, Measurement):
        return [alone]
    return [replace(alone, takes=context.port("regret", BEST_THRESHOLD)), alone]


def _regret_upper(evidence: BayesRegret, context: Context, width: float) -> float:
    """Bound the regret against the Bayes rule.

    Claim: with probability at least 1 − delta, the regret is at most the result.
    Source: derived here. The Bayes rule is one fixed function. Its advantage over the model,
        averaged over a row's labels, has the regret as its mean, and is at most the row's excess.
        Gaffke's bound rises with each value, so its one event for those advantages serves here.
        It serves `cell_regret` too: Gaffke's p-value for a mean of 1 is E min(1, exp(−S)), where S
        sums (x − 1) times exponential weights. That is at most E exp(−λS) = 1/Π(1 + λ(x − 1)) for
        each λ in [0, 1], so no bet gives a lower bound than his. With "kl" the two share delta.
    Checked: the values lie in their range.
    Assumed: i.i.d. rows that played no part in choosing the model. Given a row's input and its
        number of labels, each label has the law of the first given that input.
    """
    delta = context.delta if evidence.method == "gaffke" else split_delta(context.delta, 2)
    excess = _sample(evidence, "excess", context.decision)
    bound = sample_upper(excess, delta=delta, method=evidence.method)
    if evidence.gains is not None:
        bound = min(bound, _by_cells(evidence.gains, evidence.row_count, delta, width))
    return min(width, pad_up(bound, scale=_scale(context)))


@derive.register
def _repeated_inputs(evidence: RepeatedInputs, context: Context) -> list[Link]:
    bound = _by_cells(evidence.gains, evidence.n, context.delta, _width(context))
    return [context.term(bound, advice=MORE_LABELS)]


def _by_cells(gains: Sequence[float], n: int, delta: float, width: float) -> float:
    return min(width, pad_up(width * cell_regret(gains, n=n, delta=delta)))


def _width(context: Context) -> float:
    """The most that one action can lose to another, once the span is known to fit the rule."""
    is_direct = isinstance(context.span, Measurement)
    # No member of any class beats the Bayes rule, so a measurement serves both comparators.
    in_class = is_direct and context.span.comparator == BEST_IN_CLASS
    context.expect(
        quantity="regret" if is_direct else "approximation-error",
        comparator=BEST_IN_CLASS if in_class else BAYES,
    )
    target = context.decision.target
    context.expect_plain_unit(target.loss)
    if not isinstance(target, ErrorRate | TabulatedLoss) or target.amount_cap:
        raise context.mismatch("unit", "the error rate, or a table of costs")
    return outcomes_of(context.decision, "regret").high


def _scale(context: Context) -> float:
    """Of the rounding in a mean over a row's labels."""
    return 100 * max(map(abs, context.decision.target.loss_range()))


def _sample(evidence: BayesRegret, name: str, decision: Decision) -> Sample:
    return sample_of(getattr(evidence, name), *ranges_of(decision)[name])
