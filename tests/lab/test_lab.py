import csv
import io
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter

from bridgecontract import lab, rates
from bridgecontract.base.errors import InputError


def test_the_default_run_is_gradient_descent_under_its_textbook_bound(run):
    result = run("lab")
    assert (result.out, result.err) == (lab.run().csv(), "")
    assert result.out.startswith("step,x,y,objective_gap,gradient_norm,valid_bound,catalog_b")
    rows = list(csv.DictReader(io.StringIO(result.out)))
    assert len(rows) == 81
    for step, row in enumerate(rows):
        x, y = 4 * 0.95**step, 4 * (step == 0)
        expected = [step, x, y, (x**2 + 20 * y**2) / 2, math.hypot(x, 20 * y), 168 * 0.95**step]
        assert [float(cell) for cell in row.values()][:6] == pytest.approx(expected)


def test_momentum_follows_its_recursion():
    point, velocity = np.array([4.0, 4.0]), 0
    for row in lab.run(optimizer="momentum", beta=0.8, learning_rate=0.02, steps=9).rows:
        assert [row.x, row.y] == pytest.approx(point)
        velocity = 0.8 * velocity + point * [1, 20]
        point = point - 0.02 * velocity


def test_adam_corrects_its_bias():
    rows = lab.run(optimizer="adam", beta=0.5, learning_rate=1, steps=2).rows
    mean, square = (0.5 * 4 + 3) / 1.5, (0.999 * 16 + 9) / 1.999
    assert [row.x for row in rows] == pytest.approx([4, 3, 3 - mean / math.sqrt(square)])


def test_noise_is_seeded_and_has_the_stated_size_on_each_coordinate():
    settings = {"kappa": 1, "learning_rate": 1, "noise_sd": 3, "steps": 4000}
    noise = np.array([(row.x, row.y) for row in lab.run(**settings).rows[1:]])
    assert np.cov(noise.T) == pytest.approx(9 * np.eye(2), abs=0.7)
    assert lab.run(noise_sd=1) == lab.run(noise_sd=1)
    assert lab.run(noise_sd=1).rows != lab.run(noise_sd=1, seed=8).rows


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--noise-sd", "0.1"], "noise"),
        (["--optimiser", "momentum"], "not momentum"),
        (["--optimizer", "Adam"], "not adam"),
        (["--learning-rate", "0.06"], "at most 1/kappa = 0.05"),
    ],
)
def test_an_empty_bound_is_explained_on_standard_error(run, options, reason):
    result = run("lab", *options)
    assert {row["valid_bound"] for row in csv.DictReader(io.StringIO(result.out))} == {""}
    assert reason in result.err


@given(
    optimizer=st.sampled_from(["gd", "momentum"]),
    kappa=st.floats(1, 100),
    h=st.floats(1e-4, 3),
    beta=st.sampled_from([0, 0.3, 0.9, 0.99]),
)
def test_no_bound_is_below_the_gap(optimizer, kappa, h, beta):
    run = lab.run(optimizer=optimizer, kappa=kappa, learning_rate=h / kappa, beta=beta, steps=40)
    for row in run.rows:
        assert row.catalog_bound is None or row.objective_gap <= row.catalog_bound
        assert row.valid_bound is None or row.objective_gap <= row.valid_bound


@given(kappa=st.floats(1, 1000), h=st.floats(0.01, 1.99), k=st.integers(1, 40))
def test_the_catalog_column_is_the_tightest_that_applies(kappa, h, k):
    problem = {"L": kappa, "mu": 1, "gap0": 8 + 8 * kappa, "R": math.sqrt(32)}
    results = rates.applicable("gd", k=k, alpha=h / kappa, properties="strongly-convex", **problem)
    tightest = min(rates.as_gap(each).value or math.inf for each in results)
    last = lab.run(kappa=kappa, learning_rate=h / kappa, steps=k).rows[-1]
    assert last.catalog_bound == pytest.approx(tightest)


def test_momentum_has_a_useful_bound_by_default():
    last = lab.run(optimizer="momentum").rows[-1]
    assert last.catalog_result == "heavy-ball-quadratic"
    assert last.catalog_bound < 0.1


@pytest.mark.parametrize("optimizer", ["gd", "momentum"])
@pytest.mark.parametrize("rate", ["1", "1e50"])
def test_a_diverging_run_ends_cleanly(run, optimizer, rate, tmp_path):
    plot = tmp_path / "run.png"
    result = run(
        "lab",
        "--optimizer",
        optimizer,
        "--learning-rate",
        rate,
        "--steps",
        "5000",
        "--plot",
        str(plot),
    )
    assert result.status == 0
    assert "diverged" in result.err
    assert "inf" not in result.out
    assert "nan" not in result.out
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "change",
    [
        {"kappa": 0.9},
        {"kappa": math.nan},
        {"learning_rate": 0},
        {"learning_rate": math.inf},
        {"steps": 0},
        {"steps": 2.5},
        {"steps": 10**7},
        {"noise_sd": -1},
        {"beta": 1},
        {"optimizer": "newton"},
    ],
)
def test_unusable_settings_are_refused(change):
    with pytest.raises(InputError):
        lab.run(**change)


@pytest.mark.parametrize("options", [["--kappa", 0.5], ["--learning-rate", -1], ["--steps", 0]])
def test_the_command_refuses_them_with_status_two(run, options):
    result = run("lab", *options)
    assert (result.status, result.out) == (2, "")
    assert "must be" in result.err


def test_a_plot_needs_a_known_format_and_a_folder(tmp_path):
    run = lab.run(steps=2)
    run.plot(tmp_path / "run.SVG")
    for name in ("run.txt", "missing/run.svg"):
        with pytest.raises(InputError, match=name):
            run.plot(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["run.SVG"]


def test_the_command_loads_without_numpy():
    code = "import sys, bridgecontract.cli.lab; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_plot_with_no_path_shows_in_a_notebook():
    shown, _ = DisplayFormatter().format(lab.run(steps=3).plot())
    assert "image/png" in shown
