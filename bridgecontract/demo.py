"""The main job on real data: the Wisconsin breast-cancer table that ships with scikit-learn."""

import hashlib
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from bridgecontract.api import certify
from bridgecontract.base.errors import BridgeError, needs_extra, require
from bridgecontract.base.files import file_digest, naming_file, write_atomically
from bridgecontract.contract import load
from bridgecontract.metrics.targets import Costs
from bridgecontract.records.evidence.shift import LabelShift

with needs_extra("sklearn"):
    from sklearn.datasets import load_breast_cancer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import train_test_split

NAME = "tumor-screen"
COSTS = Costs(false_positive=1, false_negative=10)


def run_demo(folder: Path) -> Iterator[str]:
    """Train, certify, and write the model and its contract. Yields what to tell the user."""
    with naming_file(folder, "create"):
        folder.mkdir(parents=True, exist_ok=True)
    table = load_breast_cancer()
    diagnoses = np.asarray(table.target_names)[table.target]
    inputs, held_inputs, labels, held_labels = train_test_split(
        table.data, diagnoses, test_size=0.5, random_state=0
    )
    yield (
        f"Training a boosted model on {len(labels)} tumors, with {len(held_labels)} held out."
        "\nA missed cancer costs 10 and a false alarm 1. In use, 10% to 40% may be malignant."
    )
    # Without this, scikit-learn counts the physical cores, and warns where it cannot.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    model = HistGradientBoostingClassifier(random_state=0).fit(inputs, labels)
    model_file, contract_file = folder / "model.pkl", folder / "contract.json"
    pickled = pickle.dumps(model)
    _require_own(model_file, contract_file, pickled)
    write_atomically(model_file, pickled)
    contract = certify(
        model,
        holdout=(held_inputs, held_labels),
        train=(inputs, labels),
        target=COSTS,
        positive="malignant",
        threshold=COSTS.false_positive / (COSTS.false_positive + COSTS.false_negative),
        shift=LabelShift(positive_rate=(0.1, 0.4)),
        comparator="bayes",
        limit=0.4,
        name=NAME,
        model_file=model_file,
        reference="study patients",
        deployment="clinic patients",
        owner="model-validation",
    )
    contract.save(contract_file)
    yield str(contract.evaluate())
    yield f"Check it again with:\n  bridgecontract check {contract_file} --model {model_file}"


def _require_own(model_file: Path, contract_file: Path, pickled: bytes) -> None:
    """The demo replaces only its own contract, and only the model that this contract names."""
    own = {}
    with suppress(BridgeError):
        if (subject := load(contract_file).subject).name == NAME:
            own = {contract_file: file_digest(contract_file), model_file: subject.digest}
    for path in filter(Path.exists, (model_file, contract_file)):
        require(
            file_digest(path) in (own.get(path), f"sha256:{hashlib.sha256(pickled).hexdigest()}"),
            f"{path}: the demo did not write this file, and would replace it. "
            "Choose another folder with --out",
        )
