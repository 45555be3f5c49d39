"""Contracts for the choice among frozen candidates on one held-out set."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from bridgecontract.base.errors import InputError, require
from bridgecontract.fitted.candidate_losses import CandidateLosses
from bridgecontract.fitted.candidate_routes import Selection
from bridgecontract.fitted.models import model_digest
from bridgecontract.heldout.columns import name_of
from bridgecontract.heldout.draft import Draft
from bridgecontract.heldout.measurements import measure, reference_counts
from bridgecontract.heldout.options import Options, read_options
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.classes import Candidates
from bridgecontract.records.contract import ContractRecord


def certify_candidates(
    candidates: Mapping[Any, Any] | Sequence[Any],
    *,
    holdout: tuple[Any, Any] | None = None,
    threshold: float | None = None,
    chosen: str | int | None = None,
    preselected: bool = False,
    route: Literal["direct", "in-class", "oracle"] = "direct",
    surrogate: Brier | LogLoss | None = None,
    priors: Mapping[Any, float] | Sequence[float] | None = None,
    **keywords: Unpack[Options],
) -> ContractRecord:
    """Choose among frozen models on held-out rows, and bound the regret against the best of them.

    `candidates` holds fitted models or their outputs, by name or in a list; with a `BoundedLoss`
    target it holds their losses, and `holdout` is left out. The contract is for `chosen`, by
    default the one with the least objective, and its subject carries that name. Every claim pays
    for the choice, unless `preselected` declares that it was made before these rows were seen.

    The direct route is the tightest. "in-class" chooses on `surrogate`, the Brier score by default
    for a classifier's decisions, and fills three spans. "oracle" adds a penalty that grows as a
    candidate's share of `priors` shrinks. The other keywords are those of `Options`.
    """
    options, models = read_options(keywords), _by_name(candidates, "candidates")
    require(
        route in ("direct", "in-class", "oracle"),
        f'route is "direct", "in-class" or "oracle", got {route!r}',
    )
    require(surrogate is None or route == "in-class", 'surrogate= needs route="in-class"')
    require(priors is None or route == "oracle", 'priors= needs route="oracle"')
    require(chosen is not None or not preselected, "preselected=True needs chosen=")
    require("model_class" not in options, "the candidates are the class: leave out model_class=")
    require(
        "counts" not in options and options.get("weight_by") != "row",
        'candidates take neither counts= nor weight_by="row": pass each row, and weight by cluster',
    )
    options["model_class"] = Candidates(list(models))
    named = None if chosen is None else name_of(chosen)
    require(named is None or named in models, f"chosen={chosen!r} is not in {list(models)[:10]}")

    losses = CandidateLosses(models, holdout, threshold, options)
    first = losses.scored(next(iter(models)))
    groups = first.layout.group_names
    draft = Draft(first.decision, options, comparator=BEST_IN_CLASS, groups=groups)
    selection = Selection(losses, draft, named, preselected)
    if route == "direct":
        choice = selection.direct()
    elif route == "in-class":
        choice = selection.in_class(surrogate)
    else:
        choice = selection.oracle(None if priors is None else _by_name(priors, "priors", models))

    scored, model = losses.scored(choice.name), models[choice.name]
    draft.decision = scored.decision  # Candidates can differ in how their output is acted on.
    selected_from = None if preselected else len(models)
    own = measure(scored, draft, digest=losses.digest, selected_from=selected_from)
    has_digest = hasattr(model, "predict") and "model_file" not in options
    return draft.contract(
        measurements=[*choice.measurements, *own],
        spans=choice.spans,
        name=choice.name,
        digest=model_digest(model) if has_digest else None,
        reference_counts=reference_counts(scored, draft),
    )


def _by_name(given: Any, keyword: str, names: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The entries of a mapping or a frame by name, and those of a list by position."""
    if hasattr(given, "items"):
        pairs = [(name_of(key), value) for key, value in given.items()]
    elif isinstance(given, list | tuple) or (names and hasattr(given, "tolist")):
        keys = list(names or map(str, range(len(given))))
        require(len(keys) == len(given), f"{keyword}= needs {len(keys)} entries, got {len(given)}")
        pairs = list(zip(keys, given, strict=True))
    else:
        raise InputError(f"{keyword} takes a dict or a list, with one entry for each candidate")
    require(len(dict(pairs)) == len(pairs), f"two of the {keyword} have the same name")
    require(
        names is None or dict(pairs).keys() == names.keys(),
        f"{keyword}= needs exactly the names of the candidates",
    )
    return dict(pairs)
