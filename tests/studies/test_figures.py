import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from report.made_up import record, result, write_run

from collab_cli.analysis.statistics import clustered_interval, interval, wilson
from collab_cli.cli.main import main
from collab_cli.evaluation.records import Trial


def trial(number, scores, **fields):
    results = {name: result(correct) for name, correct in scores.items()}
    return record(
        number, {"origin": scores["0"]}, trial=Trial(wordings=list("abc"), results=results, **fields)
    )


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], env={"COLUMNS": "80"})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The second question has one paraphrase, the third none, and the fourth failed."""
    records = [
        trial(
            1,
            {"0": 0, "1": 1, "2": 0, "0+1": 1, "0+2": 0, "1+2": 0, "0+1+2": 1},
            orders=[[1, 2], [2, 1]],
            sets=[[0, 1], [0, 2], [1, 2]],
            diversity={"lexical": [0.9, 0.1, 0.1]},
        ),
        trial(2, {"0": 1, "1": 1, "0+1": 1}, orders=[[1], [1]], sets=[[0, 1]], diversity={"lexical": [0.5]}),
        trial(3, {"0": 0}, orders=[[], []]),
        record(4, {}, error="too long"),
    ]
    return write_run(tmp_path_factory.mktemp("run"), records, experiment="combined", settings={"set_size": 2})


@pytest.fixture(scope="module")
def figures(run):
    return json.loads(report(run, "--json").stdout)


def test_quantity_keeps_every_question_at_every_step(figures):
    steps = figures["quantity"]
    assert [step["accuracy"] for step in steps] == approx([1 / 3, 1.5 / 3, 2 / 3])
    assert [step["questions"] for step in steps] == [3, 2, 1]
    assert steps[2]["versus"]["delta"] == approx(1 / 3)
    assert (figures["n"], figures["scored"], figures["failed"]) == (4, 3, 1)


def test_quality_stands_beside_the_linear_expectation(figures):
    quality = figures["quality"]
    levels = [
        [level[key] for key in ("right_alone", "sets", "accuracy", "alone")] for level in quality["levels"]
    ]
    assert levels == [[0, 1, 0, 0], [1, 2, 0.5, 0.5], [2, 1, 1, 1]]
    assert (quality["questions"], quality["accuracy"]) == (2, approx((1 / 3 + 1) / 2))


def test_equal_diversities_share_a_quintile(figures):
    found = [
        [q[key] for key in ("quintile", "sets", "range", "accuracy")] for q in figures["diversity"]["lexical"]
    ]
    assert found == [[2, 2, [0.1, 0.1], 0], [4, 1, [0.5, 0.5], 1], [5, 1, [0.9, 0.9], 1]]


def test_repeating_a_question_does_not_narrow_the_interval():
    scores = np.array([0.0, 1.0] * 20)
    assert clustered_interval(np.column_stack([scores * 50, np.full(40, 50)])) == approx(
        interval(scores), abs=0.02
    )
    assert clustered_interval(np.array([[5.0, 5.0]] * 8)) == wilson(8, 8)


def test_every_output_shows_the_studies_beside_an_evaluation(run, tmp_path):
    other = write_run(tmp_path / "eval", [record(1)])
    files = ["--html", tmp_path / "r.html", "--csv", tmp_path / "r.csv", "--plots", tmp_path / "plots"]
    shown = report(run, other, *files, "--plot-format", "svg").stdout
    for text in ("combined study", "Quantity:", "Quality:", "Lexical diversity:", "1 question with fewer"):
        assert text in shown
        assert text in (tmp_path / "r.html").read_text(encoding="utf-8")
    plots = {file.stem.partition("study-")[2] for file in (tmp_path / "plots").glob("1-*")}
    assert plots == {"quantity", "quality", "diversity-lexical"}
    rows = csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines())
    quality = {row["level"]: row["sets"] for row in rows if row["study"] == "quality"}
    assert quality == {"0": "1", "1": "2", "2": "1", "all": "4"}


def test_a_breakdown_of_a_study_is_refused(run):
    refused = report(run, "--by", "subject")
    assert (refused.exit_code, "--by" in refused.stderr) == (2, True)


def test_a_study_with_no_record_yet_has_no_figures(tmp_path):
    found = json.loads(report(write_run(tmp_path, [], experiment="quality", questions=3), "--json").stdout)
    assert (found["complete"], found["quality"], found["diversity"]) == (False, None, None)
