"""Widgets that only show the session and send changes to it.

    measure = bind(st.sidebar.selectbox, session().statistics, "distance", "Distance", MEASURES)

A widget belongs to the thing that it was drawn for, and a change that arrives late still goes to that thing. The server
never sets a widget's value, which a click under way could undo: when the session departs from it, it is made anew.
"""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from visipam import cache
from visipam.errors import UserError
from visipam.ui.internals import streamlit_state, widget_is_left_out
from visipam.ui.session.address import notify, visit
from visipam.ui.session.model import kept
from visipam.ui.session.part import Part

_BY_INDEX = ("selectbox", "radio")
_BY_DEFAULT = ("multiselect", "pills", "segmented_control", "pagination", "tabs")
_WITH_OPTIONS = (*_BY_INDEX, "multiselect", "pills", "segmented_control", "select_slider")
_NUMBERS = itertools.count()


@dataclass
class _Drawn:
    """One making of a widget, with what it began with and what it is known to hold."""

    key: str
    first: Any
    value: Any


class _Widgets(dict[tuple[str, Hashable], _Drawn]):
    """A visitor's widgets, by their names and what they are for."""


def bind(
    widget: Callable[..., Any],
    part: Part,
    field: str,
    *arguments: Any,
    default: Any = None,
    then: Callable[[], None] | None = None,
    **options: Any,
) -> Any:
    """A Streamlit widget, with its usual arguments, for a part's field. `then` is called after each change.

    Use the result and not the field. Where that is None, or not on offer, it is `default`, or else the first option.
    """

    def change(value: Any) -> None:
        setattr(part, field, value)
        if then:
            then()

    default = part.default(field) if default is None else default
    return control(widget, field, getattr(part, field), change, *arguments, on=id(part), default=default, **options)


def control(
    widget: Callable[..., Any],
    name: str,
    value: Any,
    change: Callable[[Any], None],
    *arguments: Any,
    on: Hashable = None,
    default: Any = None,
    **options: Any,
) -> Any:
    """`bind`, for a value that is no plain field. `on` names the thing that `change` changes."""
    kind = widget.__name__
    if kind in _WITH_OPTIONS:
        arguments = (arguments[0], list(arguments[1]), *arguments[2:])
    if kind == "multiselect":  # or else Enter after a typed name would take every option that contains it
        options = {"select_all": False, **options}
    value = _on_offer(kind, name, value, default, arguments, options)
    drawn = _drawn(name, on, value)
    start: dict[str, Any] = {"value": value}
    if kind in _BY_INDEX:
        start = {"index": None if value is None else arguments[1].index(value)}
    elif kind in _BY_DEFAULT:
        start = {"default": list(value) if isinstance(value, tuple) else value}
    widget(*arguments, key=drawn.key, on_change=_receiver(drawn, change, kind in _BY_INDEX), **start, **options)
    return value


def tabs(part: Part, field: str, names: Iterable[str]) -> tuple[str, Any]:
    """The open tab's name, and its container."""
    names = list(names)
    name = one_of(field, getattr(part, field), part.default(field), names)
    drawn = _drawn(field, (id(part), *names), name)
    receive = _receiver(drawn, functools.partial(setattr, part, field), required=True)
    return name, st.tabs(names, default=drawn.first, key=drawn.key, on_change=receive)[names.index(name)]


def button(label: str, name: str, act: Callable[[], object], *, on: Hashable = None, **options: Any) -> None:
    """`on` names the thing that `act` acts on, so that a click can't reach whatever has since taken its place."""
    st.button(label, key=key_for(name, on), on_click=action(act), **options)


def uploader(
    label: str, name: str, take: Callable[[list[UploadedFile]], object], *, on: Hashable = None, **options: Any
) -> None:
    """Hands its files to `take`, which puts them in the session, and is then empty again."""
    drawn = _drawn(name, on, () if options.get("accept_multiple_files") else None)

    def receive(files: Any) -> None:
        if files:
            take(list(files) if isinstance(files, tuple) else [files])

    st.file_uploader(label, key=drawn.key, on_change=_receiver(drawn, receive), **options)


def action(act: Callable[..., object]) -> Callable[..., None]:
    """A callback that changes the session. A `UserError` from it is shown above the page."""

    def run(*arguments: Any) -> None:
        now = visit()
        now.page_behind |= widget_is_left_out()
        if now.changed_in != now.runs:  # one run may bring several changes
            now.from_link, now.notices, now.changed_in = False, [], now.runs
        try:
            act(*arguments)
        except UserError as error:
            notify(str(error))

    return run


def key_for(name: str, on: object) -> str:
    return name if on is None else f"{name}-{cache.digest(repr(on))[:12]}"


def held(key: str) -> Any:
    """What a widget or a component holds, for its callback. None if it has gone."""
    state = streamlit_state()
    value = state[key] if key in state else None  # noqa: SIM401 (it has no `get`)
    return tuple(value) if isinstance(value, list) else value


def _drawn(name: str, on: Hashable, value: Any) -> _Drawn:
    drawn = kept(_Widgets).get((name, on))
    if drawn is None or drawn.key not in streamlit_state() or held(drawn.key) != value or drawn.value != value:
        drawn = kept(_Widgets)[name, on] = _Drawn(f"{name}--{next(_NUMBERS)}", value, value)
    return drawn


def _receiver(drawn: _Drawn, change: Callable[[Any], None], required: bool = False) -> Callable[[], None]:
    def receive() -> None:
        # Streamlit also calls this for a widget that has gone, if the browser still reports it.
        value = held(drawn.key)
        if drawn.key in streamlit_state() and value != drawn.value and not (required and value is None):
            drawn.value = value
            action(change)(value)

    return receive


def _on_offer(kind: str, name: str, value: Any, default: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    if kind == "multiselect" or options.get("selection_mode") == "multi":
        wanted = (default or ()) if value is None else value
        if value and (lacking := [str(each) for each in value if each not in arguments[1]]):
            _lacks(name, ", ".join(lacking))
        return tuple(dict.fromkeys(each for each in wanted if each in arguments[1]))
    if kind in _WITH_OPTIONS:
        optional = kind in ("pills", "segmented_control") and not options.get("required")
        if (optional or (kind == "selectbox" and "placeholder" in options)) and value is None:
            return None
        return one_of(name, value, default, arguments[1])
    value = default if value is None else value
    if kind in ("slider", "number_input", "pagination") and isinstance(value, int | float):
        limits = (1, arguments[0]) if kind == "pagination" else (*arguments[1:3], None, None)
        low, high = options.get("min_value", limits[0]), options.get("max_value", limits[1])
        within = min(max(value, value if low is None else low), value if high is None else high)
        if within != value:
            _lacks(name, value)
        return within
    return value


def one_of(name: str, value: Any, default: Any, offered: Sequence[Any]) -> Any:
    """`value` if it is on offer, or else `default`, or else the first. A link that asked for another is told so."""
    if value in offered:
        return offered[offered.index(value)]
    if value is not None and value != default:
        _lacks(name, value)
    return default if default in offered else next(iter(offered), None)


def _lacks(name: str, value: object) -> None:
    upload = " An uploaded file stays in the tab that it was uploaded to." if "(uploaded" in str(value) else ""
    visit().lacking.append(f"“{name.replace('_', ' ')}” was to be {value}, which is not on offer here.{upload}")
