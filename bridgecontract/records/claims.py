"""The statements that a contract is asked to prove."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Label, Many, Number, Record, Text, fold
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, METRICS, MetricName
from bridgecontract.metrics.confusion import Accuracy, Rate
from bridgecontract.metrics.hedging import Share
from bridgecontract.metrics.statistics import Bias, Statistic
from bridgecontract.records.decision import MAX_NAMES, Decision
from bridgecontract.records.topic import Details, Topic

Comparator = Annotated[
    Text, AfterValidator(lambda name: fold(name) if fold(name) in (BAYES, BEST_IN_CLASS) else name)
]
Side = Literal["upper", "lower"]
Across = Literal["gap", "ratio", "average"]
_DETAILS = tuple(Details.model_fields)
MAX_BANDS = 100


def _inner_edges(edges: tuple[float, ...]) -> tuple[float, ...]:
    inner = tuple(edge for edge in edges if 0 < edge < 1)
    require(
        inner and list(edges) == sorted({edge for edge in edges if 0 <= edge <= 1}),
        "give the probabilities at which one band ends and the next begins, in rising order, "
        f"as [0.05, 0.2]. Got {list(edges)[:10]}",
    )
    return inner


Bands = Annotated[Many[Number], Field(max_length=MAX_BANDS + 1), AfterValidator(_inner_edges)]


class _Named(Record):
    """The fields that a claim is written with first."""

    metric: MetricName = Field(
        kw_only=False,
        description="risk is the mean target loss; regret is risk minus the comparator's.",
    )
    comparator: Comparator | None = Field(
        default=None,
        description="A frozen model, whose value of the metric is subtracted. For regret it may "
        'also be "bayes", "best-in-class" or "best-threshold".',
    )


class Claim(Details, _Named):
    """One statement to be bounded, with its limit if it has one."""

    positional = "metric"

    bands: Bands | None = Field(
        default=None, description="For bias: the edges between bands of predicted probability."
    )
    group: Label | None = Field(default=None, description="The one subgroup that it is about.")
    worst_of: Many[Label] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_NAMES,
        description="The subgroups whose worst it is about.",
    )
    gap_across: Label | None = Field(
        default=None, description="An attribute: its greatest group's value minus its least's."
    )
    ratio_across: Label | None = Field(
        default=None, description="An attribute: its least group's value over its greatest's."
    )
    average_across: Label | None = Field(
        default=None,
        description="An attribute: the macro average, in which its groups count alike.",
    )
    at_most: Number | None = Field(default=None, description="An upper limit. Equality meets it.")
    at_least: Number | None = Field(default=None, description="A lower limit. Equality meets it.")
    in_expectation: Literal[True] | None = Field(
        default=None, description="About the average over training runs, not about this model."
    )

    @model_validator(mode="before")
    @classmethod
    def _compared_risk_is_regret(cls, given: Any) -> Any:
        if isinstance(given, dict) and fold(given.get("metric")) == "risk":
            return given | {"metric": "regret"} if given.get("comparator") else given
        return given

    @model_validator(mode="after")
    def _is_one_statement(self) -> Self:
        _ = self.topic.metric  # It refuses a detail or a comparator that does not apply.
        require(None in (self.group, self.worst_of), "give group or worst_of, not both")
        require(
            len(self._spreads) + bool(self.groups) <= 1,
            "give only one of group, worst_of, gap_across, ratio_across and average_across",
        )
        require(
            self.attribute is None or self.groups,
            "attribute says whose group is meant, so give group or worst_of with it",
        )
        require(
            self.ratio_across is None or self.comparator is None,
            "a difference from a comparator can be negative, so it has no ratio. Use gap_across",
        )
        require(
            None in (self.at_most, self.at_least),
            "give at_most or at_least, not both. Make two claims",
        )
        if isinstance(metric := METRICS[self.metric], Statistic):
            require(
                abs(self.limit or 0) <= (1 - metric.low if self.comparator else 1),
                f"the {metric.noun} is at most 1, but the limit is {self.limit}. Write 80% as 0.8",
            )
        require(self.bands is None or isinstance(metric, Bias), 'only "bias" takes bands')
        require(
            self.ratio_across is None or (self.limit or 0) <= 1,
            f"a ratio is the least group's value over the greatest's, so it is at most 1, but the "
            f"limit is {self.limit}. Write four fifths as at_least=0.8",
        )
        least = -1 if self.comparator else 0
        require(
            not isinstance(metric, Rate | Accuracy | Share) or least <= (self.limit or 0) <= 1,
            f"the limit on a rate lies between {least} and 1, got {self.limit}. Write 5% as 0.05",
        )
        return self

    @classmethod
    def about(cls, topic: Topic, **fields: Any) -> Self:
        """A claim on the topic over the whole population."""
        details = dict(topic.details or ()) | {"attribute": None}
        return cls(topic.name, comparator=topic.comparator, **details, **fields)

    @property
    def topic(self) -> Topic:
        """What is bounded, apart from the groups, the side and the limit."""
        details = {name: getattr(self, name) for name in _DETAILS}
        details["attribute"] = next(iter(self._spreads.values()), self.attribute)
        return Topic.of(self.metric, self.comparator, **details)

    @property
    def across(self) -> Across | None:
        """How all the groups of the topic's attribute are made into one number."""
        return next(iter(self._spreads), None)

    @property
    def statement(self) -> Hashable:
        """Equal for claims that differ at most in their limit."""
        return self.topic, self.view, self.side, self.group, frozenset(self.worst_of or ())

    @property
    def view(self) -> Hashable:
        """How the topic's evidence is read, apart from the side and the named groups."""
        return self.across, self.bands, self.in_expectation

    def ends(self, decision: Decision) -> tuple[float, float]:
        """The least and the greatest that what it bounds can be."""
        outcomes = self.topic.outcomes(decision)
        if self.across in ("gap", "ratio"):
            return 0.0, outcomes.high - outcomes.low if self.across == "gap" else 1.0
        return outcomes.low, outcomes.high

    @property
    def _spreads(self) -> dict[Across, str]:
        named: dict[Across, str | None]
        named = {"gap": self.gap_across, "ratio": self.ratio_across, "average": self.average_across}
        return {kind: name for kind, name in named.items() if name is not None}

    @property
    def limit(self) -> float | None:
        return self.at_least if self.at_most is None else self.at_most

    @property
    def side(self) -> Side:
        """The side from which the metric is bounded."""
        if self.limit is None:
            return self.usual_side
        return "lower" if self.at_most is None else "upper"

    @property
    def usual_side(self) -> Side:
        """The side on which a worse model lies."""
        by_kind = {"gap": False, "ratio": True}
        rises = by_kind.get(self.across or "", METRICS[self.metric].higher_is_better)
        return "lower" if rises else "upper"

    @property
    def is_overall_risk(self) -> bool:
        """Whether it is an upper bound on this model's risk over the whole population."""
        plain = not self.groups and not self.in_expectation
        return plain and self.topic == Topic("risk") and self.side == "upper"

    @property
    def groups(self) -> tuple[str, ...]:
        """Those that it names. Empty for a claim on the whole population, or across groups."""
        return tuple(self.worst_of or ()) if self.group is None else (self.group,)

    @property
    def is_by_group(self) -> bool:
        """Whether it is about some groups or across them, and not about the whole population."""
        return bool(self.groups or self.across)
