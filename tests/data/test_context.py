import json

import pytest
from data.files import read, refusal

ROW = {"question": "Is the mill open?", "answer": "no"}
TITLED = (("Mill", "It closed. It was sold."), ("Ferry", "It runs."))
OBJECTS = [{"title": title, "text": text} for title, text in TITLED]
NATIVE = [["Mill", ["It closed.", " It was sold."]], ["Ferry", ["It runs."]]]
HUB = {"title": ["Mill", "Ferry"], "sentences": [["It closed.", " It was sold."], ["It runs."]]}


@pytest.mark.parametrize("name", ["q.jsonl", "q.csv"])
@pytest.mark.parametrize(
    ("value", "context", "closed_book"),
    [
        (" It closed. ", (("", "It closed."),), False),
        ("[1] It closed.", (("", "[1] It closed."),), False),
        ('{"port": 80}', (("", '{"port": 80}'),), False),
        (["It closed.", "It runs."], (("", "It closed."), ("", "It runs.")), False),
        (OBJECTS, TITLED, False),
        (OBJECTS[0], TITLED[:1], False),
        ({"contexts": ["It closed."], "labels": ["RESULTS"]}, (("", "It closed."),), False),
        (NATIVE, TITLED, True),
        (HUB, TITLED, True),
        ("", (), False),
    ],
)
def test_layouts_of_passages(tmp_path, name, value, context, closed_book):
    cell = (value if isinstance(value, str) else json.dumps(value)).replace('"', '""')
    table = f'question,answer,Context\nIs the mill open?,no,"{cell}"\n'
    [question] = read(tmp_path / name, table if name == "q.csv" else [ROW | {"context": value}])
    assert (question.context, question.closed_book) == (context, closed_book)


def test_the_context_is_shown_as_one_text(tmp_path):
    with_passages, without = read(tmp_path / "q.jsonl", [ROW | {"passage": OBJECTS}, ROW])
    assert with_passages.shown()["context"] == "Mill\nIt closed. It was sold.\n\nFerry\nIt runs."
    assert without.shown()["context"] is None


@pytest.mark.parametrize(
    "cells",
    [
        {"gold_titles": ["Mill", "Ferry"]},
        {"supporting_facts": [["Mill", 0], ["Mill", 1], ["Ferry", 0]]},
        {"supporting_facts": {"title": ["Mill", "Mill", "Ferry"], "sent_id": [0, 1, 0]}},
    ],
)
def test_gold_titles(tmp_path, cells):
    [question] = read(tmp_path / "q.jsonl", [ROW | cells])
    assert question.gold_titles == ("Mill", "Ferry")


def test_the_flag_names_columns_or_turns_them_off(tmp_path):
    rows = [ROW | {"context": "It closed.", "story": "It runs.", "notes": 7}]
    path = tmp_path / "q.jsonl"
    assert read(path, rows, context_column="story")[0].context == (("", "It runs."),)
    assert len(read(path, context_column="story,context")[0].context) == 2
    assert read(path, context_column="")[0].context == ()
    assert "check --context-column" in refusal(path, context_column="tale")
    assert 'line 1: column "notes" holds no passages' in refusal(path, context_column="notes")


def test_a_short_context_is_still_a_column_for_breakdowns(tmp_path):
    [question] = read(tmp_path / "q.jsonl", [ROW | {"context": "exam", "gold_titles": "Mill"}])
    assert question.columns == {"context": "exam", "gold_titles": "Mill"}


@pytest.mark.parametrize(
    ("cells", "passages"),
    [
        ({"context": {"user": 7}}, 0),
        ({"context": [1, 2], "supporting_facts": [[], 3]}, 0),
        ({"context": "word " * 30_000}, 1),
        ({"context": "x" * 200 + "\ud83d"}, 1),
        ({"context": "a", "Context": "b"}, 1),
    ],
)
def test_no_context_stops_a_file_from_loading(tmp_path, cells, passages):
    [question] = read(tmp_path / "q.jsonl", [ROW | cells])
    assert len(question.context) == passages
    assert "\ud83d" not in question.context_text


def test_a_column_used_as_the_question_is_no_context(tmp_path):
    [question] = read(tmp_path / "q.jsonl", [{"passage": "It closed."}], question_column="passage")
    assert question.context == ()
