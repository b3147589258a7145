import json
import socket
from contextlib import closing

import openai
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from collab_cli.cli.main import main
from collab_cli.server.app import MAX_BODY_BYTES
from collab_cli.server.schema import ChatBody, TextBody

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
ASKED = {"model": "tiny", "messages": [{"role": "user", "content": "Hi"}]}
BEGUN = {"model": "tiny", "prompt": "A:"}


def error_of(response, status):
    assert (response.status, response.headers["content-type"]) == (status, "application/json")
    error = json.loads(response.body)["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return error


def said(**message):
    return {"messages": [{"role": "user", "content": "Hi"} | message]}


def tool(parameters):
    return {"type": "function", "function": {"name": "f", "parameters": parameters}}


@pytest.mark.parametrize(
    ("body", "param"),
    [
        (ASKED | {"tool_choice": "required"}, "tool_choice"),
        (ASKED | {"tool_choice": "any"}, "tool_choice"),
        (ASKED | {"tools": [{"type": "web_search"}]}, "tools[0].type"),
        (ASKED | {"tools": [tool({}), tool({})]}, "tools[1].function.name"),
        (ASKED | {"tools": [tool({"type": "array"})]}, "tools[0].function.parameters"),
        (ASKED | {"tools": [tool({"required": 1})]}, "tools[0].function.parameters"),
        (ASKED | {"tools": [tool({"$ref": "other.json"})]}, "tools[0].function.parameters"),
        (ASKED | {"function_call": {"name": "f"}}, "function_call"),
        (ASKED | {"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
        (ASKED | {"response_format": {"type": "xml"}}, "response_format.type"),
        (
            ASKED | {"response_format": {"type": "json_object", "schema": {"not": {}}}},
            "response_format.schema",
        ),
        (BEGUN | {"response_format": {"type": "json_object"}}, "response_format"),
        (ASKED | {"frequency_penalty": 2.5}, "frequency_penalty"),
        (ASKED | {"logit_bias": {"99999": 1}}, "logit_bias"),
        (BEGUN | {"logit_bias": {"-1": 1}}, "logit_bias"),
        (ASKED | {"logit_bias": {"5": 101}}, "logit_bias.5"),
        (ASKED | {"tool_choice": {"type": "function", "function": {"name": "f"}}}, "tool_choice"),
        (ASKED | {"guided_choice": ["a", "b"]}, "guided_choice"),
        (ASKED | {"continue_final_message": True}, "continue_final_message"),
        (ASKED | {"add_generation_prompt": False}, "add_generation_prompt"),
        (ASKED | {"max_tokens": -2}, "max_tokens"),
        (ASKED | {"model": "tiny:auto", "collab": {"instruction": "Sort it."}}, "collab"),
        (ASKED | {"model": "tiny:auto", "collab": {"choices": list(map(str, range(256)))}}, "collab.choices"),
        (ASKED | {"modalities": ["text", "audio"]}, "modalities"),
        (ASKED | said(content=[{"type": "image_url", "image_url": {}}]), "messages[0].content[0].type"),
        (ASKED | said(role="function"), "messages[0].role"),
        (ASKED | said(role="assistant", tool_calls=[{"id": "1"}]), "messages[0].tool_calls[0].function"),
        (
            ASKED | said(role="assistant", tool_calls=[{"function": {"name": "f", "arguments": "{"}}]),
            "messages[0].tool_calls[0].function.arguments",
        ),
        (ASKED | said(content=5), "messages[0].content"),
        (ASKED | said(content=None), "messages[0]"),
        (ASKED | {"messages": []}, "messages"),
        ({"model": "tiny"}, "messages"),
        (said(), "model"),
        (ASKED | {"n": 10**6}, "n"),
        (ASKED | {"n": True}, "n"),
        (ASKED | {"max_tokens": 0}, "max_tokens"),
        (ASKED | {"temperature": 3}, "temperature"),
        (ASKED | {"top_logprobs": 2}, "top_logprobs"),
        (ASKED | {"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
        (ASKED | {"stop": ["x"] * 1000}, "stop"),
        (ASKED | {"collab": {"kind": "long"}}, "collab.kind"),
        (ASKED | {"model": "tiny:sc", "collab": {"paraphrases": 3}}, "collab.paraphrases"),
        (ASKED | {"model": "tiny:sc", "collab": {"samples": 1000}}, "collab.samples"),
        (ASKED | {"model": "tiny:auto", "collab": {"files": ["notes.txt"]}}, "collab.files"),
        (BEGUN | {"suffix": "end"}, "suffix"),
        (BEGUN | {"best_of": 3}, "best_of"),
        (BEGUN | {"prompt": [1.5]}, "prompt"),
        (BEGUN | {"prompt": ["a"] * 33, "n": 2}, "prompt"),
        (BEGUN | {"model": "tiny:sc", "echo": True, "logprobs": 1}, "echo"),
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(served, body, param):
    error = error_of(served.call(TEXT if "prompt" in body else CHAT, body), 400)
    assert (error["param"], error["type"]) == (param, "invalid_request_error")
    assert f"'{param}'" in error["message"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"model": "tiny", "prompt": "A", "user": NaN}']
    + [BEGUN | {"prompt": prompt} for prompt in ("", [], [[]], [-1], [10**30])],
    ids=lambda body: str(body)[:50],
)
def test_a_body_that_cannot_be_used_gets_a_400(served, body):
    assert error_of(served.call(TEXT, body), 400)["message"]


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(0, 3) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["role", "content", "type", "kind", "choices"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.booleans(), st.sampled_from(sorted(ChatBody.model_fields | TextBody.model_fields)), _VALUES)
def test_no_value_of_any_field_makes_the_server_fail(served, chat, name, value):
    response = served.call(CHAT if chat else TEXT, (ASKED if chat else BEGUN) | {name: value})
    assert response.status in (200, 400, 404)
    assert b"server_error" not in response.body


def test_a_request_cannot_name_another_model(served):
    for name in (str(served.log.with_name("tiny.gguf")), "tiny:mine.py", "tiny:", "other"):
        with pytest.raises(openai.NotFoundError, match="tiny:auto") as refusal:
            served.chat(model=name)
        assert refusal.value.code == "model_not_found"


def test_an_unknown_route_is_an_error_of_the_same_shape(served):
    assert "/v1" in error_of(served.call("/chat/completions", ASKED), 404)["message"]
    assert error_of(served.call(CHAT), 405)["code"] == "unknown_url"


@pytest.mark.parametrize(
    ("path", "remedy"),
    [
        ("/v1/responses", "not offered; set the client to Chat Completions"),
        ("/v1/embeddings", "not offered; get them from an embedding model"),
        ("/v1/audio/speech", "use /v1/chat/completions"),
        ("/v1/v1/chat/completions", "base URL"),
    ],
)
def test_a_route_that_is_not_offered_says_what_to_use(served, path, remedy):
    assert remedy in error_of(served.call(path, ASKED), 404)["message"]


@pytest.mark.parametrize("model", ["tiny", "tiny:sc"])
@pytest.mark.parametrize("size", [4060, 5000, 2_000_000])
def test_a_prompt_that_is_too_long_is_refused_before_a_stream_begins(served, model, size):
    with pytest.raises(openai.BadRequestError) as refusal:
        served.chat("a" * size, model, stream=True)
    assert (refusal.value.code, refusal.value.param) == ("context_length_exceeded", "messages")


def test_an_oversized_body_is_refused_before_it_is_sent(served):
    assert error_of(served.call(CHAT, b"", {"Content-Length": str(10**10)}), 413)["code"] == "body_too_large"
    in_chunks = iter([b" " * (MAX_BODY_BYTES // 4)] * 5)
    assert error_of(served.call(CHAT, in_chunks), 413)["code"] == "body_too_large"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Host": "page.example:8080"},
        {"Host": "page.example:8080", "Origin": "http://page.example:8080"},
        {"Host": "127.0.0.1.page.example"},
        {"Host": "localhost.page.example"},
    ],
    ids=str,
)
def test_a_web_page_cannot_use_the_server(served, headers):
    for response in (served.call(CHAT, ASKED, headers), served.call("/v1/models", None, headers)):
        assert error_of(response, 403)["type"] == "permission_error"
        assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8080", "127.0.0.1:1", "[::1]:8080"])
def test_this_computers_own_names_are_accepted(served, host):
    assert served.call(CHAT, ASKED, {"Host": host}).status == 200


def test_a_key_is_required_once_set_and_one_page_can_be_allowed(serving, script):
    page, key = {"Origin": "http://localhost:3000"}, {"Authorization": "Bearer sesame"}
    with serving(script, "--api-key", "sesame", "--allow-origin", "http://LOCALHOST:3000/chat") as served:
        for wrong in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Bearer é"}):
            assert error_of(served.call(CHAT, ASKED, wrong), 401)["code"] == "invalid_api_key"
        assert served.call("/tokenize", {"prompt": "a"}).status == 401
        assert served.call("/health").status == 200
        assert served.client("sesame").models.list().data[0].id == "tiny"
        assert served.call(CHAT, ASKED, key | {"Host": "models.example"}).status == 200
        assert served.call(CHAT, ASKED, key | {"Origin": "http://localhost:3001"}).status == 403
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        for response in (
            served.call(CHAT, None, page | asking, "OPTIONS"),
            served.call(CHAT, ASKED, page | key),
        ):
            assert (response.status, response.headers["access-control-allow-origin"]) == (200, page["Origin"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", "0.0.0.0"], "needs --api-key"),
        (["--host", "::", "--api-key", " "], "needs --api-key"),
        (["--allow-origin", "*"], "no origin"),
        (["--passages", "2"], "needs documents"),
        (["--temperature", "-1"], "--temperature"),
    ],
)
def test_bad_flags_are_reported_before_the_model_is_looked_for(flags, message):
    arguments = ["serve", "-m", "missing.gguf", "--port", "0", *flags]
    result = CliRunner().invoke(main, arguments, env={"COLLAB_API_KEY": None})
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_port_in_use_is_reported():
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        result = CliRunner().invoke(main, ["serve", "-m", "missing.gguf", "--port", taken.getsockname()[1]])
    assert (result.exit_code, "another --port" in result.stderr) == (1, True)
