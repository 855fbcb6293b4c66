"""The reconstruction of SSMN."""

from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

import visipam
from visipam.device import device
from visipam.errors import UserError
from visipam.models.photos.matcher import PartSet, solve_all
from visipam.models.rivals import ssmn_weights
from visipam.models.rivals.ssmn import Ssmn, beam_search
from visipam.training.ssmn import fit
from visipam.vision import picture_weights


def score(sources, similarity, source, target):
    own = sum(similarity[i, k] for k, i in enumerate(sources))
    return own + sum(source[sources[k], sources[j]] @ target[k, j] for k, j in combinations(range(len(sources)), 2))


def ring(seed):
    """Five parts that only their places tell apart."""
    random, turns = torch.Generator().manual_seed(seed), torch.arange(5) * 2 * torch.pi / 5
    points = torch.stack([turns.cos(), turns.sin()], 1) + 0.1 * torch.randn(5, 2, generator=random)
    return PartSet(points, torch.randn(5, 24, generator=random), torch.zeros(5, 0))


@given(n=st.integers(1, 4), fewer=st.integers(0, 3), seed=st.integers(0, 99))
def test_a_wide_beam_finds_the_best_one_to_one_mapping(n, fewer, seed):
    k, random = max(n - fewer, 1), torch.Generator().manual_seed(seed)
    similarity, source, target = (torch.randn(shape, generator=random) for shape in [(n, k), (n, n, 3), (k, k, 3)])
    source, target = source + source.transpose(0, 1), target + target.transpose(0, 1)
    best = max(permutations(range(n), k), key=lambda sources: score(sources, similarity, source, target))
    assert tuple(beam_search(similarity[None], source[None], target[None])[0].argmax(0).tolist()) == best


@torch.no_grad()
def test_the_loss_sets_the_true_mapping_against_each_exchange():
    torch.manual_seed(0)
    network, sides = Ssmn(8).eval().to(device()), [PartSet.stack([ring(seed)]) for seed in (0, 1)]
    (a, source), (b, target) = ([batch[0].cpu() for batch in network(side)] for side in sides)
    scores = torch.tensor(
        [
            [score([{i: j, j: i}.get(k, k) for k in range(5)], a @ b.T, source, target) for j in range(5)]
            for i in range(5)
        ]
    )
    assert network.loss(*sides).item() == pytest.approx(-scores.log_softmax(1).diagonal().mean().item(), abs=1e-4)


def test_it_learns_spatial_relations_that_carry_to_new_problems():
    network, _ = fit([(ring(seed), ring(seed + 500)) for seed in range(200)], steps=60)
    order = np.array([3, 0, 4, 1, 2])
    found = solve_all(network, [(ring(seed), ring(seed + 500).take(order)) for seed in range(1000, 1020)])
    assert np.mean([one.assignment == order for one in found]) > 0.9


def test_it_is_trained_by_the_command_and_then_matches_unequal_counts(cli, empty_home, zoo, spotted, tiny):
    (source, source_points), (target, points) = spotted(10), spotted(11)
    with pytest.raises(UserError, match=r"Run `visipam train ssmn` first"):
        visipam.match_parts(source, source_points, target, points, "ssmn", encoder=tiny)
    result = cli("train", "ssmn", zoo, "--steps", 5, "--encoder", tiny, "--json").json
    assert result["pairs"] == 2
    assert result["weights"].startswith(str(empty_home))
    assert ssmn_weights.trained_on(picture_weights.fetch(tiny)) == ["dog"]
    found = visipam.match_parts(source, source_points[:6], target, points, "ssmn", encoder=tiny)
    assert found.assignment[:6].tolist() == [0, 1, 2, 3, 4, 5]
    assert found.matched.tolist() == [True] * 6 + [False] * 2


@pytest.mark.parametrize(("version", "words"), [("2", "from a later visiPAM"), ("1", "damaged"), (None, "damaged")])
def test_stored_weights_that_cannot_be_used_are_refused(empty_home, tiny, version, words):
    encoder = picture_weights.fetch(tiny)
    (file := ssmn_weights.path(encoder)).parent.mkdir()
    save_file({"other": torch.ones(1)}, file, version and {"version": version, "categories": "[]"})
    with pytest.raises(UserError, match=words):
        Ssmn.load(encoder)
