"""SmolLM2-360M, which is downloaded and converted on the first run."""

from pathlib import Path

import pytest

from collab_cli import Collab, CollabError
from collab_cli.models import resolve

HUB_FAILURES = ("cannot download", "the hub refused", "the hub could not serve", "other than the hub answers")
"""Only these skip the tests. A fault in converting or loading the model fails them."""


@pytest.fixture(scope="module")
def smollm2():
    """Made before each test gets its own COLLAB_HOME, so the user's copy of the model is used."""
    try:
        file = resolve("smollm2-360m", print)
    except CollabError as error:
        if not any(words in str(error) for words in HUB_FAILURES):
            raise
        pytest.skip(f"smollm2-360m is not available: {error}")
    with Collab(file.path, threads=1) as model:
        yield model


@pytest.mark.parametrize(
    ("question", "method", "answer"),
    [
        ("What is the capital of France?", "origin", "Paris"),
        ("Which planet is closest to the Sun?", "collab", "Mercury"),
        ("Who wrote Romeo and Juliet?", "auto", "William Shakespeare"),
    ],
)
def test_easy_facts(smollm2, question, method, answer):
    given = smollm2.ask(question, method=method, kind="text")
    assert (given.answer, given.confidence > 0.2) == (answer, True)
    assert len(given.wordings) > 1 or method != "collab"


def test_a_vote_on_an_easy_sum(smollm2):
    assert smollm2.ask("What is 2 + 2?", method="sc", samples=7, max_tokens=60).answer == "4"


@pytest.mark.parametrize(
    ("text", "kind"),
    [("git undo last commit", "long"), ("Почему небо голубое?", "long"), ("What is 17 * 23?", "number")],
)
def test_the_model_chooses_the_route(smollm2, text, kind):
    assert smollm2.ask(text, max_tokens=4, effort="low").kind == kind


def test_the_demo_gives_a_name_and_its_sentence(smollm2):
    answer = smollm2.ask("Who is on call this week?", files=Path(__file__).parents[1] / "samples/documents")
    assert (answer.answer, answer.sources[0].line) == ("Odalys Brightwater", 7)
