"""Made-up rows in layouts that the usual column names would misread, and the notices for those unknown."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from data.files import golds, read, refusal

from collab_cli.cli.main import main

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text())
METALS = ["copper", "iron", "zinc"]
RUSTS = "Which metal rusts?"


def gold_text(question):
    [answer] = question.answers
    return question.choices[ord(answer) - ord("A")]


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(name):
    command = [str(CASES / word) if word == name else word for word in EXPECTED[name]["command"].split()[1:]]
    rows = map(json.loads, CliRunner().invoke(main, command).stdout.splitlines())
    for row, expected in zip(rows, EXPECTED[name]["expect"], strict=True):
        for key, value in expected.items():
            if key == "question_contains":
                assert all(part in f"{row['context']} {row['question']}" for part in value)
            elif key == "choices_in_any_order":
                assert sorted(row["choices"]) == sorted(value)
            elif key == "gold_text":
                assert row["choices"][ord(row["answers"][0]) - ord("A")] == value
            else:
                assert row[key] == value


def chat(*turns):
    return [{"role": role, "content": text} for role, text in turns]


@pytest.mark.parametrize(
    ("row", "question", "answers"),
    [
        (
            {"ID": "c1", "Body": "Al has 3", "Question": "How many?", "Answer": 3.0},
            "Al has 3\n\nHow many?",
            "3.0",
        ),
        (
            {"instruction": "Name one.", "input": "", "output": "tin", "text": "Name one. tin"},
            "Name one.",
            "tin",
        ),
        ({"instruction": "Name one.", "context": "", "response": "tin"}, "Name one.", "tin"),
        ({"prompt": "Name one.", "completion": " tin"}, "Name one.", "tin"),
        ({"metadata": "{'topic': 'Art'}", "problem": "Who?", "answer": "Ann"}, "Who?", "Ann"),
        ({"problem": "How many?", "answer": "150 (acceptable range: 148 to 152)"}, "How many?", "150"),
        ({"Question": "Who?", "Answer": {"Value": "Ann", "Aliases": ["Lee"]}}, "Who?", "Ann Lee"),
        ({"question": "Who?", "answer": {"value": "<unk>", "aliases": []}}, "Who?", ""),
        ({"question": "Who?", "answer": "<unk>"}, "Who?", ""),
        ({"question": "Who?", "answer": "", "label": "hard"}, "Who?", ""),
        ({"problem": "x?", "solution": r"Not $\boxed{1}$ but $\boxed{\{a^{2}\}}$."}, "x?", r"\{a^{2}\}"),
        ({"problem": "x?", "solution": r"It is $\boxed 9$."}, "x?", "9"),
        ({"problem": "x?", "solution": r"$$\boxed{\sqrt2}$$"}, "x?", r"\sqrt2"),
        ({"prompt": chat(("user", "Who?")), "completion": chat(("assistant", "Ann"))}, "Who?", "Ann"),
        ({"prompt": "Who?", "messages": chat(("user", "Who?"), ("assistant", "Ann"))}, "Who?", "Ann"),
        ({"prompt": chat(("user", "Who?")), "reward_model": {"ground_truth": "Ann"}}, "Who?", "Ann"),
        ({"question": "Is (A) or (B) true?", "answer": "no"}, "Is (A) or (B) true?", "no"),
        ({"problem": "x?", "answer": r"\boxed{9}"}, "x?", r"\boxed{9}"),
        (
            {"input": chat(("system", "Be brief."), ("user", "Who?")), "ideal": "Ann"},
            "Be brief.\n\nWho?",
            "Ann",
        ),
        (
            {"messages": chat(("user", [{"text": "Who?"}]), ("assistant", "No")), "answer": "Ann"},
            "Who?",
            "Ann",
        ),
        (
            {"conversations": [{"from": "human", "value": "Who?"}, {"from": "gpt", "value": "Ann"}]},
            "Who?",
            "Ann",
        ),
        (
            {
                "messages": chat(
                    ("user", "Who?"), ("assistant", "Ann"), ("user", "Where?"), ("assistant", "Oslo")
                )
            },
            "User: Who?\n\nAssistant: Ann\n\nUser: Where?",
            "Oslo",
        ),
        ({"question": "Order them:\n(A) b\n(B) a", "answer": "BA"}, "Order them:\n(A) b\n(B) a", "BA"),
        (
            {"input": "Who?\nOptions:\n(A) Ann\n(B) Bo", "target": "(C)"},
            "Who?\nOptions:\n(A) Ann\n(B) Bo",
            "(C)",
        ),
    ],
)
def test_open_questions(tmp_path, caplog, row, question, answers):
    [found] = read(tmp_path / "q.jsonl", [row])
    assert (found.question, found.answers, found.choices) == (question, tuple(answers.split()), ())
    assert not caplog.text


@pytest.mark.parametrize(
    "row",
    [
        {
            "Question": RUSTS,
            "Best Answer": "iron",
            "Correct Answers": "iron; Fe",
            "Incorrect Answers": "zinc; copper",
        },
        {"question": RUSTS, "best_answer": "iron", "incorrect_answers": ["zinc", "copper", "zinc", ""]},
        {"question": RUSTS, "mc1_targets": {"iron": 1, "zinc": 0, "copper": 0}},
        {"question": RUSTS, "mc1_targets": {"choices": METALS, "labels": [0, 1, 0]}},
        {"input": RUSTS, "target_scores": {"iron": 1.0, "zinc": 0.0, "copper": 0.0}},
        {"question": RUSTS, "distractor1": "zinc", "distractor2": "copper", "correct_answer": "iron"},
        {"input": f"{RUSTS}\nA. copper\nB. iron\n\nC. zinc\nAnswer:", "target": "B"},
        {"question_stem": RUSTS, "choices": {"text": METALS, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {"question": f"{RUSTS} (A) copper (B) iron (C) zinc", "AnswerKey": "B"},
        {"question": f"{RUSTS} Answer Choices: (A) copper (B) iron (C) zinc", "answer": "B"},
        {"ctx": RUSTS, "endings": METALS, "label": "1"},
        {"question": RUSTS, "candidates": METALS, "answer": "iron"},
        {"question": RUSTS, "metals": METALS, "answer": "B"},
    ],
)
def test_choice_questions(tmp_path, row):
    [found] = read(tmp_path / "q.jsonl", [row])
    assert (found.question, sorted(found.choices), gold_text(found)) == (RUSTS, METALS, "iron")


def test_right_and_wrong_columns_are_shuffled_by_their_text_alone(tmp_path):
    rows = [
        {"question": f"Which {n}?", "correct answer": "B", "wrong 1": "A", "wrong 2": "C"} for n in range(30)
    ]
    questions = read(tmp_path / "q.jsonl", rows)
    assert set(map(gold_text, questions)) == {"B"}
    assert set(golds(questions)) == {("A",), ("B",), ("C",)}
    assert golds(read(tmp_path / "back.jsonl", rows[::-1])) == golds(questions)[::-1]
    for flag in ({"choices_column": ""}, {"kind": "text"}):
        assert {(q.kind, q.answers) for q in read(tmp_path / "q.jsonl", **flag)} == {("text", ("B",))}


def test_squad(tmp_path):
    qas = [
        {"id": "a", "question": "When?", "answers": [{"text": "1911", "answer_start": 3}] * 2},
        {"id": "b", "question": "Why?", "answers": [], "is_impossible": True},
    ]
    article = {"title": "Mill", "paragraphs": [{"context": "In 1911.", "qas": qas}]}
    questions = read(tmp_path / "dev.json", json.dumps({"version": "v2.0", "data": [article]}))
    assert [(q.id, q.kind, q.answers, q.context_text) for q in questions] == [
        ("a", "text", ("1911",), "In 1911."),
        ("b", "text", (), "In 1911."),
    ]


def test_triviaqa_repeats_its_ids(tmp_path, caplog):
    row = {"question_id": "t1", "question_source": "quiz", "question": "Who?", "answer": {"value": "Ann"}}
    questions = read(tmp_path / "q.jsonl", [row, row, row | {"question": "Who, then?"}])
    assert [q.id for q in questions] == ["t1", "t1 (2)"]
    assert "id and all: 1." in caplog.text


def test_mathematics_has_a_kind_for_each_row(tmp_path):
    kinds = {"7": "number", "1,000": "number", "-2,1": "text", r"2\pi": "text", "even": "text"}
    questions = read(tmp_path / "q.jsonl", [{"problem": "x?", "answer": answer} for answer in kinds])
    assert {q.answers[0]: q.kind for q in questions} == kinds
    facts = [{"question": "What?", "answer": answer} for answer in ("1911", "x^2", "Oslo", "Lima")]
    assert {q.kind for q in read(tmp_path / "facts.jsonl", facts)} == {"text"}
    assert golds(read(CASES / "zero-padded-answers.jsonl", kind="text"))[0] == ("042",)


@pytest.mark.parametrize(
    ("row", "flag", "value"),
    [
        ({"story": "Al left", "question": "Who?"}, "question_column", "story,question"),
        ({"x": "Al left the mill on Monday.", "question": "Who?"}, "question_column", "x,question"),
        ({"question": "Who?", "answer": "Ann | Lee"}, "separator", "|"),
        ({"question": RUSTS, "metals": METALS, "answer": "iron"}, "choices_column", "metals"),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(tmp_path, caplog, row, flag, value):
    plain = read(tmp_path / "q.jsonl", [row, row])
    [message] = caplog.messages
    assert f'--{flag.replace("_", "-")} "{value}"' in message
    assert read(tmp_path / "q.jsonl", **{flag: value}) != plain
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(
    ("last", "notice"), [("Total,3", "looks like a total"), ("c?,about 3", "so all are read as text")]
)
def test_a_stray_row_among_numbers_gets_a_notice(tmp_path, caplog, last, notice):
    read(tmp_path / "q.csv", f"question,answer\na?,1\nb?,2\n{last}\n")
    [message] = caplog.messages
    assert "line 4" in message and notice in message


def test_bars_of_an_absolute_value_are_no_aliases(tmp_path, caplog):
    read(tmp_path / "q.jsonl", [{"question": "f?", "answer": answer} for answer in ("|x|", "2|x| + 1")])
    assert not caplog.text


def test_one_label_set_for_the_file(tmp_path):
    path, labels = tmp_path / "tickets.csv", ("billing", "bug")
    questions = read(path, "ticket,category\nIt crashed,Bug\nRefund me,billing\nHello,\n", choices=labels)
    assert [(q.choices, q.answers) for q in questions] == [(labels, ("B",)), (labels, ("A",)), (labels, ())]
    assert 'line 2: the answer "Bug" is none of "billing", "other"' in refusal(
        path, choices=("billing", "other")
    )
    assert "2 to 255 different labels" in refusal(path, choices=("bug", "bug"))
    assert "drop --kind" in refusal(path, choices=labels, kind="text")
    assert "drop --choice" in refusal(CASES / "nested-stem.jsonl", choices=labels)


def test_labels_of_a_set_may_be_numbers_or_be_counted(tmp_path):
    path = tmp_path / "q.csv"
    assert golds(read(path, "text,label\na,1\nb,0\n", choices=("1", "0"))) == [("A",), ("B",)]
    assert golds(read(path, choices=("bad", "good"))) == [("B",), ("A",)]


@pytest.mark.parametrize(("prefix", "said"), [("Pick the odd one out.", True), ("", False)])
def test_an_instruction_outside_the_rows_is_pointed_out(tmp_path, caplog, prefix, said):
    file = tmp_path / "task.json"
    file.write_text(json.dumps({"task_prefix": prefix, "examples": [{"input": RUSTS, "target": "iron"}]}))
    result = CliRunner().invoke(main, ["data", "show", str(file)])
    assert ('"task_prefix" is in no row' in result.stderr + caplog.text) == said


@pytest.mark.parametrize("gold", ["B", "iron", "B)iron"])
def test_options_lose_their_own_letters(tmp_path, gold):
    row = {"question": "Which rusts?", "options": ["A)copper", "B)iron"], "answer": gold}
    [question] = read(tmp_path / "metals.jsonl", [row])
    assert (question.choices, question.answers) == (("copper", "iron"), ("B",))
