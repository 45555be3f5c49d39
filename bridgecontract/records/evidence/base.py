"""What all evidence shares, and the two kinds that fit any span."""

from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from bridgecontract.base.record import Number, Record, Text

INDEPENDENT_ROWS = "The sampled units are independent draws from the population in scope."


class Evidence(Record):
    """The inputs from which a rule computes its bound at every evaluation."""

    model_config = ConfigDict(
        json_schema_extra=lambda schema: schema.setdefault("required", []).append("rule")
    )

    rule: str
    result: Number | None = Field(
        default=None,
        description="The bound, for readers. It is never used; if too low it withdraws the span.",
    )

    assumes: ClassVar[tuple[str, ...]] = ()
    """Clauses that the rule cannot check. The span's owner answers for them."""
    checks: ClassVar[tuple[str, ...]] = ()
    """Clauses that every evaluation checks."""

    def assumed(self) -> tuple[str, ...]:
        """Override where the clauses depend on the inputs."""
        return self.assumes

    @property
    def summary(self) -> str:
        """A phrase for reports, such as "held-out mean of 2,000 rows"."""
        return self.rule.partition("/")[0].replace("-", " ")

    @property
    def stated_source(self) -> str | None:
        """Where the bound was taken from, if the library did not prove it."""
        return None


class Unknown(Evidence):
    """No evidence yet. It breaks the bridge and never counts as zero."""

    positional = "next_measurement"

    rule: Literal["unknown"] = "unknown"
    next_measurement: Text | None = Field(
        default=None, kw_only=False, description="What would fill the span."
    )


class Stated(Evidence):
    """A number taken from elsewhere."""

    positional = "value"

    rule: Literal["stated/1"] = "stated/1"
    value: Number = Field(kw_only=False, description="An upper bound on the span's quantity.")
    source: Text = Field(description="Where a reviewer can find it.")

    @property
    def summary(self) -> str:
        return f"stated as {self.value!r}"

    @property
    def stated_source(self) -> str:
        return self.source
