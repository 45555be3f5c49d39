"""What a run's manifest and outcome allow one to conclude."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bridgecontract.base.errors import InputError
from bridgecontract.base.rounding import delta_of, pad_up, round_up
from bridgecontract.rates import Certificate, Confidence, Quantity, applicable, as_gap
from bridgecontract.rates.catalog import METHODS
from bridgecontract.records import fields
from bridgecontract.records.evidence.convergence import Convergence
from bridgecontract.records.manifest import Conclusion, RunManifest, RunOutcome
from bridgecontract.records.spans import OptimizationQuantity, OptimizationSpan
from bridgecontract.runs.trace import TraceTest
from bridgecontract.runs.update import (
    RESOLUTION,
    catalog_constants,
    departures,
    effective_step,
    explain_step,
)


@dataclass(frozen=True, kw_only=True, repr=False)
class RunCheck:
    """The catalog applied to one run.

    Attributes:
        manifest: The plan.
        outcome: What happened, or None for a forecast.
        effective_step: The learning rate times `gradient_scale`, times the batch size if losses are
            summed, times the number of accumulated batches if those are summed.
        multiplier: 1 − step·L: what a plain gradient step does to the error along the sharpest
            direction.
        certificates: Every rate for the method, each issued or with what blocks it.
        gaps: The same results, as bounds on the objective gap of the model that the run returns.
        violations: Where the outcome contradicts the manifest. Any one withdraws every certificate.
        gap: The tightest of `gaps`.
        reasons: Why there is none.
    """

    manifest: RunManifest
    outcome: RunOutcome | None
    effective_step: float | None
    multiplier: float | None
    certificates: tuple[Certificate, ...]
    gaps: tuple[Certificate, ...]
    violations: tuple[str, ...]
    gap: Certificate | None
    reasons: tuple[str, ...]

    def __repr__(self) -> str:
        update = self.manifest.update
        updates = self.outcome.updates if self.outcome else self.manifest.budget.updates
        tense = "" if self.outcome else "a forecast for "
        lines = [f"{self.manifest.name}: {tense}{updates:,} updates of {update.method}"]
        if self.gap and self.gap.value is not None:
            mean = " on average" * (self.gap.confidence is Confidence.EXPECTATION)
            bound = round_up(self.gap.value)
            lines.append(f"The objective gap is at most {bound:g}{mean}, by {self.gap.id}.")
        else:
            lines += ["No gap is certified:", *(f"  - {reason}" for reason in self.reasons)]
        if issued := [each.id for each in self.certificates if each.value is not None]:
            lines.append(f"Results that apply: {', '.join(issued)}.")
        return "\n".join(lines)

    def span(
        self, *, owner: str, population: str = "reference", confidence: float = 0.95
    ) -> OptimizationSpan:
        """The optimization span of a contract. Only a bound in expectation spends confidence.

        A penalized run gives a "penalized-objective-gap". With an l2 penalty and a `LinearClass` of
        radius B, the span may say "objective-gap" instead, and the rule then adds l2·B²/2.

        Args:
            owner: Who answers for the manifest.
            population: The name of the reference population.
            confidence: The chance that the bound holds.
        """
        if self.outcome is None:
            raise InputError("a forecast is not evidence: pass the run's outcome to check_run")
        if self.gap is None:
            raise InputError(f"the run has no certified gap: {'; '.join(self.reasons)}")
        holds = fields.Confidence("expectation", delta=delta_of(confidence))
        return OptimizationSpan(
            quantity=gap_quantity(self.manifest.model.penalized),
            unit=fields.Unit(self.manifest.loss),
            scope=fields.Scope(population),
            evidence=Convergence(entry=self.gap.id, manifest=self.manifest, outcome=self.outcome),
            confidence=holds
            if self.gap.confidence is Confidence.EXPECTATION
            else fields.Confidence("deterministic"),
            expiry=fields.Expiry(None),
            owner=owner,
        )


def check_run(manifest: RunManifest, outcome: RunOutcome | None = None) -> RunCheck:
    """Check the catalog's clauses on the effective step. With no outcome, forecast the full budget.

    No result applies to a run that:

    - uses Adam, AdamW, `weight_decay`, a rate schedule or shuffled passes;
    - clips gradients, unless it is full-batch and records `clipped_updates=0`;
    - scales the penalty unlike the loss, and so minimizes another objective;
    - declares what its loss cannot be, such as a smooth hinge or a logistic loss with `mu` above
      `l2`.

    A run loses every certificate if it exceeds its budget, stops on another rule, or has a trace
    that breaks a descent lemma, a deterministic bound, `gap0`, `G` or `mu`. A trace holds up to
    10,000 checkpoints. It can refute the declared constants and never confirm them. A stochastic
    run that stops early gets no bound in expectation. One that is the best of T trials pays a
    factor T, unless `reported_run="fresh"`.

    Args:
        manifest: The plan, made before the run.
        outcome: What the run used and saw.

    Claim: each issued certificate holds for the run, in its confidence form.
    Source: the catalog. A mean bound on the best of T trials is multiplied by T, since the chosen
        run's share of its bound is at most the sum of all T shares.
    Checked: the update is the method's; budgets were kept; the trace breaks no bound; a mean
        bound has its planned k; the manifest permits the conclusion.
    Assumed: the manifest's `problem`; the code ran the manifest's update; rounding cost less than
        one unit of the run's precision times the starting gap, below which no gap is reported.
    """
    departed = tuple(departures(manifest, outcome))
    results = _results(manifest, outcome)
    violations = tuple(broken_plan(manifest, outcome)) if outcome else ()
    if outcome and outcome.trace and not departed:
        issued = [each for each in results if each.value is not None]
        violations += TraceTest(manifest, outcome.trace, issued).violations()
    blocked = violations + departed
    certificates = tuple(
        _for_run(each, manifest, blocked)
        for each in results
        if each.quantity is not Quantity.DECREASE
    )
    gaps = tuple(_for_model(each, manifest) for each in certificates)
    best = min(
        (each for each in gaps if each.value is not None),
        key=lambda each: each.value or 0,
        default=None,
    )
    step, L = effective_step(manifest.update), manifest.problem.L
    reasons = () if best else blocked or refusal(manifest, "objective-gap") or _nearest(gaps)
    if any("alpha=" in each for each in reasons) and (origin := explain_step(manifest.update)):
        reasons += (origin,)
    return RunCheck(
        manifest=manifest,
        outcome=outcome,
        effective_step=step,
        multiplier=1 - step * L if step and L else None,
        certificates=certificates,
        gaps=gaps,
        violations=violations,
        gap=best,
        reasons=reasons,
    )


def gap_quantity(penalized: bool) -> OptimizationQuantity:
    return "penalized-objective-gap" if penalized else "objective-gap"


def refusal(manifest: RunManifest, conclusion: Conclusion) -> tuple[str, ...]:
    """The reason, if the conclusion is stronger than the manifest permits."""
    if manifest.permits(conclusion):
        return ()
    return (f"the manifest permits {manifest.strongest_conclusion} at most, not {conclusion}",)


def _results(manifest: RunManifest, outcome: RunOutcome | None) -> tuple[Certificate, ...]:
    """The lemmas come out for a unit gradient, which is how the trace test uses them."""
    if manifest.update.method not in METHODS:
        return ()
    k = outcome.updates if outcome else manifest.budget.updates
    return applicable(manifest.update.method, k=k, grad_squared=1, **catalog_constants(manifest))


def broken_plan(manifest: RunManifest, outcome: RunOutcome) -> Iterator[str]:
    """Where the outcome left the manifest's plan."""
    if outcome.manifest != manifest.digest:
        yield "the outcome names another manifest, or this one was edited after the run"
    limits = {
        "updates": manifest.budget.updates,
        "oracle_calls": manifest.oracle.gradient_evaluations,
        "tuning_trials": manifest.budget.tuning_trials,
        "wall_seconds": manifest.budget.wall_seconds,
    }
    for name, limit in limits.items():
        if limit is not None and (used := getattr(outcome, name) or 0) > limit:
            yield f"{name} is {used:,}, over the manifest's budget of {limit:,}"
    if outcome.stopping_event not in ("budget", manifest.stopping.rule):
        yield f"the run stopped on {outcome.stopping_event}, which is not the manifest's rule"


