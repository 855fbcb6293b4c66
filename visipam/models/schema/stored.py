"""A schema's file: NumPy arrays in a zip, with a JSON `header` that carries the version. Nothing is pickled."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Literal

import numpy as np

from visipam.errors import UserError
from visipam.io import documents
from visipam.io.arrays import read_npz
from visipam.models.engine.sites import Frame
from visipam.models.schema.links import Link, Reading, Way
from visipam.models.schema.members import Member
from visipam.models.schema.poses import Rival
from visipam.models.schema.schema import Schema

MOST_MB = 1000
_OF_A_MEMBER = ("standing", "size", "points", "normals", "look", "form", "between", "owner", "fine")


class _Link(documents.Record):
    """`exact` is the number of the reading that has ways for every site."""

    source: int
    target: int
    exact: int
    odds: list[float]
    misfits: list[float]


class _Header(documents.Record):
    version: int = 1
    names: list[str]
    links: list[_Link]
    induced: int
    medium: Literal["shapes", "pictures", "silhouettes", "photos"]
    encoder: str
    encoder_digest: str
    alpha: float
    look_weight: float


_SETTINGS = tuple(_Header.model_fields)[3:]


def to_bytes(schema: Schema) -> bytes:
    arrays, links = {"poses": schema.poses, "look_axes": schema.look_axes}, []
    arrays |= {f"rivals/{name}": np.array([getattr(each, name) for each in schema.rivals]) for name in Rival._fields}
    for number, one in enumerate(schema.members):
        own = one.frame._asdict() | {name: getattr(one, name) for name in _OF_A_MEMBER}
        arrays |= {f"objects/{number}/{name}": np.asarray(values) for name, values in own.items()}
    for number, link in enumerate(schema.links):
        exact, ways = next((rank, each.ways) for rank, each in enumerate(link.readings) if each.ways)
        arrays[f"links/{number}/turns"] = link.turns
        for side, way in enumerate(ways):
            own = way._asdict() | {"matches": np.array([each.matches[side] for each in link.readings], np.int16)}
            arrays |= {f"links/{number}/{side}/{name}": values for name, values in own.items()}
        scores = {"odds": link.odds.tolist(), "misfits": [each.misfit for each in link.readings]}
        links.append(_Link(source=link.source, target=link.target, exact=exact, **scores))
    header = _Header(names=list(schema.names), links=links, **{name: getattr(schema, name) for name in _SETTINGS})
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, header=np.frombuffer(header.model_dump_json().encode(), np.uint8), **arrays)
    return packed.getvalue()


def open_schema(file: str | Path) -> Schema:
    """What `Schema.save` wrote."""
    if not (file := Path(file).expanduser()).is_file():
        raise UserError(f"There is no file at {file}.")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(each.file_size for each in archive.infolist()) > MOST_MB * 1e6:
                raise UserError(f"{file} is past the limit of {MOST_MB} MB.")
        arrays = read_npz(file)
        return _schema(documents.parse(_Header, arrays["header"].tobytes(), str(file)), arrays)
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, EOFError, MemoryError) as error:
        raise UserError(f"{file} is cut off or damaged, or is not a schema that visiPAM saved.") from error


def _schema(header: _Header, arrays: dict[str, np.ndarray]) -> Schema:
    def member(number: int, name: str) -> Member:
        centre, axes, unit, *rest = (arrays[f"objects/{number}/{each}"] for each in (*Frame._fields, *_OF_A_MEMBER))
        return Member(name, Frame(centre, axes, float(unit)), *rest)

    def link(number: int, own: _Link) -> Link:
        matches = zip(*(arrays[f"links/{number}/{side}/matches"] for side in (0, 1)), strict=True)
        rows = zip(arrays[f"links/{number}/turns"], own.odds, own.misfits, matches, strict=True)
        there, back = (Way(*(arrays[f"links/{number}/{side}/{name}"] for name in Way._fields)) for side in (0, 1))
        if (len(there.landings), len(back.landings)) != (
            len(members[own.source].points),
            len(members[own.target].points),
        ):
            raise ValueError
        return Link(own.source, own.target, [Reading(*row) for row in rows]).with_ways(own.exact, there, back)

    members = [member(*each) for each in enumerate(header.names)]
    rivals = [Rival(*row) for row in zip(*(arrays[f"rivals/{name}"] for name in Rival._fields), strict=True)]
    links, settings = [link(*each) for each in enumerate(header.links)], header.model_dump(include=set(_SETTINGS))
    return Schema(
        members, links, arrays["poses"].reshape(len(members), 3, 3), rivals, look_axes=arrays["look_axes"], **settings
    )
