import pytest

from collab_cli.answers import Score, normalise, score


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The Beatles.", "beatles"), ("U.S.", "US"), ("“Oslo”", "Oslo"), ("O’Neil", "O'Neil"),
        ("O´Neil", "O'Neil"), ("1914–1918", "1914-1918"), ("1914 — 1918", "1914-1918"),
        ("Bose—Einstein", "Bose-Einstein"), ("Zürich", "Zurich"), ("Zu\u0308rich", "Zürich"),
        ("Straße", "STRASSE"), ("Ελλάδα", "ΕΛΛΑΔΑ"), ("東京。", "東京"), ("ＮＨＫ", "NHK"),
        ("New\u00a0York", "new york"), ("1,000", "1000"), ("3,5", "3.5"), ("The", "the."), ("!!!", "!!!"),
    ],
)  # fmt: skip
def test_spellings_of_one_text_match(one, other):
    assert score(one, [other], "text") == Score(correct=True, f1=1.0, contains=True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("A", "The"), ("Vitamin A", "Vitamin"), ("!!!", "???"), ("3.5", "35"), ("-8", "8"), ("1/2", "12"),
        ("C++", "C"), ("C#", "C"), ("はし", "ばし"), ("мой", "мои"),
    ],
)  # fmt: skip
def test_different_texts_stay_apart(one, other):
    assert not score(one, [other], "text").correct


@pytest.mark.parametrize("gold", ["1000", "$1,000.00", "1e3", "2000/2", "1 000"])
def test_numbers_compare_by_value(gold):
    assert normalise(gold, "number") == "1000"
    assert score("1000", [gold], "number").correct
    assert score("1000.01", [gold], "number") == Score(correct=False, f1=0.0, contains=False)


def test_the_letter_a_is_no_article():
    assert score("a", ["A"], "choice").correct
    assert not score("A", ["B"], "choice").correct


@pytest.mark.parametrize("prediction", [None, "", " "])
def test_no_prediction_matches_nothing(prediction):
    assert score(prediction, ["", "The"], "text") == Score(correct=False, f1=0.0, contains=False)


def test_f1_is_the_best_over_the_aliases():
    assert score("Barack Obama", ["Biden", "Barack Hussein Obama"], "text").f1 == pytest.approx(0.8)
    assert score("東京都", ["東京"], "text").f1 == pytest.approx(0.8)


def test_yes_and_no_get_no_partial_f1():
    assert score("no it is not", ["no"], "text").f1 == 0
    assert score("yes", ["yes minister"], "text").f1 == 0


def test_containment_needs_whole_tokens_in_order():
    assert score("It is New York City", ["New York"], "text").contains
    assert not score("unknown", ["no"], "text").contains
    assert not score("York New", ["New York"], "text").contains
    assert not score("York", ["New York"], "text").contains
