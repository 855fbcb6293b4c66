"""Our picture features beside transformers' float32 default: time, agreement and, given photos, accuracy.

python benchmarks/picture_features.py [--encoder NAME] [--batch B] [--repeats R] [--accuracy] [--cpu-time]
"""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from markdown_tables import header, row
from torch import Tensor
from transformers import AutoModel

from visipam.device import device, fastest_dtype
from visipam.vision import picture_weights
from visipam.vision.architectures import IMAGENET
from visipam.vision.pictures import FrozenEncoder


class TransformersEncoder(FrozenEncoder):
    """The same weights through `AutoModel`, as it loads them by default."""

    def __init__(self, weights: picture_weights.EncoderWeights) -> None:
        self.model = AutoModel.from_pretrained(weights.file.parent).to(device())
        self.name, self.digest, self.patch = weights.name, f"float32 {weights.digest}", self.model.config.patch_size
        self.width = self.model.config.hidden_size

    @torch.inference_mode()
    def features(self, pixels: Tensor, layers: Sequence[int] = (-1,), keep: Tensor | None = None) -> Tensor:
        image = ((pixels / 255 - torch.tensor(IMAGENET[0])) / torch.tensor(IMAGENET[1])).permute(0, 3, 1, 2)
        states = self.model(image.to(device()), output_hidden_states=True).hidden_states
        rows, columns = (side // self.patch for side in pixels.shape[1:3])
        tokens = [self.model.layernorm(states[layer][:, -rows * columns :]) for layer in layers]
        return torch.cat(tokens, -1).unflatten(1, (rows, columns)).cpu()


def time_features(encoders: Sequence[FrozenEncoder], batch: int, repeats: int, clock: Callable[[], float]) -> None:
    for side in (224, 336, 448):
        pixels = torch.randint(256, (batch, side, side, 3), dtype=torch.uint8)
        reference, found = (encoder.features(pixels) for encoder in encoders)
        agreement = torch.cosine_similarity(reference, found, dim=-1).mean()
        times = np.zeros((repeats, 2))
        for repeat, which in np.ndindex(times.shape):  # in turns, so that both meet the same load
            start = clock()
            encoders[which].features(pixels)
            times[repeat, which] = clock() - start
        theirs, ours = 1e3 * times.min(0) / batch
        print(row(f"{side} px", f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}", f"{agreement:.4f}"))


def compare_accuracy(encoders: Sequence[FrozenEncoder]) -> None:
    """On every pair of Table 1, from the photos in VISIPAM_DATA."""
    from visipam.datasets.photo_pairs import held_out
    from visipam.datasets.photos import read_instances
    from visipam.evaluation.benchmarks.photos.problems import describe_pairs, solve_shuffled
    from visipam.models import registry
    from visipam.progress import silent

    for column, pairs in held_out(read_instances()).items():
        for model in ("visipam-2022", "visipam-dense"):
            matcher, percents = registry.choose(model, "parts").model.matcher(), []
            for encoder in encoders:
                found = solve_shuffled(matcher, describe_pairs(pairs, matcher, encoder, silent))
                right = np.concatenate([one.assignment == np.arange(len(one.assignment)) for one in found])
                percents.append(100 * right.mean())
            print(f"{column}, {model}: {percents[0]:.2f}% of parts right by transformers, {percents[1]:.2f}% by ours")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--accuracy", action="store_true", help="also match the parts of Table 1 with each (minutes)")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    weights = picture_weights.fetch(options.encoder)
    encoders = TransformersEncoder(weights), FrozenEncoder(weights, device())
    print(header(f"{weights.name}, {fastest_dtype(device())}", "ours (ms)", "transformers", "ratio", "mean cosine"))
    time_features(
        encoders, options.batch, options.repeats, time.process_time if options.cpu_time else time.perf_counter
    )
    if options.accuracy:
        compare_accuracy(encoders)


if __name__ == "__main__":
    main()
