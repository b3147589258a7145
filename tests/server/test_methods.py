import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

from collab_cli import Collab

SUM = "What is 17 * 23?"
RIGHT, WRONG = "Multiplying, the answer is 391.", "Guessing, the answer is 12."
CHAINS = {RIGHT: 0.6, WRONG: 0.4}
SCRIPT = {"\n\n": "Hello", ":": " Oslo", "\n": "<think>", "<think>": "Hm"}
SCRIPT |= {"Hm": "</think>", "</think>": "First", "First": " second", " second": " third"}
SHORT_PROMPTS = ("--prompts", Path(__file__).parents[1] / "prompts")
WARM = {"temperature": 1, "top_p": 1}
PLUGIN = """
from collab_cli import Method, Trace

def twice(problem):
    [answers] = yield [problem.request(problem.text)]
    return Trace.of(answers, route=f"{problem.settings.system} {list(problem.history)} {problem.text}")

def broken(problem):
    yield [problem.request(problem.text)]
    raise KeyError("slip")

def penalty(problem):
    [answers] = yield [problem.request(problem.text)]
    return Trace.of(answers, route=str(problem.settings.presence_penalty))

TWICE, BROKEN, PENALTY = Method("twice", twice), Method("broken", broken), Method("penalty", penalty)
"""


@pytest.fixture(scope="module")
def served(serving, tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin") / "mine.py"
    plugin.write_text(PLUGIN)
    with serving(SCRIPT, "--plugin", plugin) as server:
        plugin.unlink()
        yield server


@pytest.fixture(scope="module")
def voting(serving):
    with serving(dict.fromkeys(("\n\n", ":", "."), CHAINS)) as server:
        yield server


def test_a_vote_is_that_of_ask_and_returns_a_winning_chain(voting):
    first_chain_lost = False
    with Collab(voting.log.with_name("tiny.gguf"), threads=1) as model:
        for seed in range(12):
            answer = model.ask(SUM, method="sc", samples=7, seed=seed, **WARM)
            reply = voting.chat(SUM, "tiny:sc", seed=seed, extra_body={"collab": {"samples": 7}}, **WARM)
            assert (reply.collab["votes"], reply.collab["confidence"]) == (answer.votes, answer.confidence)
            assert (reply.collab["method"], reply.collab["answer"]) == ("sc", answer.answer)
            assert reply.choices[0].message.content == {"391": RIGHT, "12": WRONG}[answer.answer]
            assert reply.usage.completion_tokens == 7
            first_chain_lost |= answer.outputs[0].text != reply.choices[0].message.content
    assert first_chain_lost


def test_at_temperature_0_a_vote_repeats_but_its_chains_still_differ(voting):
    options = {"temperature": 0, "top_p": 1, "extra_body": {"collab": {"samples": 40}}}
    tallies = [voting.chat(SUM, "tiny:sc", **options).collab["votes"] for _ in range(3)]
    assert (set(tallies[0]), tallies) == ({"391", "12"}, tallies[:1] * 3)
    assert {voting.chat(SUM, "tiny:cot", temperature=0).collab["answer"] for _ in range(12)} == {"391"}


def test_a_streamed_vote_ends_with_its_verdict(voting):
    whole = voting.chat(SUM, "tiny:sc", seed=3, logprobs=True, **WARM)
    chunks = list(voting.chat(SUM, "tiny:sc", seed=3, stream=True, **WARM))
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    )
    assert (chunks[-1].collab, chunks[-1].choices[0].finish_reason) == (whole.collab, "stop")
    [entry] = whole.choices[0].logprobs.content
    assert entry.token == whole.choices[0].message.content
    assert math.exp(entry.logprob) == pytest.approx(CHAINS[entry.token], abs=0.01)


def test_each_of_n_replies_is_a_vote_of_its_own(voting):
    reply = voting.chat(SUM, "tiny:sc", seed=0, n=6, **WARM)
    alone = [voting.chat(SUM, "tiny:sc", seed=seed, **WARM).collab for seed in range(6)]
    assert [choice.collab for choice in reply.choices] == alone
    assert len({str(verdict["votes"]) for verdict in alone}) > 1


@pytest.mark.parametrize("method", ["auto", "collab", "origin"])
def test_a_short_answer_has_a_confidence_despite_a_system_message(served, method):
    messages = [
        {"role": "system", "content": "Be helpful."},
        {"role": "user", "content": "Which city is it?"},
    ]
    reply = served.chat(messages, f"tiny:{method}")
    assert (reply.choices[0].message.content, reply.collab["method"]) == ("Oslo", method)
    assert reply.collab["confidence"] == pytest.approx(1, abs=0.01)


def test_a_choice_is_answered_with_the_options_text(serving):
    with serving({" ": "B"}) as served:
        reply = served.chat(
            "Charged twice", "tiny:origin", extra_body={"collab": {"choices": ["bug", "billing"]}}
        )
    assert (reply.choices[0].message.content, reply.collab["answer"]) == ("billing", "B")


