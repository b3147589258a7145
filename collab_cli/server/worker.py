"""The threads that do a request's work, and how the event loop hands it to them.

One thread steps the engine. What a task does between its requests, such as searching or comparing formulas,
runs on a helper thread, so that the other callers' samples go on meanwhile.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from collab_cli.engine.engine import Engine, Job
from collab_cli.engine.request import Request, Task, TooLongError
from collab_cli.notices import notify
from collab_cli.server.errors import HttpError
from collab_cli.server.writer import Piece, Work

_MOMENT = 0.02
"""Seconds that the engine waits for a task's next requests. A slower task goes on as a new job."""


@dataclass(frozen=True)
class Finished:
    result: Any
    prefilled: int
    """The tokens of its prompts that were computed, and not found in the cache."""


@dataclass(frozen=True)
class _Returned:
    value: Any


Update = list[Piece] | Finished | Exception
_Turn = Future[Sequence[Request] | _Returned | Exception]
"""A task's run up to its next requests, or to its end."""


class Ticket:
    """One request's place in the worker."""

    def __init__(self, work: Work) -> None:
        self.updates: asyncio.Queue[Update] = asyncio.Queue()
        """Each step's pieces, and last the result or an error."""
        self._loop = asyncio.get_running_loop()
        self._pieces: deque[Piece] = deque()
        self.task = work(self._pieces.append)
        self.prefilled = 0

    def send(self, update: Update) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.updates.put_nowait, update)

    def send_pieces(self) -> None:
        if self._pieces:
            self.send([self._pieces.popleft() for _ in range(len(self._pieces))])


class Worker:
    """No public method waits for the engine. Its thread carries out their orders between two steps."""

    def __init__(self, engine: Engine, max_requests: int) -> None:
        self.refusal: HttpError | None = None
        """Why no more work is done."""
        self._engine = engine
        # A helper cannot be interrupted, so it may still be busy for a caller who has left.
        self._helpers = ThreadPoolExecutor(2 * max_requests, "task")
        self._orders: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._lock = Lock()
        self._tickets: set[Ticket] = set()
        self._jobs: dict[Ticket, Job[_Turn]] = {}
        self._thread = Thread(target=self._run, name="engine")
        self._thread.start()

    @property
    def running(self) -> int:
        """How many requests the engine holds."""
        return 0 if self.refusal else len(self._jobs)

    def submit(self, ticket: Ticket) -> None:
        with self._lock:
            if self.refusal:
                ticket.send(self.refusal)
                return
            self._tickets.add(ticket)
        self._go_on_after(ticket, self._helpers.submit(_take_turn, partial(next, ticket.task)))

    def cancel(self, ticket: Ticket) -> None:
        """Every ticket is cancelled in the end, also a finished one."""
        with self._lock:
            self._tickets.discard(ticket)
        if self._thread.is_alive():
            self._orders.put(partial(self._end_job, ticket))

    def refuse(self, refusal: HttpError) -> None:
        """End the unfinished requests, and any that still come, with this error."""
        self.refusal = refusal
        self._fail_all(refusal)

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()
        self._helpers.shutdown(cancel_futures=True)

    def _run(self) -> None:
        try:
            while self._work():
                pass
        except BaseException as error:
            message = f"The engine has stopped ({type(error).__name__}: {error}); restart the server."
            self.refuse(HttpError(503, message, code="engine_stopped"))
            notify(message)

    def _work(self) -> bool:
        """One order or one step. False once it is closed."""
        try:
            if self._jobs and self._orders.empty():
                self._engine.step()
            elif order := self._orders.get():
                order()
            else:
                return False
            self._report()
        except Exception as error:
            # The engine has dropped its jobs. Their callers are told, and later ones are served.
            self._fail_all(error)
            for ticket in list(self._jobs):
                self._end_job(ticket)
        return True

    def _go_on_after(self, ticket: Ticket, turn: _Turn) -> None:
        turn.add_done_callback(lambda _: self._orders.put(partial(self._go_on, ticket, turn)))

    def _go_on(self, ticket: Ticket, turn: _Turn) -> None:
        if ticket not in self._tickets:
            return
        match turn.result():
            case Exception() as error:
                ticket.send(error)
            case _Returned(value):
                ticket.send_pieces()
                ticket.send(Finished(value, ticket.prefilled))
            case _:
                # No prefix is stored, since a caller's text must not reach the disk.
                self._jobs[ticket] = self._engine.submit(self._relay(ticket.task, turn))

    def _relay(self, task: Task[Any], turn: _Turn) -> Task[_Turn]:
        """The task's requests, for as long as they come at once. One job keeps their spares and drafts."""
        while turn.done():
            requests = turn.result()
            if isinstance(requests, _Returned | Exception):
                break
            try:
                step = partial(task.send, (yield requests))
            except TooLongError as error:
                step = partial(task.throw, error)
            turn = self._helpers.submit(_take_turn, step)
            wait([turn], _MOMENT)
        return turn

    def _report(self) -> None:
        for ticket, job in list(self._jobs.items()):
            if not job.done:
                ticket.send_pieces()
                continue
            self._end_job(ticket)
            ticket.prefilled += job.usage.prompt_tokens
            if job.error:
                ticket.send(job.error)
            else:
                self._go_on_after(ticket, job.result)

    def _end_job(self, ticket: Ticket) -> None:
        if job := self._jobs.pop(ticket, None):
            self._engine.cancel(job)

    def _fail_all(self, error: Exception) -> None:
        with self._lock:
            tickets, self._tickets = self._tickets, set()
        for ticket in tickets:
            ticket.send(error)


def _take_turn(step: Callable[[], Sequence[Request]]) -> Sequence[Request] | _Returned | Exception:
    try:
        return step()
    except StopIteration as end:
        return _Returned(end.value)
    except Exception as error:
        return error
