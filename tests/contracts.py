"""Hand-written contracts that the tests vary."""

import copy

import bridgecontract as bc

NOW = "2030-01-01"
LATER = "2031-01-01"
LIMITED = ({"metric": "risk", "at_most": 0.9},)
"""Claims for a contract that is meant to pass."""


def span(quantity, evidence, *, unit="target", population="reference", **changes):
    """A span as plain data. A bare number is stated evidence."""
    if isinstance(evidence, int | float):
        evidence = {"rule": "stated/1", "value": evidence, "source": "validation report"}
    fields = {
        "quantity": quantity,
        "unit": unit,
        "scope": {"population": population},
        "evidence": evidence,
        "confidence": "deterministic",
        "expiry": LATER,
        "owner": "model-risk",
    }
    return fields | changes


def declared(rule, **inputs):
    """A shift span that declares a set of populations."""
    return span("population-set", {"rule": rule, **inputs}, population="deployment")


def counted(metric, values, counts, *, delta=0.05, **changes):
    """A measurement with one stratum."""
    evidence = {"rule": "held-out-mean/1", "strata": [{"values": values, "counts": counts}]}
    return span(metric, evidence, confidence={"delta": delta}, **changes)


def document(*, claims=("risk",), measurements=(), decision=None, **spans):
    return {
        "format": "bridgecontract/1",
        "subject": {"name": "scorer"},
        "decision": {"target": {"kind": "error-rate"}, "model_class": "lines"} | (decision or {}),
        "claims": list(claims),
        "spans": spans,
        "measurements": list(measurements),
    }


def direct(errors=5, rows=100, **changes):
    """The direct route under no shift."""
    parts = {
        "measurements": [counted("risk", [0, 1], [rows - errors, errors])],
        "shift": declared("no-shift/1"),
    }
    return document(**parts | changes)


def bayes_five_link(**changes):
    """Ψ(0.001 + 2·0.004 + 0.001) + 0.02, with the logistic bridge."""
    parts = {
        "claims": [{"metric": "regret", "comparator": "bayes"}],
        "decision": {"action": {"kind": "threshold", "threshold": 0}},
        "optimization": span("objective-gap", 0.001, unit="logistic"),
        "estimation": span("uniform-deviation", 0.004, unit="logistic", confidence={"delta": 0.03}),
        "calibration": span(
            "calibration-map", {"rule": "classical-bridge/1"}, unit="logistic", comparator="bayes"
        ),
        "approximation": span("approximation-error", 0.001, unit="logistic"),
        "shift": span(
            "shift-term",
            0.02,
            population="deployment",
            comparator="bayes",
            confidence={"delta": 0.01},
        ),
    }
    return document(**parts | changes)


def edited(data, path, value):
    """A copy with the value at a dotted path replaced."""
    data = copy.deepcopy(data)
    *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
    inner = data
    for step in parents:
        inner = inner[step]
    inner[last] = value
    return data


def evaluate(data, at=NOW, **keywords):
    return bc.Contract.from_data(data).evaluate(at, **keywords)


def gaps_of(result):
    return [(gap.code, gap.place) for gap in result.gaps]
