"""An estimator's parameters, which scikit-learn adds and retires from one release to the next."""

import inspect
from typing import Any

from bridgecontract.base.errors import UnsupportedModelError

# These steer the solver, the search for a strength or the output. None changes the objective.
INCIDENTAL = """
    Cs alpha_per_target alphas average break_ties cache_size copy_X cv decision_function_shape dual
    early_stopping eps eta0 gcv_mode l1_ratios max_iter n_alphas n_iter_no_change n_jobs power_t
    precompute probability random_state scoring selection shrinking shuffle solver store_cv_results
    store_cv_values tol use_legacy_attributes validation_fraction verbose warm_start
"""


def in_use(estimator: Any, name: str, otherwise: Any) -> Any:
    """A parameter's value, unless this release has retired it or does not have it yet."""
    value = getattr(estimator, name, otherwise)
    return otherwise if isinstance(value, str) and value == "deprecated" else value


def unknown_defaults(kind: type, read: str) -> dict[str, Any]:
    """The parameters of a class that are not incidental, and not among the names in `read`."""
    known = {*INCIDENTAL.split(), *read.split()}
    parameters = inspect.signature(kind).parameters
    return {name: each.default for name, each in parameters.items() if name not in known}


def require_known(estimator: Any, kind: type, read: str) -> None:
    """Refuse a fit that sets a parameter of a later release: its objective may be another."""
    for name, default in unknown_defaults(kind, read).items():
        if repr(getattr(estimator, name, default)) != repr(default):
            raise UnsupportedModelError(
                f"{kind.__name__} has a parameter {name!r} that this library does not know, and "
                "it may change the objective: leave it at its default, or upgrade bridgecontract"
            )
