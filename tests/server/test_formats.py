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


@pytest.mark.parametrize("method", ["auto", "origin", "sc", "collab"])
def test_a_method_gives_each_field_a_confidence(served, method):
    messages = [{"role": "user", "content": "Oslo is twinned with Oslo."}]
    reply = served.openai.chat.completions.parse(
        model=f"tiny:{method}", messages=messages, response_format=Place, top_p=0.1
    )
    assert reply.choices[0].message.parsed == Place(city="Oslo", twin="Oslo")
    sure = {name: field["confidence"] for name, field in reply.collab["fields"].items()}
    assert list(sure) == ["city", "twin"] and 0 < reply.collab["confidence"] == min(sure.values()) < 0.9


def test_json_that_is_not_sure_enough_is_a_refusal(served):
    asked = {
        "model": "tiny:origin",
        "response_format": PLACE,
        "extra_body": {"collab": {"min_confidence": 0.9}},
    }
    message = served.chat(**asked).choices[0].message
    assert (message.content, message.refusal) == (None, "not sure")
    assert "not sure" in [chunk.choices[0].delta.refusal for chunk in served.chat(stream=True, **asked)]


def test_a_method_rates_the_fields_that_the_model_names(serving):
    script = {"{": '"a":', '"a":': {" 1}": 0.8, " 2}": 0.2}}
    with serving(script, "--temperature", 0) as served:
        reply = served.chat(model="tiny:origin", response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"a": 1}'
    assert reply.collab["fields"] == {"a": {"confidence": pytest.approx(0.8, abs=0.01), "quote": None}}


def test_a_list_is_no_surer_than_its_items(serving):
    script = {"{": '"a":', '"a":': " [", " [": {"1": 0.8, "2": 0.2}, "1": "]}"}
    with serving(script, "--temperature", 0) as served:
        reply = served.chat(model="tiny:origin", response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"a": [1]}'
    assert reply.collab["fields"]["a"]["confidence"] == pytest.approx(0.8, abs=0.01)
