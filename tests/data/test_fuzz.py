"""Any file gives sound questions or an InputError. COLLAB_FUZZ multiplies the number of trials."""

import csv
import io
import json
import os
import random

import pytest
from data.files import SAMPLES, read, write

from collab_cli.answers import letter
from collab_cli.data import names
from collab_cli.errors import InputError

TRIALS = 250 * int(os.environ.get("COLLAB_FUZZ", "1"))
KEYS = [
    *("question", "answer", "answers", "Answer", "choices", "id", "subject", "paraphrases", "kind", "type"),
    *("A", "B", "cop", "text", "label", "value", "data", "", "\ud800", "rationale", "aliases"),
    *("stem", "labels", "role", "content", "qas"),
]
LAYOUTS = [
    ["question"],
    ["question", "answer"],
    ["question", "choices", "answer"],
    ["uuid", "manual_paraphrases", "answers"],
    ["uuid", "template", "sub_ent", "is_manual", "obj_aliases"],
    ["question", "correct_answer", "incorrect_answers"],
    ["question", "endings", "label", "answer"],
    ["question", "mc1_targets"],
    ["messages"],
    ["paragraphs", "qas"],
]
SCALARS = [
    *(
        None,
        True,
        0,
        1,
        -1,
        2.5,
        10**30,
        float("nan"),
        float("inf"),
        "",
        " ",
        "A",
        "b)",
        "İ",
        "٣",
        "²",
        "1/0",
    ),
    *("choice", "number", "3,5", "1,234", "#### 4", "['a', 'b']", "['\\N{x}']", '["\\ud800"]', "{", "\ud800"),
]
PIECES = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"[",
    b"]",
    b"{",
    b"}",
    b"\\",
    b"\xef\xbb\xbf",
]


def check(path, content):
    """Whether the file was read."""
    try:
        questions = read(path, content)
    except InputError as error:
        assert path.name in str(error)
        assert len(str(error)) < 800
        return False
    assert len({question.id for question in questions}) == len(questions) > 0
    for question in questions:
        json.dumps([question.shown(), question.paraphrases, question.columns], ensure_ascii=False).encode()
        assert question.question and all(question.answers) and all(question.choices)
        assert (question.kind == "choice") == bool(question.choices)
        if question.choices:
            assert set(question.answers) <= set(map(letter, range(len(question.choices))))
    return True


def any_value(rng, depth=2):
    shape = rng.random() if depth else 0
    if shape < 0.65:
        return rng.choice(SCALARS)
    items = [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if shape < 0.9 else {rng.choice(KEYS): item for item in items}


def test_rows_of_any_shape(tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(2 * TRIALS):
        keys = rng.choice(LAYOUTS) + rng.sample(KEYS, rng.randrange(3))
        rows = [{key: any_value(rng) for key in keys} for _ in range(rng.randint(1, 2))]
        outcomes.add(check(tmp_path / "q.jsonl", rows))
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["choice.csv", "multihop.jsonl", "q.parquet"])
def test_damaged_files(tmp_path, name):
    rows = [{"question": f"Which {n}?", "choices": ["x", "y"], "answer": "A"} for n in range(3)]
    whole = (write(tmp_path / name, rows) if name == "q.parquet" else SAMPLES / name).read_bytes()
    rng, outcomes = random.Random(0), set()
    for _ in range(TRIALS):
        content = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(rng.choice([60, len(content)]))
            content[at : at + rng.choice([0, 1, 1, 1, 30])] = rng.choice([*PIECES, rng.randbytes(1)])
        outcomes.add(check(tmp_path / name, bytes(content)))
    assert outcomes == {True, False}


def test_whatever_a_csv_writer_saves_comes_back(tmp_path):
    rng = random.Random(0)
    words = [*sorted(names.USUAL), *(['"', ",", ";", "\t", "|", "\n", " ", "'", "A", "é", "猫"] * 4)]
    for _ in range(TRIALS):
        width = rng.randint(2, 5)
        cells = ("".join(rng.choices(words, k=rng.randint(1, 4))).strip() or "x" for _ in range(10**3))
        rows = [[next(cells) for _ in range(width)] for _ in range(rng.randint(1, 4))]
        saved = io.StringIO()
        header = ["Question", "Answer", "Note", "Source", "Level"][:width]
        csv.writer(saved, delimiter=rng.choice(",;\t|")).writerows([header, *rows])
        questions = read(tmp_path / "q.csv", saved.getvalue())
        assert [[q.question, *q.answers, *q.columns.values()] for q in questions] == rows, saved.getvalue()
