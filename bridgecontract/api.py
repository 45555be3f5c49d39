"""The calls that make a contract."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, Unpack

from bridgecontract.base.arrays import Ints
from bridgecontract.base.progress import working
from bridgecontract.contract import Contract
from bridgecontract.fitted.candidates import contract_for_candidates
from bridgecontract.fitted.models import contract_for_model
from bridgecontract.heldout.calls.arguments import read_options
from bridgecontract.heldout.calls.predictions import contract_for_losses, contract_for_predictions
from bridgecontract.heldout.calls.scores import contract_for_scores
from bridgecontract.heldout.calls.tables import contract_for_table
from bridgecontract.heldout.calls.to_label import positions_to_label
from bridgecontract.metrics.targets import Brier, LogLoss
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.approximation import DeclaredApproximation
from bridgecontract.records.keywords import CommonOptions, Options, ScoreOptions, TableOptions
from bridgecontract.records.signatures import spelled_out
from bridgecontract.release.settings import settings_of

Arguments = ParamSpec("Arguments")


def _keeping_settings(call: Callable[Arguments, Contract]) -> Callable[Arguments, Contract]:
    """Store a call's optional arguments in its contract, so that a renewal loses none."""
    signature = inspect.signature(call)
    own = {name for name, each in signature.parameters.items() if each.default is not each.empty}

    @wraps(call)
    @working("Certifying")
    def keeping(*given: Arguments.args, **named: Arguments.kwargs) -> Contract:
        contract, arguments = call(*given, **named), signature.bind(*given, **named).arguments
        keywords = {name: arguments[name] for name in own & arguments.keys()}
        keywords |= arguments.get("keywords", {})
        settings = settings_of(keywords, is_table="table" in arguments)
        fields: dict[str, Any] = dict(contract) | {"settings": settings}
        return Contract.model_construct(**fields)

    return keeping


@spelled_out
@_keeping_settings
def certify(
    model: Any,
    *,
    holdout: tuple[Any, Any] | Any,
    train: tuple[Any, Any] | Any = None,
    threshold: float | None = None,
    comparator: Any = None,
    approximation_error: float | DeclaredApproximation | None = None,
    challenger: Any = None,
    batch_size: int | None = None,
    deployment_inputs: Any = None,
    **keywords: Unpack[Options],
) -> Contract:
    """Make a contract for a fitted model, from rows that it has never seen.

    A module runs in eval mode with no gradients, on the device and in the float type of its
    weights, and its modes are put back. From a dict of outputs, the entry `logits` is taken. A
    DataLoader that weights or repeats its rows is refused. Without `model_file`, a scikit-learn
    model gets the digest of its `pickle.dump`.

    With `train`, the spans of a linear model need a `LinearClass`, rows with no clusters or counts,
    and a training loss that scores the decision itself. It does not for a subclass that overrides
    `predict`, for a classifier under a regression target, or for a regression used as a classifier,
    unless its labels are −1 and 1 and 1 is positive. `train` carries no sample weights, so what a
    fit's weights cost counts as optimization gap.

    Args:
        model: Anything fitted that has `predict`, a torch module, or a function of a batch of rows.
        holdout: The held-out rows, as `(X, y)` or as a DataLoader of such pairs.
        train: The training rows. They are checked against the held-out ones, and fill the spans
            that can be measured.
        threshold: Flag a row when its probability, or else its decision function, is at least
            this. Without it, the decision is the model's own prediction.
        comparator: A frozen model or its output, "best-threshold", "best-in-class" or "bayes". The
            headline is then the model's loss minus the comparator's.
        approximation_error: Declares how much more training loss the best member of `model_class`
            has than the best function.
        challenger: Another fitted model, which shows how much a better model would save. It can
            refute that declaration.
        batch_size: How many rows a module or a function gets at once. 256 by default.
        deployment_inputs: Unlabeled rows from deployment, as `X`. The model's output on them gives
            the size of the declared kind of shift.

    Examples:
        >>> import bridgecontract as bc
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> model = GaussianNB().fit(X[::2], y[::2])
        >>> contract = bc.certify(model, holdout=(X[1::2], y[1::2]), shift=bc.NoShift(), limit=0.15)
        >>> contract.evaluate().passed
        True
    """
    record = contract_for_model(
        model,
        read_options(keywords, Options),
        holdout=holdout,
        train=train,
        threshold=threshold,
        comparator=comparator,
        approximation_error=approximation_error,
        challenger=challenger,
        batch_size=batch_size,
        deployment_inputs=deployment_inputs,
    )
    return _public(record)


