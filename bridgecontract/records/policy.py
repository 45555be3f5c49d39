"""The policy as it is stored: what a contract must show, kept apart from the contract."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    AnyCase,
    Label,
    Many,
    Positive,
    Record,
    Text,
    Time,
    tagged_by,
)
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import Target
from bridgecontract.records.classes import ModelClass
from bridgecontract.records.contract import Testing
from bridgecontract.records.decision import Action
from bridgecontract.records.evidence.shift import Shift
from bridgecontract.records.short_forms import ShortClaim
from bridgecontract.records.versioned import Versioned

MAX_LISTED = 1000


class AssumptionRules(Record):
    """Which clauses the claims may take on trust. A final * stands for any ending."""

    accept: Many[Text] = Field(
        default=(),
        max_length=MAX_LISTED,
        description="Clauses besides the standard ones of held-out rows and declared shift.",
    )
    refuse: Many[Text] = Field(
        default=(), max_length=MAX_LISTED, description="Clauses refused, even if standard."
    )
    require: Many[Text] = Field(
        default=(), max_length=MAX_LISTED, description="Clauses that the evidence must list."
    )


class Policy(Versioned):
    """What a contract must show before its model is released.

    A required claim in expectation needs `in_expectation`. Each required group must be covered by a
    claim of its own, or by a `worst_of` that names it. A limit that no model could break is never
    met. A limit on `score` takes it to lie from 0 to 1, unless `target` says otherwise; a `target`
    with the score's `name` refuses any other score.

    Any ball covers a required "no-shift/1", and rows drawn from deployment cover only that. A
    stated shift term covers nothing, and `covariate_only` is accepted only if the policy's shift
    has it too. Marking an assumption "checked" in a contract does not exempt it.
    """

    format: Annotated[Literal["bridgecontract-policy/1"], AnyCase] = Field(
        default="bridgecontract-policy/1", description="The version of this file format."
    )
    verdict: Annotated[Literal["certified", "reference-bounded", "open"], AnyCase] = Field(
        default="certified", description="The least verdict."
    )
    confidence: float = Field(default=0.95, gt=0, le=1, description="The least confidence.")
    testing: Annotated[Testing, AnyCase] = Field(
        default="together", description="all-must-pass accepts contracts of either kind."
    )
    claims: Many[ShortClaim] = Field(
        default=(),
        max_length=MAX_LISTED,
        description="Claims that must be bounded. These limits are compared with the bounds.",
    )

    model: Label | None = Field(default=None, description="The model's name.")
    target: Target | None = Field(
        default=None,
        description="The loss. If absent, the error rate wherever risk or regret is required.",
    )
    positive: Label | None = Field(default=None, description="The class that is flagged.")
    action: Action | None = Field(default=None, description="How an output is acted on.")
    model_class: ModelClass | None = Field(
        default=None, description="The class. Needed for a claim against best-in-class."
    )
    reference: Text | None = Field(default=None, description="The population of the evidence.")
    deployment: Text | None = Field(default=None, description="The population to be served.")
    sampling_unit: Text | None = Field(default=None, description="What is drawn independently.")
    shift: Annotated[Shift, Field(discriminator="rule"), tagged_by("rule")] | None = Field(
        default=None, description="The declared shift must hold all of these populations."
    )

    max_age_days: Positive = Field(default=365, description="The greatest age of a contract.")
    issued_after: Time | None = Field(default=None, description="The earliest issue time.")
    owners: Many[Text] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_LISTED,
        description='Who may answer for the evidence. If absent, anyone but "unassigned".',
    )
    sign_offs: Many[Text] = Field(
        default=(), max_length=MAX_LISTED, description="Who must have signed off in the ledger."
    )
    held_out: Many[Text] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_LISTED,
        description="The held-out sets, by declared name or digest of ids, that may be used.",
    )
    stated_sources: Many[Text] = Field(
        default=(),
        max_length=MAX_LISTED,
        description="Acceptable sources of stated evidence. A final * stands for any ending.",
    )
    assumptions: AssumptionRules = Field(
        default_factory=AssumptionRules, description="Which clauses may be taken on trust."
    )

    @model_validator(mode="after")
    def _pins_the_class_that_it_compares_with(self) -> Self:
        require(
            self.model_class or all(claim.comparator != BEST_IN_CLASS for claim in self.claims),
            "a claim against best-in-class is met by any small enough class. Add model_class",
        )
        return self
