"""A published study's files: one page that holds the scripts and every plan, and the pictures and sounds."""

import base64
import json
import posixpath
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from visipam.collect import links, page
from visipam.collect.online.publication import Publication
from visipam.collect.plans import Json, Planner
from visipam.errors import UserError
from visipam.progress import Progress
from visipam.study import media, task
from visipam.study.responses.store import AWAY_HOURS

STATIC = Path(__file__).parent / "static"
INDEX, WORKER = "index.html", "keep-offline.js"
MARK = '<meta name="generator" content="visiPAM" />'
MAX_OFFLINE_MB = 200


def files(planner: Planner, made: Publication, settings: Json, progress: Progress) -> dict[str, bytes]:
    """By path. `settings` has the `service`, and whatever else its script needs.

    For a tablet the page holds the pictures and sounds too, since a tablet's browser may open no file beside it.
    """
    offline = settings["service"] == "offline"
    data = _about(planner, made) | settings | _plans(planner, made, progress)
    used, readers = json.dumps([data["plan"], data["values"]]), planner.files(made.task)
    addresses = sorted(readers.keys() & set(re.findall(r'"([^"\\]+)"', used)))
    found: dict[str, bytes] = {}
    for done, address in enumerate(addresses):
        progress(done / len(addresses), "Encoding the pictures")
        found[address] = readers[address]()
        if offline and sum(map(len, found.values())) > MAX_OFFLINE_MB * 1e6:
            raise UserError(f"The pictures and sounds are past {MAX_OFFLINE_MB} MB, the limit for a tablet's page.")
    if offline:
        return {WORKER: (STATIC / WORKER).read_bytes(), INDEX: _index(data, found)}
    return found | {INDEX: _index(data, {})}


def _about(planner: Planner, made: Publication) -> Json:
    study, sessions = planner.study, max(each.orders[0][-1].session for each in made.assignments)
    names = {
        name for factor in study.between for level in study.levels(factor) for name in (level, f"{factor}={level}")
    }
    levels = {zlib.crc32(name.encode()): task.level_named(study, name) for name in sorted(names)}
    return {
        "study": made.study,
        "publication": made.key,
        "schedule": made.schedule,
        "consent": made.task.consent,
        "sessions": [made.task.session(number).model_dump() for number in range(1, sessions + 1)],
        "groups": {
            name: [number for number, each in enumerate(made.assignments) if level and level in each.levels.items()]
            for name, level in levels.items()
        },
        "awayHours": AWAY_HOURS,
        "links": {
            "idNames": links.ID_NAMES,
            "mostId": links.MAX_ID,
            "mostParameters": links.MAX_PARAMETERS,
            "longestParameter": links.MAX_PARAMETER,
        },
    }


def _plans(planner: Planner, made: Publication, progress: Progress) -> Json:
    """Orders differ in few of a screen's fields. So screens are stored a field at a time, and each value once."""
    numbers: dict[str, int] = {}
    values: list[Any] = []

    def number(value: Any) -> int:
        if (found := numbers.setdefault(repr(value), len(values))) == len(values):
            values.append(value)
        return found

    shared: Json = {"boards": {}}
    plans: list[list[Json]] = []
    for given in made.assignments:
        progress(len(plans) / len(made.assignments), "Working out the plans")
        plans.append([])
        for steps in given.orders:
            plan = planner.plan_of(made.task, given.levels, steps)
            screens = plan.pop("screens")
            shared["boards"] |= plan.pop("boards")
            shared |= plan
            fields = dict.fromkeys(field for screen in screens for field in screen)
            plans[-1].append({f: number([number(each[f]) if f in each else -1 for each in screens]) for f in fields})
    return {"plan": shared, "values": values, "plans": plans}


def _index(data: Json, inlined: Mapping[str, bytes]) -> bytes:
    """A browser loads no module from a file on disk. An import map can hold them all, under names that aren't paths."""
    entry = f"for-{data['service']}.js"
    sources = page.files() | {file.name: file.read_bytes() for file in STATIC.iterdir() if file.is_file()}
    imports = {
        f"visipam/{name}": "data:text/javascript;charset=utf-8," + quote(text, safe=" (){}[];:,=+*!&|/'")
        for name, text in _modules(entry, lambda name: sources[name].decode()).items()
    }
    urls = {
        address: f"data:{page.MEDIA_TYPES[media.suffix(address)]};base64,{base64.b64encode(content).decode()}"
        for address, content in inlined.items()
    }
    head = [
        MARK,
        '<meta name="referrer" content="no-referrer" />',
        '<meta name="robots" content="noindex" />',
        f"<style>{''.join(text.decode() for name, text in sources.items() if name.endswith('.css'))}</style>",
        _script('type="importmap"', {"imports": imports}),
        _script('type="application/json" id="study"', data),
        _script('type="application/json" id="files"', urls),
        '<script src="jatos.js"></script>' if data["service"] == "jatos" else "",
        f'<script type="module">import "visipam/{entry}";</script>',
    ]
    plain = page.index(entry, data["plan"]["language"], data["plan"]["words"])
    plain = re.sub(r'<link rel="stylesheet".*?>|<script .*?</script>', "", plain)
    return plain.replace("</head>", "\n".join([*head, "</head>"]), 1).encode()


def _modules(name: str, read: Callable[[str], str], found: dict[str, str] | None = None) -> dict[str, str]:
    """A module and all that it imports, with each relative import as a name of the import map."""
    found = {} if found is None else found

    def mapped(match: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2]))
        _modules(other, read, found)
        return f'{match[1]}"visipam/{other}"'

    if name not in found:
        found[name] = ""
        found[name] = re.sub(r'(from |import[ (])"(\.\.?/[^"]+)"', mapped, read(name))
    return found


def _script(attributes: str, content: Json) -> str:
    """No text of the experimenter's can end the element."""
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f"<script {attributes}>{text}</script>"
