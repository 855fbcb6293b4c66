"""The evidence that a marker belongs in a target cell, and that it has no analogy. Higher means a better match."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from visipam.models.dense.description import Placement, Sites, as_tensor
from visipam.models.dense.readings import Carried
from visipam.models.dense.structure import Alignment
from visipam.models.dense.tuning import TUNING
from visipam.stimuli.view import Markers
from visipam.vision import body_map

Cues = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Evidence:
    """For M markers, R readings and C cells: each cue is (M, R, C) or broadcasts to it, and so does `cost`.

    `likeness` is near 1 for two objects of a kind, and otherwise near 0. `look` is the markers' (M, D) features, and
    each sign of refusal is (M,).
    """

    likeness: Tensor
    families: dict[str, Cues]
    cost: Tensor
    carried: Carried
    look: Tensor
    signs: Cues
    height: Tensor
    """(M,): each marker's, from −0.5 to 0.5."""
    open_to_leaning: Tensor
    """(R,): how far a person's leaning to the turned reading counts for each."""

    @property
    def cues(self) -> Cues:
        return {name: cue for family in self.families.values() for name, cue in family.items()}


def _alike(own: Tensor, cells: Tensor, softness: float = TUNING.softness) -> Tensor:
    """Minus a smoothed distance, from markers' (R, M, D) or (M, D) values to cells' (C, D). D = 1 may be left out."""
    own, cells = (own[..., None], cells[:, None]) if cells.ndim == 1 else (own, cells)
    own = own[:, None] if own.ndim == 2 else own.transpose(0, 1)
    return -((own[:, :, None] - cells).square().sum(-1) + softness**2).sqrt()


def _logarithm(lengths: Tensor) -> Tensor:
    return (lengths + TUNING.least_thickness).log()


def gather(pair: Alignment, given: Markers, kinds: tuple[float, float]) -> Evidence:
    """`kinds` is the resemblance at which two objects are as likely of a kind as not, and the width of that step."""
    markers, readings = pair.source.at(given), pair.readings
    placed, carried = pair.source.place(markers.geometry, pair.source_axes), readings.carry(markers)
    likeness = ((pair.resemblance - kinds[0]) / kinds[1]).sigmoid()
    # People were seen to favour the same place on screen, but never with two objects of a kind facing apart.
    as_shown = 1 - likeness * (readings.fit.exp() @ readings.turned)
    turned = readings.turned[:, None]
    families = {
        "look": _appearance(pair, markers),
        "geometry": _geometry(pair, markers, placed) | _in_picture(pair, markers, placed, as_shown),
        "readings": {
            "reading_fit": readings.fit.clamp(min=-5)[:, None],
            "near_map": carried.near,
            "far_map": carried.far,
            "turned": as_shown * turned,
        },
        "parts": _structure(pair, markers, placed),
        "biases": _biases(pair, markers, placed, as_shown),
    }
    source = pair.source.cells
    elsewhere = torch.cdist(markers.geometry.points, source.geometry.points) > TUNING.elsewhere
    look = families["look"]
    signs = {
        "repeated": (markers.look.raw @ source.look.raw.T)
        .where(elsewhere, torch.nan)
        .nanquantile(0.9, 1)
        .nan_to_num(1),
        "best_match": look["raw_look"].amax((1, 2)),
        "mutual_match": (look["look"] + look["unrivalled"]).amax((1, 2)),
        "map_doubt": carried.doubt.amin(1).log(),
        "energy": pair.solved[1].amin().expand(len(given.pixels)),
    }
    if pair.animals:
        body = families["body"] = _on_body(pair.source.body_at(markers.geometry.pixels), pair.target.body)
        signs |= {"best_place": body["on_body"].amax((1, 2)), "best_kind": body["on_either_side"].amax((1, 2))}
    cost = TUNING.turn_cost * (1 - as_shown) * turned
    leaning = (1 - likeness) * readings.turned
    return Evidence(likeness, families, cost, carried, markers.look.raw, signs, placed.height[0], leaning)


def _appearance(pair: Alignment, markers: Sites) -> Cues:
    own, cells, sign = markers.look, pair.target.look, pair.on_screen[:, :1, 0]
    side, texture = (own.side @ cells.side.T)[:, None], (own.texture @ cells.texture.T)[:, None]
    return {
        "look": (own.centred @ cells.centred.T)[:, None],
        "raw_look": (own.raw @ cells.raw.T)[:, None],
        "context": (markers.context @ pair.target.cells.context.T)[:, None],
        "unclaimed": -pair.claims[0],
        "unrivalled": -pair.claims[1],
        "texture": texture,
        "texture_facing": sign * (texture - texture.amax(2, keepdim=True)),
        "same_side": side,
        "read_side": sign * side,
    }