def test_a_long_answer_and_its_thought_stream_as_they_are_written(served):
    settings = {"reasoning_effort": "low", "stop": "hird", "extra_body": {"collab": {"kind": "long"}}}
    chunks = served.chat("Explain tides.", "tiny:auto", stream=True, **settings)
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert getattr(deltas[0], "reasoning_content", None) == "Hm"
    assert [delta.content for delta in deltas if delta.content] == ["First", " second", " t"]
    cut = served.chat("Explain tides.", "tiny:auto", reasoning_effort="low", max_tokens=1).choices[0]
    assert (cut.message.content, cut.finish_reason) == ("First", "length")


def test_a_method_takes_a_completions_prompt_for_the_question(voting):
    reply = voting.text(SUM, "tiny:sc", seed=3, stop=",", **WARM)
    assert reply.collab == voting.chat(SUM, "tiny:sc", seed=3, **WARM).collab
    assert reply.choices[0].text == {"391": "Multiplying", "12": "Guessing"}[reply.collab["answer"]]


def test_a_doubtful_answer_can_be_withheld(voting):
    options = {"collab": {"samples": 40, "min_confidence": 0.95}}
    reply = voting.chat(SUM, "tiny:sc", seed=0, extra_body=options, **WARM)
    assert (reply.choices[0].message.content, reply.collab["abstained"]) == ("not sure", True)
    assert set(reply.collab["candidates"]) == {"391", "12"}


def test_a_plugin_is_listed_and_given_the_conversation(served):
    assert "tiny:twice" in [model.id for model in served.openai.models.list()]
    turns = [("system", "S"), ("assistant", "hi"), ("user", "a"), ("user", "b"), ("assistant", "c")]
    messages = [{"role": role, "content": text} for role, text in [*turns, ("user", "Q?")]]
    assert served.chat(messages, "tiny:twice").collab["route"] == r"S [('', 'hi'), ('a\n\nb', 'c')] Q?"
    with pytest.raises(openai.BadRequestError, match="last message"):
        served.chat(messages[:-1], "tiny:twice")


def test_a_penalty_that_is_off_leaves_a_methods_settings_as_they_were_calibrated(served):
    routes = [served.chat("Q?", "tiny:penalty", presence_penalty=one).collab["route"] for one in (0, 1)]
    assert routes == ["None", "1.0"]


def test_a_failing_method_fails_only_its_own_request(served):
    with pytest.raises(openai.InternalServerError, match="slip"):
        served.chat("Q?", "tiny:broken")
    with pytest.raises(openai.APIError, match="slip"):
        list(served.chat("Q?", "tiny:broken", stream=True))
    assert served.text("A:").choices[0].text == " Oslo"


def test_methods_answer_from_the_documents_and_give_sources(serving, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Tea is at four.\n\nThe capital of Norway is Oslo.\n")
    with serving(SCRIPT, "-f", notes, "--footer", *SHORT_PROMPTS) as served:
        reply = served.chat("What is the capital of Norway?", "tiny:auto")
        plain = served.chat("What is the capital of Norway?", temperature=0)
        notes.write_text("Tea is at four.")
        lacking = served.chat("When is tea?", "tiny:auto")
        turns = [
            {"role": "user", "content": "Capital?"},
            {"role": "assistant"},
            {"role": "user", "content": "Ok"},
        ]
        sizes = set()
        for turns[1]["content"] in ("Oslo", reply.choices[0].message.content):
            sizes.add(served.chat(turns).usage.prompt_tokens)
        assert len(sizes) == 1, "a footer reached the prompt"
    [source] = reply.collab["sources"]
    assert source == {"path": str(notes), "line": 3, "page": None, "quote": "The capital of Norway is Oslo."}
    footer = f"    Confidence: 0.50 (raw)\n    {notes}:3: The capital of Norway is Oslo."
    assert reply.choices[0].message.content == f"Oslo\n\n---\n\n{footer}"
    assert (plain.choices[0].message.content, plain.collab["sources"]) == ("Hello", [])
    assert (lacking.collab["abstained"], lacking.collab["nearest"][0]["quote"]) == (True, "Tea is at four.")
    assert lacking.choices[0].message.content.startswith("not sure\n\n---\n\n    No answer was found")


def test_documents_are_read_as_they_are_now(serving, tmp_path):
    def quotes():
        sources = served.chat("What is the capital of Norway?", "tiny:auto").collab["sources"]
        return [source["quote"] for source in sources]

    named, folder = tmp_path / "named.txt", tmp_path / "folder"
    folder.mkdir()
    named.write_text("The capital of Norway is Oslo.")
    (folder / "tea.txt").write_text("Tea is at four.")
    with serving(SCRIPT, "-f", named, "-f", folder, *SHORT_PROMPTS) as served:
        assert quotes() == ["The capital of Norway is Oslo."]
        named.write_text("Oslo is the capital of Norway.")
        assert quotes() == ["Oslo is the capital of Norway."]
        named.unlink()
        assert quotes() == []
        (folder / "tea.txt").unlink()
        with pytest.raises(openai.InternalServerError, match="documents are gone"):
            quotes()
        (folder / "new.txt").write_text("Norway has Oslo for its capital.")
        assert quotes() == ["Norway has Oslo for its capital."]
        named.write_text("The capital of Norway is still Oslo.")
        with ThreadPoolExecutor(8) as pool:
            found = [pool.submit(quotes) for _ in range(8)]
        assert all("The capital of Norway is still Oslo." in one.result() for one in found)
