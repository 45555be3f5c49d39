"""Contracts for the choice among frozen candidates on one held-out set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.fitted.candidate_losses import CandidateLosses
from bridgecontract.fitted.candidate_routes import Selection
from bridgecontract.fitted.networks import as_model
from bridgecontract.fitted.outputs import is_model, model_digest
from bridgecontract.heldout.columns import name_of
from bridgecontract.heldout.combinations import CANDIDATES
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.metrics.catalog import BEST_IN_CLASS
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.classes import Candidates
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.keywords import Options


def contract_for_candidates(
    candidates: Mapping[Any, Any] | Sequence[Any],
    options: Options,
    *,
    holdout: tuple[Any, Any] | None,
    threshold: float | None,
    chosen: str | int | None,
    preselected: bool,
    route: str,
    surrogate: Brier | LogLoss | None,
    priors: Mapping[Any, float] | Sequence[float] | None,
) -> ContractRecord:
    models = {name: as_model(each) for name, each in _by_name(candidates, "candidates").items()}
    require(
        route in ("direct", "in-class", "oracle"),
        f'route is "direct", "in-class" or "oracle", got {route!r}',
    )
    require(surrogate is None or route == "in-class", 'surrogate= needs route="in-class"')
    require(priors is None or route == "oracle", 'priors= needs route="oracle"')
    require(chosen is not None or not preselected, "preselected=True needs chosen=")
    require("model_class" not in options, "the candidates are the class: leave out model_class=")
    CANDIDATES.require_takes(options)
    options["model_class"] = Candidates(list(models))
    named = None if chosen is None else name_of(chosen)
    require(named is None or named in models, f"chosen={chosen!r} is not in {list(models)[:10]}")

    losses = CandidateLosses(models, holdout, threshold, options)

    def held_out(name: str) -> HeldOut:
        source, request = losses.rows(name)
        return HeldOut(source, replace(request, ideal=BEST_IN_CLASS), selected=not preselected)

    selection = Selection(losses, held_out(losses.names[0]), named, preselected)
    if route == "direct":
        choice = selection.direct()
    elif route == "in-class":
        choice = selection.in_class(surrogate)
    else:
        choice = selection.oracle(None if priors is None else _by_name(priors, "priors", models))

    own, model = held_out(choice.name), models[choice.name]
    measurements = own.measurements(selected_from=None if preselected else len(models))
    has_digest = is_model(model) and "model_file" not in options
    return own.draft.contract(
        measurements=[*choice.measurements, *measurements],
        spans=choice.spans,
        name=choice.name,
        digest=model_digest(model) if has_digest else None,
        reference_counts=own.census.reference_counts(),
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
