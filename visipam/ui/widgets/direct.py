"""Answers that a component fetches without a rerun, which would redraw the whole page around it.

    url = direct.offer("my-board", lambda question: {"double": 2 * question["number"]})

An answer may read the session, but changes reach that by a rerun alone. It draws nothing.
"""

from collections.abc import Callable
from typing import Any

from starlette.responses import JSONResponse, Response

from visipam.errors import UserError
from visipam.ui.internals import with_this_session
from visipam.ui.routes import Offers
from visipam.ui.session.model import kept


def offer(name: str, answer: Callable[[Any], Any]) -> str:
    """The address to which the component posts its questions. `answer` takes and gives JSON. None is no answer."""

    def respond(question: Any) -> Response:
        try:
            return JSONResponse(answer(question))
        except UserError:  # the rerun that follows shows it
            return JSONResponse(None)

    kept(Offers).handlers[name] = with_this_session(respond)
    return f"{kept(Offers).url}/{name}"
