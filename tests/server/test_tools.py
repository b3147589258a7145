"""Tools, on vocabularies in which a call's tag is a control token, a user-defined one, or plain text."""

import json

import jsonschema
import openai
import pytest
from gguf import TokenType
from tiny import END

OPEN, CLOSE = "<tool_call>", "</tool_call>"
ARGUMENTS = {'"': {"Oslo": 0.6, "Rome": 0.3, "w": 0.06, "t": 0.04}, "Oslo": '"', "Rome": '"'}
# A reply's first word is chosen by a bias, which a call's constraints overrule.
WORDS = {"\n\n": {"Hello": 0.9, "Wait": 0.05, "Quote": 0.04}, "Hello": " there", "Quote": " <tool"}
WORDS |= {" <tool": "_call> ", "_call> ": "is it", "\n": {"<think>": 0.99}}
WORDS |= {"<think>": "Hm", "Hm": "</think>"}
AS_TOKEN = {"Wait": OPEN, CLOSE: {END: 0.6, " \n": 0.4}, " \n": OPEN}
AS_TEXT = {"Wait": "\n<tool", "\n<tool": "_call", "_call": '>{"', "l": {">": 0.6, ">\n": 0.4}, ">\n": "<tool"}
AS_TEXT |= {"<tool": "_call"}
KINDS = {"control": TokenType.CONTROL, "user-defined": TokenType.USER_DEFINED, "text": None}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def tool(name, parameters=None):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


TOOLS = [tool("weather", CITY), tool("time")]
OSLO = ("weather", {"city": "Oslo"})


def start(serving, kind, script=(), *flags, **model):
    tags = AS_TOKEN if KINDS[kind] else AS_TEXT
    special = dict.fromkeys([OPEN, CLOSE], KINDS[kind]) if KINDS[kind] else None
    return serving(ARGUMENTS | WORDS | tags | dict(script), *flags, special=special, **model)


@pytest.fixture(scope="module", params=KINDS)
def served(request, serving):
    with start(serving, request.param, (), "--temperature", 0) as server:
        yield server


def beginning(served, word):
    for token in range(256, 300):
        if json.loads(served.call("/detokenize", {"tokens": [token]}).body)["prompt"] == word:
            return {"logit_bias": {token: 5}}
    raise AssertionError(word)


def calls_of(choice):
    return [
        (one.function.name, json.loads(one.function.arguments)) for one in choice.message.tool_calls or []
    ]


def ask(served, *text, tools=TOOLS, **more):
    return served.chat(*text, tools=tools, **more).choices[0]


def test_the_model_is_free_to_answer_in_words_and_they_stream(served):
    chunks = [chunk.choices[0] for chunk in served.chat(tools=TOOLS, stream=True)]
    assert "".join(chunk.delta.content or "" for chunk in chunks) == "Hello there"
    assert (chunks[-1].finish_reason, any(chunk.delta.tool_calls for chunk in chunks)) == ("stop", False)


def test_a_call_may_follow_words(served):
    choice = ask(served, **beginning(served, "Wait"))
    assert (choice.message.content, calls_of(choice), choice.finish_reason) == ("Wait", [OSLO], "tool_calls")


def test_a_tag_that_is_only_spoken_of_stays_text(served):
    choice = ask(served, **beginning(served, "Quote"))
    assert (choice.message.content, choice.finish_reason) == ("Quote <tool_call> is it", "stop")


def named(name):
    return {"type": "function", "function": {"name": name}}


@pytest.mark.parametrize(
    ("tool_choice", "calls"),
    [
        ("required", [OSLO]),
        (named("time"), [("time", {})]),
        (
            {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [named("time")]}},
            [("time", {})],
        ),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [named("time")]}}, []),
    ],
    ids=str,
)
def test_tool_choice_is_obeyed(served, tool_choice, calls):
    choice = ask(served, tool_choice=tool_choice)
    assert (calls_of(choice), choice.message.content) == (calls, None if calls else "Hello there")


def test_with_a_choice_of_none_the_tools_are_not_shown(served):
    plain, offered = served.chat().usage, served.chat(tools=TOOLS).usage
    unused = served.chat(tools=TOOLS, tool_choice="none").usage
    assert plain.prompt_tokens == unused.prompt_tokens < offered.prompt_tokens


def test_a_thought_comes_before_a_demanded_call(served):
    choice = ask(served, tool_choice="required", reasoning_effort="low")
    assert (choice.message.reasoning_content, calls_of(choice)) == ("Hm", [OSLO])


