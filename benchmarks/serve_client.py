"""Starting a chat server on loopback, and calling it."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any, NamedTuple

from collab_cli.errors import CollabError

CHAT = "/v1/chat/completions"
COLLAB_SERVE = (sys.executable, "-m", "collab_cli", "serve")
_HOST = "127.0.0.1"


class Server(NamedTuple):
    process: "subprocess.Popen[bytes]"
    port: int

    def send(self, path: str, body: dict[str, Any] | bytes | None = None) -> HTTPConnection:
        connection = HTTPConnection(_HOST, self.port, timeout=600)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(
            "GET" if body is None else "POST", path, data, {"Content-Type": "application/json"}
        )
        return connection

    def call(self, path: str, body: dict[str, Any] | bytes | None = None) -> tuple[int, Any]:
        with closing(self.send(path, body)) as connection:
            response = connection.getresponse()
            return response.status, json.load(response)

    def stream(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A chat's chunks as they arrive."""
        streamed = body | {"stream": True, "stream_options": {"include_usage": True}}
        with closing(self.send(CHAT, streamed)) as connection, connection.getresponse() as response:
            if response.status != HTTPStatus.OK:
                raise CollabError(f"The server answered {response.status}: {response.read().decode()}")
            yield from (json.loads(line[5:]) for line in response if line.startswith(b"data: {"))


@contextmanager
def started(command: Sequence[object]) -> Iterator[Server]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, command), "--host", _HOST, "--port", str(port)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(arguments, stdout=log, stderr=log) as process:
        try:
            server = Server(process, port)
            while not _is_ready(server):
                if process.poll() is not None:
                    log.seek(0)
                    raise CollabError(
                        f"{arguments[0]} exited:\n{log.read().decode(errors='replace')[-2000:]}"
                    )
                time.sleep(0.1)
            yield server
        finally:
            process.terminate()


def _is_ready(server: Server) -> bool:
    with suppress(OSError):
        return server.call("/health")[0] == HTTPStatus.OK
    return False
