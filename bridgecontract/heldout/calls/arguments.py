"""A call's arguments, checked and put in the form that a `Request` holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, cast, get_args, get_origin

from bridgecontract.base.errors import require
from bridgecontract.base.record import fold
from bridgecontract.heldout.request import COMPARATOR, SCORES, Scorer
from bridgecontract.metrics.catalog import IDEALS
from bridgecontract.metrics.targets import BoundedLoss, Score, TargetLoss
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.shift import PopulationSet
from bridgecontract.records.keywords import Options, TableOptions
from bridgecontract.records.signatures import checked_keywords

NO_UPPER_LIMIT = "limit= is an upper limit on a loss. For a score, give at_least= instead"


def read_options(given: Mapping[str, object], accepted: type = Options) -> Options:
    """The keywords of a call, checked, without those that are None."""
    options = checked_keywords(given, accepted, TableOptions)
    claims = options.get("claims", ())
    require(
        isinstance(claims, Sequence) and all(isinstance(claim, Claim) for claim in claims),
        'claims= takes a list of Claim, as [Claim("recall", at_least=0.8)]',
    )
    for name, kind, example in (
        ("target", TargetLoss, "a loss such as Costs(false_positive=1, false_negative=10)"),
        ("shift", PopulationSet, "a declared shift such as NoShift() or TotalVariation(0.05)"),
    ):
        value = options.get(name)
        require(value is None or isinstance(value, kind), f"{name}= takes {example}, got {value!r}")
    for name, value in options.items():
        choices = list(_choices(get_args(accepted.__annotations__[name])[0]))
        require(not choices or value in choices, f"{name}= is one of {choices}, got {value!r:.60}")
    if options.get("stopping") == "fixed":  # The default, so the keyword always means anytime.
        del options["stopping"]
    return cast(Options, options)


def _choices(hint: Any) -> Iterable[str]:
    return (
        word for each in get_args(hint) if get_origin(each) is Literal for word in get_args(each)
    )


def ideal_named(comparator: object) -> str | None:
    """The comparator that a word stands for, if it is one that needs no model."""
    return fold(comparator) if isinstance(comparator, str) and fold(comparator) in IDEALS else None


def second_model(comparator: Any, challenger: Any) -> Any:
    """The comparator or the challenger, whichever is a model or its output."""
    require(
        comparator is None or challenger is None,
        "a second model as comparator= serves as the challenger too. Leave challenger= out",
    )
    return challenger if comparator is None else comparator


def scorers_of(threshold: float | None, options: Options, *, compared: bool) -> tuple[Scorer, ...]:
    """For outputs that are given as columns."""
    kind = options.get("scores_are")
    require(kind != "classes" or threshold is None, "predicted classes take no threshold")
    model, own = Scorer(SCORES, threshold, kind), options.get("comparator_threshold")
    shared = options.get("comparator_scores_are") or (kind if kind == "logits" else None)
    if own is None:
        rival = Scorer(COMPARATOR, threshold, shared, borrows_threshold=threshold is not None)
    else:
        rival = Scorer(COMPARATOR, own, shared or "scores")
    return (model, rival) if compared else (model,)


def with_own_loss(options: Options) -> Options:
    """For a column of losses, which lie in [0, 1] unless the target says otherwise."""
    target = options.get("target") or BoundedLoss(low=0, high=1)
    require(
        isinstance(target, BoundedLoss),
        "losses of your own and target=BoundedLoss(low=..., high=...) go together. "
        "A Score is for certify_scores or metric=, and other targets take labels and scores",
    )
    return options | {"target": target}


def with_own_score(keywords: Mapping[str, Any]) -> Options:
    """For a column of scores, which lie in [0, 1] unless the target says otherwise."""
    options = dict(keywords)
    require("limit" not in options, NO_UPPER_LIMIT)
    require(
        isinstance(options.setdefault("target", Score()), Score),
        "scores of your own take a Score as their target, as Score(low=1, high=5)",
    )
    if "at_least" in options:
        options["limit"] = options.pop("at_least")
    return cast(Options, options)
