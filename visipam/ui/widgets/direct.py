"""Answers that a component fetches without a rerun, which would redraw the whole page around it.

    url = direct.offer("my-board", lambda question: {"double": 2 * question["number"]})

An answer may read the session, but changes reach that by a rerun alone. It draws nothing.
"""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from streamlit import runtime
from streamlit.runtime.scriptrunner import ScriptRunContext, add_script_run_ctx, get_script_run_ctx
from streamlit.runtime.scriptrunner_utils.script_run_context import SCRIPT_RUN_CONTEXT_ATTR_NAME

from visipam.errors import UserError
from visipam.ui.session.model import kept

Answer = Callable[[Any], Any]
"""From JSON to JSON. None is no answer."""
_MOST_BYTES = 100_000


@dataclass(eq=False)
class _Offers:
    """A visitor's, which nobody reaches without the token."""

    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    answers: dict[str, tuple[Answer, ScriptRunContext]] = field(default_factory=dict)


_by_token: WeakValueDictionary[str, _Offers] = WeakValueDictionary()


def offer(name: str, answer: Answer) -> str | None:
    """The address to which the component posts its questions. None where there is no browser."""
    context, offers = get_script_run_ctx(), kept(_Offers)
    client: Any = runtime.get_instance().get_client(context.session_id) if context and runtime.exists() else None
    if context is None or not hasattr(client, "_websocket"):
        return None
    root = "/".join(filter(None, [st.get_option("server.baseUrlPath").strip("/"), "_visipam"]))
    routes = client._websocket.app.router.routes
    if not any(route.name == __name__ for route in routes):
        routes.insert(0, Route(f"/{root}/{{token}}/{{name}}", _serve, methods=["POST"], name=__name__))
    _by_token[offers.token], offers.answers[name] = offers, (answer, context)
    return f"/{root}/{offers.token}/{name}"


async def _serve(request: Request) -> Response:
    offers, name = _by_token.get(request.path_params["token"]), request.path_params["name"]
    if offers is None or name not in offers.answers or int(request.headers.get("content-length", 1e9)) > _MOST_BYTES:
        return Response(status_code=404)
    return JSONResponse(await run_in_threadpool(_answered, *offers.answers[name], await request.json()))


def _answered(answer: Answer, context: ScriptRunContext, question: Any) -> Any:
    thread = add_script_run_ctx(threading.current_thread(), context)
    try:
        return answer(question)
    except UserError:  # the rerun that follows shows it
        return None
    finally:
        delattr(thread, SCRIPT_RUN_CONTEXT_ATTR_NAME)
