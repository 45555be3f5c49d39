"""Faults that are patched into the loaded library, each with the case that must catch it."""

from dataclasses import dataclass, replace

import bridgecontract as bc
from benchmarks.audit.cases import Finding
from benchmarks.audit.catalog import CASES
from benchmarks.audit.faults import Patch, after, forcing, instead, scaled, sign_of


@dataclass(frozen=True)
class Mutation(Patch):
    """A slip that a developer could make."""

    caught_by: str

    def run(self, **effort) -> Finding:
        with self.applied():
            return CASES[self.caught_by].run(**effort)


def _without_clusters(certify):
    return lambda losses, *, clusters, **named: certify(losses, **named)


def _judged_on_the_estimate(result):
    def judged(found):
        met = sign_of(found.claim) * (found.claim.limit - found.estimate) >= 0
        return replace(found, status="met") if met else found

    return replace(result, claims=tuple(map(judged, result.claims)))


def _without_the_ball(certify):
    return lambda *rows, shift, **named: certify(*rows, shift=bc.NoShift(), **named)


def _shifted_once(written):
    """Halving the radius gives the map for a risk, which spans one width and not two."""

    def from_data(data):
        declared = data["spans"]["shift"]
        if isinstance(ball := declared["evidence"], bc.TotalVariation):
            declared["evidence"] = ball.replace(radius=ball.radius / 2)
        return written(data)

    return from_data


def _lower_curvature(excess):
    return replace(excess, bounds={"curvature": 0.9 * excess.bounds["curvature"]})


_NO_SPLIT = instead(lambda delta, shares: delta)

MUTATIONS = [
    Mutation(
        "no union bound over claims",
        "heldout.stored.draft:split_delta",
        _NO_SPLIT,
        "both sides together",
    ),
    Mutation(
        "no union bound over groups",
        "rules.direct:split_delta",
        _NO_SPLIT,
        "each of ten groups, n = 3,000",
    ),
    Mutation(
        "no union bound over candidates",
        "rules.direct:split_delta",
        _NO_SPLIT,
        "candidates: risk of the winner",
    ),
    Mutation(
        "no union bound over a finite class",
        "bounds.erm.deviation:finite_class_deviation",
        forcing(class_size=1),
        "a finite class",
    ),
    Mutation(
        "no union bound over the ranks tested for precision",
        "bounds.mean.threshold:split_delta",
        _NO_SPLIT,
        "threshold: precision just short at every score",
    ),
    Mutation(
        "no union bound over spans", "base.rounding:add_deltas", instead(max), "two random spans"
    ),
    Mutation(
        "no factor of 2 on the deviation",
        "rules.context:Context.adds",
        forcing(times=1),
        "four stated terms, all attained",
    ),
    Mutation(
        "no factor of 2 on a shift in regret",
        ":Contract.from_data",
        _shifted_once,
        "bare regret against a model, in a ball",
    ),
    Mutation(
        "no outward rounding of a sum",
        "base.rounding:add_up",
        instead(lambda first, second: first + second),
        "rounding of a sum",
    ),
    Mutation("no outward padding", "base.rounding:MARGIN", instead(0.0), "rounding of a root"),
    Mutation(
        "one error too few in the binomial tail",
        "bounds.mean.binomial:rate_upper",
        lambda upper: lambda events, **named: upper(max(0, events - 1), **named),
        "error rate",
    ),
    Mutation(
        "the range of a loss is read from the rows",
        "bounds.mean.confidence:_gaffke_upper",
        lambda upper: lambda sample, delta: upper(replace(sample, high=sample.values.max()), delta),
        "costs of 1 and 10",
    ),
    Mutation(
        "what rounding added is taken back twice",
        "bounds.mean.remainders:remainder_floor",
        scaled(2),
        "rounded losses in 100 groups, n = 20,000",
    ),
    Mutation(
        "a worst case with no confidence step",
        ":certify_losses",
        forcing(confidence=0.5),
        "total variation: a loss of 0 or 1",
    ),
    Mutation(
        "a rate is not shifted",
        ":certify_predictions",
        _without_the_ball,
        "total variation: recall",
    ),
    Mutation(
        "a limit is judged on the estimate",
        ":Contract.evaluate",
        after(_judged_on_the_estimate),
        "all-must-pass: a false pass",
    ),
    Mutation(
        "clusters are taken for independent rows",
        ":certify_losses",
        _without_clusters,
        "clusters by cluster",
    ),
    Mutation(
        "an expectation is taken for a bound",
        "bounds.erm.tolerance:markov_upper",
        instead(lambda mean, **_: mean),
        "an expectation, by Markov",
    ),
    Mutation("a bridge is 1% too low", "bounds.bridges.margin:psi", scaled(0.99), "margin losses"),
    Mutation(
        "the curvature rule is 10% too low",
        ":excess_risk",
        after(_lower_curvature),
        "curvature above the exact bet: misspecified",
    ),
    Mutation(
        "the floors of subsamples are only averaged",
        "bounds.kmeans.confidence:subsample_floor",
        instead(lambda floors, **_: floors.mean()),
        "k-means: floor from subsamples",
    ),
    Mutation(
        "a convergence result is 1% too low",
        "rates.recursions:noisy_decay",
        scaled(0.99),
        "sgd-strongly-convex",
    ),
    Mutation(
        "the monitor stakes its whole reserve on every batch",
        "bounds.mean.sequential:_released",
        instead(lambda rows, batch_rows: 1.0),
        "monitor: 40 batches of 5,000",
    ),
]
