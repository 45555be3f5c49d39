"""The statements that a contract is asked to prove."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Label, Many, Number, Record, Text, fold
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, METRICS, RATES, MetricName
from bridgecontract.metrics.statistics import Bias, Statistic
from bridgecontract.records.decision import MAX_NAMES

Comparator = Annotated[
    Text, AfterValidator(lambda name: fold(name) if fold(name) in (BAYES, BEST_IN_CLASS) else name)
]
Side = Literal["upper", "lower"]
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


class Claim(Record):
    """One statement to be bounded, with its limit if it has one."""

    positional = "metric"

    metric: MetricName = Field(
        kw_only=False,
        description="risk is the mean target loss; regret is risk minus the comparator's.",
    )
    comparator: Comparator | None = Field(
        default=None,
        description="A frozen model's name, to bound the metric minus that model's. "
        'For regret it may be "bayes" or "best-in-class".',
    )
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
    at_most: Number | None = Field(default=None, description="An upper limit. Equality meets it.")
    at_least: Number | None = Field(default=None, description="A lower limit. Equality meets it.")
    in_expectation: Literal[True] | None = Field(
        default=None, description="About the average over training runs, not about this model."
    )

    @model_validator(mode="after")
    def _is_one_statement(self) -> Self:
        metric = METRICS[self.metric]
        if isinstance(metric, Statistic):
            require(
                self.comparator not in (BAYES, BEST_IN_CLASS),
                f"the {metric.noun} can be compared only with a frozen model's. Give its name",
            )
            require(
                abs(self.limit or 0) <= (1 - metric.low if self.comparator else 1),
                f"the {metric.noun} is at most 1, but the limit is {self.limit}. Write 80% as 0.8",
            )
        else:
            require(
                (self.metric == "regret") == (self.comparator is not None),
                'a claim on a loss or a rate has a comparator exactly when its metric is "regret"',
            )
        require(self.bands is None or isinstance(metric, Bias), 'only "bias" takes bands')
        require(None in (self.group, self.worst_of), "give group or worst_of, not both")
        require(
            None in (self.at_most, self.at_least),
            "give at_most or at_least, not both. Make two claims",
        )
        require(
            self.metric not in RATES or self.limit is None or 0 <= self.limit <= 1,
            f"the limit on a rate lies between 0 and 1, got {self.limit}. Write 5% as 0.05",
        )
        return self

    @property
    def subject(self) -> tuple[object, ...]:
        """Equal for claims on the same quantity, whatever their groups, sides and limits."""
        return self.metric, self.comparator, self.bands

    @property
    def limit(self) -> float | None:
        return self.at_least if self.at_most is None else self.at_most

    @property
    def side(self) -> Side:
        """The side from which the metric is bounded."""
        if self.limit is None:
            return "lower" if METRICS[self.metric].higher_is_better else "upper"
        return "lower" if self.at_most is None else "upper"

    @property
    def is_overall_risk(self) -> bool:
        """Whether it is an upper bound on this model's risk over the whole population."""
        plain = not self.groups and not self.in_expectation
        return plain and self.metric == "risk" and self.side == "upper"

    @property
    def groups(self) -> tuple[str, ...]:
        """Empty for a claim about the whole population."""
        return tuple(self.worst_of or ()) if self.group is None else (self.group,)
