"""What really made an answer: the mapping that was used, and each term's part in the choice."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from visipam.models.engine import readout
from visipam.models.engine.pairs import Shown
from visipam.models.engine.readings import Lineup, Reading
from visipam.models.engine.sites import Sites
from visipam.models.engine.terms import TERMS
from visipam.models.protocol import Explanation, Parts, TermMaps
from visipam.stimuli.view import View

if TYPE_CHECKING:
    import pandas as pd

SHOWN_PARTS = 12
RIVAL = 0.15
"""An answer's rival is the likeliest place that is farther from it than this share of the target's length."""
OF_SCENES = {
    "figure_look": "The figure looks like the marked one.",
    "figure_relations": "It stands to the other figures as the marked one does.",
    "figure_unclaimed": "No other figure of the source maps to it.",
}
WORDS = (
    OF_SCENES
    | TERMS
    | {
        "one_reading": "The reading is the pair's likelier one, which all markers follow. The density leaves this out.",
        "contour": "The place is on the contour, as the marker is.",
    }
)
"""All that can choose an answer."""


def of_reading(
    shown: Shown,
    lineup: Lineup,
    reading: Reading,
    weighted: readout.Terms,
    places: np.ndarray,
    pixels: np.ndarray,
    answers: np.ndarray,
) -> Explanation:
    """The reading's nodes are gathered into a few parts that a person can tell apart.

    `weighted` are the terms' log-odds at C own `places` (C, 3), which show at `pixels`. The (M, 3) `answers`
    are own places too.
    """
    sides = zip((lineup.source, lineup.target), shown.views, reading.mapping.shape, strict=True)
    (source, rows), (target, columns) = (_parts(*side) for side in sides)
    history = rows @ reading.history @ columns.T + 1e-12
    history /= history.sum(2, keepdims=True)
    similarity = rows @ lineup.node_similarity @ columns.T / np.outer(rows.sum(1), columns.sum(1))

    logits, gaps = sum(weighted.values()), cdist(answers, places)
    full = {name: np.broadcast_to(values, np.shape(logits)) for name, values in weighted.items()}
    markers, best, readings = np.arange(len(answers)), np.max(logits, 1), np.argmax(logits, 1)
    chosen = gaps.argmin(1)
    rivals = np.where(gaps >= np.minimum(RIVAL * lineup.target.size, gaps.max(1, keepdims=True)), best, -np.inf).argmax(
        1
    )
    contributions = {
        name: values[markers, readings[markers, chosen], chosen] - values[markers, readings[markers, rivals], rivals]
        for name, values in full.items()
    }
    maps = {name: np.take_along_axis(values, readings[:, None], 1)[:, 0] for name, values in full.items()}
    shown_maps = TermMaps(
        [pixels] * len(answers), [{name: each[row] for name, each in maps.items()} for row in markers], pixels[rivals]
    )
    return Explanation(
        source, target, similarity, history[-1], history, history[-1].argmax(1), table(contributions), shown_maps
    )


def table(contributions: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """From each term's (M,) values to a row for each marker, counted from 1, and term."""
    import pandas as pd

    wide = pd.DataFrame({name: np.asarray(values, float) + 0.0 for name, values in contributions.items()})
    return (
        wide.set_axis(wide.index + 1)
        .rename_axis(index="marker", columns="term")
        .stack()
        .reset_index(name="contribution")
    )


def _parts(sites: Sites, view: View, nodes: int) -> tuple[Parts, np.ndarray]:
    """The regions round the first few nodes, and (P, N) which nodes are in each."""
    labels = sites.distances[: min(SHOWN_PARTS, nodes)].argmin(0)
    points = sites.points if sites.flat else view.geometry[0].to_canonical(sites.points)
    members = (labels == np.unique(labels)[:, None]).astype(float)
    return Parts(points, members.argmax(0), members @ points / members.sum(1, keepdims=True)), members[:, :nodes]
