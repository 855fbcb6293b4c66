"""NumPy's files."""

import threading
from pathlib import Path
from typing import BinaryIO

import numpy as np

_headers = threading.Lock()
"""NumPy reads a header with `ast`, which early releases of Python 3.11 and 3.12 let two threads corrupt."""


def read_npz(file: Path | BinaryIO) -> dict[str, np.ndarray]:
    """Nothing is unpickled."""
    with _headers, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)
