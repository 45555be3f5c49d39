"""The recipes of the release checklist, as they are printed there, on a pass and on a failure."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import bridgecontract as bc

ROOT = Path(__file__).parents[2]
HOOKS = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder with the checklist's files and its contract."""
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "guides" / "release-checklist.md").read_text()
    for title, text in re.findall(r'^```\w+ title="(\S+)"\n(.*?)^```$', page, re.S | re.M):
        Path(title).write_text(text)
    exec(re.search(r"^```python\n(.*?)^```$", page, re.S | re.M)[1], {})


def test_the_ci_gate_fails_for_another_model_and_still_reports():
    Path("model.bin").write_bytes(b"another model")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "step.md"}
    assert subprocess.run(["sh", "gate.sh"], env=environment, capture_output=True).returncode == 1
    for report in ("report.html", "junit.xml", "step.md"):
        assert "model-changed" in Path(report).read_text()


def test_the_check_hook_applies_the_policy(run):
    [used] = yaml.safe_load(Path(".pre-commit-config.yaml").read_text())["repos"][0]["hooks"]
    program, *arguments = [*shlex.split(HOOKS[used["id"]]["entry"]), *used["args"], "contract.json"]
    assert (program, run(*arguments).status) == ("bridgecontract", 0)
    Path("policy.toml").write_text(Path("policy.toml").read_text().replace("0.1", "0.01"))
    assert run(*arguments).status == 1


def test_the_validate_hook_refuses_a_malformed_file(run):
    _, *arguments = shlex.split(HOOKS["bridgecontract-validate"]["entry"])
    Path("broken-contract.json").write_text("{}")
    assert run(*arguments, "contract.json").status == 0
    assert run(*arguments, "contract.json", "broken-contract.json").status == 2


@pytest.mark.parametrize("hook", HOOKS)
def test_the_hooks_take_contracts_and_no_other_json(hook):
    contracts = [
        "contract.json",
        "a/churn.contract.json",
        "contracts/a.json",
        "a/contracts/b/c.json",
    ]
    others = ["package.json", "subcontracts/a.json", "contract.schema.json", "contracts/a.toml"]
    assert [
        name for name in contracts + others if re.search(HOOKS[hook]["files"], name)
    ] == contracts


@pytest.mark.parametrize("same_model", [True, False])
def test_the_mlflow_recipe(monkeypatch, same_model):
    tags, metrics, artifacts = {}, {}, {}
    mlflow = SimpleNamespace(
        start_run=nullcontext,
        set_tags=tags.update,
        log_metrics=metrics.update,
        log_text=lambda text, name: artifacts.update({name: text}),
    )
    monkeypatch.setitem(sys.modules, "mlflow", mlflow)
    if not same_model:
        Path("model.bin").write_bytes(b"another model")
    runpy.run_path("log_to_mlflow.py")

    logged = bc.Contract.from_json(artifacts["contract/contract.json"]).evaluate()
    figures = {"contract.bound": logged.bound, "contract.confidence": 0.95}
    assert (tags["contract.passed"], metrics) == (same_model, figures if same_model else {})
    assert artifacts["contract/report.html"].startswith("<!doctype html>")
