"""The routes, and a request's way from its body to its response."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

import pydantic_core
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from collab_cli.errors import CollabError
from collab_cli.methods.auto import AUTO
from collab_cli.methods.method import Method
from collab_cli.server.decisions import DecisionBody
from collab_cli.server.errors import HttpError, invalid
from collab_cli.server.guard import Access, Guard
from collab_cli.server.replies import ChatReply, Json, Reply, TextReply
from collab_cli.server.schema import Body, ChatBody, CompletionBody, DetokeniseBody, TextBody, TokeniseBody
from collab_cli.server.service import Service, UnusedSettingError
from collab_cli.server.worker import Finished, Ticket, Update, Worker
from collab_cli.server.writer import Piece, Work

MAX_BODY_BYTES = 4 * 2**20
_RETRY_SECONDS = 2
_SILENCE = 10
"""Seconds until a stream gets a comment, so that nothing on the way takes a long vote for a dead server."""
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
_NOT_OFFERED = {
    "responses": "The Responses API is not offered; set the client to Chat Completions, "
    "which is POST /v1/chat/completions.",
    "embeddings": "Embeddings are not offered; get them from an embedding model in Ollama or llama-server. "
    "To answer from documents, start this server with -f.",
}


@dataclass(frozen=True)
class _Call:
    """A request that has been checked."""

    body: Body
    work: Work
    whole: Callable[[Sequence[Piece], Finished], Json]
    stream: Reply | None = None


def make_app(service: Service, worker: Worker, access: Access) -> ASGIApp:
    site = _Site(service, worker, access.max_requests)
    routes = [
        Route("/health", site.health),
        Route("/v1/models", site.models),
        Route("/v1/models/{name:path}", site.model),
        Route("/v1/chat/completions", _Endpoint(site, site.chat), methods=["POST"]),
        Route("/v1/completions", _Endpoint(site, site.text), methods=["POST"]),
        Route("/v1/systemone", _Endpoint(site, site.decisions), methods=["POST"]),
        # lm-evaluation-harness looks for these three, and otherwise downloads a tokeniser.
        Route("/tokenizer_info", site.tokeniser_info),
        Route("/tokenize", site.tokenise, methods=["POST"]),
        Route("/detokenize", site.detokenise, methods=["POST"]),
    ]
    failures = (HttpError, CollabError, HTTPException, ClientDisconnect, Exception)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _refuse))
    guarded = Guard(app, access.api_key, access.origins)
    if not access.origins:
        return guarded
    return CORSMiddleware(
        guarded, list(access.origins), ["GET", "POST"], ["*"], expose_headers=["Retry-After"]
    )


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = _no_route(request.method, request.scope["path"], error.status_code)
        error = HttpError(error.status_code, message, code="unknown_url", headers=error.headers)
    elif isinstance(error, ClientDisconnect):
        error = HttpError(400, "The body is incomplete.")
    return HttpError.of(error).response()


def _no_route(method: str, path: str, status: int) -> str:
    route = path.removeprefix("/v1")
    for name, message in _NOT_OFFERED.items():
        if route.startswith(f"/{name}"):
            return message
    if status == HTTPStatus.METHOD_NOT_ALLOWED:
        remedy = f"use {'GET' if method == 'POST' else 'POST'}"
    elif route == path or route.startswith("/v1"):
        remedy = "the base URL ends in /v1"
    else:
        remedy = "use /v1/chat/completions, /v1/completions, /v1/systemone or /v1/models"
    return f"There is no {method} {path[:100]}; {remedy}."


async def _body(request: Request) -> bytes:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= MAX_BODY_BYTES:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                break
        else:
            return bytes(body)
    raise HttpError(
        413, f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB.", code="body_too_large"
    )


class _Site:
    def __init__(self, service: Service, worker: Worker, max_requests: int) -> None:
        self._service = service
        self._worker = worker
        self._max_requests = max_requests
        self._requests = 0
        """Those that run or wait, or whose clients have yet to take their replies."""
        self._started = int(time.time())
        name = service.engine.name
        self._models: dict[str, Method | None] = {name: None}
        self._models |= {f"{name}:{method.name}": method for method in service.methods.values()}

    async def health(self, request: Request) -> Response:
        count = {"requests": max(self._requests, self._worker.running)}
        if refusal := self._worker.refusal:
            return JSONResponse({"status": "error"} | count | refusal.body(), refusal.status)
        return JSONResponse({"status": "ok"} | count)

    async def models(self, request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [self._card(name) for name in self._models]})

    async def model(self, request: Request) -> Response:
        self._method(request.path_params["name"])
        return JSONResponse(self._card(request.path_params["name"]))

    async def tokeniser_info(self, request: Request) -> Response:
        vocabulary = self._service.engine.vocabulary
        bos = vocabulary.text(vocabulary.bos) if vocabulary.adds_bos else None
        return JSONResponse({"eos_token": vocabulary.text(vocabulary.eos), "bos_token": bos})

    async def tokenise(self, request: Request) -> Response:
        body = TokeniseBody.parse(await _body(request))
        self._service.check_characters(len(body.prompt))
        tokens = await asyncio.to_thread(self._service.tokeniser.encode, body.prompt, body.add_special_tokens)
        return JSONResponse({"tokens": tokens, "count": len(tokens)})

    async def detokenise(self, request: Request) -> Response:
        body = DetokeniseBody.parse(await _body(request))
        return JSONResponse({"prompt": self._service.tokeniser.decode(tuple(body.tokens))})

    async def answer(
        self, check: Callable[[bytes], _Call], scope: Scope, receive: Receive, send: Send
    ) -> None:
        data = await _body(Request(scope, receive))
        if self._requests >= self._max_requests:
            message = "The queue is full; try again shortly, or start the server with more --max-requests."
            raise HttpError(429, message, code="queue_full", headers={"Retry-After": str(_RETRY_SECONDS)})
        self._requests += 1
        try:
            # Tokenising a long prompt must hold up neither the engine nor the other callers' streams.
            call = await asyncio.to_thread(check, data)
            await _Exchange(self._worker, call)(scope, receive, send)
        finally:
            self._requests -= 1

    def chat(self, data: bytes) -> _Call:
        body = ChatBody.parse(data)
        method, options = self._method_of(body), body.options(self._service)
        if method and options.continue_final:
            raise invalid("continue_final_message", "a method writes its own answer; ask for plain chat")
        if options.schema and (body.collab.choices or body.collab.kind):
            raise invalid("response_format", "it does not go with 'collab.choices' or 'collab.kind'")
        with _naming_fields(body):
            work = self._service.chat(method, [message.message() for message in body.messages], options)
        reply = ChatReply(body, options)
        return _Call(body, work, reply.whole, reply if body.stream else None)

    def text(self, data: bytes) -> _Call:
        body = TextBody.parse(data)
        method, options = self._method_of(body), body.options()
        if method and body.echo and body.logprobs is not None:
            raise HttpError(400, "'echo' with 'logprobs' scores a text, which needs no method.", "echo")
        if method:
            body.check_generates()
        with _naming_fields(body):
            work = self._service.complete(method, body.prompts(), options)
        reply = TextReply(body, options)
        return _Call(body, work, reply.whole, reply if body.stream else None)

    def decisions(self, data: bytes) -> _Call:
        body = DecisionBody.parse(data)
        method = self._method(body.model)
        if method and method.name != AUTO.name:
            raise invalid("model", f"a decision takes no method; ask for {self._service.engine.name}")
        with _naming_fields(body):
            self._service.check_characters(body.characters())
        prompter = self._service.prompter({})
        return _Call(body, lambda emit: body.decide(prompter), lambda pieces, finished: body.reply(finished))

    def _card(self, name: str) -> Json:
        length = self._service.engine.max_length
        return {
            "id": name,
            "object": "model",
            "created": self._started,
            "owned_by": "collab",
            "max_model_len": length,
        }

    def _method(self, name: str) -> Method | None:
        if name not in self._models:
            message = f"The model '{name[:100]}' does not exist; use one of {', '.join(self._models)}."
            raise HttpError(404, message, "model", "model_not_found")
        return self._models[name]

    def _method_of(self, body: CompletionBody) -> Method | None:
        method = self._method(body.model)
        if body.collab.model_fields_set and not method:
            raise _unused(body, min(body.collab.model_fields_set))
        return method


def _unused(body: Body, setting: str) -> HttpError:
    message = f"'collab.{setting}' means nothing to {body.model}; leave it out, or ask for another method."
    return HttpError(400, message, f"collab.{setting}", "unsupported_parameter")


@contextmanager
def _naming_fields(body: Body) -> Iterator[None]:
    try:
        yield
    except UnusedSettingError as error:
        raise _unused(body, str(error)) from None
    except CollabError as error:
        raise HttpError.of(error, body.text_field) from None


@dataclass(frozen=True)
class _Endpoint:
    """An ASGI application and not a function, so that it keeps its place in the queue while it streams."""

    site: _Site
    check: Callable[[bytes], _Call]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.site.answer(self.check, scope, receive, send)


class _Exchange:
    """One request's time in the worker, as a response. It ends the moment that its client leaves."""

    def __init__(self, worker: Worker, call: _Call) -> None:
        self._worker = worker
        self._call = call
        self._ticket = Ticket(call.work)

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
        """A stream begins only with its first piece or comment, so that a refusal has its own status."""
        update = await self._next_update()
        if self._call.stream and not isinstance(update, Exception):
            await self._stream(self._call.stream, update, send)
            return
        pieces: list[Piece] = []
        while isinstance(update, list):
            pieces += update
            update = await self._next_update()
        if isinstance(update, Finished):
            # With log-probabilities this can be megabytes, and the other callers' streams must go on.
            body = await asyncio.to_thread(lambda: pydantic_core.to_json(self._call.whole(pieces, update)))
            await Response(body, media_type="application/json")(scope, receive, send)
        else:
            await HttpError.of(update, self._call.body.text_field).response()(scope, receive, send)

    async def _stream(self, reply: Reply, update: Update, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": more})

        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        while isinstance(update, list):
            await write(_events(reply.chunks(update)) if update else b": working\n\n")
            update = await self._next_update()
        if isinstance(update, Finished):
            last = reply.last_chunks(update)
        else:
            last = [HttpError.of(update, self._call.body.text_field).body()]
        await write(_events(last) + b"data: [DONE]\n\n", more=False)

    async def _next_update(self) -> Update:
        """No pieces, if there has been a long silence."""
        try:
            async with asyncio.timeout(_SILENCE):
                return await self._ticket.updates.get()
        except TimeoutError:
            return []


def _events(chunks: Iterable[Json]) -> bytes:
    """In ASCII, since some clients also end a line at a Unicode line separator."""
    return b"".join(b"data: %s\n\n" % json.dumps(chunk, separators=(",", ":")).encode() for chunk in chunks)
