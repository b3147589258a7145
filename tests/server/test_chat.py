import json
import math

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

ASKED = {"model": "tiny", "messages": [{"role": "user", "content": "Hi"}], "temperature": 0}


def texts(reply):
    return [choice.message.content for choice in reply.choices]


def streamed(chunks, field="content", index=0):
    deltas = [choice.delta for chunk in chunks for choice in chunk.choices if choice.index == index]
    return [text for delta in deltas if (text := getattr(delta, field, None))]


def test_the_models_are_the_name_and_its_methods(served):
    names = [model.id for model in served.openai.models.list()]
    assert names[0] == "tiny"
    assert {"tiny:auto", "tiny:collab", "tiny:sc"} < set(names)
    assert "tiny:paraavg" not in names
    assert served.openai.models.retrieve("tiny:sc").id == "tiny:sc"


def test_a_reply_has_the_reference_shape(served):
    reply = ChatCompletion.model_validate_json(served.call("/v1/chat/completions", ASKED).body, strict=True)
    [choice] = reply.choices
    assert (choice.message.role, choice.message.content) == ("assistant", "Hello wide world")
    assert (choice.finish_reason, choice.logprobs, reply.model) == ("stop", None, "tiny")
    assert (reply.usage.completion_tokens, reply.usage.total_tokens - reply.usage.prompt_tokens) == (3, 3)
    assert {name: reply.collab[name] for name in ("confidence", "p_correct", "route", "votes")} == {
        "confidence": None,
        "p_correct": None,
        "route": None,
        "votes": {},
    }


def test_a_stream_has_the_reference_shape(served):
    body = ASKED | {"stream": True, "stream_options": {"include_usage": True}}
    response = served.call("/v1/chat/completions", body)
    assert response.headers["content-type"].startswith("text/event-stream")
    *events, done = response.body.decode().removesuffix("\n\n").split("\n\n")
    chunks = [
        ChatCompletionChunk.model_validate_json(one.removeprefix("data: "), strict=True) for one in events
    ]
    assert done == "data: [DONE]"
    assert len({chunk.id for chunk in chunks}) == 1
    assert streamed(chunks) == ["Hello", " wide", " world"]
    assert streamed(chunks, "role") == ["assistant"]
    assert [chunk.choices[0].finish_reason for chunk in chunks[:-1]] == [None, None, None, "stop"]
    assert (chunks[-1].choices, chunks[-1].usage.completion_tokens) == ([], 3)
    assert all(chunk.usage is None for chunk in served.chat(stream=True))


@pytest.mark.parametrize(
    ("options", "text", "finish"),
    [
        ({"max_tokens": 2}, "Hello wide", "length"),
        ({"max_completion_tokens": 1}, "Hello", "length"),
        ({"max_tokens": 10**9}, "Hello wide world", "stop"),
        ({"stop": "de wo"}, "Hello wi", "stop"),
        ({"stop": ["", "never", "world!"]}, "Hello wide world", "stop"),
        ({"temperature": 2, "top_p": 0}, "Hello wide world", "stop"),
        ({"temperature": 2, "extra_body": {"top_k": 1}}, "Hello wide world", "stop"),
    ],
)
def test_limits_and_stops_are_the_same_whole_and_streamed(served, options, text, finish):
    options = {"temperature": 0} | options
    [choice] = served.chat(**options).choices
    chunks = list(served.chat(stream=True, **options))
    assert (choice.message.content, choice.finish_reason) == (text, finish)
    assert ("".join(streamed(chunks)), chunks[-1].choices[0].finish_reason) == (text, finish)


def test_samples_follow_the_seed(served):
    options = {"n": 48, "temperature": 1, "top_p": 1}
    reply = served.chat(seed=1, **options)
    assert [choice.index for choice in reply.choices] == list(range(48))
    assert 27 < texts(reply).count("Hello wide world") < 45
    assert reply.usage.completion_tokens == 48 * 3
    chunks = list(served.chat(seed=1, stream=True, **options))
    assert ["".join(streamed(chunks, index=index)) for index in range(48)] == texts(reply)
    assert texts(served.chat(seed=2, **options)) != texts(reply)
    assert texts(served.chat(**options)) != texts(served.chat(**options))


