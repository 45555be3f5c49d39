"""Making a contract again, on new rows and with the same settings."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bridgecontract import api
from bridgecontract.base.errors import require
from bridgecontract.contract import Contract
from bridgecontract.metrics.targets import Score
from bridgecontract.records.claims import Claim
from bridgecontract.records.decision import Decision, Threshold
from bridgecontract.records.keywords import ReadingOptions
from bridgecontract.records.signatures import keywords_of
from bridgecontract.release.settings import CLAIMING, KEYWORDS, kept_by, stated_by
from bridgecontract.reports.wording.names import claim_name

_ROWS = {"label", "score", "loss", "metric"}
_FOR_TABLES = keywords_of(ReadingOptions)
_ALIKE = ({"comparator", "baseline"}, {"deployment_scores", "deployment_inputs"})
"""Either keyword of a pair can stand in for the other."""

_CHANGED_BY = {
    "action": ("threshold", "scores_are", "target"),
    "classes": ("classes", "positive", "target"),
    "sampling_unit": ("clusters", "weight_by"),
}


def renew(contract: Contract, *rows: Any, **keywords: Any) -> Contract:
    """Make a contract again on new rows, with its target, claims, shift and all other settings.

    Rows, files and models are not stored, so whatever gave those must be given again, as `groups=`
    or `comparator=`. Leaving one out is an error, and None drops it on purpose. The
    contract's own rows are no newer for being used again, so they keep its issue time.

    Args:
        contract: The contract to renew. It may have expired.
        rows: What the certify calls take first: labels and scores, or losses or scores of your
            own, or one table, or a model together with `holdout=`.
        keywords: Any keyword of that call, in place of the contract's own setting.

    Examples:
        >>> import bridgecontract as bc
        >>> labels, scores = [0] * 900 + [1] * 100, [0.1] * 910 + [0.4] * 90
        >>> old = bc.certify_predictions(labels, scores, 0.3, shift=bc.NoShift(), limit=0.02)
        >>> new = bc.renew(old, labels * 4, scores * 4)
        >>> new.decision == old.decision, round(new.evaluate().bound, 4)
        (True, 0.013)
    """
    require(isinstance(contract, Contract), "renew takes a contract first. Read a file with load()")
    require(rows, "give the new rows after the contract, as renew(contract, labels, scores)")
    call, stored = _call_for(contract.decision, rows, keywords), kept_by(contract)
    kept = stated_by(contract) | dict(stored.values or {})
    needs = list(stored.needs or ())
    if call is api.certify_table:
        kept |= {k: v for k, v in (stored.headings or {}).items() if not _is_given(k, keywords)}
    else:
        needs += [*(stored.headings or ()), *kept.keys() & {"where"}]
        kept = {name: value for name, value in kept.items() if name not in _FOR_TABLES}
    missing = [name for name in needs if name not in _ROWS and not _is_given(name, keywords)]
    require(
        not missing,
        f"the contract was made with {' and '.join(f'{name}=' for name in missing)}, which a "
        "renewal needs too. Give the same for the new rows, or None to go without",
    )
    dropped = {name for name, value in keywords.items() if value is None}
    kept = {k: v for k, v in kept.items() if k not in KEYWORDS or KEYWORDS[k].needs not in dropped}
    given = {name: value for name, value in (kept | keywords).items() if value is not None}
    renewed = call(*rows, **given)
    change = next(_changes(contract, renewed, keywords), None)
    require(change is None, f"the renewal would differ from the contract: {change}")
    if "issued" not in keywords and _rows_of(contract) & _rows_of(renewed):
        return call(*rows, **given, issued=contract.issued)
    return renewed


def _rows_of(contract: Contract) -> set[tuple[str | None, ...]]:
    sets = (getattr(each.evidence, "rows", None) for each in contract.measurements)
    return {(r.digest, r.ids_digest, r.outputs_digest) for r in sets if r and r.digest}


def _call_for(
    decision: Decision, rows: tuple[Any, ...], keywords: Mapping[str, Any]
) -> Callable[..., Contract]:
    first = rows[0]
    if "holdout" in keywords:
        are_many = isinstance(first, Mapping | list | tuple)
        return api.certify_candidates if are_many else api.certify
    is_frame = hasattr(first, "columns") or hasattr(first, "column_names")
    if len(rows) == 1 and (isinstance(first, str | os.PathLike) or is_frame):
        return api.certify_table
    has_labels = decision.target.reads != "losses"
    require(
        len(rows) == 1 + has_labels,
        f"this contract is renewed on {'labels and scores' if has_labels else 'one column'}, or on "
        "a table. Give everything else by keyword",
    )
    if has_labels:
        return api.certify_predictions
    return api.certify_scores if isinstance(decision.target, Score) else api.certify_losses


def _is_given(name: str, keywords: Mapping[str, Any]) -> bool:
    alike = next((pair for pair in _ALIKE if name in pair), {name})
    return not alike.isdisjoint(keywords)


def _changes(old: Contract, new: Contract, asked: Mapping[str, Any]) -> Iterator[str]:
    """What the new rows, and no keyword, took away or changed."""
    for field, causes in _CHANGED_BY.items():
        before, after = (_essence(getattr(each.decision, field)) for each in (old, new))
        if before not in (None, after) and asked.keys().isdisjoint(causes):
            yield f"its {field} would be {after!r:.200}, not {before!r:.200}. Give {causes[0]}="
    if asked.keys().isdisjoint([*CLAIMING, "target"]):
        dropped = {name for name, value in asked.items() if value is None}
        covered = {key for claim in new.claims for key in _covered_by(claim)}
        for claim in old.claims:
            is_waived = (claim.groups and "groups" in dropped) or (
                claim.comparator and _is_given("comparator", dict.fromkeys(dropped))
            )
            if not is_waived and not covered.issuperset(_covered_by(claim)):
                yield (
                    f"it would lose the claim on the {claim_name(claim, old.decision)}. Keep a "
                    "group that has no new rows with group_names=, or give limit= or claims= anew"
                )


def _essence(value: Any) -> Any:
    return value.threshold if isinstance(value, Threshold) else value


def _covered_by(claim: Claim) -> list[tuple[Claim, bool, str | None]]:
    whole = claim.replace(group=None, worst_of=None, attribute=None)
    named: list[str | None] = [f"{claim.attribute}: {group}" for group in claim.groups]
    return [(whole, bool(claim.worst_of), group) for group in named or [None]]
