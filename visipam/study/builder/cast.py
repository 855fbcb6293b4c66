"""All that a spec can show, by name: its objects, and the scenes that are composed of them."""

from collections.abc import Callable, Iterable
from functools import cache as memoised
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.stimuli import figure, render, scenes
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.scenes import triads
from visipam.stimuli.shape import Shape
from visipam.stimuli.styles import FLAT
from visipam.study.builder import canvas
from visipam.study.builder.staging import SCENE, Staged, StagedPicture, StagedScene, StagedShape
from visipam.study.spec import ObjectSpec, Spec
from visipam.study.spec_items import FigureSpec, SceneSpec
from visipam.study.study import ObjectLabels

FindMask = Callable[[Picture, np.ndarray], np.ndarray | None]
"""The object of a photo, given (N, 2) pixels that lie on it; None if it can't be found."""

_FIGURE_ELEVATION, _FIGURE_SIDE = 8.0, 600
_cut_outs = Memo[Image.Image]()


class Cast:
    def __init__(self, spec: Spec, folder: Path, find_mask: FindMask | None = None) -> None:
        self.spec, self.folder, self.find_mask = spec, folder, find_mask
        self.scenes = {each.name: each for each in spec.scenes}
        self.scene_size = canvas.room(spec.picture_size)
        self.staged = memoised(self._staged)

    def check_names(self, names: Iterable[str]) -> None:
        for name in set(names) - {*self.scenes}:
            self.spec.named(name)

    def scene(self, own: SceneSpec) -> scenes.Scene:
        if own.triad:
            return triads.scene(own.triad, self.scene_size)
        figures = [scenes.Figure(self.cut_out(each), each.x, each.y, each.size, each.mirror) for each in own.figures]
        return scenes.Scene(dict(zip(own.names, figures, strict=True)), self.scene_size)

    def cut_out(self, own: FigureSpec) -> Image.Image:
        """Before any mirroring."""
        of = self.spec.named(own.object)
        if isinstance(stimulus := of.load(self.folder), Picture):
            return _cut_outs.get((stimulus.digest, repr(of.keypoints)), lambda: self._cut(of, stimulus))
        camera = Camera(own.azimuth % 360, _FIGURE_ELEVATION, width=_FIGURE_SIDE, height=_FIGURE_SIDE)

        def drawn() -> Image.Image:
            if not (shown := np.isfinite(render.depth(stimulus, camera))).any():
                raise UserError(f"{of.name} can't be seen at {own.azimuth:g}°: it is edge-on.")
            return scenes.cut_out(render.picture(stimulus, camera, self._renderer), shown)

        return _cut_outs.get((stimulus.digest, camera, self._renderer), drawn)

    def _cut(self, own: ObjectSpec, picture: Picture) -> Image.Image:
        return scenes.cut_out(picture, self._mask(own, picture))

    def _mask(self, own: ObjectSpec, picture: Picture) -> np.ndarray:
        found = figure.of_picture(picture)
        if found is None and self.find_mask:
            found = self.find_mask(picture, np.array([*own.places().values()]).reshape(-1, 2))
        if found is None:
            raise UserError(
                f"This design needs the outline of {own.name}, which can't be told from its background. Give it a "
                "mask, or use a picture on a plain or transparent ground."
            )
        return found

    @cached_property
    def _renderer(self) -> render.RendererName:
        loaded = (each.load(self.folder) for each in self.spec.objects if not each.is_picture)
        return render.one_renderer(each for each in loaded if isinstance(each, Shape))

    def _staged(self, name: str) -> Staged:
        if scene := self.scenes.get(name):
            if not scene.names:
                raise UserError(f"The scene {name} has no figures yet.")
            return self._posable(
                StagedScene(name, self.scene(scene), self.spec, triads.CATEGORY if scene.triad else SCENE)
            )
        own = self.spec.named(name)
        stimulus, own = own.load(self.folder), own.with_keypoints_read(self.folder)
        if isinstance(stimulus, Shape):
            return StagedShape(own, stimulus, self.spec)
        labels = ObjectLabels(own.category, own.places())
        return self._posable(StagedPicture(name, labels, stimulus, self.spec, lambda: self._mask(own, stimulus)))

    def _posable(self, staged: StagedPicture) -> StagedPicture:
        vary, which = self.spec.vary, f"{staged.name} is a {staged.kind}"
        if any(turn % 360 for turn in vary.target_turn):
            raise UserError(f"vary has target_turn, but {which}, which can't be seen from another side.")
        if "untextured" in vary.style:
            raise UserError(f"vary has the style untextured, but {which}. Use silhouette or outline.")
        if set(vary.style) & set(FLAT):
            staged.figure(None)
        return staged
