"""The quick slice of the coverage audit, and checks on the audit itself."""

import importlib
import pkgutil

import numpy as np
import pytest
from scipy import optimize, special, stats

import bridgecontract as bc
from benchmarks.audit import tables
from benchmarks.audit.__main__ import main
from benchmarks.audit.cases import Enumerated, Sampled, Trial, overlooked, unless
from benchmarks.audit.catalog import CASES, TOPICS
from benchmarks.audit.faults import TooTight
from benchmarks.audit.mutations import MUTATIONS
from benchmarks.audit.shifts import SHIFTS
from benchmarks.audit.studies import Study, coins
from benchmarks.audit.worst_case import worst_ratio
from bridgecontract.records import evidence
from bridgecontract.records.evidence.base import Evidence

COVERED = {name for case in CASES.values() for name in case.covers}


@pytest.mark.parametrize("name", CASES)
def test_case_holds_and_uses_what_it_covers(name):
    finding = CASES[name].run(quick=True)
    assert finding.holds, finding
    assert set(CASES[name].covers) <= finding.used


@pytest.mark.parametrize("name", CASES)
def test_case_fails_when_its_bound_is_badly_wrong(name):
    case = CASES[name]
    assert not overlooked(case), (
        f"with the fault '{case.fault.name}', it still holds: see Adding a case in docs/audit.md"
    )
    assert getattr(case.fault, "error", 0) <= 0.9


def test_a_case_with_too_much_slack_is_found_out():
    rare = Study(coins(0.01), {})
    assert overlooked(rare.enumerated("slack", n=20)) == ["slack"]
    assert overlooked(rare.enumerated("slack", n=20), TooTight(0.99)) == []


def test_a_case_that_ignores_the_library_is_found_out():
    assert overlooked(Sampled("idle", lambda _: Trial([1.0]), trials=2, delta=0)) == ["idle"]


def test_a_rule_cannot_hide_behind_another():
    case = Study(coins(), {}).enumerated("two", n=5, covers=["held-out-mean/1", "oracle"])
    assert overlooked(case) == ["oracle"]


def test_too_few_trials_cannot_be_asked_for():
    wrong = Sampled("wrong", lambda _: Trial([-1.0]), trials=2, quick_trials=2, delta=0.2)
    assert not wrong.run(quick=True).holds


@pytest.mark.parametrize("rate", np.linspace(0.3, 0.7, 9))
def test_stopping_early_changes_no_verdict(rate):
    case = Sampled("early", lambda rng: Trial([rng.random() - rate]), trials=20, delta=0.2)
    for seed in range(5):
        whole, stopped = (case.run(quick=False, seed=seed, until_failed=stop) for stop in (0, 1))
        assert whole.holds == stopped.holds


def test_a_fault_is_gone_afterwards():
    contract = bc.certify_losses([0, 0, 1, 0])
    bound = contract.evaluate().bound
    with TooTight(0.5).applied():
        assert contract.evaluate().bound == bound / 2
    assert contract.evaluate().bound == bound


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.name)
def test_mutation_is_caught(mutation):
    assert not mutation.run(quick=True, until_failed=True).holds


def rules_under(kind):
    rule = kind.model_fields["rule"]
    own = set() if rule.is_required() else {rule.default}
    return own.union(*map(rules_under, kind.__subclasses__()))


def test_every_rule_is_audited():
    for module in pkgutil.iter_modules(evidence.__path__, f"{evidence.__name__}."):
        importlib.import_module(module.name)
    rules = rules_under(Evidence)
    assert {"held-out-mean/1", "stated-table/1", "unknown"} <= rules
    assert rules - COVERED == set(), "add a case in benchmarks/audit that covers each"


def test_every_route_and_every_result_in_expectation_is_audited():
    catalog = bc.rates.CATALOG.values()
    random = {entry.id for entry in catalog if entry.confidence is bc.rates.Confidence.EXPECTATION}
    assert "svrg" in random
    assert (random | {"direct", "in-class", "bayes", "oracle"}) - COVERED == set()


def test_no_two_cases_share_a_name():
    assert len(CASES) == sum(map(len, TOPICS.values()))


