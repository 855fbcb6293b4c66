"""Vision models beside people, paired: `python benchmarks/backbones.py [--pictures-only] [NAME…]`."""

import argparse

from markdown_tables import header, row, within

import visipam
from visipam.analysis import exclusions
from visipam.evaluation import features, predictions
from visipam.evaluation.comparison import Comparison

NAMES = [
    "facebook/dinov2-small",
    "facebook/dinov2-with-registers-small",
    "facebook/dinov2-base",
    "facebook/vit-mae-base",
    "google/vit-base-patch16-224",
    "microsoft/resnet-50",
    "facebook/dinov2-large",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--pictures-only", action="store_true")
    parser.add_argument("--layers", nargs="*", default=NAMES[:1] + NAMES[3:6], help="Those whose every layer is tried.")
    options = parser.parse_args()
    study = visipam.open_study("published")
    study = predictions.without_shapes(study) if options.pictures_only else study
    kept, first = exclusions.apply(study).responses, options.names[0]
    print(header("", "energy distance", "less the first", "best layer, seen afterwards"))
    for name in options.names:
        best = ""
        if name in options.layers:
            layers = features.by_layer(study, kept, f"features:{name}")
            curve = {each: layers.per_marker(each, "energy_distance").mean() for each in layers.predictions}
            best = "{}: {:.1f}".format(*min(curve.items(), key=lambda each: each[1]))
        answers = {each: predictions.predict_study(study, f"features:{each}") for each in dict.fromkeys([first, name])}
        scores = Comparison(study, kept, answers)
        gap = scores.difference(name, first, "energy_distance").iloc[0]
        energy = f"{scores.per_marker(name, 'energy_distance').mean():.1f}"
        print(row(name, energy, within(gap.estimate, gap.low, gap.high) * (name != first), best), flush=True)


if __name__ == "__main__":
    main()
