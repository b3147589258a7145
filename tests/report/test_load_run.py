import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from report.made_up import record, result, write_run

from collab_cli.api.run import load_run
from collab_cli.cli.main import main
from collab_cli.errors import InputError

RECORDS = [
    record(10, {"origin": 0, "auto": result(1, 0.9, route="sure")}, columns={"method": "by post"}),
    record(2, {}, error="too long"),
    record(3, {"origin": 1}),
]


def test_the_summary_is_the_json_of_the_command(tmp_path):
    run = str(write_run(tmp_path, RECORDS))
    for options in ({}, {"by": "route", "baseline": "auto"}, {"against": run}):
        flags = [f"--{name}={value}" for name, value in options.items()]
        printed = CliRunner().invoke(main, ["report", run, "--json", *flags]).stdout
        assert load_run(run).summary(**options) == json.loads(printed)


def test_rows_are_flat_and_alike(tmp_path):
    rows = load_run(write_run(tmp_path, RECORDS)).rows()
    assert [
        (r["id"], r["method"], r["correct"], r["route"], r["error"], r["columns.method"]) for r in rows
    ] == [
        ("q2", "origin", None, None, "too long", None),
        ("q2", "auto", None, None, "too long", None),
        ("q3", "origin", 1, None, None, None),
        ("q10", "origin", 0, None, None, "by post"),
        ("q10", "auto", 1, "sure", None, "by post"),
    ]
    assert len({tuple(row) for row in rows}) == 1
    assert all(isinstance(value, str | float | int | None) for row in rows for value in row.values())


def test_a_run_is_still_found_after_a_change_of_directory(tmp_path, monkeypatch):
    write_run(tmp_path / "run", RECORDS)
    monkeypatch.chdir(tmp_path)
    run = load_run("run")
    monkeypatch.chdir("run")
    assert (run.summary()["n"], len(run.rows())) == (3, 5)


def test_a_folder_of_different_runs_is_refused(tmp_path):
    for name in "ab":
        write_run(tmp_path / name, RECORDS)
    with pytest.raises(InputError, match="are different runs; pass one"):
        load_run(tmp_path)


def test_a_report_needs_no_llama_cpp(tmp_path):
    code = "import sys; sys.modules['llama_cpp'] = None; from collab_cli.cli.main import main; main()"
    command = [sys.executable, "-c", code, "report", write_run(tmp_path, RECORDS), "--json"]
    assert json.loads(subprocess.check_output(command))["n"] == 3
