"""Who may ask, and how much: the API key, the Host header and the size of a body."""

import ipaddress
from dataclasses import dataclass
from functools import lru_cache
from hmac import compare_digest
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hailmap.service.problems import problem

MAX_BODY_BYTES = 2**20
BEARER = HTTPBearer(scheme_name="key", auto_error=False)


def key_check(api_key: str) -> Any:
    """Make the dependency that answers 401 unless a request carries `api_key`."""

    async def check(sent: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]) -> None:
        # Starlette decodes headers as Latin-1, so this gives back the bytes that were sent.
        if not (sent and compare_digest(sent.credentials.encode("latin-1"), api_key.encode())):
            remedy = "Send the key as 'Authorization: Bearer KEY'."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})

    return Depends(check)


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class LoopbackOnly:
    """Middleware that answers 421 unless the Host header names this machine.

    Otherwise a web page could point a name of its own at 127.0.0.1, and read the answers.
    Starlette's TrustedHostMiddleware cannot allow all of 127.0.0.0/8, or give problem details.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = dict(scope.get("headers", ())).get(b"host", b"localhost")
        if _names_loopback(host):
            await self.app(scope, receive, send)
        else:
            refusal = problem(421, "Without an API key, the service answers only as localhost.")
            await refusal(scope, receive, send)


@lru_cache(8)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host_header.decode()).hostname or "")
    except ValueError:
        return False


@dataclass
class BodyLimit:
    """Middleware that answers 413 as soon as a request's body passes `MAX_BODY_BYTES`."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"Send at most {MAX_BODY_BYTES:,} bytes at a time.")
            return message

        await self.app(scope, receive_counted, send)
