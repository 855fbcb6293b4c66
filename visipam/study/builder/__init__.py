"""From a spec to a study: views and markers for each pair of objects, under each of the spec's poses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from visipam.errors import UserError
from visipam.progress import Progress, silent
from visipam.study import format, task, tasks
from visipam.study.builder import choosing, factors, items, review, staging
from visipam.study.builder.pairing import PUBLISHED, choose_pairs, pair_factors
from visipam.study.builder.selection import subset
from visipam.study.responses import changes
from visipam.study.spec import Spec
from visipam.study.study import Study

Predict = Callable[[Study, str], pd.DataFrame]
"""A named model's likeliest answers to a study, as `item`, `marker`, `x`, `y`."""


@dataclass(frozen=True, eq=False)
class Built:
    study: Study
    items: pd.DataFrame
    """`study.items`, with each item's `azimuth`, its marked `keypoints`, and those of them that are `hidden`."""
    warnings: list[str]
    every_item: pd.DataFrame
    """`items`, with those that the spec's `leave_out` names. All keep their numbers."""


def build(spec: Spec, folder: Path = Path(), progress: Progress = silent, predict: Predict | None = None) -> Built:
    """The study that a spec describes, whose files are in `folder`. No picture is rendered yet.

    `predict` runs the spec's `foil_models`, if it has any.
    """
    factors.check_task(spec)
    factors.frame_of(spec)
    pairs = choose_pairs(spec)
    design = factors.factors_of(spec, pairs)
    used = {each.name: each for pair in pairs for each in pair}
    objects: dict[str, staging.Staged] = {}
    for name, each in used.items():
        progress(0.2 * len(objects) / len(used), "Reading the objects")
        objects[name] = staging.stage(each, spec, folder)
        if len(objects) == 1:
            factors.check_size(spec, len(pairs), min(spec.views_per_pair, len(choosing.azimuths_for(spec, objects))))
    azimuths = choosing.azimuths_for(spec, objects)
    choosing.check_keypoints(spec, [objects[name] for name in dict.fromkeys(pair.source.name for pair in pairs)])

    made: dict[str, items.Item] = {}
    chooser, poses, names = choosing.Chooser(spec, azimuths), factors.poses(spec), pair_factors(spec)
    for done, pair in enumerate(pairs):
        progress(0.2 + 0.8 * done / len(pairs), "Choosing views in which the markers show")
        source, target = objects[pair.source.name], objects[pair.target.name]
        of_pair = {name: pair.level(name) for name in names or PUBLISHED}
        for azimuth, keypoints, places in chooser.choose(pair.condition(names), source):
            for of_pose, pose in poses:
                levels, pose = {**of_pair, **keypoints.levels, **of_pose}, replace(pose, pivot=target.pivot)
                made[str(len(made) + 1)] = items.Item(source, target, azimuth, places, pose, levels)

    kept = {name: item for name, item in made.items() if not any(map(item.is_named_by, spec.leave_out))}
    if not kept:
        raise UserError("leave_out names every item. A study needs at least one.")
    study = items.study_of(spec, design, kept, items.catch_items(spec, list(kept.values())))
    if len(kept) < len(made):
        study = subset(study, kept)
    study = _with_response_types(study, spec, kept, predict)
    table = items.table_of(made)
    shown = table.loc[list(kept)]
    return Built(study, shown, review.warnings(spec, shown, objects, azimuths), table)


def _with_response_types(study: Study, spec: Spec, made: dict[str, items.Item], predict: Predict | None) -> Study:
    def answers(names: Iterable[str], model: str) -> pd.DataFrame:
        if predict is None:
            raise UserError("foil_models needs the models to be run. Build this spec with `visipam study build`.")
        return predict(subset(study, names), model)

    if spec.response == tasks.DEFAULT:
        return study
    return replace(study, response_types=tasks.named(spec.response).build(tasks.Building(spec, study, made, answers)))


def save(study: Study, its_task: task.Task, folder: Path, progress: Progress = silent) -> None:
    """Render the stimuli into a new folder, which appears only once it is whole.

    Each picture is cached as it is drawn, so a second try after an interruption goes on from there.
    """
    task.check(its_task, study)
    with changes.new_folder(folder) as scratch:
        format.write(study, scratch, progress)
        task.write(its_task, study, scratch)
