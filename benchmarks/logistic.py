"""A logistic regression's penalty, spelled as the installed scikit-learn wants it."""

import math

from sklearn.linear_model import LogisticRegression

HAS_ALPHA = "alpha" in LogisticRegression().get_params()


def strength(alpha: float) -> dict[str, float]:
    """The keyword for a penalty of that strength, which is 1/C before release 1.10."""
    return {"alpha": alpha} if HAS_ALPHA else {"C": 1 / alpha if alpha else math.inf}
