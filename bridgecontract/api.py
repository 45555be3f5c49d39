"""The builders, as users call them: each returns a `Contract`."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from bridgecontract.contract import Contract
from bridgecontract.fitted import candidates, models
from bridgecontract.heldout import predictions, tables
from bridgecontract.records.contract import ContractRecord

Arguments = ParamSpec("Arguments")


def _public(build: Callable[Arguments, ContractRecord]) -> Callable[Arguments, Contract]:
    @wraps(build, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Contract:
        return Contract.model_construct(**dict(build(*arguments, **keywords)))

    return call


certify = _public(models.certify)
certify_candidates = _public(candidates.certify_candidates)
certify_predictions = _public(predictions.certify_predictions)
certify_losses = _public(predictions.certify_losses)
certify_table = _public(tables.certify_table)
