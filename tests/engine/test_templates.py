"""Conversations through chat templates, each written to show one habit of the real ones."""

import pytest
from tiny import engine_for

from collab_cli.engine.template import Message, Template

PLAIN = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
SYSTEM = [Message("system", fixed="Be brief."), Message("user", "Why?")]


@pytest.fixture
def vocabulary(random_gguf):
    with engine_for(random_gguf) as engine:
        yield engine.vocabulary


def spelled(vocabulary, tokens):
    return b"".join(map(vocabulary.piece, tokens)).decode()


def rendered(vocabulary, source, messages=SYSTEM, think=False, lead=""):
    return spelled(vocabulary, Template(source, vocabulary).conversation(messages, think, lead).tokens)


def test_a_generation_block_renders_as_its_body(vocabulary):
    source = "A\n  {% generation %}\n{{ messages[-1].content }}\n  {% endgeneration %}\nB"
    assert rendered(vocabulary, source, SYSTEM[1:]) == "A\nWhy?\nB"


def test_the_fixed_prefix_ends_at_the_first_text(vocabulary):
    messages = [*SYSTEM[:1], Message("user", "one", "Q: "), Message("assistant", "two"), Message("user", "3")]
    prompt = Template(PLAIN, vocabulary).conversation(messages, False, "So")
    assert spelled(vocabulary, prompt.prefix) == "[system]Be brief.[user]Q:"
    assert spelled(vocabulary, prompt.tokens[prompt.fixed :]) == " one[assistant]two[user]3[assistant]So"


@pytest.mark.parametrize(
    "source",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + PLAIN,
        PLAIN.replace("in messages", "in messages if m.role != 'system'"),
        PLAIN.replace("m.content", "m.content.replace('brief', '') if m.role == 'system' else m.content"),
    ],
    ids=["refused", "dropped", "rewritten"],
)
def test_a_system_message_that_the_template_will_not_take_opens_the_user_turn(vocabulary, source):
    assert rendered(vocabulary, source) == "[user]Be brief.\n\nWhy?[assistant]"
