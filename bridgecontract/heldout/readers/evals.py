"""The logs of one eval as a table with one row for each question.

Repeats of a question are not independent, so their scores are averaged.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.readers.blocks import Block
from bridgecontract.heldout.readers.files import File
from bridgecontract.heldout.readers.filters import RowFilter
from bridgecontract.heldout.readers.headings import COUNT, ID, LABEL, no_such_column
from bridgecontract.heldout.readers.logs import SUMMARY_FILE, Sample, samples_in
from bridgecontract.heldout.readers.numerals import number_in
from bridgecontract.heldout.readers.objects import block_of, headings_in, value_at
from bridgecontract.heldout.source import Column

KEY = Column("key", "the sample's id", "keys")
QUESTION = Column("question", "the sample's question", "keys")
"""Columns that every log has, by which two runs are paired."""

_ABSENT = object()

logger = logging.getLogger("bridgecontract")


@dataclass
class Task:
    """The samples of one file that the filter keeps, with the cells that are asked for."""

    path: Path
    name: str = ""
    repeats: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    places: dict[str, str] = field(default_factory=dict)
    variants: dict[str, set[object]] = field(default_factory=lambda: defaultdict(set))
    questions: set[str] = field(default_factory=set)
    unscored: Counter[float] = field(default_factory=Counter)

    def add(self, sample: Sample, columns: Sequence[Column], unscored: Mapping[str, float]) -> None:
        cells: dict[str, Any] = {KEY.role: sample.key, QUESTION.role: sample.question}
        for column in (each for each in columns if each not in (KEY, QUESTION)):
            cell = value_at(sample.fields, column.heading, _ABSENT)
            if cell is _ABSENT and not sample.failed:
                headings = list(headings_in(sample.fields))
                raise no_such_column(column.heading, headings, f"{self.path}: {sample.place}")
            if column.role in unscored and (cell is _ABSENT or cell is None or cell != cell):
                self.unscored[cell := unscored[column.role]] += 1
            cells[column.role] = None if cell is _ABSENT else cell
        self.repeats[sample.key].append(cells)
        self.places.setdefault(sample.key, sample.place)
        self.questions |= {sample.question} - {""}
        for heading, value in sample.variant.items():
            self.variants[heading].add(value)


@dataclass(frozen=True)
class EvalLogs:
    """One log, or a folder with one for each task."""

    tasks: Sequence[Task]

    @classmethod
    def read(
        cls,
        path: Path,
        files: Iterable[File],
        columns: Sequence[Column],
        where: RowFilter,
        unscored: Mapping[str, float],
    ) -> "EvalLogs | None":
        """None unless the files are logs. `unscored` has a failed sample's values by role."""
        tasks: list[Task] = []
        for file in (x for x in files if x.path == path or not SUMMARY_FILE.fullmatch(x.path.name)):
            if (task := _task(file, columns, where, unscored)) is None:
                require(not tasks, f"{path}: {file.path} is not the log of an eval. Move it out")
                return None
            tasks.append(task)
        if not tasks:
            return None
        where.refuse_unmet(str(path))
        if not {"task", "model"} & {column.heading for column in where.columns}:
            for task in (each for each in tasks if not each.repeats and len(tasks) > 1):
                raise InputError(
                    f"{task.path}: no sample passes where=, which would leave out the task "
                    f"{task.name!r}. Allow its values too, or choose tasks with where='task=NAME'"
                )
        tasks = [task for task in tasks if task.repeats]
        _refuse_mixtures(path, tasks)
        return cls(tasks)

    def blocks(self, columns: Sequence[Column]) -> Iterator[Block]:
        has_labels = any(column.role == LABEL for column in columns)
        for task in self.tasks:
            values = {}
            for column in columns:
                is_score = column.holds == "numbers" and column.role != COUNT and not has_labels
                cells = [_merged(task, key, column, is_score=is_score) for key in task.repeats]
                if column.role in (ID, KEY.role) and len(self.tasks) > 1:
                    cells = [None if cell is None else f"{task.name}/{cell}" for cell in cells]
                values[column.role] = cells
            yield block_of(values, list(task.places.values()), str(task.path), "{}", columns)


def _task(
    file: File, columns: Sequence[Column], where: RowFilter, unscored: Mapping[str, float]
) -> Task | None:
    if (samples := samples_in(file)) is None:
        return None
    task = Task(file.path)
    for sample in samples:
        task.name = str(sample.fields.setdefault("task", file.path.name.partition(".")[0]))
        allowed = [
            where.allows(c.heading, value_at(sample.fields, c.heading)) for c in where.columns
        ]
        if all(allowed):
            task.add(sample, columns, unscored)
    for value, count in task.unscored.items():
        logger.warning("%s: %d sample(s) have no score, and count as %g", file.path, count, value)
    return task


def _refuse_mixtures(path: Path, tasks: Sequence[Task]) -> None:
    models = {"model": set().union(*(task.variants.get("model", ()) for task in tasks))}
    for source, variants in [(path, models), *((task.path, task.variants) for task in tasks)]:
        for heading, values in variants.items():
            if len(listed := sorted(map(str, values))) > 1:
                raise InputError(
                    f"{source}: each question is there once for each {heading} of {listed}. "
                    f"Choose one, as with where='{heading}={listed[0]}'"
                )
    for one, other in combinations(tasks, 2):
        fewest = min(len(one.questions), len(other.questions))
        require(
            one.name != other.name and 2 * len(one.questions & other.questions) <= fewest,
            f"{path}: {one.path.name} and {other.path.name} ask the same questions, which would "
            "count twice. Keep one of them",
        )


def _merged(task: Task, key: str, column: Column, *, is_score: bool) -> Any:
    first, *others = cells = [repeat[column.role] for repeat in task.repeats[key]]
    if column.role in (ID, KEY.role, QUESTION.role) or all(cell == first for cell in others):
        return first
    place = f"{task.path}: {task.places[key]}, column {column.heading!r}"
    require(
        is_score,
        f"{place}: it differs between the repeats of this sample, and only scores can be "
        "averaged. Choose one repeat, as with where='epoch=1'",
    )
    try:
        numbers = [math.nan if cell is None else number_in(str(cell), ".") for cell in cells]
    except ValueError as error:
        raise InputError(f"{place}: one of {cells!r:.80} {error}") from None
    return mean(numbers)
