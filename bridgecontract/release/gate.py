"""The release gate: one mechanism behind `bridgecontract check` and the assertion for tests."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from bridgecontract.base.errors import InputError
from bridgecontract.base.files import FilePath
from bridgecontract.base.record import fold
from bridgecontract.contract import Contract, Moment, load
from bridgecontract.evaluation.result import Verdict
from bridgecontract.reports.checked import Checked, Requirement
from bridgecontract.reports.text import render_text

if TYPE_CHECKING:
    from bridgecontract.records.policy import Policy
    from bridgecontract.release.ledger import Ledger


class Gate:
    """A least verdict, a policy and a ledger, each read once for any number of contracts.

    Of `require` and the policy's verdict the stricter counts. With neither, it is Certified.
    A contract passes only against a limit, its own or the policy's, unless `require` is given.

    Args:
        policy: A policy, or its TOML file.
        ledger: A ledger, or its file. A contract must be recorded in it and within budget, and
            neither revoked nor under an alarm. Every entry counts, whatever the time of the check.
        require: The least verdict: "certified", "reference-bounded" or "open".
    """

    def __init__(
        self,
        *,
        policy: "Policy | FilePath | None" = None,
        ledger: "Ledger | FilePath | None" = None,
        require: Verdict | str | None = None,
    ) -> None:
        verdicts = [] if require is None else [_verdict(require)]
        self._policy, self._history = None, None
        if policy is not None:
            from bridgecontract.release.policy import policy_of

            self._policy = policy_of(policy)
            verdicts.append(Verdict(self._policy.verdict))
        if ledger is not None:
            from bridgecontract.release.ledger import history_of

            self._history = history_of(ledger)
        demanded = self._policy.claims if self._policy else ()
        self._limits = tuple(claim for claim in demanded if claim.limit is not None)
        self._needs_limit = require is None
        self._required = max(verdicts, key=lambda each: each.strength, default=Verdict.CERTIFIED)

    def check(
        self,
        contract: Contract | FilePath,
        *,
        at: Moment | None = None,
        model_file: FilePath | None = None,
        comparator_file: FilePath | None = None,
        fired: Iterable[str] = (),
    ) -> Checked:
        """Evaluate a contract or its file at a time, now by default, and apply the gate.

        Args:
            contract: A contract, or its file.
            at: The time to evaluate at. Now by default.
            model_file: The model's file or folder. Any but the certified one expires the contract.
            comparator_file: The same for the comparator.
            fired: The triggers that have fired, such as "data-changed".

        Examples:
            >>> import bridgecontract as bc
            >>> labels, flags = [0] * 50 + [1] * 50, [0] * 55 + [1] * 45
            >>> contract = bc.certify_predictions(labels, flags, shift=bc.NoShift(), owner="risk")
            >>> bc.Gate(policy=bc.Policy(claims=["risk <= 0.11"])).check(contract).passed
            True
        """
        source = None
        if not isinstance(contract, Contract):
            contract, source = load(contract), str(contract)
        evaluation = contract.evaluate(
            at,
            model_file=model_file,
            comparator_file=comparator_file,
            fired=fired,
            ledger=self._history,
        )
        requirements: list[Requirement] = []
        findings = None
        if self._history is not None:
            from bridgecontract.release.ledger import Findings

            findings = Findings(self._history, contract)
            requirements += findings.requirements()
        if self._policy is not None:
            from bridgecontract.release.policy import deadline_of, requirements_of

            requirements += requirements_of(self._policy, evaluation, findings)
            evaluation = replace(evaluation, deadline=deadline_of(self._policy, contract, findings))
        return Checked(
            evaluation,
            self._required,
            tuple(requirements),
            source,
            policy_limits=self._limits,
            needs_limit=self._needs_limit,
            sign_offs=tuple(findings.signed_by.items()) if findings else (),
        )


def assert_passes(
    contract: Contract | FilePath,
    *,
    policy: "Policy | FilePath | None" = None,
    ledger: "Ledger | FilePath | None" = None,
    require: Verdict | str | None = None,
    at: Moment | None = None,
    model_file: FilePath | None = None,
    comparator_file: FilePath | None = None,
) -> Checked:
    """`bridgecontract check` as an assertion. It fails with the report that the command prints.

    Args:
        contract: A contract, or its file.
        policy: A policy, or its TOML file.
        ledger: A ledger, or its file.
        require: The least verdict: "certified", "reference-bounded" or "open".
        at: The time to evaluate at. Now by default.
        model_file: The model's file or folder. Any but the certified one expires the contract.
        comparator_file: The same for the comparator.

    Examples:
        >>> import bridgecontract as bc
        >>> contract = bc.certify_losses([0] * 95 + [1] * 5, shift=bc.NoShift(), limit=0.11)
        >>> bc.assert_passes(contract).passed
        True
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    gate = Gate(policy=policy, ledger=ledger, require=require)
    checked = gate.check(contract, at=at, model_file=model_file, comparator_file=comparator_file)
    if not checked.passed:
        raise AssertionError(render_text(checked))
    return checked


def _verdict(name: str) -> Verdict:
    try:
        return Verdict(fold(name))
    except ValueError:
        choices = [verdict.value for verdict in Verdict]
        raise InputError(f"require is one of {choices}, got {name!r:.60}") from None
