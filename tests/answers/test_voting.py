import random

import pytest

from collab_cli.answers import Tally, vote


def test_confidence_is_the_winners_share_of_valid_answers():
    tally = vote(["18", None, "81", "18.00", None, None], "number")
    assert tally == Tally(winner="18", votes={"18": 2, "81": 1}, valid=3, confidence=2 / 3, tie=False)


def test_no_valid_answer_gives_no_winner():
    assert vote([None, ""], "text") == Tally(winner=None, votes={}, valid=0, confidence=None, tie=False)


def test_a_tie_is_flagged_and_goes_to_the_first_normal_form():
    tally = vote(["Bergen", "The Arctic"], "text")
    assert (tally.winner, tally.tie) == ("The Arctic", True)
    assert not vote(["C", "C", "A", "B"], "choice").tie


def test_the_commonest_spelling_is_shown():
    assert vote(["oslo", "Oslo.", "Oslo."], "text").votes == {"Oslo.": 3}


@pytest.mark.parametrize(
    "pair", [("Tchaikovsky", "Tchaikovski"), ("Mississippi", "Missisippi"), ("Jean-Paul", "Jean Paul")]
)
def test_spellings_are_pooled(pair):
    assert vote([pair[0], *pair], "text").votes == {pair[0]: 3}
    assert len(vote(pair, "text", pool=False).votes) == 2


@pytest.mark.parametrize(
    "pair",
    [
        ("Austria", "Australia"), ("Iran", "Iraq"), ("Slovenia", "Slovakia"), ("Paterson", "Patterson"),
        ("Niger", "Nigeria"), ("Henry VII", "Henry VIII"), ("MDCCCLXXXVII", "MDCCCLXXXVIII"),
        ("Apollo 11", "Apollo 1 1"), ("1000000000", "10000000000"), ("hypertension", "hypotension"),
        ("Alexander", "Alexandra"),
    ],
)  # fmt: skip
def test_look_alikes_are_not_pooled(pair):
    assert len(vote(pair, "text").votes) == 2


@pytest.mark.parametrize("kind", ["text", "number", "choice"])
def test_order_never_matters_and_no_vote_is_lost(kind):
    rng = random.Random(0)
    answers = [None, "Mississippi", "Missisippi", "Misisippi", "mississippi.", "18", "18.0", "A", "a", "B"]
    for _ in range(200):
        predictions = rng.choices(answers, k=rng.randrange(9))
        tally, shuffled = vote(predictions, kind), vote(rng.sample(predictions, len(predictions)), kind)
        assert tally == shuffled
        assert list(tally.votes) == list(shuffled.votes)
        assert tally.valid == len(predictions) - predictions.count(None)


def test_weights_decide_and_ballots_are_still_counted():
    tally = vote(["18", "81", "18.0", None], "number", weights=[0.25, 1.5, 0.25, 9])
    assert (tally.winner, tally.confidence, tally.valid, tally.tie) == ("81", 0.75, 3, False)
    assert [*tally.votes.items()] == [("81", 1), ("18", 2)]
    assert tally.weights == {"81": 1.5, "18": 0.5}


def test_a_weight_counts_as_that_many_copies_of_the_ballot():
    rng = random.Random(0)
    answers = [None, "Mississippi", "Missisippi", "mississippi.", "Oslo", "oslo", "Yes, it is", "yes"]
    for _ in range(200):
        predictions = rng.choices(answers, k=rng.randrange(7))
        weights = [rng.randint(1, 4) for _ in predictions]
        copies = [one for one, weight in zip(predictions, weights, strict=True) for _ in range(weight)]
        weighed, copied = vote(predictions, "text", weights=weights), vote(copies, "text")
        assert [*weighed.weights.items()] == [*copied.votes.items()]
        assert (weighed.confidence, weighed.tie) == (copied.confidence, copied.tie)


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, float("nan")]])
def test_weights_that_make_no_sense_are_refused(weights):
    with pytest.raises(ValueError, match="one weight"):
        vote(["A", "B"], "choice", weights=weights)
