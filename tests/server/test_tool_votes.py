"""Methods vote on calls. The scripted model's reply begins where the last message's last letter leads."""

import pytest
from openai import BadRequestError
from server.test_tools import KINDS, OPEN, OSLO, TOOLS, calls_of, start, tool

from collab_cli.engine.template import ToolCall
from collab_cli.server.tools.offer import ToolChoice, ToolFields, offer_of
from collab_cli.server.tools.voting import NO_CALL, Ballot, Tally, spelling
from collab_cli.server.writer import Piece

LAST_WORD = "{% for m in messages %}{{ m.content }}{% endfor %}"
WORDS = {"Hello": 0.1, "Hi": 0.1, "Hey": 0.1, "Well": 0.1, "So": 0.1, "Oh": 0.1}


@pytest.fixture(scope="module", params=["user-defined", "text"])
def served(request, serving):
    tag = OPEN if KINDS[request.param] else "<tool"
    script = {"1": {tag: 0.9, "Hello": 0.1}, "2": {tag: 0.4} | WORDS, "3": "Hello"}
    with start(serving, request.param, script, "--seed", 0, template=LAST_WORD, route="reply") as server:
        yield server


def ask(served, text, model, collab=None, **more):
    more = {"tools": TOOLS[:1], "parallel_tool_calls": False} | more
    return served.chat(text, model, extra_body={"collab": collab or {}}, **more)


def test_sc_gives_the_commonest_call_and_its_share(served):
    reply = ask(served, "1", "tiny:sc", {"samples": 20}, temperature=1, tool_choice="required")
    votes = reply.collab["votes"]
    assert calls_of(reply.choices[0]) == [OSLO]
    assert list(votes)[:2] == ['weather({"city": "Oslo"})', 'weather({"city": "Rome"})']
    assert reply.collab["confidence"] == reply.collab["call_confidence"] == max(votes.values()) / 20


def test_auto_counts_a_call_as_far_as_the_model_was_sure_to_make_it(served):
    reply = ask(served, "1", "tiny:auto", top_p=0.3)
    assert (calls_of(reply.choices[0]), reply.choices[0].finish_reason) == ([OSLO], "tool_calls")
    assert (reply.collab["confidence"], reply.collab["route"]) == (pytest.approx(0.9, abs=0.01), "tools")


def test_auto_makes_no_call_that_is_only_the_likeliest_of_many_beginnings(served):
    assert calls_of(ask(served, "2", "tiny", top_p=0.3).choices[0]) == [OSLO]
    *chunks, last = ask(served, "2", "tiny:auto", top_p=0.3, stream=True)
    assert not any(chunk.choices[0].delta.tool_calls for chunk in chunks)
    assert (last.collab["call_confidence"], last.collab["confidence"]) == (pytest.approx(0.6, abs=0.01), None)


def test_auto_calls_nothing_where_no_tool_is_of_use(serving):
    script = {"1": OPEN, " ": {"n": 0.9, "y": 0.1}}
    with start(serving, "user-defined", script, template=LAST_WORD, route="reply") as server:
        assert calls_of(ask(server, "1", "tiny:auto").choices[0]) == []
        assert calls_of(ask(server, "1", "tiny:auto", tool_choice="required").choices[0])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            {
                "tools": [
                    {
                        "type": "function",
                        "function": {"name": "w", "parameters": {"city": {"type": "string"}}},
                    }
                ]
            },
            "properties",
        ),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"type": "object"}}},
            "json_schema.schema",
        ),
    ],
)
def test_a_schema_in_the_wrong_place_is_refused(served, more, message):
    with pytest.raises(BadRequestError, match=message):
        ask(served, "1", "tiny", **more)


def test_words_stream_after_a_vote_for_no_call(served):
    chunks = list(ask(served, "3", "tiny:auto", stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hello there"
    assert (chunks[-1].collab["call_confidence"], chunks[-1].collab["method"]) == (1, "auto")


@pytest.mark.parametrize(("model", "collab"), [("tiny:auto", {"kind": "text"}), ("tiny:origin", {})])
def test_with_no_call_a_method_answers_as_it_does_without_tools(served, model, collab):
    offered, alone = ask(served, "3", model, collab), ask(served, "3", model, collab, tools=[])
    assert offered.choices[0].message == alone.choices[0].message
    assert offered.collab | {"call_confidence": None} == alone.collab


def test_a_call_below_the_least_confidence_is_withheld(served):
    reply = ask(served, "1", "tiny:auto", {"min_confidence": 0.95}, top_p=0.3)
    assert (reply.choices[0].message.content, calls_of(reply.choices[0])) == ("not sure", [])
    assert (reply.collab["abstained"], reply.collab["candidates"]) == (True, ['weather({"city": "Oslo"})'])


def test_a_method_that_draws_no_votes_calls_without_a_confidence(served):
    reply = ask(served, "1", "tiny:origin", temperature=0)
    assert (calls_of(reply.choices[0]), reply.collab["confidence"]) == ([OSLO], None)


def test_ballots_that_are_all_cut_off_give_no_call(served):
    reply = ask(served, "1", "tiny:sc", tool_choice="required", max_tokens=20)
    assert (calls_of(reply.choices[0]), reply.choices[0].finish_reason) == ([], "length")


PARAMETERS = {"properties": {"a": {}, "b": {"default": [1]}}}
OFFER = offer_of([ToolFields(**tool(name, PARAMETERS)) for name in "fg"], ToolChoice(type="auto"), True)


def tally(*replies):
    calls = [[ToolCall(*call) for call in reply] for reply in replies]
    return Tally([Ballot(Piece(0, calls=own), spelling(own, OFFER), 1, None) for own in calls])


def test_calls_that_mean_the_same_vote_together():
    votes = tally([("f", {"a": 2.0, "b": [1]}), ("g", {})], [("g", {}), ("f", {"a": 2})], [("f", {"a": "2"})])
    assert list(votes.votes.values()) == [2, 1]


def test_arguments_that_differ_do_not_split_the_vote_for_a_tool():
    spread = [[("f", {"a": text})] for text in "xyz"]
    for rival in ([], [("g", {})]):
        votes = tally(rival, rival, *spread)
        assert (votes.winner.choice, votes.share(votes.winner.choice)) == ('f({"a": "x"})', 0.2)
    votes = tally([], [], spread[0])
    assert (votes.winner, votes.share(NO_CALL)) == (None, 2 / 3)
