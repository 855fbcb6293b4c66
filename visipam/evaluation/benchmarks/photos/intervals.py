"""Intervals from resampling the photos."""

from collections.abc import Sequence

from visipam.datasets.photo_pairs import PhotoPair
from visipam.evaluation.benchmarks.pair_intervals import PairBootstrap


class PhotoBootstrap(PairBootstrap):
    def __init__(self, pairs: Sequence[PhotoPair]) -> None:
        ends = [(pair.source.photo_digest, pair.target.photo_digest) for pair in pairs]
        super().__init__(ends, [len(pair.names) for pair in pairs])
        self.photos = self.objects
