"""The one reduction: counts of cells, which add up over batches and partitions."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bridgecontract.base.arrays import Floats, Ints
from bridgecontract.heldout.columns import Categories, in_order

Key = Categories | NDArray[Any]

EXACT_ROWS = 20_000
"""Up to this many rows, a value with a wide range of outcomes is not put into bins."""
MAX_SCORE_CELLS = 2**22
WEIGHT = "weight"
MAX_WEIGHTED_CELLS, MAX_WEIGHTS = 2**19, 2**11
"""Past both, the weights beside binned values lose low bits."""
_PROBED_ROWS = 256
_DENSE_CELLS = 2**16
_PILED_CELLS = 2**18
_ALL_BINS, _MOST_BINS, _LEAST_BINS = 2**19, 2**13, 2**7


class Bins(NamedTuple):
    """The values of each cell's rows lie between its `bottom` and `top`."""

    bottom: Floats
    top: Floats
    shortfall: Floats
    """How far they lie below the top, in all. A sum of the values would round that away."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Cells of rows that agree in every key. Until it is `merged`, a cell may occur twice."""

    keys: Mapping[str, Key]
    counts: Ints | None
    """None where each cell is one row."""
    sums: Mapping[Hashable, Floats] = field(default_factory=dict)
    bins: Bins | None = None
    """A value whose near neighbors may share a cell."""
    dropped_bits: int | None = None
    """Set to 0 to let float keys lose low bits when they are too many. It then says how many."""

    @classmethod
    def of(cls, keys: Mapping[str, Key | None], counts: Ints | None, **fields: Any) -> Self:
        """One cell for each row. A key that is None is left out."""
        return cls({name: key for name, key in keys.items() if key is not None}, counts, **fields)

    @classmethod
    def of_values(cls, keys: Mapping[str, Key | None], counts: Ints | None, values: Floats) -> Self:
        return cls.of(keys, counts, bins=Bins(values, values, np.zeros(values.size)))

    def __len__(self) -> int:
        for key in self.keys.values():
            return len(_codes(key))
        if self.counts is not None:
            return len(self.counts)
        return len(self.bins.top if self.bins else next(iter(self.sums.values())))

    @property
    def rows(self) -> Ints:
        return np.ones(len(self), np.int64) if self.counts is None else self.counts

    def column(self, name: str) -> NDArray[Any]:
        """A key's values, or the codes of its categories."""
        return _codes(self.keys[name])

    def categories(self, name: str) -> Categories:
        key = self.keys[name]
        assert isinstance(key, Categories)
        return key

    def merged(self, *names: str) -> Self:
        """Each cell once, sorted by its keys. With names, the other keys are summed over."""
        tally = replace(self, keys={name: self.keys[name] for name in names}) if names else self
        if tally.counts is not None and not tally.counts.all():
            tally = tally.where(tally.counts > 0)
        tally = tally._grouped()
        while tally.dropped_bits is not None and tally._is_too_fine():
            tally = replace(tally, dropped_bits=max(32, tally.dropped_bits + 2))._grouped()
        return tally

    def runs(self) -> tuple[Self, Ints]:
        """`merged` for cells that are in order and have no bins, and where each of them went."""
        is_new = np.zeros(len(self), bool)
        is_new[:1] = True
        for codes in map(_codes, self.keys.values()):
            is_new[1:] |= codes[1:] != codes[:-1]
        index, firsts = np.cumsum(is_new) - 1, np.flatnonzero(is_new)
        keys = {name: _picked(key, firsts) for name, key in self.keys.items()}
        sums: dict[Hashable, Any] = {k: np.bincount(index, each) for k, each in self.sums.items()}
        counts = np.bincount(index, self.counts).astype(np.int64)
        return replace(self, keys=keys, counts=counts, sums=sums), index

    def where(self, cells: Any) -> Self:
        """The cells that a mask or an index picks."""
        return replace(
            self,
            keys={name: _picked(key, cells) for name, key in self.keys.items()},
            counts=self.rows[cells],
            sums={name: column[cells] for name, column in self.sums.items()},
            bins=self.bins and Bins(*(column[cells] for column in self.bins)),
        )

    def split(self, codes: NDArray[Any]) -> dict[int, Self]:
        """The cells of each code that occurs, from the least code up. None is negative."""
        # A stable sort of narrow integers is a radix sort.
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        parts = map(self.where, np.split(order, starts)[1:])
        return dict(zip(present.tolist(), parts, strict=True))

    def shrunk(self) -> Self:
        """Merged where that needs no sorting, and is likely to save room."""
        if self.bins is not None and len(self) <= EXACT_ROWS:
            return self
        cells = math.prod(map(_width, self.keys.values()))
        return self.merged() if cells <= 2 * len(self) else self

    def _is_too_fine(self) -> bool:
        if self.bins is None:
            return len(self) > MAX_SCORE_CELLS
        return len(self) > MAX_WEIGHTED_CELLS and np.unique(self.column(WEIGHT)).size > MAX_WEIGHTS

    def _grouped(self) -> Self:
        if not len(self):
            return self
        if not self.keys and self.counts is None:
            return self._grouped_without_keys()
        ranked = [_ranked(key, self.dropped_bits or 0) for key in self.keys.values()]
        if self.bins is not None:
            rows = len(self) if self.counts is None else self.counts.sum()
            strata = math.prod(len(levels) for _, levels in ranked)
            ends = (float(self.bins.bottom.min()), float(self.bins.top.max()))
            top = self.bins.top
            ranked.append(_ranked(top if rows <= EXACT_ROWS else _bin_of(top, ends, strata), 0))
        shape = [len(levels) for _, levels in ranked] or [1]
        index, size = _packed([codes for codes, _ in ranked], shape, len(self)), math.prod(shape)
        cells = None
        if size > max(_DENSE_CELLS, 2 * len(self)):
            cells, index = np.unique(index, return_inverse=True)
            size = len(cells)
        counts = np.bincount(index, self.counts, size)
        filled = np.flatnonzero(counts)

        def added(column: Floats) -> Floats:
            return np.bincount(index, column, size)[filled].astype(np.float64, copy=False)

        def extreme(function: np.ufunc, column: Floats, start: float) -> Floats:
            found = np.full(size, start)
            function.at(found, index, column)
            return found

        def pooled(bins: Bins) -> Bins:
            top = extreme(np.maximum, bins.top, -np.inf)
            rise = top[index] - bins.top
            shortfall = added(rise if self.counts is None else bins.shortfall + rise * self.counts)
            return Bins(extreme(np.minimum, bins.bottom, np.inf)[filled], top[filled], shortfall)

        places = np.unravel_index(filled if cells is None else cells[filled], shape)
        keys = {
            name: Categories(place, key.values) if isinstance(key, Categories) else levels[place]
            for (name, key), (_, levels), place in zip(
                self.keys.items(), ranked, places, strict=False
            )
        }
        bins = self.bins and pooled(self.bins)
        sums = {name: added(column) for name, column in self.sums.items()}
        return replace(
            self, keys=keys, counts=counts[filled].astype(np.int64), sums=sums, bins=bins
        )

    def _grouped_without_keys(self) -> Self:
        """Single rows that differ only in their value. A plain sort is then the quickest way."""
        if self.bins is None:
            sums = {name: column.sum(keepdims=True) for name, column in self.sums.items()}
            return replace(self, counts=np.array([len(self)]), sums=sums)
        values = self.bins.top
        if len(pair := np.unique(values[:_PROBED_ROWS])) == 2:
            counts = np.array([np.count_nonzero(values == each) for each in pair])
            if counts.sum() == len(values):
                return replace(self, counts=counts, bins=Bins(pair, pair, np.zeros(2)))
        values = np.sort(values)
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        distinct = len(starts)
        if len(values) > EXACT_ROWS:
            bins = _bin_of(values[starts], (float(values[0]), float(values[-1])), 1)
            starts = starts[np.append(True, bins[1:] != bins[:-1])]
        ends = np.append(starts[1:], len(values))
        top, counts = values[ends - 1], ends - starts
        shortfall = np.zeros(len(top))
        if len(top) < distinct:
            rises = np.repeat(top, counts)
            shortfall = np.add.reduceat(np.subtract(rises, values, out=rises), starts)
        return replace(self, counts=counts, bins=Bins(values[starts], top, shortfall))


