"""Bytes as text: the one decoder."""

import chardet

from visipam.errors import UserError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp932", "cp949", "gb18030", "mac_roman")
"""What spreadsheets save. Given every code page to choose from, chardet takes a few accents for a rare one's."""
_ODDS = {"cp1252": 1.8, "mac-roman": 1.5}
"""In a table with few words, Núñez is about as likely as Núńez. Western text wins such near ties."""


def decoded(data: bytes, name: str) -> str:
    """Unicode, or a common code page, without byte-order marks. `name` is for the message if it isn't text."""
    ranked = chardet.detect_all(
        data, True, max_bytes=len(data) + 1, compat_names=False, include_encodings=_UNICODE + _CODE_PAGES
    )
    found = max(ranked, key=lambda each: each["confidence"] * _ODDS.get(str(each["encoding"]), 1))["encoding"]
    if found is None:
        raise UserError(f"{name} is not text. Save a table as CSV UTF-8 or xlsx.")
    return data.decode(found, "replace").replace("\ufeff", "")
