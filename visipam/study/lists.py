"""Items dealt into counterbalanced lists."""

from collections import Counter

import pandas as pd

from visipam.study.study import Study


def counterbalanced(study: Study, count: int, items: list[str] | None = None) -> list[list[str]]:
    """The items, or all the study's, in `count` lists. Each gets an equal share of each condition, to within one item.

    The poses of one base go to the lists in rotation, as in a Latin square, starting from the list dealt to the base.
    """
    table = _described(study, items)
    starts = _dealt(table.drop_duplicates("base").set_index("base"), count)
    lists: list[list[str]] = [[] for _ in range(count)]
    order = {base: place for place, base in enumerate(starts)}
    for item, base, pose in (
        table[["base", "pose"]].sort_values("base", key=lambda bases: bases.map(order)).itertuples()
    ):
        lists[(starts[base] + pose) % count].append(item)
    return lists


def most_lists(study: Study, items: list[str]) -> int:
    """How many lists can each have every condition."""
    return int(_described(study, items).value_counts(["cell", "pose"]).min())


def latin_lists(study: Study, items: list[str]) -> int:
    """A list for each pose, so that no one sees a base twice; with too few bases, the most that are even."""
    poses, most = _described(study, items)["pose"].nunique(), most_lists(study, items)
    return max(count for count in range(1, most + 1) if poses % count == 0)


def _described(study: Study, items: list[str] | None) -> pd.DataFrame:
    """Each item's objects and `base`; the number of its `pose`; and its `cell` in the factors that a base keeps."""
    table = study.items if items is None else study.items.loc[items]
    bases = study.bases[table.index] if study.poses else table.index.to_series()
    within = [name for name in study.item_factors if name in study.within]
    varied = [name for name in within if study.poses and table[name].groupby(bases).nunique().max() > 1]

    def levels(names: list[str]) -> pd.Series:
        return pd.Series([repr(row) for row in table[names].to_numpy().tolist()], table.index)

    return table[["source_object", "target_object"]].assign(
        base=bases if varied else table.index,
        pose=levels(varied).factorize(sort=True)[0],
        cell=levels([name for name in within if name not in varied]),
    )


def _dealt(bases: pd.DataFrame, count: int) -> dict[str, int]:
    """A list for each base: the one with the fewest of its condition, then of all, then of its pair of objects, then of
    those objects, then of the pairs' first views, second views and so on.
    """
    held, found = [Counter[tuple]() for _ in range(count)], {}
    bases = bases.assign(nth=bases.groupby(["source_object", "target_object"]).cumcount())
    columns = ["cell", "source_object", "target_object", "nth"]
    for base, cell, source, target, nth in bases.sort_values(columns)[columns].itertuples():
        traits = [("cell", cell), (), ("pair", source, target), ("source", source), ("target", target), ("nth", nth)]
        loads = [[has[trait] for trait in traits] for has in held]
        loads = [[*load[:3], load[3] + load[4], load[5]] for load in loads]
        found[base] = loads.index(min(loads))
        held[found[base]].update(traits)
    return found
