import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bridgecontract as bc

SAMPLE = Path(__file__).parents[1] / "samples" / "monitor-1.json"


def certified(**options):
    options.setdefault("shift", bc.NoShift())
    return bc.certify_losses([0, 1], counts=[1900, 100], **options)


def test_an_alarm_expires_the_contract_and_stays_raised():
    contract = certified(limit=0.1)
    monitor = bc.Monitor(contract)
    assert not monitor.update([0, 1], counts=[950_000, 50_000])
    assert monitor.evaluate(contract).passed
    assert monitor.update([0, 1], counts=[1700, 300])
    assert monitor.update([0], counts=[10**6])
    result = monitor.evaluate(contract)
    assert result.verdict == "reference-bounded"
    assert "monitor-alarm" in result.gaps[0].message
    assert str(monitor).startswith("Alarm: the first 1,002,000 rows")


def test_a_shift_that_the_contract_allows_raises_no_alarm():
    monitor = bc.Monitor(certified(shift=bc.TotalVariation(0.1)))
    assert not monitor.update([0, 1], counts=[85_000, 15_000])
    assert monitor.update([0, 1], counts=[80_000, 20_000])


def test_lower_limits_and_regret_are_watched_from_their_own_side():
    contract = bc.certify_predictions(
        [0, 1, 1],
        [0, 1, 0],
        counts=[1000, 900, 100],
        comparator=[0, 0, 0],
        limit=0,
        claims=[bc.Claim("recall", at_least=0.8)],
        shift=bc.NoShift(),
    )
    regret, recall = bc.Monitor(contract), bc.Monitor(contract, claim=1)
    assert not regret.update([-1, 0], counts=[6000, 4000])
    assert regret.update([-1, 0, 1], counts=[3000, 6000, 1000])
    assert not recall.update([0, 1], counts=[10, 9990])
    assert recall.update([0, 1], counts=[2000, 8000])


def test_weighted_clusters_need_their_weights():
    contract = bc.certify_losses(
        np.arange(2000) % 20 == 0,
        clusters=np.arange(2000) // 2,
        weight_by="row",
        max_cluster_rows=10,
        shift=bc.NoShift(),
    )
    monitor = bc.Monitor(contract)
    with pytest.raises(bc.InputError, match="weights="):
        monitor.update([0, 1])
    assert not monitor.update([0, 1], counts=[800, 200], weights=[10, 1])
    assert monitor.update([0, 1], counts=[980, 40], weights=[1, 10])


def test_order_within_a_batch_and_saving_change_nothing(tmp_path):
    contract, batches = certified(), np.random.default_rng(0).beta(1, 15, (3, 3000))
    straight, resumed = bc.Monitor(contract), bc.Monitor(contract)
    for batch in batches:
        straight.update(batch)
        resumed.save(tmp_path / "monitor.json")
        resumed = bc.Monitor.load(tmp_path / "monitor.json")
        resumed.update(np.sort(batch))
    assert resumed.state == straight.state
    assert (tmp_path / "monitor.json").stat().st_size < 2000
    contract.save(tmp_path / "contract.json")
    assert resumed.evaluate(bc.load(tmp_path / "contract.json")).claims
    with pytest.raises(bc.InputError, match="another contract"):
        resumed.evaluate(certified(name="other"))


