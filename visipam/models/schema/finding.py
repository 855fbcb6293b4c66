"""The objects of a collection as the engine sees them. In pictures they must first be found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from visipam import parallel
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.engine import pictures, shapes
from visipam.models.engine.crop import Cutout
from visipam.models.engine.pairs import Medium, medium_of
from visipam.models.engine.sites import Sites
from visipam.models.schema.schema import Stimulus
from visipam.progress import Progress
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape


@dataclass(frozen=True, eq=False)
class Finder:
    """`on` has (N, 2) pixels that lie on the object, for some of the pictures by their numbers."""

    objects: Sequence[Stimulus]
    names: Sequence[str]
    on: Mapping[int, np.ndarray]
    encoder: str | Path | None
    _shapes: dict[int, Callable[[], Sites]] = field(default_factory=dict)

    def check(self, wanted: bool) -> None:
        """That all are pictures, if those are `wanted`, and otherwise shapes."""
        for name, stimulus in zip(self.names, self.objects, strict=True):
            if not isinstance(stimulus, Shape | Picture):
                raise UserError(f"{name} is a {type(stimulus).__name__}. Give shapes or pictures, as from `load`.")
            if isinstance(stimulus, Picture) != wanted:
                raise UserError(f"{name} is a {'shape' if wanted else 'picture'}. Give all shapes, or all pictures.")

    def medium(self, progress: Progress) -> Medium:
        """Pictures are all described as most of them are: as photos, figures on a plain ground, or silhouettes."""
        self.check(flat := isinstance(self.objects[0], Picture))
        if not flat:
            return "shapes"
        numbers = range(len(self.objects))
        media = parallel.each(lambda each: medium_of(*self._found(each)), numbers, progress, "Finding the objects")
        return Counter[Medium](media).most_common(1)[0][0]

    def sites(self, number: int, medium: Medium) -> Sites:
        try:
            if medium == "shapes":
                if number not in self._shapes:
                    self._shapes[number] = shapes.describer(lambda: cast(Shape, self.objects[number]), self.encoder)
                return self._shapes[number]()
            picture, found = self._found(number)
            cutout = Cutout(picture, found.mask, medium == "silhouettes")
            return pictures.describe(cutout, self.encoder, medium == "photos").sites
        except UserError as error:
            raise UserError(f"{self.names[number]}: {error}") from error

    def _found(self, number: int) -> tuple[Picture, masks.ObjectMask]:
        """With no pixels on it, a photo's object is the one most like that of the first photo that has some."""
        first = next(iter(self.on), 0)
        picture, model = self.objects[number], self.objects[first]
        assert isinstance(picture, Picture) and isinstance(model, Picture)

        def find() -> masks.ObjectMask:
            if number in self.on or number == first or masks.plain_figures(picture):
                return masks.find_object(picture, self.on.get(number))
            return masks.find_pair(model, self.on.get(first), picture)[1]

        return picture, _masks.get((self, number), find)


_masks = Memo[masks.ObjectMask]()
