"""Continuous losses in narrow bins, filled in one pass over a file.

Which label is the positive class is known only after that pass, so a bin sums its losses under
either truth. Its sums and extremes are those of its rows, so any choice of bins is valid.
"""

import narwhals as nw

from bridgecontract.heldout.tables.census import ROWS, Census
from bridgecontract.heldout.tables.headings import COUNT, GROUP, LABEL, SCORE
from bridgecontract.heldout.tables.losses import TRUTH, forecast_loss, truth_of
from bridgecontract.heldout.tables.request import Request
from bridgecontract.heldout.tables.table import Frame, Table, any_of, fetch, lazy
from bridgecontract.metrics.targets import Brier, LogLoss, Target

BINS_PER_UNIT = 256
"""Of a score's log odds, or of the logarithm of a loss's distance from the low end of its range."""
WIDEST_BINS = 0.01
"""As a share of the loss's spread. Wider bins would add over a percent or two to the slack."""
_LEAST_SHARE = 1e-7
_LEAST_SCORE, _LOSSES = "least_score", ("loss_if_negative", "loss_if_positive")


def bins_of(table: Table, request: Request) -> Frame | None:
    """One row for each bin, with the columns that a census needs. None if rows are needed."""
    if not (table.is_file and request.bins_suffice):
        return None
    target, score, anchor = request.target, nw.col(SCORE), _anchor(request.target)
    losses = _LOSSES[: len(_by_truth(target, score))]
    faulty = any_of([fault.where for fault in request.faults(table)])
    terms = {name: nw.col(name) - anchor if anchor else nw.col(name) for name in losses}
    totals = {ROWS: nw.len(), SCORE: score.max(), _LEAST_SCORE: score.min()}
    totals |= {name: nw.col(name).sum() for name in losses}
    if COUNT in table.headings:
        terms = {name: term * nw.col(COUNT) for name, term in terms.items()}
        totals[COUNT] = nw.col(COUNT).sum()
    names = [role for role in (GROUP, LABEL) if role in table.headings]
    place = (_place(target) * BINS_PER_UNIT).floor()
    rows = _with_losses(table.frame, target).with_columns(faulty=faulty, bin=place, **terms)
    return table.stored(rows.group_by("faulty", "bin", *names).agg(**totals))


def with_true_losses(bins: Frame, census: Census) -> Frame:
    """Add each bin's `COUNT` and `TRUTH`, and the `top`, `bottom` and `total` of its losses.

    Under one truth the loss is monotone in the score, so its extremes are at those of the score.
    """
    target = census.scored.decision.target

    def true(losses: list[nw.Expr]) -> nw.Expr:
        return nw.when(nw.col(TRUTH) == 1).then(losses[-1]).otherwise(losses[0])

    ends = {end: true(_by_truth(target, nw.col(end))) for end in (SCORE, _LEAST_SCORE)}
    sums = list(map(nw.col, _LOSSES[: 1 if census.labels is None else 2]))
    count = nw.col(COUNT if COUNT in census.cells else ROWS).cast(nw.Float64)
    truth = nw.lit(0, nw.Int64()) if census.labels is None else truth_of(census)
    return (
        bins.with_columns(truth.alias(TRUTH), count.alias(COUNT))
        .filter(nw.col(COUNT) > 0)
        .with_columns(**ends)
        .with_columns(
            top=nw.max_horizontal(*ends).clip(*target.loss_range()),
            bottom=nw.min_horizontal(*ends).clip(*target.loss_range()),
            total=true(sums) + nw.col(COUNT) * _anchor(target),
        )
    )


def are_narrow(bins: Frame) -> bool:
    """Whether the bins are narrow beside the spread of the loss within a class."""
    count, top, width = nw.col(COUNT), nw.col("top"), nw.col("top") - nw.col("bottom")
    terms = {"tops": count * top, "squares": count * top * top, "widths": count * width * width}
    sums = fetch(bins.with_columns(**terms).group_by(TRUTH).agg(nw.col(COUNT, *terms).sum()))
    spread = max(0.0, (sums["squares"] - sums["tops"] ** 2 / sums[COUNT]).sum())
    return bool(sums["widths"].sum() <= WIDEST_BINS**2 * spread)


def _with_losses(rows: Frame, target: Target) -> Frame:
    if not isinstance(target, LogLoss):
        losses = zip(_LOSSES, _by_truth(target, nw.col(SCORE)), strict=False)
        return rows.with_columns(**dict(losses))
    # The portable logarithm clips each score three times, which costs a third of the whole pass.
    least, greatest = f"'{float(target.clip)}'::double", f"'{1 - float(target.clip)}'::double"
    items = (
        f"0 - ln(greatest(least({served}, {greatest}), {least})) as {name}"
        for name, served in zip(_LOSSES, (f"1 - {SCORE}", SCORE), strict=True)
    )
    return lazy(rows.to_native().project(f"*, {', '.join(items)}"))


def _by_truth(target: Target, score: nw.Expr) -> list[nw.Expr]:
    if not isinstance(target, LogLoss | Brier):
        return [score]
    return [forecast_loss(target, [1 - score, score], truth) for truth in (0, 1)]


def _place(target: Target) -> nw.Expr:
    """The scale on which the bins are even."""
    if isinstance(target, LogLoss):
        return nw.col(_LOSSES[0]) - nw.col(_LOSSES[1])
    low, high = (0.0, 1.0) if isinstance(target, Brier) else target.loss_range()
    share = ((nw.col(SCORE) - low) / (high - low)).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    return (share / (1 - share) if isinstance(target, Brier) else share).log()


def _anchor(target: Target) -> float:
    """Losses are summed from the point of their range nearest to 0, which keeps their digits."""
    low, high = target.loss_range()
    return min(max(0.0, low), high)
