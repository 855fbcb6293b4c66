"""A picture's mask. Once it is corrected it is kept with the draft, and goes into the study."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from visipam.models import masks
from visipam.models.masks.clicks import Click, corrected
from visipam.stimuli.picture import Picture
from visipam.study.builder import drafts
from visipam.study.spec import ObjectSpec, Spec
from visipam.ui.session import session
from visipam.ui.studio.draft import Draft
from visipam.ui.widgets import jobs, mask_tools
from visipam.ui.widgets.feedback import plain


@dataclass(frozen=True, eq=False)
class Masking:
    draft: Draft
    chosen: ObjectSpec
    keypoints: np.ndarray
    found: masks.ObjectMask | None
    """None while the object is being looked for. A click then waits for it."""

    @classmethod
    def of(cls, draft: Draft, chosen: ObjectSpec, picture: Picture, keypoints: np.ndarray) -> "Masking":
        mask_tools.put_down_unless(session().studio, chosen.file)
        key = "mask", picture.digest, keypoints.tobytes()
        found = jobs.ready(key, chosen.name, lambda report: masks.find_object(picture, keypoints, report), slot="mask")
        return cls(draft, chosen, keypoints, found)

    def correct(self, pixel: np.ndarray) -> None:
        def change(spec: Spec) -> None:
            picture = (own := spec.named(self.chosen.name)).load(self.draft.folder)
            assert isinstance(picture, Picture)
            start = (
                (self.found or masks.find_object(picture, self.keypoints)).mask
                if picture.mask is None
                else picture.mask
            )
            x, y = pixel.clip(0, picture.size).tolist()
            click = Click(x, y, mask_tools.action_of(session().studio.click, start, pixel))
            own.mask = drafts.keep_mask(self.draft.name, np.asarray(corrected(picture, [click], start=start).mask))

        self.draft.edit(change)

    def show_tools(self) -> None:
        name = self.chosen.name
        with st.container(horizontal=True, vertical_alignment="center"):
            mask_tools.pick_tool(session().studio, "adds a keypoint")
            if self.chosen.mask:
                label = "Undo the corrections"
                self.draft.button(
                    label, "undo-mask", lambda spec: setattr(spec.named(name), "mask", None), name, type="tertiary"
                )
        if self.found and self.found.note:
            st.caption(plain(self.found.note))
