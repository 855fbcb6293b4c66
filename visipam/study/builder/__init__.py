"""From a spec to a study: a table of items is written or filled in, and each row is shown in each of the poses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from visipam.errors import UserError
from visipam.progress import Progress, silent
from visipam.study import format, media, task, tasks
from visipam.study.builder import choosing, factors, items, review, rows, scene_sets
from visipam.study.builder.cast import Cast, FindMask
from visipam.study.builder.selection import subset
from visipam.study.responses import changes
from visipam.study.spec import Spec
from visipam.study.spec_items import ItemSpec, SceneSpec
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
    rows: list[ItemSpec]
    """The item table, filled in. As a spec's `items`, with these `scenes`, it builds the same study."""
    scenes: list[SceneSpec]


def build(
    spec: Spec,
    folder: Path = Path(),
    progress: Progress = silent,
    predict: Predict | None = None,
    find_mask: FindMask | None = None,
) -> Built:
    """The study that a spec describes, whose files are in `folder`. No shape's view is rendered yet.

    `predict` runs the spec's `foil_models`, if it has any. `find_mask` finds the outlines that it needs in photos.
    """
    factors.frame_of(spec)
    slots, cast = rows.slots(spec, folder), Cast(spec, folder, find_mask)
    table = [row for slot in slots for row in slot.rows]
    factors.check_task(spec, table)
    design, plans = factors.factors_of(spec, table), scene_sets.generated(spec)[1]
    for done, plan in enumerate(plans):
        progress(0.1 * done / len(plans), "Composing the scenes")
        cast.scenes[plan.name] = plan.scene(spec, cast.cut_out, cast.scene_size)
    cast.check_names(used := dict.fromkeys(name for row in table for name in row.objects))
    for done, name in enumerate(used):
        progress(0.1 + 0.1 * done / len(used), "Reading the objects")
        cast.staged(name)
    objects = {name: cast.staged(name) for name in used}
    azimuths = choosing.azimuths_for(spec, list(objects.values()))
    items.check_rows(spec, table, cast)
    choosing.fill(spec, slots, cast, azimuths, progress)

    made = items.of_rows(spec, table, cast)
    kept = {name: item for name, item in made.items() if not any(map(item.is_named_by, spec.leave_out))}
    if not kept:
        raise UserError("leave_out names every item. A study needs at least one.")
    study = items.study_of(spec, design, kept, items.catch_items(spec, list(kept.values())))
    if len(kept) < len(made):
        study = subset(study, kept)
    study = _with_response_types(study, spec, kept, predict)
    every = items.table_of(made, design)
    shown = every.loc[list(kept)]
    warnings = [*review.warnings(spec, shown, objects, azimuths), *review.hidden_answers(kept)]
    return Built(study, shown, warnings, every, table, list(cast.scenes.values()))


def _with_response_types(study: Study, spec: Spec, made: dict[str, items.Item], predict: Predict | None) -> Study:
    def answers(names: Iterable[str], model: str) -> pd.DataFrame:
        if predict is None:
            raise UserError("foil_models needs the models to be run. Build this spec with `visipam study build`.")
        return predict(subset(study, names), model)

    if spec.response == tasks.DEFAULT:
        return study
    return replace(study, response_types=tasks.named(spec.response).build(tasks.Building(spec, study, made, answers)))


def save(
    study: Study, its_task: task.Task, folder: Path, progress: Progress = silent, *, files: Path | None = None
) -> None:
    """Render the stimuli into a new folder, which appears only once it is whole.

    Each picture is cached as it is drawn, so a second try after an interruption goes on from there.
    `files` is the folder that holds the task's pictures and sounds, if not the study's own.
    """
    task.check_ready(its_task, study, files := files or study.folder or Path())
    with changes.new_folder(folder) as scratch:
        format.write(study, scratch, progress)
        media.copy(its_task.files, files, scratch)
        task.write(its_task, study, scratch)
