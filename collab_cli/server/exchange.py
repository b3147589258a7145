"""One request's time in the engine, as a response. It ends the moment that its client leaves."""

import asyncio
import json
from collections.abc import Iterable

import pydantic_core
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from collab_cli.api.service.pieces import Piece
from collab_cli.api.service.service import Work
from collab_cli.engine.job import Job
from collab_cli.server.errors import HttpError
from collab_cli.server.replies import Json, Reply
from collab_cli.server.worker import Ticket, Worker

_SILENCE = 10
"""Seconds until a stream gets a comment, so that nothing on the way takes a long vote for a dead server."""
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class Exchange:
    def __init__(self, worker: Worker, work: Work, reply: Reply) -> None:
        self._worker = worker
        self._ticket = Ticket(work)
        self._reply = reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._worker.submit(self._ticket)
        try:
            async with asyncio.TaskGroup() as group:
                answering = group.create_task(self._answer(scope, receive, send))
                # It also comes once the response is complete.
                while (await receive())["type"] != "http.disconnect":
                    pass
                answering.cancel()
        finally:
            self._worker.cancel(self._ticket)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A stream begins only once it is accepted, so that a refusal has its own status."""
        pieces: list[Piece] = []
        while isinstance(update := await self._ticket.updates.get(), list):
            if self._reply.body.stream:
                await self._stream(send)
                return
            pieces += update
        if isinstance(update, Job):
            # With log-probabilities this can be megabytes, and the other callers' streams must go on.
            body = await asyncio.to_thread(lambda: pydantic_core.to_json(self._reply.whole(pieces, update)))
            await Response(body, media_type="application/json")(scope, receive, send)
        else:
            await HttpError.of(update, self._reply.body.text_field).response()(scope, receive, send)

    async def _stream(self, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": more})

        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        while True:
            try:
                async with asyncio.timeout(_SILENCE):
                    update = await self._ticket.updates.get()
            except TimeoutError:
                await write(b": working\n\n")
                continue
            if not isinstance(update, list):
                break
            await write(_events(self._reply.chunks(update)))
        if isinstance(update, Job):
            last = self._reply.last_chunks(update)
        else:
            last = [HttpError.of(update, self._reply.body.text_field).body()]
        await write(_events(last) + b"data: [DONE]\n\n", more=False)


def _events(chunks: Iterable[Json]) -> bytes:
    """In ASCII, since some clients also end a line at a Unicode line separator."""
    return b"".join(b"data: %s\n\n" % json.dumps(chunk, separators=(",", ":")).encode() for chunk in chunks)
