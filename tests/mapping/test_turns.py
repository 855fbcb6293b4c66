import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from visipam.mapping.turns import Oriented, agreement, fit_motions, nearest_rotation

seeds = st.integers(0, 1000)


def scattered(seed, count=30):
    points, normals = torch.tensor(np.random.default_rng(seed).normal(size=(2, count, 3)))
    return Oriented(points, normals / normals.norm(dim=1, keepdim=True))


@given(seeds)
def test_the_nearest_rotation_is_procrustes(seed):
    rng = np.random.default_rng(seed)
    left, right = (Rotation.random(20, rng).as_matrix() for _ in range(2))
    stretched = left * rng.uniform([2, 1, -0.5], [3, 2, 1], (20, 3))[:, None] @ right  # some of them mirror
    assert_allclose(nearest_rotation(torch.tensor(stretched)), left @ right, atol=1e-3)


@given(seeds, st.floats(0.6, 1.9))
def test_a_planted_motion_is_recovered(seed, scale):
    source, turn = scattered(seed), torch.tensor(Rotation.random(None, seed).as_matrix())
    target = Oriented(scale * source.points @ turn.T + 5, source.normals @ turn.T)
    motions = fit_motions(torch.eye(30).double()[None], source, target, torch.ones(1, 30).double())
    for found, planted in zip(motions.move(source), target, strict=True):
        assert_allclose(found[0], planted, atol=1e-6)


def test_agreement_factorises_offsets_and_normals():
    a, b = scattered(0), scattered(1, 20)
    left, right = agreement(Oriented(a.points[None], a.normals[None]), b, 3, 2)
    expected = 2 * a.normals @ b.normals.T - 3 * torch.cdist(a.points, b.points) ** 2
    assert_allclose((left @ right.mT)[0], expected, atol=1e-6)


@given(seeds)
def test_a_mirror_image_is_recovered_only_when_it_is_asked_for(seed):
    source, turn = scattered(seed), -torch.tensor(Rotation.random(None, seed).as_matrix())
    given = torch.eye(30).double(), source, Oriented(*(each @ turn.T for each in source)), torch.ones(1, 30).double()
    assert_allclose(fit_motions(*given, hand=-1).turn[0], turn, atol=1e-6)
    assert torch.linalg.det(fit_motions(*given).turn[0]) > 0
