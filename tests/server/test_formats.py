"""`response_format`."""

import json

import pydantic
import pytest

SCRIPT = {"\n\n": "Hello", '"': {"Oslo": 0.6, "Rome": 0.4}, "Oslo": '"', "Rome": '"', "{": "}"}
SCRIPT |= {"\n": "<think>", "<think>": "Hm", "Hm": "</think>", "[": '"'}
TWICE = {"type": "array", "items": {"enum": ["Oslo"]}, "minItems": 1, "maxItems": 2, "uniqueItems": True}


class Place(pydantic.BaseModel):
    city: str
    twin: str


def fitting(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


PLACE = fitting(Place.model_json_schema())
OSLO = '{"city": "Oslo", "twin": "Oslo"}'


@pytest.fixture(scope="module")
def served(serving):
    with serving(SCRIPT, "--temperature", 0) as server:
        yield server


def streamed(served, **asked):
    choices = [chunk.choices[0] for chunk in served.chat(stream=True, **asked)]
    return "".join(choice.delta.content or "" for choice in choices), choices[-1].finish_reason


def test_the_openai_package_parses_a_reply(served):
    messages = [{"role": "user", "content": "Where?"}]
    reply = served.openai.chat.completions.parse(model="tiny", messages=messages, response_format=Place)
    assert reply.choices[0].message.parsed == Place(city="Oslo", twin="Oslo")


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ({"type": "text"}, "Hello"),
        ({"type": "json_object"}, "{}"),
        ({"type": "json_object", "schema": Place.model_json_schema()}, OSLO),
        (PLACE, OSLO),
        (fitting(TWICE), '["Oslo"]'),
    ],
)
def test_a_stream_and_a_whole_reply_fit(served, form, text):
    [choice] = served.chat(response_format=form).choices
    assert (choice.message.content, choice.finish_reason) == (text, "stop")
    assert streamed(served, response_format=form) == (text, "stop")


def test_the_model_is_shown_the_schema(served):
    grown = served.chat(response_format=PLACE).usage.prompt_tokens - served.chat().usage.prompt_tokens
    assert grown > len(json.dumps(Place.model_json_schema()))


def test_only_the_limit_cuts_json_and_says_so(served):
    assert streamed(served, response_format=PLACE, stop=",") == (OSLO, "stop")
    assert streamed(served, response_format=PLACE, max_tokens=4) == ('{"ci', "length")


def test_a_thought_is_free(served):
    message = served.chat(response_format=PLACE, reasoning_effort="low").choices[0].message
    assert (message.reasoning_content, message.content) == ("Hm", OSLO)
