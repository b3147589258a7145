"""What openai 3.76, langchain-openai 1.8, instructor 1.18, litellm 1.115 and llm 0.36 send by default."""

import json
from pathlib import Path

import jsonschema
import pytest

REQUESTS = list(map(json.loads, Path(__file__).with_name("client_requests.jsonl").read_text().splitlines()))
SCRIPT = {"\n\n": "Hello", '"': "Ada", "Ada": '"', " ": "7", "7": "}"}


@pytest.fixture(scope="module")
def served(serving):
    with serving(SCRIPT, "--temperature", 0) as server:
        yield server


def parts_of(response, streamed):
    """A reply's message, or its deltas."""
    assert response.status == 200, response.body
    if not streamed:
        return [json.loads(response.body)["choices"][0]["message"]]
    chunks = [json.loads(line[5:]) for line in response.body.splitlines() if line.startswith(b"data: {")]
    return [choice["delta"] for chunk in chunks for choice in chunk["choices"]]


@pytest.mark.parametrize("sent", REQUESTS, ids=lambda sent: sent["client"])
def test_the_request_gets_what_it_asks_for(served, sent):
    body = sent["body"]
    parts = parts_of(served.call("/v1/chat/completions", body | {"model": "tiny"}), body.get("stream"))
    text = "".join(part.get("content") or "" for part in parts)
    calls = [call["function"] for part in parts for call in part.get("tool_calls", [])]
    if "response_format" in body:
        jsonschema.validate(json.loads(text), body["response_format"]["json_schema"]["schema"])
    elif "tool_choice" in body:
        [call], [tool] = calls, body["tools"]
        assert call["name"] == tool["function"]["name"]
        jsonschema.validate(json.loads(call["arguments"]), tool["function"]["parameters"])
    else:
        assert (text, calls) == ("Hello", [])
    assert "Ignoring" not in served.log.read_text()
