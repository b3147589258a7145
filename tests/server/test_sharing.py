"""Several callers at once. Nothing here is timed: a request that must still be running has far to go."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import pairwise

import openai
import pytest

CHAT = "/v1/chat/completions"
ENDLESS = {piece: {"a": 0.5, "b": 0.5} for piece in ("\n\n", ":", ".", "a", "b")} | {"=": " Oslo"}
LONG = {"model": "tiny", "messages": [{"role": "user", "content": "Go on"}], "n": 64, "temperature": 1}
VOTE = LONG | {"model": "tiny:sc", "max_tokens": 3000, "collab": {"samples": 64}}


@pytest.fixture(scope="module")
def served(serving):
    with serving(ENDLESS, "--max-requests", 3) as server:
        yield server
        server.await_requests(0)


@pytest.mark.parametrize("body", [LONG, LONG | {"stream": True}, VOTE], ids=["whole", "stream", "vote"])
def test_short_requests_pass_a_long_one_whose_client_then_leaves(served, body):
    with closing(served.start(CHAT, body)):
        served.await_requests(1)
        assert [served.text("A=").choices[0].text for _ in range(3)] == [" Oslo"] * 3
        assert json.loads(served.call("/health").body)["requests"] == 1
    served.await_requests(0)


def test_a_full_queue_says_when_to_retry_and_empties_as_clients_leave(served):
    with ExitStack() as clients:
        for _ in range(3):
            clients.enter_context(closing(served.start(CHAT, LONG | {"stream": True})))
        served.await_requests(3)
        with pytest.raises(openai.RateLimitError) as refusal:
            served.text("A=")
        assert int(refusal.value.response.headers["Retry-After"]) > 0
    served.await_requests(0)
    assert served.text("A=").choices[0].text == " Oslo"


def test_a_client_may_leave_in_the_middle_of_its_body(served):
    for _ in range(4):
        served.start(CHAT, b'{"model"', {"Content-Length": "1000"}).close()
    assert served.text("A=").choices[0].text == " Oslo"
    assert "failed" not in served.log.read_text()


def test_conversations_side_by_side_are_cached_and_do_not_mix(serving, random_gguf):
    def converse(name):
        messages, replies = [], []
        for turn in range(3):
            messages.append({"role": "user", "content": f"{name * 150} {turn}"})
            replies.append(served.chat(messages, "random", temperature=0, max_tokens=3, logprobs=True))
            messages.append({"role": "assistant", "content": "Yes."})
        return replies

    def first_logprobs(replies):
        return [entry.logprob for reply in replies for entry in reply.choices[0].logprobs.content[:1]]

    with serving(random_gguf) as served, ThreadPoolExecutor(6) as pool:
        together = list(pool.map(converse, "uvwxyz"))
    for replies in together:
        for before, after in pairwise(replies):
            # The empty thought that ends a prompt is not part of the turn when it comes again.
            assert after.usage.prompt_tokens_details.cached_tokens >= before.usage.prompt_tokens - 4
    with serving(random_gguf) as served:
        for name, replies in zip("uvwxyz", together, strict=True):
            assert first_logprobs(replies) == pytest.approx(first_logprobs(converse(name)), abs=0.05)


def test_sigterm_tells_unfinished_requests_and_exits_with_0(serving):
    with (
        serving(ENDLESS) as served,
        closing(served.start(CHAT, VOTE)) as whole,
        closing(served.start(CHAT, VOTE | {"stream": True})) as stream,
    ):
        served.await_requests(2)
        served.process.terminate()
        assert whole.getresponse().status == 503
        assert b"shutting down" in stream.getresponse().read()
        assert served.process.wait(20) == 0


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_exits_with_130(serving, presses):
    with serving(ENDLESS) as served, closing(served.start(CHAT, VOTE)):
        served.await_requests(1)
        for _ in range(presses):
            served.process.send_signal(signal.SIGINT)
            time.sleep(0.5)
        assert served.process.wait(20) == 130
