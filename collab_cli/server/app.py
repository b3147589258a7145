"""The routes."""

import asyncio
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from collab_cli.api.service.service import Service, UnusedSettingError, Work
from collab_cli.errors import CollabError
from collab_cli.methods.method import Method
from collab_cli.server.errors import HttpError
from collab_cli.server.exchange import Exchange
from collab_cli.server.guard import Guard
from collab_cli.server.replies import ChatReply, Json, Reply, TextReply
from collab_cli.server.schema import Body, ChatBody, DetokeniseBody, TextBody, TokeniseBody
from collab_cli.server.worker import Worker

MAX_BODY_BYTES = 4 * 2**20
_RETRY_SECONDS = 2

Prepare = Callable[[bytes], tuple[Work, Reply]]


@dataclass(frozen=True)
class Access:
    api_key: str | None = None
    origins: Collection[str] = ()
    """The web pages that may use the server."""
    max_requests: int = 64


def make_app(service: Service, worker: Worker, access: Access) -> ASGIApp:
    site = _Site(service, worker, access.max_requests)
    routes = [
        Route("/health", site.health),
        Route("/v1/models", site.models),
        Route("/v1/models/{name:path}", site.model),
        Route("/v1/chat/completions", _Completions(site, site.chat), methods=["POST"]),
        Route("/v1/completions", _Completions(site, site.text), methods=["POST"]),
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
        message = f"There is no {request.method} {request.scope['path'][:100]}; the base URL ends in /v1."
        error = HttpError(error.status_code, message, code="unknown_url", headers=error.headers)
    elif isinstance(error, ClientDisconnect):
        error = HttpError(400, "The body is incomplete.")
    return HttpError.of(error).response()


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
        self._places = asyncio.Semaphore(max_requests)
        self._started = int(time.time())
        name = service.engine.name
        self._models: dict[str, Method | None] = {name: None}
        self._models |= {f"{name}:{method.name}": method for method in service.methods.values()}

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok", "requests": self._worker.running})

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

    async def complete(self, prepare: Prepare, scope: Scope, receive: Receive, send: Send) -> None:
        body = await _body(Request(scope, receive))
        if self._places.locked():
            message = "The queue is full; try again shortly, or start the server with more --max-requests."
            raise HttpError(429, message, code="queue_full", headers={"Retry-After": str(_RETRY_SECONDS)})
        async with self._places:
            # Tokenising a long prompt must hold up neither the engine nor the other callers' streams.
            work, reply = await asyncio.to_thread(prepare, body)
            await Exchange(self._worker, work, reply)(scope, receive, send)

    def chat(self, data: bytes) -> tuple[Work, Reply]:
        body = ChatBody.parse(data)
        method, options = self._method_of(body), body.options(self._service)
        messages = [message.message() for message in body.messages]
        return _checked(body, partial(self._service.chat, method, messages, options)), ChatReply(
            body, options
        )

    def text(self, data: bytes) -> tuple[Work, Reply]:
        body = TextBody.parse(data)
        method, options = self._method_of(body), body.options()
        if method and body.echo and body.logprobs is not None:
            raise HttpError(400, "'echo' with 'logprobs' scores a text, which needs no method.", "echo")
        if method and body.max_tokens == 0:
            raise HttpError(400, "'max_tokens' must be at least 1 for a method.", "max_tokens")
        work = _checked(body, partial(self._service.complete, method, body.prompts(), options))
        return work, TextReply(body, options)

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

    def _method_of(self, body: Body) -> Method | None:
        method = self._method(body.model)
        if body.collab.model_fields_set and not method:
            raise _unused(body, min(body.collab.model_fields_set))
        return method


def _unused(body: Body, setting: str) -> HttpError:
    message = f"'collab.{setting}' means nothing to {body.model}; leave it out, or ask for another method."
    return HttpError(400, message, f"collab.{setting}", "unsupported_parameter")


def _checked(body: Body, make: Callable[[], Work]) -> Work:
    try:
        return make()
    except UnusedSettingError as error:
        raise _unused(body, str(error)) from None
    except CollabError as error:
        raise HttpError.of(error, body.text_field) from None


@dataclass(frozen=True)
class _Completions:
    """An ASGI application and not an endpoint, so that it keeps its place in the queue while it streams."""

    site: _Site
    prepare: Prepare

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.site.complete(self.prepare, scope, receive, send)
