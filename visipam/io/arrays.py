"""NumPy's files."""

import threading
from pathlib import Path
from typing import BinaryIO

import numpy as np

PARSING = threading.Lock()
"""Held round any use of `ast`, as for NumPy's headers. In early Python 3.11 and 3.12, two threads corrupt it."""


def read_npz(file: Path | BinaryIO) -> dict[str, np.ndarray]:
    """Nothing is unpickled."""
    with PARSING, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)