def test_a_file_of_the_first_format_keeps_its_meaning():
    monitor = bc.Monitor.load(SAMPLE)
    assert (monitor.state.rows, monitor.alarm) == (1000, False)
    monitor.update([0, 1], counts=[920, 80])
    assert monitor.evidence == pytest.approx(1.7715604, rel=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "bridgecontract-monitor/2"}, "format"),
        ({"log_capitals": [0.0]}, "log_capitals"),
        ({"bound": math.nan}, "bound"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    (tmp_path / "state.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(bc.InputError, match=message):
        bc.Monitor.load(tmp_path / "state.json")


@pytest.mark.parametrize("values", [[0, math.nan], [0, 1.5]])
def test_a_bad_batch_is_refused_whole(values):
    monitor = bc.Monitor(certified())
    before = monitor.state
    with pytest.raises(bc.InputError, match="row 1"):
        monitor.update(values)
    assert not monitor.update([])
    assert monitor.state == before


def test_only_a_certified_and_observable_claim_can_be_watched():
    with pytest.raises(bc.InputError, match="reference-bounded"):
        bc.Monitor(certified(shift=None))
    with pytest.raises(bc.InputError, match="position"):
        bc.Monitor(certified(), claim=1)
    against_bayes = certified().replace(claims=[bc.Claim("regret", comparator="bayes")])
    with pytest.raises(bc.InputError, match="cannot show"):
        bc.Monitor(against_bayes)


RNG = np.random.default_rng(1)
Y = (RNG.random(3000) < 0.3) * 1
P, OLD = (np.clip(0.35 * Y + 0.6 * RNG.random(3000), 0, 1) for _ in range(2))
G, W, PAIRS = RNG.choice(["a", "b"], 3000), 1.0 + Y, np.arange(3000) // 2
FLAGS, WRONG = P >= 0.4, 1.0 * ((P >= 0.4) != Y)
COSTS = bc.Costs(false_positive=1, false_negative=4)


@pytest.mark.parametrize(
    ("settings", "columns", "by_hand"),
    [
        ({"target": COSTS}, {}, {"values": WRONG * (1 + 3 * Y)}),
        ({"claims": [bc.Claim("recall")]}, {}, {"values": FLAGS[Y == 1]}),
        ({"claims": [bc.Claim("recall")], "positive": 0}, {}, None),
        ({"claims": [bc.Claim("f1")]}, {}, {"values": (FLAGS * Y)[FLAGS | (Y == 1)]}),
        (
            {"comparator_threshold": 0.5},
            {"comparator": OLD},
            {"values": WRONG - ((OLD >= 0.5) != Y)},
        ),
        ({"claims": [bc.Claim("risk", group="b")]}, {"groups": G}, {"values": WRONG[G == "b"]}),
        (
            {"claims": [bc.Claim("risk", group="b", attribute="g")]},
            {"groups": {"h": Y, "g": G}},
            {"values": WRONG[G == "b"]},
        ),
        ({}, {"clusters": PAIRS}, {"values": WRONG.reshape(-1, 2).mean(axis=1)}),
        ({"max_weight": 2}, {"sample_weight": W}, {"values": WRONG, "weights": W}),
        (
            {"claims": [bc.Claim("recall")]},
            {"clusters": np.where(Y, np.cumsum(Y) + 5000, np.arange(3000))},
            {"values": FLAGS[Y == 1], "weights": np.ones(Y.sum())},
        ),
    ],
)
def test_rows_give_the_values_that_a_user_would_compute(settings, columns, by_hand, tmp_path):
    scores = P if by_hand else 0.8 - P
    contract = bc.certify_predictions(Y, scores, 0.4, shift=bc.NoShift(), **settings, **columns)
    bc.Monitor(contract).save(tmp_path / "monitor.json")
    from_rows, from_values = bc.Monitor.load(tmp_path / "monitor.json"), bc.Monitor(contract)
    assert not from_rows.update(Y, scores, **columns)
    from_values.update(**by_hand or {"values": (scores >= 0.4)[Y == 0]})
    assert from_rows.state.rows == from_values.state.rows
    assert from_rows.state.log_capitals == pytest.approx(from_values.state.log_capitals)
    for name in columns:
        with pytest.raises(bc.InputError, match=f"needs {name}="):
            from_rows.update(Y, scores)


def test_f1_is_watched_on_its_own_scale():
    claims = [bc.Claim("f1", at_least=0.8)]
    contract = bc.certify_predictions([0, 1], [0, 1], counts=[500, 500], claims=claims)
    monitor = bc.Monitor(contract, watch="limit")
    assert not monitor.update([1, 1], [1, 0], counts=[670_000, 330_000])  # F1 is 0.802.
    assert monitor.update([1, 1], [1, 0], counts=[660_000, 340_000])  # F1 is 0.795.


def test_the_limit_can_be_watched_in_place_of_the_bound():
    contract = certified(limit=0.1)
    bound, limit = bc.Monitor(contract), bc.Monitor(contract, watch="limit")
    assert bound.update([0, 1], counts=[9100, 900])
    assert not limit.update([0, 1], counts=[9100, 900])
    assert limit.update([0, 1], counts=[8700, 1300])
    assert "refuted the limit" in str(limit)
    with pytest.raises(bc.InputError, match="no limit"):
        bc.Monitor(certified(), watch="limit")


def test_a_small_batch_is_read_as_the_contract_reads_it():
    labels, logits = np.where(Y, "fraud", "fine"), 6 * (P - 0.5)
    contract = bc.certify_predictions(
        labels, logits, 0.4, positive="fraud", scores_are="logits", shift=bc.NoShift()
    )
    monitor = bc.Monitor(contract)
    assert not monitor.update(["fraud"] * 200, [0.1, -0.1] * 100)
    before = monitor.state
    for rows, message in [
        ((["fraud", "Fraud!"], [0, 2]), "row 1"),
        ((["fine", "fine"], [0, math.nan]), "row 1"),
        ((["fine"], [0, 1]), "2 rows"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            monitor.update(*rows)
    with pytest.raises(bc.InputError, match="contract settles"):
        monitor.update(["fine"], [0], threshold=0.9)
    assert monitor.state == before


def test_scores_cannot_stand_in_for_the_decisions_that_were_certified():
    monitor = bc.Monitor(bc.certify_predictions(Y, FLAGS * 1, shift=bc.NoShift()))
    assert not monitor.update(Y, FLAGS * 1)
    with pytest.raises(bc.InputError, match="form that was certified"):
        monitor.update(Y, P)


def test_a_state_without_its_decision_takes_rows_once_it_has_its_contract(tmp_path):
    contract, path = bc.certify_predictions(Y, P, 0.4, shift=bc.NoShift()), tmp_path / "old.json"
    bc.Monitor(contract).save(path)
    fields = json.loads(path.read_text())
    path.write_text(
        json.dumps({k: v for k, v in fields.items() if k not in ("decision", "settings")})
    )
    with pytest.raises(bc.InputError, match=r"Monitor.load\(path, contract\)"):
        bc.Monitor.load(path).update(Y, P)
    assert bc.Monitor.load(path, contract).update(1 - Y, P)
    bc.Monitor.load(SAMPLE).save(path)
    assert json.loads(path.read_text()) == json.loads(SAMPLE.read_text())


def test_a_table_needs_only_the_columns_that_the_claim_rests_on():
    rows = pd.DataFrame({"y": Y, "p": P, "again": Y, "old": OLD})
    contract = bc.certify_table(
        rows,
        label="y",
        score="p",
        repeat_labels="again",
        challenger="old",
        comparator="bayes",
        shift=bc.NoShift(),
    )
    monitor = bc.Monitor(contract, claim=1)
    assert not monitor.update_table(rows[["y", "p"]])
    assert monitor.state.rows == 3000


def test_amounts_and_judged_scores_are_read_as_they_were_certified():
    target = bc.Costs(false_positive=1, false_negative=1, max_amount=2)
    contract = bc.certify_predictions(Y, P, 0.4, target=target, amounts=W, shift=bc.NoShift())
    from_rows, from_values = bc.Monitor(contract), bc.Monitor(contract)
    with pytest.raises(bc.InputError, match="amounts"):
        from_rows.update(Y, P)
    from_rows.update(Y, P, amounts=W)
    from_values.update(WRONG * W)
    assert from_rows.evidence == pytest.approx(from_values.evidence)
    gold = np.where(np.arange(3000) % 5, np.nan, P)
    judged = bc.certify_scores(gold, judge=OLD, shift=bc.NoShift())
    assert bc.Monitor(judged).update(P / 2, ids=np.arange(3000))


def test_scores_alone_are_not_taken_for_differences():
    """Every score is at least 0, so as differences they would never raise the alarm."""
    old = np.tile([1.0, 1, 1, 0], 100)
    monitor = bc.Monitor(bc.certify_scores(old, comparator=old, shift=bc.NoShift()))
    with pytest.raises(bc.InputError, match="needs comparator="):
        monitor.update(old / 4)
    assert monitor.update(old / 4, comparator=old)