def _on_body(own: Tensor, cells: Tensor) -> Cues:
    shared, either = (body_map.overlap(*pair)[:, None] for pair in ((own, cells), map(body_map.sideless, (own, cells))))
    return {
        "on_body": (shared + 0.01).log(),
        "close_on_body": -(1.01 - shared).sqrt(),
        "on_either_side": -(1.01 - either).sqrt(),
        "body_side": body_map.same_side(own, cells)[:, None],
    }


def _geometry(pair: Alignment, markers: Sites, placed: Placement) -> Cues:
    own, cells, there = markers.geometry, pair.target.cells.geometry, pair.target.placed_cells
    return {
        **{
            f"box_{name}": _alike(placed.box[..., axis], there.box[:, axis], TUNING.place_softness)
            for axis, name in enumerate("xyz")
        },
        "height": _alike(placed.height, there.height),
        "lateral": _alike(placed.lateral, there.lateral),
        "thickness": _alike(_logarithm(own.thickness), _logarithm(cells.thickness)),
        "eccentricity": _alike(own.eccentricity, cells.eccentricity),
        "bulk": _alike(own.bulk, cells.bulk),
        "tip": _alike(own.tip, cells.tip),
        "direction": _alike(placed.direction, there.direction),
        "in_part": _alike(own.in_part @ pair.on_screen.mT, cells.in_part),
        "read_twin": (own.among_twins @ pair.on_screen.mT @ cells.among_twins.T).transpose(0, 1).tanh(),
        "same_twin": (own.among_twins[:, :1] @ cells.among_twins[:, :1].T)[:, None].tanh(),
        "normal": (placed.normal @ there.normal.T).transpose(0, 1),
        "inset": _alike(_logarithm(own.inset), _logarithm(cells.inset)),
    }


def _in_picture(pair: Alignment, markers: Sites, placed: Placement, as_shown: Tensor) -> Cues:
    """How far the object goes on below and above; and places under a turn, which swaps near and far in a picture."""
    own, cells = (_logarithm(each.geometry.reach) for each in (markers, pair.target.cells))
    box, turned = pair.target.placed_cells.box, as_shown * pair.readings.turned[:, None]
    return {
        "below": as_shown * _alike(own[:, 0], cells[:, 0]),
        "above": as_shown * _alike(own[:, 1], cells[:, 1]),
        "turned_x": turned * _alike(placed.box[..., 0], box[:, 0], TUNING.place_softness),
        "turned_y": turned * _alike(placed.box[..., 1], box[:, 1], TUNING.place_softness),
    }


def _structure(pair: Alignment, markers: Sites, placed: Placement) -> Cues:
    """PAM's evidence: the mapped parts, the marker's offset carried over to them, and the better reading."""
    (source, target), (mapping, energy) = pair.partitions, pair.solved
    there, belongs = pair.target.placed_cells, source.membership(markers)
    mapped = belongs @ mapping  # (R, M, K)
    carried = mapped @ target.mean(there.box) + placed.box - belongs @ source.mean(pair.placed_source.box)
    return {
        "mapped_part": (mapped @ target.cell_membership.T + 0.01).log().transpose(0, 1),
        "carried": _alike(carried * there.extent, there.box * there.extent, TUNING.place_softness),
        "reading_energy": (energy.mean() - energy)[:, None],
    }


def _biases(pair: Alignment, markers: Sites, placed: Placement, as_shown: Tensor) -> Cues:
    """Where answers lean whatever the analogy, such as to a part's middle and to the same place on screen."""
    own, cells, there = markers.geometry, pair.target.cells.geometry, pair.target.placed_cells
    from_middle = cells.in_part.norm(dim=1)
    frames = [as_tensor(np.array(each.view.size)) for each in (pair.source, pair.target)]
    return {
        "same_pixel": as_shown * _alike(own.pixels / frames[0], cells.pixels / frames[1], TUNING.screen_softness),
        "turned_high": as_shown * (pair.readings.turned[:, None] * placed.height).T[..., None],
        "midline": -there.box[:, 0].abs() * (1 - 2 * placed.box[..., 0].abs()).T[..., None],
        "upward": _alike(placed.normal[..., 1], there.normal[:, 1]),
        "from_middle": _alike(own.in_part.norm(dim=1), from_middle),
        "part_middle": -from_middle,
        "not_a_tip": -cells.tip,
        "extremity": cells.eccentricity,
        "medial": (_logarithm(cells.inset) - _logarithm(cells.thickness)).exp().clamp(max=1),
    }
