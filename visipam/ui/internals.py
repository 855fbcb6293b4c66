"""All that we use of Streamlit that it does not document. Read its source again before raising `CHECKED_WITH`.

`session/clicks.js` also knows a few of the names in its markup, which the browser tests hold it to.
"""

import contextvars
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from streamlit import runtime
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx
from streamlit.runtime.scriptrunner_utils.script_run_context import ThreadState

CHECKED_WITH = "1.69"
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
_lent_state = contextvars.ContextVar[Any]("state", default=None)


def streamlit_state() -> Any:
    """`st.session_state`, but that a newer click can't stop the run at each access, and so cut a change in half."""
    lent = _lent_state.get()
    return _run().session_state._state if lent is None else lent


def with_this_session(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """The function, able to read this visitor's session from any thread."""
    context = contextvars.Context()
    context.run(_lent_state.set, streamlit_state())
    return lambda *arguments, **options: context.copy().run(function, *arguments, **options)


def query_string() -> str:
    """As the browser sent it with this run."""
    return _run().query_string


def came_by_history() -> bool:
    """Whether Back or Forward began this run."""
    return _run().is_history_navigation


def in_fragment_run() -> bool:
    return bool(_run().fragment_ids_this_run)


def widget_is_left_out() -> bool:
    """In a callback: whether this run is of fragments alone, and the callback's widget is in none of them.

    The browser sends changes that come close together as one request, for the first fragment that any of them is in.
    """
    running = _run().fragment_ids_this_run
    return bool(running and ThreadState.get().fragment_id not in running)


def media_path(data: bytes, mimetype: str, slot: str) -> str:
    """Streamlit serves the data there, until a run ends that has not put them in a slot."""
    return runtime.get_instance().media_file_mgr.add(data, mimetype, slot)


def _run() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context is not None, "only a page's run or its callbacks have a session"
    return context
