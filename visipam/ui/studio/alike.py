"""Preparing other objects like the chosen one, by their schema."""

from functools import partial

import streamlit as st

from visipam.progress import Progress
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.study.spec import ObjectSpec, Spec
from visipam.ui.session import session
from visipam.ui.studio import actions
from visipam.ui.studio.draft import Draft
from visipam.ui.widgets import bound


def show(draft: Draft, chosen: ObjectSpec, stimulus: Shape | Picture) -> None:
    kin = [each for each in draft.spec.objects if each.is_picture == chosen.is_picture]
    others = {each.name: each for each in kin if each is not chosen}
    alike, on = session().studio.alike, (draft.name, chosen.name)

    def stand_up(progress: Progress) -> str:
        from visipam.planning import proposals

        assert isinstance(stimulus, Shape)
        shapes = {each.name: loaded for each in turnable if isinstance(loaded := each.load(draft.folder), Shape)}
        found = proposals.axes_like(stimulus, shapes, progress)

        def apply(spec: Spec) -> None:
            for name, (up, front) in found.items():
                spec.named(name).up, spec.named(name).front = up, front

        draft.edit(apply)
        return f"Stood up {', '.join(found)}. Look at each."

    def propose(progress: Progress) -> str:
        from visipam.planning import proposals

        every = [chosen, *(others[name] for name in names)]
        placed = {each.name: each.places() for each in every}
        found = proposals.keypoints_like({each.name: each.load(draft.folder) for each in every}, placed, progress)
        new = [at for at in found.least_certain() if not found.missing[at]]

        def apply(spec: Spec) -> None:
            for one, mark in sorted(new):
                own = spec.named(found.objects[one])
                places = own.places()
                places.setdefault(found.names[mark], found.guesses[one, mark])
                own.set_places(places)

        draft.edit(apply)
        doubtful = "; ".join(f"{found.names[mark]} on {found.objects[one]}" for one, mark in new[:3])
        strangers = [name for name, strange in zip(found.objects, found.outliers, strict=True) if strange]
        return (
            f"Proposed {len(new)} keypoints."
            + f" Drag any that is wrong, and look first at the least certain: {doubtful}." * bool(new)
            + f" Unlike the others: {', '.join(strangers)}." * bool(strangers)
        )

    if not others:
        return
    with st.popover("Make others like this one", icon=":material/content_copy:", key=bound.key_for("alike", on)):
        usual = [name for name, each in others.items() if each.category == chosen.category]
        change = partial(alike.__setitem__, on)
        names = bound.control(st.multiselect, "alike", alike.get(on), change, "Which", others, on=on, default=usual)
        turnable = [others[name] for name in names if others[name].file]
        if not chosen.is_picture:
            actions.button("Stand them up like it", "stand-up", stand_up, on=(on, names), disabled=not turnable)
        actions.button(
            "Propose its keypoints on them",
            "propose",
            propose,
            on=(on, names),
            disabled=not (names and chosen.places()),
        )
        st.caption("Their own keypoints stay, and help. This downloads the picture encoder (88 MB) on first use.")
