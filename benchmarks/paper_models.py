"""The accuracy of the papers' recipes with our DGCNN.

python benchmarks/paper_models.py choices [--dgcnn FILE]   each open choice, on keypoints of procedural objects
python benchmarks/paper_models.py study [--dgcnn FILE]     the published study, over five KMeans seeds
"""

import argparse
from itertools import permutations
from typing import Any

import numpy as np
from markdown_tables import header, row

from visipam import open_study
from visipam.analysis import exclusions
from visipam.evaluation.predictions import run_model
from visipam.models.clouds import CARDS, CloudModel
from visipam.models.protocol import Problem
from visipam.stimuli import objects
from visipam.stimuli.view import View

ANALOGUES = {
    "head": "back",
    "spine": "seat",
    "left_front_knee": "left_rear_leg",
    "right_front_knee": "right_rear_leg",
    "left_rear_knee": "left_front_leg",
    "right_rear_knee": "right_front_leg",
}
"""An animal's keypoints, and a chair's in the same places."""
CHOICES: list[dict[str, Any]] = [{}, {"form": "nodes"}, {"form": "gradient"}, {"beta_step": 0.1}, {"restarts": 1}]
READINGS: list[dict[str, Any]] = [{"directed": False}, {"equalised": False}]


def with_keypoints(kind: str, seed: int) -> tuple[View, np.ndarray]:
    made = objects.generate(kind, seed)
    names = ANALOGUES.values() if kind == "chair" else ANALOGUES.keys()
    points = [made.keypoints[name if name in made.keypoints else "leg"] for name in names]
    return View.of(made.shape), made.shape.to_canonical(np.array(points))


def choices(dgcnn: str | None) -> None:
    marked = [with_keypoints(kind, 100) for kind in objects.ANIMALS]
    marked += [with_keypoints("chair", seed) for seed in range(100, 110)]
    pairs = list(permutations(marked, 2))[::2]
    problems = [Problem(source, target, source.at_points(points)) for (source, points), (target, _) in pairs]
    truth = np.array([points for _, (_, points) in pairs])
    print(f"Mean keypoint error in diameters, {len(pairs)} pairs, two seeds")
    for year, changes in [(2022, each) for each in CHOICES] + [(2023, each) for each in CHOICES + READINGS]:
        models = [CloudModel(year, seed=seed, dgcnn=dgcnn, **changes) for seed in range(2)]
        answers = np.array([[each.markers.points for each in model.predict(problems)] for model in models])
        print(f"{year} {changes or 'preset'!s:24} {np.linalg.norm(answers - truth, axis=-1).mean():.3f}")


def study(dgcnn: str | None) -> None:
    published = open_study("published")
    means = exclusions.apply(published).placements.groupby(["item", "marker"])[["x", "y"]].mean()
    people = published.markers[["item", "marker"]].join(means, on=["item", "marker"])
    same = (people["item"].map(published.items["consistency"]) == "same").to_numpy()
    presets = {card.name: {"year": int(card.name.split("-")[1]), **card.fixed} for card in CARDS}
    presets["visipam-2023, undirected"] = {"year": 2023, "directed": False}
    print(header("", "all (range over seeds)", "same", "different"))
    for name, preset in presets.items():
        runs = [run_model(published, CloudModel(**preset, seed=seed, dgcnn=dgcnn)).points for seed in range(5)]
        places = np.array([run[["x", "y"]].to_numpy() for run in runs])
        distances = np.linalg.norm(places - people[["x", "y"]].to_numpy(), axis=-1)
        by_seed = distances.mean(1)
        spread = f"{by_seed.mean():.1f} ({by_seed.min():.1f}–{by_seed.max():.1f})"
        print(row(name, spread, f"{distances[:, same].mean():.1f}", f"{distances[:, ~same].mean():.1f}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["choices", "study"])
    parser.add_argument("--dgcnn")
    options = parser.parse_args()
    (choices if options.what == "choices" else study)(options.dgcnn)
