"""One model's run through one study, kept in a folder. Each reply is on disk as soon as it comes, so a run resumes."""

import contextlib
import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, JsonValue, StringConstraints

from visipam.chat import coordinates, replies
from visipam.chat.coordinates import Convention, Name, Pair, Pointing
from visipam.chat.endpoint import Endpoint, Stopped
from visipam.chat.questions import PREDICTIONS, PROMPT, Question, Questions, picture_size
from visipam.chat.results import ANSWERED, RESPONSES, UNREADABLE, Results
from visipam.errors import UserError
from visipam.io import documents, files, tables
from visipam.io.text import decoded
from visipam.progress import Progress, silent
from visipam.study.responses.frames import EDGE
from visipam.study.study import MANIFEST, Study

SETTINGS, TEMPLATE, REPLIES, SUMMARY = "ask.json", "prompt.txt", "replies.jsonl", "summary.json"
_WRITTEN = (PREDICTIONS, RESPONSES, REPLIES, SUMMARY)
MOST_SAMPLES = 1000

Request = tuple[Question, int]
"""With its sample's number, from 1."""


class Settings(documents.Record):
    """`study` is the study's digest. `options` go into each request, as `temperature` does."""

    version: int = 1
    study: str
    endpoint: str
    model: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    samples: int = Field(ge=1, le=MOST_SAMPLES)
    coordinates: Name | None = None
    places: int = 0
    options: dict[str, JsonValue] = Field(default_factory=dict)


def saved_prompt(folder: Path) -> str:
    file = folder / TEMPLATE
    return read_prompt(file) if file.is_file() else PROMPT


def read_prompt(file: Path) -> str:
    return decoded(tables.read_bytes(file, str(file)), str(file)).replace("\r\n", "\n")


