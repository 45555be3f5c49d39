"""Columns whose own names say that they are not what they were given as."""

import re

from bridgecontract.base.errors import require
from bridgecontract.records.keywords import Options

_MERITS = {
    *("acc", "accuracy", "correct", "right", "match", "em", "pass", "passed", "success", "reward"),
    *("f1", "auc", "recall", "precision", "bleu", "rouge", "win", "quality", "similarity"),
}
_FAULTS = {"loss", "error", "err", "not", "no", "non", "miss", "minus", "lost", "drop", "wrong"}
_WEIGHTS = {"weight", "weights", "wt", "wgt", "fnlwgt", "ipw"}


def require_honest_headings(options: Options, *, losses: object, counts: object) -> None:
    """A `BoundedLoss` with a name of its own declares that its column is a loss."""
    words, target = _words(losses), options.get("target")
    is_declared = target is not None and target.loss != "loss"
    require(
        is_declared or not words & _MERITS or words & _FAULTS,
        f"the column {losses!r:.80} looks like a score, where higher is better, but it was given "
        "as a loss. Pass 1 minus it. If it is a loss, name it in the target, as "
        'BoundedLoss(low=0, high=1, name="...")',
    )
    require(
        not _words(counts) & _WEIGHTS,
        f"the column {counts!r:.80} looks like sampling weights, which add no evidence, but it was "
        "given as counts. If it counts independent rows, rename it",
    )


def _words(heading: object) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading) if isinstance(heading, str) else ""
    return set(re.findall(r"[a-z]+\d*", spaced.lower()))
