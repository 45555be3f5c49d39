"""Array types, and the one check that users' numbers pass on their way in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def without_tensor(values: Any) -> Any:
    """A torch tensor on any device as NumPy, which has no bfloat16. Anything else stays."""
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_narrow else tensor).numpy()


def finite_floats(values: Any, name: str, *, ndim: int | None = 1) -> Floats:
    """Read numbers as float64, refusing NaN and infinity with the row that holds them."""
    try:
        array = np.asarray(without_tensor(values), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    if ndim is not None and array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), got shape {array.shape}")
    refuse_rows(~np.isfinite(array), array, name, "is not a finite number: fix or remove that row")
    return array


def refuse_rows(bad: Bools, values: NDArray[Any], name: str, cause: str) -> None:
    """Raise for the first marked entry, naming its row (counted from 0) and its value."""
    if bad.any():
        place = tuple(np.argwhere(bad)[0])
        row = f" at row {place[0]}" if place else ""
        raise InputError(f"{name}{row}: {values[place]} {cause}")
