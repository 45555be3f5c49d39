"""What a claim bounds and a measurement measures, as one value."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from bridgecontract.base.errors import require
from bridgecontract.base.record import Label, Record, Size
from bridgecontract.metrics.catalog import IDEALS, METRICS
from bridgecontract.metrics.metric import Metric, Outcomes
from bridgecontract.metrics.targets import Target
from bridgecontract.records.decision import Decision


class Details(Record):
    """What a metric may need besides its name.

    A metric takes one of these by having a field of the same name. A new one is a field here.
    """

    label: Label | None = Field(
        default=None, description="The one class that it is about, as against all the others."
    )
    target: Target | None = Field(
        default=None, description="For risk and regret: a loss in place of the decision's."
    )
    beta: Annotated[float, Field(ge=0.01, le=100)] | None = Field(
        default=None, description="For f-beta: how many times more recall counts than precision."
    )
    k: Size | None = Field(default=None, description="For top-k: how many classes are offered.")
    attribute: Label | None = Field(
        default=None, description="Which of several columns of groups the rows are split by."
    )


class Topic(NamedTuple):
    """The key of measurements, ports, shares of delta, policies and diffs.

    Claims with equal topics rest on the same evidence, whatever their groups, sides and limits.
    """

    name: str
    comparator: str | None = None
    details: Details | None = None
    """None where no detail is given."""

    @classmethod
    def of(cls, name: str, comparator: str | None, **details: Any) -> Self:
        given = {key: value for key, value in details.items() if value is not None}
        return cls(name, comparator, Details(**given) if given else None)

    def having(self, **details: Any) -> Self:
        """A copy with some details changed."""
        return self.of(self.name, self.comparator, **dict(self.details or ()) | details)

    @property
    def metric(self) -> Metric:
        """The catalog's entry, with its details filled in and the comparator's subtracted."""
        return _metric_of(self)

    @property
    def attribute(self) -> str | None:
        return self.details.attribute if self.details else None

    @property
    def is_ideal(self) -> bool:
        """Whether the comparator is one that no rows can show."""
        return self.comparator in IDEALS

    def unit(self, decision: Decision) -> str:
        return self.metric.unit(decision.target)

    def outcomes(self, decision: Decision, label: str | None = None) -> Outcomes:
        """The possible values over all rows, or over the rows of one true class."""
        own = self.metric.outcomes(decision, label)
        if not self.metric.compared:
            return own
        return Outcomes(own.low - own.high, own.high - own.low, conditional=own.conditional)


@lru_cache(maxsize=1024)
def _metric_of(topic: Topic) -> Metric:
    name, comparator = topic.name, topic.comparator
    details = {key: value for key, value in topic.details or () if value is not None}
    require(name != "regret" or comparator, "regret needs a comparator")
    require(
        not topic.is_ideal or (name == "regret" and not details),
        f"only the regret in the decision's own loss can be compared with {comparator}. "
        "Compare with a frozen model instead",
    )
    details.pop("attribute", None)
    metric = METRICS[name].given(name, details)
    return metric if comparator is None else metric.minus_comparator()
