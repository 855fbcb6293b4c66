"""The root of the session, and where Streamlit keeps it."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from visipam.ui.internals import streamlit_state
from visipam.ui.session.items import ItemsPage
from visipam.ui.session.map import HomePage, MapPage
from visipam.ui.session.models import ModelsPage
from visipam.ui.session.part import Part, Query, Value
from visipam.ui.session.schemas import SchemasPage
from visipam.ui.session.statistics import StatisticsPage
from visipam.ui.session.studio import StudioPage
from visipam.ui.session.study import StudyChoices
from visipam.ui.session.triads import TriadsPage

_SHOW_A_STUDY = ("map", "items", "statistics", "models", "studio")
_ANALYSE_A_STUDY = ("items", "statistics", "models")


def _first_study() -> str:
    return os.environ.get("VISIPAM_STUDY") or "demo"


@dataclass(eq=False)
class Session:
    """A page's part is the field of that page's name."""

    study: str = field(default_factory=_first_study)
    """As `open_study` takes it."""
    studies: dict[str, StudyChoices] = field(default_factory=lambda: defaultdict(StudyChoices))
    folders: list[str] = field(default_factory=list)
    """Typed folders that held a study, to be offered again."""

    home: HomePage = field(default_factory=HomePage)
    map: MapPage = field(default_factory=MapPage)

    schemas: SchemasPage = field(default_factory=SchemasPage)

    items: ItemsPage = field(default_factory=ItemsPage)

    statistics: StatisticsPage = field(default_factory=StatisticsPage)

    studio: StudioPage = field(default_factory=StudioPage)

    models: ModelsPage = field(default_factory=ModelsPage)

    triads: TriadsPage = field(default_factory=TriadsPage)

    @property
    def choices(self) -> StudyChoices:
        return self.studies[self.study]

    def to_url(self, page: str) -> Query:
        query = {"study": [self.study]} if page in _SHOW_A_STUDY else {}
        if page in _ANALYSE_A_STUDY:
            query |= self.choices.to_url(page)
        return query | (part.to_url(page) if (part := self.part_of(page)) else {})

    def from_url(self, page: str, query: Query) -> list[str]:
        """Show what this address shows. Returns a sentence for each thing in it that can't be read."""
        complaints = []
        if page in _SHOW_A_STUDY:
            self.study = query.get("study", [""])[-1] or self.study
        if page in _ANALYSE_A_STUDY and query:  # ours name a study, so an empty one was not yet written
            complaints += self.choices.from_url(page, query)
        return complaints + (part.from_url(page, query) if (part := self.part_of(page)) else [])

    def part_of(self, page: str) -> Part | None:
        return getattr(self, page, None)


def kept(kind: type[Value]) -> Value:
    """This visitor's one object of a class."""
    state = streamlit_state()
    if kind.__qualname__ not in state:
        state[kind.__qualname__] = kind()
    value: Value = state[kind.__qualname__]
    return value


def session() -> Session:
    return kept(Session)
