"""Listening, dropping clients that do not read, and ending cleanly."""

import asyncio
import signal
import socket
import time
from collections.abc import Callable
from contextlib import closing
from ipaddress import ip_address
from typing import NamedTuple

import uvicorn

from collab_cli.errors import CollabError, InputError
from collab_cli.notices import notify
from collab_cli.server.app import make_app
from collab_cli.server.errors import HttpError
from collab_cli.server.guard import Access
from collab_cli.server.service import Service
from collab_cli.server.worker import Worker

PATIENCE = 30
"""Seconds for which a client may take none of a response that is waiting for it."""
_GRACE = 3
"""Seconds that unfinished requests are given after a signal."""


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    """It comes before the model is loaded, so that a bad address is reported at once."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f'--host: "{host}" is not an address; give one such as 127.0.0.1.') from None
    # Clients try IPv4 for `localhost` if they try only one.
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not has_key and not ip_address(address[0]).is_loopback:
        raise InputError(f"--host {host} opens the model to other computers, so it needs --api-key.")
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CollabError(
            f"Cannot listen on {host}:{port}: {reason}; try another --port or --host."
        ) from None
    # Connections inherit this. Without it a token can wait 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(service: Service, listener: socket.socket, access: Access, on_ready: Callable[[str], None]) -> None:
    """Until SIGTERM, or Ctrl-C, which raises KeyboardInterrupt. `on_ready` is given the base URL."""
    host, port, *_ = listener.getsockname()
    with closing(Worker(service.engine, access.max_requests)) as worker:
        server = Server(service, worker, access)
        # uvicorn raises a signal again once it has shut down, and SIGTERM's default would skip the clean-up.
        before = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        try:
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/v1")
            server.run([listener])
        finally:
            signal.signal(signal.SIGTERM, before)


class _Backlog(NamedTuple):
    """The bytes that wait for a client, and when it last took any."""

    size: int
    since: float


class Server(uvicorn.Server):
    def __init__(self, service: Service, worker: Worker, access: Access) -> None:
        config = uvicorn.Config(
            make_app(service, worker, access),
            lifespan="off",
            ws="none",
            log_level="error",
            proxy_headers=False,
            # Longer than clients keep one, since reusing a connection just as it is closed gives an error.
            timeout_keep_alive=120,
            timeout_graceful_shutdown=3 * _GRACE,
        )
        super().__init__(config)
        self._worker = worker
        self._backlogs: dict[asyncio.Transport, _Backlog] = {}
        self._dropped = 0

    async def on_tick(self, counter: int) -> bool:
        self._drop_stalled_clients()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        loop = asyncio.get_running_loop()
        refusal = HttpError(503, "The server is shutting down.", code="shutting_down")
        loop.call_later(_GRACE, self._worker.refuse, refusal)
        loop.call_later(_GRACE + 1, self._drop_all_clients)
        await super().shutdown(sockets)
        # A second Ctrl-C skips the wait, and uvicorn prints a traceback for each request that is left.
        self._drop_all_clients()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=_GRACE)

    def _transports(self) -> list[asyncio.Transport]:
        return [connection.transport for connection in self.server_state.connections]

    def _drop_stalled_clients(self) -> None:
        """Its request then ends as if the client had left. Closing would wait for it to read the rest."""
        now, before, self._backlogs = time.monotonic(), self._backlogs, {}
        for transport in self._transports():
            size, last = transport.get_write_buffer_size(), before.get(transport)
            since = last.since if last and size >= last.size else now
            if size and now - since > PATIENCE:
                transport.abort()
                self._dropped += 1
                notify(f"Dropped a client that read nothing for {PATIENCE} s ({self._dropped} so far).")
            elif size:
                self._backlogs[transport] = _Backlog(size, since)

    def _drop_all_clients(self) -> None:
        for transport in self._transports():
            transport.abort()
