"""Tools, past thoughts and a reply that is to be continued, through templates with the real ones' habits."""

import os
from pathlib import Path

import pytest
from engine.test_templates import PAST_THOUGHTS, PLAIN, spelled
from tiny import END, TEMPLATE, complete, engine_for

from collab_cli.engine.request import Request
from collab_cli.engine.template import Message, Template, ToolCall
from collab_cli.errors import InputError

WITH_CALLS = (
    "{% for tool in tools %}{{ tool.function | tojson }}{% endfor %}{% for m in messages %}[{{ m.role }}]"
    "{% if m.role == 'tool' %}{{ m.name }}#{{ m.tool_call_id }}={% endif %}{{ m.content }}"
    '{% for c in m.tool_calls %}<tool_call>\n{"name": "{{ c.function.name }}", "arguments": ARGUMENTS}\n'
    "</tool_call>{% endfor %}{% endfor %}[assistant]"
)
TEMPLATES = {
    "object": WITH_CALLS.replace("ARGUMENTS", "{{ c.function.arguments | tojson }}"),
    "text": WITH_CALLS.replace("ARGUMENTS", "{{ '' + c.function.arguments }}"),
    "content": "{{ tools }} Use <tool_call>." + PLAIN,
}
OTHERS = {
    "no tools": PLAIN,
    "no calls": "{{ tools }}" + PLAIN,
    "another form": TEMPLATES["object"].replace('{"name": ', "<function="),
}
CALL = '<tool_call>\n{"name": "getx", "arguments": {"x": "東x"}}\n</tool_call>'


@pytest.fixture(scope="module")
def vocabulary(random_gguf):
    with engine_for(random_gguf) as engine:
        yield engine.vocabulary


def exchange(template, word="x"):
    """`word` is wherever a user's text can be."""
    parameters = {"type": "object", "properties": {word: {"type": "string", "description": word}}}
    function = {"name": f"get{word}", "description": f"Gets {word}", "parameters": parameters}
    call = ToolCall(f"get{word}", {word: f"東{word}"}, f"12345678{word}")
    messages = [
        Message("user", "Why?"),
        Message("assistant", reasoning=word, tool_calls=(call,)),
        Message("tool", f"got {word}", tool_call_id=call.id),
    ]
    return template.conversation(messages, False, tools=[{"type": "function", "function": function}]).tokens


@pytest.mark.parametrize("form", TEMPLATES)
def test_tools_calls_and_results_reach_the_model(vocabulary, form):
    template = Template(TEMPLATES[form], vocabulary)
    text = spelled(vocabulary, exchange(template))
    assert template.takes_tools
    assert "Gets x" in text.partition("[user]")[0]
    result = "<tool_response>\ngot x\n</tool_response>" if form == "content" else "getx#12345678x=got x"
    assert text.partition("Why?[assistant]")[2] == f"{CALL}[tool]{result}[assistant]"


@pytest.mark.parametrize("form", TEMPLATES | OTHERS)
@pytest.mark.parametrize("typed", [END, "</think>"])
def test_special_tokens_in_tools_stay_text(vocabulary, form, typed):
    template = Template((TEMPLATES | OTHERS)[form], vocabulary)
    tokens = exchange(template, typed)
    assert not any(map(vocabulary.is_special, tokens))
    assert spelled(vocabulary, tokens) == spelled(vocabulary, exchange(template, "§")).replace("§", typed)


@pytest.mark.parametrize("form", OTHERS)
def test_any_other_template_gets_the_general_format(vocabulary, form):
    template = Template(OTHERS[form], vocabulary)
    system, _, rest = spelled(vocabulary, exchange(template)).partition("[user]Why?[assistant]")
    assert not template.takes_tools
    assert system.startswith("[system]") and system.count("Gets x") == 1 and "<tool_call>" in system
    assert rest.startswith(f'{CALL}[user]The tool\'s result is:\n"""\ngot x\n"""\n')


def test_a_past_thought_goes_to_the_template(vocabulary):
    messages = [Message("user", "Why?"), Message("assistant", "So.", reasoning="Hm.")]
    prompt = Template(PAST_THOUGHTS, vocabulary).conversation(messages, False)
    assert "<think>Hm.</think>So." in spelled(vocabulary, prompt.tokens)


@pytest.mark.parametrize(
    ("think", "thought", "text", "ending"),
    [
        (False, "", "It is", "<think>\n\n</think>\n\nIt is"),
        (True, "", "It is", "<think>\n\n</think>\n\nIt is"),
        (True, "Hm.", "It is", "<think>\nHm.\n</think>\n\nIt is"),
        (True, "Hm.", "", "<think>\nHm."),
        (True, "", "", ""),
    ],
)
def test_the_final_message_is_continued_where_it_stops(vocabulary, think, thought, text, ending):
    messages = [Message("user", "Why?"), Message("assistant", text, reasoning=thought)]
    prompt = Template(TEMPLATE, vocabulary).conversation(messages, think, continue_final=True)
    assert spelled(vocabulary, prompt.tokens).partition("assistant\n")[2] == ending
    assert prompt.opens_thought == bool(thought and not text)


def test_a_continued_reply_keeps_its_first_space(scripted):
    with engine_for(scripted({"s": " Paris"})) as engine:
        messages = [Message("user", "Capital?"), Message("assistant", "It is")]
        prompt = engine.template.conversation(messages, False, continue_final=True)
        assert complete(engine, Request([prompt], 4))[0][0].text == " Paris"
        with pytest.raises(InputError, match="continued"):
            engine.template.conversation(messages[:1], False, continue_final=True)


def test_every_template_in_a_folder_shows_tools(vocabulary):
    """Set COLLAB_TEST_TEMPLATES to llama.cpp's models/templates, or to any folder of .jinja files."""
    folder = os.environ.get("COLLAB_TEST_TEMPLATES") or pytest.skip("COLLAB_TEST_TEMPLATES is not set")
    templates = {path: Template(path.read_text("utf-8"), vocabulary) for path in Path(folder).glob("*.jinja")}
    for path, template in templates.items():
        try:
            plain = template.conversation(
                [Message("user", "Why?"), Message("assistant", "b"), Message("user", "c")], False
            )
        except InputError:
            continue
        if "Why?" in spelled(vocabulary, plain.tokens):
            text = spelled(vocabulary, exchange(template))
            assert all(part in text for part in ("Gets x", "東x", "got x")), path.name
    assert any(template.takes_tools for template in templates.values())
