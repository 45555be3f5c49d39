"""The contract as it is stored."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.record import AnyCase, Digest, Many, Text, Time, short_for
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision, Subject
from bridgecontract.records.evidence.shift import LabelShift, MeasuredShift, Mixture, Shift, kind_of
from bridgecontract.records.settings import Settings
from bridgecontract.records.spans import Measurement, ShiftSpan, Span, Spans
from bridgecontract.records.versioned import Versioned

MAX_CLAIMS = 25_000
MAX_MEASUREMENTS = 100
MAX_BOUNDS = 500_000

Testing = Literal["together", "all-must-pass"]


class ContractRecord(Versioned):
    """Claims about a model's decision, and the evidence for them."""

    model_config = ConfigDict(title="Contract", populate_by_name=True)

    editor_schema: Text | None = Field(
        default=None,
        validation_alias="$schema",
        serialization_alias="$schema",
        description="Where an editor finds the schema. It is never opened.",
    )
    format: Annotated[Literal["bridgecontract/1"], AnyCase] = Field(
        default="bridgecontract/1", description="The version of this file format."
    )
    subject: Annotated[Subject, short_for("name")] = Field(description="The model.")
    comparator_digest: Digest | None = Field(
        default=None, description="The SHA-256 of the file of the model that it is compared with."
    )
    issued: Time | None = Field(default=None, description="When the contract was made.")
    written_by: Text | None = Field(
        default=None, description="The release that wrote it, as bridgecontract 0.2.0."
    )
    decision: Decision = Field(description="The loss, the action rule and the populations.")
    claims: Many[Annotated[Claim, short_for("metric")]] = Field(
        max_length=MAX_CLAIMS, description="What is to be bounded. The first is the headline."
    )
    testing: Annotated[Testing, AnyCase] = Field(
        default="together",
        description="together: all bounds hold at once. all-must-pass: only a pass is proved.",
    )
    spans: Spans = Field(default_factory=Spans, description="The five spans.")
    measurements: Many[Measurement] = Field(
        default=(), max_length=MAX_MEASUREMENTS, description="Held-out evidence."
    )
    settings: Settings | None = Field(default=None, description="How the rows were read.")

    @model_validator(mode="after")
    def _claims_fit_the_decision(self) -> Self:
        require(self.claims, 'claims: a contract needs at least one, such as {"metric": "risk"}')
        for index, claim in enumerate(self.claims):
            lack = claim.topic.metric.unfit_for(self.decision)
            require(lack is None, f'claims[{index}]: "{claim.metric}" {lack}')
        return self

    @model_validator(mode="after")
    def _is_within_reach(self) -> Self:
        """Each part is limited on its own, but the work is their product."""
        groups = sum(len(claim.groups) or 1 for claim in self.claims)
        by_class = self.spans.shift is not None and isinstance(
            kind_of(self.spans.shift.evidence), LabelShift
        )
        classes = len(self.decision.class_names) if by_class else 1
        bounds = groups * classes * len(self.measurements)
        require(
            bounds <= MAX_BOUNDS,
            f"claims: their groups, times the measurements and the classes of a label shift, need "
            f"{bounds:,} bounds. The limit is {MAX_BOUNDS:,}. Split them over several contracts",
        )
        return self

    def with_shift(self, shift: Shift) -> Self:
        """A copy that declares another shift, with the owner and the expiry time of the old one.

        With none before, those are taken from the first of the other evidence.

        Args:
            shift: How deployment may differ.
        """
        require(
            shift.has_size if isinstance(shift, Mixture) else not isinstance(shift, MeasuredShift),
            "with_shift declares a shift together with its size. To have it measured, certify "
            "again with deployment_scores= or deployment_groups=",
        )
        like = self.spans.shift or next(iter(self.evidence_by_place().values()), None)
        if like is None:
            raise InputError("the contract has no evidence to shift. Measure something first")
        span = ShiftSpan.declaring(shift, self.decision.deployment, like.expiry.at, like.owner)
        return self.replace(spans=self.spans.replace(shift=span))

    def evidence_by_place(self) -> dict[str, Span]:
        """Every span and measurement that is present, under its path in the file."""
        spans = {f"spans.{name}": span for name, span in self.spans if span is not None}
        return spans | {f"measurements[{i}]": each for i, each in enumerate(self.measurements)}
