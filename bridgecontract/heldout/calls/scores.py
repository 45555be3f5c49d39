"""Contracts from scores, where higher is better."""

from collections.abc import Mapping
from typing import Any, cast

from bridgecontract.base.errors import require
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.readers.arrays import Arrays, as_array
from bridgecontract.heldout.request import COMPARATOR, SCORES, Request, read_options, scorers_of
from bridgecontract.metrics.targets import Score
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.keyword import keywords_of
from bridgecontract.records.keywords import Options, ScoreOptions, SharedOptions

SCORE_KEYWORDS = keywords_of(ScoreOptions).keys() - keywords_of(SharedOptions)
_NO_UPPER_LIMIT = "limit= is an upper limit on a loss. For a score, give at_least= instead"
_LONGEST_NAME = 100


def contract_for_scores(
    scores: Any, comparator: Any, keywords: Mapping[str, Any]
) -> ContractRecord:
    require(keywords.get("limit") is None, _NO_UPPER_LIMIT)
    require(
        not isinstance(comparator, str),
        "comparator= takes a second model's scores on the same rows. For the best threshold or "
        "the best possible rule, give labels and scores to certify_predictions",
    )
    options = with_own_score(read_options(keywords, ScoreOptions))
    given = {SCORES: scores} | ({} if comparator is None else {COMPARATOR: comparator})
    request = Request(options, scorers_of(None, options, compared=comparator is not None))
    chunk, numbers = chunk_of(given, request), as_array(scores, SCORES)
    content = [numbers.astype(float, copy=False) if numbers.dtype.kind in "biuf" else numbers]
    return HeldOut(Arrays(chunk, content), request).contract()


def with_own_score(keywords: Mapping[str, Any]) -> Options:
    """For a column of scores, which lie in [0, 1] unless the target says otherwise."""
    options = dict(keywords)
    require("limit" not in options, _NO_UPPER_LIMIT)
    require(
        isinstance(options.setdefault("target", Score()), Score),
        "scores of your own take a Score as their target, as Score(low=1, high=5)",
    )
    if "at_least" in options:
        options["limit"] = options.pop("at_least")
    return cast(Options, options)


def named_after(heading: str | None, options: Options) -> Options:
    """A score with no name takes its column's, by which reports call it and a policy can pin it."""
    target, name = options.get("target"), (heading or "").strip()[:_LONGEST_NAME]
    if not (name and isinstance(target, Score) and target.name == Score().name):
        return options
    return options | {"target": target.replace(name=name)}
