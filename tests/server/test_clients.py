"""What ordinary clients send, beyond a message and a temperature."""

import json

import pytest
from tiny import END

CHAT = "/v1/chat/completions"
SCRIPT = {"\n\n": "Go", "Go": " on", " on": {" on": 0.7, END: 0.3}}
SCRIPT |= {"1": " a", " a": "\n", "\n": "b", "2": " c", " c": "\n\t"}
SCRIPT |= {"3": " Hm", " Hm": "</think>", "</think>": "Sure"}


@pytest.fixture(scope="module")
def served(serving):
    with serving(SCRIPT, "--temperature", 0) as server:
        yield server


def text_of(reply):
    return reply.choices[0].message.content


def continued(served, begun, **more):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": begun}]
    body = {"continue_final_message": True, "add_generation_prompt": False}
    return served.chat(messages, extra_body=body, **more)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({}, "Go on on on on on"),
        ({"presence_penalty": 1.5}, "Go on"),
        ({"frequency_penalty": 0.3}, "Go on on on"),
        ({"repetition_penalty": 4}, "Go on"),
        ({"repeat_penalty": 4}, "Go on"),
        ({"logit_bias": {"258": 2}}, "Go on"),
        ({"logit_bias": {str(ord("x")): 100}}, "xxxxxx"),
    ],
    ids=str,
)
@pytest.mark.parametrize("model", ["tiny", "tiny:chat"])
def test_penalties_and_biases_change_the_reply(served, model, fields, text):
    assert text_of(served.chat("Hi", model, max_tokens=6, extra_body=fields)) == text


def test_a_continued_text_takes_them_too(served):
    assert served.text("\n\n", presence_penalty=1.5).choices[0].text == "Go on"
    assert served.text("\n\n", logit_bias={str(ord("x")): 100}, max_tokens=2).choices[0].text == "xx"


def test_minus_one_is_no_limit_and_a_loop_is_ended(served):
    for reply in (served.chat(max_tokens=-1), served.text("\n\n", max_tokens=-1)):
        assert reply.choices[0].finish_reason == "length"
        assert 500 < reply.usage.completion_tokens < 600


@pytest.mark.parametrize("model", ["tiny", "tiny:chat"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_stop_string_ends_the_work_too(served, model, stream):
    streamed = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    reply = served.chat("Hi", model, stop=" on on", **streamed)
    assert (list(reply)[-1] if stream else reply).usage.completion_tokens < 6


def test_a_final_message_is_continued(served):
    assert text_of(continued(served, "1")) == " a\nb"
    finished = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "1"}]
    assert text_of(served.chat(finished, max_tokens=1)) == "Go"


@pytest.mark.parametrize(("begun", "stop", "text"), [("1", "\n", " a"), ("2", "c\n", " "), ("2", "c!", " c")])
def test_a_stop_string_may_end_in_white_space(served, begun, stop, text):
    [choice] = continued(served, begun, stop=stop, logprobs=True).choices
    assert (choice.message.content, choice.finish_reason) == (text, "stop")
    assert "b" not in [entry.token for entry in choice.logprobs.content]


def test_a_thought_that_is_closed_late_is_no_part_of_a_whole_reply(served):
    message = continued(served, "3").choices[0].message
    assert (message.reasoning_content, message.content) == ("Hm", "Sure")


@pytest.mark.parametrize("options", [{"max_tokens": 1}, {"stop": "Go"}, {"model": "tiny:origin"}], ids=str)
def test_the_chunk_that_finishes_has_an_empty_delta(served, options):
    *earlier, last = [chunk.choices[0] for chunk in served.chat(stream=True, **options)]
    assert (last.delta.model_dump(exclude_unset=True), bool(last.finish_reason)) == ({}, True)
    assert (earlier[0].delta.role, {choice.finish_reason for choice in earlier}) == ("assistant", {None})


@pytest.mark.parametrize("model", ["tiny", "tiny:chat"])
def test_half_an_emoji_is_the_replacement_character(served, model):
    def usage(text):
        turns = [("system", text), ("user", text), ("assistant", text), ("user", text)]
        messages = [{"role": role, "content": content} for role, content in turns]
        response = served.call(CHAT, {"model": model, "messages": messages, "max_tokens": 1})
        return json.loads(response.body)["usage"]["prompt_tokens"]

    assert usage("Hi \ud83d") == usage("Hi \ufffd") == usage("Hi \U0001f600") - 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_may_come_from_a_file_that_windows_saved(served, encoding):
    body = json.dumps({"model": "tiny", "prompt": "é1", "echo": True, "max_tokens": 1}, ensure_ascii=False)
    assert (
        json.loads(served.call("/v1/completions", body.encode(encoding)).body)["choices"][0]["text"] == "é1 a"
    )


def test_unknown_fields_are_ignored_and_logged_once(served):
    plain = served.chat(max_tokens=1)
    unknown = {"keep_alive": "5m", "chat_id": "private-7", "chat_template_kwargs": {"mood": "calm"}}
    for _ in range(2):
        reply = served.chat(max_tokens=1, extra_body=unknown)
        assert (text_of(reply), reply.usage.prompt_tokens) == ("Go", plain.usage.prompt_tokens)
    log = served.log.read_text()
    assert [log.count(word) for word in ("keep_alive", "chat_id", "mood", "private-7")] == [1, 1, 1, 0]
