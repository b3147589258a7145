"""Learning from checked rows, and the threshold for a precision, on made-up predictions."""

import numpy as np
import pytest
from scipy import special

from collab_cli.labelling import learning
from collab_cli.labelling.checked import Checked, draw
from collab_cli.labelling.learning import Example, Learned
from collab_cli.labelling.precision import fewest_rows, find_threshold, rows_needed
from collab_cli.labelling.rows import open_rows

NAMES = ("x", "y", "z")


def made_up(count, seed, *, told):
    """The model is right about three times in four. `told` is how much its state says about the answer."""
    random = np.random.default_rng(seed)
    answers = random.integers(3, size=count)
    probabilities = special.softmax(1.5 * np.eye(3)[answers] + random.normal(size=(count, 3)), axis=1)
    states = told * np.eye(16)[answers] + random.normal(size=(count, 16))
    texts = [random.bytes(6).hex() for _ in answers]
    return [Example(*parts) for parts in zip(texts, probabilities, states, answers, strict=True)]


def accuracy(examples, choices=None):
    options = [one.option for one in choices] if choices else [one.probabilities.argmax() for one in examples]
    return np.mean([option == one.answer for option, one in zip(options, examples, strict=True)])


def test_a_telling_state_is_learned_and_held_out_rows_show_by_how_much():
    checked, others = made_up(150, 0, told=3), made_up(1000, 1, told=3)
    learned = Learned(NAMES, checked)
    after = accuracy(others, learned.choose(others))
    assert after > accuracy(others) + 0.15
    assert accuracy(checked, [learned.held_out[one.text] for one in checked]) == pytest.approx(
        after, abs=0.04
    )


@pytest.mark.parametrize("count", [1, 2, 5, 30, 150])
def test_noise_is_not_learned(count):
    checked, others = made_up(count, count, told=0), made_up(500, 0, told=0)
    learned = Learned(NAMES, checked)
    assert accuracy(others, learned.choose(others)) == accuracy(others)
    assert accuracy(checked, [learned.held_out[one.text] for one in checked]) <= accuracy(checked) + 0.03


@pytest.mark.parametrize(
    "picked",
    [lambda one: one.probabilities.argmax() != one.answer, lambda one: one.answer == 0],
    ids=["mistakes", "one label"],
)
def test_picked_rows_do_not_spoil_the_rest(picked):
    checked, others = list(filter(picked, made_up(200, 0, told=0))), made_up(500, 1, told=0)
    unchecked = [one._replace(answer=one.probabilities.argmax()) for one in others[:300]]
    learned = Learned(NAMES, checked, unchecked)
    assert learned.picked
    assert accuracy(others, learned.choose(others)) >= accuracy(others) - 0.01
    assert not Learned(NAMES, made_up(60, 2, told=0), unchecked).picked


def test_rows_beyond_those_that_are_learned_from_are_still_scored(monkeypatch):
    monkeypatch.setattr(learning, "MOST_EXAMPLES", 20)
    assert len(Learned(NAMES, made_up(30, 0, told=3)).held_out) == 30


@pytest.mark.parametrize(("others", "errors"), [(200, 0.3), (20_000, 0.3), (20_000, 0.0)])
def test_the_promise_is_seldom_broken(others, errors):
    """With no `errors` that the confidence shows, every threshold would just miss the precision."""
    random, missed, coverage = np.random.default_rng(0), 0, 0.0
    for _ in range(100):
        confidence = random.random(300 + others)
        right = random.random(300 + others) > (errors * (1 - confidence) if errors else 0.11)
        threshold = find_threshold(confidence[:300], right[:300], 0.9, others)
        if threshold is not None:
            taken = right[300:][confidence[300:] >= threshold]
            missed, coverage = missed + (taken.mean() < 0.9), coverage + taken.size / others / 100
    assert missed <= 5
    assert coverage > 0.05 or not errors


def test_the_fewest_rows_are_just_enough():
    def promised(count):
        return find_threshold(np.linspace(0.5, 1, count), np.ones(count, bool), 0.95, 10**7) is not None

    assert promised(fewest_rows(0.95)) and not promised(fewest_rows(0.95) - 1)
    assert 72 <= rows_needed(np.linspace(0.5, 1, 30), np.ones(30, bool), 0.95, 10**6) <= 80
    assert rows_needed(np.linspace(0.5, 1, 300), np.arange(300) % 2 == 0, 0.95, 10**6) is None


def test_equal_confidences_are_taken_together():
    right = np.arange(300) < 200
    assert find_threshold(np.full(300, 0.9), right, 0.9, 10_000) is None


def test_a_sample_is_known_by_its_rows():
    with open_rows([f"text {number}" for number in range(1000)], (), None, None, ()) as rows:

        def found(chosen, seed=0):
            checked = Checked()
            checked.by_text = {rows.text(row): [(row.cells, {"label": "a"})] for row in chosen}
            return len(checked.sample(rows, seed))

        drawn = draw(rows, 200, 0)
        assert drawn[:100] == draw(rows, 100, 0)
        assert found(drawn[::-1]) == found(drawn[:3] + drawn[5:]) == 200
        assert found(drawn[:150]) == 150
        assert found(drawn[1::2]) == found(drawn, seed=1) == 0


def test_a_label_that_picked_rows_lack_is_not_unlearned():
    checked, others = [one for one in made_up(200, 0, told=3) if one.answer != 2], made_up(500, 1, told=3)
    # These are just like the checked rows, so nothing shows that those were picked.
    unchecked = [one._replace(text=f"{one.text}!") for one in checked]
    choices = Learned(NAMES, checked, unchecked).choose(others)
    assert [choice.option == 2 for choice in choices] == [one.probabilities.argmax() == 2 for one in others]
