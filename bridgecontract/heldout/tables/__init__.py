"""Contracts from tables of predictions, aggregated where the rows live."""

from collections.abc import Sequence
from typing import Any, Unpack

from bridgecontract.base.errors import needs_extra
from bridgecontract.heldout.options import Options, read_options
from bridgecontract.records.contract import ContractRecord


def certify_table(
    table: Any,
    *,
    label: str | None = None,
    score: str | Sequence[str] | None = None,
    loss: str | None = None,
    threshold: float | None = None,
    comparator: str | Sequence[str] | None = None,
    **keywords: Unpack[Options],
) -> ContractRecord:
    """Make a contract from a file or a frame of held-out predictions, of any size.

    `table` is a CSV, TSV, JSON Lines or Parquet file, or a pandas, polars, Arrow, DuckDB, Dask or
    Spark frame. Name the columns `label` and `score`, as for `certify_predictions`, or the column
    `loss`, as for `certify_losses`. `score` and `comparator` may list one column for each class.
    The other keywords are those of `Options`, where `groups`, `clusters`, `counts` and `ids` name
    columns, and `train_ids` may be a file that has the same column of ids.
    """
    with needs_extra("tables"):
        from bridgecontract.heldout.tables.contracts import contract_for
        from bridgecontract.heldout.tables.request import request_of

    request = request_of(
        label=label,
        score=score,
        loss=loss,
        comparator=comparator,
        threshold=threshold,
        options=read_options(keywords),
    )
    return contract_for(table, request)
