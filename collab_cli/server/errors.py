"""Errors in the shape that the OpenAI API gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.responses import JSONResponse

from collab_cli.engine.request import TooLongError
from collab_cli.errors import CollabError, InputError
from collab_cli.notices import notify
from collab_cli.schemas.values import UnfitError

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


@dataclass(eq=False)
class HttpError(Exception):
    status: int
    message: str
    param: str | None = None
    code: str | None = None
    headers: Mapping[str, str] | None = None

    @classmethod
    def of(cls, error: Exception, prompt: str | None = None) -> "HttpError":
        """`prompt` is the field that holds the request's text."""
        if isinstance(error, HttpError):
            return error
        if isinstance(error, TooLongError):
            return cls(400, str(error), prompt, "context_length_exceeded")
        if isinstance(error, InputError):
            return cls(400, str(error))
        if isinstance(error, UnfitError):
            return cls(422, str(error).replace("--max-tokens", "'max_tokens'"), code="unfit_output")
        message = str(error) if isinstance(error, CollabError) else f"{type(error).__name__}: {error}"
        notify(f"A request failed: {message}")
        return cls(500, message)

    def body(self) -> dict[str, object]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self.headers)


def invalid(field: str, reason: str) -> HttpError:
    return HttpError(400, f"'{field}': {reason[0].lower()}{reason[1:]}.", field, "invalid_value")


def unsupported(field: str, remedy: str = "leave it out") -> HttpError:
    return HttpError(400, f"'{field}' is not supported; {remedy}.", field, "unsupported_parameter")
