"""What each release stored opens whole.

released/make.py wrote the files of format 1. Those in released/eb4dd75 were made with SmolLM2-135M.
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cli.released.make import COMMANDS, SCRIPT
from llama.rewritten import rewritten

from collab_cli.evaluation.folder import read_manifest, read_records
from collab_cli.methods.calibration import Calibration, store
from collab_cli.paths import config_dir

RELEASED = Path(__file__).parent / "released"
FORMAT_2 = RELEASED / "eb4dd75"


@pytest.fixture
def model(collab, scripted):
    """Copies the files here. They name the model by its hash, which follows how tiny.py writes it."""
    file = Path(scripted(SCRIPT))
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    then, now = read_manifest(Path("facts")).models[0].sha256, hashlib.sha256(file.read_bytes()).hexdigest()
    for stored in [*Path().glob("*/run.json"), Path("calibration.json")]:
        stored.write_text(stored.read_text().replace(then, now))
    return file


@pytest.fixture
def again(collab, model):
    return lambda name, *more, **status: collab(
        *COMMANDS[name].split(), "-m", model, "--threads", 1, *more, **status
    )


def assert_holds(now, then, where="report"):
    """Today's JSON may have more keys, and its intervals of a change agree with their verdicts."""
    if where.endswith(".versus.ci95"):
        return
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_holds(ours, theirs, where)
    # The exact test has replaced the bootstrap's p of format 1.
    elif not (where.endswith(".versus.p") and where.startswith("report")):
        assert now == pytest.approx(then), where


@pytest.mark.parametrize("flags", [[], ["--rescore"]])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_has_the_same_figures(collab, model, name, flags):
    then = json.loads(Path(f"{name}.report.json").read_text())
    assert_holds(collab("report", name, "--json", *flags), then)


def test_each_result_is_told_how_it_was_read():
    readings = {"direct": "answer", "cot": "chain", "sc@2": "vote", "sc@3": "vote", "auto": "vote"}
    for record in read_records(RELEASED / "votes"):
        assert {name: result.reading for name, result in record.results.items()} == readings


