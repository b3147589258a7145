import hashlib
import sys
from pathlib import Path

import pytest

from collab_cli.methods.plugins import load_plugins

HEAD = "import importlib, sys, numpy\nfrom collab_cli import Method\n"
TAIL = '\nMINE = Method("mine", mine, baselines=(str(globals().get("WORD")),))\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_pack").mkdir()
    Path("my_pack/front.py").write_text("from .deep import WORD\n")
    Path("my_pack/deep.py").write_text("WORD = 'a'\n")
    Path("my_helper.py").write_text("from my_pack import front\nWORD = front.WORD\n")
    Path("my_unused.py").write_text("")
    yield
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


def loaded(code):
    Path("mine.py").write_text(HEAD + code + TAIL)
    [(method, _)] = load_plugins(["mine.py"], ["mine"])
    return method


def test_with_no_local_import_it_is_the_hash_of_the_file():
    method = loaded("def mine(problem): yield")
    assert method.revision == hashlib.sha256(Path("mine.py").read_text().strip().encode()).hexdigest()[:12]


@pytest.mark.parametrize(
    "code",
    [
        "import my_helper\ndef mine(problem): yield",
        "import my_pack.front as front\ndef mine(problem): yield",
        "def mine(problem):\n    from my_helper import WORD\n    yield",
        "def mine(problem): yield importlib.import_module('my_helper')",
        "helper = importlib.import_module('my_' + 'helper')\ndef mine(problem): yield",
    ],
)
def test_it_follows_the_modules_that_are_imported_and_no_others(code):
    first = loaded(code).revision
    Path("my_unused.py").write_text("WORD = 'b'\n")
    assert loaded(code).revision == first
    Path("my_pack/deep.py").write_text("WORD = 'b'\n")
    assert loaded(code).revision != first
    Path("my_pack/deep.py").write_text("WORD = 'a'\n")
    assert loaded(code).revision == first


def test_a_module_is_read_again_only_when_it_is_edited():
    code = "from my_helper import WORD\ndef mine(problem): yield"
    assert loaded(code).baselines == ("a",)
    helper = sys.modules["my_helper"]
    loaded(code)
    assert sys.modules["my_helper"] is helper
    Path("my_pack/deep.py").write_text("WORD = 'b'\n")
    assert loaded(code).baselines == ("b",)


def test_the_plug_ins_file_counts_when_its_function_is_elsewhere():
    Path("my_unused.py").write_text("def mine(problem): yield\n")
    code = "from my_unused import mine"
    assert loaded(code).revision != loaded(f"{code}\nWORD = 1").revision
