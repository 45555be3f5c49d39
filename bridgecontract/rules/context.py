"""What a rule sees of its span, and the constructors of its links."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from bridgecontract.base.errors import require
from bridgecontract.base.rounding import float_above, pad_up
from bridgecontract.bounds.erm.tolerance import markov_upper
from bridgecontract.metrics.catalog import BEST_IN_CLASS, IDEALS
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.decision import Decision
from bridgecontract.records.spans import Measurement, Span
from bridgecontract.rules.links import Link, Port, Query, Reading, Term, Withdrawn

ADVICE = {
    "optimization": "This term falls with more iterations, a tighter tolerance or scaled features.",
    "estimation": "Use more rows, or declare a smaller model class.",
    "calibration": "Train on another surrogate loss, or measure the decision directly.",
    "approximation": "To see whether a richer model would help, pass one as challenger=.",
    "shift": "Narrow the declared shift, or label rows from deployment.",
    "measurement": "Improve the model, or measure it on more rows.",
}
_GAPS = ("objective-gap", "penalized-objective-gap")
_NOT_IN_LOSS_UNITS = ("stationarity", "distance", "constraint-violation")


@dataclass(frozen=True)
class Context:
    """One span or measurement of a contract."""

    contract: ContractRecord
    place: str
    span: Span

    @property
    def decision(self) -> Decision:
        return self.contract.decision

    @property
    def name(self) -> str:
        return "measurement" if isinstance(self.span, Measurement) else self.place.split(".")[1]

    @property
    def loss(self) -> str:
        """The loss that the span's unit names."""
        named = self.span.unit.loss
        return self.decision.target.loss if named == "target" else named

    @property
    def delta(self) -> float:
        """The failure probability that a random bound may spend."""
        confidence = self.span.confidence
        if confidence.form != "probability" or confidence.delta is None:
            raise Withdrawn(
                "confidence-mismatch",
                f"The rule holds with a failure probability, but the span says {confidence.form}.",
                'Set the confidence to a failure probability, as {"delta": 0.05}.',
            )
        return confidence.delta

    @property
    def factor(self) -> Fraction:
        """What turns a number in the span's unit into a mean per sampling unit."""
        factor = self.span.unit.per_row_factor(self.loss)
        if factor is None:
            raise self.mismatch(
                "unit",
                f"{self.loss} loss as a mean per row, or as a sum with its n; "
                "nats or bits only for a logarithmic loss",
            )
        return factor

    def mismatch(self, field: str, needed: str | None) -> Withdrawn:
        """The refusal for one of the span's fields, with both sides."""
        return Withdrawn(
            f"{field}-mismatch",
            f"The span's {field} is: {getattr(self.span, field)}. Its rule needs: {needed}.",
            f"Correct the {field}, or use evidence that is about what the span says.",
        )

    def expect(self, *, quantity: str, comparator: str | None) -> None:
        """Withdraw a span that claims something other than what its rule proves."""
        if self.span.quantity != quantity:
            raise self.mismatch("quantity", quantity)
        if self.span.comparator != comparator:
            raise self.mismatch("comparator", comparator)
        if self.span.topic.details is not None:
            raise self.mismatch("details", None)

    def expect_plain_unit(self, loss: str) -> None:
        """For rules whose inputs are in one fixed unit."""
        if self.loss != loss or self.factor != 1:
            raise self.mismatch("unit", f"{loss} loss, mean per row")

    def port(self, quantity: str, comparator: str | None, *, loss: str | None = None) -> Port:
        """A port in the span's scope, and by default in its loss."""
        scope, declared = self.span.scope, self.decision.model_class
        model_class = scope.model_class or (declared.name if declared else None)
        return Port(
            quantity,
            loss or self.loss,
            comparator,
            model_class if comparator == BEST_IN_CLASS else None,
            scope.population,
            scope.sampling_unit or self.decision.sampling_unit,
            self.span.topic.details,
        )

    def term(self, value: float, *, advice: str | None = None) -> Link:
        """The link of a bound on the span's quantity, given in the span's unit.

        Call `expect` first: the span's quantity and comparator decide what the link joins.
        """
        quantity, comparator = self.span.quantity, self.span.comparator
        in_class = self.port("regret", BEST_IN_CLASS)
        match quantity:
            case "uniform-deviation" | "oracle-bound":
                self.expect(quantity=quantity, comparator=BEST_IN_CLASS)
                gap, times = (_GAPS[0], 2) if quantity == "uniform-deviation" else (_GAPS[1], 1)
                takes = self.port(gap, BEST_IN_CLASS)
                return self.adds(takes, in_class, value, times=times, advice=advice)
            case "approximation-error":
                return self.adds(in_class, self.port("regret", comparator), value, advice=advice)
            case "shift-term":
                gives = self.port("risk" if comparator is None else "regret", comparator)
                takes = gives._replace(population=self.decision.reference)
                return self.adds(takes, gives, value, advice=advice)
            case "calibration-map" | "population-set":
                raise self.mismatch("quantity", "a single number, such as a shift-term")
        gives = self.port("regret" if quantity == "excess-risk" else quantity, comparator)
        return self.adds(None, gives, value, advice=advice)

    def adds(
        self,
        takes: Port | None,
        gives: Port,
        value: float,
        *,
        times: int = 1,
        advice: str | None = None,
    ) -> Link:
        """A link that adds `times` the value, given in the span's unit, to what it takes."""
        require(math.isfinite(value), f"the {self.span.quantity} came out as {value}")
        converts = gives.quantity not in _NOT_IN_LOSS_UNITS
        mean = float_above(Fraction(value) * self.factor) if converts else value
        floor, confidence = self._floor(), self.span.confidence
        require(floor <= mean, f"{value!r} is not a possible {self.span.quantity}")
        sure = mean
        if confidence.form == "expectation" and confidence.delta is not None:
            sure = markov_upper(mean, floor=floor, delta=confidence.delta)

        def carry(reading: Reading, query: Query) -> Reading:
            amount = times * (mean if query.claim.in_expectation else sure)
            hint = advice or ADVICE[self.name]
            term = Term(self.name, self.place, amount, gives.loss, amount, hint)
            return self._charge(reading.plus(term), query)

        return Link(
            self.place,
            takes,
            gives,
            carry,
            in_probability=confidence.form != "expectation" or confidence.delta is not None,
            in_expectation=confidence.form != "probability",
            own_bound=lambda: value,
        )

    def maps(
        self,
        takes: Port,
        gives: Port,
        curve: Callable[[float], float],
        *,
        concave: bool,
        advice: str | None = None,
    ) -> Link:
        """A link through a non-decreasing curve, which takes a number in the span's unit."""
        factor = self.factor
        if self.span.confidence.form == "expectation":
            raise self.mismatch("confidence", "deterministic, or a failure probability")

        def carry(reading: Reading, query: Query) -> Reading:
            given = max(0.0, reading.upper if factor == 1 else pad_up(reading.upper / factor))
            upper, base = curve(given), curve(0.0)
            require(upper >= base, f"the map gives {upper!r} at {given!r}, and {base!r} at 0")
            taken = reading.upper if reading.upper > 0 else math.inf
            fed = (replace(t, amount=t.amount / taken * (upper - base)) for t in reading.terms)
            own = Term(self.name, self.place, upper, gives.loss, base, advice or ADVICE[self.name])
            terms = (*fed, replace(own, given=max(0.0, reading.upper)))
            return self._charge(replace(reading, upper=upper, terms=terms, rows=None), query)

        deterministic = self.span.confidence.form == "deterministic"
        return Link(self.place, takes, gives, carry, in_expectation=concave and deterministic)

    def bridge(
        self,
        curve: Callable[[float], float],
        *,
        comparator: str,
        concave: bool,
        advice: str | None = None,
    ) -> Link:
        """A calibration map from surrogate excess to target excess, against one comparator."""
        self.expect(quantity="calibration-map", comparator=comparator)
        target = self.port("regret", comparator, loss=self.decision.target.loss)
        takes = self.port("regret", comparator)
        return self.maps(takes, target, curve, concave=concave, advice=advice)

    def _charge(self, reading: Reading, query: Query) -> Reading:
        delta = self.span.confidence.delta
        if delta is None or query.claim.in_expectation:
            return reading
        return reading.charged({self.place: delta})

    def _floor(self) -> float:
        """The least that the span's quantity can be. Only a measurement can be negative."""
        if not isinstance(self.span, Measurement) or self.span.comparator in IDEALS:
            return 0.0
        return self.span.topic.outcomes(self.decision).low