@spelled_out
@_keeping_settings
def certify_predictions(
    labels: Any,
    scores: Any,
    threshold: float | None = None,
    *,
    comparator: Any = None,
    challenger: Any = None,
    **keywords: Unpack[Options],
) -> Contract:
    """Make a contract from held-out labels and a model's output on the same rows.

    Args:
        labels: The true class or value of each row.
        scores: One score a row for the positive class, or predicted classes, or one column for
            each class, or a regression's predictions.
        threshold: The least score that is flagged. 0.5 by default for probabilities.
        comparator: A second model's output in any of those forms, or "best-threshold" on the same
            score, or "bayes". The headline is then the model's loss minus the comparator's.
        challenger: Another model's output, which shows how much a better model would save.

    Examples:
        >>> import bridgecontract as bc
        >>> labels, scores = [0] * 900 + [1] * 100, [0.1] * 910 + [0.8] * 90
        >>> contract = bc.certify_predictions(labels, scores, shift=bc.NoShift(), limit=0.02)
        >>> round(contract.evaluate().bound, 4)
        0.0169
    """
    options = read_options(keywords, Options)
    return _public(
        contract_for_predictions(labels, scores, threshold, comparator, challenger, options)
    )


@spelled_out
@_keeping_settings
def certify_losses(
    losses: Any, *, comparator: Any = None, **keywords: Unpack[CommonOptions]
) -> Contract:
    """Make a contract from a loss of your own on each held-out row, where lower is better.

    Args:
        losses: They lie in [0, 1], unless `target=BoundedLoss(low=..., high=...)` says otherwise.
        comparator: A second model's losses on the same rows.

    Examples:
        >>> import bridgecontract as bc
        >>> losses = [0] * 930 + [0.5] * 50 + [1] * 20
        >>> bc.certify_losses(losses, shift=bc.NoShift(), limit=0.06).evaluate().passed
        True
    """
    return _public(contract_for_losses(losses, comparator, read_options(keywords, CommonOptions)))


@spelled_out
@_keeping_settings
def certify_scores(
    scores: Any, *, comparator: Any = None, **keywords: Unpack[ScoreOptions]
) -> Contract:
    """Make a contract from a score of your own on each held-out row, where higher is better.

    Args:
        scores: They lie in [0, 1], unless `target=Score(low=..., high=...)` says otherwise. With
            `judge=`, these are the gold scores, and None or NaN on each row that nobody labeled.
        comparator: A second model's scores on the same rows. The headline is then the model's mean
            score minus the comparator's, so `at_least=-0.01` allows it to be one point worse.

    Examples:
        >>> import bridgecontract as bc
        >>> right = [True] * 860 + [False] * 140
        >>> result = bc.certify_scores(right, shift=bc.NoShift(), at_least=0.8).evaluate()
        >>> result.passed, round(result.bound, 3)
        (True, 0.841)
    """
    return _public(contract_for_scores(scores, comparator, keywords))


@spelled_out
@_keeping_settings
def certify_table(table: Any, **keywords: Unpack[TableOptions]) -> Contract:
    """Make a contract from a file or a frame of held-out predictions, of any size.

    Name the columns `label` and `score`, as for `certify_predictions`, or the column `loss`, as for
    `certify_losses`, or the column `metric`, as for `certify_scores`. `train_ids` may be a file
    that has the same column of ids.

    Args:
        table: A CSV, TSV, JSON Lines, Parquet, Feather or Excel file, a folder of Parquet parts, or
            a pandas, polars, Arrow, DuckDB, Dask or Spark frame.

    Examples:
        >>> import bridgecontract as bc
        >>> import pandas as pd
        >>> rows = pd.DataFrame({"fraud": [0, 0, 1], "score": [0.1, 0.7, 0.9], "n": [950, 10, 40]})
        >>> contract = bc.certify_table(rows, label="fraud", score="score", counts="n")
        >>> round(contract.evaluate().bound, 4)
        0.0169
    """
    return _public(contract_for_table(table, read_options(keywords, TableOptions)))


