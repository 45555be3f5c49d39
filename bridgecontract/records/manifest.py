"""The run manifest, which is fixed before training, and the outcome that is recorded after it."""

import hashlib
import json
from itertools import pairwise
from typing import Annotated, Literal, Self, get_args

from pydantic import ConfigDict, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    AnyCase,
    Count,
    Digest,
    Many,
    Name,
    NonNegative,
    Number,
    Positive,
    Record,
    Size,
    Text,
    short_for,
)
from bridgecontract.metrics.targets import Target
from bridgecontract.records.classes import ModelClass
from bridgecontract.records.versioned import Versioned

MAX_CHECKPOINTS = 10_000

Conclusion = Literal["diagnostic", "stationarity", "estimated-gap", "objective-gap"]
CONCLUSIONS: tuple[Conclusion, ...] = get_args(Conclusion)
"""From the weakest to the strongest."""
Method = Literal[
    "gd",
    "line-search",
    "proximal-gradient",
    "heavy-ball",
    "nesterov",
    "fista",
    "nesterov-constant",
    "sgd",
    "sgd-decreasing",
    "svrg",
    "cyclic-cd",
    "greedy-cd",
    "random-cd",
    "random-cd-wolfe",
    "block-cd",
    "subset-cd",
    "adam",
    "adamw",
    "other",
]
Property = Literal[
    "convex", "strongly-convex", "gradient-dominated", "quadratic", "convex-summands"
]
Precision = Literal["float64", "float32", "float16", "bfloat16"]
Reduction = Annotated[Literal["mean", "sum"], AnyCase]
PenaltyPlace = Literal["each-example", "each-batch", "each-update", "decoupled", "proximal"]
StoppingEvent = Literal["budget", "gradient-norm", "objective-change", "validation", "other"]

_SEARCHES = ("line-search", "random-cd-wolfe", "other")
_CONSTANT_MOMENTUM = ("heavy-ball", "nesterov-constant")
_MOMENTUM_SEQUENCE = ("nesterov", "fista")


class ModelSetup(Record):
    """What is trained. The objective is the mean loss + l2·‖w‖²/2 + l1·‖w‖₁ + any other penalty."""

    model_class: ModelClass = Field(description="The class, or its name.")
    initialization: Text = Field(description="How the start is chosen, with any seed.")
    l2: NonNegative = Field(default=0.0, description="The weight of ‖w‖²/2.")
    l1: NonNegative = Field(default=0.0, description="The weight of ‖w‖₁.")
    other_penalty: Text | None = Field(default=None, description="Any further term.")

    @property
    def penalized(self) -> bool:
        return bool(self.l2 or self.l1 or self.other_penalty)


class Oracle(Record):
    """What the optimizer may ask for."""

    examples: Size = Field(description="The rows of the training set.")
    gradient_evaluations: Size = Field(description="The most oracle calls of one run.")
    precision: Annotated[Precision, AnyCase] = Field(description="The coarsest arithmetic used.")


class Budget(Record):
    """The total budget, tuning included."""

    updates: Size = Field(description="The most updates of one run; for SVRG, epochs.")
    tuning_trials: Size = Field(description="The most runs tried; 1 if nothing is tuned.")
    wall_seconds: Positive | None = Field(default=None, description="For all runs together.")
    reported_run: Annotated[Literal["best-trial", "fresh"], AnyCase] = Field(
        default="best-trial", description="One of the trials, or a single new run after them."
    )


class Stopping(Record):
    """When the run ends, and which iterate becomes the model."""

    positional = "rule"

    rule: Annotated[StoppingEvent, AnyCase] = Field(
        kw_only=False, description="What ends the run, besides its budget of updates."
    )
    threshold: NonNegative | None = Field(default=None, description="Where the rule fires.")
    returns: Annotated[Literal["last", "best", "average", "random", "other"], AnyCase] = Field(
        default="last",
        description="best has the least training objective; average and random leave out the "
        "last iterate. A checkpoint chosen on validation rows is other.",
    )


