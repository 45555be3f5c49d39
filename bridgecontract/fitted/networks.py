"""Calling a plain function or a torch module in batches. torch is never imported here."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from bridgecontract.base.arrays import without_tensor
from bridgecontract.base.errors import require

DEFAULT_BATCH_SIZE = 256
_FAIR_SAMPLERS = ("SequentialSampler", "RandomSampler", "SubsetRandomSampler")


@dataclass(frozen=True)
class Network:
    """A function or a torch module, as a model with `predict`."""

    call: Callable[[Any], Any]
    batch_size: int

    @property
    def is_module(self) -> bool:
        """Whoever has a module has imported torch."""
        torch = sys.modules.get("torch")
        return torch is not None and isinstance(self.call, torch.nn.Module)

    def predict(self, inputs: Any) -> Any:
        rows = _rows(next(iter(inputs.values())) if isinstance(inputs, Mapping) else inputs)
        batches = (
            slice(start, start + self.batch_size) for start in range(0, rows, self.batch_size)
        )
        with _as_served(self.call) if self.is_module else nullcontext(self.call) as call:
            return _joined([_plain(call(_sliced(inputs, batch))) for batch in batches])


def as_model(given: Any, batch_size: int | None = None) -> Any:
    """Something callable that has no `predict` becomes a `Network`. Anything else stays."""
    if not callable(given) or hasattr(given, "predict"):
        return given
    size = DEFAULT_BATCH_SIZE if batch_size is None else batch_size
    require(isinstance(size, int) and size > 0, f"batch_size is a number of rows, got {size!r}")
    return Network(given, size)


@contextmanager
def _as_served(module: Any) -> Iterator[Callable[[Any], Any]]:
    """A module as a function, with no dropout and no gradients. Its modes are put back after."""
    torch, modes = sys.modules["torch"], [(each, each.training) for each in module.modules()]
    weight = next((each for each in module.parameters() if each.is_floating_point()), None)

    def tensor_of(values: Any) -> Any:
        tensor = values if torch.is_tensor(values) else torch.tensor(np.asarray(values))
        if weight is None:
            return tensor
        return tensor.to(weight.device, weight.dtype if tensor.is_floating_point() else None)

    def call(batch: Any) -> Any:
        if isinstance(batch, Mapping):
            return module(**{name: tensor_of(values) for name, values in batch.items()})
        return module(tensor_of(batch))

    try:
        module.eval()
        with torch.no_grad():
            yield call
    finally:
        for each, was_training in modes:
            each.training = was_training


def pair_from_loader(holdout: Any, *, has_row_columns: bool) -> Any:
    """A DataLoader's batches of (X, y), read once and joined. Anything else stays as it is."""
    if not hasattr(holdout, "batch_sampler"):
        return holdout
    sampler = getattr(holdout.batch_sampler, "sampler", holdout.sampler)
    kind, is_streamed = type(sampler).__name__, not hasattr(holdout.dataset, "__getitem__")
    require(
        is_streamed or (kind in _FAIR_SAMPLERS and not getattr(sampler, "replacement", False)),
        f"the loader's {kind} may repeat or favor some rows. Use a loader with no sampler",
    )
    require(
        kind == "SequentialSampler" or not has_row_columns,
        "the loader may shuffle its rows, so groups= and the like would not line up with them. "
        "Use shuffle=False",
    )
    batches = list(holdout)
    require(
        batches and all(isinstance(each, tuple | list) and len(each) == 2 for each in batches),
        "each batch of the loader must be a pair (X, y)",
    )
    inputs, labels = zip(*batches, strict=True)
    return _joined(list(inputs)), _joined(list(labels))


def _rows(inputs: Any) -> int:
    return int(inputs.shape[0] if hasattr(inputs, "shape") else len(inputs))


def _sliced(inputs: Any, rows: slice) -> Any:
    if isinstance(inputs, Mapping):
        return {name: _sliced(values, rows) for name, values in inputs.items()}
    return getattr(inputs, "iloc", inputs)[rows]


def _plain(output: Any) -> Any:
    """The numbers in what a network returned. They are copied, since it may reuse its buffer."""
    output = without_tensor(output["logits"] if isinstance(output, Mapping) else output)
    require(not isinstance(output, tuple), "it returns a tuple. Wrap it to return the scores alone")
    return output if hasattr(output, "iloc") else np.atleast_1d(np.array(output))


def _joined(parts: list[Any]) -> Any:
    first = parts[0]
    if isinstance(first, Mapping):
        return {name: _joined([part[name] for part in parts]) for name in first}
    if hasattr(first, "iloc"):
        return sys.modules["pandas"].concat(parts, ignore_index=True)
    require(
        len({np.shape(part)[1:] for part in parts}) == 1,
        "the batches differ in shape. Pad them all to one length",
    )
    return np.concatenate(list(map(without_tensor, parts)))
