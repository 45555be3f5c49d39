"""The outputs of a model that may hedge: answers, sets of classes, and intervals."""

import json
import re
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Bools, Floats, without_tensor
from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.columns import Categories, name_of, numbers_of, refuse
from bridgecontract.heldout.source import Cells, Coded, Codes, RowError
from bridgecontract.metrics.targets import Reads
from bridgecontract.metrics.targets.hedged import ABSTAINED

_MEMBER = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*[^,\s]))""")
_PROBED_ROWS = 16
_WIDTH_ERROR = 1e-9
"""Ends that were made by adding half a width can lie this share too far apart."""
_SETS = "Give a boolean matrix with a column for each class, or a list of classes for each row"


def as_region(values: Any, role: str, reads: Reads) -> Any:
    """Sets or intervals as a matrix, or else lists of classes as text, as files hold them.

    MAPIE's outputs have a last axis for the confidence level, and may come after its predictions.
    """
    if isinstance(values, tuple) and len(values) == 2 and getattr(values[1], "ndim", 0) == 3:
        values = values[1]
    values = without_tensor(values)
    if getattr(values, "ndim", 0) == 3:
        require(
            values.shape[2] == 1,
            f"{role} has {values.shape[2]} confidence levels. Pick one, as in [:, :, 0]",
        )
        return values[:, :, 0]
    if reads != "sets" or len(getattr(values, "shape", ())) == 2:
        return values
    rows = values.to_list() if hasattr(values, "to_list") else values
    if not (isinstance(rows, Sequence | np.ndarray) and all(map(_is_collection, rows))):
        return values
    members = [each for row in rows for each in row]
    if members and all(isinstance(each, bool | np.bool_) for each in members):
        return [list(row) for row in rows]
    require(
        len(set(map(len, rows))) != 1
        or len(rows[0]) < 2
        or isinstance(rows[0], Set)
        or not all(each in (0, 1) for each in members),
        f"{role} could be a matrix of 0 and 1, or lists of the classes 0 and 1. Give a boolean "
        "array for a matrix, or a Python set for each row",
    )
    spelled = [json.dumps(sorted(map(name_of, row)), ensure_ascii=False) for row in rows]
    return np.array(spelled, object)


def membership_of(cells: Cells, role: str) -> Bools:
    """A matrix that says which classes are in each row's set."""
    require(not isinstance(cells, Coded) and cells.ndim == 2, f"{role} holds no sets. {_SETS}")
    assert not isinstance(cells, Coded)
    if cells.dtype.kind == "b":
        return cells
    numbers = numbers_of(cells, role)
    cause = f"is neither 0 nor 1, so these are no sets. {_SETS}"
    refuse((numbers != 0) & (numbers != 1), role, numbers.__getitem__, cause)
    return np.asarray(numbers == 1)


def require_no_sets(scores: Floats, role: str) -> None:
    """The highest of several equal marks would be the first class, whatever the set."""
    if scores.ndim == 2 and all(
        np.isin(rows, (0, 1)).all() for rows in (scores[:_PROBED_ROWS], scores)
    ):
        sizes = scores.sum(axis=1).astype(int)
        cause = (
            "classes are marked with 1, so these look like prediction sets and not scores. "
            "For sets, pass target=PredictionSets()"
        )
        refuse(sizes != 1, role, sizes.__getitem__, cause)


def listed_sets(lists: Categories, classes: Sequence[str], role: str) -> Bools:
    """From cells such as `["cat", "dog"]`, `{3, 5}` or `cat, dog`. The empty set is `[]`."""
    position = {name: code for code, name in enumerate(classes)}
    members = np.zeros((len(lists.names), len(classes)), bool)

    def fault(code: int, value: str, cause: str) -> RowError:
        return RowError(role, int((lists.codes == code).argmax()), value, cause)

    for code, text in enumerate(lists.names):
        inner = text[1:-1] if text[0] + text[-1] in ("[]", "{}") else text
        for name in map("".join, _MEMBER.findall(inner)):
            if name not in position:
                remedy = "Correct it, or list every class in classes="
                raise fault(code, name, f"is not one of {list(classes)[:10]}. {remedy}")
            if members[code, position[name]]:
                raise fault(code, text, f"lists a class twice. {_SETS}")
            members[code, position[name]] = True
    # Marks such as [1, 0] would otherwise read as both classes, and so cover every row.
    if len(classes) == len(members) == 2 and members.all() and len(lists.codes) > _PROBED_ROWS:
        raise fault(0, lists.names[0], f"looks like a mark for each class. {_SETS}")
    return members[lists.codes]


def ends_of(columns: Sequence[Cells], role: str, max_width: float | None) -> Floats:
    """The lower and the upper end of each interval, from one matrix or two columns."""
    given = [np.array(c.values, object)[c.codes] if isinstance(c, Coded) else c for c in columns]
    try:
        ends: Floats = np.column_stack(given).astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{role} must hold numbers: {error}") from error
    require(ends.shape[1] == 2, f"{role} needs two columns, lower and upper, not {ends.shape[1]}")
    refuse(np.isnan(ends), role, ends.__getitem__, "is not a number: fix or remove that row")
    lower, upper = ends.T

    def interval(row: int) -> list[float]:
        return [float(lower[row]), float(upper[row])]

    cause = "has its lower end above its upper one. Give the lower first, and sort ends that cross"
    refuse(lower > upper, role, interval, cause)
    if max_width is not None:
        with np.errstate(invalid="ignore", over="ignore"):
            fits = upper - lower <= max_width * (1 + _WIDTH_ERROR)
        cause = f"is wider than max_width={max_width:g}. Declare a width that every row must obey"
        refuse(~fits, role, interval, cause)
    return ends


def likeliest(chances: Floats) -> tuple[Codes, Floats]:
    """Each row's likeliest class, and its probability. One column is that of the second class."""
    if chances.ndim == 1:
        return (chances > 0.5).view(np.int8), np.maximum(chances, 1 - chances)
    chosen = chances.argmax(axis=1)
    return chosen, chances[np.arange(len(chosen)), chosen]


def given_answers(said: Categories, abstention: str, classes: tuple[str, ...], role: str) -> Codes:
    require(
        abstention not in classes,
        f"{abstention!r} is a class, so it cannot also mean that there is no answer. Correct the "
        "labels, or abstain with another value",
    )
    remedy = "Correct it, or list every class in classes="
    codes: NDArray[np.int32] = said.coded_by((*classes, abstention), role, remedy).astype(np.int32)
    return np.where(codes == len(classes), ABSTAINED, codes)


def _is_collection(cell: Any) -> bool:
    return isinstance(cell, list | tuple | Set | np.ndarray)
