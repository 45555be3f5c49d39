"""The one tally of scores, which ranking and calibration metrics share, and its sorted parts."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from bridgecontract.base.arrays import Bools, Floats, Ints
from bridgecontract.base.errors import require
from bridgecontract.bounds.ranking.scores import Ranking
from bridgecontract.heldout.census import Census
from bridgecontract.heldout.counting import Parts
from bridgecontract.heldout.measures.by_group import cells_by_group
from bridgecontract.heldout.scored import Scored
from bridgecontract.heldout.tally import Key, Tally
from bridgecontract.metrics.metric import COMPARATOR
from bridgecontract.metrics.statistics import RankingMetric, Reliability
from bridgecontract.metrics.targets import Reads

_SCORES = "ranked scores"


def count_scores(rows: Scored) -> Parts:
    """The cells of scores, in each form and of each model that some claim needs."""
    keys: dict[str, Key | None] = {}
    for claim in rows.request.claims:
        if not isinstance(metric := claim.topic.metric, RankingMetric | Reliability):
            continue
        if claim.is_by_group and rows.request.is_split_for(claim):
            keys["group"] = rows.batch.groups
        for model in range(2 if claim.comparator else 1):
            if f"{metric.form} {model}" not in keys:
                columns = against_outcome(rows, metric, model)
                keys[f"events {model}"], keys[f"{metric.form} {model}"] = columns
    return {_SCORES: Tally.of(keys, rows.batch.counts, dropped_bits=0)}


class Ranked:
    """The scores of all the rows, or of one group's. Equal columns are sorted once."""

    def __init__(self, cells: Tally) -> None:
        self._cells = cells
        self._rankings: dict[tuple[Reads, int], Ranking] = {}

    def ranking(self, form: Reads, model: int) -> Ranking:
        scores = self.scores(form, model)
        for (known, of), ranking in self._rankings.items():
            if of == model and (known == form or np.array_equal(self.scores(known, of), scores)):
                return ranking
        self._rankings[form, model] = Ranking.of(self.events(model), scores, self.counts)
        return self._rankings[form, model]

    def events(self, model: int) -> Bools:
        return self._cells.column(f"events {model}").astype(bool, copy=False)

    def scores(self, form: Reads, model: int) -> Floats:
        return self._cells.column(f"{form} {model}")

    @cached_property
    def counts(self) -> Ints:
        return self._cells.rows


_known = WeakKeyDictionary[Census, dict[str | None, Ranked]]()


def ranked_parts(census: Census) -> dict[str | None, Ranked]:
    """By group, with None for all the rows. A group that is too small to show is left out."""
    if census not in _known:
        cells: Tally = census.counted[_SCORES]
        for name in cells.keys.keys() & {f"scores {COMPARATOR}", f"probabilities {COMPARATOR}"}:
            require_graded(not ((cells.column(name) == 0) | (cells.column(name) == 1)).all())
        _known[census] = {group: Ranked(own) for group, own in cells_by_group(cells, census)}
    return _known[census]


def score_precision(census: Census) -> float | None:
    """The share of its size that a score may have lost, where there were too many to keep whole."""
    dropped = census.counted[_SCORES].dropped_bits
    return 2.0 ** (dropped - 52) if dropped else None


def require_graded(is_graded: bool) -> None:
    """Refuse a comparator whose every score is 0 or 1."""
    require(is_graded, _needs_scores("comparator", "this comparison"))


def against_outcome(
    rows: Scored, metric: RankingMetric | Reliability, model: int
) -> tuple[Bools, Floats]:
    """Whether each row is positive, and its score. Among many classes, the likeliest is judged."""
    classes, scorer, form = rows.plan.classes, rows.plan.actors[model].scorer, metric.form
    assert classes is not None  # `Request` refuses these claims for a target with no classes.
    if len(classes.names) == 2 or isinstance(metric, RankingMetric):
        classes.require_positive()
    require(scorer.kind != "classes", _needs_scores(scorer.role, f"the {metric.noun}"))
    scores = rows.read(form, model)
    if scores.ndim == 2 and scores.shape[1] > 2:
        return scores.argmax(axis=1) == rows.labels, scores.max(axis=1)
    if form == "scores":
        scores = rows.ordering(model)
    return rows.labels == 1, scores if scores.ndim == 1 else scores[:, 1]


def _needs_scores(role: str, noun: str) -> str:
    return (
        f"{role} holds predicted classes, but {noun} needs scores. Pass the probabilities, as "
        "from predict_proba. For predicted classes, claim a rate or a loss instead"
    )
