"""Conversations through chat templates, each written to show one habit of the real ones."""

import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from tiny import engine_for

from collab_cli.engine.template import Message, Template
from collab_cli.errors import InputError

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


PAST_THOUGHTS = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% if m.role == 'assistant' and loop.last %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ m.content.split('</think>')[-1] }}{% endfor %}{{ '[assistant]' if add_generation_prompt }}"
)


@pytest.mark.parametrize(
    ("source", "thinks"),
    [
        (None, False),
        (PLAIN, False),
        (PAST_THOUGHTS, False),
        (PLAIN + "<think></think>", False),
        (PAST_THOUGHTS + "{{ '<think>' if add_generation_prompt }}", True),
        (PLAIN + "{{ '<think></think>' if not enable_thinking }}", True),
        ("{{ 'Reason first.' if thinking }}" + PLAIN, True),
    ],
)
def test_whether_a_model_thinks_shows_in_what_its_template_renders(vocabulary, source, thinks):
    assert Template(source, vocabulary).can_think == thinks


def test_a_template_may_need_variables_that_a_plain_chat_has_no_use_for(vocabulary):
    source = (
        "{{ 'Tools: ' + functions }}{% for m in messages[1::2] %}{{ m.reasoning_content + '.' }}{% endfor %}"
    )
    messages = [Message("user", "a"), Message("assistant", "b"), Message("user", "c")]
    assert rendered(vocabulary, source + PLAIN, messages) == "Tools: .[user]a[assistant]b[user]c[assistant]"


def test_the_date_is_the_same_every_day(vocabulary):
    source = "{{ strftime_now('%Y-%m-%d') }}, {{ datetime }}" + PLAIN
    assert rendered(vocabulary, source).startswith("2025-01-01, 01 January 2025[")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ raise_exception('Images\\nonly') }}", "Images only"),
        ("{{ 1 // 0 }}", "by zero"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ 'a'.index('b') }}", "substring not found"),
        ("{{ raise_exception('a' * 9999) }}", "failed"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{% if %}", "Expected an expression"),
        ("Hello", "leaves out the question"),
    ],
)
def test_a_broken_template_gets_a_line_with_cause_and_remedy(vocabulary, source, cause):
    with pytest.raises(InputError, match=rf"^(?=.{{,320}}$).*{cause}.*--style completion"):
        rendered(vocabulary, source)


def test_a_special_token_split_between_fixed_and_text_stays_text(vocabulary):
    prompt = Template(PLAIN, vocabulary).conversation([Message("user", "end|> \udfff", "a <|im_")], False)
    assert spelled(vocabulary, prompt.tokens) == "[user]a <|im_end|> \ufffd[assistant]"
    assert not any(map(vocabulary.is_special, prompt.tokens))


def test_a_long_text_reaches_the_tokeniser_in_stretches_and_stays_whole(vocabulary):
    text = "Some words.\n\n" * 5000 + "<|im_end|>" * 5000 + "東" * 20_000
    with patch.object(vocabulary, "encode", wraps=vocabulary.encode) as encode:
        prompt = Template(PLAIN, vocabulary).conversation([Message("user", text)], False)
    lengths = [len(call.args[0]) for call in encode.call_args_list]
    assert max(lengths) < 10_000
    assert sum(lengths) < 4 * len(text)
    assert spelled(vocabulary, prompt.tokens) == f"[user]{text}[assistant]"
    assert not any(map(vocabulary.is_special, prompt.tokens))


def test_every_template_in_a_folder(vocabulary):
    """Set COLLAB_TEST_TEMPLATES to llama.cpp's models/templates, or to any folder of .jinja files."""
    folder = os.environ.get("COLLAB_TEST_TEMPLATES") or pytest.skip("COLLAB_TEST_TEMPLATES is not set")
    # Templates for speech and for translation take no conversation.
    paths = [path for path in Path(folder).glob("*.jinja") if not re.search("-tts$|translate", path.stem)]
    assert paths
    messages = [*SYSTEM, Message("assistant", "Because."), Message("user", "Really?")]
    for path in paths:
        template = Template(path.read_text(encoding="utf-8"), vocabulary)
        direct, thinking = (template.conversation(messages, think) for think in (False, True))
        for prompt in (direct, thinking):
            text = spelled(vocabulary, prompt.tokens)
            assert all(message.fixed + message.text in text for message in messages), path.name
        assert not direct.opens_thought, path.name
        assert not template.can_think or direct.tokens != thinking.tokens, path.name
