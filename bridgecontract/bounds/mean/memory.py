"""Keeping results with the summary that they came from, since searches ask for them again."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from bridgecontract.bounds.mean.sample import Sample

P = ParamSpec("P")
T = TypeVar("T")

_MOST_RESULTS = 32


def remembered(work: Callable[Concatenate[Sample, P], T]) -> Callable[Concatenate[Sample, P], T]:
    """Cache a function of a summary. Its other arguments must be hashable."""

    @wraps(work)
    def recall(sample: Sample, /, *args: P.args, **keywords: P.kwargs) -> T:
        results, key = vars(sample).setdefault("_results", {}), (work, args, *keywords.items())
        result: T = results.pop(key) if key in results else work(sample, *args, **keywords)
        if len(results) >= _MOST_RESULTS:
            del results[next(iter(results))]
        results[key] = result
        return result

    return recall
