"""Functions and torch modules as models, and folders as their files."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import bridgecontract as bc

random = np.random.default_rng(0)
X = random.normal(size=(1000, 3))
Y = (X[:, 0] + random.normal(size=1000) > 0).astype(int)


def estimate(contract):
    return contract.evaluate().claims[0].estimate


@pytest.mark.parametrize(
    ("inputs", "call"),
    [
        (X, lambda rows: rows[:, 0]),
        (pd.DataFrame(X), lambda rows: rows[0]),
        ({"x": X}, lambda rows: {"logits": rows["x"][:, :1]}),
        ([repr(value) for value in X[:, 0].tolist()], lambda rows: [float(text) for text in rows]),
    ],
)
def test_a_function_is_called_in_batches(inputs, call):
    sizes = []

    def counted(rows):
        sizes.append(len(rows["x"] if isinstance(rows, dict) else rows))
        return call(rows)

    contract = bc.certify(counted, holdout=(inputs, Y), scores_are="logits", batch_size=333)
    assert estimate(contract) == pytest.approx(np.mean((X[:, 0] >= 0) != Y))
    assert (sizes, contract.subject) == ([333, 333, 333, 1], bc.Subject("counted"))


def test_a_comparators_probabilities_are_not_read_as_logits():
    logits, old = X[:, 0], LogisticRegression().fit(X[:, :1], Y)
    with pytest.raises(bc.InputError, match="comparator_scores_are="):
        bc.certify_predictions(Y, logits, comparator=expit(logits), scores_are="logits")
    kinds = {"scores_are": "logits", "comparator_scores_are": "probabilities"}
    assert estimate(bc.certify_predictions(Y, logits, 0.3, comparator=expit(logits), **kinds)) == 0
    keywords = {"comparator": old, "scores_are": "logits", "target": bc.Brier()}
    paired = bc.certify(old.decision_function, holdout=(X[:, :1], Y), **keywords)
    assert estimate(paired) == pytest.approx(0, abs=1e-9)


def test_torch_is_not_imported():
    script = """
import sys, bridgecontract as bc
bc.certify(lambda rows: rows, holdout=([0, 1], [0, 1]))
sys.exit("torch" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_torch_module_is_run_as_it_is_served(dtype):
    torch = pytest.importorskip("torch")
    data, layer = torch.utils.data, torch.nn.Linear(3, 1, bias=False)
    layer.weight.data = torch.tensor([[2.0, 0, 0]])
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), layer).to(getattr(torch, dtype))
    rows = data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    shuffled = data.DataLoader(rows, batch_size=64, shuffle=True)
    for holdout in ((X, Y), rows.tensors, shuffled):
        contract = bc.certify(module, holdout=holdout, scores_are="logits")
        assert estimate(contract) == pytest.approx(np.mean((X[:, 0] >= 0) != Y))
    assert module.training
    with pytest.raises(bc.InputError, match="Say what it is"):
        bc.certify(module, holdout=(X, Y), threshold=0.2)
    with pytest.raises(bc.InputError, match="shuffle=False"):
        bc.certify(module, holdout=shuffled, scores_are="logits", groups=Y)
    weighted = data.DataLoader(rows, sampler=data.WeightedRandomSampler(Y + 1.0, 1000))
    with pytest.raises(bc.InputError, match="repeat or favor"):
        bc.certify(module, holdout=weighted, scores_are="logits")


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "config.json").write_text("swapped"),
        lambda folder: (folder / "config.json").rename(folder / "deep/config.json"),
        lambda folder: (folder / ".hidden").write_text(""),
        lambda folder: (folder / "deep/weights").resolve().write_text("other"),
    ],
)
@pytest.mark.parametrize("whose", ["model", "comparator"])
def test_a_folders_digest_covers_every_file(whose, change, tmp_path):
    folder, keyword = tmp_path / "model", f"{whose}_file"
    (folder / "deep").mkdir(parents=True)
    (folder / "config.json").write_text("labels")
    (tmp_path / "blob").write_text("weights")
    (folder / "deep/weights").symlink_to(tmp_path / "blob")
    keywords = {"comparator": X[:, 1] > 0, "shift": bc.NoShift(), "limit": 0, keyword: folder}
    contract = bc.certify_predictions(Y, X[:, 0] > 0, **keywords)
    moved = folder.rename(tmp_path / "elsewhere")
    assert bc.Gate().check(contract, **{keyword: moved}).passed
    change(moved)
    result = contract.evaluate(**{keyword: moved})
    assert result.verdict == "open"
    assert f"The {whose}'s file has the digest" in result.gaps[0].message
