"""Sending pictures and arrays to a component."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from visipam.ui import internals, routes


def serve(data: bytes, slot: str, mimetype: str = "application/octet-stream") -> str:
    """An address named by the content, so that the browser fetches it once and not on every rerun."""
    return routes.base_path() + internals.media_path(data, mimetype, slot)


def serve_arrays(arrays: Mapping[str, np.ndarray], slot: str) -> dict[str, Any]:
    """The `url` of the arrays end to end, and their `layout`: each one's name, type, first byte and length."""
    data, layout = b"", []
    for name in sorted(arrays, key=lambda name: -arrays[name].itemsize):  # which keeps each aligned
        layout.append((name, arrays[name].dtype.name, len(data), arrays[name].size))
        data += arrays[name].tobytes()
    return {"url": serve(data, slot), "layout": layout}
