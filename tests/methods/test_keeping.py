import pytest

from collab_cli.documents import Passage
from collab_cli.methods.reading.keeping import Judged, to_quote


@pytest.mark.parametrize(
    ("figures", "quoted"),
    [
        ([(0.74, 0.7), (0.8, 0.4)], ["0"]),
        ([(0.74, 0.2), (0.78, 0.1)], []),
        ([(0.05, 0.3), (0.7, 0.4)], []),
        ([(0.05, 0.3), (0.95, 0.2)], ["1"]),
        ([(0.2, 1), (0.01, 0.2)], []),
        ([], []),
    ],
    ids=[
        "the words decide",
        "yes to everything",
        "other words, in doubt",
        "other words, sure",
        "the words alone",
        "nothing read",
    ],
)
def test_which_passage_is_quoted(figures, quoted):
    judged = {Passage("p", "", str(place)): Judged(*pair) for place, pair in enumerate(figures)}
    assert [passage.text for passage in to_quote(judged)] == quoted


@pytest.mark.parametrize(("words", "quoted"), [(0.3, []), (0.7, ["0"])])
def test_the_words_judge_for_a_model_that_leans_to_yes(words, quoted):
    judged = {Passage("p", "", "0"): Judged(0.85, words, 0.7), Passage("p", "", "1"): Judged(0.72, 0.2, 0.7)}
    assert [passage.text for passage in to_quote(judged)] == quoted
