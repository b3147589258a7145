"""Each server is a real `collab serve` on loopback, and the `openai` package is its client."""

import json
import os
import re
import subprocess
import sys
import time
import warnings
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import openai
import pytest
from tiny import scripted_model

SCRIPT = {
    # With thinking off a prompt ends in a blank line, and with it on in a line break.
    "\n\n": "Hello",
    "Hello": " wide",
    " wide": {" world": 0.75, " sea": 0.25},
    "\n": "<think>",
    "<think>": "Let me",
    "Let me": " see",
    " see": "</think>",
    "</think>": "Done",
    # Texts to continue.
    ":": " Oslo",
    "{": "\n    ",
    "\n    ": "pass",
    "pass": " \n",
    "~": "~",
    "^": b"\xe6\x97",
    b"\xe6\x97": b"\xa5",
}


class Served:
    def __init__(self, process, log, port):
        self.process, self.log, self.port = process, log, port

    def client(self, key="none"):
        url = f"http://127.0.0.1:{self.port}/v1"
        return openai.OpenAI(base_url=url, api_key=key, max_retries=0, timeout=60)

    def chat(self, text="Hi", model="tiny", **more):
        messages = [{"role": "user", "content": text}] if isinstance(text, str) else text
        return self.openai.chat.completions.create(model=model, messages=messages, **more)

    def text(self, prompt, model="tiny", **more):
        # The package has deprecated this endpoint, which harnesses and editors still use.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return self.openai.completions.create(model=model, prompt=prompt, **{"temperature": 0} | more)

    def start(self, path, body=None, headers=None, method=None):
        """A request whose response has not been read."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def call(self, *request, **more):
        with closing(self.start(*request, **more)) as connection:
            response = connection.getresponse()
            response.body = response.read()
            return response

    def await_requests(self, count):
        deadline = time.monotonic() + 20
        while (running := json.loads(self.call("/health").body)["requests"]) != count:
            assert time.monotonic() < deadline, f"{running} requests are running"
            time.sleep(0.01)


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    @contextmanager
    def start(script=SCRIPT, *flags, **model):
        """`script` is that of a scripted model, or a model's path."""
        home = tmp_path_factory.mktemp("served")
        path = script if isinstance(script, str) else scripted_model(home / "tiny.gguf", script, **model)
        command = [sys.executable, "-m", "collab_cli", "serve", "-m", path, "--port", "0", "--threads", "1"]
        log, environment = home / "log", os.environ | {"COLLAB_HOME": str(home), "COLLAB_API_KEY": ""}
        with (
            log.open("wb") as stderr,
            subprocess.Popen([*command, *map(str, flags)], stderr=stderr, env=environment) as process,
        ):
            try:
                while not (found := re.search(r":(\d+)/v1\n", log.read_text())):
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.02)
                served = Served(process, log, int(found[1]))
                with served.client() as served.openai:
                    yield served
            finally:
                process.kill()
        assert "Traceback" not in log.read_text()

    return start


@pytest.fixture(scope="session")
def served(serving):
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def script():
    return SCRIPT
