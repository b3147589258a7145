from dataclasses import replace

import pytest
from data.files import write
from hypothesis import given, settings
from hypothesis import strategies as st

from collab_cli.data.options import DataOptions
from collab_cli.data.question import Question
from collab_cli.data.sample import default_examples, select
from collab_cli.errors import InputError


def made_up(count, word="Question"):
    return [
        Question(str(n), f"{word} {n}?", answers=("x",), subject="ab"[2 * n // count]) for n in range(count)
    ]


def ids(questions):
    return {question.id for question in questions}


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(limit=st.integers(1, 40), shots=st.integers(0, 6), seed=st.integers(0, 99))
def test_a_sample_grows_with_its_limit_and_never_holds_an_example(limit, shots, seed):
    questions = made_up(30)
    chosen = select(questions, limit=limit, shots=shots, seed=seed)
    assert len(chosen.questions) == min(limit, 30 - shots)
    assert ids(chosen.questions) <= ids(select(questions, limit=limit + 3, shots=shots, seed=seed).questions)
    assert ids(chosen.questions) == ids(
        select(questions[::-1], limit=limit, shots=shots, seed=seed).questions
    )
    for question in chosen.questions:
        assert len(ids(chosen.shots_for(question)) - ids(chosen.questions)) == shots


def test_a_sample_is_not_the_first_rows_and_follows_the_seed():
    first, second = (select(made_up(200), limit=20, shots=0, seed=seed).questions for seed in (0, 1))
    assert {question.subject for question in first} == {"a", "b"}
    assert ids(first) != ids(second)


def test_a_copy_of_an_example_is_not_scored():
    questions = made_up(4)
    questions += [replace(q, id=f"copy {q.id}", question=q.question.upper()) for q in questions]
    assert len(select(questions, limit=None, shots=1, seed=0).questions) == 6


@pytest.mark.parametrize("word", ["Example", "Question"])
def test_examples_share_the_subject_and_are_never_the_question(word):
    chosen = select(made_up(10), limit=None, shots=3, seed=0, examples=made_up(10, word))
    assert len(chosen.questions) == 10
    for question in chosen.questions:
        shots = chosen.shots_for(question)
        assert [shot.subject for shot in shots] == [question.subject] * 3
        assert question.question not in {shot.question for shot in shots}


def test_too_few_examples():
    with pytest.raises(InputError, match="leaves no question"):
        select(made_up(3), limit=None, shots=3, seed=0)
    with pytest.raises(InputError, match="rationale"):
        select(made_up(9), limit=None, shots=2, seed=0, need_rationale=True)


def test_mmlu_finds_its_dev_rows(tmp_path):
    for subject in ("anatomy", "virology"):
        for split in ("dev", "test"):
            write(tmp_path / split / f"{subject}_{split}.csv", f"{subject} {split}?,w,x,y,z,A\n")

    def found(source):
        return [q.question for q in default_examples(str(tmp_path / source), DataOptions()) or ()]

    assert found(".") == found("test") == ["anatomy dev?", "virology dev?"]
    assert found("test/virology_test.csv") == ["virology dev?"]
    assert found("dev") == found("dev/anatomy_dev.csv") == []
