import json

import pytest
from click.testing import CliRunner
from documents.made import write

from collab_cli.cli.main import main


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(
        write(tmp_path, {"a.md": "# Ferry\nIt is \x1b[31mred.", "b.txt": "The mill.", "c.doc": "x"})
    )


def run(*words, **more):
    return CliRunner().invoke(main, ["documents", *words], **more)


def test_show_prints_a_line_of_json_for_each_passage():
    result = run("show", ".", "-", "--json", input="Piped.")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {
            "path": "a.md",
            "line": 1,
            "page": None,
            "title": "a.md > Ferry",
            "text": "# Ferry\nIt is \x1b[31mred.",
        },
        {"path": "b.txt", "line": 1, "page": None, "title": "b.txt", "text": "The mill."},
        {"path": "stdin", "line": 1, "page": None, "title": "", "text": "Piped."},
    ]
    assert result.stderr.startswith("Skipped c.doc")


def test_a_document_cannot_drive_the_terminal():
    assert run("show", "a.md").stdout == "a.md:1  a.md > Ferry\n    # Ferry\n    It is \\x1b[31mred.\n\n"


@pytest.mark.parametrize("paths", [["-f", "a.md", "-f", "b.txt"], ["-f", "a.md", "b.txt"]])
def test_search_takes_several_paths(paths):
    assert json.loads(run("search", *paths, "Where is the mill?", "--json").stdout)["path"] == "b.txt"


def test_a_search_that_finds_nothing_says_so():
    result = run("search", "-f", "a.md", "albatross")
    assert (result.exit_code, result.stdout) == (0, "") and "No passage" in result.stderr


@pytest.mark.parametrize(
    "words", [["show"], ["show", "gone"], ["search", "mill"], ["search", "-f", ".", " "]]
)
def test_bad_usage(words):
    assert run(*words).exit_code == 2
