import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from report.made_up import record, result, write_run

from collab_cli.analysis.runs import load_runs
from collab_cli.analysis.summary import summarise
from collab_cli.cli.main import main
from collab_cli.evaluation.records import Fingerprint
from collab_cli.methods.trace import Output, Trace, Wording
from collab_cli.report import html

HOSTILE = "=</script><img src=x onerror=alert(1)> [red]a|b \x1b[2J\u202e\u2067;@x"


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], env={"COLUMNS": "80"})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two questions fixed, one broken, one wrong throughout and one failed."""
    work = Trace(
        outputs=[Output(text=HOSTILE, finish="stop", tokens=1)], wordings=[Wording(text=HOSTILE, weight=1)]
    )
    texts = {"question": HOSTILE, "subject": HOSTILE, "answers": [HOSTILE], "work": {"main": work}}
    records = [
        record(n, {"origin": old, "collab": result(new, prediction=HOSTILE, votes={HOSTILE: 1})}, **texts)
        for n, (old, new) in enumerate([(0, 1), (0, 1), (1, 0), (0, 0)])
    ]
    path = tmp_path_factory.mktemp("run")
    return write_run(
        path, [*records, record(4, {}, error=HOSTILE)], data=Fingerprint(name=HOSTILE, sha256="d")
    )


@pytest.fixture(scope="module")
def page(run):
    return report(run, "--by", "subject", "--html", "-").stdout


def test_json_has_the_promised_keys(run):
    summary = json.loads(report(run, "--json").stdout)
    collab = summary["methods"]["collab"]
    assert summary.keys() >= {"n", "methods", "usage"}
    assert collab.keys() >= {"accuracy", "ci95", "unparsed", "truncated", "auroc", "ece", "tokens", "versus"}
    assert collab["versus"].keys() >= {"baseline", "delta", "p", "fixed", "broken"}


def test_the_terminal_shows_text_as_text(run):
    text = report(run, "--by", "subject").stdout
    assert "not distinguishable" in text
    assert "1 failed" in text
    assert "[red]a|b \\x1b" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("output", ["--by=subject", "--json", "--markdown=-", "--csv=-", "--html=-"])
def test_no_output_can_turn_the_text_round(run, output):
    text = report(run, output).stdout
    assert "onerror" in text
    assert not {"\u202e", "\u2067"} & set(text)


def test_json_keeps_the_value_of_what_it_escapes(run):
    assert json.loads(report(run, "--json").stdout)["data"] == HOSTILE


def test_a_table_too_wide_for_the_terminal_loses_no_figure(tmp_path):
    methods = {f"sc@{n}": n / 100 for n in range(11, 31)}
    write_run(tmp_path, [record(0, methods, subject="high_school_government_and_politics")])
    breakdown = report(tmp_path, "--by", "subject").stdout.partition("by subject")[2]
    assert re.findall(r"\d+\.\d", breakdown) == [f"{n}.0" for n in range(11, 31)]
    assert max(map(len, breakdown.splitlines())) <= 80


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(run, tmp_path):
    report(run, "--by", "subject", "--baseline", "collab", "--csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["delta"] == "-0.25"
    for cell in (rows[0]["data"], rows[2]["group"]):
        assert cell.startswith("'=")
        assert cell.endswith(";'@x")


def test_markdown_escapes_markup(run):
    text = report(run, "--by", "subject", "--markdown", "-").stdout
    assert "| collab vs origin | +25.0 |" in text
    assert "\\[red\\]a\\|b" in text
    assert not {"<", "\x1b"} & set(text)


def test_the_page_is_self_contained_and_escaped(page):
    assert "<img src=x" not in page
    assert page.count("</script>") == 2
    assert [address[:18] for address in re.findall(r'(?:src|href)="([^"]*)', page)] == [
        "data:image/svg+xml"
    ] * 4


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_filter_in_a_browser(page, tmp_path):
    probe = """<script>
        const choose = (name, value, event) => {
          const control = document.querySelector(`.controls [name=${name}]`);
          control.value = value;
          control.dispatchEvent(new Event(event));
          const rows = document.querySelectorAll(".questions tbody tr");
          return [...rows].map((row) => row.textContent[1]).join("");
        };
        const outcomes = ["fixed", "broken", "wrong", "failed", "all"];
        const seen = outcomes.map((name) => choose("outcome", name, "change"));
        document.title = [...seen, document.images.length, choose("search", "Q3", "input")].join(" ");
    </script>"""
    (tmp_path / "page.html").write_text(page + probe, encoding="utf-8")
    offline = ["--no-sandbox", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", "--headless", *offline, f"--user-data-dir={tmp_path}", "--dump-dom"]
    shown = subprocess.run([*command, tmp_path / "page.html"], capture_output=True, timeout=120, check=True)
    assert b"<title>01 2 23 4 01234 4 3</title>" in shown.stdout


def test_a_large_run_lists_failed_and_changed_questions_first(run, monkeypatch):
    monkeypatch.setattr(html, "MOST_QUESTIONS", 4)
    (loaded,) = load_runs([run])
    listed = html.listing(loaded, summarise(loaded), 1)
    assert ([each["id"] for each in listed["questions"]], listed["total"]) == (["q0", "q1", "q2", "q4"], 5)


def test_every_plot_is_saved(tmp_path):
    subjects = ["anatomy", "econometrics"]
    results = [{"direct": 0, "cot": n, "sc@3": 1} for n in (0, 1)]
    write_run(tmp_path / "run", [record(n, results[n], subject=subjects[n]) for n in (0, 1)])
    report(tmp_path / "run", "--plots", tmp_path / "plots")
    saved = {file.stem: file.read_bytes()[1:4] for file in (tmp_path / "plots").iterdir()}
    assert saved == dict.fromkeys(
        ["differences", "tokens", "samples", "reliability", "coverage", "subjects"], b"PNG"
    )


@pytest.mark.parametrize(
    "records", [[], [record(0, {}, error="no")], [record(0, {"origin": None}, answers=[])]]
)
def test_a_run_with_nothing_scored_has_null_figures(tmp_path, records):
    write_run(tmp_path, records, questions=3)
    files = [part for name in ("html", "csv", "markdown") for part in (f"--{name}", tmp_path / name)]
    shown = report(tmp_path, "--json", "--by", "kind", *files)
    assert shown.exit_code == report(tmp_path).exit_code == 0
    assert json.loads(shown.stdout)["methods"]["origin"]["accuracy"] is None
    assert "unfinished" in shown.stderr


@pytest.mark.parametrize("flag", ["--html", "--markdown", "--csv", "--plots"])
def test_a_failed_export_keeps_the_one_before(run, tmp_path, flag):
    file = tmp_path / "differences.png"
    file.write_text("old")
    command = [
        sys.executable,
        "-B",
        "-m",
        "collab_cli",
        "report",
        run,
        flag,
        tmp_path if flag == "--plots" else file,
    ]
    failed = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *command], capture_output=True, text=True
    )
    assert failed.returncode == 1
    assert f"cannot write {file}: File too large" in failed.stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_dev_stdout_is_stdout(run):
    assert report(run, "--csv", "/dev/stdout").stdout == report(run, "--csv", "-").stdout != ""


def test_an_export_cannot_overwrite_the_run(run, tmp_path):
    (tmp_path / "link").symlink_to(run / "records.jsonl")
    assert report(run, "--csv", tmp_path / "link").exit_code == 2
    assert report(run, "--csv", run / "records.jsonl").exit_code == 2


@pytest.mark.parametrize("options", [[], ["--markdown", "-"]])
def test_files_are_written_though_the_reader_of_stdout_has_left(run, tmp_path, options):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "collab_cli", "report", run, *options, "--csv", tmp_path / "out.csv"]
    subprocess.run(command, stdout=writer, check=False)
    os.close(writer)
    assert b"accuracy" in (tmp_path / "out.csv").read_bytes()


def test_rescore_reads_the_stored_outputs_again(tmp_path):
    write_run(tmp_path, [record(0, {"origin": 0})])
    shown = [json.loads(report(tmp_path, "--json", *flag).stdout) for flag in (["--rescore"], [])]
    assert [summary["methods"]["origin"]["accuracy"] for summary in shown] == [1, 0]
