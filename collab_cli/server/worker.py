"""The engine's thread, and how the event loop hands it work."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from threading import Thread

from collab_cli.api.service.pieces import Counts, Piece
from collab_cli.api.service.service import Work
from collab_cli.engine.engine import Engine, Job
from collab_cli.server.errors import HttpError

Update = list[Piece] | Job[Counts] | Exception


@dataclass(eq=False)
class Ticket:
    """One request's place in the engine."""

    work: Work
    updates: asyncio.Queue[Update] = field(default_factory=asyncio.Queue)
    """An empty list once it is accepted, then each step's pieces, and last the finished job or an error."""
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    pieces: list[Piece] = field(default_factory=list)
    """Those of the current step."""

    def send(self, update: Update) -> None:
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self.updates.put_nowait, update)


class Worker:
    """Its public methods only leave an order, which the thread carries out between two steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._orders: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._jobs: dict[Ticket, Job[Counts]] = {}
        self._refusal: HttpError | None = None
        self._thread = Thread(target=self._run, name="engine")
        self._thread.start()

    @property
    def running(self) -> int:
        """How many requests the engine holds."""
        return len(self._jobs)

    def submit(self, ticket: Ticket) -> None:
        self._orders.put(partial(self._submit, ticket))

    def cancel(self, ticket: Ticket) -> None:
        self._orders.put(partial(self._cancel, ticket))

    def refuse(self) -> None:
        """End the unfinished requests, and any that still come, with an error."""
        self._orders.put(self._refuse)

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            try:
                if self._jobs and self._orders.empty():
                    self._engine.step()
                elif order := self._orders.get():
                    order()
                else:
                    return
                self._report()
            except Exception as error:
                # The engine has dropped its jobs. Their callers are told, and later ones are served.
                self._fail_all(error)

    def _submit(self, ticket: Ticket) -> None:
        if self._refusal:
            ticket.send(self._refusal)
            return
        try:
            # No prefix is stored, since a caller's text must not reach the disk.
            self._jobs[ticket] = job = self._engine.submit(ticket.work(ticket.pieces.append))
        except Exception as error:
            ticket.send(error)
            raise
        if not job.error:
            ticket.send([])

    def _cancel(self, ticket: Ticket) -> None:
        if job := self._jobs.pop(ticket, None):
            self._engine.cancel(job)

    def _report(self) -> None:
        for ticket, job in list(self._jobs.items()):
            if ticket.pieces and not job.error:
                ticket.send(ticket.pieces.copy())
                ticket.pieces.clear()
            if job.done:
                self._cancel(ticket)
                ticket.send(job.error or job)

    def _refuse(self) -> None:
        self._refusal = HttpError(503, "The server is shutting down.", code="shutting_down")
        self._fail_all(self._refusal)

    def _fail_all(self, error: Exception) -> None:
        for ticket in list(self._jobs):
            self._cancel(ticket)
            ticket.send(error)
