import csv
import io
import json

from click.testing import CliRunner
from report.made_up import record, result, write_run

from collab_cli.cli.main import main

LABELS = ["billing", "=bug"]
PAIRS = [("A", "A"), ("A", "B"), ("A", None), ("B", "B"), (None, "A")]


def ticket(number, gold, given, labels=LABELS):
    results = {"direct": result(gold and int(gold == given), prediction=given)}
    return record(number, results, kind="choice", choices=labels, answers=[gold] if gold else [])


def report(folder, *flags):
    return CliRunner().invoke(main, ["report", str(folder), *flags], env={"COLUMNS": "80"}).stdout


def test_every_format_has_the_table(tmp_path):
    run = write_run(tmp_path, (ticket(number, *pair) for number, pair in enumerate(PAIRS)))
    counts = {"direct": [[1, 1, 1], [0, 1, 0]]}
    assert json.loads(report(run, "--json"))["confusion"] == {"labels": LABELS, "methods": counts}
    assert ["billing", "1", "1", "1", "33.3"] in [line.split() for line in report(run).splitlines()]
    assert "| =bug | 0 | 1 | 0 | 100.0 |" in report(run, "--markdown", "-")
    assert "Confusion of direct" in report(run, "--html", "-")
    rows = [row for row in csv.DictReader(io.StringIO(report(run, "--csv", "-"))) if row["by"] == "confusion"]
    assert [(row["group"], row["predicted"], row["count"]) for row in rows[3:]] == [
        ("'=bug", "billing", "0"),
        ("'=bug", "'=bug", "1"),
        ("'=bug", "", "0"),
    ]


def test_questions_with_different_options_have_none(tmp_path):
    run = write_run(tmp_path, [ticket(0, "A", "A"), ticket(1, "A", "A", ["x", "y"]), ticket(2, "A", "A")])
    assert json.loads(report(run, "--json"))["confusion"] is None


def test_many_labels_get_a_row_each_and_no_zeros(tmp_path):
    labels = [f"topic {number}" for number in range(255)]
    pairs = [("AA", "AA"), ("AA", "IU"), ("AA", "IU"), ("AA", "B"), ("IU", "IU")]
    run = write_run(tmp_path, (ticket(number, *pair, labels) for number, pair in enumerate(pairs)))
    assert json.loads(report(run, "--json"))["confusion"]["methods"]["direct"][26][254] == 2
    assert "| topic 26 | topic 254 (2) | 4 | 25.0 |" in report(run, "--markdown", "-")
    assert '"choices":["AA. topic 26","IU. topic 254"]' in report(run, "--html", "-")
    assert report(run, "--csv", "-").count(",confusion,") == 4
