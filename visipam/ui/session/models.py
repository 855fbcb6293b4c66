"""The Models page's part of the session."""

from dataclasses import dataclass, field

from visipam.ui.session.chat import ChatChoices
from visipam.ui.session.part import Part


@dataclass(eq=False)
class ModelsPage(Part):
    against: str = "People"
    view: str = "Closest to people"
    score: str | None = None
    first: str | None = None
    second: str | None = None
    parts_of: str | None = None
    sweep: str | None = None
    sweep_of: str | None = None
    sweeping: bool = False
    fit_of: str | None = None
    free: tuple[str, ...] | None = None
    fit_by: str | None = None
    fitting: bool = False
    condition: str | None = None
    explain: str | None = None
    refitting: bool = False
    chat: ChatChoices = field(default_factory=ChatChoices)

    comparison: str | None = None
    """This and the next three are for the photos."""
    matcher: str | None = None
    browse: str = "Successes"
    pair: int = 1

    tangram_model: str | None = None
    half: str = "report-only"

    def stop_sweep(self) -> None:
        """Another sweep may take minutes, so it waits to be asked for."""
        self.sweeping = False

    def stop_fit(self) -> None:
        self.fitting = False

    def restart_fit(self) -> None:
        """Another model has other settings."""
        self.fitting, self.free = False, None

    def stop_refit(self) -> None:
        self.refitting = False

    def rewind(self) -> None:
        self.pair = 1
