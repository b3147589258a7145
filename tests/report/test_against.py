import csv
import json
import re

import pytest
from click.testing import CliRunner
from report.made_up import record, result, write_run

from collab_cli.cli.main import main


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], env={"COLUMNS": "200"})


def summary(*arguments):
    return json.loads(report(*arguments, "--json").stdout)


@pytest.fixture
def new(tmp_path):
    """Questions 0 to 9, all right."""
    return write_run(tmp_path / "new", [record(n, {"origin": 1, "collab": 1}) for n in range(10)])


@pytest.fixture
def old(tmp_path):
    """Questions 13 down to 2, of which 2 to 7 are wrong and 9 failed."""
    records = [record(n, {"origin": int(n > 7), "auto": 1}) for n in range(13, 1, -1) if n != 9]
    return write_run(tmp_path / "old", [*records, record(9, {}, error="too long")])


def test_methods_of_the_same_name_are_paired_by_id(new, old):
    found = summary(new, "--against", old)
    versus = found["methods"]["origin"]["versus"]
    assert (versus["fixed"], versus["broken"], versus["paired"], versus["p"]) == (6, 0, 7, 0.03125)
    assert found["methods"]["collab"]["versus"] is None
    assert (found["against"]["n"], found["against"]["shared"]) == (12, 8)
    assert found["against"]["methods"] == {
        "origin": {"baseline": "origin", "paired": 7, "accuracy": 1, "baseline_accuracy": 1 / 7}
    }
    assert (
        summary(old, "--against", new)["methods"]["origin"]["versus"]["delta"] == -versus["delta"] == -6 / 7
    )


def test_every_format_shows_the_comparison(new, old):
    text = report(new, "--against", old, "--by", "kind").stdout
    assert re.search(r"origin +7 +\+85\.7 .* 0\.031 +6 +0 +better", text)
    for line in ("2 only here, 4 only there", "That run has no collab", "exact McNemar", "100.0 (+85.7*)"):
        assert line in text
    assert "| origin | 7 | 100.0 | 14.3 |" in report(new, "--against", old, "--markdown", "-").stdout
    row = next(csv.DictReader(report(new, "--against", old, "--csv", "-").stdout.splitlines()))
    assert (row["against"], row["p"], row["test"]) == (str(old), "0.03125", "mcnemar")
    page = report(new, "--against", old, "--html", "-").stdout
    listing = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert listing["baselines"] == {"origin": "origin (other run)"}
    assert listing["questions"][2]["results"]["origin (other run)"][:2] == ["Lyon", 0]


def test_the_only_methods_are_paired_and_others_must_be_named(new, tmp_path):
    cot, direct = (write_run(tmp_path / name, [record(0, {name: 1})]) for name in ("cot", "direct"))
    assert summary(cot, "--against", direct)["methods"]["cot"]["versus"]["baseline"] == "direct"
    assert "no method in common" in report(cot, "--against", new).stderr
    named = summary(cot, "--against", new, "--baseline", "collab")
    assert named["methods"]["cot"]["versus"]["baseline"] == "collab"


@pytest.mark.parametrize(
    ("other", "changes", "message"),
    [
        (record(99), {}, "share no questions"),
        (record(1, question="Who?"), {}, 'id "q1" means different questions'),
        (record(1, choices=["a", "b"]), {}, "differ in their choices"),
        (record(1, answers=["Rome"]), {}, "differ in their gold answers"),
        (record(1), {"experiment": "quality"}, "is a study"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(new, tmp_path, other, changes, message):
    refused = report(new, "--against", write_run(tmp_path / "other", [other], **changes))
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert message in refused.stderr


def test_rescoring_reaches_both_runs(tmp_path):
    new, old = (write_run(tmp_path / name, [record(0, {"origin": 0})]) for name in ("new", "old"))
    assert (
        summary(new, "--against", old, "--rescore")["against"]["methods"]["origin"]["baseline_accuracy"] == 1
    )


def test_by_route_sets_every_method_on_the_questions_of_each_route(tmp_path, new):
    routes = ["sure", "recall", "recall"]
    records = [record(n, {"origin": n % 2, "auto": result(1, route=route)}) for n, route in enumerate(routes)]
    groups = summary(write_run(tmp_path / "routed", records), "--by", "route")["groups"]
    assert {route: (g["n"], g["methods"]["origin"]["accuracy"]) for route, g in groups.items()} == {
        "recall": (2, 0.5),
        "sure": (1, 0),
    }
    assert "no method that chooses a route" in report(new, "--by", "route").stderr
    records[0].columns["Route"] = "A1"
    assert list(summary(write_run(tmp_path / "roads", records), "--by", "Route")["groups"]) == ["A1", ""]


def test_methods_with_results_for_different_questions_show_their_own_counts(tmp_path):
    results = [{"origin": 0, "collab": 1}, {"origin": 1}, {"origin": 1}, {"collab": 0}]
    run = write_run(tmp_path, [record(n, each) for n, each in enumerate(results)])
    found, text = summary(run), report(run, "--by", "kind").stdout
    assert [found["scored"], *(m["scored"] for m in found["methods"].values())] == [4, 3, 2]
    for line in (r"origin +3 +66\.7", r"collab vs origin +1 +\+100\.0", r"66\.7 \(n=3\) +50\.0 \(n=2\)"):
        assert re.search(line, text)
    assert "no gold answer" not in text
    assert [row["scored"] for row in csv.DictReader(report(run, "--csv", "-").stdout.splitlines())] == [
        "3",
        "2",
    ]