class Pile:
    """A growing sum of tallies. It merges them only now and then, so the work stays linear."""

    def __init__(self) -> None:
        self._parts: list[Tally] = []
        self._room = _PILED_CELLS

    def add(self, part: Tally) -> None:
        self._parts.append(part)
        if sum(map(len, self._parts)) > self._room:
            self._parts = [joined(self._parts).merged()]
            self._room = max(_PILED_CELLS, 3 * len(self._parts[0]))

    def total(self) -> Tally:
        """Merged, but for scores that are few enough: their reader sorts them more cheaply."""
        whole = joined(self._parts)
        if whole.dropped_bits != 0 or whole.bins or len(whole) > MAX_SCORE_CELLS:
            return whole.merged()
        return whole if whole.counts is None else whole.where(whole.counts > 0)


def joined(parts: Sequence[Tally]) -> Tally:
    """The cells of all the parts, not yet merged."""
    first = parts[0]
    if len(parts) == 1:
        return first
    bins = [part.bins for part in parts if part.bins]
    dropped = [part.dropped_bits for part in parts if part.dropped_bits is not None]
    counted = any(part.counts is not None for part in parts)
    return Tally(
        {name: _joined([part.keys[name] for part in parts]) for name in first.keys},
        np.concatenate([part.rows for part in parts]) if counted else None,
        {name: np.concatenate([part.sums[name] for part in parts]) for name in first.sums},
        Bins(*map(np.concatenate, zip(*bins, strict=True))) if bins else None,
        max(dropped, default=None),
    )


