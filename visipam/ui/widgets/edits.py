"""The edits that a board sends. The browser repeats each until it is acknowledged, since Streamlit may merge reruns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from visipam.ui.internals import streamlit_state
from visipam.ui.widgets import bound

_THINGS_KEPT = 4


@dataclass
class _Received:
    done: int = 0
    handlers: dict[str, Callable[[dict[str, Any]], None]] = field(default_factory=dict)


class Edits:
    """An edit goes to the handler that came with the `thing` that the user saw, however late it arrives."""

    def __init__(self, key: str, on: Hashable, handle: Callable[[dict[str, Any]], None]) -> None:
        state, self.key, self.thing = streamlit_state(), key, bound.key_for(key, on)
        if f"{key}-edits" not in state:
            state[f"{key}-edits"] = _Received()
        self._received: _Received = state[f"{key}-edits"]
        earlier = [each for each in self._received.handlers.items() if each[0] != self.thing]
        self._received.handlers = dict([*earlier, (self.thing, handle)][-_THINGS_KEPT:])

    @property
    def done(self) -> int:
        """The number of the last edit that is acknowledged."""
        return self._received.done

    def receive(self) -> None:
        for edit in (bound.held(self.key) or {}).get("edits") or ():
            if edit["number"] > self.done:
                self._received.done = edit["number"]
                if handle := self._received.handlers.get(edit["on"]):
                    handle(edit)
