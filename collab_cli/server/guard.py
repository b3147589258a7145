"""Who may use the server.

Any web page can make a browser send requests to this computer. The browser then names the page in `Origin`.
A page whose own host name has been pointed at 127.0.0.1 is of the same origin, but shows in `Host`.
"""

import hmac
import os
from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from collab_cli.server.errors import HttpError


@dataclass(frozen=True)
class Access:
    api_key: str | None = None
    origins: Collection[str] = ()
    """The web pages that may use the server."""
    max_requests: int = 64


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    api_key: str | None
    origins: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope), scope["path"])
        await (refusal.response() if refusal else self.app)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> HttpError | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        local = _is_local(host)
        if origin is not None and origin not in self.origins and not (local and origin == f"http://{host}"):
            message = "Web pages may not use this server; to let one, start it with --allow-origin."
            return HttpError(403, message, code="origin_not_allowed")
        if not self.api_key:
            message = "Call this server as localhost or 127.0.0.1; for another name, start it with --api-key."
            return None if local else HttpError(403, message, code="host_not_allowed")
        scheme, _, key = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(key.strip().encode("latin-1"), os.fsencode(self.api_key))
        if path == "/health" or (scheme.lower() == "bearer" and matches):
            return None
        message = "The API key is missing or wrong; send the server's as 'Authorization: Bearer KEY'."
        return HttpError(401, message, code="invalid_api_key", headers={"WWW-Authenticate": "Bearer"})


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