def _codes(key: Key) -> NDArray[Any]:
    return key.codes if isinstance(key, Categories) else key


def _picked(key: Key, cells: Any) -> Key:
    return Categories(key.codes[cells], key.values) if isinstance(key, Categories) else key[cells]


def _joined(keys: Sequence[Any]) -> Key:
    if not isinstance(keys[0], Categories):
        return np.concatenate(keys)
    if all(key.values == keys[0].values for key in keys):
        return Categories(np.concatenate([key.codes for key in keys]), keys[0].values)
    values = in_order(value for key in keys for value in key.values)
    position = {value: code for code, value in enumerate(values)}
    lookups = (np.array([position[value] for value in key.values], np.int32) for key in keys)
    codes = [lookup[key.codes] for lookup, key in zip(lookups, keys, strict=True)]
    return Categories(np.concatenate(codes), values)


def _width(key: Key) -> float:
    """How many values a key could have, as far as that shows without sorting."""
    if isinstance(key, Categories):
        return len(key.values)
    return int(key.max()) - int(key.min()) + 1 if key.dtype.kind in "biu" and len(key) else math.inf


def _ranked(key: Key, dropped_bits: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """A key as positions in a sorted list of values."""
    if isinstance(key, Categories):
        return key.codes, np.arange(len(key.values))
    if (width := _width(key)) <= max(_DENSE_CELLS, len(key)):
        key = key.view(np.uint8) if key.dtype.kind == "b" else key
        low = key.min()
        return key - low if low else key, np.arange(int(width)).astype(key.dtype) + low
    if dropped_bits and key.dtype.kind == "f":
        key = (key.view(np.int64) & -(1 << dropped_bits)).view(np.float64)
    levels, codes = np.unique(key, return_inverse=True)
    return codes, levels


def _packed(columns: Sequence[NDArray[Any]], shape: Sequence[int], rows: int) -> Ints:
    """As `numpy.ravel_multi_index`, but in the narrowest type, which is several times quicker."""
    index = np.zeros(rows, np.min_scalar_type(-math.prod(shape) - 1))
    for codes, extent in zip(columns, shape, strict=False):
        index *= extent
        np.add(index, codes, out=index, casting="unsafe")
    return index.astype(np.intp, copy=False)


def _bin_of(values: Floats, ends: tuple[float, float], strata: int) -> NDArray[np.int16]:
    """Even steps in the square root, so that a long tail leaves the bulk of the values apart.

    The step is a power of two that only grows as rows are added. So the bins of a part refine those
    of the whole, and the result does not depend on how the rows were split.
    """
    low, high = (math.copysign(math.sqrt(abs(end)), end) for end in ends)
    roots = np.sqrt(values) if low >= 0 else np.copysign(np.sqrt(np.abs(values)), values)
    count = min(_MOST_BINS, max(_LEAST_BINS, _ALL_BINS // strata))
    step = 2.0 ** math.frexp(max((high - low) / count, 2.0**-50 * max(-low, high), 1e-160))[1]
    roots /= step
    np.floor(roots, out=roots)
    roots -= math.floor(low / step)
    return roots.astype(np.int16)
