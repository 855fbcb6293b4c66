"""False alarms and misses of the check for coordinates in another frame.

python benchmarks/frames.py [RUNS]
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from markdown_tables import table

from visipam import UserError, open_study
from visipam.evaluation.predictions import predict_study
from visipam.study.responses import frames
from visipam.study.study import Study

Change = Callable[[np.ndarray], np.ndarray]
"""Of (N, 2) places in a frame of 400 × 300, which both studies have."""
RANDOM = np.random.default_rng(1)
FRAME = np.array([400, 300])
LENGTHS = (8, 24, 96)

WRONG: dict[str, Change] = {
    "y upwards": lambda places: places * (1, -1) + (0, 300),
    "x and y swapped": lambda places: places[:, ::-1],
    "percentages": lambda places: places / FRAME * 100,
    "half scale": lambda places: places / 2,
    "scaled by 0.8": lambda places: places * 0.8,
    "scaled by 1.25": lambda places: places * 1.25,
}
HONEST: dict[str, Change] = {
    "as they answered": lambda places: places,
    "with noise of 25 px": lambda places: RANDOM.normal(places, 25),
    "all off by up to 30 px each way": lambda places: places + RANDOM.uniform(-30, 30, 2),
    "answers to other items": RANDOM.permutation,
    "anywhere": lambda places: RANDOM.uniform(0, FRAME, places.shape),
    "about the centre": lambda places: RANDOM.normal(FRAME / 2, RANDOM.uniform(10, 60), places.shape),
    "about any one spot": lambda places: RANDOM.normal(RANDOM.uniform(0, FRAME), RANDOM.uniform(1, 20), places.shape),
    "just out of the home corner": lambda places: (340, 60) + np.abs(RANDOM.normal(0, 30, places.shape)) * (-1, 1),
}


def refused(
    study: Study, rows: pd.DataFrame, change: Change, others: pd.DataFrame | None = None, **options: Any
) -> bool:
    places = change(rows[["x", "y"]].to_numpy())
    if change in HONEST.values():
        places = places.clip(0, FRAME)
    try:
        frames.check(study, pd.concat([rows.assign(x=places[:, 0], y=places[:, 1]), others]), "The table", **options)
    except UserError:
        return True
    return False


def one_person(studies: list[Study], length: int, runs: int) -> Iterator[tuple[Study, pd.DataFrame, pd.DataFrame]]:
    """Some of a participant's placements, and all of the next three participants'."""
    for study in studies:
        people = [rows for _, rows in study.responses.query("not no_analogy").groupby("participant")]
        people = [rows for rows in people if len(rows) >= LENGTHS[1]]
        for run in range(runs // len(studies)):
            rows, *others = (people[(run + step) % len(people)] for step in range(4))
            yield study, rows.sample(min(length, len(rows)), random_state=RANDOM), pd.concat(others)


def main(runs: str = "400") -> None:
    studies = [open_study("published"), open_study("demo")]
    whole = [(study, study.responses.query("not no_analogy")) for study in studies]
    models = [
        (study, predict_study(study, name).points) for study in studies for name in ("same-pixel", "bounding-box")
    ]
    models += [(studies[0], read()) for read in studies[0].recorded.values()]
    rows = []
    for words, change in (HONEST | WRONG).items():
        row = {"answers": words}
        for length in LENGTHS:
            found = [
                refused(study, own, change, others, by="participant")
                for study, own, others in one_person(studies, length, int(runs))
            ]
            row[f"one person, up to {length} placements"] = f"{sum(found)} of {len(found)}"
        row["a whole study"] = f"{sum(refused(*each, change, by='participant') for each in whole)} of {len(whole)}"
        row["a model"] = f"{sum(refused(*each, change, may_stray=0.25) for each in models)} of {len(models)}"
        rows.append(row)
    print(table(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
