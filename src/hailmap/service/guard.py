"""What every request passes: the key, the host, the size of its body, and the clock."""

import ipaddress
from hmac import compare_digest
from time import perf_counter
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hailmap.service import metrics
from hailmap.service.problems import problem

MAX_BODY_BYTES = 2**20
PROTECTED = ("/v1/", "/metrics")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self.app, self.credentials = app, api_key.encode() if api_key else None
        self.good_host = b"localhost"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, status, size = perf_counter(), 500, 0

        async def receive_little() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, f"Send at most {MAX_BODY_BYTES:,} bytes at a time.")
            return message

        async def send_noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await (self._refusal(scope) or self.app)(scope, receive_little, send_noting)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            metrics.requests(route, status).observe(perf_counter() - start)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if self.credentials:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            allowed = scheme.lower() == b"bearer" and compare_digest(given, self.credentials)
            if not allowed and any(part in scope["path"] for part in PROTECTED):
                return problem(
                    401,
                    "Send the key as 'Authorization: Bearer KEY'.",
                    {"WWW-Authenticate": "Bearer"},
                )
        # A web page can point a name of its own at 127.0.0.1, and would then read the answers.
        elif (host := headers.get(b"host", self.good_host)) != self.good_host:
            if not is_loopback(_hostname(host)):
                return problem(421, "Without an API key, the service answers only as localhost.")
            self.good_host = host
        return None


def _hostname(header: bytes) -> str:
    try:
        return urlsplit("//" + header.decode()).hostname or ""
    except ValueError:
        return ""
