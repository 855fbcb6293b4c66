"""Where the part matchers go wrong on Table 1's pairs, and how far `matched` can be believed.

python benchmarks/photo_errors.py [--development] [--cropped PAIRS]

It needs Animal-Pose's names for the parts. Run `visipam benchmark photos` first, so that the answers are cached.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import pandas as pd

from visipam import match_parts
from visipam.cli.output import print_table
from visipam.datasets import photo_pairs
from visipam.datasets.photo_pairs import PhotoPair
from visipam.datasets.photos import Instance, read_instances
from visipam.evaluation.benchmarks.photos.answers import Answers, compute_results
from visipam.evaluation.benchmarks.photos.problems import solve_shuffled
from visipam.models.dense import DenseParts
from visipam.vision import picture_weights
from visipam.vision.pictures import load_encoder

HEAD, LEG = ("eye", "ear", "nose"), ("elbow", "knee", "paw")


def facing(animal: Instance) -> float:
    """1 if the head is clearly to the right of the hindquarters, −1 if to the left, and 0 otherwise."""
    head, rear = ([any(word in name for word in words) for name in animal.names] for words in (HEAD, ("back", "tail")))
    if not (any(head) and any(rear)):
        return 0
    lead = animal.points[head, 0].mean() - animal.points[rear, 0].mean()
    return np.sign(lead) * (abs(lead) > animal.size.max() / 4)


def fault(name: str, given: str) -> str:
    if name == given:
        return "right"
    if name.replace("left", "right") == given.replace("left", "right"):
        return "left for right"
    return "another leg part" if name.endswith(LEG) and given.endswith(LEG) else "other error"


def breakdown(answers: Sequence[Answers]) -> pd.Series:
    """Percents of all parts by outcome, and the percent right by region and by pose."""
    rows = []
    for pair, given in (both for found in answers for both in zip(found.pairs, found.given, strict=True)):
        pose = {1: "same way", -1: "opposite ways", 0: "other poses"}[int(facing(pair.source) * facing(pair.target))]
        for name, index in zip(pair.names, given, strict=True):
            region = "head" if name.endswith(HEAD) else "legs" if name.endswith(LEG) else "trunk"
            rows.append((fault(name, pair.names[index]), region, pose))
    parts = pd.DataFrame(rows, columns=["outcome", "region", "pose"])
    right = (parts["outcome"] == "right").rename("right")
    within = [right.groupby(parts[by]).mean().add_prefix("right: ") for by in ("region", "pose")]
    return 100 * pd.concat([parts["outcome"].value_counts(normalize=True), *within])


def with_all_parts(pairs: Sequence[PhotoPair]) -> None:
    """Each side keeps all its visible parts, so some have no counterpart."""
    matcher, encoder = DenseParts().matcher(), load_encoder()
    parts = {one: matcher.describe(one.picture(), one.points, encoder) for one in photo_pairs.objects_in(pairs)}
    solved = solve_shuffled(matcher, [(parts[pair.source], parts[pair.target]) for pair in pairs])
    rows = [
        (name in pair.names, pair.source.names[index] == name, believed)
        for pair, found in zip(pairs, solved, strict=True)
        for name, index, believed in zip(pair.target.names, found.assignment, found.matched, strict=True)
    ]
    shared, right, matched = np.array(rows).T
    print(
        f"With all visible parts, {(~shared).mean():.1%} of the target's have no counterpart, and "
        f"{(~matched[~shared]).mean():.1%} of those are unmatched. Of the rest {right[shared].mean():.1%} are right.\n"
        f"{matched.mean():.1%} of all are matched: {right[matched].mean():.1%} of them are right, "
        f"and {right[~matched].mean():.1%} of the unmatched."
    )


def cropped_anew(answers: Sequence[Answers], count: int) -> None:
    """The benchmark crops an object once, around all its visible parts. `match_parts` crops around those given."""
    cases = [case for found in answers for case in zip(found.pairs, found.right(), strict=True)]
    totals, random = np.zeros(3), np.random.default_rng(0)
    for pair, right in photo_pairs.sample(cases, count):
        source, target = (one.points[pair.parts_of(one)] for one in (pair.source, pair.target))
        order = random.permutation(len(target))
        found = match_parts(pair.source.picture(), source, pair.target.picture(), target[order])
        totals += right, (found.assignment == order).sum(), len(target)
    print(
        f"On {count} pairs: {totals[0] / totals[2]:.1%} right in Table 1, {totals[1] / totals[2]:.1%} by match_parts."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--cropped", type=int, default=0, help="also run so many pairs through match_parts")
    options = parser.parse_args()
    columns = (photo_pairs.development if options.development else photo_pairs.held_out)(read_instances())
    results = compute_results(columns, picture_weights.fetch())
    animals = [column for column in columns if column != "cars"]
    models = [
        model for model in ("visipam-2022", "hungarian", "visipam-dense", "ssmn") if (model, animals[0]) in results
    ]
    table = pd.DataFrame({model: breakdown([results[model, column] for column in animals]) for model in models})
    print_table(table.reset_index(names=""), "Percent of the animals' parts", digits=1)
    with_all_parts([pair for column in animals for pair in columns[column]])
    if options.cropped:
        cropped_anew([results["visipam-dense", column] for column in animals], options.cropped)


if __name__ == "__main__":
    main()
