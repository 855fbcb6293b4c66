"""A JATOS study archive: one folder of assets, and a `.jas` file that describes the study in JATOS's format 3."""

import json
import re
import uuid
import zipfile
from collections.abc import Iterable
from typing import IO

_WORKERS = ["Jatos", "PersonalSingle", "PersonalMultiple", "GeneralSingle", "GeneralMultiple"]


def write(file: IO[bytes], assets: Iterable[tuple[str, bytes]], identity: str, name: str) -> None:
    """JATOS takes two archives with one `identity` for the same study, and offers to overwrite it, keeping its links.

    A participant's browser can read the title, so the study's `name`, which may tell its aim, goes in the comments.
    """
    study, component, batch = (str(uuid.uuid5(uuid.NAMESPACE_OID, f"{identity} {part}")) for part in range(3))
    folder = f"visipam-{study[:8]}"
    described = {
        "uuid": study,
        "title": f"visiPAM study {study[:8]}",
        "comments": re.sub(r"[<>&]", " ", name),  # JATOS refuses anything that looks like HTML
        "dirName": folder,
        "componentList": [
            {"uuid": component, "title": "Task", "htmlFilePath": "index.html", "reloadable": True, "active": True}
        ],
        "batchList": [{"uuid": batch, "title": "Default", "active": True, "allowedWorkerTypes": _WORKERS}],
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{folder}.jas", json.dumps({"version": "3", "data": described}))
        for path, content in assets:
            archive.writestr(f"{folder}/{path}", content)