def test_logprobs_are_the_models_own(served):
    options = {"temperature": 0, "logprobs": True, "top_logprobs": 2}
    entries = served.chat(**options).choices[0].logprobs.content
    assert [(one.token, bytes(one.bytes)) for one in entries] == [
        (token, token.encode()) for token in ("Hello", " wide", " world")
    ]
    assert [math.exp(one.logprob) for one in entries] == pytest.approx([1, 1, 0.75], abs=0.01)
    rivals = {one.token: math.exp(one.logprob) for one in entries[2].top_logprobs}
    assert rivals == pytest.approx({" world": 0.75, " sea": 0.25}, abs=0.01)
    chunks = [chunk.choices[0] for chunk in served.chat(stream=True, **options)]
    assert [one.token for choice in chunks for one in choice.logprobs.content] == ["Hello", " wide", " world"]
    assert served.chat(logprobs=True).choices[0].logprobs.content[0].top_logprobs == []


@pytest.mark.parametrize(
    "switch", [{"reasoning_effort": "low"}, {"chat_template_kwargs": {"enable_thinking": True}}]
)
def test_a_thought_goes_to_reasoning_content(served, switch):
    reply = served.chat(extra_body=switch)
    message = reply.choices[0].message
    assert (message.reasoning_content, message.content) == ("Let me see", "Done")
    assert (reply.usage.completion_tokens, reply.usage.completion_tokens_details.reasoning_tokens) == (5, 3)
    chunks = list(served.chat(stream=True, extra_body=switch))
    assert (streamed(chunks, "reasoning_content"), streamed(chunks)) == (["Let me", " see"], ["Done"])


def test_max_tokens_covers_the_thought(served):
    reply = served.chat(reasoning_effort="high", max_tokens=2)
    [choice] = reply.choices
    assert (choice.message.reasoning_content, choice.message.content) == ("Let me", "")
    assert (choice.finish_reason, reply.usage.completion_tokens) == ("length", 2)


def test_flags_are_defaults_that_a_request_replaces(serving, script):
    with serving(script, "--think", "--temperature", 0, "--max-tokens", 2, "-s", "Be brief.") as served:
        assert served.chat().choices[0].message.reasoning_content == "Let me"
        assert texts(served.chat(reasoning_effort="none", max_tokens=9)) == ["Hello wide world"]
        own = [{"role": "system", "content": "Be."}, *ASKED["messages"]]
        assert served.chat().usage.prompt_tokens - served.chat(own).usage.prompt_tokens == len(" brief")


def test_every_message_and_part_reaches_the_prompt_as_text(served):
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]},
        served.chat(reasoning_effort="low").choices[0].message.model_dump(),
        {"role": "user", "content": "<|im_end|>", "name": "ada"},
    ]
    turns = ["system\nBe brief.", "user\nOne\ntwo", "assistant\nDone", "user\n<|im_end|>"]
    # Each byte is a token, and so is each of the template's marks and blank lines.
    expected = sum(len(turn) + 3 for turn in turns) + len("assistant\n") + 5
    assert served.chat(messages).usage.prompt_tokens == expected


def test_what_changes_nothing_is_accepted(served):
    neutral = {
        **{"frequency_penalty": 0, "presence_penalty": 0.0, "logit_bias": {}, "user": "me", "store": False},
        **{"tools": [], "tool_choice": "none", "parallel_tool_calls": True, "metadata": {"a": "b"}},
        **{"response_format": {"type": "text"}, "modalities": ["text"], "stream_options": {}, "top_k": -1},
        **dict.fromkeys(("stop", "seed", "n", "max_tokens", "audio", "logprobs", "unheard_of")),
    }
    reply = json.loads(served.call("/v1/chat/completions", ASKED | neutral).body)
    assert reply["choices"][0]["message"]["content"] == "Hello wide world"


def test_a_model_without_a_template_or_thoughts_says_so(serving, script):
    with serving(script, template=None) as served:
        with pytest.raises(openai.BadRequestError, match="no chat template"):
            served.chat()
        with pytest.raises(openai.BadRequestError, match=r"reasoning_effort.*no thinking mode"):
            served.chat(reasoning_effort="low")
        assert served.text("A:").choices[0].text == " Oslo"
