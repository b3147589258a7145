import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from collab_cli.cli.doctor import rebuild_command

ROOT = Path(__file__).parents[2]
WRITER = runpy.run_path(str(ROOT / "docs/write_commands.py"))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "samples/README.md"]


def test_the_command_reference_is_current():
    assert WRITER["PAGE"].read_text(encoding="utf-8") == WRITER["page"](), "run `make docs`"


def test_every_help_has_an_example():
    for context in WRITER["contexts"]():
        assert re.search(r"Examples?:\n.*collab ", context.get_help()), context.command_path


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "collab_cli", "--help"]
    loaded = set(
        re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    )
    assert loaded & {"click", "llama_cpp", "numpy", "pydantic", "scipy", "datasets", "huggingface_hub"} == {
        "click"
    }


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_use_flags_that_exist(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    examples = " ".join(re.findall(r"(?:^|[`$|] ?)collab [^`#\n]*", text, re.MULTILINE))
    flag = re.compile(r"(?<= )--[a-z-]+")
    assert set(flag.findall(examples)) <= set(flag.findall(WRITER["PAGE"].read_text(encoding="utf-8")))


def test_doctor_shows_the_build_and_where_models_go(collab):
    facts = collab("doctor", "--json")
    assert ("CPU" in facts["build"], Path(facts["model_folder"]).name) == (True, "models")


@pytest.mark.parametrize(
    ("installer", "command"), [("pip", "pip install "), ("uv", "uv pip install --python")]
)
def test_a_gpu_build_is_made_by_the_program_that_installed_collab(installer, command, tmp_path, monkeypatch):
    record = tmp_path / "llama_cpp_python-9.9.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: llama_cpp_python\nVersion: 9.9\n")
    (record / "INSTALLER").write_text(f"{installer}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert rebuild_command("CUDA").startswith(command)
    assert "llama-cpp-python==9.9" in rebuild_command("CUDA")