def test_parallel_calls_stream_as_they_come_whole(served):
    asked = {"tools": TOOLS, "tool_choice": "required", "temperature": 1, "seed": 1, "n": 12}
    whole = [calls_of(choice) for choice in served.chat(**asked).choices]
    assert min(map(len, whole)) == 1 < max(map(len, whole))
    with served.openai.chat.completions.stream(
        model="tiny", messages=[{"role": "user", "content": "Hi"}], **asked
    ) as stream:
        streamed = stream.get_final_completion().choices
    assert [calls_of(choice) for choice in streamed] == whole
    ids = [call.id for choice in streamed for call in choice.message.tool_calls]
    assert len(set(ids)) == len(ids)
    single = served.chat(**asked, parallel_tool_calls=False).choices
    assert [calls_of(choice) for choice in single] == [calls[:1] for calls in whole]


@pytest.mark.parametrize("demanded", [False, True])
def test_a_reply_that_is_cut_off_has_no_part_of_a_call(served, demanded):
    asked = {"tool_choice": "required"} if demanded else beginning(served, "Wait")
    endings = set()
    for most in [*range(1, 6), *range(6, 70, 7)]:
        choice = ask(served, max_tokens=most, **asked)
        assert choice.message.content in ((None, "") if demanded else ("Wait",))
        assert calls_of(choice) == ([OSLO] if choice.finish_reason == "tool_calls" else [])
        endings.add(choice.finish_reason)
    assert endings == {"length", "tool_calls"}


def test_a_stop_string_does_not_cut_a_call(served):
    assert calls_of(ask(served, tool_choice="required", stop=["Oslo", "\n"])) == [OSLO]


def city(**keywords):
    return [tool("weather", CITY | {"properties": {"city": {"type": "string"} | keywords}})]


@pytest.mark.parametrize("keywords", [{"not": {"const": "Oslo"}}, {"pattern": r"^(?!O)\p{Lu}"}], ids=str)
def test_arguments_validate_where_no_grammar_can_ensure_it(served, keywords):
    assert ask(served, tools=city(**keywords)).message.content == "Hello there"
    outcomes = []
    for seed in range(6):
        try:
            outcomes += calls_of(ask(served, tools=city(**keywords), tool_choice=named("weather"), seed=seed))
        except openai.UnprocessableEntityError as error:
            assert "weather" in error.message
    assert ("weather", {"city": "Rome"}) in outcomes and OSLO not in outcomes


def test_an_optional_argument_may_follow_one_that_it_precedes_in_the_schema(served):
    parameters = {
        "properties": {"town": {"type": "string"}, "where": {"type": "string"}},
        "required": ["where"],
    }
    reply = served.chat(tools=[tool("go", parameters)], tool_choice=named("go"), temperature=1, seed=0, n=32)
    written = [choice.message.tool_calls[0].function.arguments for choice in reply.choices]
    orders = {tuple(json.loads(text)) for text in written}
    assert ("where", "town") in orders and all("where" in order for order in orders)


def test_a_call_that_cannot_be_made_valid_is_an_error(served):
    with pytest.raises(openai.UnprocessableEntityError, match="simplify its schema"):
        ask(served, tools=city(**{"not": {"type": "string"}}), tool_choice="required")


def test_a_reply_is_a_call_or_fits_the_response_format(served):
    form = {"response_format": {"type": "json_schema", "json_schema": {"name": "c", "schema": CITY}}}
    [opening] = json.loads(served.call("/tokenize", {"prompt": OPEN}).body)["tokens"][:1]
    answer = ask(served, logit_bias={opening: -5}, **form)
    jsonschema.validate(json.loads(answer.message.content), CITY)
    call = ask(served, logit_bias={opening: 5}, parallel_tool_calls=False, **form)
    assert (calls_of(answer), calls_of(call), call.message.content) == ([], [OSLO], None)


def exchange(*results):
    calls = [{"id": at, "type": "function", "function": {"name": "time", "arguments": ""}} for at in "ab"]
    return [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": None, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": at, "content": text} for at, text in results),
    ]


@pytest.mark.parametrize("model", ["tiny", "tiny:auto", "tiny:sc", "tiny:origin"])
@pytest.mark.parametrize("tools", [TOOLS, []])
def test_results_are_answered_in_words_that_claim_no_confidence(served, model, tools):
    reply = served.chat(exchange(("a", "1"), ("b", "2")), model, tools=tools, temperature=0.01)
    assert (reply.choices[0].message.content, reply.collab["confidence"]) == ("Hello there", None)


def test_results_are_put_in_the_order_of_their_calls(served):
    served.chat(exchange(("a", "one" * 9), ("b", "two" * 9)), tools=TOOLS)
    usage = served.chat(exchange(("b", "two" * 9), ("a", "one" * 9)), tools=TOOLS).usage
    assert usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens <= 1


def test_a_tag_in_a_result_stays_text(served):
    def size(text):
        return served.chat(exchange(("a", text)), tools=TOOLS, max_tokens=1).usage.prompt_tokens

    assert size(OPEN + END) == size("x" * len(OPEN + END))
