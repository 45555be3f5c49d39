"""Oracle bounds for a model chosen by penalized sample risk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.bounds.arguments import require_finite, require_non_negative


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One member of the class. `deviation` bounds |sample risk − risk|, for all members at once.

    Attributes:
        name: What to call it.
        sample_risk: Its mean loss on the rows.
        penalty: What the selection adds to that.
        deviation: The bound on its gap between sample risk and population risk.
        risk: The population risk, where it is known.
    """

    name: str
    sample_risk: float
    penalty: float = 0.0
    deviation: float = 0.0
    risk: float | None = None

    def __post_init__(self) -> None:
        require_finite(sample_risk=self.sample_risk, risk=self.risk or 0.0)
        require_non_negative(penalty=self.penalty, deviation=self.deviation)

    @property
    def objective(self) -> float:
        return self.sample_risk + self.penalty


@dataclass(frozen=True, kw_only=True)
class OracleBound:
    """The oracle bound at one comparator, with its terms kept apart.

    Attributes:
        comparator: The name of the member that the model is compared with.
        comparator_risk: Its population risk or, where that is unknown, its sample risk plus its
            deviation.
        penalty: Its penalty.
        deviation: Its deviation.
        tolerance: How far the model's penalized objective may be above the least.
    """

    comparator: str
    comparator_risk: float
    penalty: float
    deviation: float
    tolerance: float

    @property
    def risk(self) -> float:
        """The bound on the returned model's risk."""
        return self.excess_over(0.0)

    @property
    def regret(self) -> float:
        """The bound on the returned model's risk minus the comparator's."""
        return pad_up(self.penalty + self.deviation + self.tolerance)

    def approximation(self, reference_risk: float) -> float:
        """The fourth term of the excess over a reference risk: what the comparator itself loses.

        Args:
            reference_risk: The risk to compare with.
        """
        require_finite(reference_risk=reference_risk)
        return pad_up(self.comparator_risk - reference_risk)

    def excess_over(self, reference_risk: float) -> float:
        """The bound on the returned model's risk minus a reference risk, such as the Bayes risk.

        Args:
            reference_risk: The risk to compare with.
        """
        return pad_up(self.approximation(reference_risk) + self.regret)


def oracle_risk(*, risk: float, penalty: float, deviation: float, tolerance: float) -> float:
    """Bound the returned model's risk through one comparator f: R(f) + pen(f) + b(f) + η.

    Args:
        risk: The comparator's population risk, R(f).
        penalty: Its penalty, pen(f).
        deviation: Its deviation, b(f).
        tolerance: How far the model's training objective may be above the least in its class.

    Claim: on the event that |Rₙ − R| ≤ b for all members, the risk is at most the result.
    Source: R(model) ≤ Rₙ(model) + pen(model) ≤ Rₙ(f) + pen(f) + η ≤ R(f) + b(f) + pen(f) + η.
    Checked: the comparator's penalty covers its deviation.
    Assumed: so does every other member's; the tolerance is on Rₙ + pen. `oracle_bound` checks both.
    """
    require_finite(risk=risk)
    require_non_negative(penalty=penalty, deviation=deviation, tolerance=tolerance)
    _require_covered("the comparator", penalty=penalty, deviation=deviation)
    return pad_up(risk + penalty + deviation + tolerance, scale=risk)


def oracle_bound(
    candidates: Sequence[Candidate],
    *,
    returned: str,
    tolerance: float,
    comparator: str | None = None,
) -> OracleBound:
    """The oracle bound over a table, at the named comparator or else at the one that bounds best.

    Args:
        candidates: Every member of the class.
        returned: The name of the chosen one.
        tolerance: How far the model's training objective may be above the least in its class.
        comparator: The name of the member to compare with.

    Claim: as `oracle_risk`. One event covers all members, so choosing the comparator is free.
    Source: as `oracle_risk`.
    Checked: the tolerance is met; every penalty covers its deviation; known risks lie within it.
    Assumed: the deviations hold for all members at once.

    Examples:
        >>> from bridgecontract.bounds import Candidate, oracle_bound
        >>> small = Candidate(name="small", sample_risk=0.1, deviation=0.02, penalty=0.02)
        >>> large = Candidate(name="large", sample_risk=0.2, deviation=0.15, penalty=0.15)
        >>> bound = oracle_bound([small, large], returned="large", tolerance=0.23)
        >>> bound.comparator, round(bound.risk, 2), round(bound.regret, 2)
        ('small', 0.39, 0.27)
    """
    tolerance = shown_tolerance(candidates, returned=returned, tolerance=tolerance)
    for member in candidates:
        _require_covered(repr(member.name), penalty=member.penalty, deviation=member.deviation)
        _require_consistent(member)
    rivals = candidates if comparator is None else [_named(candidates, comparator)]
    return min((_bound_at(rival, tolerance) for rival in rivals), key=lambda bound: bound.risk)


def shown_tolerance(candidates: Sequence[Candidate], *, returned: str, tolerance: float) -> float:
    """Check a claimed tolerance against a table of the whole class, and return it.

    A claim that is short by rounding alone is accepted, and raised to cover the difference.

    Args:
        candidates: Every member of the class.
        returned: The name of the chosen one.
        tolerance: How far the model's training objective may be above the least in its class.
    """
    require_non_negative(tolerance=tolerance)
    chosen = _named(candidates, returned)
    best = min(candidates, key=lambda member: member.objective)
    gap = chosen.objective - best.objective
    scale = max(abs(member.sample_risk) + member.penalty for member in (chosen, best))
    require(
        pad_down(gap, scale=scale) <= tolerance,
        f"the tolerance {tolerance} is not met: the objective of {returned!r} is {gap:.12g} above "
        f"that of {best.name!r}. Claim at least that much, or return a better candidate",
    )
    return max(tolerance, gap)


def _named(candidates: Sequence[Candidate], name: str) -> Candidate:
    by_name = {member.name: member for member in candidates}
    repeated = [key for key, uses in Counter(m.name for m in candidates).items() if uses > 1]
    require(not repeated, f"candidates need distinct names, but {repeated[:3]} repeat")
    require(name in by_name, f"{name!r} is not among the candidates. Add it to the table")
    return by_name[name]


def _require_covered(who: str, *, penalty: float, deviation: float) -> None:
    require(
        penalty >= deviation,
        f"the penalty of {who} ({penalty}) does not cover its deviation ({deviation}). "
        "Select again with a penalty at least as large as the deviation for every member",
    )


def _require_consistent(member: Candidate) -> None:
    if member.risk is not None:
        require(
            pad_down(abs(member.risk - member.sample_risk), scale=member.risk) <= member.deviation,
            f"the risk of {member.name!r} ({member.risk}) is further from its sample risk "
            f"({member.sample_risk}) than its deviation ({member.deviation}). Raise the deviation",
        )


def _bound_at(member: Candidate, tolerance: float) -> OracleBound:
    ceiling = pad_up(member.sample_risk + member.deviation)
    return OracleBound(
        comparator=member.name,
        comparator_risk=ceiling if member.risk is None else member.risk,
        penalty=member.penalty,
        deviation=member.deviation,
        tolerance=tolerance,
    )
