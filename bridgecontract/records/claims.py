"""The statements that a contract is asked to prove."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridgecontract.base.errors import require
from bridgecontract.base.record import Label, Many, Number, Record, Text, fold
from bridgecontract.metrics.catalog import BAYES, BEST_IN_CLASS, RATES, MetricName
from bridgecontract.records.decision import MAX_NAMES

Comparator = Annotated[
    Text, AfterValidator(lambda name: fold(name) if fold(name) in (BAYES, BEST_IN_CLASS) else name)
]
Side = Literal["upper", "lower"]


class Claim(Record):
    """One statement to be bounded, with its limit if it has one."""

    positional = "metric"

    metric: MetricName = Field(
        kw_only=False,
        description="risk is the mean target loss; regret is risk minus the comparator's.",
    )
    comparator: Comparator | None = Field(
        default=None, description='For regret: "bayes", "best-in-class" or a frozen model\'s name.'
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
        require(
            (self.metric == "regret") == (self.comparator is not None),
            'a claim has a comparator exactly when its metric is "regret"',
        )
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
    def limit(self) -> float | None:
        return self.at_least if self.at_most is None else self.at_most

    @property
    def side(self) -> Side:
        """The side from which the metric is bounded."""
        if self.limit is None:
            rises = self.metric in RATES and RATES[self.metric].higher_is_better
            return "lower" if rises else "upper"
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
