"""What the participants' page hands to its back end, and which of that counts."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from visipam.io.documents import Record
from visipam.study.responses.store import TurnedAway
from visipam.study.task import Question

MAX_ANSWER = 2000
"""Characters in the answer to a question."""

Side = Annotated[int, Field(ge=0, le=100_000)]


class Point(Record):
    x: float
    y: float


class TrialReply(Record):
    """`placements` has an entry a marker, in order: a place, None for "no analogy", or `missed` at a deadline."""

    screen: Literal["trial"] = "trial"
    step: int
    placements: list[Point | Literal["missed"] | None]
    response_time: Annotated[float, Field(ge=0)]
    confidence: Annotated[int, Field(ge=1, le=5)] | None = None
    window_width: Side | None = None
    window_height: Side | None = None
    pointer_type: Literal["mouse", "touch", "pen", "keyboard"] | None = None

    @property
    def details(self) -> dict[str, float | str | None]:
        """As `Store.save` takes them."""
        given = self.model_dump(exclude={"screen", "step", "placements"})
        return given | {"response_time": round(self.response_time, 3), "missed": self.placements.count("missed")}


class QuestionsReply(Record):
    screen: Literal["questions"] = "questions"
    when: Literal["before", "after"]
    answers: dict[str, Annotated[str, Field(max_length=MAX_ANSWER)]]

    def checked(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """The answers that were given to those of a task's questions that are asked at this point."""
        asked = [question for question in questions if question.when == self.when]
        answers = {question.name: self.answers.get(question.name, "").strip() for question in asked}
        if not asked or not all(_fits(question, answers[question.name]) for question in asked):
            raise TurnedAway("misfit")
        return {name: text for name, text in answers.items() if text}


class Closing(Record):
    """The end of a session. Children are not asked whether they were `serious`."""

    session: int = 1
    serious: bool | None = None


def _fits(question: Question, answer: str) -> bool:
    if not answer:
        return not question.required
    if question.kind == "number":
        try:
            return math.isfinite(float(answer))
        except ValueError:
            return False
    return question.kind == "text" or answer in question.options
