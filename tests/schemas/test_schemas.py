import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from collab_cli.errors import InputError
from collab_cli.methods.fields.quotes import quote
from collab_cli.schemas.cells import read_cell
from collab_cli.schemas.schema import read_schema
from collab_cli.schemas.values import UnfitError, at, normal_form, parts, places

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


def test_every_field_of_the_short_form_may_be_empty():
    schema = read_schema("company, total float: the sum paid, urgent bool, size s|m, tags a|b[], names[]")
    assert schema.json["properties"] == {
        "company": {"type": ["string", "null"]},
        "total": {"type": ["number", "null"], "description": "the sum paid"},
        "urgent": {"type": ["boolean", "null"]},
        "size": {"enum": ["s", "m", None]},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": True},
        "names": {"type": "array", "items": {"type": "string"}},
    }


@pytest.mark.parametrize("content", ["a int: x, y\nb\n", "\ufeffa int: x, y,\r\n\r\n  b \r\n"])
def test_a_field_on_its_own_line_may_have_commas_however_the_file_is_saved(tmp_path, content):
    (tmp_path / "s.txt").write_bytes(content.encode())
    assert read_schema(tmp_path / "s.txt").shape.listing() == "- a (whole number): x, y\n- b (text)"


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {}


def doubling(depth):
    """A small schema that unfolds into 2 ** depth fields."""
    parts = {
        f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "ab"}} for n in range(depth)
    }
    return {"$ref": "#/$defs/d0", "$defs": parts | {f"d{depth}": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("invoice number", '"number" is not a type'),
        ("total float: the sum, with tax", '"tax" is not a type'),
        ("```json\n{}\n```", "must be one field"),
        ("a, a", "given twice"),
        (" , ", "is empty"),
        ('{"type": ', "not valid JSON"),
        ("[1]", "must be a JSON Schema object"),
        ('{"company": "string", "total": "number"}', "says nothing of the answer"),
        ({"properties": {"a": {"type": "text"}}}, "wrong at #/properties/a/type: .*'string'"),
        ({"properties": {"a": {"items": {"not": {}}}, "b": {}}}, "not supported at #/properties/a/items"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "another document at #/properties/a"),
        ({"properties": {"a": {"$ref": "#/$defs/gone"}}}, "not supported at #/properties/a"),
        ({"type": "integer", "minimum": 3, "maximum": 1}, "greater than maximum"),
        ({"description": "x" * 50_000}, "limit of 50,000 characters"),
        (nested(50), "limit of 40 levels"),
        (doubling(30), "limit of 300 fields"),
    ],
)
def test_a_bad_schema_is_refused_with_its_place(given, message):
    with pytest.raises(InputError, match=message):
        read_schema(given, as_fields=True)


class Line(BaseModel):
    name: str
    count: int = 1


class Order(BaseModel):
    state: Literal["open", "paid"] | None
    lines: list[Line]
    parent: "Order | None" = None


def test_a_type_may_follow_a_colon():
    assert read_schema("a: str, b: float").json == read_schema("a, b float").json


def test_a_class_is_listed_through_its_references():
    shape = read_schema(Order).shape
    assert shape.listing().startswith(
        '- state (one of "open", "paid")\n- lines (list, each object)\n  - name (text)'
    )
    assert shape.fields["state"].choices == ("open", "paid", None)


def test_an_optional_key_that_is_null_is_left_out_and_a_required_one_is_a_fault():
    schema = read_schema(Order)
    value = {"state": None, "lines": [{"name": "a", "count": None}]}
    assert schema.validated(value) == {"state": None, "lines": [{"name": "a"}]}
    with pytest.raises(UnfitError, match="name"):
        schema.validated({"state": None, "lines": [{"name": None}]})


def test_repeats_leave_a_list_that_may_have_none():
    assert read_schema("tags a|b[]").parse('{"tags": ["b", "a", "b"]}') == {"tags": ["b", "a"]}


@pytest.mark.parametrize("text", ['{"a": 1', '{"a": 1e999}'])
def test_what_is_not_whole_json_is_a_fault(text):
    with pytest.raises(UnfitError):
        read_schema("a float").parse(text)


@given(VALUES)
def test_each_part_spans_its_own_json(value):
    text = json.dumps(value, ensure_ascii=False).encode()
    found = {part.place: json.loads(text[part.start : part.end]) for part in parts(text)}
    assert found == {place: at(value, place) for place in places(value)}


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        ("float", "4,80", 4.8),
        ("float", "RM4.80", 4.8),
        ("float", "$1,234.50", 1234.5),
        ("int", "nine", 9),
        ("int", " ", None),
        ("bool", "FALSE", False),
        ("low|high", "High", "high"),
        ("str", "007", "007"),
        ("str", "'=1+1", "=1+1"),
        ("a|b[]", "a; B", ["a", "b"]),
        ("str[]", '["x, y"]', ["x, y"]),
        ("str[]", "", []),
    ],
)
def test_a_typed_cell_is_read_by_its_field(kind, typed, value):
    assert read_cell(read_schema(f"x {kind}").shape.fields["x"], typed) == value


@pytest.mark.parametrize(
    ("kind", "typed"), [("float", "3 or 4"), ("int", "many"), ("bool", "?"), ("a|b", "c")]
)
def test_a_cell_that_the_field_cannot_have_is_refused(kind, typed):
    with pytest.raises(ValueError, match=r"."):
        read_cell(read_schema(f"x {kind}").shape.fields["x"], typed)


def test_values_differ_by_more_than_case_and_spacing():
    assert normal_form("Acme  Ltd.") == normal_form("ACME LTD")
    assert len({normal_form(one) for one in (None, 0, False, "007", "7", "1.5", "15")}) == 7


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        (4.8, "CASH:\n4.80\nTOTAL:\n4.80", "TOTAL:\n4.80"),
        (1234.5, "Summe 1.234,50 EUR", "Summe 1.234,50 EUR"),
        (1234.5, "Somme 1 234,50", "Somme 1 234,50"),
        (5, "15 or 5.5", None),
        ("Ann", "Anna", None),
        ("acme ltd", "x\nACME\nLTD\ny", "ACME\nLTD"),
        ("2018-03-04", "Date: 4/3/2018", "Date: 4/3/2018"),
        ("大阪", "私は大阪に住む", "私は大阪に住む"),
        (True, "true", None),
    ],
)
def test_a_quote_is_the_line_that_holds_the_value(value, text, found):
    assert quote(value, text, "total") == found


def test_an_item_is_quoted_from_its_own_line():
    text = "Invoice of 2 March\n2 x Lamp at 15.00\n15 x Bulb"
    assert quote(2, text, "qty", ["Lamp", 15.0]) == "2 x Lamp at 15.00"
    assert quote(15, text, "qty", ["Bulb", None]) == "15 x Bulb"


@given(st.text("ab \n", max_size=300), st.text("ab \n", max_size=300))
def test_a_quote_is_verbatim_and_short(before, after):
    text = f"{before} Xyz {after}"
    found = quote("xyz", text, "name")
    assert "Xyz" in found and found in text and len(found) < 170