def test_enumeration_finds_the_worst_population():
    rates = np.array([0.01, 0.3, 0.1])

    def three_or_more(counts):
        return Trial(np.full((3, 1), unless(counts[1] >= 3)))

    case = Enumerated("tail", three_or_more, np.column_stack([1 - rates, rates]), n=40)
    finding = case.run(quick=False)
    assert finding.least <= stats.binom.sf(2, 40, 0.3) <= finding.greatest < finding.least + 1e-6
    assert not finding.holds


@pytest.mark.parametrize(("names", "rate"), [((), 0.28), (("first", "second"), 0.2)])
def test_sampling_counts_misses_together_or_one_at_a_time(names, rate):
    def two_statements(rng):
        return Trial(rng.random(2) - [0.1, 0.2], names=names)

    finding = Sampled("two", two_statements, trials=4000, delta=0.2).run(quick=False)
    assert finding.least < rate < finding.greatest < finding.least + 0.05
    assert finding.holds == bool(names)


def test_a_bound_that_is_nan_is_a_miss():
    assert not Sampled("nan", lambda _: Trial([np.nan]), trials=2, delta=0).run(quick=False).holds


MASSES, LABELS = np.array([0.4, 0.25, 0.05, 0.3]), np.array([0, 0, 1, 1])
# For each shift, what must not be negative.
LIMITS = {
    "likelihood ratio": lambda q: 1.1 * MASSES - q,
    "two-sided ratio": lambda q: np.append(2 * MASSES - q, q - 0.8 * MASSES),
    "chi-square": lambda q: 0.05 - ((q - MASSES) ** 2 / MASSES).sum(),
    "KL": lambda q: 0.02 - special.rel_entr(q, MASSES).sum(),
    "total variation": lambda q: (
        0.04 - (2 * np.indices([2] * 4).reshape(4, -1).T - 1) @ (q - MASSES)
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_worst_case_agrees_with_a_general_solver(name):
    weights = np.array([0, 1, 3, 1.0])
    totals = weights * [9, 0.2, 1, -0.5]
    solved = optimize.minimize(
        lambda q: -(q @ totals) / (q @ weights),
        MASSES,
        bounds=[(1e-9, 1)] * 4,
        constraints=[
            {"type": "ineq", "fun": LIMITS[name]},
            {"type": "eq", "fun": lambda q: q.sum() - 1},
        ],
        tol=1e-12,
    )
    found = worst_ratio(totals, weights, MASSES[None], SHIFTS[name])
    assert found == pytest.approx([-solved.fun], abs=1e-6)


def test_the_worst_label_shift_is_at_an_end_of_the_range():
    hits, flagged = np.array([0, 0, 0, 1.0]), np.array([0, 1, 0, 1.0])
    least = -worst_ratio(-hits, flagged, MASSES[None], bc.LabelShift((0.2, 0.5)), LABELS)
    assert least == pytest.approx([0.2 * 6 / 7 / (0.2 * 6 / 7 + 0.8 * 5 / 13)])


def test_the_command_reports_and_sets_its_status(capsys):
    assert main(["five rows"]) == 0
    assert "| five rows | exact, n = 5 | 5% | 4.9" in capsys.readouterr().out
    assert main(["--mutations", "--quick", "an expectation"]) == 0
    with next(each for each in MUTATIONS if "an expectation" in each.name).applied():
        assert main(["by Markov", "--quick"]) == 1
    assert "an expectation, by Markov **failed**" in capsys.readouterr().out
    assert main(["no such case"]) == 1


def test_the_command_writes_the_tables_and_keeps_the_prose(tmp_path, monkeypatch):
    prose = tables.PAGE.read_text(encoding="utf-8").partition(tables.MARK)
    assert prose[1]
    page = tmp_path / "audit.md"
    page.write_text("".join(prose[:2]) + "stale", encoding="utf-8")
    monkeypatch.setattr(tables, "PAGE", page)
    monkeypatch.setattr(tables, "TOPICS", {"Means": [CASES["five rows"]]})
    monkeypatch.setattr(tables, "MUTATIONS", MUTATIONS[:1])
    assert main(["--write", "--quick"]) == 0
    kept, _, written = page.read_text(encoding="utf-8").partition(tables.MARK)
    assert kept == prose[0]
    assert "stale" not in written
    assert "| 50% too tight |\n\n1 of 1 cases hold" in written
    assert written.endswith("1 of 1 mutations are caught.\n")
