"""Testing a declared shift against unlabeled deployment scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.progress import working
from bridgecontract.bounds.shift.refutation import ShiftRefutation, refute_ball, refute_mixture
from bridgecontract.heldout.classes import classes_of
from bridgecontract.heldout.columns import Categories, categories_of
from bridgecontract.heldout.readers.arrays import as_array, require_aligned
from bridgecontract.metrics.targets import CostMatrix, ErrorRate
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.evidence.shift import (
    LabelShift,
    MeasuredShift,
    Mixture,
    PopulationSet,
    SubgroupMix,
)
from bridgecontract.records.fields import Trigger
from bridgecontract.rules.measured_shift import measured_mixture
from bridgecontract.rules.populations import ball_of, shares_of


@dataclass(frozen=True)
class Refutation(ShiftRefutation):
    """The finding on one declared shift.

    Attributes:
        refuted: Whether the scores contradict it. False does not mean that it holds.
        least_radius: A lower confidence bound on the shift's radius. For no shift or a mix, it is
            the total variation from the declared populations.
        confidence: That of the test.
        reference_rows: How many reference rows it saw.
        deployment_rows: How many deployment rows.
        shift: What was tested.
    """

    shift: PopulationSet

    @property
    def fired(self) -> tuple[Trigger, ...]:
        """For `Contract.evaluate(fired=...)`."""
        return ("population-changed",) if self.refuted else ()

    def __str__(self) -> str:
        declared = f"The declared shift ({self.shift.summary})"
        if self.refuted:
            return (
                f"{declared} is refuted with {self.confidence * 100:.10g}% confidence. "
                "Certify again, on deployment rows or under a wider shift."
            )
        return f"{declared} is not refuted. Scores alone can never show that it holds."


@working("Testing the shift")
def refute_shift(
    declared: ContractRecord | PopulationSet,
    reference_scores: Any,
    deployment_scores: Any,
    *,
    labels: Any = None,
    groups: Any = None,
    positive: object = None,
    confidence: float = 0.95,
) -> Refutation:
    """Test a declared shift on one model's scores for reference and deployment rows.

    The rows must be independent and new to the model.

    Args:
        declared: A shift, or a contract that declares one.
        reference_scores: The scores on the reference rows. Boolean decisions in their place give a
            sharper test of the flagged share alone.
        deployment_scores: The same on rows from deployment.
        labels: Those of the reference rows, for a label shift.
        groups: Those of the reference rows, for a subgroup mix.
        positive: The positive label, if it is not a usual one.
        confidence: The chance that a shift which holds is not refuted.

    Examples:
        >>> import bridgecontract as bc
        >>> before, after = [0.1] * 900 + [0.9] * 100, [0.1] * 600 + [0.9] * 400
        >>> bc.refute_shift(bc.TotalVariation(0.05), before, after).refuted
        True
    """
    shift, decision = _declared(declared)
    require_aligned({"reference_scores": reference_scores, "labels": labels, "groups": groups})
    reference = as_array(reference_scores, "reference_scores")
    deployment = as_array(deployment_scores, "deployment_scores")
    if isinstance(shift, LabelShift):
        require(labels is not None, "a label shift needs the reference rows' labels=")
        column = categories_of(as_array(labels, "labels"), "labels")
        decision = _with_classes(decision, shift, column, positive)
        shares = shares_of(shift, decision) if shift.has_size else _any(decision.class_names)
        strata = column.coded_by(tuple(shares), "labels", "Give every class a share")
    elif isinstance(shift, SubgroupMix):
        require(groups is not None, "a subgroup mix needs the reference rows' groups=")
        named = shift.shares or ()
        column = categories_of(as_array(groups, "groups"), "groups", named, spell_booleans=True)
        shares = shift.shares or _any(column.names)
        strata = column.coded_by(tuple(shares), "groups", "Give every group a share")
    else:
        require(
            not isinstance(shift, Mixture | MeasuredShift),
            "this shift is tested as it is measured. Call renew with new deployment_scores=",
        )
        found = refute_ball(reference, deployment, ball_of(shift), confidence=confidence)
        return Refutation(**asdict(found), shift=shift)
    by_code = dict(enumerate(shares.values()))
    found = refute_mixture(
        reference, deployment, strata=strata, shares=by_code, confidence=confidence
    )
    return Refutation(**asdict(found), shift=shift)


def _any(names: Sequence[str]) -> Mapping[str, tuple[float, float]]:
    return dict.fromkeys(names, (0.0, 1.0))


def _declared(declared: object) -> tuple[PopulationSet, Decision | None]:
    shift, decision = declared, None
    if isinstance(declared, ContractRecord):
        span, decision = declared.spans.shift, declared.decision
        shift = measured_mixture(declared) or (span and span.evidence)
        require(
            not decision.sampling_unit.startswith("cluster"),
            "this contract counts clusters, whose rows are not independent. "
            "Pass contract.spans.shift.evidence, with one score for each cluster",
        )
    if not isinstance(shift, PopulationSet):
        raise InputError(
            "there is no declared shift to test. Pass one, such as TotalVariation(0.05), "
            "or a contract that was certified with shift="
        )
    return shift, decision


def _with_classes(
    decision: Decision | None, shift: LabelShift, labels: Categories, positive: object
) -> Decision:
    """The contract's decision if it names its classes, and otherwise one that does."""
    if decision and (decision.classes or isinstance(decision.target, CostMatrix)):
        return decision
    named = list(shift.shares) if shift.shares else None
    classes = classes_of(labels.values, listed=named, positive=positive)
    if shift.positive_rate is not None:
        classes.require_positive()
    return Decision(target=ErrorRate(), classes=classes.names)
