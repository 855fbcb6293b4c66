"""Made-up animals in everyday poses, with each vertex's place on the body known."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from visipam.stimuli.objects.animals import X, Y, Z, animal
from visipam.stimuli.objects.made import SIDES, Made
from visipam.stimuli.objects.species import SPECIES
from visipam.vision.body_map import LANDMARKS

KINDS = ("dog", "dog", "dog", "cow", "cow", "sheep", "sheep", "pig", "deer", "deer", "camel", "giraffe", "elephant")
"""The photo benchmark's held-out cats and horses are left out even as renders."""
_STANCES = {"stand": 0.3, "walk": 0.27, "run": 0.1, "sit": 0.15, "lie": 0.18}
_SWING = {"walk": 20, "run": 38}
_LEGS = [(side, x, end, root) for side, x in SIDES for end, root in (("front", "shoulder"), ("rear", "hip"))]


def made_up(random: Generator) -> Made:
    """A species; or, half the time, one with others' ears and tail, and a muzzle and legs of any build."""
    own, ears, tail = (SPECIES[kind] for kind in (random.choice(KINDS), *random.choice(KINDS[:-1], 2)))
    if random.random() < 0.5 and "trunk" not in own.extras:
        own = replace(
            own,
            ear=(
                ears.ear[0],
                ears.ear[1] * random.uniform(1, 1.4),
                random.choice([ears.ear[2], random.uniform(15, 60)]),
            ),
            tail=tail.tail,
            head=(own.head[0] * random.uniform(0.35, 1.3), *own.head[1:]),
            leg=(own.leg[0] * random.uniform(0.85, 1.15), own.leg[1] * random.uniform(0.9, 1.5), own.leg[2]),
            extras=tuple(each for each in own.extras if each not in ("horns", "antlers", "ossicones")),
        )
    return animal(own, random)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Smoothly from 0 at `start` to 1 at `end`."""
    along = ((values - start) / (end - start)).clip(0, 1)
    return np.asarray(along * along * (3 - 2 * along))


class Body:
    def __init__(self, made: Made) -> None:
        self.rest, self.keypoints = made.shape.vertices, made.keypoints
        numbers = np.zeros(len(self.rest), int)
        numbers[made.shape.faces] = made.face_parts[:, None]
        self.parts = np.array(made.part_names)[numbers]
        self._vertices = self.rest.copy()

    def _between(self, name: str) -> np.ndarray:
        return np.asarray(self.keypoints[f"left_{name}"] + self.keypoints[f"right_{name}"]) / 2

    @property
    def _tail_base(self) -> np.ndarray:
        tail = self.rest[self.parts == "tail"]
        return np.asarray(tail[tail[:, 2].argmax()])

    def truth(self, vertices: np.ndarray) -> np.ndarray:
        """(N, L + 2) for vertices by number: the landmarks' shares, 0 for "no such animal", and the share of left."""
        places, parts = self.rest[vertices], self.parts[vertices]
        gaps = np.linalg.norm(places[:, None] - self._landmarks(), axis=2)
        for number, name in enumerate(LANDMARKS):  # a near landmark on another limb is not near
            if name.endswith(("knee", "shin", "foot")):
                gaps[:, number] += 0.3 * (parts != f"{name.rpartition('_')[0]}_leg")
            gaps[:, number] += 0.06 * (name.endswith("_ear") & (parts != name))
            gaps[:, number] += 0.2 * (name != "tailbase") * ((name == "tail") != (parts == "tail"))
        left = (np.tanh(places[:, 0] / 0.03) + 1) / 2
        return np.column_stack([softmax(-3 * np.log(gaps + 0.02), 1), 0 * left, left])

    def _landmarks(self) -> np.ndarray:
        at, eyes = dict(self.keypoints), self._between("eye")
        for side, _, end, root in _LEGS:
            knee, foot = (at[f"{side}_{end}_{joint}"] * (0.85, 1, 1) for joint in ("knee", "foot"))
            elbow = np.array([knee[0], knee[1] / 0.56, (knee[2] + at[f"{side}_{root}"][2]) / 2])
            joints = {"elbow": elbow, "knee": knee, "shin": (knee + foot) / 2, "foot": foot}
            at |= {f"{side}_{end}_{name}": place for name, place in joints.items()}
            at[f"{side}_earbase"] = (at[f"{side}_ear"] + at[f"{side}_eye"] + at["head"]) / 3
        gap = at["left_eye"][0]
        at["chin"], at["tailbase"] = (at["nose"] + eyes) / 2 - 1.3 * gap * Y, self._tail_base
        at["throat"] = 0.3 * at["chest"] + 0.7 * eyes - gap * (1.5 * Y + 0.5 * Z)
        return np.array([at[name] for name in LANDMARKS])

    def posed(self, random: Generator) -> np.ndarray:
        """(V, 3) vertices. Angles are in degrees."""
        self._vertices, stance = self.rest.copy(), random.choice(list(_STANCES), p=list(_STANCES.values()))
        rearing, squat = random.uniform(30, 55) * (stance == "sit"), random.uniform(0.6, 1.1)
        for leg in _LEGS:
            self._bend_leg(leg, stance, rearing, squat, random)
        self._turn_head(stance in ("stand", "walk") and random.random() < 0.2, rearing, random)
        along_tail = (self.parts == "tail") * ramp(np.linalg.norm(self.rest - self._tail_base, axis=1), 0, 0.12)
        self._turn(along_tail, self._tail_base, random.normal(0, (35, 30, 0)))
        self._turn(ramp(self.rest[:, 2], 0.2, -0.3), 0 * X, random.normal(0, 40 if stance == "lie" else 18) * Y)
        self._vertices *= np.exp(random.normal((0.12, 0, 0), (0.12, 0.08, 0.08)))
        rolled = random.normal(0, 35) * (stance == "lie")
        self._turn(np.ones(len(self.rest)), self._vertices.mean(0), rolled * Z - rearing * X)
        return self._vertices

    def _turn(self, shares: np.ndarray, pivot: np.ndarray, degrees: np.ndarray) -> None:
        moved = shares > 0
        turns = Rotation.from_rotvec(shares[moved, None] * degrees, degrees=True)
        self._vertices[moved] = turns.apply(self._vertices[moved] - pivot) + pivot

    def _grow(self, shares: np.ndarray, pivot: np.ndarray, factor: float) -> None:
        self._vertices += (shares * (factor - 1))[:, None] * (self._vertices - pivot)

    def _bend_leg(
        self, leg: tuple[str, int, str, str], stance: str, rearing: float, squat: float, random: Generator
    ) -> None:
        (side, x, end, root), heights, swing = leg, self.rest[:, 1], _SWING.get(stance, 7)
        at_root, at_knee = random.normal(0, swing), abs(random.normal(0, 1.3 * swing)) * (1 if end == "front" else -1)
        if end == "rear" and stance in ("sit", "lie"):
            at_root, at_knee = -random.uniform(0, 40) - 35 * (stance == "lie"), -random.uniform(5, 40)
        elif stance == "sit":
            at_root += rearing
        elif stance == "lie":
            at_root, at_knee = -random.uniform(50, 85), random.choice(random.uniform((-20, 100), (10, 150)))
        own, knee = self.parts == f"{side}_{end}_leg", self.keypoints[f"{side}_{end}_knee"]
        self._turn(own * ramp(heights, knee[1] + 0.03, knee[1] - 0.03), knee, at_knee * X)
        belly, pivot = self.keypoints["belly"][1], self.keypoints[f"{side}_{root}"] * (0.6, 1, 1)
        pivot[1] = (pivot[1] + belly) / 2
        shares = own * ramp(heights, pivot[1], belly - 0.04)
        self._turn(shares, pivot, at_root * X + random.normal(2 * x, 6) * Z)
        self._grow(shares, pivot, squat)

    def _turn_head(self, grazing: bool, rearing: float, random: Generator) -> None:
        on_head = ~np.char.endswith(self.parts, "leg") & ~np.isin(self.parts, ["torso", "neck", "tail"])
        skull = (self.rest[self.parts == "head"].mean(0) + (2 * self._between("eye") + self._between("ear")) / 3) / 2
        base = self._between("shoulder")
        up_neck = (self.parts == "neck") * ((self.rest - base) @ (skull - base)) / np.square(skull - base).sum()
        head, neck = (np.maximum(on_head, ramp(up_neck, *span)) for span in ((0.6, 0.95), (0.2, 0.7)))
        yaw, lowered = random.normal(0, 40), random.uniform(40, 95) if grazing else random.normal(5, 14)
        self._grow(head, skull, random.uniform(1, 1.5))
        for turn in (
            random.normal(0, 12) * Z,
            (random.normal(0, 14) - 0.55 * lowered + 0.7 * rearing) * X,
            0.6 * yaw * Y,
        ):
            self._turn(head, skull, turn)
        for turn in (lowered * X, 0.5 * yaw * Y):
            self._turn(neck, base + 0.2 * (skull - base), turn)
