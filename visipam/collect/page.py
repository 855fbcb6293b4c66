"""The participants' page as static files, which are the same for every back end."""

import html
import string
from collections.abc import Mapping
from pathlib import Path

from visipam.study import media, tasks

STATIC = Path(__file__).parent / "static"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", **media.PICTURES, **media.SOUNDS}


def files() -> dict[str, bytes]:
    """The scripts and the styles, by address. `types.js` gathers the script of each way of answering."""
    found = {file.name: file.read_bytes() for file in sorted(STATIC.iterdir()) if file.suffix in MEDIA_TYPES}
    found |= {f"types/{name}.js": kind.script().read_bytes() for name, kind in tasks.types().items()}
    exports = [f'export {{ default as {name} }} from "./types/{name}.js";\n' for name in tasks.types()]
    return found | {"types.js": "".join(exports).encode()}


def index(script: str, language: str, words: Mapping[str, str]) -> str:
    """`script` is the back end's. The page carries the few words that are needed before anything else has loaded."""
    texts = {key: html.escape(words[key]) for key in ("title", "needs_javascript", "offline", "unavailable")}
    template = string.Template((STATIC / "index.html").read_text(encoding="utf-8"))
    return template.substitute(texts, language=language, script=script)
