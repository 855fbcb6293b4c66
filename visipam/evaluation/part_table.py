"""Which part of the target people and a model chose, to tell a wrong leg from a wrong part."""

import pandas as pd

from visipam.analysis.parts import nearest_keypoints, part_of
from visipam.analysis.people import KEYS
from visipam.evaluation.comparison import Comparison

OUTCOMES = ("same place", "same part, another one", "another part")
_BLANK = "none"


def chosen_parts(comparison: Comparison, model: str) -> pd.DataFrame:
    """For each marker whose target has keypoints: the part most people chose, the model's, and the `outcome`.

    A placement, or the model's top mode, chooses the keypoint nearest to it in the picture.
    """
    study, placed = comparison.study, comparison.responses[~comparison.responses["no_analogy"]]
    theirs = (
        nearest_keypoints(study, placed).dropna().groupby([placed[key] for key in KEYS]).agg(lambda own: own.mode()[0])
    )
    markers = comparison.design[KEYS].merge(study.markers[[*KEYS, "part"]])
    markers[["x", "y"]] = comparison.places(model, mode=True)
    nearest = nearest_keypoints(study, markers)
    markers = markers.assign(ours=nearest.mask(comparison.blank(model), _BLANK))[nearest.notna()]
    rows = []
    for item, marker, part, ours in markers[[*KEYS, "part", "ours"]].to_numpy():
        usual = theirs[item, marker]
        outcome = OUTCOMES[0 if ours == usual else 1 if part_of(ours) == part_of(usual) else 2]
        rows.append((item, marker, part_of(part), part_of(usual), part_of(ours), outcome))
    return pd.DataFrame(rows, columns=["item", "marker", "source part", "people's part", "model's part", "outcome"])


def part_table(comparison: Comparison, model: str) -> pd.DataFrame:
    """Counts of each outcome, for each source part and the part that most people mapped it to."""
    chosen = chosen_parts(comparison, model)
    counts = chosen.groupby(["source part", "people's part"])["outcome"].value_counts().unstack(fill_value=0)
    wrong = chosen[chosen["outcome"] == OUTCOMES[2]].groupby(["source part", "people's part"])["model's part"]
    instead = wrong.agg(lambda parts: ", ".join(f"{part} ({n})" for part, n in parts.value_counts().items()))
    table = counts.reindex(columns=list(OUTCOMES), fill_value=0).assign(**{"chosen instead": instead})
    return table.fillna({"chosen instead": ""}).rename_axis(columns=None).reset_index()
