import pytest

from collab_cli.documents import Passage
from collab_cli.methods.reading.keeping import Judged, to_quote


@pytest.mark.parametrize(
    ("figures", "quoted"),
    [
        ([(0.74, 0.7), (0.8, 0.4)], ["0"]),
        ([(0.74, 0.2), (0.78, 0.1)], []),
        ([(0.05, 0.3), (0.35, 0.2)], ["1"]),
        ([(0.2, 1), (0.01, 0.2)], []),
        ([], []),
    ],
    ids=["the words decide", "yes to everything", "it stands out", "the words alone", "nothing read"],
)
def test_which_passage_is_quoted(figures, quoted):
    judged = {
        Passage("p", "", str(place)): Judged(said, words, said) for place, (said, words) in enumerate(figures)
    }
    assert [passage.text for passage in to_quote(judged)] == quoted


def test_noise_above_a_models_leaning_does_not_stand_out():
    judged = {Passage("p", "", "0"): Judged(0.3, 0.3, 0.72), Passage("p", "", "1"): Judged(0.05, 0.2, 0.62)}
    assert to_quote(judged) == []
