"""From a call's keywords to a contract's settings, and from a contract back to those keywords.

Every keyword is kept unless it is listed here, so a new one needs no code.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_jsonable_python

from bridgecontract.base.errors import InputError
from bridgecontract.evaluation.evaluator import evaluate
from bridgecontract.evaluation.standing import Circumstances
from bridgecontract.heldout.headline import claims_of
from bridgecontract.metrics.targets import CostMatrix, Score
from bridgecontract.records.claims import Claim
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision, Threshold
from bridgecontract.records.evidence.held_out import DISJOINT_IDS, HeldOutMean
from bridgecontract.records.evidence.shift import Mixture, PopulationSet, kind_of
from bridgecontract.records.fields import UNASSIGNED
from bridgecontract.records.keywords import TableOptions
from bridgecontract.records.settings import Settings
from bridgecontract.records.signatures import keywords_of

KEYWORDS = keywords_of(TableOptions)
CLAIMING = ("claims", "limit", "at_least")
_OF_THE_DECISION = ("target", "words", "model_class", "reference", "deployment")
STATED = (*CLAIMING, *_OF_THE_DECISION, "shift", "testing", "name", "version", "owner", "valid_for")
"""A contract states these itself, and may have been changed since, as by `with_shift`."""

NOT_CARRIED = ("issued", "holdout", "holdout_name")
"""They belong to the old rows alone."""


def settings_of(keywords: Mapping[str, Any], *, is_table: bool) -> Settings | None:
    """What to store of a call's keywords."""
    values: dict[str, Any] = {}
    headings: dict[str, Any] = {}
    needs = []
    for name, value in sorted(keywords.items()):
        if value is None or name in STATED or name in NOT_CARRIED:
            continue
        keyword = KEYWORDS.get(name)
        is_column = keyword is not None and keyword.holds is not None
        is_setting = keyword is not None and not (is_column or keyword.is_path)
        is_word = isinstance(value, str | int | float) and not (keyword and keyword.is_path)
        if is_column and is_table:
            headings[name] = to_jsonable_python(value)
        elif (is_setting or is_word) and (plain := _plain(value)) is not None:
            values[name] = plain
        else:
            needs.append(name)
    found = Settings(values=values or None, headings=headings or None, needs=needs or None)
    return None if found == Settings() else found


def _plain(value: Any) -> Any:
    """None for what a contract cannot hold."""
    try:
        plain = to_jsonable_python(value, fallback=lambda each: each.tolist())
        Settings(values={"value": plain})
    except (AttributeError, InputError, ValueError):
        return None
    return plain


def kept_by(contract: ContractRecord) -> Settings:
    """The stored settings. For a contract from before they were stored, those that it shows."""
    stored = contract.settings or (Settings() if contract.written_by else _shown_by(contract))
    for name in {*(stored.values or ()), *(stored.headings or ())}:
        if name in KEYWORDS and KEYWORDS[name].is_path:
            raise InputError(f"settings: {name} names a file, which is never stored. Remove it")
    return stored


def stated_by(contract: ContractRecord) -> dict[str, Any]:
    """The keywords in `STATED`."""
    spans = contract.evidence_by_place()
    first = next(iter(contract.measurements or spans.values()), None)
    shift = kind_of(contract.spans.shift and contract.spans.shift.evidence)
    if isinstance(shift, Mixture):
        shift = shift.replace(reference_counts=None)
    ends, issued = first and first.expiry.at, contract.issued
    return {
        **{name: getattr(contract.decision, name) for name in _OF_THE_DECISION},
        **_claiming(contract),
        "shift": shift if isinstance(shift, PopulationSet) else None,
        "testing": contract.testing,
        "name": contract.subject.name,
        "version": contract.subject.version,
        "owner": None if first is None or first.owner == UNASSIGNED else first.owner,
        "valid_for": ends - issued if ends and issued else None,
    }


def acting_as(decision: Decision) -> dict[str, Any]:
    """The keywords under which any rows, however few, are read as the decision reads them."""
    keywords: dict[str, Any] = {}
    if isinstance(decision.action, Threshold):
        keywords["threshold"] = decision.action.threshold
    if decision.classes and not isinstance(decision.target, CostMatrix):
        names = list(decision.classes)
        if len(names) == 2:
            keywords["positive"] = names[1]
            names.sort(key=int if all(name.lstrip("-").isdigit() for name in names) else str)
        keywords["classes"] = names
    return keywords


def _claiming(contract: ContractRecord) -> dict[str, Any]:
    """The limit that brought the headline and its claims on each group, and the other claims."""
    claims, target = tuple(contract.claims), contract.decision.target
    headline = claims[0]
    groups: dict[str | None, Any] = {}
    for claim in claims:
        if claim.worst_of:
            groups.setdefault(claim.attribute, claim.worst_of)
    limit = {"at_least" if isinstance(target, Score) else "limit": headline.limit}
    for size in range(len(groups), -1, -1):
        some = dict(list(groups.items())[:size])
        brought = claims_of(target, {"limit": headline.limit}, headline.comparator, some)
        rest = [claim for claim in claims if claim not in brought]
        options: Any = {"limit": headline.limit, "claims": rest}
        splits = size or not any(_groups_of(each.evidence) for each in contract.measurements)
        if splits and set(claims_of(target, options, headline.comparator, some)) == set(claims):
            return limit | {"claims": rest or None}
    return {"claims": list(claims)}


def _groups_of(evidence: object) -> bool:
    return isinstance(evidence, HeldOutMean) and any(each.group for each in evidence.strata)


def _shown_by(contract: ContractRecord) -> Settings:
    decision, spans = contract.decision, contract.evidence_by_place().values()
    means = [span for span in spans if isinstance(span.evidence, HeldOutMean)]
    evidence: Any = means[0].evidence if means else HeldOutMean.model_construct(strata=())
    at = contract.issued or datetime.now(UTC)
    values = acting_as(decision) | {
        "confidence": evaluate(contract, Circumstances(at)).confidence,
        "method": evidence.method,
    }
    if isinstance(decision.action, Threshold) and decision.action.on == "probability":
        values["scores_are"] = "probabilities"
    if any(span.scope.population == decision.deployment for span in means):
        values["holdout_from"] = "deployment"
    if "weighted by its rows" in decision.sampling_unit and evidence.weight_cap:
        values |= {"weight_by": "row", "max_cluster_rows": round(evidence.weight_cap)}
    compared: list[Claim] = [claim for claim in contract.claims if claim.comparator]
    frozen = [claim.comparator for claim in compared if not claim.topic.is_ideal]
    if compared:
        values["comparator_name" if frozen else "comparator"] = compared[0].comparator
    needed = {
        "comparator": frozen,
        "comparator_threshold": frozen and "threshold" in values,
        "groups": _groups_of(evidence),
        "clusters": evidence.clustered,
        "ids": evidence.rows and evidence.rows.ids_digest,
        "train_ids": any(c.text == DISJOINT_IDS for span in means for c in span.assumptions),
    }
    return Settings(
        values={name: value for name, value in values.items() if value is not None},
        needs=[name for name, is_needed in needed.items() if is_needed],
    )
