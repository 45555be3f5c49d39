import pytest

from bridgecontract.base.errors import InputError
from bridgecontract.runs import check_run, compare_runs


@pytest.fixture
def run(plan, finish):
    def make(name, *, updates, batch, trials=1, method="sgd", loss="squared", **recorded):
        manifest = plan(
            name=name,
            loss=loss,
            budget={"updates": updates, "tuning_trials": trials},
            update={"method": method, "sampling": "independent", "batch_size": batch},
            problem={"M": 1},
        )
        costs = {"wall_seconds": 60, "peak_memory_bytes": 10**9}
        return check_run(manifest, finish(manifest, **costs | recorded))

    return make


def test_equal_examples_do_not_hide_unequal_tuning(run):
    large = run("large", updates=1000, batch=256, trials=4)
    small = run("small", updates=4000, batch=64, trials=40, wall_seconds=63)
    comparison = compare_runs([large, small])
    assert [each.examples_processed for each in comparison.runs] == [256_000, 256_000]
    assert comparison.unmatched == ("oracle_calls", "tuning_trials")
    assert comparison.runs[0].gap == pytest.approx(20 * large.gap.value)
    lines = [line.split() for line in str(comparison).splitlines()]
    assert ["tuning", "trials", "4", "40", "unmatched"] in lines


def test_an_unrecorded_cost_and_another_objective_are_unmatched(run):
    runs = [run(loss, updates=9, batch=1, loss=loss, wall_seconds=None) for loss in ("a", "b")]
    assert compare_runs(runs).unmatched == ("wall_seconds", "objective")


def test_the_frontier_keeps_the_runs_that_nothing_beats(run, tmp_path):
    comparison = compare_runs(
        [
            run("costly", updates=100, batch=64),
            run("wasteful", updates=1000, batch=8),
            run(r"$\cheap$", updates=100, batch=4),
            run("no theorem", updates=1, batch=1, method="adam"),
        ]
    )
    assert [each.name for each in comparison.frontier()] == [r"$\cheap$", "costly"]
    assert [each.name for each in comparison.frontier("oracle_calls")] == ["costly"]
    comparison.plot(tmp_path / "frontier.svg")
    assert "lack of a certificate or cost: no theorem" in (tmp_path / "frontier.svg").read_text()


def test_what_cannot_be_compared_is_an_error(run, plan, tmp_path):
    adam = run("adam", updates=1, batch=1, method="adam")
    with pytest.raises(InputError, match="compare 2 to"):
        compare_runs([adam])
    with pytest.raises(InputError, match="needs its outcome"):
        compare_runs([adam, check_run(plan())])
    with pytest.raises(InputError, match="unknown cost"):
        compare_runs([adam, adam]).frontier("dollars")
    with pytest.raises(InputError, match="nothing to plot"):
        compare_runs([adam, adam]).plot(tmp_path / "frontier.png")


def test_a_run_with_no_certificate_says_what_blocked_it(plan, finish):
    summed = plan(name="summed", update={"loss_reduction": "sum", "learning_rate": 1 / 30})
    lines = str(compare_runs([check_run(each, finish(each)) for each in (plan(), summed)]))
    last = lines.splitlines()[-1]
    assert last.startswith("summed has no certificate:")
    assert "alpha=0.1333," in last
    assert "the learning rate 0.03333, times 4 for a loss that is summed" in last
    assert "baseline has no" not in lines


def test_the_plot_is_returned_and_names_a_confidence_only_for_random_bounds(run, plan, finish):
    sure, random = check_run(plan(), finish(plan())), run("sgd", updates=9, batch=1)
    assert compare_runs([sure, sure]).plot().axes[0].get_ylabel() == "certified objective gap"
    assert "confidence 0.95" in compare_runs([sure, random]).plot().axes[0].get_ylabel()