class Update(Record):
    """The update as the code executes it."""

    method: Annotated[Method, AnyCase] = Field(description="A method of the catalog, or other.")
    learning_rate: Positive | None = Field(default=None, description="As given to the optimizer.")
    schedule: Text | None = Field(default=None, description="Any warm-up or decay of that rate.")
    momentum: NonNegative | Literal["t-sequence", "rational"] | None = Field(
        default=None, description="A constant β, or the rule of an accelerated method."
    )
    inner_steps: Size | None = Field(default=None, description="For SVRG: the steps of an epoch.")
    sampling: Annotated[Literal["full", "independent", "shuffled"], AnyCase] = Field(
        description="Every row in each update, draws with replacement, or shuffled passes."
    )
    batch_size: Size = Field(description="The examples in one backward pass.")
    loss_reduction: Reduction = Field(description="How a batch's losses are combined.")
    accumulation_steps: Size = Field(default=1, description="The batches in one update.")
    accumulation: Reduction | None = Field(
        default=None, description="How their gradients are combined."
    )
    penalty_applied: Annotated[PenaltyPlace, AnyCase] | None = Field(
        default=None,
        description="Added to each example's loss, to each batch's loss or to the final gradient; "
        "or applied to the weights, as decay or through a proximal map.",
    )
    weight_decay: NonNegative | None = Field(
        default=None, description="As given to the optimizer. No theorem is claimed with it."
    )
    gradient_scale: Positive = Field(default=1.0, description="Any other factor on the loss.")
    clip_norm: Positive | None = Field(default=None, description="Where gradients are clipped.")

    @property
    def examples(self) -> int:
        """The examples in one update."""
        return self.batch_size * self.accumulation_steps

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        method = self.method
        require(self.learning_rate or method in _SEARCHES, f"{method} needs its learning_rate")
        require(
            self.accumulation or self.accumulation_steps == 1,
            'say whether accumulation takes the "mean" or the "sum" of the batches',
        )
        if method in _CONSTANT_MOMENTUM:
            require(isinstance(self.momentum, float), f"{method} needs its momentum, a number")
        elif method in _MOMENTUM_SEQUENCE:
            require(
                isinstance(self.momentum, str),
                f'{method} needs the momentum "t-sequence" or "rational". '
                "For a constant, the method is nesterov-constant",
            )
        else:
            require(
                not self.momentum or method in ("adam", "adamw", "other"),
                f"{method} has no momentum. Name the method that ran, such as heavy-ball",
            )
        return self


class Problem(Record):
    """What is declared about the objective, under the catalog's names.

    The scale is that of the mean loss with its penalty. Whatever a proximal map applies counts in
    gap0 and R, but not in L or mu. M is the variance of the gradient of one example.
    """

    properties: Many[Annotated[Property, AnyCase]] = Field(
        default=(), max_length=10, description="What kind of function it is."
    )
    L: Positive | None = Field(default=None, description="The gradient's Lipschitz constant.")
    mu: NonNegative | None = Field(default=None, description="The modulus of strong convexity.")
    gap0: NonNegative | None = Field(default=None, description="A limit on the starting gap.")
    R: NonNegative | None = Field(default=None, description="From the start to a minimizer.")
    D: NonNegative | None = Field(
        default=None, description="The radius of the starting sublevel set."
    )
    G: NonNegative | None = Field(default=None, description="A limit on each gradient's norm.")
    M: NonNegative | None = Field(default=None, description="A limit on the gradient's variance.")
    xi: Positive | None = Field(
        default=None, description="The factor by which M shrinks each step."
    )
    m: Size | None = Field(default=None, description="The number of summands.")
    Lrow: Positive | None = Field(default=None, description="L for each summand.")
    c1: Positive | None = Field(default=None, description="Wolfe's sufficient-decrease constant.")
    c2: Positive | None = Field(default=None, description="Wolfe's curvature constant.")
    eta: Positive | None = Field(
        default=None, description="The least cosine of a search direction."
    )
    n: Size | None = Field(default=None, description="The number of coordinates.")
    b: Size | None = Field(default=None, description="The number of blocks.")
    s: Size | None = Field(default=None, description="The coordinates moved together.")
    Lmax: Positive | None = Field(default=None, description="L along any one coordinate.")
    Lblk: Positive | None = Field(default=None, description="L within any block.")
    Ls: Positive | None = Field(default=None, description="L within any s coordinates.")


