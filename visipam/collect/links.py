"""A participant's links: what the one that they came by says, and the one that takes them back."""

import re
import secrets
import unicodedata
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from pydantic import Field

from visipam.io.documents import Record
from visipam.study import task
from visipam.study.responses.store import TurnedAway
from visipam.study.study import Study

ID_NAMES = ("participant", "prolific_pid", "survey_code", "sona_id", "id", "pid", "workerid", "participantid")
MAX_ID = 100
MAX_PARAMETERS = 40
MAX_PARAMETER = 1000
_IN_IDS = "_.@+-\u200c\u200d"
"""Beside letters, their marks and digits. Persian and Indian names need the two joiners."""


class Arrival(Record):
    """`level` names the levels that the link sets, and `link` has its other parameters."""

    participant: str = ""
    level: str | list[str] = Field(default_factory=list)
    link: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def from_query(cls, query: Iterable[tuple[str, str]]) -> "Arrival":
        given = [(name, value.strip()) for name, value in query]
        ids = [(name, value) for wanted in ID_NAMES for name, value in given if name.lower() == wanted and value]
        source, participant = ids[0] if ids else ("", "")
        return cls(
            participant=participant,
            level=[value for name, value in given if name.lower() == "group"],
            link={name: value for name, value in given if name != source and name.lower() != "group" and value},
        )

    def checked(self, study: Study) -> tuple[str, dict[str, str]]:
        """The participant's id, which is a random one if the link has none; and their levels, by factor."""
        participant = unicodedata.normalize("NFC", self.participant.strip()) or f"anon-{secrets.token_hex(5)}"
        allowed = all(each in _IN_IDS or unicodedata.category(each)[0] in "LMN" for each in participant)
        if not (allowed and len(participant) <= MAX_ID and re.match(r"(?!X{4,}$)\w", participant)):
            raise TurnedAway("bad_id")
        if len(self.link) > MAX_PARAMETERS or any(len(a + b) > MAX_PARAMETER for a, b in self.link.items()):
            raise TurnedAway("bad_link")
        levels: dict[str, str] = {}
        for name in filter(None, [self.level] if isinstance(self.level, str) else self.level):
            found = task.level_named(study, name)
            if found is None or levels.setdefault(*found) != found[1]:
                raise TurnedAway("bad_group")
        return participant, levels


def filled(url: str, values: Mapping[str, str]) -> str:
    """The link with each {name} as its value, whatever the letter case. The name of any id stands for `participant`."""
    known = dict.fromkeys(ID_NAMES, values["participant"]) | {name.lower(): value for name, value in values.items()}
    return re.sub(r"\{(\w+)\}", lambda blank: quote(known.get(blank[1].lower(), ""), safe=""), url)
