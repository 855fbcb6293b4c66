"""Hands freed memory back to the system. glibc keeps it for each thread that used it, which doubles our size."""

import ctypes
import sys
import threading

_SECONDS = 2
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_due = threading.Lock()


def release_soon() -> None:
    """Call it after any work. It is done at most once in `_SECONDS`."""

    def release() -> None:
        _due.release()
        if _trim:
            _trim(0)

    if _trim and _due.acquire(blocking=False):
        timer = threading.Timer(_SECONDS, release)
        timer.daemon = True
        timer.start()
