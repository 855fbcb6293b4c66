import numpy as np
import pytest
from scipy.spatial import ConvexHull

from visipam.models.engine.readings import line_up
from visipam.stimuli.shape import Shape


@pytest.mark.cuda
def test_a_gpu_gives_the_processors_answer(monkeypatch, tiny):
    corners = np.random.default_rng(0).exponential(size=(30, 3)) * (3, 2, 1)
    source = Shape(corners, ConvexHull(corners).simplices)
    target = Shape(source.vertices * (1.2, 1, 0.9), source.faces)
    answers = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("VISIPAM_DEVICE", device)
        answers.append(target.to_canonical(line_up(source, target, tiny).carry(source.from_canonical(source.points))))
    assert np.linalg.norm(answers[0] - answers[1], axis=1).mean() < 0.01
