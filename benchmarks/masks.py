"""Photos' masks, and photos onto themselves, on the development animals: `python benchmarks/masks.py`."""

import numpy as np
from markdown_tables import header, row
from PIL import Image

from visipam import Picture, map_markers
from visipam.datasets.photo_pairs import TRAINING
from visipam.datasets.photos import Instance, read_instances
from visipam.models import masks


def agreement(found: masks.ObjectMask, animal: Instance) -> tuple[float, float]:
    """The share of keypoints on the mask, and the share of the mask in the labelled box."""
    x0, y0, x1, y1 = animal.box.clip(0).round().astype(int)
    return found.holds(animal.points).mean(), found.mask[y0:y1, x0:x1].sum() / found.mask.sum()


def onto_itself(animal: Instance, degrees: float, mirrored: bool) -> float:
    """The keypoints' mean error, as a share of the animal's longer side."""
    picture, (cos, sin) = animal.picture(), (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))
    image = Image.fromarray(picture.pixels[:, :: -1 if mirrored else 1])
    image = image.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=(204,) * 3)
    offsets = (animal.points - np.divide(picture.size, 2)) * (-1 if mirrored else 1, 1)
    truth = offsets @ [[cos, -sin], [sin, cos]] + np.divide(image.size, 2)
    found = map_markers(picture, Picture(np.array(image)), animal.points).points
    return float(np.linalg.norm(found - truth, axis=1).mean() / animal.size.max())


def main() -> None:
    labelled, random = read_instances(), np.random.default_rng(0)
    photos = [one.photo for one in labelled]
    animals = [one for one in labelled if one.category in TRAINING and one.large and len(one.names) >= 8]
    print(header("prompts", "animals", "keypoints on the mask", "mask in the labelled box"))
    for count in (0, 1):
        scores = []
        for animal in (one for one in animals if count or photos.count(one.photo) == 1):
            found = masks.find_object(animal.picture(), random.permutation(animal.points)[:count])
            scores.append(agreement(found, animal))
        print(row(count, len(scores), *(f"{share:.0%}" for share in np.mean(scores, axis=0))))
    print("\n" + header("onto itself", "photos", "under 2% of the object", "median error"))
    alone = [animal for animal in animals if photos.count(animal.photo) == 1][::3]
    for name, degrees, mirrored in (
        ("mirrored", 0, True),
        ("upside down", 180, False),
        ("at a slant of 40°", 40, False),
    ):
        errors = [onto_itself(animal, degrees, mirrored) for animal in alone]
        print(row(name, len(errors), sum(error < 0.02 for error in errors), f"{np.median(errors):.1%}"))


if __name__ == "__main__":
    main()
