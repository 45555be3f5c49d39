"""Optimization evidence where no duality gap exists: a convergence theorem, or a stopping test."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Count, Many, Name, Number, Record, Text
from bridgecontract.records.evidence.base import Evidence
from bridgecontract.records.manifest import RunManifest, RunOutcome

MAX_REFERENCE_RUNS = 1000

RAN_AS_PLANNED = "The manifest was fixed before the run, and the code did what it says."
PROBLEM_AS_DECLARED = "The objective has the properties and constants that the manifest declares."
REACHED_THE_OPTIMUM = "The best of the reference runs reached the optimum of the objective."
WITHIN_THE_CLASS = "The model lies in the declared class, and training could reach any member."


class Convergence(Evidence):
    """A result of the catalog, checked on the effective step of the run that a manifest describes.

    An objective gap fills the span. A squared gradient norm or distance becomes one only through
    the manifest's curvature; under the quantity "stationarity" or "distance" it joins nothing.
    A penalized gap becomes a plain one only for an l2 penalty and a linear class.
    """

    rule: Literal["convergence/1"] = "convergence/1"
    entry: Name = Field(description='The id of the result, such as "gd-convex".')
    manifest: RunManifest = Field(description="The plan of the run, with the problem's constants.")
    outcome: RunOutcome = Field(description="What the run used and saw.")

    assumes = (
        RAN_AS_PLANNED,
        PROBLEM_AS_DECLARED,
        WITHIN_THE_CLASS,
        "Rounding cost the run no more than its precision times the starting gap.",
    )
    checks = (
        "The theorem's clauses hold for the effective step.",
        "The run kept to its budget, and any recorded trace agrees with the theorems.",
        "The manifest permits the conclusion.",
    )

    @property
    def summary(self) -> str:
        return f"{self.entry} after {self.outcome.updates:,} updates"


class ReferenceRun(Record):
    """A longer or restarted run on the same objective."""

    seed: Count = Field(description="The seed that repeats it.")
    updates: Count = Field(description="The updates that it completed.")
    objective: Number = Field(description="The least training objective that it reached.")


class StoppingTest(Evidence):
    """The model's height above the best of several longer or restarted runs.

    It proves nothing, since all of them may have missed the optimum, and is shown as stated.
    """

    rule: Literal["stopping-test/1"] = "stopping-test/1"
    objective: Number = Field(description="The model's training objective, in the span's unit.")
    penalized: bool = Field(description="Whether the objectives include a penalty.")
    seed: Count = Field(description="The seed of the model's own run.")
    updates: Count = Field(description="The updates of the model's own run.")
    references: Many[ReferenceRun] = Field(
        min_length=2, max_length=MAX_REFERENCE_RUNS, description="The runs to compare with."
    )
    source: Text = Field(description="The code or command that repeats the runs.")
    manifest: RunManifest | None = Field(default=None, description="The plan of the model's run.")

    assumes = (REACHED_THE_OPTIMUM, WITHIN_THE_CLASS)
    checks = ("The model is no better than the best reference run.",)

    @model_validator(mode="after")
    def _references_are_new_runs(self) -> Self:
        runs = {(run.seed, run.updates) for run in self.references}
        require(len(runs) == len(self.references), "references: a run is listed twice. Remove one")
        require(
            all(seed != self.seed or updates > self.updates for seed, updates in runs),
            "references: each needs another seed than the model's run, or more updates",
        )
        return self

    @property
    def summary(self) -> str:
        return f"stated from a stopping test against {len(self.references):,} runs"

    @property
    def stated_source(self) -> str:
        return self.source
