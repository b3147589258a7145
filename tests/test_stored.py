import os
import resource
import stat
import subprocess
import sys

import pytest
from pydantic import BaseModel, ConfigDict, Field

from collab_cli import stored
from collab_cli.errors import CollabError, InputError


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = 1
    size: int = Field(ge=1)


@pytest.mark.parametrize(("name", "text"), [("a.json", '{"size":\r\n3}'), ("a.TOML", "size = 3\r\n")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_reads_the_same_with_a_byte_order_mark(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert stored.read(tmp_path / name, Shape).size == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"size": 0}', "size is 0; it should be greater than or equal to 1; mend it"),
        ("a.json", b"{}", '"size" is missing; mend it'),
        ("a.json", b'{"size": 1, "sise": 1}', 'unknown key "sise"'),
        ("a.json", b'{"format": 2}', "has format 2 and this collab reads 1; upgrade collab"),
        ("a.json", b'{"format": "2", "size": 1}', "has format 2"),
        ("a.json", b"[]", "does not hold a JSON object"),
        ("a.json", b'{\n"size": }', "not valid JSON.*line 2"),
        ("a.json", b"[" * 5000, "not valid JSON"),
        ("a.toml", b"size = " + b"[" * 5000, "not valid TOML"),
        ("a.toml", "size = 1".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(10),
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        stored.read(tmp_path / name, Shape, newest=1, remedy="mend it")


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    file = tmp_path / "keep.html"
    file.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(CollabError, match=r"cannot write .*keep\.html: File too large"):
            stored.write_whole(file, bytes(10_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("keep.html", "old")]


def test_a_link_stays_a_link_and_its_file_keeps_its_permissions(tmp_path):
    file, link = tmp_path / ("x" * 255), tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    stored.write_whole(link, b"new")
    assert (link.is_symlink(), file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (True, b"new", 0o600)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "kept").touch(0o444)
    with pytest.raises(CollabError, match="kept: Permission denied"):
        stored.write_whole(tmp_path / "kept", b"new")


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    stored.write_whole(tmp_path / "pipe", b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_dev_stdout_adds_to_the_file_that_the_shell_opened(tmp_path):
    (tmp_path / "log").write_text("old ")
    code = "from collab_cli.stored import *; write_whole(Path('/dev/stdout'), b'new')"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "old new"


def test_a_private_file_is_its_owners_alone_from_the_start(tmp_path):
    file = tmp_path / "a" / "b" / "notes"
    modes = []

    def chunks():
        modes.extend(stat.S_IMODE(each.stat().st_mode) for each in sorted(tmp_path.rglob("*")))
        yield b"new"

    stored.write_chunks(file, chunks(), private=True)
    assert modes == [0o700, 0o700, 0o600]
    file.chmod(0o644)
    stored.write_json(file, Shape(size=1), private=True)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
