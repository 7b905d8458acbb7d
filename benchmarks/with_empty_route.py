"""The command line, whose service has one more route, which parses a query and answers nothing.

It is on the router of the recommendations, so it meets the same middleware, key check and parsing.
Only a single worker has it.
"""

from typing import Annotated
from unittest import mock

from fastapi import Query, Response

from hailmap.cli.app import main
from hailmap.service.advice_routes import add_advice_routes
from hailmap.service.schemas import JSON, Single


def add_routes(router, *parts):
    @router.get("/v1/empty")
    async def empty(asked: Annotated[Single, Query()]) -> Response:
        return Response(b"{}", media_type=JSON)

    add_advice_routes(router, *parts)


if __name__ == "__main__":
    with mock.patch("hailmap.service.app.add_advice_routes", add_routes):
        main()
