"""How large the caches may grow."""

import os

from visipam.errors import UserError


def limit_in_bytes(variable: str, default_mb: int) -> float:
    text = os.environ.get(variable) or str(default_mb)
    if not text.isdecimal():
        raise UserError(f"{variable} must be a whole number of megabytes, not {text!r}.")
    return int(text) * 1e6
