import pytest

from collab_cli.documents import Passage
from collab_cli.methods.reading.phrases import on_the_thing_itself


@pytest.mark.parametrize(
    ("question", "quote", "other", "is_neighbour"),
    [
        ("When are failed jobs deleted?", "Finished jobs are deleted daily.", "Failed jobs stay.", True),
        ("Prix du vélo cargo ?", "Le prix du vélo pliant est bas.", "Le vélo cargo est rouge.", True),
        ("When are failed jobs deleted?", "Failed jobs are deleted daily.", "Failed jobs are red.", False),
        ("When are failed jobs deleted?", "The jobs are deleted daily.", "Failed jobs are red.", False),
        ("When are failed jobs deleted?", "Finished jobs are deleted daily.", "Some have failed.", False),
        ("Which package has type stubs?", "Install types-queue.", "This package has type stubs:", False),
    ],
    ids=["before", "after", "the same", "nothing in its place", "no such phrase", "several sentences"],
)
def test_a_quote_that_replaces_a_word_of_the_question(question, quote, other, is_neighbour):
    passage = Passage("p", "", f"{quote} {other}")
    found = on_the_thing_itself(question, passage.sentences()[:1], [passage])
    assert [one.quote for one in found] == [other] * is_neighbour
