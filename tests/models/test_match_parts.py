"""`match_parts`, and the matchers behind it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

import visipam
from visipam.errors import UserError
from visipam.mapping.graph import Graph
from visipam.models import registry
from visipam.models.photos.description import CloseUp, Squeezed
from visipam.models.photos.matcher import PartSet, solve_all
from visipam.stimuli.picture import Picture
from visipam.vision.grid import Window, read_grid
from visipam.vision.pictures import load_encoder

MODELS = ["visipam-dense", "visipam-dense-nodes", "visipam-2022", "visipam-2022-nodes", "visipam-2022-edges"]


def matcher_named(model):
    return registry.choose(model, "parts").model.matcher()


def random_parts(count, seed):
    random = torch.Generator().manual_seed(seed)
    points, features = 100 * torch.rand(count, 2, generator=random), torch.randn(count, 48, generator=random)
    return PartSet(points, features, points[:, :0])


@pytest.mark.parametrize("model", [*MODELS, "hungarian"])
def test_a_planted_order_is_recovered_and_the_result_names_its_maker(spotted, tiny, model):
    (source, source_points), (target, points) = spotted(0), spotted(1)
    order = [5, 2, 7, 0, 3, 6, 1, 4]
    found = visipam.match_parts(
        source, source_points.tolist(), target, torch.tensor(points[order]), model, encoder=tiny
    )
    assert found.assignment.tolist() == order
    assert found.matched.all()
    assert (found.model, found.encoder) == (model, "iBOT (checkpoint_teacher.pth)")


@given(model=st.sampled_from(MODELS[:3]), n=st.integers(1, 9), k=st.integers(1, 9), seed=st.integers(0, 99))
def test_every_target_is_answered_whatever_the_order_and_no_source_is_believed_twice(model, n, k, seed):
    source, target = random_parts(n, seed), random_parts(k, seed + 100)
    rows, columns = (np.random.default_rng(seed).permutation(count) for count in (n, k))
    found, shuffled = solve_all(matcher_named(model), [(source, target), (source.take(rows), target.take(columns))])
    assert found.mapping.shape == found.node_similarity.shape == (n, k)
    assert np.isfinite(found.mapping).all()
    assert len(set(found.assignment[found.matched])) == found.matched.sum()
    assert_array_equal(rows[shuffled.assignment], found.assignment[columns])
    assert_array_equal(shuffled.matched, found.matched[columns])
    assert_allclose(shuffled.mapping, found.mapping[rows][:, columns], atol=1e-5)


@pytest.mark.parametrize("model", [*MODELS, "hungarian"])
def test_on_a_blank_picture_not_even_a_tie_is_settled_by_the_order(tiny, model):
    blank, square = Picture(np.zeros((64, 64, 3), np.uint8)), np.array([(16, 16), (48, 16), (16, 48), (48, 48)])
    found, reverse = (
        visipam.match_parts(blank, square, blank, at, model, encoder=tiny) for at in (square, square[::-1])
    )
    assert_array_equal(reverse.assignment, found.assignment[::-1])


@pytest.mark.parametrize("model", ["visipam-dense", "visipam-2022"])
def test_a_problem_is_solved_alike_alone_and_in_a_batch(model):
    problems = [(random_parts(n, seed), random_parts(6, seed + 50)) for seed, n in enumerate([6, 4, 6, 6])]
    for problem, together in zip(problems, solve_all(matcher_named(model), problems), strict=True):
        (alone,) = solve_all(matcher_named(model), [problem])
        assert_array_equal(alone.assignment, together.assignment)
        assert_allclose(alone.mapping, together.mapping, atol=1e-4)


def test_parts_that_one_side_lacks_are_left_unmatched(spotted, tiny):
    (source, source_points), (target, points) = spotted(0), spotted(1)
    kept = [0, 2, 4, 5, 7]
    found = visipam.match_parts(source, source_points[kept], target, points, encoder=tiny)
    assert np.flatnonzero(found.matched).tolist() == kept
    assert found.assignment[kept].tolist() == [0, 1, 2, 3, 4]
    assert visipam.match_parts(source, source_points, target, points[kept], encoder=tiny).assignment.tolist() == kept


@pytest.mark.parametrize("model", ["visipam-dense", "visipam-2022"])
@pytest.mark.parametrize("points", [[(0, 0)], [(160, 120), (160, 120)], [(10, 60), (50, 60), (90, 60)]])
def test_a_lone_part_and_parts_in_one_place_or_line_are_answered(spotted, tiny, model, points):
    found = visipam.match_parts(spotted(0)[0], points, spotted(1)[0], points, model, encoder=tiny)
    assert len(found.assignment) == len(points)
    assert np.isfinite(found.mapping).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"target_points": [(5, 5), (161, 7)]}, r"Part 2 of the target, at \(161, 7\), is outside its 160×120"),
        ({"source_points": [(-0.5, 5)]}, "Part 1 of the source"),
        ({"source_points": [(np.nan, 5)]}, "Part 1 of the source"),
        ({"source_points": []}, "one or more rows of x and y"),
        ({"source_points": [(1, 2, 3)]}, "one or more rows of x and y"),
        ({"source_points": [(1, 2), (3,)]}, "rows of two numbers"),
        ({"target_points": np.ones((501, 2))}, "501 parts, past the limit of 500"),
        ({"target": "horse.jpg"}, "must be a picture from visipam.load"),
        ({"model": "visipam-2023"}, "visipam-2023 does not match lists of parts"),
        ({"alpha": 1.5}, "from 0 to 1"),
        ({"model": "visipam-2022", "alpha": -1}, "from 0 to 1"),
        ({"model": "visipam-2022-edges", "alpha": 0.5}, "no setting 'alpha'"),
    ],
)
def test_a_mistake_is_named(spotted, tiny, change, words):
    picture, points = spotted(0)
    arguments = {"source": picture, "source_points": points, "target": picture, "target_points": points}
    with pytest.raises(UserError, match=words):
        visipam.match_parts(**arguments | change, encoder=tiny)


def test_the_papers_recipe_is_algorithm_1_on_tokens_of_the_squeezed_picture(tiny):
    pixels, encoder = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8), load_encoder(tiny)
    cells = np.array([(0, 0), (13, 2), (4, 9), (7, 11)])
    points, tokens = 16 * cells + 8.0, encoder.features(torch.from_numpy(pixels)[None])[0][cells[:, 1], cells[:, 0]]
    assert_close(Squeezed.describe(Picture(pixels), points, encoder).features, tokens, atol=1e-4, rtol=0)
    expected = visipam.pam(*[Graph.from_positions(tokens, points)] * 2, alpha=0.9, solver="paper").mapping
    found = visipam.match_parts(Picture(pixels), points, Picture(pixels), points, "visipam-2022", encoder=tiny)
    assert_allclose(found.mapping, expected, atol=1e-4)


def test_a_mirror_keeps_a_parts_kind_and_reverses_its_side(spotted, tiny):
    (picture, points), encoder = spotted(0), load_encoder(tiny)
    kind, side, _ = CloseUp.describe(picture, points, encoder).features.chunk(3, -1)
    mirrored = CloseUp.describe(Picture(picture.pixels[:, ::-1]), (160, 0) + points * (-1, 1), encoder).features
    assert_close(mirrored.chunk(3, -1)[:2], (kind, -side), atol=1e-4, rtol=0)
    assert side.abs().max() > 1e-3


@given(x=st.floats(0, 1), y=st.floats(0, 1), width=st.integers(1, 9000), height=st.integers(1, 9000))
def test_a_crop_holds_its_parts_and_stays_in_the_picture(x, y, width, height):
    points = np.array([(x, y), (y, 0.5)]) * (width, height)
    window = Window.around(points, (width, height), 0.15, 576)
    x0, y0, x1, y1 = window.box
    assert 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height
    assert window.locate(points).abs().max() <= 1
    assert 500 < window.columns * window.rows < 650


def test_a_grid_is_read_where_its_patches_lie():
    window, points = Window((10, 20, 90, 60), columns=8, rows=4), np.array([(15, 25), (47.5, 31), (85, 55)])
    centres = torch.stack(torch.meshgrid(torch.arange(15.0, 90, 10), torch.arange(25.0, 60, 10), indexing="xy"), -1)
    assert_allclose(read_grid(centres, window.locate(points)), points, atol=1e-4)


def test_with_dinov2_a_dogs_parts_name_a_horses(dinov2, animals):
    (dog, horse), (dog_points, horse_points) = animals.pictures, animals.points
    ours, papers = (
        visipam.match_parts(dog, dog_points, horse, horse_points, model).assignment == np.arange(len(dog_points))
        for model in (None, "visipam-2022")
    )
    assert ours.mean() >= max(0.85, papers.mean())


@pytest.mark.cuda
@pytest.mark.parametrize("model", ["visipam-dense", "visipam-2022", "hungarian"])
def test_a_gpu_agrees_with_the_cpu(spotted, tiny, tmp_path, monkeypatch, model):
    matcher, found = matcher_named(model), []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("VISIPAM_DEVICE", device)
        monkeypatch.setenv("VISIPAM_HOME", str(tmp_path / device))
        found += solve_all(matcher, [tuple(matcher.describe(*spotted(seed), load_encoder(tiny)) for seed in (0, 1))])
    assert_array_equal(found[1].assignment, found[0].assignment)
    assert_allclose(found[1].node_similarity, found[0].node_similarity, atol=0.02)


def test_a_rigid_thing_seen_from_nearby_keeps_its_layout_though_its_parts_look_alike():
    random = torch.Generator().manual_seed(0)
    source = random_parts(10, 0)
    look = torch.randn(5, 48, generator=random).repeat(2, 1)  # five pairs that features can't tell apart
    moved = source.points @ torch.tensor([[0.8, 0.1], [-0.1, 1.1]])
    sides = [
        PartSet(points, look + 0.3 * torch.randn(10, 48, generator=random), points[:, :0])
        for points in (source.points, moved)
    ]
    assert solve_all(matcher_named("visipam-dense"), [tuple(sides)])[0].assignment.tolist() == list(range(10))
