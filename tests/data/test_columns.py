"""Columns, ids, kinds and the labels of choice questions."""

import pytest
from data.files import golds, read, refusal


def quiz(labels, choices=("red", "green", "blue")):
    return [{"question": "Which?", "choices": choices, "answer": label} for label in labels]


def test_usual_names_in_any_case(tmp_path):
    table = "QID,Question Text,Answer 1,Answer 2,Paraphrase 1,Category,Explanation,Level\n"
    [q] = read(tmp_path / "q.csv", table + "7,Who?,Ann,Lee,Which person?,people,She said so.,hard\n")
    assert (q.id, q.question, q.answers, q.paraphrases) == ("7", "Who?", ("Ann", "Lee"), ("Which person?",))
    assert (q.subject, q.rationale, q.columns) == ("people", "She said so.", {"Level": "hard"})


def test_flags_win_over_usual_names(tmp_path):
    table = "question,answer,ask,key,x,y,area\nno,no,Which?,2,red,green,colours\n"
    flags = {"question_column": "ASK", "answer_column": "key", "choices_column": "x,y"}
    [q] = read(tmp_path / "q.csv", table, subject_column="area", **flags)
    assert (q.question, q.choices, q.answers, q.subject) == ("Which?", ("red", "green"), ("B",), "colours")
    assert 'no column "kye"' in refusal(tmp_path / "q.csv", answer_column="kye")


@pytest.mark.parametrize(
    "cell",
    [["Ann", "Lee"], '["Ann", "Lee"]', "['Ann', 'Lee']", "['Ann' 'Lee']", {"text": ["Ann", "Lee", "Ann"]}],
)
def test_several_golds(tmp_path, cell):
    assert golds(read(tmp_path / "q.jsonl", [{"question": "Who?", "answers": cell}])) == [("Ann", "Lee")]


def test_a_cell_is_split_only_on_request(tmp_path):
    assert golds(read(tmp_path / "q.csv", "question,answer\nWho?,Ann | Lee\n")) == [("Ann | Lee",)]
    assert golds(read(tmp_path / "q.csv", separator="|")) == [("Ann", "Lee")]


def test_rows_without_gold_are_kept(tmp_path):
    rows = [{"question": "a?", "answer": 0}, {"question": "b?", "answer": None}, {"question": "c?"}]
    assert golds(read(tmp_path / "q.jsonl", rows)) == [("0",), (), ()]


def test_a_repeated_id_names_both_lines(tmp_path):
    message = refusal(tmp_path / "q.csv", "id,question\n1,a?\n2,b?\n1,c?\n")
    assert 'q.csv line 4: the id "1" is also that of q.csv line 2' in message
    assert [q.id for q in read(tmp_path / "q.csv", id_column="")] == ["1", "2", "3"]


def test_a_missing_id_never_takes_a_given_one(tmp_path):
    assert [q.id for q in read(tmp_path / "q.csv", "id,question\n2,a?\n,b?\n")] == ["2", "row 2"]


@pytest.mark.parametrize(
    ("answers", "kind"),
    [(["12", "-3.5", "1,200", "$4"], "number"), (["1911", "Oslo"], "text"), (["02134", "12"], "text")],
)
def test_kind_is_decided_for_the_whole_file(tmp_path, answers, kind):
    questions = read(tmp_path / "q.jsonl", [{"question": "What?", "answer": answer} for answer in answers])
    assert {question.kind for question in questions} == {kind}


@pytest.mark.parametrize(
    ("stray", "numbers"), [("(4)", 2), ("4-", 2), ("#DIV/0!", 2), ("NaN", 2), ("n/a", 2), ("about 4", 9)]
)
def test_a_stray_cell_does_not_turn_numbers_into_text(tmp_path, stray, numbers):
    path = tmp_path / "q.csv"
    table = f"question,answer\nHow many?,{stray}\n" + "How many?,7\n" * numbers
    assert f'line 2: the answer "{stray}" is not a number' in refusal(path, table)
    assert {question.kind for question in read(path, kind="text")} == {"text"}


def test_a_stated_kind_is_checked(tmp_path):
    path = tmp_path / "q.csv"
    assert read(path, "question,answer,kind\nWhen?,1911,text\n")[0].kind == "text"
    assert "no options" in refusal(path, kind="choice")
    assert 'line 2: the answer "Oslo" is not' in refusal(
        path, "question,answer\nWhere?,Oslo\n", kind="number"
    )


def test_thousands_beside_a_decimal_comma_are_refused(tmp_path):
    assert "line 3" in refusal(tmp_path / "q.csv", "question;answer\na?;3,5\nb?;1,234\n")


@pytest.mark.parametrize(
    "labels",
    [[0, 2], [1, 3], ["1.0", "3.0"], ["a", "C"], ["(A)", "C. blue"], ["Red", "blue"], ["A", "blue"]],
)
def test_labels_become_letters(tmp_path, labels):
    assert golds(read(tmp_path / "q.jsonl", quiz(labels))) == [("A",), ("C",)]


def test_an_unclear_base_asks_for_the_flag(tmp_path):
    path = tmp_path / "q.jsonl"
    assert "pass --label-base 0 or 1" in refusal(path, quiz([1, 2]))
    assert golds(read(path, label_base="0")) == [("B",), ("C",)]
    assert golds(read(path, label_base="1")) == [("A",), ("B",)]
    assert "--label-base 0 or text" in refusal(path, quiz([0], choices=["5", "0"]))


def test_the_row_that_breaks_the_base_is_named(tmp_path):
    assert 'line 3: the answer "3"' in refusal(tmp_path / "q.jsonl", quiz([0, 0, 3]))
    assert 'line 2: the answer "E"' in refusal(tmp_path / "q.jsonl", quiz(["A", "E"]))


def test_minus_one_is_an_answer_where_it_is_an_option(tmp_path):
    assert golds(read(tmp_path / "q.jsonl", quiz([-1, 7], choices=[7, -1]))) == [("B",), ("A",)]


@pytest.mark.parametrize(
    ("choices", "answer"),
    [
        ({"B": "green", "A": "red"}, "B"),
        ({"text": ["red", "green"], "label": ["1", "2"]}, "2"),
        ([{"label": "A", "text": "red"}, {"label": "B", "text": "green"}], "B"),
        ("['red', 'green']", "green"),
    ],
)
def test_shapes_of_options(tmp_path, choices, answer):
    [question] = read(tmp_path / "q.jsonl", quiz([answer], choices))
    assert (question.choices, question.answers) == (("red", "green"), ("B",))


@pytest.mark.parametrize(
    ("choices", "message"),
    [(["a", "", "c"], "option 2 is empty"), ("a|b", "--separator"), (list(range(256)), "the limit is 255")],
)
def test_unusable_options(tmp_path, choices, message):
    assert message in refusal(tmp_path / "q.jsonl", quiz(["A"], choices))
