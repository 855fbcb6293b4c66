"""Files to be landmarked. Each is read when it is wanted, so that two hundred scans need not fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from visipam import parallel
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models.engine.shapes import describe
from visipam.models.schema.schema import MOST_OBJECTS, Stimulus, check_marks
from visipam.progress import Progress
from visipam.stimuli.marker_files import read_markers
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.vision import picture_weights


class Collection(Sequence[Stimulus]):
    """The stimuli of the usable `files`, once they are gathered. `marked` pairs files with files of their landmarks."""

    def __init__(
        self, marked: Sequence[tuple[Path, Path]], load: Callable[[Path], Stimulus], encoder: str | Path | None
    ) -> None:
        self._load, self._encoder, self._read = load, encoder, Memo[Stimulus]()
        self._marks: dict[Path, dict[str, np.ndarray]] = {}
        self.files, self.skipped = [file for file, _ in marked], dict[Path, str]()
        for file, table in marked:
            own = read_markers(table, on=(stimulus := load(file)), specimen=file.name).as_dict()
            check_marks(stimulus, own, str(file))
            self._marks.setdefault(file.resolve(), {}).update(own)
        if len(self._marks) > 1 and not _overlap(list(self._marks.values())):
            raise UserError("A marked file shares no landmark's name with the others. Name the landmarks alike.")
        self.pictures = isinstance(self[0], Picture)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, number: Any) -> Any:
        return self._stimulus(self.files[number])

    @property
    def known(self) -> dict[int, dict[str, np.ndarray]]:
        numbers = {file.resolve(): number for number, file in enumerate(self.files)}
        return {numbers[file]: own for file, own in self._marks.items()}

    def gather(self, files: Sequence[Path], progress: Progress) -> Iterator[tuple[Path, str]]:
        """Takes these files, after any marked ones that they lack. Yields each that is skipped, with its fault."""
        listed = {file.resolve(): file for file in files}
        every = list(({file.resolve(): file for file in self.files if file.resolve() not in listed} | listed).values())
        if len(every) > MOST_OBJECTS:
            raise UserError(f"There are {len(every)} files, and the limit is {MOST_OBJECTS}. Landmark them in batches.")
        picture_weights.fetch(self._encoder, progress)  # whose absence is no fault of any one file
        faults = parallel.each(self._fault, every, progress, "Reading the files")
        self.skipped = {file: fault for file, fault in zip(every, faults, strict=True) if fault}
        self.files = [file for file in every if file not in self.skipped]
        if bad := [file for file in self.skipped if file.resolve() in self._marks]:
            raise UserError(f"{bad[0]}: {self.skipped[bad[0]]}")
        yield from self.skipped.items()

    def _fault(self, file: Path) -> str:
        try:
            if isinstance(stimulus := self._stimulus(file), Picture) != self.pictures:
                return f"It is not a {'picture' if self.pictures else 'shape'}, as the first marked file is."
            if isinstance(stimulus, Shape):
                describe(stimulus, self._encoder)
        except (UserError, OSError) as error:
            return str(error)
        return ""

    def _stimulus(self, file: Path) -> Stimulus:
        return self._read.get(file.resolve(), lambda: self._load(file))


def _overlap(marks: Sequence[dict[str, np.ndarray]]) -> bool:
    return all(any(own.keys() & other.keys() for other in marks if other is not own) for own in marks)
