"""Clusters that go to disk give what those in memory give, and both what a plain group-by does."""

import tempfile

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc
from bridgecontract.heldout import shards, tally
from bridgecontract.heldout.readers import arrays, frames


@pytest.fixture
def spill(monkeypatch):
    def start():
        monkeypatch.setattr(shards, "HELD_CELLS", 500)
        monkeypatch.setattr(shards, "SHARD_CELLS", 200)
        monkeypatch.setattr(arrays, "CHUNK_ROWS", 700)
        monkeypatch.setattr(frames, "CHUNK_ROWS", 700)

    return start


def rows(clusters=1500, seed=0):
    rng = np.random.default_rng(seed)
    customer = np.repeat(np.arange(clusters), rng.integers(1, 6, clusters))
    score = rng.beta(1, 2, customer.size)
    frame = pd.DataFrame({"customer": customer * 4096 - 7, "score": score})
    frame["label"] = (rng.random(customer.size) < score).astype(int)
    frame["region"] = np.array(["west", "north", "east"])[3 * customer // clusters]
    frame["weight"] = rng.integers(1, 4, customer.size)
    frame["age"] = customer % 2
    return frame


def certify(frame, **options):
    columns = {"label": "label", "score": "score", "clusters": "customer", "groups": "region"}
    return bc.certify_table(frame, **columns | options)


def figures(contract):
    results = contract.evaluate().claims
    return [figure for result in results for figure in (result.estimate, result.bound)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": None, "target": bc.Brier()},
        {"target": bc.Brier(), "weight_by": "row", "max_cluster_rows": 5},
        {"claims": [bc.Claim("recall", at_least=0.1)], "sample_weight": "weight", "max_weight": 3},
        {"claims": [bc.Claim("f1", at_least=0.1)], "sample_weight": "weight", "max_weight": 3},
        {
            "groups": ["region", "age"],
            "claims": [bc.Claim("recall", gap_across="age", at_most=0.9)],
        },
    ],
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_spilled_clusters_give_the_same_contract(spill, options, shuffled):
    frame = rows().sample(frac=1, random_state=0) if shuffled else rows()
    held = certify(frame, **options)
    spill()
    spilled = certify(frame, **options)
    assert figures(spilled) == pytest.approx(figures(held), rel=1e-9)
    ours, theirs = (each.measurements[0].evidence for each in (spilled, held))
    assert ours.rows == theirs.rows
    assert getattr(ours, "observed", None) == getattr(theirs, "observed", None)


@pytest.mark.parametrize("by_row", [False, True])
def test_binned_cluster_means_never_give_less_than_the_exact_ones(spill, monkeypatch, by_row):
    from bridgecontract.bounds.mean.confidence import sample_lower, sample_upper
    from bridgecontract.bounds.mean.summary import summarize

    spill()
    monkeypatch.setattr(tally, "EXACT_ROWS", 10)
    monkeypatch.setattr(tally, "_MOST_BINS", 32)
    frame = rows()
    losses = ((frame.score - frame.label) ** 2).groupby(frame.customer)
    weights = {"weights": losses.size(), "weight_cap": 5} if by_row else {}
    exact = summarize(losses.mean(), low=0, high=1, max_cells=10**6, **weights)
    options = {"weight_by": "row", "max_cluster_rows": 5} if by_row else {}
    estimate, bound = figures(certify(frame, groups=None, target=bc.Brier(), **options))
    upper, lower = sample_upper(exact, delta=0.05), sample_lower(exact, delta=0.05)
    assert estimate == pytest.approx(np.average(losses.mean(), weights=weights.get("weights")))
    assert upper <= bound <= upper + 0.2 * (upper - lower)


@pytest.mark.parametrize(
    ("customer", "regions", "options", "cause"),
    [
        ("x", ["west", "east"], {}, "x.* has rows in two groups"),
        ("N/A", ["west"], {}, "N/A.* marks a missing cluster"),
        ("0", ["west"] * 900, {}, "0.* marks a missing cluster"),
        ("x", ["west"] * 9, {"weight_by": "row", "max_cluster_rows": 5}, "x.* has 9 rows"),
    ],
)
def test_guards_see_every_shard(spill, customer, regions, options, cause):
    spill()
    odd = pd.DataFrame({"customer": customer, "score": 0.3, "label": 0, "region": regions})
    frame = pd.concat([rows().astype({"customer": str}), odd]).sample(frac=1, random_state=0)
    with pytest.raises(bc.InputError, match=cause):
        certify(frame, **options)


def test_the_file_has_no_name(spill, monkeypatch, tmp_path):
    spill()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cells = shards.Shards()
    cells.add(tally.Tally({shards.CLUSTER: np.arange(1000)}, None))
    sizes = list(cells.map(len))
    assert (sum(sizes), list(tmp_path.iterdir())) == (1000, [])
    assert max(sizes) < 250


def test_a_folder_that_cannot_be_written_is_named_as_the_cause(spill, monkeypatch, tmp_path):
    spill()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(bc.InputError, match="Set TMPDIR"):
        certify(rows())
