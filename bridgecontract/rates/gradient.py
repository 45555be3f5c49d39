"""Gradient descent, with a fixed step, a Wolfe line search or a proximal map."""

import math

from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.rates import methods
from bridgecontract.rates.clauses import (
    ANGLE,
    CURVED,
    POSITIVE_STEP,
    SHORT_STEP,
    SOME_STEPS,
    STABLE_STEP,
    WOLFE,
)
from bridgecontract.rates.entry import Clause, Entry, Form, Iterate, Property, Quantity
from bridgecontract.rates.recursions import (
    LEAST_EXPONENT,
    contraction,
    decay,
    exact_wolfe,
    least_gradient,
    linear,
    log_factor,
    slack,
    usual_wolfe,
)


def _nonconvex(k: int, alpha: float, L: float, gap0: float) -> float:
    h = alpha * L
    return 4 * L * gap0 / (k * h * (4 - max(h, h**2)) + 2)


def _convex(k: int, alpha: float, L: float, R: float) -> float:
    return L * R**2 / 2 * max(1 / (2 * k * alpha * L + 1), contraction(k, alpha, L, L))


def _from_distance(k: int, alpha: float, L: float, mu: float, R: float) -> float:
    # expm1 keeps the digits that (1 − αμ)^(−2k) − 1 loses when μ is small.
    growth = math.expm1(-max(2 * k * log_factor(alpha * mu), LEAST_EXPONENT / 2))
    return L * R**2 / 2 * max(mu / (mu + L * growth), contraction(k, alpha, L, L))


def _regret(alpha: float, R: float, grad_squared_sum: float, Rk: float = 0.0) -> float:
    return (pad_up(alpha**2 * grad_squared_sum + R**2) - pad_down(Rk**2)) / (2 * alpha)


_CONTRACTED_GAP = Form(
    "r^2k·Δ₀",
    lambda k, alpha, L, mu, gap0: contraction(k, alpha, L, mu) * gap0,
    assumes=(Property.STRONGLY_CONVEX,),
    exact=True,
)
_TEXTBOOK_CONVEX = Form(
    "R²/(2αk)", lambda k, alpha, R: R**2 / (2 * alpha * k), clauses=(SHORT_STEP, SOME_STEPS)
)
_TAYLOR = "Taylor, Hendrickx and Glineur (2018), on the proximal gradient method."
_KIM = "Kim, A proof of the exact convergence rate of gradient descent (arXiv:2412.04427)."
_TELESCOPED = "The change in ‖x − x*‖² over one step, summed over the run."

