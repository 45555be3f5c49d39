"""From what a result bounds to the objective gap, the one quantity that a contract can use."""

import math
from collections.abc import Callable
from dataclasses import replace

from bridgecontract.base.rounding import pad_up
from bridgecontract.rates.certificate import Certificate, assumptions, by_step, obstacles
from bridgecontract.rates.clauses import SOME_STEPS
from bridgecontract.rates.entry import Clause, Form, Property, Quantity

_FACTORS = {
    Quantity.AVERAGE_GAP: Form("1", lambda: 1.0),
    Quantity.REGRET: Form("1/k", lambda k: 1 / k, clauses=(SOME_STEPS,)),
    Quantity.DISTANCE: Form("L/2", lambda L: L / 2),
    Quantity.GRADIENT: Form(
        "1/(2μ)",
        lambda mu: 1 / (2 * mu),
        clauses=(
            Clause(
                "0 < μ ≤ min(L, Lmax)",
                lambda mu, L=math.inf, Lmax=math.inf: 0 < mu <= min(L, Lmax),
            ),
        ),
        assumes=(Property.GRADIENT_DOMINATED,),
    ),
}


def as_gap(certificate: Certificate) -> Certificate:
    """Restate a certificate as a bound on the objective gap at its entry's `iterate`.

    A gap that is an average covers the mean or the best of the iterates, but not the last.

    Args:
        certificate: A bound on a gap, a squared distance (given `L`) or a squared gradient norm
            (given `mu`).

    Claim: gap ≤ L·distance²/2 and gap ≤ ‖g‖²/(2μ). A descent method ends no higher than the
        iterate of least gradient. The gap at a mean of iterates is at most their mean gap.
    Source: smoothness, gradient domination and convexity, each by its definition.
    Checked: the curvature that the conversion needs is among the certificate's constants.
    Assumed: the result's `assumed`.
    """
    if certificate.quantity is Quantity.GAP or certificate.value is None:
        return certificate
    factor = _FACTORS.get(certificate.quantity)
    if factor is None:
        return certificate.withdrawn(("the decrease in one step says nothing about the gap",))
    constants = certificate.constants
    unstated = [each for each in factor.assumes if each not in certificate.properties]
    if reasons := obstacles(factor, factor.clauses, constants, unstated):
        return certificate.withdrawn((f"{certificate.quantity} is not a gap", *reasons))
    added = (*(each.statement for each in factor.assumes), *assumptions([factor], constants))
    return replace(
        certificate.times(factor(constants), factor.text),
        quantity=Quantity.GAP,
        assumed=tuple(dict.fromkeys(certificate.assumed + added)),
    )


def gap_by_step(certificate: Certificate) -> Callable[[int], float]:
    """`by_step` as a gap, for a result on the gap or the distance at the last iterate."""
    value = by_step(certificate)
    if certificate.quantity is Quantity.GAP:
        return value
    factor = _FACTORS[Quantity.DISTANCE](certificate.constants)
    return lambda k: pad_up(value(k) * factor)
