import hashlib
import inspect
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

import bridgecontract as bc
from bridgecontract.records.setup import Setup

SAMPLE = Path(__file__).parents[1] / "samples" / "setup-1.toml"
TABLE = """id,label,score,region,count,animal
1,no,0.25,north,700,cat
2,yes,0.75,north,40,dog
3,yes,0.125,south,3,dog
4,no,0.625,south,20,cat
"""
COMMAND = ("certify", "rows.csv", "--label", "label", "--score", "score")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(TABLE)
    Path("model.bin").write_bytes(b"weights")


def test_it_writes_a_contract_and_leaves_the_gate_to_check(run):
    done = run(*COMMAND, "--count", "count", "--shift", "none", "--limit", 0.01, "-o", "c.json")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("Certified, not passed")
    same = bc.certify_predictions([0, 1, 1, 0], [0, 1, 0, 1], counts=[700, 40, 3, 20])
    assert bc.load("c.json").evaluate().bound == same.evaluate().bound
    assert run("check", "c.json").status == 1


def test_with_no_output_file_the_contract_goes_to_standard_output(run):
    done = run(*COMMAND)
    assert str(bc.Contract.from_json(done.out).evaluate()) in done.err


def with_single_rows():
    """The sample names both ids and counts, and a row with an id is one row."""
    Path("rows.csv").write_text(re.sub(r",\d+(,cat|,dog)", r",1\1", TABLE))


def test_options_and_a_setup_file_say_the_same(run):
    with_single_rows()
    run("certify", "rows.csv", "--setup", SAMPLE, "-o", "stored.json")
    options = """--group region --count count --id id --threshold 0.4 --limit 0.9 --valid-for 90
        --false-positive-cost 1 --false-negative-cost 10 --shift label-shift:0.02..0.08
        --claim recall>=0.5 --name fraud-screen --owner payments-risk --issued 2030-01-31"""
    typed = bc.Contract.from_json(run(*COMMAND, *options.split()).out)
    stored = bc.load("stored.json")
    assert stored.claims == (*typed.claims, bc.Claim("flagged", group="north", at_most=0.95))
    assert (stored.decision, stored.spans, stored.subject, stored.issued) == (
        (typed.decision, typed.spans, typed.subject, typed.issued)
    )
    assert stored.measurements[0].evidence == typed.measurements[0].evidence


def test_options_override_the_setup_whose_paths_start_from_its_folder(run):
    with_single_rows()
    Path("release").mkdir()
    shutil.move("model.bin", "release")
    Path("release/s.toml").write_text(
        '\ufeffModel-File = "model.bin"\n' + SAMPLE.read_text(), "utf-8"
    )
    done = run("certify", "rows.csv", "--setup", "release/s.toml", "--threshold", 0.7)
    contract = bc.Contract.from_json(done.out)
    assert contract.decision.action.threshold == 0.7
    assert contract.subject.digest == "sha256:" + hashlib.sha256(b"weights").hexdigest()


def test_the_sample_fits_the_schema(run):
    data = json.loads(json.dumps(tomllib.loads(SAMPLE.read_text()), default=str))
    schema = json.loads(run("schema", "setup").out)
    jsonschema.validate(data, schema)
    jsonschema.validate(data | {"shift": "none", "target": "brier"}, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid(data | {"treshold": 1})


def test_the_setup_has_every_keyword():
    assert {"table", *Setup().keywords()} == inspect.signature(bc.certify_table).parameters.keys()


@pytest.mark.parametrize(
    ("key", "short", "record"),
    [
        ("shift", "None", bc.NoShift()),
        ("shift", "total_variation:0.05", bc.TotalVariation(0.05)),
        ("shift", "likelihood-ratio:2,least_ratio=0.5", bc.LikelihoodRatio(2, least_ratio=0.5)),
        ("shift", "chi-square:0.1", bc.ChiSquare(0.1)),
        ("shift", "KL:0.1", bc.KL(0.1)),
        ("shift", "label-shift:0.1", bc.LabelShift(0.1)),
        ("shift", "label-shift:a=0..1,b=0.5", bc.LabelShift(shares={"a": (0, 1), "b": 0.5})),
        ("shift", "subgroup-mix:A=0..1, b=0.5", bc.SubgroupMix({"A": (0, 1), "b": 0.5})),
        ("target", "brier", bc.Brier()),
        ("target", "log-loss:0.01", bc.LogLoss(0.01)),
        ("target", "queue:0.02", bc.Queue(0.02)),
        ("target", "squared-error:low=-1,high=9", bc.SquaredError(low=-1, high=9)),
    ],
)
def test_short_forms(key, short, record):
    assert getattr(Setup.from_data({key: short}), key) == record


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label animal", "Name it with --positive"),
        ("--shift drift", "'drift/1'"),
        ("--shift kl:big", "'big' is not a number"),
        ("--shift total-variation", "radius: required"),
        ("--target pinball:0.5", "name each value"),
        ("--claim recall>0.5", "claims[0]"),
        ("--limit nan", "finite"),
        ("--confidence 95", "less than 1"),
        ("--false-positive-cost 1", "go together"),
        ("--group nowhere", "there is no column 'nowhere'"),
        ("--model absent.bin", "absent.bin: cannot read it"),
        ("--setup rows.csv", "Correct the TOML"),
    ],
)
def test_unusable_input_writes_nothing(options, message, run):
    command = COMMAND[:2] + COMMAND[4:] if "--label" in options else COMMAND
    done = run(*command, *options.split(), "-o", "c.json")
    assert (done.status, done.out, Path("c.json").exists()) == (2, "", False)
    assert message in done.err


@pytest.mark.parametrize("output", ["rows.csv", "link", "model.bin", "s.toml"])
def test_it_never_overwrites_an_input(output, run):
    Path("link").symlink_to("rows.csv")
    shutil.copy(SAMPLE, "s.toml")
    before = Path(output).read_bytes()
    done = run(*COMMAND, "--setup", "s.toml", "--model", "model.bin", "-o", output)
    assert (done.status, Path(output).read_bytes()) == (2, before)
    assert "one of the inputs" in done.err


def test_the_command_line_loads_no_engine_until_it_is_needed():
    script = "import sys, bridgecontract.cli; sys.exit(bool({'numpy', 'duckdb'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", script], check=True)