class RunManifest(Versioned):
    """The plan of a training run, made before any of its results are seen."""

    model_config = ConfigDict(title="Run manifest")

    format: Annotated[Literal["bridgecontract-manifest/1"], AnyCase] = Field(
        default="bridgecontract-manifest/1", description="The version of this file format."
    )
    name: Text = Field(description="What to call the run.")
    target: Target = Field(description="The decision's loss, with the cost of each mistake.")
    loss: Name = Field(description='The loss that is minimized, such as "logistic".')
    model: ModelSetup = Field(description="Class, initialization and regularization.")
    oracle: Oracle = Field(description="Examples, gradient evaluations and precision.")
    budget: Budget = Field(description="The total budget.")
    stopping: Annotated[Stopping, short_for("rule")] = Field(description="The stopping rule.")
    update: Update = Field(description="The executed update.")
    problem: Problem = Field(default_factory=Problem, description="The declared constants.")
    strongest_conclusion: Annotated[Conclusion, AnyCase] = Field(
        description="The most that may be concluded: curves only, a small gradient, a gap from a "
        "stopping test, or a proven gap."
    )

    @property
    def digest(self) -> str:
        """What an outcome stores, so that a later edit of the manifest shows."""
        text = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()

    def permits(self, conclusion: Conclusion) -> bool:
        return CONCLUSIONS.index(conclusion) <= CONCLUSIONS.index(self.strongest_conclusion)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        update, rows = self.update, self.oracle.examples
        require(
            update.penalty_applied or not self.model.penalized,
            "update.penalty_applied: the model has a penalty, so say where it is applied",
        )
        require(
            update.sampling != "full" or update.examples == rows,
            f"update.sampling is full, but an update sees {update.examples} of {rows} examples. "
            "Correct batch_size, accumulation_steps or sampling",
        )
        return self


class Checkpoint(Record):
    """One iterate, measured on all training rows and on the scale of the mean loss."""

    step: Count = Field(description="The updates completed; 0 is the start.")
    objective: Number = Field(description="The mean loss plus the penalty.")
    gradient_norm: NonNegative | None = Field(
        default=None, description="For a proximal method, the length of the next step over α."
    )


class RunOutcome(Record):
    """What the reported run used and saw."""

    manifest: Digest = Field(description="The digest of the manifest that it followed.")
    updates: Count = Field(description="The updates completed; for SVRG, epochs.")
    examples_processed: Count = Field(description="Counting repeats.")
    oracle_calls: Count = Field(description="Gradient evaluations.")
    tuning_trials: Size = Field(description="The runs tried in all.")
    stopping_event: Annotated[StoppingEvent, AnyCase] = Field(description="What ended the run.")
    wall_seconds: NonNegative | None = Field(default=None, description="Of this run.")
    peak_memory_bytes: Count | None = Field(default=None, description="Of this run.")
    clipped_updates: Count | None = Field(default=None, description="How often clipping acted.")
    trace: Many[Checkpoint] = Field(
        default=(), max_length=MAX_CHECKPOINTS, description="Any of the iterates, in order."
    )

    @model_validator(mode="after")
    def _trace_is_in_order(self) -> Self:
        steps = [*(checkpoint.step for checkpoint in self.trace), self.updates + 1]
        require(
            all(earlier < later for earlier, later in pairwise(steps)),
            f"trace: steps must increase, and end at or before the {self.updates} updates",
        )
        return self
