import pytest

from collab_cli.answers import extract, letter, letter_index, score, vote
from collab_cli.answers.kinds import unlettered

AWKWARD = [
    "spam",
    "not spam",
    "Not sure",
    "__init__",
    "a or b",
    "Question: why?",
    "Answer: no",
    "<think>",
    "?",
]
LABELS = [f"topic_{number}" for number in range(245)] + ["card_arrival", *AWKWARD]


def test_letter_index_is_the_inverse_of_letter():
    assert [letter_index(letter(index)) for index in range(800)] == list(range(800))
    assert {letter_index(text) for text in ("", "a", "A1", "É", "A B")} == {None}


@pytest.mark.parametrize("frame", ["{}", " {}\n", "The answer is {}.", "Answer: {}"])
def test_each_option_is_read_from_its_letters_or_its_text(frame):
    for index, label in enumerate(LABELS):
        assert extract(frame.format(letter(index)), "choice", LABELS) == letter(index)
        if "nswer" not in frame or label not in ("Answer: no", "<think>"):
            assert extract(frame.format(label), "choice", LABELS) == letter(index), label


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("(ab)", "AB"),
        ("**AB**. topic_27", "AB"),
        ("It is not AB but AC.", "AC"),
        ("So it is about Card arrival.", "IL"),
        ("It is topic_12, I think.", "M"),
        ("The answer is AB or AC.", None),
        ("The answer is ZZ.", None),
    ],
)
def test_double_letters_in_prose(output, answer):
    assert extract(output, "choice", LABELS) == answer


def test_double_letters_name_nothing_among_few_options():
    assert extract("AB", "choice", ["x", "y"]) is None
    assert extract("The answer is AB.", "choice", ["O", "x", "AB"]) == "C"


def test_letters_that_are_words_vote_and_score():
    for own in map(letter, range(255)):
        assert vote([own, own.lower()], "choice").votes == {own: 2}
        assert score(own, ["AN"], "choice").correct == (own == "AN")


def test_many_options_may_carry_their_own_letters():
    assert unlettered([f"{letter(index)}) {label}" for index, label in enumerate(LABELS)]) == tuple(LABELS)
