import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from report.made_up import manifest, record, write_run

from collab_cli.errors import CollabError, InputError
from collab_cli.evaluation.folder import open_run, read_manifest, read_records
from collab_cli.evaluation.records import Record, Source


def ids(path):
    return [each.id for each in read_records(path, Record)]


def finish(path, count=4):
    with open_run(path, manifest()) as run:
        for number in range(count):
            if f"q{number}" not in run.done:
                run.append(record(number))


@contextmanager
def disk_of(size):
    """A file-size limit gives the short write and then the error that a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_cut_anywhere_resumes_to_the_same_bytes(tmp_path):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    whole = file.read_bytes()
    line = whole.index(b"\n")
    for cut in [0, 1, line - 1, line, line + 1, line + 2, len(whole) - 2, len(whole) - 1]:
        file.write_bytes(whole[:cut])
        assert len(ids(tmp_path)) == (cut + 1) // (line + 1)
        finish(tmp_path)
        assert file.read_bytes() == whole


@pytest.mark.parametrize("tail", [b'{"id": "q2", "quest\n', b"\0" * 50, b'{"id": "caf\xc3', b'{"id\n\n'])
def test_a_damaged_last_line_is_dropped(tmp_path, tail):
    finish(tmp_path, 2)
    with (tmp_path / "records.jsonl").open("ab") as file:
        file.write(tail)
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


def test_damage_in_the_middle_is_named_and_nothing_is_cut(tmp_path):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    damaged = file.read_bytes().replace(b'{"id":"q1"', b"oops")
    file.write_bytes(damaged)
    with pytest.raises(InputError, match=r"records\.jsonl line 2: not valid JSON"):
        finish(tmp_path)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("separator", [b"\r", b""])
def test_records_on_one_line_are_not_taken_for_a_torn_line(tmp_path, separator):
    finish(tmp_path)
    file = tmp_path / "records.jsonl"
    joined = file.read_bytes().replace(b"\n", separator)
    file.write_bytes(joined)
    with pytest.raises(InputError, match="line 1: text follows the record"):
        finish(tmp_path)
    assert file.read_bytes() == joined


def test_files_saved_by_a_windows_editor_resume(tmp_path):
    finish(tmp_path, 2)
    for file in (tmp_path / "run.json", tmp_path / "records.jsonl"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize(("size", "kept"), [(100, 0), (1900, 2)])
def test_a_full_disk_loses_and_repeats_nothing(tmp_path, size, kept):
    with disk_of(size), pytest.raises(CollabError, match="run the same command"):
        finish(tmp_path)
    assert len(ids(tmp_path)) == kept
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": [Source(name="big", sha256="b" * 64)]}, r"model was tiny \(a+\), now big \(b+\)"),
        ({"data": Source(name="facts.csv", sha256="e" * 64)}, "data was facts.csv"),
        ({"prompts": {"answer": "q" * 64}}, "prompt answer was"),
        ({"methods": ["origin"]}, 'method list was "collab,origin", now "origin"'),
        ({"shard": (2, 3)}, "shard was 1/1, now 2/3"),
        ({"settings": {"shots": 0, "seed": 0}}, "setting shots was 5, now 0"),
        ({"settings": {"shots": 5, "seed": 0, "limit": 9}}, "setting limit was unset, now 9"),
        ({"experiment": "quality"}, 'experiment was "eval", now "quality"'),
        ({"questions": 5}, "questions was 4, now 5"),
    ],
)
def test_a_change_is_refused_by_name(tmp_path, change, message):
    finish(tmp_path)
    with pytest.raises(InputError, match=message), open_run(tmp_path, manifest(**change)):
        pass


def test_names_versions_device_and_method_order_may_change(tmp_path):
    finish(tmp_path, 1)
    moved = manifest(
        models=[Source(name="renamed", sha256="a" * 64)],
        versions={},
        device="cuda",
        methods=["collab", "origin"],
    )
    with open_run(tmp_path, moved) as run:
        assert run.done == {"q0"}


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not empty"):
        finish(tmp_path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_newer_format_is_refused_whatever_its_fields(tmp_path):
    write_run(tmp_path, [])
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99 .* upgrade"):
        read_manifest(tmp_path)


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path):
    finish(tmp_path, 1)
    script = """if True:
        import pathlib, sys
        from collab_cli.evaluation.folder import open_run, read_manifest
        path = pathlib.Path(sys.argv[1])
        with open_run(path, read_manifest(path)):
            print(flush=True)
            input()
    """
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="in use by another"):
            finish(tmp_path)
        first.send_signal(signal.SIGKILL)
    finish(tmp_path)
    assert ids(tmp_path) == ["q0", "q1", "q2", "q3"]
