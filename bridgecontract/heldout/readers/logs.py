"""The per-sample logs of lm-evaluation-harness, Inspect and promptfoo, as samples of one form."""

import hashlib
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.readers.files import ZIP, File
from bridgecontract.heldout.readers.objects import Fields, is_json, objects_in, parsed, value_at

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

SUMMARY_FILE = re.compile(r"results_.*\.json|(logs|listing|eval-set)\.json")
"""What the tools write beside their samples."""

_HARNESS_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT")
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_PROMPTFOO_ERROR = 2
_UNPACKING = (zipfile.BadZipFile, zlib.error, ZstdError)


@dataclass(frozen=True)
class Sample:
    """One answer to one question."""

    place: str
    fields: Fields
    """As the tool wrote them, with each score under its own name, and `task` if it is known."""
    key: str
    """What its repeats within the task share."""
    question: str = ""
    """A digest of what was asked, if the log tells."""
    variant: dict[str, object] = field(default_factory=dict)
    """The columns that tell apart the models or ways of scoring that a log can mix."""
    failed: bool = False
    """It ended in an error, so that it may lack its scores."""


def samples_in(file: File) -> Iterator[Sample] | None:
    """None if the file is not the log of an eval."""
    samples = _recognized(file)
    return None if samples is None else _naming_damage(file, samples)


def _naming_damage(file: File, samples: Iterator[Sample]) -> Iterator[Sample]:
    try:
        yield from samples
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, *_UNPACKING) as error:
        raise InputError(f"{file.path}: this log is damaged or of a new form: {error!r}") from None


def _recognized(file: File) -> Iterator[Sample] | None:
    if file.start.startswith(ZIP):
        return _inspect_archive(file) if _is_inspect_archive(file) else None
    if not file.is_text or not is_json(file.top) or file.top.lstrip().startswith("["):
        return None
    objects, place = objects_in(file)
    first = next(objects)
    placed = ((place.format(number), fields) for number, fields in chain([first], objects))
    keys = first[1].keys()
    if "doc_id" in keys and keys & {"filter", "filtered_resps"}:
        named = _HARNESS_FILE.match(file.path.name)
        return (_harness_sample(*each, {"task": named[1]} if named else {}) for each in placed)
    if {"eval", "status"} <= keys and isinstance(first[1]["eval"], dict):
        return _inspect_samples(file, first[1], first[1].get("samples") or [])
    if {"testIdx", "promptIdx"} <= keys:
        return (_promptfoo_sample(*each) for each in placed)
    if "evalId" in keys and isinstance(results := value_at(first[1], "results.results"), list):
        return (_promptfoo_sample(f"result {n}", each) for n, each in enumerate(results, start=1))
    return None


def _harness_sample(place: str, fields: Fields, run: Fields) -> Sample:
    scores = {name: fields.get(name) for name in fields.get("metrics") or ()}
    return Sample(
        place,
        {**scores, **run, **fields},
        key=str(fields["doc_id"]),
        question=fields.get("doc_hash", ""),
        variant={"filter": fields.get("filter")},
    )


def _is_inspect_archive(file: File) -> bool:
    try:
        with zipfile.ZipFile(file.path) as archive:
            return bool({"header.json", "_journal/start.json"} & set(archive.namelist()))
    except zipfile.BadZipFile:
        return False


def _inspect_archive(file: File) -> Iterator[Sample]:
    """Its summaries are quicker to read, but they shorten or drop metadata."""
    with zipfile.ZipFile(file.path) as archive:
        names = dict.fromkeys(archive.namelist())
        header = parsed(archive.read("header.json")) if "header.json" in names else {}
        members = (name for name in names if re.fullmatch(r"samples/.+\.json", name))
        samples = (parsed(archive.read(name)) for name in members)
        yield from _inspect_samples(file, header, samples)


def _inspect_samples(file: File, header: Fields, samples: Iterable[Fields]) -> Iterator[Sample]:
    status = "invalidated" if header.get("invalidated") else header.get("status", "started")
    require(
        status == "success",
        f"{file.path}: the status of this run is {status!r}, and the samples that it has are no "
        "fair draw. Finish it with inspect eval-retry",
    )
    run = {"task": header["eval"]["task"], "model": header["eval"]["model"]}
    count = 0
    for sample in samples:
        count += 1
        scores = {name: _graded(x["value"]) for name, x in (sample.get("scores") or {}).items()}
        for name, value in scores.items():
            sample["scores"][name]["value"] = value
        asked = sample["input"]
        yield Sample(
            f"sample {sample['id']!r}, epoch {sample['epoch']}",
            {**scores, **sample, **run},
            key=str(sample["id"]),
            question=_digest(asked if isinstance(asked, str) else [x["content"] for x in asked]),
            variant={"model": run["model"]},
            failed=sample.get("error") is not None,
        )
    if count < (expected := value_at(header, "results.total_samples") or 0):
        raise InputError(f"{file.path}: it has {count} of the run's {expected} samples. Log all")


def _graded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _graded(each) for name, each in value.items()}
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _promptfoo_sample(place: str, fields: Fields) -> Sample:
    """Each repeat has a `testIdx` of its own, so a test is known by its variables."""
    case = fields.get("testCase") or {}
    key = _digest(case.get("vars") or fields.get("vars") or case or fields["testIdx"])
    failed = fields.get("failureReason") == _PROMPTFOO_ERROR
    unscored = {"success": None, "score": None} if failed else {}
    scores = {name: fields.get(name) for name in ("success", "score")}
    return Sample(
        place,
        {**scores, **(fields.get("namedScores") or {}), **fields, **unscored},
        key=key,
        variant={"promptIdx": fields["promptIdx"]},
        failed=failed,
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
