"""A disk cache of arrays, keyed by content and code, and limited in size. Damage or a full disk only costs time."""

import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from visipam import paths
from visipam.cache.code import code_digest
from visipam.cache.limits import limit_in_bytes
from visipam.io.arrays import read_npz
from visipam.io.files import replacing

Arrays = dict[str, np.ndarray]

DEFAULT_LIMIT_MB = 4096
_CHECK_BYTES = 7
_written_since_trim = float("inf")  # so that a process trims on its first write


def digest(*parts: object) -> str:
    """A hash of every byte of arrays, bytes, text, numbers, dataclasses, and lists or dicts of them."""
    hasher = hashlib.sha256()
    _feed(hasher, parts)
    return hasher.hexdigest()[:32]


def _feed(hasher: Any, part: object) -> None:
    if isinstance(part, np.generic):
        part = part.item()
    if isinstance(part, np.ndarray) and not part.dtype.hasobject:
        hasher.update(f"array{part.dtype}{part.shape}".encode())
        hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8))
    elif isinstance(part, bytes):
        hasher.update(f"bytes{len(part)}:".encode())
        hasher.update(part)
    elif part is None or isinstance(part, str | int | float):
        hasher.update(f"{part!r};".encode())
    elif isinstance(part, Mapping):
        _feed(hasher, sorted(part.items()))
    elif isinstance(part, list | tuple):
        hasher.update(f"list{len(part)}:".encode())
        for item in part:
            _feed(hasher, item)
    elif dataclasses.is_dataclass(part):
        _feed(hasher, {field.name: getattr(part, field.name) for field in dataclasses.fields(part)})
    else:
        raise TypeError(f"A {type(part).__name__} has no content hash.")


def load(kind: str, key: str) -> Arrays | None:
    """What this same code stored under the key, or None if it is absent or any bit of it has changed."""
    path = _file(kind, key)
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    if stored[-_CHECK_BYTES:] != _check(memoryview(stored)[:-_CHECK_BYTES]):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return read_npz(io.BytesIO(stored))


def store(kind: str, key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Keep arrays under a key from `digest`, if the disk allows. The least recently used go when the cache is full."""
    global _written_since_trim
    limit, packed = limit_in_bytes("VISIPAM_CACHE_MB", DEFAULT_LIMIT_MB), io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    packed.write(_check(packed.getbuffer()))
    with contextlib.suppress(OSError), replacing(_file(kind, key), durable=False) as scratch:
        scratch.write_bytes(packed.getbuffer())
    _written_since_trim += packed.tell()
    if _written_since_trim > limit / 20:
        _written_since_trim = 0
        with contextlib.suppress(OSError):
            _trim(limit)


def cached(kind: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, or its stored result. `key` holds the content, settings and weights that the result depends on."""
    function = compute.func if isinstance(compute, functools.partial) else compute
    name = digest(key, function.__module__)
    arrays = load(kind, name)
    if arrays is None:
        arrays = compute()
        store(kind, name, arrays)
    return arrays


def _check(content: memoryview) -> bytes:
    """The archive's own sums leave out its headers."""
    return b"crc" + zlib.crc32(content).to_bytes(4)


def _file(kind: str, key: str) -> Path:
    return _entries() / kind / f"{key}.{code_digest()}.npz"


def _entries() -> Path:
    return paths.cache_dir() / "arrays"


def _trim(limit: float) -> None:
    entries = []
    for path in _entries().glob("*/*.npz"):
        with contextlib.suppress(FileNotFoundError):  # another process may be trimming too
            entries.append((path.stat(), path))
    room = 0.95 * limit  # the rest is for what is written before the next trim
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            path.unlink(missing_ok=True)
