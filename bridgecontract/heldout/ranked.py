"""The one tally of scores, which ranking and calibration metrics share, and its sorted parts."""

from functools import cached_property
from weakref import WeakKeyDictionary

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.parts import cells_by_group
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Key, Tally
from bridgecontract.metrics.metric import COMPARATOR, MODEL
from bridgecontract.metrics.statistics import RankingMetric, Reliability

_SCORES = "ranked scores"


def count_scores(rows: Scored) -> Parts:
    """The cells of distinct scores, for every claim that needs them."""
    request, classes = rows.request, rows.plan.classes
    assert classes is not None  # `Request` refuses these claims for a target with no classes.
    claims = [c for c in request.claims if isinstance(c.topic.metric, RankingMetric | Reliability)]
    keys: dict[str, Key | None] = {
        "group": rows.batch.groups if any(claim.groups for claim in claims) else None
    }
    for model in (MODEL, COMPARATOR):
        metrics = [c.topic.metric for c in claims if model == MODEL or c.comparator]
        if not metrics:
            continue
        scorer = rows.plan.actors[model].scorer
        require(scorer.kind != "classes", _needs_scores(scorer.role, metrics[0].noun))
        if len(classes.names) == 2 or any(isinstance(each, RankingMetric) for each in metrics):
            classes.require_positive()
        needs_chances = any(isinstance(each, Reliability) for each in metrics)
        scores = rows.read("probabilities" if needs_chances else "scores", model)
        keys[f"event {model}"], keys[f"score {model}"] = _against_outcome(rows, scores)
    return {_SCORES: Tally.of(keys, rows.batch.counts, dropped_bits=0)}


class Ranked:
    """The scores of all the rows, or of one group's. Each model's are sorted once."""

    def __init__(self, cells: Tally) -> None:
        self.cells = cells
        self._rankings: dict[int, Ranking] = {}

    def ranking(self, model: int) -> Ranking:
        if model not in self._rankings:
            self._rankings[model] = Ranking.of(self.events(model), self.scores(model), self.counts)
        return self._rankings[model]

    def events(self, model: int) -> Bools:
        return self.cells.column(f"event {model}").astype(bool)

    def scores(self, model: int) -> Floats:
        return self.cells.column(f"score {model}")

    @cached_property
    def counts(self) -> Ints:
        return self.cells.rows


_known = WeakKeyDictionary[Census, dict[str | None, Ranked]]()


def ranked_parts(census: Census) -> dict[str | None, Ranked]:
    """By group, with None for all the rows. A group that is too small to show is left out."""
    if census not in _known:
        cells = census.counted[_SCORES]
        if f"score {COMPARATOR}" in cells.keys:
            flags = cells.column(f"score {COMPARATOR}")
            only_flags = ((flags == 0) | (flags == 1)).all()
            require(not only_flags, _needs_scores("comparator", "this comparison"))
        _known[census] = {group: Ranked(own) for group, own in cells_by_group(cells, census)}
    return _known[census]


def score_precision(census: Census) -> float | None:
    """The share of its size that a score may have lost, where there were too many to keep whole."""
    dropped = census.counted[_SCORES].dropped_bits
    return 2.0 ** (dropped - 52) if dropped else None


def _against_outcome(rows: Scored, scores: Floats) -> tuple[Bools, Floats]:
    """Whether each row is positive, and its score. Among many classes, the likeliest is judged."""
    if scores.ndim == 1 or scores.shape[1] == 2:
        return rows.labels == 1, scores if scores.ndim == 1 else scores[:, 1]
    return scores.argmax(axis=1) == rows.labels, scores.max(axis=1)


def _needs_scores(role: str, noun: str) -> str:
    return (
        f"{role} holds predicted classes, but {noun} needs scores. Pass the probabilities, as "
        "from predict_proba. For predicted classes, claim a rate or a loss instead"
    )
