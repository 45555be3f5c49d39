"""A monitor's saved state."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import (
    AnyCase,
    Count,
    Delta,
    Digest,
    Interval,
    Many,
    Number,
    Positive,
    Size,
)
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision
from bridgecontract.records.settings import Settings
from bridgecontract.records.versioned import Versioned

REMEMBERED_FILES = 400
COLUMNS = (
    *("label", "score", "loss", "metric", "comparator", "baseline"),
    *("groups", "clusters", "counts", "sample_weight", "amounts", "ids"),
)
"""The keywords whose columns a claim's value can rest on. Others only tighten its bound."""


class MonitorState(Versioned):
    """All that a monitor needs to go on. Its size has a limit, however many rows it sees."""

    model_config = ConfigDict(title="Monitor")

    format: Annotated[Literal["bridgecontract-monitor/1"], AnyCase] = Field(
        description="The version of this file format, which also fixes the bets."
    )
    contract: Digest = Field(description="The digest of the contract that is watched.")
    claim: Claim = Field(description="The claim that is watched.")
    bound: Number = Field(description="Its certified bound, or its limit.")
    watches: Literal["limit"] | None = Field(default=None, description="If absent, the bound.")
    value_range: Interval = Field(description="The least and greatest value on one row.")
    weight_cap: Positive | None = Field(default=None, description="The limit on a weight.")
    delta: Delta = Field(description="The chance of ever raising a false alarm.")
    rows: Count = Field(default=0, description="The rows seen.")
    log_capitals: Many[float] = Field(
        default=(), max_length=32, description="The logarithm of the capital on each stake."
    )
    alarm_after: Size | None = Field(default=None, description="The rows seen at the alarm.")
    decision: Decision | None = Field(default=None, description="The contract's, to score rows.")
    settings: Settings | None = Field(default=None, description="How the contract read its rows.")
    files: Many[Annotated[str, Field(max_length=64)]] | None = Field(
        default=None,
        max_length=REMEMBERED_FILES,
        description="The start of the digest of each of the last files that were read.",
    )

    @model_validator(mode="after")
    def _has_its_bets(self) -> Self:
        require(
            len(self.log_capitals) == (32 if self.rows else 0),
            "log_capitals needs 32 numbers once rows were seen, and none before. Restore the file",
        )
        return self
