import os
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from documents.made import opened, texts, write

from collab_cli.documents import formats, indexing
from collab_cli.paths import cache_dir

ROOT = Path(__file__).parents[2]
COUNT = "import sys; from collab_cli.documents import Corpus; print(len(Corpus.open(sys.argv[1:], sys.exit)))"


def stored():
    return sorted((cache_dir() / "documents").glob("*"))


def start(script, folder):
    return subprocess.Popen(
        [sys.executable, "-c", script, folder], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )


def results(folder):
    with opened(folder) as (library, _):
        found = library.search("ferry mill quay", 300)
        return library.sha256, len(library), [(Path(p.path).name, p.text, p.score) for p in found]


def test_only_changed_files_are_read_again(tmp_path, monkeypatch):
    texts(write(tmp_path, {"a.txt": "One.", "b.txt": "Two.", "c.txt": "Three.", "e.txt": "Five."}))
    read, real = [], formats.read
    monkeypatch.setattr(
        formats, "read", lambda file, name, *more: read.append(name) or real(file, name, *more)
    )
    write(tmp_path, {"b.txt": "Too.", "d.txt": "Four."})
    (tmp_path / "c.txt").unlink()
    assert texts(tmp_path) == texts(tmp_path) == ["One.", "Too.", "Four.", "Five."]
    assert read == ["b.txt", "d.txt"]
    assert len(stored()) == 1


def test_an_edit_that_keeps_size_and_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_CLOCK_STEP_SECONDS", 0)
    texts(write(tmp_path, {"a.txt": "One."}))
    before = (tmp_path / "a.txt").stat()
    write(tmp_path, {"a.txt": "Two."})
    os.utime(tmp_path / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert texts(tmp_path) == ["Two."]


def test_an_edit_within_one_tick_of_a_coarse_clock_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_CLOCK_STEP_SECONDS", 600)
    monkeypatch.setattr(indexing, "_status_stamp", lambda file: "the same;")
    texts(write(tmp_path, {"a.txt": "One."}))
    assert texts(write(tmp_path, {"a.txt": "Two."})) == ["Two."]


def test_results_do_not_depend_on_what_was_indexed_before(tmp_path):
    rng = random.Random(0)
    folder = write(tmp_path / "edited", {"keep.txt": "ferry"})
    for round_ in range(12):
        for name in rng.sample("abcdef", 3):
            if rng.random() < 0.3:
                (folder / f"{name}.txt").unlink(missing_ok=True)
            else:
                write(folder, {f"{name}.txt": " ".join(rng.choices(["ferry", "mill", "quay", "gull"], k=2))})
        assert results(folder) == results(shutil.copytree(folder, tmp_path / f"fresh{round_}"))


def test_an_index_does_not_grow_with_edits(tmp_path):
    write(tmp_path, {"long.txt": "The ferry runs. " * 3000})
    sizes = []
    for edit in range(60):
        texts(write(tmp_path, {"a.txt": " ".join(f"e{edit}w{word}" for word in range(1000))}))
        sizes.append(sum(file.stat().st_size for file in stored()))
    assert sizes[-1] < 1.5 * sizes[20]


def test_the_digest_follows_the_content(tmp_path):
    before = results(write(tmp_path, {"a.txt": "One.\nTwo."}))[0]
    assert results(write(tmp_path, {"a.txt": "One.\r\nTwo.\r\n"}))[0] == before
    assert results(write(tmp_path, {"a.txt": "One.\nToo."}))[0] != before


def test_paths_are_shown_as_they_were_given_this_time(tmp_path, monkeypatch):
    with opened(write(tmp_path / "notes", {"a.txt": "One."})) as (library, _):
        [absolute] = library.passages()
    monkeypatch.chdir(tmp_path)
    with opened("notes") as (library, _):
        assert list(library.passages()) == [replace(absolute, path="notes/a.txt")]
    assert len(stored()) == 1


def test_an_open_library_is_not_changed_by_a_later_update(tmp_path):
    with opened(write(tmp_path, {"a.txt": "Old ferry."})) as (library, _):
        assert texts(write(tmp_path, {"a.txt": "New ferry."})) == ["New ferry."]
        assert library.search("ferry", 1)[0].text == "Old ferry."


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:5000], lambda data: data.replace(b"Tobin", b"Robin")]
)
def test_a_damaged_index_is_rebuilt(tmp_path, damage):
    texts(write(tmp_path, {"a.txt": "Tobin is on call."}))
    [file] = stored()
    file.write_bytes(damage(file.read_bytes()))
    assert texts(tmp_path) == ["Tobin is on call."]
    assert b"Tobin" in stored()[0].read_bytes()


