"""visiPAM: a lab bench for visual analogy. The public names are imported when first used."""

import importlib
from typing import Any

__version__ = "0.4.0"

_HOMES = {
    "Camera": "visipam.stimuli.camera",
    "Graph": "visipam.mapping.graph",
    "Picture": "visipam.stimuli.picture",
    "Shape": "visipam.stimuli.shape",
    "UserError": "visipam.errors",
    "View": "visipam.stimuli.view",
    "induce_schema": "visipam.models.schema.induction",
    "load": "visipam.stimuli.files",
    "map_markers": "visipam.models.map_markers",
    "match_parts": "visipam.models.match_parts",
    "open_schema": "visipam.models.schema.stored",
    "open_study": "visipam.study.sources",
    "pam": "visipam.mapping.pam",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'visipam' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
