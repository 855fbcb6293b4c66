"""The participants' web server. These routes are all that it has."""

import contextlib
import logging
import socket
import threading
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router

from visipam.collect import page
from visipam.collect.experiment import Agreement, Experiment, NotHere
from visipam.collect.links import Arrival
from visipam.collect.replies import Closing, QuestionsReply, TrialReply
from visipam.errors import UserError
from visipam.study.media import suffix
from visipam.study.responses.store import Session, TurnedAway
from visipam.study.words import ours

MAX_BODY = 256_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; base-uri 'none'; form-action 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(experiment: Experiment, prefix: str = "") -> Starlette:
    """The page's own addresses are relative. A `prefix` is for a proxy that passes its path on."""

    def session(request: Request) -> Session:
        request.state.session = experiment.session(request.headers.get("authorization", "").removeprefix("Bearer "))
        return request.state.session

    def step(change: Callable[[Session, Any], Session]) -> Callable[[Request, Any], Response]:
        return lambda request, reply: _json({"done": change(session(request), reply).screens_done})

    def index(request: Request) -> Response:
        language, words = "en", ours()
        with contextlib.suppress(UserError):
            language, words = experiment.offer().task.language, experiment.offer().words
        return HTMLResponse(page.index("server.js", language, words), headers=_HEADERS)

    def welcome(request: Request) -> Response:
        return _json(experiment.welcome(Arrival.from_query(request.query_params.multi_items())))

    async def picture(request: Request) -> Response:
        address, pictures = f"pictures/{request.path_params['name']}", experiment.planner.pictures
        if address not in pictures.readers:
            raise HTTPException(404)
        return _kept(address, pictures.ready.get(address) or await run_in_threadpool(pictures.encoded, address))

    def medium(request: Request) -> Response:
        """Of any task that someone began."""
        address, readers = f"media/{request.path_params['name']}", experiment.planner.media(experiment.store.tasks())
        if address not in readers:
            raise HTTPException(404)
        return _kept(address, readers[address]())

    def refusal(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        if isinstance(error, NotHere):
            return _json({"error": "This session is not known here."}, 401)
        if isinstance(error, TurnedAway):
            return _json({"error": experiment.words(getattr(request.state, "session", None))[str(error)]}, 409)
        logging.getLogger("uvicorn.error").error(error)  # the others name files, and are for the experimenter
        return _json({"error": "The study is not available just now."}, 503)

    routes = [
        Route("/", index),
        *(_file(address, data) for address, data in page.files().items()),
        Route("/pictures/{name:path}", picture),
        Route("/media/{name}", medium),
        Route("/api/welcome", welcome),
        Route("/api/plan", lambda request: _json(experiment.resume(session(request)))),
        _post("/api/join", Agreement, lambda request, agreement: _json(experiment.join(agreement))),
        _post("/api/trial", TrialReply, step(experiment.answer)),
        _post("/api/questions", QuestionsReply, step(experiment.tell)),
        _post("/api/finish", Closing, lambda request, closing: _json(experiment.finish(session(request), closing))),
    ]
    app = Starlette(routes=_under(prefix, routes), exception_handlers={HTTPException: refusal, UserError: refusal})
    app.router.redirect_slashes = False  # it would send people to this server's own address, past the proxy
    return app


def _under(prefix: str, routes: list[Route]) -> Sequence[BaseRoute]:
    if not prefix:
        return routes

    def with_slash(request: Request) -> Response:
        return RedirectResponse(f"{prefix.rpartition('/')[2]}/?{request.url.query}", headers=_HEADERS)

    return [Route(prefix, with_slash), Mount(prefix, Router(routes, redirect_slashes=False))]


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Can't listen on {address}, port {port}: {error.strerror}. Try another --port or --address."
        ) from error


def serve(experiment: Experiment, listener: socket.socket, prefix: str = "") -> None:
    """Run until interrupted. There is no access log, so that no file ties an id to a network address."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=experiment.planner.pictures.encode_all, daemon=True).start()
    app = create_app(experiment, prefix)
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", lifespan="off")
    uvicorn.Server(config).run([listener])


def _json(content: dict[str, Any], status: int = 200) -> Response:
    return JSONResponse(content, status, _HEADERS)


def _file(address: str, data: bytes) -> Route:
    return Route(f"/{address}", lambda request: Response(data, 200, _HEADERS, page.MEDIA_TYPES[suffix(address)]))


def _kept(address: str, data: bytes) -> Response:
    headers = _HEADERS | {"Cache-Control": "private, max-age=86400"}
    return Response(data, 200, headers, page.MEDIA_TYPES[suffix(address)])


def _post(path: str, model: type[BaseModel], handle: Callable[[Request, Any], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        if request.headers.get("content-type", "").split(";")[0] != "application/json":
            raise HTTPException(415, "Send JSON.")  # which another site's page can't make a browser do
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                raise HTTPException(413, "The request is too large.")
        try:
            fields = model.model_validate_json(body)
        except ValidationError:
            raise HTTPException(400, "The answer is not in the expected form.") from None
        return await run_in_threadpool(handle, request, fields)

    return Route(path, endpoint, methods=["POST"])
