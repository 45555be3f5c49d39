"""The direct route from rows that may still grow: every bound holds at all sizes at once."""

from functools import partial

from bridgecontract.bounds.mean.anytime import anytime_lower, anytime_upper
from bridgecontract.bounds.mean.sample import Sample
from bridgecontract.bounds.mean.summary import sample_mean
from bridgecontract.bounds.shift.anytime import anytime_ball_upper, anytime_mixture
from bridgecontract.bounds.shift.balls import Ball, is_single_law
from bridgecontract.bounds.shift.confidence import ball_estimate
from bridgecontract.bounds.strata.mixture import mixture_estimate
from bridgecontract.bounds.strata.shares import Shares
from bridgecontract.records.evidence.anytime import AnytimeMean
from bridgecontract.records.evidence.shift import MeasuredShift, PopulationSet
from bridgecontract.rules import derive
from bridgecontract.rules.across import Groups
from bridgecontract.rules.context import Context
from bridgecontract.rules.direct import not_carried
from bridgecontract.rules.held_out import MeanView, mean_links
from bridgecontract.rules.largest_mean import LargestMean, Means
from bridgecontract.rules.links import Link, Withdrawn
from bridgecontract.rules.strata import Strata


@derive.register
def _anytime_mean(evidence: AnytimeMean, context: Context) -> list[Link]:
    if evidence.groups_from_rows or evidence.selected_from:
        raise Withdrawn(
            "not-fixed-in-advance",
            "The rows chose the groups or the model, and later rows could choose others.",
            "Certify one model again, listing every group in group_names=.",
        )
    if (shift := context.contract.spans.shift) and isinstance(shift.evidence, MeasuredShift):
        raise Withdrawn(
            "not-fixed-in-advance",
            "The size of the shift was measured with bounds that need a fixed number of rows.",
            "Declare the size of the shift, or certify again without stopping=.",
        )
    return mean_links(evidence, context, Strata, _AnytimeView)


class _AnytimeMeans(Means):
    @staticmethod
    def plain(sample: Sample) -> LargestMean:
        return LargestMean(
            upper=lambda delta, method: anytime_upper(sample, delta=delta),
            lower=lambda delta, method: anytime_lower(sample, delta=delta),
            estimate=partial(sample_mean, sample),
        )

    def _in_ball(self, sample: Sample, ball: Ball) -> LargestMean:
        if sample.weights is not None and not is_single_law(ball):
            raise not_carried(
                "No anytime bound carries a mean of weighted rows or clusters over this shift.",
                "Declare NoShift or a SubgroupMix, or fix the number of rows in advance and leave "
                "out stopping=.",
            )
        return LargestMean(
            upper=lambda delta, method: anytime_ball_upper(sample, ball, delta=delta),
            lower=self.plain(sample).lower,  # The ball holds the reference population.
            estimate=partial(ball_estimate, sample, ball),
        )

    def _mixed(self, parts: list[Sample], shares: Shares) -> LargestMean:
        return LargestMean(
            upper=lambda delta, method: anytime_mixture(parts, shares, delta=delta),
            lower=lambda delta, method: anytime_mixture(parts, shares, delta=delta, upper=False),
            estimate=partial(mixture_estimate, parts, shares),
        )


class _AnytimeView(MeanView):
    """The groups are fixed, so the truly worst one is the same at every look."""

    means_of = _AnytimeMeans

    def groups_under(self, populations: PopulationSet | None) -> Groups:
        """Only each group's own bounds, since the ways to pool rows need fixed sizes.

        Whether a bound ever fails depends on its group's own stream, so they stay independent.
        """
        groups = super().groups_under(populations)
        return Groups(groups.figures, vary=groups.vary)