def _for_run(result: Certificate, manifest: RunManifest, blocked: tuple[str, ...]) -> Certificate:
    budget, is_mean = manifest.budget, result.confidence is Confidence.EXPECTATION
    blocked += refusal(
        manifest, "stationarity" if result.quantity is Quantity.GRADIENT else "objective-gap"
    )
    if is_mean and result.constants["k"] != budget.updates:
        blocked += (
            f"a mean bound needs k fixed in advance, and the plan was {budget.updates:,} updates",
        )
    if blocked or result.value is None:
        return result.withdrawn(blocked + result.reasons)
    trials = budget.tuning_trials if is_mean and budget.reported_run == "best-trial" else 1
    return result.times(trials, f"{trials} trials") if trials > 1 else result


def _for_model(result: Certificate, manifest: RunManifest) -> Certificate:
    gap, returned = as_gap(result), manifest.stopping.returns
    if gap.value is None:
        return gap
    if returned not in ("best", gap.entry.iterate):
        return gap.withdrawn(
            (f"it covers the {gap.entry.iterate} iterate, and the run returns: {returned}",)
        )
    if reasons := refusal(manifest, "objective-gap"):
        return gap.withdrawn(reasons)
    floor = pad_up(RESOLUTION[manifest.oracle.precision] * _starting_gap(manifest))
    if gap.value < floor:
        return replace(gap, value=floor, textbook=None, formula="rounding margin", exact=False)
    return gap


def _starting_gap(manifest: RunManifest) -> float:
    problem = manifest.problem
    if problem.gap0 is not None:
        return problem.gap0
    return (problem.L or problem.Lmax or 0.0) * (problem.R or problem.D or 0.0) ** 2 / 2


def _nearest(gaps: Sequence[Certificate]) -> tuple[str, ...]:
    """What blocks the result that is closest to applying."""
    finite = (each for each in gaps if each.confidence is not Confidence.ASYMPTOTIC)
    nearest = min(finite, key=lambda each: (len(each.reasons), each.quantity is not Quantity.GAP))
    return tuple(f"{nearest.id}: {reason}" for reason in nearest.reasons)