def test_a_kill_while_updating_leaves_nothing_wrong_or_behind(tmp_path):
    texts(write(tmp_path, {"a.txt": "One."}))
    write(tmp_path, {"a.txt": "Two.", "b.txt": "Three."})
    kill = "import os, collab_cli.documents.index as i; i.Index.record = lambda *_: os.kill(os.getpid(), 9)"
    with start(f"{kill}; {COUNT}", tmp_path) as process:
        assert process.wait() == -9
    assert len(stored()) == 2
    assert texts(tmp_path) == ["Two.", "Three."]
    assert len(stored()) == 1


def test_processes_index_the_same_folder_at_once(tmp_path):
    write(tmp_path, {f"{number}.txt": f"Ferry {number}." for number in range(500)})
    processes = [start(COUNT, tmp_path) for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["500\n"] * 3
    assert len(texts(write(tmp_path, {"new.txt": "New."}))) == 501
    assert len(stored()) == 1


def test_a_cache_that_cannot_be_made_gives_a_notice_and_the_same_passages(tmp_path):
    cache_dir().write_text("in the way")
    with opened(write(tmp_path, {"a.txt": "The ferry."})) as (library, [notice]):
        assert library.search("ferry", 1)[0].text == "The ferry."
    assert "cannot be saved" in notice


def test_a_write_that_fails_midway_falls_back_on_memory(tmp_path):
    write(tmp_path, {f"{number}.txt": "The ferry runs. " * 50 for number in range(200)})
    small_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))"
    with start(f"{small_disk}; {COUNT.replace('sys.exit', 'print')}", tmp_path) as process:
        notice, count = process.stdout.read().splitlines()
    assert "cannot be saved" in notice and count == "200"
    assert stored() == []


def test_piped_text_is_searched_with_the_files_and_never_stored(tmp_path):
    with opened("-", piped=b"The password is albatross.") as (library, _):
        assert len(library) == 1 and not cache_dir().exists()
    with opened(write(tmp_path, {"a.txt": "No password."}), "-", piped=b"The password is albatross.") as (
        library,
        _,
    ):
        assert len(library.search("password", 5)) == 2
    [file] = stored()
    assert b"albatross" not in file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("limit", "value", "left"),
    [("MAX_INDEXES", 2, "ac"), ("MAX_BYTES", 1, "c"), ("MAX_IDLE_SECONDS", 3600, "ac")],
)
def test_the_least_recently_used_indexes_are_removed(tmp_path, monkeypatch, limit, value, left):
    write(tmp_path, {name: f"Ferry {name}." for name in "abc"})
    for name in "ab":
        texts(tmp_path / name)
    for file in stored():
        os.utime(file, (0, 0))
    monkeypatch.setattr(indexing, limit, value)
    for name in "ac":
        texts(tmp_path / name)
    content = b"".join(file.read_bytes() for file in stored())
    assert "".join(name for name in "abc" if f"Ferry {name}.".encode() in content) == left


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: write(folder, {"a.txt": "Two."}),
        lambda folder: write(folder, {"new/b.txt": "New."}),
        lambda folder: (folder / "a.txt").unlink(),
        lambda folder: (folder / "a.txt").rename(folder / "b.txt"),
        shutil.rmtree,
    ],
)
def test_a_corpus_says_when_its_files_have_changed(tmp_path, change):
    with opened(write(tmp_path / "notes", {"a.txt": "One.", "bad.pdf": "x"})) as (corpus, _):
        write(tmp_path / "notes", {".hidden": "No matter."})
        assert not corpus.changed()
        change(tmp_path / "notes")
        assert corpus.changed()
