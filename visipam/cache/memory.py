"""One cache in memory for the whole process, limited in bytes. What was used longest ago goes first.

    _surfaces = Memo[Surface]()
    surface = _surfaces.get(shape.digest, lambda: Surface.of(shape))

    @memoized
    def network(weights: Weights, device: str) -> Network: ...

A value is weighed with its key and with all that they refer to, and what several values share is counted once.
"""

import functools
import gc
import sys
import threading
import time
import types
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from visipam.cache.limits import limit_in_bytes

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")
DEFAULT_LIMIT_MB = 1000
_ABSENT: Any = object()
_PLAIN = {str, int, float, bool, type(None)}
_OF_THE_PROGRAM = (type, types.ModuleType, types.CodeType, types.FrameType, types.BuiltinFunctionType)


class Memo(Generic[Value]):
    """A part of the cache with keys of its own. Threads may share it. Its values are let go when it is."""

    def __init__(self) -> None:
        self._owner = weakref.ref(self)
        self._making: weakref.WeakValueDictionary[Hashable, threading.RLock] = weakref.WeakValueDictionary()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value under the key, made and kept if there is none. Threads that want the same one make it once."""
        value: Value = _store.find((self._owner, key))
        if value is not _ABSENT:
            return value
        with _store.lock:
            turn = self._making.setdefault(key, threading.RLock())
        with turn:
            value = _store.find((self._owner, key))
            return self.keep(key, make()) if value is _ABSENT else value

    def find(self, key: Hashable) -> Value | None:
        value: Value = _store.find((self._owner, key))
        return None if value is _ABSENT else value

    def keep(self, key: Hashable, value: Value) -> Value:
        _store.keep((self._owner, key), value)
        return value

    def clear(self) -> None:
        _store.drop(self._owner)


def memoized(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Keeps a function's results under its arguments, which must be hashable."""
    results = Memo[Value]()

    @functools.wraps(function, updated=())
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Value:
        return results.get((arguments, *options.items()), lambda: function(*arguments, **options))

    return call


def clear() -> None:
    """Forget every value of every `Memo`."""
    _store.drop(None)


def weigh(value: object, counted: dict[Hashable, None]) -> int:
    """The bytes of a value and of all that it refers to, except what is in `counted`, to which the rest is added."""
    total, waiting = 0, [value]
    while waiting:
        each = waiting.pop()
        if type(each) in _PLAIN:
            total += sys.getsizeof(each)
        elif id(each) not in counted and not issubclass(type(each), _OF_THE_PROGRAM):
            counted[id(each)] = None
            total += _own_bytes(each, counted)
            waiting += _held_by(each)
    return total


def _held_by(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return [value.base]
    if isinstance(value, types.FunctionType):  # whose globals are the program's
        return [value.__closure__, value.__defaults__]
    return gc.get_referents(value)


def _own_bytes(value: Any, counted: dict[Hashable, None]) -> int:
    """Python's own count, but for three libraries. They are told by name, so that none has to be imported."""
    library = str(type(value).__module__).partition(".")[0]
    if library == "pandas":  # which would add its columns' bytes, and those are counted as arrays
        return object.__sizeof__(value)
    if library == "PIL" and hasattr(value, "getbands"):
        return int(value.width * value.height) * 4
    if library == "torch" and hasattr(value, "untyped_storage"):
        if value.layout != sys.modules["torch"].strided:
            return int(value._nnz()) * (value.element_size() + 8 * value.ndim)
        storage = value.untyped_storage()
        known = (name := ("tensor", storage.data_ptr())) in counted
        counted[name] = None
        return 0 if known else int(storage.nbytes())
    return sys.getsizeof(value)


class _Store:
    """Every `Memo`'s values, oldest first. A value may grow after it is kept, so now and then all are weighed anew."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._values: OrderedDict[tuple[weakref.ref[Any], Hashable], Any] = OrderedDict()
        self._bytes, self._counted, self._due = 0.0, dict[Hashable, None](), 0.0

    def find(self, key: tuple[weakref.ref[Any], Hashable]) -> Any:
        with self.lock:
            if (value := self._values.get(key, _ABSENT)) is not _ABSENT:
                self._values.move_to_end(key)
        return value

    def keep(self, key: tuple[weakref.ref[Any], Hashable], value: object) -> None:
        limit = limit_in_bytes("VISIPAM_MEMORY_MB", DEFAULT_LIMIT_MB)
        with self.lock:
            self._values[key] = value
            self._values.move_to_end(key)
            self._bytes += self._weight(key, limit)
            if self._bytes > limit or time.monotonic() > self._due:
                self._trim(limit)

    def drop(self, owner: weakref.ref[Any] | None) -> None:
        with self.lock:
            for key in [key for key in self._values if owner is None or key[0] is owner]:
                del self._values[key]
            self._due = 0

    def _weight(self, key: tuple[weakref.ref[Any], Hashable], limit: float) -> float:
        """No value counts for more than half the limit, so that one large network can stay while it is in use."""
        return min(weigh(key[1], self._counted) + weigh(self._values[key], self._counted), limit / 2)

    def _trim(self, limit: float) -> None:
        began, room = time.monotonic(), 0.9 * limit  # the rest is for what is kept before the next trim
        self._bytes, self._counted = 0, {}
        kept = set()
        for key in reversed([key for key in self._values if key[0]() is not None]):
            before = len(self._counted)
            if self._bytes + (weight := self._weight(key, limit)) > room:
                while len(self._counted) > before:  # since a later object may be given the same id
                    self._counted.popitem()
                break
            self._bytes += weight
            kept.add(key)
        for key in self._values.keys() - kept:
            del self._values[key]
        self._due = (now := time.monotonic()) + max(10, 100 * (now - began))  # at most 1% of the time


_store = _Store()
