"""An analysis laid out for other programs, and what each column means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from visipam.analysis import design, distances, measures, parts, readings
from visipam.analysis.distances import MARKER
from visipam.analysis.exclusions import KEYS
from visipam.analysis.listings import labelled
from visipam.analysis.results import Analysis
from visipam.study.study import Study

_SURFACE = ["surface_x", "surface_y", "surface_z"]
_DETAILS = ["trial", "trial_phase", "trial_session", "trial_block", "marker_order", "response_time", "confidence"]
MEANINGS = {
    "participant": "Who answered.",
    "item": "A source and a target, with markers on the source.",
    "marker": "Which of the item's markers.",
    "part": "The part of the source that the marker is on.",
    "source_object": "The object that bore the marker.",
    "target_object": "The object on which it was placed.",
    "x": "The placement, in pixels of the response frame from its left. Empty for no analogy.",
    "y": "The same, from its top.",
    "no_analogy": "Whether the participant saw no matching place.",
    "trial": "The item's place in this participant's order.",
    "trial_phase": "The phase of the task that the trial was in.",
    "trial_session": "The session that the trial was in.",
    "trial_block": "The block that the trial was in.",
    "marker_order": "Where markers came one at a time, this one's place in the trial.",
    "view_azimuth": "Degrees about the vertical from which the target was seen.",
    "view_elevation": "Degrees above the horizontal from which it was seen.",
    **{
        name: f"The {name[-1]} of the target's surface nearest to the placement, in its file's coordinates."
        for name in _SURFACE
    },
    "chosen_keypoint": "The target's keypoint nearest to the placement, in the picture.",
    "chosen_part": "That keypoint's name, less its side and number.",
    "choice": "In a forced choice, the place that was taken.",
    "cluster": "1, or 2 for the smaller cluster of a marker that the dip test split.",
    "reading": "straight or turned, on the markers that have two readings.",
    "data": "simulated, if no person gave these responses.",
}
_OF_A_MODEL = {
    "x": "The x that the model {} answered; for a density, its mean.",
    "y": "The y that the model {} answered.",
    "distance": "Pixels from the placement to the answer of the model {}.",
}


def long(analysis: Analysis, models: Mapping[str, pd.DataFrame] | None = None) -> pd.DataFrame:
    """A row for each kept response. A "no analogy" row has no place and no distance."""
    study, rows, placed = analysis.study, analysis.responses, analysis.placements
    rows = rows.assign(
        distance=analysis.distances["distance"], **{axis: rows[axis].mask(rows["no_analogy"]) for axis in "xy"}
    )
    keypoints = parts.nearest_keypoints(study, placed)
    found = {
        "chosen_keypoint": keypoints,
        "chosen_part": keypoints.dropna().map(parts.part_of),
        "choice": parts.choices(study, placed),
        "cluster": (analysis.clusters.nearest["cluster"] + 1).astype("Int64"),
        "reading": analysis.readings.of(placed).map(dict(enumerate(readings.NAMES))),
    }
    added = [_on_shapes(study, rows), pd.DataFrame(found, rows.index)]
    if (column := analysis.measure.column) not in ("distance", *_DETAILS):
        added.append(analysis.measured[[column]])
    for name, points in (models or {}).items():
        answers = rows[MARKER].join(points.set_index(MARKER)[["x", "y"]], on=MARKER)[["x", "y"]]
        added.append(answers.assign(distance=distances.to_points(rows, points)).add_prefix(f"{name}_"))
    design_columns = ["part", "source_object", "target_object", *study.within, *study.between]
    table = rows.filter([*KEYS, *design_columns, "x", "y", "no_analogy", "distance", *_DETAILS])
    more = pd.concat(added, axis=1).dropna(axis=1, how="all")
    return labelled(analysis, table.join(more.rename(columns={name: f"{name}_found" for name in table})))


def _on_shapes(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's view of a target shape, and its placement on the surface."""
    places, found = rows[["x", "y"]].to_numpy(float), np.full((len(rows), 5), np.nan)
    for item, index in rows.groupby("item").indices.items():
        view, placed = study.views(str(item))[1], index[np.isfinite(places[index, 0])]
        if view.shape is not None and view.camera is not None:
            mirrored = study.pose(str(item)).mirror  # its camera faces the mirrored shape from the other side
            found[index, :2] = (-view.camera.azimuth if mirrored else view.camera.azimuth) % 360, view.camera.elevation
            found[placed, 2:] = view.shape.from_canonical(study.on_surface(str(item), places[placed]))
    return pd.DataFrame(found, rows.index, ["view_azimuth", "view_elevation", *_SURFACE])


def wide(analysis: Analysis) -> pd.DataFrame:
    """A row for each participant, with a column of the measure's means for each condition, as JASP and SPSS take it."""
    within, column = [factor for factor in analysis.factors if not factor.between], analysis.measure.column
    cells = analysis.cells.assign(cell=design.cell_numbers(within, analysis.cells))
    prefix = [] if column == "distance" and within else [column]
    names = ["_".join([*prefix, *levels]) for levels in design.cells(within)]
    table = cells.pivot(index="participant", columns="cell", values=column)
    table = table.reindex(index=cells["participant"].unique(), columns=range(len(names))).set_axis(names, axis=1)
    groups = analysis.study.participants.reindex(index=table.index, columns=analysis.study.between)
    return labelled(analysis, pd.concat([groups, table], axis=1).reset_index())


def codebook(analysis: Analysis, table: pd.DataFrame, models: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each `column` of the long table, with its `meaning`."""
    meanings = MEANINGS | {measure.column: measure.meaning for measure in measures.available().values()}
    meanings |= {f"{name}_found": words for name, words in meanings.items()}
    meanings |= {f"{name}_{column}": words.format(name) for name in models for column, words in _OF_A_MODEL.items()}
    for factor in analysis.study.factors:
        kind = "between" if factor.between else "within"
        meanings[factor.name] = f"A factor {kind} participants. Its levels: {', '.join(factor.levels)}."
    return pd.DataFrame({"column": table.columns, "meaning": [meanings[column] for column in table.columns]})
