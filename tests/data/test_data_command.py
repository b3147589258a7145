import json

from click.testing import CliRunner
from data.files import SAMPLES, write

from collab_cli.cli.main import main


def data(*arguments):
    return CliRunner().invoke(main, ["data", *map(str, arguments)], env={"COLUMNS": "80"})


def test_show_json_is_a_line_a_question():
    lines = data("show", SAMPLES / "choice.csv", "--json").stdout.splitlines()
    assert len(lines) == 20
    assert json.loads(lines[0]) == {
        "id": "choice-1",
        "question": "If 3x + 4 = 19, what is x?",
        "kind": "choice",
        "answers": ["B"],
        "choices": ["3", "5", "7", "15"],
        "subject": "algebra",
        "context": None,
    }


def test_show_previews_within_the_terminal():
    shown = data("show", SAMPLES / "arithmetic.jsonl").stdout
    assert "20 number" in shown
    assert "and 15 more" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_show_prints_markup_and_escapes_as_text(tmp_path):
    result = data("show", write(tmp_path / "q.jsonl", [{"question": "[red]x[/] \x1b[2J"}]))
    assert "[red]x[/] \\x1b[2J" in result.stdout
    assert "--answer-column" in result.stderr


def test_a_bad_last_row_prints_nothing_and_exits_2(tmp_path):
    result = data("show", write(tmp_path / "q.csv", "question,answer\nWho?,x\n,y\n"), "--json", "--limit", 1)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "q.csv line 3" in result.stderr


def test_split_follows_its_flags(tmp_path):
    path = write(tmp_path / "q.csv", "question,area\nx = 1?,sums\nWhy?,sums\nWhere?,shapes\n")
    arguments = ["split", path, "--subject-column", "area"]
    assert json.loads(data(*arguments, "--json").stdout) == {
        "reasoning": ["sums"],
        "knowledge": ["shapes"],
        "equals_share": {"shapes": 0, "sums": 0.5},
    }
    assert "Reasoning: 0 of 2" in data(*arguments, "--threshold", 0.6).stdout
    clusters = write(tmp_path / "c.json", '[["sums", "shapes"]]')
    assert "shapes (by its cluster)" in data(*arguments, "--clusters", clusters).stdout


def test_split_of_mmlu_is_called_a_reconstruction(tmp_path):
    result = data("split", write(tmp_path / "anatomy_test.csv", "Which?,w,x,y,z,A\n"))
    assert "reconstruction" in result.stderr
