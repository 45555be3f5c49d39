"""What every report is rendered from: one evaluation, and the gate that it was held to."""

from dataclasses import dataclass
from datetime import datetime

from bridgecontract.evaluation.result import Evaluation, Verdict
from bridgecontract.records.claims import Claim


@dataclass(frozen=True)
class Requirement:
    """One demand of a policy or a ledger, beyond the contract's own limits."""

    name: str
    met: bool
    detail: str


@dataclass(frozen=True)
class Checked:
    """An evaluation at a gate.

    Attributes:
        evaluation: The contract's result.
        required: The least verdict that passes.
        requirements: Each demand of the policy and the ledger, as `name`, `met` and `detail`.
        source: The file that the contract came from.
        policy_limits: The claims on which a policy sets a limit.
        needs_limit: False where the gate was asked for a verdict.
        sign_offs: Who approved the contract in the ledger, and when.
    """

    evaluation: Evaluation
    required: Verdict = Verdict.CERTIFIED
    requirements: tuple[Requirement, ...] = ()
    source: str | None = None
    policy_limits: tuple[Claim, ...] = ()
    needs_limit: bool = True
    sign_offs: tuple[tuple[str, datetime], ...] = ()

    @property
    def lacks_limit(self) -> bool:
        """Whether it fails because neither the contract nor the policy sets a limit."""
        return self.needs_limit and not (self.evaluation.has_limit or self.policy_limits)

    @property
    def meets_demands(self) -> bool:
        """Whether all that is asked is met, however little that is."""
        return self.evaluation.meets(self.required) and all(r.met for r in self.requirements)

    @property
    def passed(self) -> bool:
        """The gate's answer."""
        return self.meets_demands and not self.lacks_limit


@dataclass(frozen=True)
class Unreadable:
    """A file or a folder that was to be checked, and could not be."""

    source: str
    error: str
