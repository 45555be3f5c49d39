import json
import math
from pathlib import Path

import numpy as np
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
