"""Dask and Spark frames. The work goes to each partition, and only its outcomes come back."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from bridgecontract.base.errors import BridgeError
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.frames import FRAME, blocks_of, library_of, pandas_blocks
from bridgecontract.heldout.readers.headings import positions_of
from bridgecontract.heldout.source import Chunk, Column, Outcome, RowError

Job = Callable[[Iterable[Block]], list[Any]]


@dataclass(frozen=True)
class Partitions:
    """A `Source` whose rows have no order, so that a refusal shows a row's values."""

    frame: Any
    columns: Sequence[Column]

    def map(self, work: Callable[[Chunk], Outcome]) -> Iterator[Outcome]:
        positions = positions_of(self.columns, list(self.frame.columns), FRAME)
        run = _on_spark if library_of(self.frame) == "pyspark" else _on_dask
        for outcomes in run(self.frame, positions, partial(_outcomes, work, self.columns)):
            for outcome in outcomes:
                if isinstance(outcome, BridgeError):
                    raise outcome
                yield outcome

    def digest(self) -> None:
        return None


def _outcomes(
    work: Callable[[Chunk], Outcome], columns: Sequence[Column], blocks: Iterable[Block]
) -> list[Outcome | BridgeError]:
    """A refusal is returned, since an engine would retry the task and wrap the error."""
    outcomes: list[Outcome | BridgeError] = []
    for block in blocks:
        try:
            outcomes.append(work(block.chunk(columns)))
        except RowError as error:
            row = {c.heading: block.arrays[c.role][int(error.row)].as_py() for c in columns}
            place = f"the row {row}".replace("{", "{{").replace("}", "}}")
            return [replace(block, place=place).refusal(error, columns)]
        except BridgeError as error:
            return [error]
    return outcomes


def _on_dask(frame: Any, positions: dict[str, int], job: Job) -> Iterable[list[Any]]:
    from dask.delayed import delayed

    needed = sorted(set(positions.values()))
    within = {role: needed.index(at) for role, at in positions.items()}
    task = delayed(lambda part: job(pandas_blocks(part, within)))
    return list(delayed(list(map(task, frame.iloc[:, needed].to_delayed()))).compute())


def _on_spark(frame: Any, positions: dict[str, int], job: Job) -> Iterable[list[Any]]:
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        outcomes = job(blocks_of(batches, list(positions), FRAME))
        yield pa.record_batch({"outcomes": [pickle.dumps(outcomes)]})

    renamed = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    chosen = renamed.selectExpr(*(f"c{at} as r{i}" for i, at in enumerate(positions.values())))
    return (pickle.loads(row[0]) for row in chosen.mapInArrow(task, "outcomes binary").collect())
