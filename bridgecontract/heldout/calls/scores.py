"""Contracts from scores, where higher is better."""

from collections.abc import Mapping
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.heldout.calls.arguments import (
    NO_UPPER_LIMIT,
    read_options,
    scorers_of,
    with_own_score,
)
from bridgecontract.heldout.calls.predictions import chunk_of
from bridgecontract.heldout.measurements import HeldOut
from bridgecontract.heldout.readers.arrays import Arrays, as_array
from bridgecontract.heldout.request import COMPARATOR, SCORES, Request
from bridgecontract.metrics.targets import Score
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.keywords import Options, ScoreOptions, SharedOptions
from bridgecontract.records.signatures import keywords_of

SCORE_KEYWORDS = keywords_of(ScoreOptions).keys() - keywords_of(SharedOptions)
_LONGEST_NAME = 100


def contract_for_scores(
    scores: Any, comparator: Any, keywords: Mapping[str, Any]
) -> ContractRecord:
    require(keywords.get("limit") is None, NO_UPPER_LIMIT)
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


def named_after(heading: str | None, options: Options) -> Options:
    """A score with no name takes its column's, by which reports call it and a policy can pin it."""
    target, name = options.get("target"), (heading or "").strip()[:_LONGEST_NAME]
    if not (name and isinstance(target, Score) and target.name == Score().name):
        return options
    return options | {"target": target.replace(name=name)}
