"""The claims of a contract: those that were given, and those that a limit or a target brings."""

from collections.abc import Mapping, Sequence

from bridgecontract.base.errors import require
from bridgecontract.metrics.catalog import IDEALS, METRICS
from bridgecontract.metrics.targets import Queue, Score, Target
from bridgecontract.records.claims import Claim
from bridgecontract.records.keywords import Options


def claims_of(
    target: Target,
    options: Options,
    comparator: str | None,
    groups: Mapping[str | None, Sequence[str]],
) -> tuple[Claim, ...]:
    """The headline, with its claims on each attribute's groups, and then the given claims."""
    given, limit = list(options.get("claims") or ()), options.get("limit")
    claims = []
    if limit is not None or not given:
        is_score = isinstance(target, Score) and comparator not in IDEALS
        metric, side = ("score", "at_least") if is_score else ("risk", "at_most")
        if target.headline != "risk" and comparator not in IDEALS:
            fits_limit = limit is None or not METRICS[target.headline].higher_is_better
            metric = target.headline if fits_limit else metric
        headline = Claim.from_data({"metric": metric, "comparator": comparator, side: limit})
        claims.append(headline)
        if headline.comparator in IDEALS:
            claims.append(headline := Claim("risk"))
        for attribute, names in groups.items():
            claims += [headline.replace(worst_of=names, attribute=attribute)] if names else []
            claims += (headline.replace(group=name, attribute=attribute) for name in names)
    claims += given
    if (
        isinstance(target, Queue)
        and (load := Claim("flagged", at_most=target.capacity)) not in given
    ):
        claims.append(load)
    for own in dict.fromkeys([None, *(claim.target for claim in given)]):
        shown = {(c.metric, c.target or target) for c in claims if not c.comparator}
        names = (own or target).companions
        fits = own is None or own.reads == "predictions"  # No other is allowed beside the target.
        claims += (Claim(n, target=own) for n in names if fits and (n, own or target) not in shown)
    return tuple(claims)


def require_compared(claims: Sequence[Claim], comparator: str | None) -> None:
    """A limit that was meant for a difference must not pass as one on the model alone."""
    require(
        comparator in (None, *IDEALS)
        or any(claim.comparator for claim in claims)
        or all(claim.limit is None for claim in claims),
        "no claim compares with the comparator, so each limit would be on the model alone. For "
        f"a difference, name {comparator!r} as the claim's comparator. Otherwise leave out the "
        "comparator",
    )
