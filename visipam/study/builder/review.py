"""What to know of a design before it is run: its conditions' sizes, its confounds, and its items as a table."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from visipam.study import manifest, task
from visipam.study.builder.items import Item
from visipam.study.builder.pairing import choose_pairs
from visipam.study.builder.staging import SCENE, Azimuth, Staged
from visipam.study.spec import Spec, Vary
from visipam.study.study import MANIFEST, Study

_MOST_LISTED = 12
_UNEVEN = 0.2
"""A part is confounded with a factor if its count at a level is off its fair share by this much of it, and by one."""


def cells(study: Study) -> pd.DataFrame:
    """A row for each combination of the items' factors, with its numbers of `items`, `sources` and `targets`."""
    names = study.item_factors
    grouped = study.items.groupby(names or np.zeros(len(study.items)))
    counts = grouped.agg(
        items=("source_object", "size"), sources=("source_object", "nunique"), targets=("target_object", "nunique")
    )
    if not names:
        return counts.reset_index(drop=True)
    every = pd.DataFrame(itertools.product(*map(study.levels, names)), columns=names)
    return every.join(counts, on=names).fillna(0).astype(dict.fromkeys(counts, int))


def burden(its_task: task.Task, study: Study) -> str:
    """What one participant will have to do."""
    dealt, showings = task.assignments(its_task, study), task.showings(its_task, study)
    lists, items = max(each.list for each in dealt), max(len(each.items) for each in dealt)
    which = f"one of {lists} lists, of " if lists > 1 else ""
    repeats = f"up to {showings} times" if showings > 1 else "once"
    minutes = task.minutes(its_task, study)
    return f"A participant gets {which}{items} items, in about {minutes:.0f} minutes, and sees a marked pair {repeats}."


def imbalance(study: Study) -> list[str]:
    """A warning, if the conditions differ in size."""
    table = cells(study)
    if table["items"].nunique() == 1:
        return []
    labels = table[study.item_factors].agg(" / ".join, axis=1)
    counts = _listed([f"{label} has {count}" for label, count in zip(labels, table["items"], strict=True)])
    return [f"The conditions differ in their number of items: {counts}."]


def confounds(study: Study, spec: Spec | None = None) -> list[str]:
    """Whatever else changes along with a factor of the items.

    Keypoint factors, which the spec names, and the relations of scenes are meant to differ in their marked parts.
    """
    meant = {*Vary.model_fields, *(spec.keypoint_factors if spec else ())}
    meant |= {"relation"} if any(each.category == SCENE for each in study.objects.values()) else set()
    tied = [words for name in study.item_factors for words in _tied_to(study, name)]
    parts = [words for name in study.item_factors if name not in meant for words in _tied_to_parts(study, name)]
    return [*_tied_factors(study), *tied, *parts]


def _tied_to_parts(study: Study, name: str) -> Iterator[str]:
    counts = pd.crosstab(study.markers["part"], study.markers["item"].map(study.items[name]))
    fair = np.outer(counts.sum(axis=1), counts.sum()) / counts.to_numpy().sum()
    uneven = counts[((counts - fair).abs() >= np.maximum(_UNEVEN * fair, 1) - 1e-9).any(axis=1)]
    if len(uneven) and ((counts > 0).sum(axis=1) == 1).all():
        yield f"{name} is confounded with the marked part: no part is marked at two of its levels."
    elif len(uneven):
        rows = [f"{part} {' to '.join(map(str, row))}" for part, row in uneven.iterrows()]
        yield f"{name} is partly confounded with the marked part ({' to '.join(counts.columns)}): {_listed(rows)}."


def _tied_factors(study: Study) -> Iterator[str]:
    for first, second in itertools.combinations(study.item_factors, 2):
        counts = pd.crosstab(study.items[first], study.items[second]).to_numpy()
        if (counts * counts.sum() != np.outer(counts.sum(1), counts.sum(0))).any():
            yield f"{first} is partly confounded with {second}: its levels have different shares of that factor's."


def _tied_to(study: Study, name: str) -> Iterator[str]:
    items, levels = study.items, study.items[name]
    if name in Vary.model_fields:
        if lacking := int((levels.groupby(study.bases).nunique() < levels.nunique()).sum()):
            yield f"{name} is partly confounded with the items: {lacking} of them are not shown at all of its levels."
        return
    for side in ("source", "target"):
        objects = items[f"{side}_object"].groupby(levels).unique()
        alone = [f"{level} has only {own[0]}" for level, own in objects.items() if len(own) == 1]
        if alone and items[f"{side}_object"].nunique() > 1:
            yield f"{name} is confounded with the {side} object: {_listed(alone)}."
    if study.views(items.index[0])[0].camera:
        sides = pd.Series([study.views(item)[0].geometry[1].azimuth for item in items.index], items.index)
        if levels.groupby(sides).nunique().max() == 1:
            yield f"{name} is confounded with the view: its levels share no azimuth. Use more views of each pair."


