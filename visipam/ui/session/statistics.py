"""The Statistics page's part of the session."""

from dataclasses import dataclass, field
from typing import Annotated

from visipam.analysis.saved import Saved
from visipam.ui.session.part import Part, Private, Url


@dataclass(eq=False)
class StatisticsPage(Part):
    section: str = "Effects"
    measure: Annotated[str | None, Url(name="distance")] = None
    about: dict[str, str] = field(default_factory=dict)
    """What each measure is about, by the name of its option."""
    contrasts: tuple[str, ...] = ()
    pick: dict[str, str] = field(default_factory=dict)
    """What is picked in the sections' menus, by their names."""
    mixed: bool = False
    """Whether the report has the slow sections."""
    participant: str | None = None
    their_item: str | None = None
    real_ids: Private[bool] = False
    """No link turns it on."""
    notes: Private[str] = ""
    name: Private[str] = ""
    """Under which the analysis is saved."""
    to_reopen: Private[str | None] = None
    reopened: Private[Saved | None] = None
