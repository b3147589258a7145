"""A model that thinks in what was taken for its answer, and one that only quotes its marker."""

import pytest
from engine.test_text import reply
from engine.test_thoughts import in_pieces
from tiny import NO_THINKING, TEMPLATE, complete, engine_for

from collab_cli.engine.request import Prompt, Request
from collab_cli.engine.template import Message
from collab_cli.engine.transcript import Transcript

ONLY_THINKS = NO_THINKING + "<think>\n"
LATE = {"\n\n": "Lyon?", "Lyon?": " No.\n", " No.\n": "</think>", "</think>": "\n \n", "\n \n": "Paris"}


def heard_from(model, question="Capital?", retracts=False):
    heard = []
    with engine_for(model) as engine:
        prompt = engine.template.conversation([Message("user", question)], think=False)
        on_retract = (lambda: heard.append(None)) if retracts else None
        [[one]] = complete(engine, Request([prompt], 20, on_text=heard.append, on_retract=on_retract))
    return one, heard


@pytest.mark.parametrize(
    ("template", "always"), [(ONLY_THINKS, True), (TEMPLATE, False), (NO_THINKING, False)]
)
def test_a_template_shows_that_its_model_can_only_think(scripted, template, always):
    with engine_for(scripted({}, template=template)) as engine:
        assert engine.template.always_thinks == always


@pytest.mark.parametrize(
    ("template", "retracts", "expected"),
    [
        (ONLY_THINKS, False, ["Paris"]),
        (ONLY_THINKS, True, ["Lyon?", " No.", None, "Paris"]),
        (TEMPLATE, False, ["Lyon?", " No.", "\n\n", "Paris"]),
    ],
    ids=["held back", "retracted", "unforeseen"],
)
def test_all_before_a_late_marker_was_thought(scripted, template, retracts, expected):
    one, heard = heard_from(scripted(LATE, template=template), retracts=retracts)
    assert (one.thought, one.text, heard) == ("Lyon? No.", "Paris", expected)
    assert [step.token for step in one.steps] == list(one.tokens[3:])


def test_a_model_may_think_on_after_its_thought_was_cut(scripted):
    script = LATE | {"\n": "<think>", "<think>": "hm", "hm": "hm"}
    completion = reply(scripted(script), think=True, thought_tokens=40)
    assert (completion.text, completion.thought[-11:]) == ("Paris", "\n\nLyon? No.")


def test_an_answer_with_nothing_after_the_marker_stays_with_its_score(scripted):
    completion = reply(scripted({"\n\n": {"Paris": 0.6, "Lyon": 0.4}, "Paris": "</think>", "</think>": " "}))
    assert (completion.text, completion.thought) == ("Paris", "")
    assert completion.probability == pytest.approx(0.6, abs=0.01)


def test_a_user_who_asks_about_the_marker_gets_it_quoted(scripted):
    model = scripted({"\n\n": "The tag ", "The tag ": "</think>", "</think>": " ends a thought."})
    one, heard = heard_from(model, "What is </think>?")
    assert one.text == "".join(heard) == "The tag </think> ends a thought."


@pytest.mark.parametrize("size", [1, 3, 99])
@pytest.mark.parametrize(
    ("asked_about", "text", "answer"),
    [
        (False, "a</think>b", "b"),
        (False, "a\n</think>\n\nb\n</think>\n\nc", "c"),
        (False, "a `</think>` b\n</think>\n\nc", "c"),
        (False, "It writes <think>\nhm\n</think>\nfirst", None),
        (False, 'It writes "</think>" last', None),
        (True, "It writes </think> last", None),
        (True, "So:\n```\n</think>\n```", None),
        (True, "They ask about </think>.\n</think>\n\nA tag.", "A tag."),
    ],
)
def test_a_marker_is_late_or_quoted_however_it_is_split(asked_about, text, answer, size):
    transcript = Transcript(Prompt((), opens_reply=True, quotes_markers=asked_about), ())
    for piece in in_pieces(text, size):
        transcript.add(piece)
    transcript.end()
    assert transcript.answer == (answer or text)
