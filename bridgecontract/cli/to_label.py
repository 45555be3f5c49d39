"""`bridgecontract to-label`."""

import csv
import inspect
import io
from typing import Any

from bridgecontract.base.errors import InputError
from bridgecontract.cli.certify import SetupFile, Table, certify, settings_of, with_flags
from bridgecontract.cli.console import emit, note


def to_label(table: Table, setup: SetupFile = None, **options: Any) -> None:
    """Print the ids of the rows whose labels could change a comparison of two models, as CSV.

    It takes the options of `certify`. With --label, rows that have one are left out.
    """
    from bridgecontract.heldout.calls.to_label import ids_to_label

    keywords = settings_of({k: value for k, value in options.items() if value is not None}, setup)
    try:
        ids, rows = ids_to_label(table, {k: v for k, v in keywords.items() if v is not None})
    except InputError as error:
        raise InputError(with_flags(str(error))) from error
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([each] for each in (keywords["ids"], *ids))
    emit(text.getvalue())
    note(
        f"{len(ids):,} of {rows:,} rows need a label. Fill those in, and certify all the rows "
        "with --missing-labels worst-case."
    )


to_label.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [each for each in inspect.signature(certify).parameters.values() if each.name != "output"]
)
