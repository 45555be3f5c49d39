"""The logs of eval tools, cut down to the fields that are read."""

import json

import pandas as pd
import pytest

from bridgecontract import InputError, NoShift, certify_scores, certify_table
from bridgecontract.heldout.readers.logs import zipfile

UNSCORED = {"scores": 0.0, "comparator": 1.0}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def harness(scores, name="strict", questions="q"):
    return lines(
        {"doc_id": k, "filter": name, "metrics": ["em"], "doc_hash": f"{questions}{k}", "em": score}
        for k, score in enumerate(scores)
    )


def inspect(epochs, status="success", model="mock"):
    """None is a sample that ended in an error."""
    samples = [
        {"id": k, "epoch": epoch, "input": f"q{k}", "metadata": {"topic": "ab"[k % 2]}}
        | ({"error": {}} if grade is None else {"scores": {"match": {"value": grade}}})
        for epoch, grades in enumerate(epochs, start=1)
        for k, grade in enumerate(grades)
    ]
    run = {"status": status, "eval": {"task": "quiz", "model": model}}
    return run | {"results": {"total_samples": len(samples)}, "samples": samples}


def archived(log, path, method=zipfile.ZIP_ZSTANDARD):
    with zipfile.ZipFile(path, "w", method) as archive:
        for sample in log.pop("samples"):
            name = f"samples/{sample['id']}_epoch_{sample['epoch']}.json"
            archive.writestr(name, json.dumps(sample))
        archive.writestr("header.json", json.dumps(log))
    return path


def test_one_filter_of_the_harness_is_chosen(read):
    log = harness([0, 1.0, True]) + harness([1, 1, 1], "flexible")
    assert read(log, scores="em", where="filter=strict") == {"scores": [0, 1, 1]}
    with pytest.raises(InputError, match=r"each filter of \['flexible', 'strict'\].*where="):
        read(log, scores="em")
    with pytest.raises(InputError, match=r"no row has filter=strikt.*'flexible', 'strict'"):
        read(log, scores="em", where="filter=strikt")
    with pytest.raises(InputError, match=r"line 1: there is no column 'f1'.*\['em',"):
        read(log, scores="f1", where="filter=strict", unscored=UNSCORED)


def test_a_log_that_was_appended_to_has_each_question_once(read):
    assert read(harness([0, 1]) * 2, scores="em", ids="doc_id")["ids"] == [0, 1]


def test_a_folder_of_tasks(read, tmp_path):
    def save(run, task, content, day=1):
        (folder := tmp_path / run / "model").mkdir(parents=True, exist_ok=True)
        (folder / f"samples_{task}_2030-01-0{day}T10-00-00.5.jsonl").write_text(content)
        (folder / "results_2030-01-01T10-00-00.5.json").write_text("{}")

    for run, scores in (("new", [1, 0]), ("old", [0, 0])):
        save(run, "arc_easy", harness(scores, "none", "a"))
        save(run, "gsm8k", harness([1, 1], "strict", "g"))
    new, asked = tmp_path / "new", {"scores": "em", "groups": "task", "ids": "doc_id"}
    assert read(new, baseline=tmp_path / "old", **asked) == {
        "scores": [1, 0, 1, 1],
        "comparator": [0, 0, 1, 1],
        "groups": ["arc_easy"] * 2 + ["gsm8k"] * 2,
        "ids": [b"arc_easy/0", b"arc_easy/1", b"gsm8k/0", b"gsm8k/1"],
    }
    with pytest.raises(InputError, match="would leave out the task 'arc_easy'"):
        read(new, where="filter=strict", **asked)
    for task, questions in (("gsm8k", "other"), ("gsm8k_cot", "g")):
        save("new", task, harness([1, 1], "strict", questions), day=2)
        with pytest.raises(InputError, match="ask the same questions"):
            read(new, where={"task": ["gsm8k", task]}, **asked)
        next(new.glob("*/*01-02T*")).unlink()


@pytest.mark.parametrize("form", ["json", "compact", "zstd", "deflate"])
def test_inspect_averages_its_epochs(form, read, tmp_path):
    log = inspect([["C", "P", "N", None, True], ["I", "C", "I", "C", float("nan")]])
    if form in ("json", "compact"):
        source = json.dumps(log, indent=2 if form == "json" else None)
    else:
        method = zipfile.ZIP_ZSTANDARD if form == "zstd" else zipfile.ZIP_DEFLATED
        source = archived(log, tmp_path / "run.eval", method)
    for heading in ("match", "scores.match.value"):
        cells = read(source, scores=heading, groups="metadata.topic", unscored=UNSCORED)
        assert cells == {"scores": [0.5, 0.75, 0, 0.5, 0.5], "groups": list("ababa")}
    with pytest.raises(InputError, match="differs between the repeats"):
        read(source, scores="match", groups="epoch")


