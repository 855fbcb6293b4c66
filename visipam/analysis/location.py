"""Do people point to other places under a factor's levels?"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam.analysis import carrying, design, energy, style
from visipam.study.study import Factor, Study


@dataclass(frozen=True, eq=False)
class Location:
    factor: Factor
    result: energy.Result | None
    across_views: bool = False
    obstacle: str = ""
    """Why there is no result, if there is none."""

    @property
    def p(self) -> float:
        return self.result.p if self.result else np.nan

    @property
    def sentence(self) -> str:
        name, found = style.words(self.factor.name), self.result
        if found is None:
            return f"Location can't be compared between the levels of {name}: {self.obstacle}."
        interval = f", 95% CI [{found.low:.2f}, {found.high:.2f}]" if np.isfinite(found.low) else ""
        verdict = "differed significantly" if found.p < style.ALPHA else "did not differ significantly"
        differing = (found.items["p_corrected"] < style.ALPHA).sum()
        views = " Views were compared on the target's surface, so the test is conservative and the distance low."
        return (
            f"The distribution of placements {verdict} between the levels of {name} ({', '.join(self.factor.levels)}), "
            f"energy distance = {found.energy:.2f} px{interval}, permutation {style.p(found.p)}. The mean "
            f"placements lay {found.shift:.1f} px apart, and {differing} of {len(found.items)} items differed after "
            f"correction.{views if self.across_views else ''}"
        )


def table(locations: Iterable[Location]) -> pd.DataFrame:
    """A row for each factor that could be tested."""
    columns = ["markers", "energy", "low", "high", "shift", "p"]
    rows = [(each.factor.name, *(getattr(each.result, name) for name in columns)) for each in locations if each.result]
    return pd.DataFrame(rows, columns=["factor", *columns])


def test(study: Study, placements: pd.DataFrame, factor: Factor, permutations: int | None = None) -> Location:
    """`placements` have their items' and participants' levels. The other factors are held fixed."""
    shared = same_markers(study, factor)
    if shared.empty:
        return Location(factor, None, obstacle="their items differ")
    rows = placements.dropna(subset=study.between)
    rows = rows[rows[factor.name].isin(factor.levels)].reset_index(drop=True)
    people = rows.groupby("participant")["x"].mean().sort_values().index  # so that no id or row order changes p
    person = people.get_indexer(pd.Index(rows["participant"]))
    level, places = design.cell_numbers([factor], rows), rows[["item", "x", "y"]]
    found = shared.reindex(pd.MultiIndex.from_frame(rows[["item", "marker"]])).reset_index(drop=True)
    items, bases, markers, across = rows["item"].to_numpy(), found["base"].to_numpy(), [], False
    same_views = ["target_object", *(name for name in study.item_factors if name != factor.name)]
    alike = study.items.groupby(same_views).ngroup().reindex(items)
    # Samples that show the same views come together, since a study keeps only its latest views in memory.
    for index in sorted(found.groupby("sample").indices.values(), key=lambda index: alike.iat[index[0]]):
        if carrying.other_pictures(study, list(dict.fromkeys(items[index]))):
            return Location(factor, None, obstacle="their targets are different pictures")
        gaps, in_views = carrying.gaps(study, places.take(index))
        markers.append(energy.Sample(bases[index[0]], person[index], level[index], gaps))
        across |= in_views
    groups = blocks = None
    if factor.between:
        first = np.unique(person, return_index=True)[1]
        others = [each for each in study.factors if each.between and each.name != factor.name]
        groups, blocks = level[first], design.cell_numbers(others, rows)[first]
    result = energy.test(energy.Samples(markers, len(people), len(factor.levels), groups, blocks), permutations)
    return Location(factor, result, across, "" if result else "no marker was placed by two people at each of two")


def same_markers(study: Study, factor: Factor) -> pd.DataFrame:
    """By `item` and `marker`, those that occur under several of the factor's levels.

    Rows of one `sample` differ in that factor alone. `base` is the item under which they are listed.
    """
    markers = study.markers.set_index(["item", "marker"])[[]]
    item = markers.index.get_level_values("item")
    if factor.name not in study.item_factors:
        return markers.assign(sample=np.arange(len(markers)), base=item)
    items = study.items.loc[item]
    held = [items[name].to_numpy() for name in items.columns if name != factor.name and name in _design_columns(study)]

    def repeated(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grouped = pd.Series(items[factor.name].to_numpy()).groupby([*held, *keys], sort=False)
        return grouped.ngroup().to_numpy(), grouped.transform("nunique").to_numpy() > 1

    if not repeated()[1].any():
        return markers.iloc[:0]
    bases = study.bases if study.poses else _bases_on_shapes(study)
    base = bases[item].to_numpy()
    sample, several = repeated(base, markers.index.get_level_values("marker").to_numpy())
    return markers.assign(sample=sample, base=base)[several]


def _design_columns(study: Study) -> list[str]:
    return ["source_object", "target_object", *study.item_factors]


def _bases_on_shapes(study: Study) -> pd.Series:
    """`Study.bases`, which also joins items whose markers are the same points of a source seen from elsewhere."""
    first: dict[object, str] = {}
    found = []
    for item, source, target in study.items[["source_object", "target_object"]].itertuples():
        points = study.source_markers(item).points
        key = study.bases[item] if points is None else (source, target, *points.round(3).ravel().tolist())
        found.append(first.setdefault(key, item))
    return pd.Series(found, study.items.index)
