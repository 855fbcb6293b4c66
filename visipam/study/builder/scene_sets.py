"""Items and scenes from a relation.

The objects take the roles in rotation, as in a Latin square, so that each is once the marked figure, once the
relational answer and once the distractor. A cross-mapped target differs from the plain one in one figure alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from PIL import Image

from visipam.errors import UserError
from visipam.stimuli.scenes import Size, relations
from visipam.stimuli.scenes.relations import RELATIONS, Relation
from visipam.study.spec import Spec
from visipam.study.spec_items import FigureSpec, ItemSpec, MarkerSpec, SceneSet, SceneSpec, unused

DISTRACTOR = "distractor"
_IN_A_ROW = ((0.5, 0.75), (0.2, 0.22)), ((0.5, 0.25), (0.8, 0.78))
_IN_A_STACK = ((0.27, 0.5), (0.78, 0.75)), ((0.73, 0.5), (0.22, 0.75))
"""Two layouts of a target: where its related figures stand, and where its distractor does. A source is centred."""


@dataclass(frozen=True)
class Plan:
    """A scene whose figures are cast, but not yet measured and placed."""

    name: str
    relation: Relation
    cast: tuple[str, ...]
    sizes: tuple[float, ...]
    mirrored: bool
    centre: tuple[float, float] = (0.5, 0.5)
    distractor: tuple[str, tuple[float, float]] | None = None

    def scene(self, spec: Spec, cut_out: Callable[[FigureSpec], Image.Image], size: Size) -> SceneSpec:
        def facing_left(name: str, role: str, **fields: float) -> FigureSpec:
            mirror = spec.named(name).faces == "right"
            return FigureSpec.model_validate({"object": name, "name": role, "mirror": mirror, **fields})

        figures = [facing_left(*each) for each in zip(self.cast, self.relation.roles, strict=True)]
        images = [cut_out(each) for each in figures]
        images = [
            image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if each.mirror else image
            for image, each in zip(images, figures, strict=True)
        ]
        placed = relations.arranged(self.relation, images, self.sizes, self.centre, size)
        for each, at in zip(figures, placed, strict=True):
            each.x, each.y, each.size = at.x, at.y, at.size
        if self.distractor:
            name, (x, y) = self.distractor
            figures.append(facing_left(name, DISTRACTOR, x=x, y=y, size=placed[1].size))
        for each in figures:
            each.x, each.y = round(1 - each.x if self.mirrored else each.x, 4), round(each.y, 4)
            each.size, each.mirror = round(each.size, 4), each.mirror != self.mirrored
        return SceneSpec(name=self.name, figures=figures)


def generated(spec: Spec) -> tuple[list[ItemSpec], list[Plan]]:
    """The items of all the spec's sets, and their scenes."""
    items, plans = list[ItemSpec](), dict[str, Plan]()
    stems = [name.rpartition(" ")[0] for name in spec.names]
    for each in spec.scene_sets:
        stems.append(stem := unused(each.relation, stems))
        for item, own in _set(spec, each, stem):
            items.append(item)
            plans |= {plan.name: plan for plan in own}
    return items, list(plans.values())


def objects_needed(own: SceneSet) -> int:
    relation = RELATIONS[own.relation]
    return (own.sources + 1) * (1 if relation.one_object else len(relation.roles)) + own.distractor


def _set(spec: Spec, own: SceneSet, stem: str) -> Iterator[tuple[ItemSpec, list[Plan]]]:
    relation, names = RELATIONS[own.relation], [*dict.fromkeys(own.objects or [each.name for each in spec.objects])]
    if len(names) < (needed := objects_needed(own)):
        raise UserError(
            f"The scenes of “{own.relation}” need {needed} objects, so that none is shown twice by accident, and have "
            f"{len(names)}. Add objects{', or do without the distractor' if own.distractor else ''}."
        )
    roles, count = relation.roles, 1 if relation.one_object else len(relation.roles)
    for number in range(len(names)):
        # Four things alternate, so that in eight items any two of them are crossed.
        mirrored, opposite, third = (bool(number >> bit & 1) for bit in range(3))
        marked, twin = relation.crossings[third ^ opposite]
        centre, aside = (_IN_A_STACK if relation.stacked else _IN_A_ROW)[third ^ mirrored]
        turn = names[number:] + names[:number]
        new, *casts = (
            [turn[scene * count + (role - marked) % count] for role in range(len(roles))]
            for scene in range(own.sources + 1)
        )
        sources = [
            Plan(f"{stem} {number + 1}{letter}", relation, tuple(cast), relation.sizes, mirrored != (letter == "b"))
            for letter, cast in zip(("", "b", "c"), casts, strict=False)
        ]
        distractor = (turn[(own.sources + 1) * count], aside) if own.distractor else None
        for version in dict.fromkeys(own.versions):
            answers, cast = {"relational": roles[marked]}, list(new)
            if version == "cross-mapped":
                answers["object"], cast[twin] = roles[twin], casts[0][marked]
                cast = casts[0] if relation.one_object else cast
            answers |= {DISTRACTOR: DISTRACTOR} if distractor else {}
            name, sizes = f"{sources[0].name}, {version}", relation.target_sizes
            target = Plan(name, relation, tuple(cast), sizes, mirrored != opposite, centre, distractor)
            item = ItemSpec(
                sources=[each.name for each in sources],
                target=name,
                markers=[MarkerSpec.model_validate({"at": roles[marked], "answers": answers})],
                levels={"relation": own.relation, "version": version, **own.levels},
            )
            yield item, [*sources, target]