def test_a_failure_of_the_baseline_does_not_flatter_the_model(read, caplog):
    log = json.dumps(inspect([[None, "N"]]))
    cells = read(log, baseline=log + "\n", scores="match", unscored=UNSCORED)
    assert cells == {"scores": [0, 0], "comparator": [1, 0]}
    assert "1 sample(s) have no score, and count as 1" in caplog.text


def test_an_inspect_run_must_be_whole_and_of_one_model(read, tmp_path):
    with pytest.raises(InputError, match="status of this run is 'cancelled'"):
        read(json.dumps(inspect(["CC"], "cancelled")), scores="match")
    with pytest.raises(InputError, match="it has 0 of the run's 2 samples"):
        read(json.dumps(inspect(["CC"]) | {"samples": None}), scores="match")
    with pytest.raises(InputError, match="damaged"):
        read(json.dumps(inspect(["CC"]) | {"samples": [{}]}), scores="match")
    for model, grades in (("small", "CI"), ("large", "CC")):
        archived(inspect([grades], model=model), tmp_path / f"{model}.eval")
    with pytest.raises(InputError, match="where='model=large"):
        read(tmp_path, scores="match")
    assert read(tmp_path, scores="match", where="model=small") == {"scores": [1, 0]}


def test_repeats_in_promptfoo_are_known_by_their_variables(read):
    results = [
        {"testIdx": k, "promptIdx": prompt, "testCase": {"vars": {"q": q}}, "success": passed}
        | {"namedScores": {"tone": 0.25}, "failureReason": 2 if q == "c" else 0}
        for k, (q, passed) in enumerate([("a", True), ("a", False), ("b", True), ("c", False)])
        for prompt in (0, 1)
    ]
    document = json.dumps({"evalId": "e", "results": {"results": results}}, indent=2)
    asked = {"where": "promptIdx=1", "unscored": UNSCORED}
    assert read(document, baseline=lines(results[::-1]), scores="success", **asked) == {
        "scores": [0.5, 1, 0],
        "comparator": [0.5, 1, 1],
    }
    assert read(lines(results), scores="tone", **asked) == {"scores": [0.25] * 3}
    with pytest.raises(InputError, match="where='promptIdx=0"):
        read(document, scores="success")


def test_any_two_tables_are_paired_by_id(read):
    old = pd.DataFrame({"id": [10, 2, 1], "ok": [0.75, 0.5, 0.25]})
    cells = read("id,ok\n1,0\n2,1\n10,0\n", baseline=old, scores="ok", ids="id")
    assert cells["comparator"] == [0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("new", "old", "ids", "message"),
    [
        (harness([1, 1, 1]), harness([1, 1]), "doc_id", "line 3, column 'doc_id': '2' is not in"),
        (harness([1, 1]), harness([1, 1, 1]), None, r"lacks 1 id\(s\) of .* such as '2'"),
        (harness([1, 1]), harness([1, 1], questions="z"), "doc_id", "other questions"),
        ("id,em\n1,1\n1,0\n", "id,em\n1,1\n", "id", "'1' is on several rows"),
        ("id,em\n1,1\n", "id,em\n1,1\n1,0\n", "id", "'1' is on several rows"),
        ("id,em\n1,1\n", "id,em\n1,1\n,0\n", "id", "line 3, column 'id': the cell is empty"),
        ("id,em\n1,1\n", "id,em\n1,0\n", None, "name the column that pairs the runs"),
    ],
    ids=range(7),
)
def test_runs_that_cannot_be_paired(new, old, ids, message, read):
    with pytest.raises(InputError, match=message):
        read(new, baseline=old, scores="em", **({"ids": ids} if ids else {}))


def test_epochs_add_no_evidence_and_failures_count_against_the_model(saved):
    new, old = ([*grades * 20, None] for grades in ("CCCI", "CCIN"))
    new, old = saved(json.dumps(inspect([new] * 5))), saved(json.dumps(inspect([old] * 2)))
    asked = {"at_least": -0.01, "shift": NoShift()}
    ours = certify_table(new, metric="match", baseline=old, **asked).evaluate()
    once = certify_scores([1, 1, 1, 0] * 20 + [0], comparator=[1, 1, 0, 0] * 20 + [1], **asked)
    assert (ours.passed, ours.bound) == (True, once.evaluate().bound)
    with pytest.raises(InputError, match="its own baseline"):
        certify_table(new, metric="match", baseline=str(new), **asked)