@spelled_out
@_keeping_settings
def certify_candidates(
    candidates: Mapping[Any, Any] | Sequence[Any],
    *,
    holdout: tuple[Any, Any] | None = None,
    threshold: float | None = None,
    chosen: str | int | None = None,
    preselected: bool = False,
    route: Literal["direct", "in-class", "oracle"] = "direct",
    surrogate: Brier | LogLoss | None = None,
    priors: Mapping[Any, float] | Sequence[float] | None = None,
    **keywords: Unpack[Options],
) -> Contract:
    """Choose among frozen models on held-out rows, and bound the regret against the best of them.

    Every claim pays for the choice. The contract's subject carries the name of the chosen model.

    Among K candidates, the regret takes 1/(K − 1) of its failure probability, since only the
    comparisons with the best one must hold. Every other claim takes 1/K, since any could have been
    chosen. A missed limit on the regret is always undecided, and a shift is applied to its bound
    and not to the rows. Clusters count equally, and `counts` is refused.

    The "in-class" route measures the calibration span as a step function: at each surrogate excess,
    the largest regret of any candidate that could have so little. It compares every pair, so it
    takes at most 200 candidates, or 100 with clusters, and it says nothing about the Bayes rule.

    On the "oracle" route, a candidate with the share w of `priors` gets the penalty
    W·√(ln(2/(wδ))/(2n)), for a loss of width W and n rows.

    Args:
        candidates: Fitted models or their outputs, by name or in a list. With a `BoundedLoss`
            target they are losses, and `holdout` is left out.
        holdout: The held-out rows, as `(X, y)`.
        threshold: The least score that is flagged.
        chosen: The candidate that the contract is for. By default, the best on these rows.
        preselected: Declares that `chosen` was picked before these rows were seen.
        route: "direct" is the tightest. "in-class" chooses on `surrogate` and fills three spans.
            "oracle" adds a penalty that grows as a candidate's share of `priors` shrinks.
        surrogate: The Brier score by default, for a classifier's decisions.
        priors: A positive weight for each candidate.

    Examples:
        >>> import bridgecontract as bc
        >>> losses = {"small": [1] * 200 + [0] * 800, "large": [1] * 50 + [0] * 950}
        >>> bc.certify_candidates(losses, target=bc.BoundedLoss(low=0, high=1)).subject.name
        'large'
    """
    record = contract_for_candidates(
        candidates,
        read_options(keywords, Options),
        holdout=holdout,
        threshold=threshold,
        chosen=chosen,
        preselected=preselected,
        route=route,
        surrogate=surrogate,
        priors=priors,
    )
    return _public(record)


@spelled_out
@working("Finding the rows to label")
def rows_to_label(
    scores: Any,
    comparator: Any,
    threshold: float | None = None,
    *,
    labels: Any = None,
    **keywords: Unpack[Options],
) -> Ints:
    """The positions of the rows whose labels could change a comparison of two models.

    By default those are the rows on which they disagree. Label them, and certify all the rows with
    `missing_labels="worst-case"` and the same keywords.

    Args:
        scores: The model's output on each row, in any form that `certify_predictions` takes.
        comparator: The second model's.
        threshold: The least score that is flagged. 0.5 by default for probabilities.
        labels: Those known so far, with NaN or None for the rest. Labeled rows are left out.

    Examples:
        >>> import bridgecontract as bc
        >>> bc.rows_to_label([0.9, 0.4, 0.2, 0.7], [0.8, 0.6, 0.1, 0.3]).tolist()
        [1, 3]
    """
    options = read_options(keywords, Options)
    return positions_to_label(scores, comparator, threshold, labels, options)


def _public(record: ContractRecord) -> Contract:
    return Contract.model_construct(**dict(record))
