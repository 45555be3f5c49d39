"""The bridge from a proper loss to a review queue that takes the highest scores."""

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import pad_up
from bridgecontract.bounds.arguments import entry_for, require_non_negative, require_share
from bridgecontract.bounds.bridges.margin import psi
from bridgecontract.bounds.bridges.proper import PROPER_BRIDGES


def queue_regret(excess: float, *, loss: str, capacity: float) -> float:
    """Bound the positives missed per population row, beyond those that the best ranking misses.

    The queue takes the share `capacity` of rows with the highest probability. The bound also holds
    in expectation for the top k of each independent batch of N rows, with capacity k/N.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        capacity: The share of rows that the queue takes.

    Claim: the regret is at most the result. No smaller bound is valid.
    Source: derived here. Wrongly queued and wrongly skipped rows have equal mass, at most
        m = min(capacity, 1 − capacity), and pair off. A pair is cheapest to misorder when both get
        one report, and at ½; each then has the excess of a wrong sign with the pair's regret.
    Checked: the excess is finite and at least 0; the loss is log loss or Brier loss.
    Assumed: the excess is over all functions; the queue is full; ties are broken without the label.
    """
    entry_for(loss, PROPER_BRIDGES, "a review queue")
    require_non_negative(excess=excess)
    require_share(capacity=capacity)
    swapped = float(min(capacity, 1 - capacity))
    if excess >= 2 * swapped:
        return swapped
    return min(swapped, pad_up(swapped * psi(excess / (2 * swapped), loss=loss)))


def queue_precision_regret(excess: float, *, loss: str, capacity: float) -> float:
    """`queue_regret` as the precision lost against the best ranking.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        capacity: The share of rows that the queue takes.
    """
    require(capacity > 0, f"precision needs a capacity above 0, got {capacity}")
    return min(1.0, pad_up(queue_regret(excess, loss=loss, capacity=capacity) / capacity))


def queue_recall_regret(
    excess: float, *, loss: str, capacity: float, prevalence_lower: float
) -> float:
    """`queue_regret` as the recall lost, given a lower bound on the share of positive rows.

    Args:
        excess: The model's mean training loss on the population, minus the least that any function
            has.
        loss: "log" or "brier".
        capacity: The share of rows that the queue takes.
        prevalence_lower: The least that the share of positive rows can be.
    """
    require(
        0 < prevalence_lower <= 1,
        f"prevalence_lower must be above 0 and at most 1, got {prevalence_lower}",
    )
    return min(1.0, pad_up(queue_regret(excess, loss=loss, capacity=capacity) / prevalence_lower))
