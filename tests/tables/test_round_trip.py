"""Any text that is written as a table reads back the same."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collab_cli.errors import InputError
from collab_cli.tables.reading import read_rows
from collab_cli.tables.table import Evidence, Hints, Style
from collab_cli.tables.writing import Column, write_table

HINTS = Hints(lambda cells: Evidence.STRONG if "key" in cells else Evidence.NONE)
PARTS = [*" ,;|\t\"'\n=é中\x01", "\r\n", "007", "1.50", "None", "_x000D_", "#N/A", "```"]
CELLS = st.lists(st.sampled_from(PARTS), max_size=5).map("".join)


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
@settings(max_examples=25)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6))
def test_cells_come_back_as_they_were(tmp_path_factory, ending, pairs):
    rows = [{"first": first, "key": "k", "last": last} for first, last in pairs]
    path = tmp_path_factory.mktemp("table") / f"rows.{ending}"
    with path.open("wb") as file:
        write_table(file, path, [Column(name) for name in rows[0]], rows, Style())
    assert [row.cells for row in read_rows(path, HINTS)] == rows


@pytest.mark.parametrize("indent", [None, 1])
def test_json_longer_than_what_is_held_keeps_its_rows_and_places(tmp_path, indent):
    rows = [{"key": "x" * (100_000 if number == 7 else 50), "number": number} for number in range(3000)]
    path, text = tmp_path / "rows.json", json.dumps(rows, indent=indent)
    path.write_text(text)
    assert [row.cells for row in read_rows(path, HINTS)] == rows
    path.write_text(text.replace("2900", "?"))
    with pytest.raises(json.JSONDecodeError) as whole:
        json.loads(path.read_text())
    with pytest.raises(InputError, match=f"line {whole.value.lineno}, column {whole.value.colno}\\)"):
        list(read_rows(path, HINTS))
