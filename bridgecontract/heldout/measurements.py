"""The measurements that a draft's claims need, taken from scored rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bridgecontract.base.arrays import Floats
from bridgecontract.base.errors import require
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.layout import group_name, listed
from bridgecontract.heldout.losses import Constant
from bridgecontract.heldout.overlap import Ids, disjoint_ids
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.strata import Units, strata_of, weight_cap_of
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, RATES
from bridgecontract.records.evidence.held_out import HeldOutMean, Observed, Rows
from bridgecontract.records.evidence.shift import LabelShift, SubgroupMix
from bridgecontract.records.fields import Assumption, Unit
from bridgecontract.records.spans import Measurement
from bridgecontract.rules.links import SHARE

MAX_OPTIONAL_STRATA = 100
"""Rows are kept apart by class, so that label shift can be asked about, up to this many strata."""


class Reduced(Protocol):
    """Rows that are reduced where they live, because they are too many to hold."""

    def units(self, metric: str, *, by_label: bool) -> Units: ...

    @property
    def observed(self) -> Observed: ...


def measure(
    scored: Scored,
    draft: Draft,
    *,
    digest: str,
    checked: Sequence[str] = (),
    selected_from: int | None = None,
    ids: Ids | None = None,
    reduced: Reduced | None = None,
) -> list[Measurement]:
    """One measurement for each metric that a claim takes from the held-out rows.

    With `reduced`, the values come from there, and `scored` gives only the decision and the names.
    """
    options, decision, layout = draft.options, scored.decision, scored.layout
    ids, by_label = ids or disjoint_ids(options), _splits_by_label(scored, draft)
    rows = Rows(digest=digest, name=options.get("holdout_name"), ids_digest=ids.digest)
    extra = [Assumption(text, status="checked") for text in (*checked, *ids.checked)]
    if layout.clusters is not None:
        extra.append(Assumption(f"The unit that is drawn is a {layout.sampling_unit}."))
    if layout.row_cap is not None:
        extra.append(Assumption(f"No cluster has more than {layout.row_cap} rows."))
    population = draft.sampled_population

    wanted = {
        claim.metric: claim.comparator
        for claim in draft.claims
        if claim.comparator not in (BAYES, BEST_IN_CLASS)
    }
    measurements = []
    for metric, comparator in wanted.items():
        require(
            comparator is None or scored.comparator_losses is not None,
            f"a claim compares with {comparator!r}, so pass that model as comparator=",
        )
        require(metric not in RATES or decision.flags_rows, f"{metric} needs a binary decision")
        singles = {(c.group, c.side) for c in draft.claims if c.metric == metric and c.group}
        units = reduced.units(metric, by_label=by_label) if reduced else None
        evidence = HeldOutMean(
            method=options.get("method") or "gaffke",
            pooling="betting",
            strata=strata_of(scored, metric, by_label=by_label, reduced=units),
            group_claims=max(Counter(side for _, side in singles).values(), default=None),
            groups_from_rows=_claims_found_groups(draft) or None,
            selected_from=selected_from,
            clustered=None if layout.clusters is None else True,
            weight_cap=weight_cap_of(scored, metric),
            rows=rows,
            observed=None if metric in RATES else _observed(scored, reduced),
        )
        measurements.append(
            Measurement(
                quantity=metric,
                unit=Unit(SHARE if metric in RATES else decision.target.loss),
                comparator=comparator,
                evidence=evidence,
                **draft.fields(evidence, delta=draft.delta, population=population, extra=extra),
            )
        )
    return measurements


def reference_counts(scored: Scored, draft: Draft) -> dict[str, int] | None:
    """The held-out rows in each class or group, whichever the declared shift moves."""
    layout, by_label = scored.layout, isinstance(draft.shift, LabelShift)
    codes = scored.labels if by_label else layout.groups.codes if layout.groups else None
    if codes is None or layout.clusters is not None:
        return None
    names = scored.decision.class_names if by_label else layout.group_names
    totals = np.bincount(codes, layout.counts, minlength=len(names))
    return {name: int(total) for name, total in zip(names, totals, strict=True)}


def _claims_found_groups(draft: Draft) -> bool:
    """Whether a claim is on a group that only the rows named. Categories may come from them too."""
    options = draft.options
    declared = {*map(group_name, listed(options.get("group_names")))}
    declared.update(group for claim in options.get("claims") or () for group in claim.groups)
    declared.update(draft.shift.shares if isinstance(draft.shift, SubgroupMix) else ())
    return any(group not in declared for claim in draft.claims for group in claim.groups)


def _splits_by_label(scored: Scored, draft: Draft) -> bool:
    if scored.labels is None or scored.layout.clusters is not None:
        return False
    strata = len(scored.decision.class_names) * max(1, len(scored.layout.group_names))
    return strata <= MAX_OPTIONAL_STRATA or isinstance(draft.shift, LabelShift)


def _observed(scored: Scored, reduced: Reduced | None) -> Observed:
    if reduced:
        return reduced.observed
    weights = scored.layout.row_weights()
    return observed_of(scored.losses, scored.comparator_losses, weights, scored.constant)


def observed_of(
    losses: Floats, rival: Floats | None, weights: Floats | None, constant: Constant | None
) -> Observed:
    """The mean losses that a contract shows for comparison."""

    def short(loss: float) -> float:
        return float(f"{loss:.6g}")

    return Observed(
        model=short(float(np.average(losses, weights=weights))),
        comparator=None if rival is None else short(float(np.average(rival, weights=weights))),
        constant=short(constant.loss) if constant else None,
        constant_action=constant.action if constant else None,
    )
