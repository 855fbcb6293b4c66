"""Starting the app. This module is light, so that a browser can fetch its scripts while the libraries are imported."""

import contextlib
import functools
import gc
import importlib
import threading
import webbrowser
from collections.abc import AsyncIterator

import streamlit as st

_SHARED = ("pandas", "scipy.sparse.csgraph", "scipy.spatial", "visipam.ui.navigation")
"""Pages and jobs enter these packages by their inner modules. If two threads did so at once, one could be handed a
half-made module, so they are imported before any page runs. Other libraries are imported late, by their top names."""
_importing = threading.Lock()


@contextlib.asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    threading.Thread(target=_import_shared, daemon=True).start()
    if not st.get_option("server.headless"):  # Streamlit opens a browser for a script, but not for an `App`
        threading.Thread(target=webbrowser.open, args=(_own_address(),), daemon=True).start()
    yield


def show_page() -> None:
    _import_shared()
    from visipam.ui.navigation import navigate

    navigate()


@functools.cache
def _import_shared() -> None:
    with _importing:
        gc.disable()  # it would search the new modules again and again, and they make no garbage
        try:
            for name in _SHARED:
                importlib.import_module(name)
        finally:
            gc.freeze()
            gc.enable()


def _own_address() -> str:
    host = st.get_option("server.address")
    host = "localhost" if host in (None, "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{host}:{st.get_option('server.port')}/{st.get_option('server.baseUrlPath').strip('/')}"
