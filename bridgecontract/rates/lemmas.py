"""One-step lemmas. Each gives a decrease that is guaranteed; a negative one limits the rise."""

from bridgecontract.base.rounding import pad_down, pad_up
from bridgecontract.rates import methods
from bridgecontract.rates.clauses import ANGLE, POSITIVE_STEP, SHORT_STEP, WOLFE
from bridgecontract.rates.entry import Clause, Confidence, Entry, Form, Property, Quantity
from bridgecontract.rates.recursions import descent_gain, exact_wolfe, usual_wolfe

_UPPER_MODEL = "The quadratic upper bound that smoothness gives along the step."
_WOLFE = "Zoutendijk's argument, keeping both lower bounds on the decrease for w."

ENTRIES = (
    Entry(
        "gd-descent",
        methods.GD,
        Quantity.DECREASE,
        clauses=(POSITIVE_STEP,),
        textbook=Form(
            "α(1 − αL/2)‖g‖²",
            lambda alpha, L, grad_squared: descent_gain(alpha, L) * grad_squared,
            exact=True,
        ),
        source=_UPPER_MODEL,
        note="The familiar ‖g‖²/(2L) holds at α = 1/L only.",
    ),
    Entry(
        "wolfe-descent-angle",
        methods.LINE_SEARCH,
        Quantity.DECREASE,
        clauses=(WOLFE, Clause("0 < cos θ ≤ 1", lambda cosine: 0 < cosine <= 1)),
        textbook=Form(
            "w₀·cos²θ·‖g‖²/L",
            lambda c1, c2, cosine, L, grad_squared: (
                usual_wolfe(c1, c2) * cosine**2 * grad_squared / L
            ),
        ),
        tighter=(
            Form(
                "w·cos²θ·‖g‖²/L",
                lambda c1, c2, cosine, L, grad_squared: (
                    exact_wolfe(c1, c2) * cosine**2 * grad_squared / L
                ),
                exact=True,
            ),
        ),
        source=_WOLFE,
        note="Sufficient decrease alone, as in backtracking, is not enough.",
    ),
    Entry(
        "wolfe-descent",
        methods.LINE_SEARCH,
        Quantity.DECREASE,
        clauses=(WOLFE, ANGLE),
        textbook=Form(
            "w₀η²‖g‖²/L",
            lambda c1, c2, eta, L, grad_squared: usual_wolfe(c1, c2) * eta**2 * grad_squared / L,
        ),
        tighter=(
            Form(
                "wη²‖g‖²/L",
                lambda c1, c2, eta, L, grad_squared: (
                    exact_wolfe(c1, c2) * eta**2 * grad_squared / L
                ),
            ),
        ),
        source=_WOLFE,
    ),
    Entry(
        "prox-descent",
        methods.PROXIMAL,
        Quantity.DECREASE,
        clauses=(SHORT_STEP,),
        textbook=Form(
            "α‖g‖²/2 − g·(x − z)",
            lambda alpha, grad_squared, inner=0.0: pad_down(alpha * grad_squared / 2) - inner,
            assumes=(Property.CONVEX,),
        ),
        tighter=(
            Form(
                "α(1 − αL/2)‖g‖²",
                lambda alpha, L, grad_squared: descent_gain(alpha, L) * grad_squared,
                clauses=(Clause("z = x, so inner is not given", lambda inner=None: inner is None),),
                exact=True,
            ),
        ),
        source="The quadratic upper bound on f, added to the optimality condition of the prox.",
        note="Here g = (x − x⁺)/α, and the decrease is from the objective at z to that at x⁺.",
    ),
    Entry(
        "sgd-descent",
        methods.SGD,
        Quantity.DECREASE,
        confidence=Confidence.EXPECTATION,
        clauses=(POSITIVE_STEP,),
        textbook=Form(
            "α(1 − αL/2)‖g‖² − Lα²M/2",
            lambda alpha, L, M, grad_squared: (
                pad_down(descent_gain(alpha, L) * grad_squared) - pad_up(L * alpha**2 * M / 2)
            ),
            exact=True,
        ),
        source="The mean of the quadratic upper bound, given the past.",
        note="Subsampled least squares has in general no M that holds at every point.",
    ),
    Entry(
        "rcd-wolfe-descent",
        methods.RANDOM_WOLFE,
        Quantity.DECREASE,
        confidence=Confidence.EXPECTATION,
        clauses=(WOLFE,),
        textbook=Form(
            "w₀‖g‖²/(nL)",
            lambda c1, c2, n, L, grad_squared: usual_wolfe(c1, c2) * grad_squared / (n * L),
        ),
        tighter=(
            Form(
                "w‖g‖²/(n·Lmax)",
                lambda c1, c2, n, Lmax, grad_squared: (
                    exact_wolfe(c1, c2) * grad_squared / (n * Lmax)
                ),
            ),
            Form(
                "w‖g‖²/(nL)",
                lambda c1, c2, n, L, grad_squared: exact_wolfe(c1, c2) * grad_squared / (n * L),
            ),
        ),
        source="The Wolfe lemma along one coordinate, averaged over the coordinates.",
    ),
    Entry(
        "coordinate-descent-step",
        methods.ONE_COORDINATE,
        Quantity.DECREASE,
        clauses=(POSITIVE_STEP,),
        textbook=Form(
            "α(1 − α·Lmax/2)(∂_i f)²",
            lambda alpha, Lmax, grad_squared: descent_gain(alpha, Lmax) * grad_squared,
            exact=True,
        ),
        source=_UPPER_MODEL,
    ),
    Entry(
        "block-descent-step",
        methods.ONE_BLOCK,
        Quantity.DECREASE,
        clauses=(POSITIVE_STEP,),
        textbook=Form(
            "α(1 − α·LB/2)‖∇_B f‖²",
            lambda alpha, LB, grad_squared: descent_gain(alpha, LB) * grad_squared,
            exact=True,
        ),
        source=_UPPER_MODEL,
        note="Lmax cannot stand for LB.",
    ),
)