ENTRIES = (
    Entry(
        "gd-nonconvex",
        methods.GD,
        Quantity.GRADIENT,
        clauses=(STABLE_STEP,),
        textbook=Form(
            "2LΔ₀/(kh(2 − h) + 1)",
            lambda k, alpha, L, gap0: 2 * L * gap0 / (k * alpha * L * slack(alpha, L) + 1),
        ),
        tighter=(
            Form(
                "4LΔ₀/(k·min(4h − h², 4h − h³) + 2)",
                _nonconvex,
                clauses=(Clause("αL ≤ √3", lambda alpha, L: alpha * L <= math.sqrt(3)),),
                exact=True,
            ),
        ),
        source="The descent lemma, summed. Tighter: Abbaszadehpeivasti, de Klerk and Zamani.",
        note="The minimum is over the k + 1 gradients at x_0, …, x_k.",
    ),
    Entry(
        "gd-convex",
        methods.GD,
        Quantity.GAP,
        assumes=(Property.CONVEX,),
        clauses=(STABLE_STEP,),
        textbook=_TEXTBOOK_CONVEX,
        tighter=(Form("(LR²/2)·max(1/(2kh + 1), (1 − h)^2k)", _convex, exact=True),),
        source=f"Drori and Teboulle (2014) for h ≤ 1. For longer steps: {_KIM}",
    ),
    Entry(
        "gd-strongly-convex",
        methods.GD,
        Quantity.GAP,
        clauses=(STABLE_STEP, CURVED),
        textbook=Form(
            "(1 − αμ)^k·Δ₀",
            lambda k, alpha, mu, gap0: decay(alpha * mu, k) * gap0,
            clauses=(SHORT_STEP,),
            assumes=(Property.GRADIENT_DOMINATED,),
        ),
        tighter=(_CONTRACTED_GAP,),
        source=f"The descent lemma with gradient domination. Tighter: {_TAYLOR}",
    ),
    Entry(
        "gd-strongly-convex-distance",
        methods.GD,
        Quantity.DISTANCE,
        assumes=(Property.STRONGLY_CONVEX,),
        clauses=(STABLE_STEP, CURVED),
        textbook=Form(
            "r^2k·R²", lambda k, alpha, L, mu, R: contraction(k, alpha, L, mu) * R**2, exact=True
        ),
        source=_TAYLOR,
    ),
    Entry(
        "gd-strongly-convex-from-distance",
        methods.GD,
        Quantity.GAP,
        assumes=(Property.STRONGLY_CONVEX,),
        clauses=(STABLE_STEP, CURVED),
        textbook=Form(
            "(L/2)·r^2k·R²",
            lambda k, alpha, L, mu, R: L / 2 * contraction(k, alpha, L, mu) * R**2,
        ),
        tighter=(
            Form(
                "(LR²/2)·max(μ/(μ − L + L(1 − αμ)^(−2k)), (1 − h)^2k)",
                _from_distance,
                clauses=(Clause("αμ < 1", lambda alpha, mu: alpha * mu < 1),),
                exact=True,
            ),
        ),
        source=_KIM,
    ),
    Entry(
        "gd-regret",
        methods.GD,
        Quantity.REGRET,
        iterate=Iterate.AVERAGE,
        assumes=(Property.CONVEX,),
        clauses=(POSITIVE_STEP,),
        textbook=Form(
            "(α/2)·Σ‖g_i‖² + R²/(2α)",
            lambda alpha, R, grad_squared_sum: _regret(alpha, R, grad_squared_sum),
        ),
        tighter=(
            Form(
                "(α/2)·Σ‖g_i‖² + (R² − Rk²)/(2α)",
                lambda alpha, R, grad_squared_sum, Rk: _regret(alpha, R, grad_squared_sum, Rk),
                clauses=(
                    Clause(
                        "Rk² ≤ R² + α²·Σ‖g_i‖²",
                        lambda alpha, R, grad_squared_sum, Rk: (
                            Rk**2 <= R**2 + alpha**2 * grad_squared_sum
                        ),
                    ),
                ),
            ),
        ),
        source=_TELESCOPED,
        note="Regret is the sum of the gaps at x_0, …, x_{k−1}. Subgradients are allowed.",
    ),
    Entry(
        "gd-lipschitz-average",
        methods.GD,
        Quantity.AVERAGE_GAP,
        iterate=Iterate.AVERAGE,
        assumes=(Property.CONVEX,),
        clauses=(POSITIVE_STEP, SOME_STEPS),
        textbook=Form("αG²/2 + R²/(2αk)", lambda k, alpha, R, G: _regret(alpha, R, k * G**2) / k),
        source=_TELESCOPED,
        note="At α = R/(G√k), and at no other step, this is GR/√k and is exact. It covers the mean "
        "and the best of x_0, …, x_{k−1}, but not the last iterate.",
    ),
    Entry(
        "wolfe-nonconvex",
        methods.LINE_SEARCH,
        Quantity.GRADIENT,
        clauses=(WOLFE, ANGLE, SOME_STEPS),
        textbook=Form(
            "LΔ₀/(η²w₀k)",
            lambda k, c1, c2, eta, L, gap0: least_gradient(
                usual_wolfe(c1, c2) * eta**2 / L, k, gap0
            ),
        ),
        tighter=(
            Form(
                "LΔ₀/(η²wk)",
                lambda k, c1, c2, eta, L, gap0: least_gradient(
                    exact_wolfe(c1, c2) * eta**2 / L, k, gap0
                ),
            ),
        ),
        source="wolfe-descent, summed over the run.",
    ),
    Entry(
        "wolfe-strongly-convex",
        methods.LINE_SEARCH,
        Quantity.GAP,
        assumes=(Property.GRADIENT_DOMINATED,),
        clauses=(WOLFE, ANGLE, CURVED),
        textbook=Form(
            "(1 − 2μη²w₀/L)^k·Δ₀",
            lambda k, c1, c2, eta, L, mu, gap0: linear(
                usual_wolfe(c1, c2) * eta**2 / L, k, mu, gap0
            ),
        ),
        tighter=(
            Form(
                "(1 − 2μη²w/L)^k·Δ₀",
                lambda k, c1, c2, eta, L, mu, gap0: linear(
                    exact_wolfe(c1, c2) * eta**2 / L, k, mu, gap0
                ),
            ),
        ),
        source="wolfe-descent with gradient domination.",
    ),
    Entry(
        "prox-gradient-convex",
        methods.PROXIMAL,
        Quantity.GAP,
        assumes=(Property.CONVEX,),
        clauses=(SHORT_STEP, SOME_STEPS),
        textbook=_TEXTBOOK_CONVEX,
        tighter=(Form("R²/(4αk)", lambda k, alpha, R: R**2 / (4 * alpha * k), exact=True),),
        source="prox-descent at a minimizer, summed. Tighter: Teboulle and Vaisbourd.",
        note="The smooth case's LR²/(4k + 2) is false here.",
    ),
    Entry(
        "prox-gradient-strongly-convex",
        methods.PROXIMAL,
        Quantity.GAP,
        clauses=(STABLE_STEP, CURVED),
        textbook=_CONTRACTED_GAP,
        source=_TAYLOR,
    ),
)
