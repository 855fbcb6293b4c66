"""Whether a placement is on a part of the target."""

import pandas as pd

from visipam.analysis import parts
from visipam.analysis.distances import MARKER
from visipam.analysis.measures import Measure, Option
from visipam.analysis.selection import Selection
from visipam.study.study import Study


def on_part(selection: Selection) -> pd.Series:
    """On the part that the settings name, or else on the one most chosen for its marker in any pose."""
    study, placements = selection.study, selection.placements
    chosen = parts.nearest_keypoints(study, placements).dropna().map(parts.part_of)
    rows = placements.loc[chosen.index, MARKER]
    by_marker = chosen.groupby([rows["item"].map(study.bases), rows["marker"]])
    return chosen == (selection.settings.part or by_marker.transform(lambda own: own.mode().iloc[0]))


def _lacking(study: Study) -> str:
    return "" if parts.names(study) else "To measure the part chosen, the study's target objects need named keypoints."


PART = Measure(
    name="part",
    title="The part chosen",
    words="share of placements on the part that most people chose",
    column="on_part",
    meaning="1 if the placement is on the part that the analysis counts.",
    values=on_part,
    binary=True,
    of_some_markers=True,
    option=Option(
        "part", "The part that --measure part counts.", "share of placements on the {}", parts.names, "The most chosen"
    ),
    lacking=_lacking,
    order=10,
)
