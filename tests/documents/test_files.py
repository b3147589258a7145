import os
import threading
from pathlib import Path

import pytest
from documents.made import opened, texts, write

from collab_cli.documents import files, indexing
from collab_cli.errors import InputError


def names(*paths):
    with opened(*paths) as (library, notices):
        assert notices == []
        return [passage.path for passage in library.passages()]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_folders_skip_hidden_ignored_binary_and_empty_files(tmp_path):
    kept = ["a.txt", "docs/b.md", "docs/keep.log", "docs/top.txt"]
    skipped = [
        ".env",
        ".git/x",
        "~$a.docx",
        "a.log",
        "top.txt",
        "build/a.txt",
        "docs/build/a.txt",
        "docs/own.md",
    ]
    write(tmp_path, dict.fromkeys(kept + skipped, "Text.") | {"logo.png": b"\x89PNG\0", "empty.py": ""})
    write(
        tmp_path,
        {
            ".gitignore": "\ufeff*.log\r\nbuild/\r\n/top.txt\r\n[z-a]\r\n[\r\n\\",
            "docs/.gitignore": "!keep.log\nown.md",
        },
    )
    assert names(".") == kept


def test_a_repository_s_rules_hold_in_its_folders_but_not_for_what_is_named(tmp_path):
    write(tmp_path, dict.fromkeys([".git/x", "docs/a.txt", "docs/a.log", "out/a.txt", ".notes"], "Text."))
    write(tmp_path, {".gitignore": "*.log\nout/\n"})
    assert names("docs") == ["docs/a.txt"]
    assert names("out", "docs/a.log", ".notes") == ["out/a.txt", "docs/a.log", ".notes"]


def test_a_file_reached_twice_is_read_once_and_loops_and_pipes_are_passed_over(tmp_path):
    write(tmp_path, {"d/a.txt": "Text."})
    Path("d/b.txt").symlink_to("a.txt")
    Path("d/loop").symlink_to(".")
    os.mkfifo("d/fifo")
    assert names("d", "./d/") == ["d/a.txt"]
    assert len(names("d", tmp_path / "d/a.txt")) == 1


@pytest.mark.parametrize("target", ["nowhere", "link.txt"])
def test_a_broken_link_is_named(tmp_path, target):
    write(tmp_path, {"a.txt": "Text."})
    Path("link.txt").symlink_to(target)
    with opened(".") as (_, [notice]):
        assert notice.startswith("Skipped link.txt")


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9.txt"): "Text."})
    assert names(".") == names(".") == ["caf?.txt"]


def test_a_named_pipe_is_read():
    os.mkfifo("fifo")
    threading.Thread(target=Path("fifo").write_text, args=["Through a pipe."], daemon=True).start()
    assert texts("fifo") == ["Through a pipe."]


def test_a_binary_or_empty_file_is_named_if_the_user_named_it(tmp_path):
    write(tmp_path, {"a.txt": "Text.", "logo.png": b"\0", "empty.md": " \n"})
    with opened(".", "logo.png", "empty.md") as (_, [empty, binary]):
        assert "empty.md: it holds no text" in empty and "logo.png: a binary file" in binary


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["a.txt", "gone.txt"], "gone.txt: No such file"),
        ([""], "An empty path"),
        (["pictures"], "Nothing to read in pictures"),
        ([], "Nothing to read"),
        (["-"], "piped text"),
    ],
)
def test_refusals(tmp_path, paths, message):
    write(tmp_path, {"a.txt": "Text.", "pictures/logo.png": b"\0"})
    with pytest.raises(InputError, match=message):
        texts(*paths)


@pytest.mark.parametrize(
    ("module", "limit", "fits"), [(files, "MAX_FILES", 3), (indexing, "MAX_TEXT_BYTES", 10)]
)
def test_limits_on_all_files_together(tmp_path, monkeypatch, module, limit, fits):
    write(tmp_path, {"a.txt": "Text.", "b.txt": "Text.", "logo.png": bytes(100)})
    monkeypatch.setattr(module, limit, fits)
    assert len(texts(".")) == 2
    monkeypatch.setattr(module, limit, fits - 1)
    with pytest.raises(InputError, match="over the limit"):
        texts(".")


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("*.log\n!docs", ["a.md", "docs/a.md", "docs/old/a.md"]),
        ("/*\n!docs/ \nold/", ["docs/a.log", "docs/a.md"]),
        ("*\n!*/\n!*.log", ["docs/a.log"]),
        ("docs/**\n!docs/a.md\na.md/", ["a.md", "docs/a.md"]),
    ],
)
def test_bringing_a_folder_back_does_not_bring_back_what_is_ignored_in_it(tmp_path, rules, kept):
    write(tmp_path, dict.fromkeys(["a.md", "docs/a.log", "docs/a.md", "docs/old/a.md"], "Text."))
    write(tmp_path, {".gitignore": rules})
    assert names(".") == kept
