"""How far a placement is from a model's answer."""

import pandas as pd

from visipam.analysis import distances
from visipam.analysis.measures import Measure, Option
from visipam.analysis.selection import Selection
from visipam.errors import UserError

_NONE = "To measure the distance from a model, choose a model."


def from_model(selection: Selection) -> pd.Series:
    if selection.answers is None:
        name = selection.settings.model
        raise UserError(f"The answers of {name} are not here. Add it, or choose a model that is." if name else _NONE)
    return distances.to_points(selection.placements, selection.answers)


MODEL = Measure(
    name="model",
    title="Distance from a model",
    words="distance from a model's answer",
    column="model_distance",
    meaning="Pixels from the answer of the model that the analysis names.",
    values=from_model,
    unit="px",
    option=Option("model", "The model from which distances are measured.", "distance from the answer of {}", None),
    order=50,
)
