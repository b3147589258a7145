import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from collab_cli.cli.main import main
from collab_cli.data.question import Question
from collab_cli.evaluation.outputs import _read

METALS = ["copper", "iron", "zinc", "tin"]


def run(path, *options):
    return CliRunner().invoke(main, ["score", str(path), *options])


def scores(path):
    result = run(path, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def saved(folder, *rows):
    path = folder / "outputs.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("name", ["cases.jsonl", "more_cases.jsonl"])
def test_outputs_that_are_easily_scored_wrongly(name):
    path = Path(__file__).with_name(name)
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for case, row in zip(cases, scores(path), strict=True):
        assert row["id"] == case["id"]
        assert {key: row[key] for key in case["expect"]} == pytest.approx(case["expect"], abs=1e-4), case[
            "id"
        ]


def test_kind_and_id_may_be_left_out(tmp_path):
    path = saved(
        tmp_path,
        {"answer": 18, "outputs": ["So $18.00", 18]},
        {"answer": "iron", "choices": METALS, "outputs": ["(b)"]},
        {"answer": ["Oslo", "Christiania"], "outputs": "The answer is Oslo."},
        {"answer": "Oslo", "outputs": []},
    )
    found = [(row["id"], row["prediction"], row["correct"], row["valid"]) for row in scores(path)]
    assert found == [("1", "18", True, 2), ("2", "B", True, 1), ("3", "Oslo", True, 1), ("4", None, False, 0)]


@pytest.mark.parametrize("gold", ["B", "b", "(B)", "B. iron", "Option B", "iron", "Iron."])
def test_an_option_is_given_by_letter_or_text(tmp_path, gold):
    assert scores(saved(tmp_path, {"answer": gold, "choices": METALS, "outputs": ["B"]}))[0]["correct"]


def test_a_table_holds_lists_as_python_or_json_prints_them(tmp_path):
    path = tmp_path / "outputs.csv"
    path.write_text("Answer;Outputs\n18;['So 18.', '18', '3']\n18;[18, 18, 3]\n", encoding="utf-8-sig")
    assert [row["votes"] for row in scores(path)] == [{"18": 2, "3": 1}] * 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"outputs": ["1"]}, 'no value in column "answer"'),
        ({"answer": "1"}, 'no column "outputs"'),
        ({"answer": "1", "outputs": [{"text": "1"}]}, "holds a dict"),
        ({"answer": "1", "kind": "essay", "outputs": []}, '"essay" is unknown'),
        ({"answer": "many", "kind": "number", "outputs": []}, "is not a number"),
        ({"answer": "E", "choices": METALS, "outputs": []}, "names no option"),
        ({"answer": 1, "choices": METALS, "outputs": []}, "names no option"),
        ({"answer": "iron oxide", "choices": METALS, "outputs": []}, "names no option"),
        ({"answer": "A", "choices": ["x"] * 256, "outputs": []}, "2 to 255 options"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_printed(tmp_path, row, cause):
    result = run(saved(tmp_path, {"answer": "1", "outputs": ["1"]}, row), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "outputs.jsonl line 2" in result.stderr
    assert cause in result.stderr


def test_an_empty_or_missing_file_is_bad_input(tmp_path):
    assert "holds no rows" in run(saved(tmp_path)).stderr
    assert run(tmp_path / "absent.jsonl").exit_code == 2


def test_the_table_shows_outputs_as_text(tmp_path):
    shown = run(saved(tmp_path, {"answer": "x", "outputs": ["[red]a\x1b[2J\ud83d", ""]})).stdout
    assert "[red]a\\x1b[2J" in shown
    assert "Correct   0 of 1" in shown
    assert "Unparsed  1 of 2 outputs" in shown


def test_columns_have_the_names_and_flags_of_eval(tmp_path):
    path = saved(tmp_path, {"qid": "q7", "key": "Oslo|Christiania", "reply": "Christiania"})
    flags = ["--answer-column", "key", "--outputs-column", "reply", "--separator", "|", "--json"]
    row = json.loads(run(path, *flags).stdout)
    assert (row["id"], row["correct"]) == ("q7", True)


@pytest.mark.parametrize(
    ("row", "prediction"),
    [
        ({"doc": {"question": "?", "options": METALS, "answer": 1}, "target": "B", "resps": [["iron"]]}, "B"),
        ({"gt": "18", "answer": "9 and 9", "code": [r"\boxed{18}"], "pred": ["17"]}, "18"),
        ({"options": METALS, "answer": "B", "pred": "C", "model_outputs": "The answer is (B)."}, "B"),
        ({"input": "Which?\nOptions:\n(A) tin\n(B) iron", "target": "(B)", "prediction": "iron"}, "B"),
        ({"instruction": "Name one.", "output": "tin", "response": "tin"}, "tin"),
        ({"answer": r"2\sqrt{5}", "outputs": [r"Adding up, the side is $2\sqrt{5}$."]}, r"2\sqrt{5}"),
        ({"answer": "9 + 9\n#### 18", "outputs": ["18"]}, "18"),
    ],
)
def test_files_of_other_harnesses(tmp_path, row, prediction):
    assert [(row["prediction"], row["correct"]) for row in scores(saved(tmp_path, row))] == [
        (prediction, True)
    ]


def test_a_harness_sample_counts_once_and_needs_text(tmp_path):
    sample = {"doc_id": 0, "target": "18", "resps": [["18"]]}
    assert len(scores(saved(tmp_path, sample | {"filter": "strict"}, sample | {"filter": "flexible"}))) == 1
    likelihoods = sample | {"resps": [[["-1.5", "False"]], [["-0.2", "True"]]]}
    assert "holds likelihoods" in run(saved(tmp_path, likelihoods)).stderr


@pytest.mark.parametrize(
    "cells",
    [
        {"answer": "7", "outputs": ["7"], "a": 3, "b": 4, "question": ["?"], "subject": {}, "qid": "q"},
        {"answer": "1", "outputs": ["A"], "choices": ["1", "2"]},
        {"answer": "C", "outputs": ["C"], "choices": ["x", "", "z"]},
        {"answer": "F", "outputs": ["(F)"], "kind": "choice"},
        {"answer": "iron", "outputs": ["iron"], "choices": METALS, "kind": "text"},
    ],
)
def test_rows_that_eval_would_refuse_are_scored(tmp_path, cells):
    rows = scores(saved(tmp_path, cells, cells | {"id": "x"}, cells | {"id": "x"}))
    assert [(row["id"], row["correct"]) for row in rows] == [("1", True), ("x", True), ("x", True)]


@pytest.mark.parametrize(
    "content",
    [
        {"samples": [{"input": "6 * 7?", "target": "42", "output": {"completion": "ANSWER: 42"}}]},
        {"0": {"origin_prompt": "6 * 7?", "prediction": "42", "gold": "42"}},
        [{"answer": "42", "response": "Hmm. " * 30_000 + "The answer is 42."}],
    ],
)
def test_logs_of_inspect_and_opencompass_and_a_very_long_output(tmp_path, content):
    (tmp_path / "log.json").write_text(json.dumps(content))
    assert [row["correct"] for row in scores(tmp_path / "log.json")] == [True]


def test_a_label_that_is_also_a_double_letter_is_the_label():
    codes = ["AB", *(f"X{number}" for number in range(40))]
    assert _read("AB", Question("1", "Where?", "choice", choices=tuple(codes))) == "A"
