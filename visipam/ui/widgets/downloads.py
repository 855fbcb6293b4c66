"""The one download button."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def offer(label: str, file: str, make: Callable[[], str | bytes], **options: Any) -> None:
    """The file is made at the click. A click on a page that is out of date waits for it: see `clicks.js`."""
    options = {"type": "tertiary", "key": f"save-{file}", **options}
    st.download_button(label, make, file, on_click="ignore", icon=":material/download:", **options)
