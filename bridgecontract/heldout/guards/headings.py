"""Columns whose own names say that they are not what they were given as."""

import re

from bridgecontract.base.errors import require
from bridgecontract.metrics.targets import Score
from bridgecontract.records.keywords import Options

_MERITS = {
    *("acc", "accuracy", "correct", "right", "match", "em", "pass", "passed", "success", "reward"),
    *("f1", "auc", "recall", "precision", "bleu", "rouge", "win", "quality", "similarity"),
}
_FAULTS = {"loss", "error", "err", "not", "no", "non", "miss", "minus", "lost", "drop", "wrong"}
_HARMS = {
    *("loss", "error", "errors", "err", "wrong", "incorrect", "miss", "fail", "failed", "failure"),
    *("cost", "mae", "mse", "rmse", "nll", "wer", "cer", "ter", "brier", "perplexity", "latency"),
    *("toxic", "toxicity", "harmful", "unsafe", "hallucinated", "hallucination"),
}
_NEGATIONS = {"not", "no", "non", "minus", "neg", "free", "without"}
_WEIGHTS = {"weight", "weights", "wt", "wgt", "fnlwgt", "ipw"}


def require_honest_headings(options: Options, *, losses: object, counts: object) -> None:
    """`losses` heads the user's own losses or scores. A target with a name declares which."""
    words, target = _words(losses), options.get("target")
    is_declared = target is not None and target.loss not in ("loss", "score")
    if isinstance(target, Score):
        require(
            is_declared or not words & _HARMS or words & _NEGATIONS,
            f"the column {losses!r:.80} looks like a loss, where lower is better, but it was given "
            "as a score. Give it to certify_losses, or as loss= in a table. If it is a score, "
            'name it in the target, as Score(name="...")',
        )
    else:
        require(
            is_declared or not words & _MERITS or words & _FAULTS,
            f"the column {losses!r:.80} looks like a score, where higher is better, but it was "
            "given as a loss. Give it to certify_scores, or as metric= in a table. If it is a "
            'loss, name it in the target, as BoundedLoss(low=0, high=1, name="...")',
        )
    require(
        not _words(counts) & _WEIGHTS,
        f"the column {counts!r:.80} looks like sampling weights, which add no evidence, but it was "
        "given as counts. Pass it as sample_weight= with max_weight=. If it counts "
        "independent rows, rename it",
    )


def _words(heading: object) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading) if isinstance(heading, str) else ""
    return set(re.findall(r"[a-z]+\d*", spaced.lower()))
