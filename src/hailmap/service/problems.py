"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from hailmap.errors import InputError
from hailmap.service.schemas import Described

MEDIA_TYPE = "application/problem+json"
DETAIL_LETTERS = 500


class Problem(Described):
    """An error."""

    type: str = "about:blank"
    """Always `about:blank`: the status tells the kind of error."""
    title: str
    """The name of the status."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause, and what to do about it."""


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Make an error response. A long `detail` is cut, since it may quote the request."""
    text = detail[:DETAIL_LETTERS].encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=text)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe the error responses with these statuses for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}


BAD_BODY = documented(400, 413, 422)
"""The errors of a route that takes a body: it is not text, is too large, or is not valid."""


def install(app: FastAPI) -> None:
    """Make an application answer every error with problem details."""

    async def explain(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return problem(error.status_code, error.detail, error.headers)
        if isinstance(error, InputError):
            return problem(422, str(error))
        if isinstance(error, RequestValidationError) and error.errors()[0]["loc"] == ("body",):
            return problem(422, "Send a JSON object, with 'Content-Type: application/json'.")
        if isinstance(error, RequestValidationError):
            causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            return problem(422, "; ".join(causes))
        return problem(500, "An unexpected fault. The server's log has its trace.")

    for kind in (HTTPException, InputError, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)
