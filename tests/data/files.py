"""Made-up question files."""

import json
from pathlib import Path

import pytest

from collab_cli.data.load import DataOptions, load
from collab_cli.errors import InputError

SAMPLES = Path(__file__).parents[2] / "samples"


def write(path, content):
    """Text and bytes as they are; a list of rows in the format that the name ends in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list) and path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
        return path
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, content=None, **options):
    return load(str(path if content is None else write(path, content)), DataOptions(**options))


def refusal(path, content=None, **options):
    with pytest.raises(InputError) as caught:
        read(path, content, **options)
    return str(caught.value)


def golds(questions):
    return [question.answers for question in questions]
