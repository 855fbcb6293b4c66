"""What was used last, kept in memory."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The `size` most recently used values. Threads may share it. One waits for another only to get the same value."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: dict[Hashable, Value] = {}
        self._turns: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._values)

    def find(self, key: Hashable) -> Value | None:
        value = self._values.get(key)
        return None if value is None else self.keep(key, value)

    def keep(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            for old in list(self._values)[: -self._size]:
                del self._values[old]
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value under the key, made and kept if there is none."""
        with self._lock:
            turn = self._turns.setdefault(key, threading.RLock())
        with turn:
            value = self.find(key)
            return self.keep(key, make()) if value is None else value