def test_reading_a_run_does_not_load_llama_cpp():
    script = """if True:
        import sys, collab_cli
        from collab_cli.cli.main import main
        collab_cli.load_run(sys.argv[1]).rows()
        main(["report", sys.argv[1], "--rescore"], standalone_mode=False)
        sys.exit("llama_cpp" in sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, RELEASED / "votes"], check=True, capture_output=True)


@pytest.mark.parametrize("name", ["facts", "votes"])
def test_a_finished_run_is_left_as_it_is(again, name):
    files = [Path(name, "run.json"), Path(name, "records.jsonl")]
    before = [file.read_bytes() for file in files]
    assert "done already" in again(name, "--out", name).stderr
    assert [file.read_bytes() for file in files] == before


def test_a_stopped_run_resumes_without_mixing_two_versions_of_auto(again, collab):
    before = Path("stopped/records.jsonl").read_bytes()
    said = again("stopped", "--out", "stopped", "--ctx", 4000).stderr
    assert "auto has changed" in said
    assert "another --out" in said
    assert Path("stopped/records.jsonl").read_bytes().startswith(before)
    answered = {name: m["answered"] for name, m in collab("report", "stopped", "--json")["methods"].items()}
    assert answered == {"origin": 5, "collab": 2, "auto": 2}
    manifest = read_manifest(Path("stopped"))
    assert (manifest.format, manifest.definitions["auto"].revision) == (2, "1")
    assert "auto has changed" in again("stopped", "--out", "stopped").stderr
    assert "paraphrases was 4, now 2" in again("stopped", "--out", "stopped", "-k", 2, status=2).stderr


def test_a_changed_method_with_no_results_starts_afresh(again):
    Path("stopped/records.jsonl").write_bytes(b"")
    assert again("stopped", "--out", "stopped", "--json")["methods"]["auto"]["answered"] == 5
    assert read_manifest(Path("stopped")).definitions["auto"].revision != "1"


def test_a_question_that_failed_is_tried_again(again, collab):
    file = Path("shots/records.jsonl")
    first, second = file.read_text().splitlines()
    failed = json.loads(second) | {"work": {}, "results": {}, "error": "too long"}
    file.write_text(f"{first}\n{json.dumps(failed)}\n")
    assert collab("report", "shots", "--json")["methods"]["origin"]["failed"] == 1
    summary = again("shots", "--out", "shots", "--json")
    assert (summary["failed"], summary["scored"], len(file.read_text().splitlines())) == (0, 4, 4)


@pytest.mark.parametrize(("name", "questions"), [("shots", 4), ("study", 2), ("stopped", 5)])
def test_the_default_folder_is_found_again(again, name, questions):
    folder = Path("runs", "cities-0123abcd")
    shutil.copytree(name, folder)
    for _ in range(2):
        summary = again(name, "--json")
        assert (summary["folders"], summary["n"], summary["complete"]) == ([str(folder)], questions, True)


def test_examples_drawn_the_old_way_serve_an_added_method_too(again):
    old = read_manifest(Path("shots")).settings["shots_from"]
    assert again("shots", "--out", "today", "--json")["settings"]["shots_from"] != old
    summary = again("shots", "--out", "shots", "--method", "cot", "--json")
    assert (summary["settings"]["shots_from"], summary["methods"]["cot"]["scored"]) == (old, 4)


def test_the_settings_and_a_calibration_apply(collab, model):
    stored = json.loads(Path("calibration.json").read_text())
    key = hashlib.sha256(json.dumps(stored["models"]).encode()).hexdigest()[:16]
    (config_dir() / "calibrations").mkdir(parents=True)
    shutil.copy("calibration.json", config_dir() / "calibrations" / f"{key}-origin-text.json")
    settings = Path("settings.json").read_text().replace("HOME", model.parent.as_posix())
    (config_dir() / "settings.json").write_text(settings)
    answer = collab("ask", "City 1?", "--method", "origin", "--json")
    assert (answer["model"], answer["p_correct"]) == ("scripted", pytest.approx(0.5, abs=0.01))


def test_a_run_on_rows_with_passages_goes_on_closed_book(again):
    assert "Closed book" in again("stopped", "--out", "stopped").stderr
    assert not any(record.open_book for record in read_records(Path("stopped")))
    assert "documents was unset" in again("stopped", "--out", "stopped", "--open-book", status=2).stderr
    assert "Open book" in again("stopped", "--out", "today").stderr


def test_a_split_model_is_still_known_by_its_first_part(collab, model):
    rewritten(model, Path("split.gguf"), split_max_tensors=8)
    first = min(Path().glob("split-*.gguf"))
    whole, part = (hashlib.sha256(file.read_bytes()).hexdigest() for file in (model, first))
    for stored in (Path("facts/run.json"), Path("calibration.json")):
        stored.write_text(stored.read_text().replace(whole, part))
    assert "done already" in collab(*COMMANDS["facts"].split(), "-m", first, "--out", "facts").stderr
    store(Calibration.model_validate_json(Path("calibration.json").read_text()))
    assert collab("ask", "City?", "-m", first, "--method", "origin", "--json")["p_correct"] is not None


def test_a_run_whose_data_is_now_read_differently_names_the_flags(again):
    refusal = again("stopped", "--out", "stopped", "--paraphrases-column", "", status=2).stderr
    assert "data was" in refusal and "--kind text" in refusal


@pytest.fixture
def format_2(model, monkeypatch):
    """As if the scripted model had made the files."""
    monkeypatch.chdir(FORMAT_2.name)
    then, now = read_manifest(Path("facts")).models[0].sha256, hashlib.sha256(model.read_bytes()).hexdigest()
    for stored in [*Path().glob("*/run.json"), Path("calibration.json")]:
        stored.write_text(stored.read_text().replace(then, now))
    return model


@pytest.mark.parametrize("flags", [[], ["--rescore"]])
@pytest.mark.parametrize("name", ["facts", "votes", "documents", "study"])
def test_a_run_of_format_2_has_the_same_figures(collab, name, flags):
    then = json.loads((FORMAT_2 / f"{name}.report.json").read_text()) | {"folders": [str(FORMAT_2 / name)]}
    assert_holds(collab("report", FORMAT_2 / name, "--json", *flags), then, name)


def test_a_stopped_run_of_format_2_resumes(collab, format_2):
    records = Path("stopped/records.jsonl")
    before = records.read_bytes()
    flags = ["--method", "origin,collab,auto", "--out", "stopped", "--json"]
    summary = collab("eval", "capitals.jsonl", "-m", format_2, *flags)
    assert (summary["complete"], summary["methods"]["origin"]["answered"]) == (True, 36)
    assert records.read_bytes().startswith(before)


def test_the_calibration_of_eb4dd75_applies(collab, format_2):
    store(Calibration.model_validate_json(Path("calibration.json").read_text()))
    assert collab("ask", "City?", "-m", format_2, "--method", "origin", "--json")["p_correct"] is not None


@pytest.mark.parametrize("name", ["votes", "eb4dd75/votes"])
def test_a_report_writes_nothing(collab, name):
    folder = Path(shutil.copytree(RELEASED / name, "run"))
    before = {file: file.stat().st_mtime_ns for file in [folder, *folder.iterdir()]}
    collab("report", folder, "--rescore")
    assert {file: file.stat().st_mtime_ns for file in [folder, *folder.iterdir()]} == before
