"""Who may ask, and how much: the keys, the Host header and the size of a body."""

import ipaddress
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import lru_cache
from hmac import compare_digest
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hailmap.service.problems import documented, problem
from hailmap.settings import Serving

MAX_BODY_BYTES = 2**20
KEY_VARIABLE, FLEET_KEY_VARIABLE = "HAILMAP_API_KEY", "HAILMAP_FLEET_KEY"


def drivers_router(settings: Serving) -> APIRouter:
    """Make the router for advice, the map and monitoring, which the API key opens."""
    if not settings.api_key:
        return APIRouter()
    bearer = HTTPBearer(scheme_name="key", description=f"The key in {KEY_VARIABLE}.")
    return _router_with_key(settings.api_key, bearer, "the key")


def fleet_router(settings: Serving) -> APIRouter:
    """Make the router for fixes and the cabs' positions. Drivers' phones must not open it."""
    if settings.fleet_key:
        bearer = HTTPBearer(
            scheme_name="fleet_key", description=f"The key in {FLEET_KEY_VARIABLE}."
        )
        return _router_with_key(settings.fleet_key, bearer, "the fleet's key")
    if not settings.api_key:
        return APIRouter()

    def refuse(request: Request) -> None:
        remedy = f"Start the service with a key for the fleet in {FLEET_KEY_VARIABLE}."
        raise HTTPException(403, f"This route is closed. {remedy}")

    return APIRouter(route_class=_checked_route(refuse), responses=documented(403))


def _router_with_key(key: str, bearer: HTTPBearer, name: str) -> APIRouter:
    """Make a router that answers 401 unless a request carries `key`."""

    def check(request: Request) -> None:
        scheme, sent = get_authorization_scheme_param(request.headers.get("Authorization"))
        # Starlette decodes headers as Latin-1, so this gives back the bytes that were sent.
        if not (
            scheme.lower() == "bearer" and compare_digest(sent.encode("latin-1"), key.encode())
        ):
            remedy = f"Send {name} as 'Authorization: Bearer KEY'."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})

    # The dependency puts the key in the OpenAPI document.
    return APIRouter(
        route_class=_checked_route(check), dependencies=[Depends(bearer)], responses=documented(401)
    )


def _checked_route(check: Callable[[Request], None]) -> type[APIRoute]:
    """Make a kind of route that calls `check` first. A dependency runs after the body is read."""

    class CheckedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def check_and_handle(request: Request) -> Response:
                check(request)
                return await handle(request)

            return check_and_handle

    return CheckedRoute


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
