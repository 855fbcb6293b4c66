"""The part of the session for asking a chat model."""

from dataclasses import dataclass, field

from visipam.ui.session.part import Part, Private


@dataclass(eq=False)
class ChatChoices(Part):
    """No link may set the endpoint, since the key goes there."""

    run: str | None = None
    """The name of the folder whose results are on show."""
    endpoint: Private[str] = ""
    chat_model: Private[str] = ""
    samples: Private[int] = 5
    answering: Private[str | None] = None
    places: Private[int] = 12
    temperature: Private[float | None] = None
    prompt: Private[str | None] = None
    """None for the one that was last sent to this model, or else ours."""
    sending: Private[dict[str, object]] = field(default_factory=dict)
    """By a study's digest, the run that is under way."""