class Run:
    """A kept reply answers a request again if the sample, the marker, the prompt's text and the options are the same.

    Making one writes nothing. The `prompt` is by default the folder's, or else ours.
    """

    def __init__(self, study: Study, folder: Path, settings: Settings, prompt: str | None = None) -> None:
        self.study, self.folder, self.settings = study, folder, settings
        self._check_folder()
        self._given = Convention.named(settings.coordinates, picture_size(study)) if settings.coordinates else None
        self.questions = Questions(
            study, self._given, saved_prompt(folder) if prompt is None else prompt, settings.places
        )
        asked = self.questions.by_marker()
        self.items: list[Request] = [(each, sample) for sample in range(1, settings.samples + 1) for each in asked]
        points = not self._given and not all(each.offered for each in asked)
        self.dots: list[Request] = [(each, 1) for each in self.questions.dots() if points]
        self._kept, self._writing = self._read(), threading.Lock()

    @classmethod
    def open(cls, study: Study, folder: Path) -> "Run":
        """As it was last sent."""
        return cls(study, folder, documents.read(Settings, folder / SETTINGS))

    def waiting(self) -> int:
        return len(self._unanswered([*self.dots, *self.items]))

    def plan(self, endpoint: Endpoint) -> str:
        """What `send` would do, to be said before it does."""
        total, waiting = len(self.dots) + len(self.items), self.waiting()
        if not waiting:
            return f"All {total:,} replies are in {self.folder} already, so nothing is sent."
        samples, dots = self.settings.samples, f", and {len(self.dots)} plain dots" * bool(self.dots)
        kept = f", less {total - waiting:,} that are answered already" * (waiting < total)
        return (
            f"This sends {waiting:,} requests to {self.settings.model} at {endpoint.words}: "
            f"{len(self.items) // samples:,} markers × {samples} sample{'s' * (samples > 1)}{dots}{kept}. "
            "They hold the instructions and the pictures, and nothing of any participant."
        )

    def save_prompt(self) -> None:
        files.write(self.folder / TEMPLATE, self.questions.prompt)

    def send(self, endpoint: Endpoint, parallel: int = 1, progress: Progress = silent) -> Results:
        """Ask whatever has no reply yet, and write the results. The dots come first, since a model may fail them."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with files.locked(self.folder / REPLIES, seconds=0):
            self._check_folder()
            self._kept = self._read()
            documents.write(self.settings, self.folder / SETTINGS)
            self.save_prompt()
            self._send(endpoint, self.dots, parallel, progress, "Asking it to point at dots")
            self.pointing()
            self._send(endpoint, self.items, parallel, progress, "Asking about the items")
            results = self.results()
            tables.write_csv(results.predictions, self.folder / PREDICTIONS)
            tables.write_csv(results.responses, self.folder / RESPONSES)
            files.write(self.folder / SUMMARY, json.dumps(results.summary, indent=1) + "\n")
        return results

    def pointing(self) -> Pointing | None:
        """None if no dots are asked. A model that can't point is refused."""
        if not self.dots:
            return None
        said = [replies.place(self._whole_reply(request)) for request in self.dots]
        found = coordinates.calibrate([each if isinstance(each, Pair) else None for each in said], self.questions.size)
        if not found.works:
            missed = f", with a median error of {found.error:.0f} px at best" * bool(np.isfinite(found.error))
            if cut := sum(self._kept[self._key(*request)].get("finish_reason") == "length" for request in self.dots):
                missed += f" ({cut} replies were cut off, so it may need a higher max_tokens)"
            raise UserError(
                f"{self.settings.model} can't point: it gave a place for {found.readable} of {len(said)} plain dots"
                f"{missed}, where pointing at the centre errs by {found.chance:.0f} px. Offer it numbered places "
                f"(--places 12), or name its convention to go on anyway (--coordinates). Its replies are in "
                f"{self.folder / REPLIES}."
            )
        return found

    def results(self) -> Results:
        """Of a run that has all its replies."""
        pointing = self.pointing()
        convention = pointing.convention if pointing else self._given
        rows = []
        for question, sample in self.items:
            outcome, x, y = self._answer(question, self._whole_reply((question, sample)), convention)
            record = self._kept[self._key(question, sample)]
            rows.append((question.item, question.marker, sample, outcome, x, y, record["reply"], record["date"]))
        table = pd.DataFrame(rows, columns=["item", "marker", "sample", "outcome", "x", "y", "reply", "date"])
        return Results(self.study, self.settings.model, table, convention.name if convention else None, pointing)

    def _answer(self, question: Question, reply: str, convention: Convention | None) -> tuple[str, float, float]:
        """A place off the picture is no answer. One on it moves as a participant's would, as onto a contour."""
        offered = {each.name: (each.x, each.y) for each in question.offered}
        said = (
            replies.choice(reply, list(offered), question.number) if offered else replies.place(reply, question.number)
        )
        if isinstance(said, str):
            return (ANSWERED, *offered[said]) if said in offered else (replies.NO_ANALOGY, np.nan, np.nan)
        if (
            said is None
            or convention is None
            or (np.abs((shares := convention.shares([said])) - 0.5) > 0.5 + EDGE).any()
        ):
            return UNREADABLE, np.nan, np.nan
        x, y = self.study.response_type(question.item).nearest(shares.clip(0, 1) * self.study.frame)[0].round(2)
        return ANSWERED, x, y

    def _whole_reply(self, request: Request) -> str:
        """Empty for one that was cut off, whose last number may be only a part of one."""
        record = self._kept[self._key(*request)]
        return "" if record.get("finish_reason") == "length" else str(record["reply"])

    def _send(
        self, endpoint: Endpoint, requests: Sequence[Request], parallel: int, progress: Progress, step: str
    ) -> None:
        """Whatever stops it, the requests under way are waited for and kept."""
        drawing = threading.Lock()

        def ask(question: Question, sample: int) -> None:
            try:
                with drawing:
                    pictures = [] if endpoint.stop.is_set() else question.pictures()
                reply = endpoint.send(self.settings.model, question.text, pictures, self.settings.options)
                self._keep(question, sample, reply)
            except BaseException:
                endpoint.stop.set()
                raise

        with ThreadPoolExecutor(parallel) as pool:
            futures = [pool.submit(ask, *request) for request in self._unanswered(requests)]
            try:
                while (left := wait(futures, 0.5, FIRST_EXCEPTION).not_done) and not endpoint.stop.is_set():
                    progress(1 - len(left) / len(requests), step)
            except BaseException:
                endpoint.stop.set()
                raise
        faults = [fault for future in futures if (fault := future.exception())]
        if fault := min(faults, key=lambda each: isinstance(each, Stopped), default=None):
            if isinstance(fault, UserError) and self._kept:
                raise type(fault)(
                    f"{fault} The replies so far are kept: ask again to send the other {self.waiting():,}."
                )
            raise fault

    def _key(self, question: Question, sample: int) -> tuple:
        return question.item, question.marker, sample, question.text

    def _unanswered(self, requests: Sequence[Request]) -> list[Request]:
        return [request for request in requests if self._key(*request) not in self._kept]

    def _keep(self, question: Question, sample: int, reply: dict[str, Any]) -> None:
        record = {"item": question.item, "marker": question.marker, "sample": sample, **reply}
        record |= self.settings.model_dump(include={"model", "endpoint", "options"})
        record |= {"date": datetime.now(UTC).isoformat(timespec="seconds"), "prompt": question.text}
        with self._writing, (self.folder / REPLIES).open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + json.dumps(record).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
            self._kept[self._key(question, sample)] = record

    def _read(self) -> dict[tuple, dict[str, Any]]:
        """A line that a kill cut short is passed over."""
        kept, file = {}, self.folder / REPLIES
        for line in file.read_bytes().splitlines() if file.is_file() else ():
            with contextlib.suppress(ValueError, LookupError, TypeError):
                record = json.loads(line)
                if record["options"] == self.settings.options and {"reply", "date"} <= record.keys():
                    kept[record["item"], record["marker"], record["sample"], record["prompt"]] = record
        return kept

    def _check_folder(self) -> None:
        if (self.folder / SETTINGS).is_file():
            earlier = documents.read(Settings, self.folder / SETTINGS)
            if (earlier.study, earlier.model) != (self.settings.study, self.settings.model):
                other = "another study" if earlier.model == self.settings.model else earlier.model
                raise UserError(f"{self.folder} holds the replies of a run with {other}. Name another folder.")
        elif self.folder.is_file() or any((self.folder / name).exists() for name in (*_WRITTEN, MANIFEST)):
            raise UserError(f"{self.folder} is a file, or holds a study or results of its own. Name a new folder.")
