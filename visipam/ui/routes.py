"""The app's one route besides Streamlit's. A page offers something under a name, and the browser posts to it."""

import secrets
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from visipam.errors import UserError

_MOST_BYTES = 100_000


class Offers:
    """A visitor's, which nobody reaches without the token. Each handler takes the JSON that was posted."""

    def __init__(self) -> None:
        self.handlers: dict[str, Callable[[Any], Response]] = {}
        token = secrets.token_urlsafe(16)
        self.url = f"{base_path()}/_visipam/{token}"
        _by_token[token] = self


_by_token: WeakValueDictionary[str, Offers] = WeakValueDictionary()


def base_path() -> str:
    """Empty, or like `/lab`."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def route() -> Route:
    return Route(base_path() + "/_visipam/{token}/{name}", _serve, methods=["POST"])


async def _serve(request: Request) -> Response:
    offers = _by_token.get(request.path_params["token"])
    if offers is None or (handler := offers.handlers.get(request.path_params["name"])) is None:
        return PlainTextResponse("The page is out of date. Reload it, and try again.", 404)
    if int(request.headers.get("content-length", _MOST_BYTES)) >= _MOST_BYTES:
        return PlainTextResponse(f"A request must state its length, and be under {_MOST_BYTES} bytes.", 413)
    try:
        posted = await request.json()
    except ValueError:
        return PlainTextResponse("A request must be JSON.", 400)
    try:
        return await run_in_threadpool(handler, posted)
    except UserError as error:
        return PlainTextResponse(str(error), 422)
