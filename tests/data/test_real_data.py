"""Opt-in: COLLAB_TEST_DATA names a folder of the published benchmarks, under the names used below.

Each is checked against a plain reading of its own file, so a slice serves as well as the whole.
"""

import csv
import json
import os
import time
from pathlib import Path

import pytest
from data.files import golds, read, write

from collab_cli.data.options import DataOptions
from collab_cli.data.sample import default_examples, select
from collab_cli.data.split import mmlu_half, split_subjects, subset


def published(name):
    folder = os.environ.get("COLLAB_TEST_DATA")
    if not folder:
        pytest.skip("set COLLAB_TEST_DATA to a folder of benchmarks")
    return Path(folder) / name


def lines(name):
    return [json.loads(line) for line in published(name).read_bytes().splitlines()]


def distinct(texts):
    return tuple(dict.fromkeys(text.strip() for text in texts if text.strip()))


@pytest.fixture(scope="module")
def mmlu():
    return read(published("mmlu"))


def test_mmlu_cell_for_cell(mmlu):
    rows = []
    for path in sorted(published("mmlu/test").glob("*.csv")):
        with path.open(encoding="utf-8") as file:
            rows += [[path.stem.removesuffix("_test"), *map(str.strip, row)] for row in csv.reader(file)]
    assert [[q.subject, q.question, *q.choices, *q.answers] for q in mmlu] == rows
    assert len(rows) == 14_042


def test_mmlu_split(mmlu):
    split = split_subjects(mmlu)
    assert (len(split.reasoning), len(split.knowledge), len(subset(mmlu, "reasoning"))) == (18, 39, 3201)
    assert {mmlu_half(subject) for subject in split.reasoning} == {"reasoning"}
    assert {mmlu_half(subject) for subject in split.knowledge} == {"knowledge"}


def test_mmlu_examples_are_the_subjects_dev_rows(mmlu):
    dev = default_examples(str(published("mmlu")), DataOptions())
    chosen = select(mmlu, limit=200, shots=5, seed=0, examples=dev)
    assert len({question.subject for question in chosen.questions}) > 40
    for question in chosen.questions:
        assert list(chosen.shots_for(question)) == [q for q in dev if q.subject == question.subject]


def test_ten_times_mmlu_loads_in_seconds(tmp_path):
    files = sorted(published("mmlu/test").glob("*.csv"))
    path = write(tmp_path / "big.csv", b"\n".join(file.read_bytes() for file in files * 10))
    start = time.process_time()
    assert len(read(path)) == 140_420
    assert time.process_time() - start < 30


def test_gsm8k():
    questions = read(published("gsm8k"))
    finals = [row["answer"].split("#### ")[1].replace(",", "") for row in lines("gsm8k/test.jsonl")]
    assert golds(questions) == [(final,) for final in finals]
    assert all(q.kind == "number" and q.rationale and "<<" not in q.rationale for q in questions)


def test_medmcqa():
    expected = [
        (
            row["id"],
            row["subject_name"],
            ("ABCD"[row["cop"] - 1],),
            tuple(row[f"op{x}"].strip() for x in "abcd"),
        )
        for row in lines("medmcqa/dev.json")
    ]
    assert [(q.id, q.subject, q.answers, q.choices) for q in read(published("medmcqa"))] == expected


def test_hotpotqa():
    questions = read(published("hotpotqa"))
    assert golds(questions) == [(row["answer"].strip(),) for row in lines("hotpotqa/dev.jsonl")]
    assert {question.kind for question in questions} == {"text"}
    native = published("hotpotqa/train_native.json")
    assert [q.id for q in read(native)] == [row["_id"] for row in json.loads(native.read_bytes())]


def test_popqa():
    assert golds(read(published("popqa"))) == [distinct(row["answer"]) for row in lines("popqa/test.jsonl")]


def test_myriadlama():
    facts = read(published("myriadlama/facts.jsonl"))
    joined = {question.id: question for question in read(published("myriadlama"))}
    for question, row in zip(facts, lines("myriadlama/facts.jsonl"), strict=True):
        assert question.answers == distinct(row["answers"])
        assert question.question in distinct(row["manual_paraphrases"])
        assert joined[question.id].answers == question.answers
        assert len(joined[question.id].paraphrases) > len(question.paraphrases)
