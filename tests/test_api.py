"""The public calls show their keywords, and refuse those that do not apply."""

import ast
import doctest
import graphlib
import inspect
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import bridgecontract as bc
from bridgecontract import api

CALLS = [getattr(bc, name) for name in bc.__all__ if name.startswith("certify")]


@pytest.mark.parametrize("call", CALLS)
def test_help_shows_and_explains_every_parameter(call):
    signature = inspect.signature(call)
    assert signature.return_annotation is bc.Contract
    assert {"shift", "confidence"} < signature.parameters.keys()
    assert [name for name in signature.parameters if f"    {name}: " not in call.__doc__] == []


def test_the_examples_in_the_docstrings_hold():
    failed, attempted = doctest.testmod(api)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bc.certify_losses([0], positive="cat"), "positive= does not apply"),
        (lambda: bc.certify_predictions([0], [0], encoding="cp1252"), "encoding= does not apply"),
        (lambda: bc.certify_predictions([0], [0], comparator_threshold=1), "needs comparator="),
        (lambda: bc.certify_predictions([0], [0], weight_by="cluster"), "needs clusters="),
        (
            lambda: bc.certify_predictions([0], [0], method="kl", claims=[bc.Claim("auc")]),
            "auc is not",
        ),
        (lambda: bc.certify_predictions([0], [0], method="exact"), "method= is one of"),
        (
            lambda: bc.certify_predictions(
                [0], [0], target=bc.Pinball(low=0, high=1, quantile=0.5), classes=[0]
            ),
            "classes= does not apply",
        ),
    ],
)
def test_a_keyword_that_does_not_apply_is_refused(call, message):
    with pytest.raises(bc.InputError, match=message):
        call()


def test_all_must_pass_pays_for_the_claim_that_the_rows_choose():
    """At this positive rate each candidate breaks one claim, so every pass is false."""
    claims = [
        bc.Claim("regret", comparator="best-in-class", at_most=0.0001),
        bc.Claim("missed-positives", at_most=0.4998),
    ]

    def contract(positives, confidence=0.95):
        return bc.certify_candidates(
            {"never": np.zeros(100, int), "always": np.ones(100, int)},
            holdout=(None, (np.arange(100) < positives).astype(int)),
            claims=claims,
            testing="all-must-pass",
            shift=bc.NoShift(),
            confidence=confidence,
        )

    def false_passes(confidence):
        outcomes = [k for k in range(30, 71) if contract(k, confidence).evaluate().passed]
        return binom.pmf(outcomes, 100, 0.4999).sum() + 2 * binom.cdf(29, 100, 0.4999)

    # Control: at 90% each of the two events has the whole 5% to itself.
    assert false_passes(0.95) <= 0.05 < false_passes(0.9)
    assert contract(30).evaluate().confidence == 0.95


def test_no_files_import_each_other():
    root = Path(bc.__file__).parent

    def name_of(path):
        return ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        )

    def imports(node):
        if isinstance(node, ast.ImportFrom):
            named = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in paths else node.module for name in named)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from imports(child)

    paths = {name_of(path): path for path in root.rglob("*.py")}
    graph = {
        name: {*imports(ast.parse(path.read_text()))} & {*paths} for name, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
