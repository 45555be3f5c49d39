"""The entries of a release ledger, one to a line."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Count, Delta, Many, Record, Share, Size, Text, Time
from bridgecontract.records.decision import Subject
from bridgecontract.records.evidence.held_out import Rows
from bridgecontract.records.evidence.shift import Shift
from bridgecontract.records.fields import Trigger

FORMAT = "bridgecontract-ledger/1"
MAX_SETS = 200
MAX_BOUNDS = 100

Hash = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]


class Identity(Record):
    """Which contract an event is about. No digest depends on how the file is laid out."""

    subject: Subject = Field(description="The model.")
    digest: Hash = Field(description="Of the whole contract.")
    evidence: Hash = Field(
        description="Of the model and all its evidence, without dates, owners, limits or deltas."
    )


class Outcome(Record):
    """What an evaluation found."""

    verdict: Literal["certified", "reference-bounded", "open"] = Field(description="The verdict.")
    passed: bool = Field(description="Whether the limits, and any gate, were met.")
    bound: float | None = Field(default=None, description="The headline claim's.")
    confidence: Share | None = Field(default=None, description="That of the whole contract.")
    expires: Time | None = Field(default=None, description="The first expiry of its evidence.")


class Trial(Record):
    """One model tried on held-out rows."""

    digest: Hash = Field(description="As the contract's evidence, but without the declared shift.")
    delta: Share = Field(description="The failure probability that it spends.")
    sets: Many[Rows] = Field(max_length=MAX_SETS, description="The held-out sets that it used.")
    version: Literal[2] | None = Field(
        default=None,
        description="2: sets are the same unless shown to differ. Without it, only if they share a "
        "name or digest, and the fields below are absent.",
    )
    measured: Hash | None = Field(default=None, description="Of its results, without the rows.")
    series: Hash | None = Field(
        default=None, description="Trials that share it are one use: their bounds hold at any size."
    )
    units: Count | None = Field(default=None, description="In a series: how many were sampled.")
    shift: Annotated[Shift, Field(discriminator="rule")] | None = Field(
        default=None, description="The declared set of deployment populations."
    )
    bounds: Mapping[str, float] | None = Field(
        default=None,
        max_length=MAX_BOUNDS,
        description="Those on deployment, by claim. Lower bounds are negated, so less is tighter.",
    )

    @model_validator(mode="after")
    def _names_its_sets(self) -> Self:
        named = all(rows.name or rows.ids_digest or rows.digest for rows in self.sets)
        require(named, "a held-out set needs a name or a digest")
        return self


class Added(Record):
    """A contract, with what its own evidence showed when it was added."""

    kind: Literal["contract"] = "contract"
    contract: Identity = Field(description="The contract.")
    issued: Time | None = Field(default=None, description="Its issue time.")
    outcome: Outcome = Field(description="Its evaluation, with no policy and no ledger.")
    trial: Trial = Field(description="What it spends of the budgets.")


class Evaluated(Record):
    """The outcome of a gate."""

    kind: Literal["evaluation"] = "evaluation"
    contract: Identity = Field(description="The contract.")
    outcome: Outcome = Field(description="Its evaluation at the gate.")
    unmet: Many[Text] = Field(default=(), max_length=100, description="The requirements missed.")


class SignedOff(Record):
    """An approval of one exact contract."""

    kind: Literal["sign-off"] = "sign-off"
    contract: Identity = Field(description="The contract.")
    by: Text = Field(description="Who approves.")
    note: Text | None = Field(default=None, description="Any remark.")


class Revoked(Record):
    """The end of a contract, and of every other that has the same model and rows."""

    kind: Literal["revocation"] = "revocation"
    contract: Identity = Field(description="The contract.")
    by: Text = Field(description="Who revokes.")
    reason: Text = Field(description="Why.")
    trial: Trial | None = Field(default=None, description="The contract's model, rows and bounds.")


class Alarmed(Record):
    """A trigger that fired for a contract, and for every other that it casts doubt on."""

    kind: Literal["alarm"] = "alarm"
    contract: Identity = Field(description="The contract.")
    trigger: Trigger = Field(description="What fired.")
    reason: Text | None = Field(default=None, description="What was seen.")
    trial: Trial | None = Field(default=None, description="The contract's model, rows and bounds.")


class Budgeted(Record):
    """How much a held-out set may be used. It replaces any earlier budget."""

    kind: Literal["budget"] = "budget"
    held_out: Text = Field(description="The set's declared name, or a digest of its ids or rows.")
    uses: Size = Field(description="How many models may be tried on it.")
    confidence: Delta = Field(description="The chance that the bounds of all those uses hold.")
    fresh: Literal[True] | None = Field(
        default=None, description="Declares that its rows are in no set that was used before."
    )


class Repaired(Record):
    """The end of a chain that was rebuilt from a damaged file."""

    kind: Literal["repair"] = "repair"
    by: Text = Field(description="Who repairs.")
    kept_as: Text = Field(description="The name of the copy of the damaged file.")
    losses: Count = Field(description="How many places may have held an entry that is gone.")


Event = Added | Evaluated | SignedOff | Revoked | Alarmed | Budgeted | Repaired


class Entry(Record):
    """One line of a ledger."""

    model_config = ConfigDict(title="Ledger entry")

    format: Literal["bridgecontract-ledger/1"] = Field(description="The version of this format.")
    number: Size = Field(description="Its position, from 1.")
    time: Time = Field(description="The writer's clock.")
    event: Event = Field(discriminator="kind", description="What happened.")
    previous: Hash | None = Field(default=None, description="The hash of the entry before it.")
    hash: Hash = Field(description='The SHA-256 of the bytes of the line before `, "hash"`.')