def warnings(spec: Spec, items: pd.DataFrame, objects: Mapping[str, Staged], azimuths: list[Azimuth]) -> list[str]:
    found = []
    for name, rows in items.groupby("source_object", sort=False) if spec.marker_places == "keypoints" else ():
        source = objects[str(name)]
        if len(hidden := rows[rows["hidden"].map(len) > 0]):
            found.append(
                f"Hidden markers on {name}, in items {_listed(list(hidden.index))}: the object covers "
                f"{', '.join(hidden['hidden'].explode().unique())}. Add keypoints or views, or leave those items out."
            )
        if spec.is_written:
            continue
        seen = np.any([source.keypoints(azimuth).visible for azimuth in azimuths], axis=0)
        if never := [key for key, shows in zip(source.labels.keypoints, seen, strict=True) if not shows]:
            found.append(f"On {name}, {', '.join(never)} is hidden in every chosen view.")
    found += [f"{name}: {each.note} To keep it, set keep_all." for name, each in objects.items() if each.note]
    if "untextured" in spec.vary.style and len(spec.vary.style) > 1:
        shapes = {name: each.view(0).geometry[0] for name, each in objects.items()}
        if clay := [name for name, shape in shapes.items() if shape.colors is None and not shape.textures]:
            found.append(f"With no colours of their own, these look the same untextured: {_listed(clay)}.")
    if spec.is_written:
        return found
    if unused := [name for name in spec.names if name not in objects]:
        found.append(f"In no item, given the roles, the pairing and the balance: {', '.join(unused)}.")
    kept, possible = (len(choose_pairs(each)) for each in (spec, spec.model_copy(update={"balance": False})))
    if kept < possible:
        found.append(f"To give each condition as many as the smallest, {kept} of the {possible} pairs are used.")
    return found


def hidden_answers(items: Mapping[str, Item]) -> list[str]:
    hidden = [f"{name} ({', '.join(item.hidden_answers)})" for name, item in items.items() if item.hidden_answers]
    return [f"The target covers a named answer in items {_listed(hidden)}. Choose another view."] if hidden else []


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def conditions(study: Study) -> pd.DataFrame:
    """A row for each item and catch item: its list, its markers, choices and named answers, and its pictures' paths.

    A catch item belongs to every list, and has none. Only a folder of ours has paths.
    """
    its_task, catch = task.read(study.folder), study.catch.set_index("item")
    dealt = [
        (item, str(each.list), part.phase.name)
        for each in task.assignments(its_task, study)
        for part in each.parts
        for item in part.items
    ]
    where = (
        pd.DataFrame(dealt, columns=["item", "list", "phase"]).groupby("item").agg(lambda own: "; ".join(own.unique()))
    )
    table = study.items.merge(
        where[["list", "phase"] if its_task.phases else ["list"]],
        "left",
        left_index=True,
        right_index=True,
        suffixes=("", "_of_task"),
    )
    if len(catch):
        checks = catch[["source_object", "target_object", "answer_x", "answer_y", "tolerance"]].round(2)
        table = pd.concat([table.assign(catch=False), checks.assign(catch=True)])
    named = [
        (item, f"{marker}_{each.name}", each.x, each.y) for (item, marker), own in study.answers.items() for each in own
    ]
    places = [
        study.markers,
        study.catch,
        study.choices.assign(marker="choice_" + study.choices["choice"].astype(str)),
        pd.DataFrame(named, columns=["item", "marker", "x", "y"]).drop_duplicates(["item", "marker"]),
    ]
    for item in study.more_objects:
        own = study.markers[study.markers["item"] == item]
        for number, each in enumerate(study.more_sources(item) if len(own) else (), 2):
            x, y = study.to_frame(each.view, each.markers.pixels).T
            places.append(own.assign(marker=f"source_{number}_" + own["marker"], x=x, y=y))
    every = pd.concat([each for each in places if len(each)]).set_index("item").groupby("marker", sort=False)
    table = table.join(pd.DataFrame({f"{name}_{axis}": own[axis].round(2) for name, own in every for axis in "xy"}))
    if study.folder and (study.folder / MANIFEST).exists():
        design = manifest.read(study.folder / MANIFEST)
        columns = [f"{side}_picture" for side in ("source", "target", "source_2", "source_3")]
        pictures = {
            item.id: {column: design.views[view].picture for column, view in zip(columns, item.views, strict=False)}
            for item in (*design.items, *design.catch)
        }
        table = table.join(pd.DataFrame.from_dict(pictures, "index"))
    return table.rename_axis("item").reset_index()
