"""The README's figures, computed afresh."""

import pytest

from visipam.analysis import exclusions
from visipam.datasets import photo_pairs, photos
from visipam.evaluation.benchmarks.photos.problems import Solver
from visipam.evaluation.comparison import Comparison
from visipam.evaluation.predictions import predict_study
from visipam.progress import silent


@pytest.mark.parametrize(
    ("model", "energy", "from_mean"), [("visipam-dense", 5.2, 10.4), ("visipam-dense-zero", 7.7, 13.2)]
)
def test_the_published_study(published, model, energy, from_mean):
    scores = Comparison(published, exclusions.apply(published).responses, {model: predict_study(published, model)})
    assert scores.per_marker(model, "energy_distance").mean() == pytest.approx(energy, abs=0.2)
    assert scores.per_marker(model, "mean_distance").mean() == pytest.approx(from_mean, abs=0.2)


def test_the_photo_table_on_a_seeded_sample(data, dinov2):
    solver, found = Solver(dinov2), {}
    for pairs in photo_pairs.held_out(photos.read_instances()).values():
        few = set(photo_pairs.sample(list(photo_pairs.objects_in(pairs)), 12))
        pairs = [pair for pair in pairs if {pair.source, pair.target} <= few]
        for model in ("visipam-dense", "visipam-2022"):
            right = [at == index for given in solver.solve(model, pairs, silent) for index, at in enumerate(given)]
            found.setdefault(model, []).append(100 * sum(right) / len(right))
    assert found["visipam-dense"] == pytest.approx([85.3, 94.0, 100], abs=2)
    assert found["visipam-2022"] == pytest.approx([49.5, 61.6, 87.9], abs=2)
