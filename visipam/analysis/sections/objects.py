"""Whether the effects would hold for new objects, and the power of a new study."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from visipam.analysis import crossed, power, spread
from visipam.analysis.distances import MARKER
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Choice, Figure, Models, Section, Table

_SIZES = (100, 75, 50, 25, 0, 125, 150)
_OBJECTS = (
    "The first test asks whether an effect would recur with new participants and these very objects. The quasi-F "
    "tests ask whether it would recur with new source and target objects, or with new objects and new participants."
)
_POWER = (
    "The share of 2,000 resampled studies, each with new participants and new objects, in which the quasi-F is "
    "significant. An observed effect tends to overstate the true one, and a few objects give only a rough variance."
)


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    yield Table("random_effects", by_random_effects(analysis), "Would the effects hold for new objects?", _OBJECTS)
    effects = {effect.name: effect for effect in analysis.random_effects}

    def sized(name: str) -> list[Block]:
        return [Choice("size", "True effect (% of the observed)", list(map(str, _SIZES)), partial(drawn, name))]

    def drawn(name: str, percent: str) -> list[Block]:
        curves = power.curves([effects[name]], int(percent) / 100)
        caption = f"Power for {name}, if the true effect is {percent}% of the observed one. {_POWER}"
        return [Figure(f"power {name}", "power", (curves,), caption)]

    yield Choice("effect", "Power of a new study for", list(effects)[::-1], sized, every=True)
    yield Table("power", power.curves(analysis.random_effects), "Power, taking each observed effect as true")


def by_random_effects(analysis: Analysis) -> pd.DataFrame:
    """Each effect with the participants random, the objects, and both. For spread, its columns are as the ANOVA's."""
    people = analysis.anova.table
    people = people.assign(df1=people["df1"] * people["epsilon"], df2=people["df2"] * people["epsilon"])
    tables = _with_objects(analysis, analysis.modelled)
    if analysis.measure.spread:
        paper = _with_objects(analysis, analysis.measured)
        tables = {
            name: paper[name].rename(columns={"p": "p_paper"}).join(table.iloc[:, 1:].set_axis(spread.COLUMNS, axis=1))
            for name, table in tables.items()
        }
    columns, order = tables["objects"].columns, pd.Index(tables["objects"]["effect"])
    tables = {"participants": people[columns], **tables}
    stacked = pd.concat({name: table for name, table in tables.items() if len(table)}, names=["random", None])
    ordered = stacked.reset_index().sort_values("effect", key=order.get_indexer, kind="stable")
    return ordered[["effect", "random", *columns[1:]]]


def _with_objects(analysis: Analysis, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    pair, column = crossed.UNITS[1:], analysis.measure.column
    markers = rows.groupby([*MARKER, *pair, *analysis.names], as_index=False)[column].mean()
    return {
        "objects": crossed.table(crossed.decompose(markers, analysis.factors, pair, column)),
        "participants and objects": crossed.table(crossed.decompose(rows, analysis.factors, column=column)),
    }


OBJECTS = Section(
    "objects", "Objects and power", blocks, flag="Add tests with the objects random too, and power.", order=60
)
