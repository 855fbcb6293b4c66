"""The one download button.

Streamlit's own drops a file once two runs have ended, which a progress bar brings about before the browser has fetched
it. So `session/clicks.js` takes the click, and has the file made and sent in one request to our own route.
"""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import streamlit as st
from starlette.responses import Response

from visipam import cache
from visipam.ui.routes import Offers
from visipam.ui.session.model import kept


def offer(label: str, file: str, make: Callable[[], str | bytes], **options: Any) -> None:
    """The file is made at the click, which shows any `UserError`. On a page that is out of date, the click waits."""
    options = {"type": "tertiary", "key": f"save-{file}", **options}
    name = f"download-{cache.digest(options['key'])[:12]}"
    headers = {"X-File-Name": quote(file)}
    kept(Offers).handlers[name] = lambda _: Response(make(), headers=headers, media_type="application/octet-stream")
    with st.container(key=name, width=options.get("width", "content")):
        st.button(label, icon=":material/download:", **options)
