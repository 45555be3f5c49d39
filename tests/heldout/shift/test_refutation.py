import numpy as np
import pytest

import bridgecontract as bc


def draw(seed, positive_rate, n=4000):
    rng = np.random.default_rng(seed)
    labels = rng.random(n) < positive_rate
    return np.where(labels, "bad", "good"), rng.normal(3 * labels)


LABELS, SCORES = draw(0, 0.1)


@pytest.mark.parametrize(
    "shift",
    [
        bc.NoShift(),
        bc.TotalVariation(0.05),
        bc.LikelihoodRatio(1.5),
        bc.ChiSquare(0.05),
        bc.KL(0.05),
        bc.LabelShift((0.05, 0.15)),
        bc.LabelShift(shares={"bad": (0.05, 0.15), "good": (0.8, 1)}),
        bc.SubgroupMix({"bad": (0.05, 0.15), "good": (0.8, 1)}),
    ],
    ids=repr,
)
def test_a_refuted_shift_expires_the_contract(shift):
    contract = bc.certify_predictions(
        LABELS, SCORES, 1.5, positive="bad", groups=LABELS, shift=shift
    )
    for declared in (contract, shift):
        for rate, verdict in ((0.1, "certified"), (0.5, "reference-bounded")):
            found = bc.refute_shift(
                declared, SCORES, draw(1, rate)[1], labels=LABELS, groups=LABELS, positive="bad"
            )
            assert contract.evaluate(fired=found.fired).verdict == verdict
            assert ("not refuted" in str(found)) == (verdict == "certified")


def test_what_is_missing_is_named():
    unshifted = bc.certify_predictions(LABELS, SCORES, 1.5, positive="bad")
    with pytest.raises(bc.InputError, match="no declared shift"):
        bc.refute_shift(unshifted, SCORES, SCORES)
    with pytest.raises(bc.InputError, match="labels="):
        bc.refute_shift(bc.LabelShift(0.1), SCORES, SCORES)
    with pytest.raises(bc.InputError, match="positive="):
        bc.refute_shift(bc.LabelShift(0.1), SCORES, SCORES, labels=LABELS)
    with pytest.raises(bc.InputError, match="Give every group a share"):
        bc.refute_shift(bc.SubgroupMix({"bad": 1}), SCORES, SCORES, groups=LABELS)
