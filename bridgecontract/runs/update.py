"""The step that an update really takes, and where it departs from the catalog's method."""

import math
from collections.abc import Iterator
from typing import Any

from bridgecontract.base.rounding import EPSILON, pad_up
from bridgecontract.rates.catalog import METHODS
from bridgecontract.records.fields import LOGARITHMIC_LOSSES
from bridgecontract.records.manifest import Problem, RunManifest, RunOutcome, Update

RESOLUTION = {"float64": EPSILON, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}

_STOCHASTIC = ("sgd", "sgd-decreasing", "svrg")
PROXIMAL = ("proximal-gradient", "fista")
_DECAY_IS_A_GRADIENT = ("gd", "sgd", "sgd-decreasing")
_STEP_LOSSES = ("error-rate", "costs", "cost-matrix", "queue")
_KINKED_LOSSES = ("hinge", "absolute-error", "pinball")
_UNEVENLY_CURVED_LOSSES = (
    *LOGARITHMIC_LOSSES,
    "exponential",
    "squared-hinge",
    "huber",
    "modified-huber",
)


def effective_step(update: Update) -> float | None:
    """The step on the gradient of the mean loss."""
    return None if update.learning_rate is None else update.learning_rate * _loss_weight(update)


def explain_step(update: Update) -> str | None:
    """Why the step is not the learning rate, where it is not."""
    factors = {
        f"{update.batch_size:,} for a loss that is summed over the batch, not averaged": (
            update.loss_reduction == "sum" and update.batch_size > 1
        ),
        f"{update.accumulation_steps:,} for gradients that are summed over batches": (
            update.accumulation == "sum" and update.accumulation_steps > 1
        ),
        f"{update.gradient_scale:g} for the gradient scale": update.gradient_scale != 1,
    }
    applied = [factor for factor, applies in factors.items() if applies]
    if update.learning_rate is None or not applied:
        return None
    return ", times ".join([f"alpha is the learning rate {update.learning_rate:.4g}", *applied])


def catalog_constants(manifest: RunManifest) -> dict[str, Any]:
    """The declared problem and the executed update, under the catalog's names."""
    update, problem = manifest.update, manifest.problem
    constants = dict(problem) | {"alpha": _snapped(effective_step(update), manifest)}
    if problem.M is not None:
        constants |= {"M": pad_up(problem.M / update.examples), "p": 1}
    if update.method == "svrg":
        constants["p"] = update.inner_steps
    constants["momentum" if isinstance(update.momentum, str) else "beta"] = update.momentum
    return constants


def departures(manifest: RunManifest, outcome: RunOutcome | None) -> Iterator[str]:
    """Why the catalog's results on the named method do not describe this update."""
    update = manifest.update
    if update.method not in METHODS:
        yield f"no result in the catalog covers the method {update.method}"
        return
    if update.weight_decay:
        yield (
            "weight_decay adds a term that the objective does not declare. For a theorem, state it "
            "as model.l2, with update.penalty_applied"
        )
    if update.schedule:
        yield "the learning rate follows a schedule that the method does not have"
    if update.sampling == "shuffled":
        yield "batches from shuffled passes are not independent draws"
    elif update.sampling != "full" and update.method not in _STOCHASTIC:
        yield f"{update.method} needs the gradient over all examples"
    # Where clipping is random, knowing that it never acted says nothing about the mean.
    never_clipped = outcome and outcome.clipped_updates == 0 and update.sampling == "full"
    if outcome and outcome.clipped_updates:
        yield f"clipping changed {outcome.clipped_updates} of the updates"
    elif update.clip_norm and not never_clipped:
        yield "clipping changes the update, unless a full-batch run records that it never acted"
    if manifest.model.penalized:
        yield from _penalty_departures(manifest)
    yield from _loss_departures(manifest)


def _loss_departures(manifest: RunManifest) -> Iterator[str]:
    """Where the declared problem cannot be that of a loss which is known by its name."""
    loss = manifest.target.loss if manifest.loss == "target" else manifest.loss
    if loss in _STEP_LOSSES:
        yield f"{loss} loss has no gradient to follow: name the surrogate that was minimized"
    elif loss in _KINKED_LOSSES and _is_smooth(manifest.problem):
        yield f"{loss} loss is not smooth: declare G, a limit on its subgradients, and no L"
    elif loss in _UNEVENLY_CURVED_LOSSES and "quadratic" in manifest.problem.properties:
        yield f"{loss} loss is not quadratic"
    elif loss in LOGARITHMIC_LOSSES and _borrows_curvature(manifest):
        yield (
            f"{loss} loss flattens out, so mu is at most the l2 penalty, "
            "and is 0 if a proximal map applies that penalty"
        )


def _borrows_curvature(manifest: RunManifest) -> bool:
    """Whether the declared strong convexity exceeds what the smooth penalty supplies."""
    model, problem = manifest.model, manifest.problem
    if "strongly-convex" not in problem.properties or model.other_penalty:
        return False
    supplied = 0.0 if manifest.update.penalty_applied == "proximal" else model.l2
    return (problem.mu or 0.0) > pad_up(supplied)


def _is_smooth(problem: Problem) -> bool:
    return bool(problem.L or problem.Lmax or problem.Lblk or problem.Ls)


def _penalty_departures(manifest: RunManifest) -> Iterator[str]:
    update, place = manifest.update, manifest.update.penalty_applied
    ratio = _penalty_weight(update) / _loss_weight(update)
    if not math.isclose(ratio, 1, rel_tol=4 * EPSILON):
        yield (
            f"the penalty is applied at {ratio:g} times its declared weight, "
            "so the update minimizes another objective"
        )
    if place == "decoupled" and update.method not in _DECAY_IS_A_GRADIENT:
        yield f"decoupled weight decay is not a step of {update.method} on the penalized objective"
    if place == "proximal" and update.method not in PROXIMAL:
        yield f"{update.method} has no proximal step"
    if manifest.model.l1 and place != "proximal" and _is_smooth(manifest.problem):
        yield "an l1 penalty is not smooth unless a proximal step applies it"


def _batch_weight(update: Update) -> float:
    summed = update.accumulation_steps if update.accumulation == "sum" else 1
    return update.gradient_scale * summed


def _loss_weight(update: Update) -> float:
    return _batch_weight(update) * (update.batch_size if update.loss_reduction == "sum" else 1)


def _penalty_weight(update: Update) -> float:
    if update.penalty_applied == "each-example":
        return _loss_weight(update)
    return _batch_weight(update) if update.penalty_applied == "each-batch" else 1.0


def _snapped(step: float | None, manifest: RunManifest) -> float | None:
    """A rate of 1/L over the batch size, multiplied back, can round to just above 1/L."""
    method = METHODS.get(manifest.update.method)
    curvature: float | None = getattr(manifest.problem, (method and method.tuned_from) or "L")
    if step and curvature and math.isclose(step * curvature, 1, rel_tol=4 * EPSILON):
        return 1 / curvature
    return step
