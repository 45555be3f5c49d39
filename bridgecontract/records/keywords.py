"""The keywords of the certify calls, declared once for Python, the set-up and the command line."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field

from bridgecontract.base.files import FilePath
from bridgecontract.base.record import (
    AnyCase,
    Delta,
    Label,
    Many,
    Number,
    Positive,
    Size,
    Text,
    Time,
)
from bridgecontract.metrics.targets import Target
from bridgecontract.records.claims import Claim
from bridgecontract.records.classes import ModelClass
from bridgecontract.records.contract import MAX_CLAIMS, Testing
from bridgecontract.records.decision import MAX_NAMES, Words
from bridgecontract.records.evidence.shift import Shift
from bridgecontract.records.reading import TableReading
from bridgecontract.records.short_forms import ShortClaim, ShortShift, ShortTarget, ShortWords
from bridgecontract.records.signatures import Holds, Keyword, Panel

Method = Literal["gaffke", "kl"]
Stopping = Literal["fixed", "anytime"]
Origin = Literal["reference", "deployment"]
Missing = Literal["worst-case"]
Weighting = Literal["cluster", "row"]
Sampling = Literal["class"]
ScoreKind = Literal["probabilities", "logits", "scores", "classes"]

_Headings = Text | Annotated[Many[Text], Field(min_length=1, max_length=MAX_NAMES)]
_Names = Annotated[Many[Label], Field(max_length=MAX_NAMES)]
_Claims = Annotated[Many[ShortClaim], Field(max_length=MAX_CLAIMS)]


def _column(holds: Holds, text: str, singular: str | None = None) -> Keyword:
    return Keyword("Columns", "COL", text, singular=singular, holds=holds)


def _outputs(text: str) -> Keyword:
    return Keyword("Columns", "COL", text, _Headings, list[str], holds="either")


def _choice(panel: Panel, choices: Any, text: str, needs: str | None = None) -> Keyword:
    return Keyword(panel, "WORD", text, Annotated[choices, AnyCase], needs=needs)


def _reading(name: str, typed: Any = str) -> Keyword:
    field = TableReading.model_fields[name]
    return Keyword("Reading", "TEXT", field.description or "", field.annotation, typed)


# A table, with one keyword to an entry.
# fmt: off
class SharedOptions(TypedDict, total=False):
    """The keywords of every certify call. None means the default."""

    target: Annotated[Target | None, Keyword(
        "Decision", "LOSS", "The loss on one row. The error rate by default.", ShortTarget)]
    claims: Annotated[Sequence[Claim] | None, Keyword(
        "Claims", "CLAIM", "The claims to make. With a limit, they follow the headline.",
        _Claims, list[str], "claim")]
    shift: Annotated[Shift | None, Keyword(
        "Claims", "KIND", "How deployment may differ. Without it, no contract is Certified.",
        ShortShift)]
    confidence: Annotated[float | None, Keyword(
        "Claims", "P", "The chance that every bound holds. 0.95 by default.", Delta, float)]
    testing: Annotated[Testing | None, _choice(
        "Claims", Testing, "together, or all-must-pass, which is sharper and proves only a pass.")]
    method: Annotated[Method | None, _choice(
        "Claims", Method, "gaffke, or the looser classical bound kl.")]
    missing_labels: Annotated[Missing | None, _choice(
        "Rows", Missing, "worst-case: a row with no label, loss or score counts at its worst.")]
    stopping: Annotated[Stopping | None, _choice(
        "Claims", Stopping, "fixed, or anytime, whose bounds hold however often rows are added.")]
    comparator_name: Annotated[str | None, Keyword(
        "Decision", "NAME", "What to call the comparator. incumbent by default.",
        needs="comparator")]

    groups: Annotated[Any, Keyword(
        "Columns", "COL", "The subgroup of each row. Several columns are several attributes.",
        _Headings, list[str], "group", holds="names")]
    clusters: Annotated[Any, _column(
        "keys", "The customer, or other independent unit, of each row.", "cluster")]
    counts: Annotated[Any, _column("numbers", "How many rows each row stands for.", "count")]
    amounts: Annotated[Any, _column(
        "numbers", "What each row's cost is multiplied by, up to the target's max_amount.",
        "amount")]
    sample_weight: Annotated[Any, Keyword(
        "Columns", "COL", "The weight of each row: one over its chance of being sampled.",
        holds="numbers", needs="max_weight")]
    ids: Annotated[Any, _column(
        "keys", "An id for each row, by which a ledger knows the held-out set.", "id")]

    group_names: Annotated[Sequence[object] | None, Keyword(
        "Rows", "NAME", "Subgroups to cover even if no held-out row is in them.",
        _Names, list[str], "group_name", needs="groups")]
    weight_by: Annotated[Weighting | None, _choice(
        "Rows", Weighting, "What counts equally: each cluster, the default, or each row.",
        needs="clusters")]
    max_cluster_rows: Annotated[int | None, Keyword(
        "Rows", "N", "For weighting by row: the most rows that any cluster can have.", Size, int,
        needs="clusters")]
    max_weight: Annotated[float | None, Keyword(
        "Rows", "W", "The greatest weight that any row could have, sampled or not.", Positive,
        float, needs="sample_weight")]
    sampled_by: Annotated[Sampling | None, _choice(
        "Rows", Sampling, "class, if a row's chance of being sampled depended on its label alone. "
        "The weights then cost AUC, Gini and KS nothing.", needs="sample_weight")]
    train_ids: Annotated[Any, Keyword(
        "Rows", "FILE", "The ids of the training rows. An id that is held out too is refused.",
        needs="ids", is_path=True)]
    holdout_name: Annotated[str | None, Keyword(
        "Rows", "NAME", "A name for the held-out set, under which a ledger counts its uses.")]
    holdout_from: Annotated[Origin | None, _choice(
        "Rows", Origin, "reference, or deployment, whose rows need no declared shift.")]
    deployment_scores: Annotated[Any, Keyword(
        "Rows", "FILE", "The model's output on unlabeled deployment rows, to measure the size of "
        "the shift. For a table, a second one with the same headings.", is_path=True)]
    deployment_groups: Annotated[Any, Keyword(
        "Rows", "FILE", "Likewise the groups of deployment rows, to measure a change of their mix.",
        needs="groups", is_path=True)]

    name: Annotated[str | None, Keyword("Release", "TEXT", "The model's name.")]
    version: Annotated[str | None, Keyword("Release", "TEXT", "The model's version.", Label)]
    model_file: Annotated[FilePath | None, Keyword(
        "Release", "FILE", "The file or folder that will ship. Its digest ties the contract to it.",
        singular="model", is_path=True)]
    comparator_file: Annotated[FilePath | None, Keyword(
        "Release", "FILE", "The comparator's file or folder, whose digest is recorded too.",
        needs="comparator", is_path=True)]
    model_class: Annotated[ModelClass | str | None, Keyword(
        "Release", "TEXT", "The class of models that it was chosen from.", ModelClass)]
    reference: Annotated[str | None, Keyword("Release", "TEXT", "The population of the rows.")]
    deployment: Annotated[str | None, Keyword("Release", "TEXT", "The population to be served.")]
    owner: Annotated[str | None, Keyword("Release", "TEAM", "Who answers for the evidence.")]
    valid_for: Annotated[timedelta | float | None, Keyword(
        "Release", "DAYS", "How long the evidence counts. A year by default.", Positive, float)]
    issued: Annotated[datetime | str | None, Keyword(
        "Release", "TIME", "When the contract is made. Now by default.", Time)]


class CommonOptions(SharedOptions, total=False):
    """The keywords of the calls that bound a loss. None means the default."""

    limit: Annotated[float | None, Keyword(
        "Claims", "X", "An upper limit on the headline claim, and on each group's.", Number, float)]


class ScoreOptions(SharedOptions, total=False):
    """The keywords of `certify_scores`. None means the default."""

    at_least: Annotated[float | None, Keyword(
        "Claims", "X", "A lower limit on the mean score, or on its gain over the comparator's.",
        Number, float)]
    judge: Annotated[Any, _column(
        "numbers", "A cheap score on every row. The gold one is then empty where nobody labeled.")]
    comparator_judge: Annotated[Any, _column("numbers", "The judge's score for the comparator.")]


class ClassOptions(TypedDict, total=False):
    """The keywords that apply where the label is a class."""

    positive: Annotated[object, Keyword(
        "Decision", "LABEL", "The label that is flagged. Known for 0/1, ±1, yes/no and true/false.",
        Label | bool)]
    classes: Annotated[Sequence[object] | None, Keyword(
        "Decision", "LABEL", "Every class, in the order of the columns of scores.",
        _Names, list[str], "class")]
    scores_are: Annotated[ScoreKind | None, _choice(
        "Decision", ScoreKind,
        "probabilities, logits, scores or classes. Logits are turned into probabilities.")]
    comparator_scores_are: Annotated[ScoreKind | None, _choice(
        "Decision", ScoreKind, "The same for a comparator. Logits by default, if the model's are.",
        needs="comparator")]
    comparator_threshold: Annotated[float | None, Keyword(
        "Decision", "T", "For a comparator's scores. The model's threshold by default.",
        Number, float, needs="comparator")]
    repeat_labels: Annotated[Any, Keyword(
        "Columns", "COL", "Further labels of the same rows, in one column or several. They may "
        "have gaps.", _Headings, list[str], holds="names")]
    words: Annotated[Words | None, Keyword(
        "Decision", "WORDS", "What reports call a positive and a flagged row.", ShortWords)]


class Options(CommonOptions, ClassOptions, total=False):
    """The keywords of the calls that take a model or its outputs. None means the default."""


class TableColumns(TypedDict, total=False):
    """What the other calls take as their own arguments."""

    label: Annotated[str | None, _column("names", "The true class, or the true value.")]
    score: Annotated[str | Sequence[str] | None, _outputs(
        "The model's output: one column, or one for each class.")]
    loss: Annotated[str | None, _column(
        "numbers", "A loss of your own, in place of label and score.")]
    metric: Annotated[str | None, _column(
        "numbers", "A score of your own, where higher is better, in place of label and score.")]
    comparator: Annotated[str | Sequence[str] | None, _outputs(
        "A second model's output, loss or metric. Or best-threshold, or bayes.")]
    challenger: Annotated[str | Sequence[str] | None, _outputs(
        "Another model's output, to show how much a better model would save.")]
    baseline: Annotated[Any, Keyword(
        "Columns", "FILE", "Another run on the same rows, paired by id, as the comparator.",
        is_path=True)]
    threshold: Annotated[float | None, Keyword(
        "Decision", "T", "The least score that is flagged. 0.5 by default for probabilities.",
        Number, float)]


class ReadingOptions(TypedDict, total=False):
    """What a user settles about a table, where the table itself leaves it open."""

    encoding: Annotated[str | None, _reading("encoding")]
    decimal: Annotated[Literal[".", ","] | None, _reading("decimal")]
    quotes: Annotated[Literal["enclose", "text"] | None, _reading("quotes")]
    totals: Annotated[Literal["none", "first", "last"] | None, _reading("totals")]
    where: Annotated[str | Sequence[str] | Mapping[str, object] | None, _reading(
        "where", list[str])]
    sheet: Annotated[str | None, _reading("sheet")]


class TableOptions(TableColumns, Options, ScoreOptions, ReadingOptions, total=False):
    """The keywords of `certify_table`. A column is given by its heading."""
# fmt: on
