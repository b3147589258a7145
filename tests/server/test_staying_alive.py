"""Clients that do not read, work that is slow, and an engine that stops."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import openai
import pytest

CHAT = "/v1/chat/completions"
WORDS = {letter * 2000: 0.5 for letter in "ab"}
SCRIPT = dict.fromkeys(["\n\n", *WORDS], WORDS) | {"=": " Oslo", ":": " Oslo"}
FLOOD = {"model": "tiny", "messages": [{"role": "user", "content": "Go on"}], "n": 32, "max_tokens": 150}
"""Its reply is more than the system's buffers hold."""
PLUGIN = """
import sys, time
from pathlib import Path
from collab_cli import Method, Trace
from collab_cli.server import run

run.PATIENCE = {patience}

def slow(problem):
    yield [problem.request(problem.text)]
    Path(__file__).with_name("begun").touch()
    while not Path(__file__).with_name("go").exists():
        time.sleep(0.01)
    [answers] = yield [problem.request(problem.text)]
    return Trace.of(answers)

def fatal(problem):
    problem.prompter.engine.step = sys.exit
    yield [problem.request(problem.text)]

SLOW, FATAL = Method("slow", slow), Method("fatal", fatal)
"""


@pytest.fixture
def start(serving, tmp_path):
    def started(patience):
        (tmp_path / "plugin.py").write_text(PLUGIN.format(patience=patience))
        return serving(SCRIPT, "--plugin", tmp_path / "plugin.py", "--max-requests", 2)

    return started


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stalled(served, stream=True):
    """A client that has been sent the beginning of its reply, and reads none of it."""
    connection = served.start(CHAT, FLOOD | {"stream": stream})
    connection.sock.recv(1, socket.MSG_PEEK)
    return closing(connection)


def test_clients_that_do_not_read_are_dropped_and_a_slow_one_is_not(start):
    with start(patience=2) as served:
        with stalled(served, stream=False), stalled(served), stalled(served):
            wait_until(lambda: "(3 so far)" in served.log.read_text())
            served.await_requests(0)
            assert served.text("A=").choices[0].text == " Oslo"
        with stalled(served, stream=False) as connection:
            response, body = connection.getresponse(), b""
            while part := response.read(1_000_000):
                body += part
                time.sleep(0.4)
        assert len(json.loads(body)["choices"]) == FLOOD["n"]


def test_stalled_clients_are_counted_and_do_not_spoil_the_exit(start):
    with start(patience=600) as served, ExitStack() as clients:
        for _ in range(2):
            clients.enter_context(stalled(served))
        clients.enter_context(closing(served.start(CHAT, b"{", {"Content-Length": "9"})))
        time.sleep(2)
        assert json.loads(served.call("/health").body) == {"status": "ok", "requests": 2}
        served.process.terminate()
        assert served.process.wait(20) == 0
    assert "ERROR" not in served.log.read_text()


def test_a_slow_method_holds_up_nobody_and_a_dead_engine_is_reported(start, tmp_path):
    with start(patience=600) as served, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(served.chat, "Which city?", "tiny:slow")
        wait_until((tmp_path / "begun").exists)
        try:
            assert served.text("A=").choices[0].text == " Oslo"
            assert served.chat("Which city?", "tiny:origin").choices[0].message.content == "Oslo"
        finally:
            (tmp_path / "go").touch()
        assert slow.result().choices[0].message.content == "Oslo"

        for model in ("tiny:fatal", "tiny"):
            with pytest.raises(openai.InternalServerError) as refusal:
                served.chat("Which city?", model)
            assert (refusal.value.status_code, refusal.value.code) == (503, "engine_stopped")
        health = served.call("/health")
        assert (health.status, json.loads(health.body)["status"]) == (503, "error")
        served.process.terminate()
        assert served.process.wait(20) == 0
