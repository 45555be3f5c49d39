"""A renewal on the same rows gives the same contract, whatever keywords made it."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import bridgecontract as bc
from bridgecontract.release.settings import KEYWORDS, NOT_CARRIED, STATED, kept_by, settings_of

ISSUED = "2030-01-01"
RNG = np.random.default_rng(0)
Y = (RNG.random(600) < 0.3) * 1
P, OLD = (np.clip(0.35 * Y + 0.6 * RNG.random(600), 0, 1) for _ in range(2))
G, H = RNG.choice(["a", "b"], 600), RNG.choice(["x", "y"], 600)
CALLS = [name for name in bc.__all__ if name.startswith("certify")]

# The settings, and then the rows and files that must be given again.
CASES = {
    "plain": ({}, {}),
    "release": (
        {"name": "m", "version": "3", "owner": "risk", "valid_for": 30, "model_class": "trees"}
        | {"reference": "2029", "deployment": "2030", "words": bc.Words(positive="fraud")},
        {"model_file": __file__},
    ),
    "decision": (
        {"threshold": 0.4, "target": bc.Costs(false_positive=1, false_negative=4), "limit": 0.9}
        | {"positive": 1, "classes": [0, 1], "scores_are": "probabilities", "method": "kl"},
        {},
    ),
    "claims": (
        {"claims": [bc.Claim("recall", at_least=0.5), bc.Claim("auc")], "confidence": 0.9}
        | {"testing": "all-must-pass", "shift": bc.LabelShift((0.2, 0.4))},
        {},
    ),
    "comparator": (
        {"comparator_name": "v2", "comparator_threshold": 0.45, "limit": 0.1}
        | {"comparator_scores_are": "probabilities", "claims": [bc.Claim("precision")]},
        {"comparator": OLD, "comparator_file": __file__},
    ),
    "groups": ({"group_names": ["c"], "limit": 0.5, "holdout_from": "deployment"}, {"groups": G}),
    "groups without a headline": ({"claims": [bc.Claim("risk")]}, {"groups": G}),
    "attributes": ({"limit": 0.5}, {"groups": {"g": G, "h": H}}),
    "clusters": ({"weight_by": "row", "max_cluster_rows": 4}, {"clusters": np.arange(600) // 2}),
    "weights": ({"max_weight": 3}, {"sample_weight": 1 + (G == "a")}),
    "ids": ({}, {"ids": np.arange(600), "train_ids": np.arange(600, 900)}),
    "counts": ({}, {"counts": 1 + Y}),
    "measured": (
        {"shift": bc.SubgroupMix()},
        {"groups": G, "deployment_groups": G[:400], "deployment_scores": OLD[:400]},
    ),
    "amounts": (
        {"target": bc.Costs(false_positive=1, false_negative=2, max_amount=2)},
        {"amounts": 1.0 + Y},
    ),
    "missing labels": ({"missing_labels": "worst-case"}, {"comparator": OLD}),
    "bayes": ({"comparator": "bayes", "limit": 0.5}, {"repeat_labels": Y, "challenger": OLD}),
    "best threshold": ({"comparator": "best-threshold"}, {"groups": G}),
    "anytime": ({"stopping": "anytime"}, {}),
    "queue": ({"target": bc.Queue(0.6), "limit": 0.5}, {}),
}


def reloaded(contract):
    return bc.Contract.from_json(contract.to_json())


@pytest.mark.parametrize("name", CASES)
def test_a_renewal_on_the_same_rows_is_the_same_contract(name):
    settings, rows = CASES[name]
    old = reloaded(bc.certify_predictions(Y, P, issued=ISSUED, **settings, **rows))
    assert bc.renew(old, Y, P, issued=ISSUED, **rows).to_json() == old.to_json()
    for left_out in rows:
        rest = {key: value for key, value in rows.items() if key != left_out}
        with pytest.raises(bc.InputError, match=f"made with {left_out}="):
            bc.renew(old, Y, P, **rest)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("value", ["word", 0.5, [1, 2], np.zeros(3), object()])
def test_no_keyword_of_any_call_is_lost(call, value):
    """It reads the signatures, so it covers keywords that are added later."""
    parameters = inspect.signature(getattr(bc, call)).parameters
    names = {name for name, each in parameters.items() if each.default is not each.empty}
    is_table = call == "certify_table"
    given = {n: "heading" if is_table and KEYWORDS[n].holds else value for n in names}
    stored = settings_of(given, is_table=is_table)
    kept = {*(stored.values or ()), *(stored.headings or ()), *(stored.needs or ())}
    assert kept == names - {*STATED, *NOT_CARRIED}


def test_every_keyword_that_a_contract_states_is_in_the_round_trip():
    tried = {name for settings, _ in CASES.values() for name in settings}
    assert set(STATED) - tried == {"at_least"}
    old = bc.certify_scores(P, at_least=0.3, issued=ISSUED)
    assert bc.renew(reloaded(old), P, issued=ISSUED).to_json() == old.to_json()


def test_no_rows_are_stored_among_the_settings():
    rows = {"groups": G.tolist(), "comparator": OLD.tolist(), "model_file": __file__}
    settings = bc.certify_predictions(Y, P, **rows).settings
    assert (settings.values, set(settings.needs)) == (None, set(rows))


def test_a_shift_or_a_claim_that_was_added_later_is_kept():
    old = bc.certify_losses(P, limit=0.9).with_shift(bc.TotalVariation(0.1))
    old = old.replace(claims=[*old.claims, bc.Claim("risk", at_least=0.1)])
    new = bc.renew(old, OLD)
    assert (new.claims, new.spans.shift.evidence) == (old.claims, old.spans.shift.evidence)


def test_a_new_group_is_covered_and_a_lost_one_is_refused():
    old = bc.certify_predictions(Y, P, groups=G, limit=0.5)
    grown = bc.renew(old, Y, P, groups=np.where(H == "x", G, "c"))
    assert grown.claims[1].worst_of == ("a", "b", "c")
    with pytest.raises(bc.InputError, match=r"would lose the claim.*group_names="):
        bc.renew(old, Y, P, groups=np.where(G == "a", "a", "c"))
    assert len(bc.renew(old, Y, P, groups=None).claims) == 1


def test_none_drops_a_setting_with_those_that_need_it():
    old = bc.certify_predictions(Y, P, sample_weight=1 + Y, max_weight=2, confidence=0.9)
    new = bc.renew(old, Y, P, sample_weight=None)
    assert new.settings.values == {"confidence": 0.9}


def test_a_table_keeps_its_headings_and_arrays_must_stand_in_for_them():
    rows = pd.DataFrame({"y": Y, "p": P, "old": OLD, "g": G})
    columns = {"label": "y", "score": "p", "comparator": "old", "groups": "g"}
    old = bc.certify_table(rows, **columns, threshold=0.4, limit=0.2, issued=ISSUED)
    assert bc.renew(reloaded(old), rows, issued=ISSUED).to_json() == old.to_json()
    with pytest.raises(bc.InputError, match="comparator= and groups="):
        bc.renew(old, Y, P)
    new = bc.renew(old, Y, P, comparator=OLD, groups=G)
    assert new.evaluate().bound == old.evaluate(ISSUED).bound


def test_a_model_is_renewed_as_a_model():
    X = np.column_stack([P, OLD])
    model = GaussianNB().fit(X[:200], Y[:200])
    old = bc.certify(model, holdout=(X[200:], Y[200:]), limit=0.4, issued=ISSUED)
    new = bc.renew(reloaded(old), model, holdout=(X[200:], Y[200:]), issued=ISSUED)
    assert new.to_json() == old.to_json()
    with pytest.raises(bc.InputError, match="its action would be"):
        bc.renew(old, Y, P)


def test_a_contract_without_settings_is_renewed_from_what_it_shows():
    rows = {"comparator": OLD, "groups": G, "clusters": np.arange(600)}
    settings = {"threshold": 0.4, "confidence": 0.9, "method": "kl", "comparator_name": "v2"}
    settings |= {"weight_by": "row", "max_cluster_rows": 2, "limit": 0.3, "issued": ISSUED}
    made = bc.certify_predictions(Y, P, **rows, **settings)
    old = made.replace(settings=None, written_by=None)
    with pytest.raises(bc.InputError, match="comparator_threshold= and groups= and clusters="):
        bc.renew(old, Y, P, comparator=OLD)
    new = bc.renew(old, Y, P, **rows, comparator_threshold=None, issued=ISSUED)
    assert new.replace(settings=None) == made.replace(settings=None)


def test_every_stored_sample_gives_its_settings():
    samples = [bc.load(path) for path in Path(__file__).parent.glob("samples/contracts-1/*.json")]
    assert any("clusters" in (kept_by(contract).needs or ()) for contract in samples)


def test_a_file_named_in_the_settings_is_never_opened():
    old = bc.certify_losses(P).replace(settings={"values": {"model_file": __file__}})
    with pytest.raises(bc.InputError, match="never stored"):
        bc.renew(old, P)
