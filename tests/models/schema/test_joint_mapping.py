"""Poses, votes and landmarks, on planted copies of one cloud, with links that are partly wrong."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from visipam.errors import UserError
from visipam.models.engine.sites import Frame, unit
from visipam.models.schema import links, poses
from visipam.models.schema.members import Member
from visipam.models.schema.schema import Schema

FLIP = np.diag([-1.0, 1, -1])
HALF = unit(np.random.default_rng(0).normal(size=(150, 3))) * (1, 0.6, 0.4)
CLOUD = np.stack([HALF, HALF @ FLIP], 1).reshape(-1, 3)
"""An ellipsoid on which the half turn `FLIP` takes site i to site i ^ 1."""
SITES, NODES = np.arange(len(CLOUD)), 60


def planted(count, seed=0, odds=lambda a, b: 4.0, noise=0.0):
    """Each link has the true reading, with `odds` in its favour, and the flipped one. Copy n has the unit n + 1."""
    random = np.random.default_rng(seed)
    turns = Rotation.random(count, random).as_matrix()
    between = cdist(CLOUD, CLOUD)[:NODES]
    members = [
        Member(
            str(number),
            Frame(np.full(3, 10.0 * number), np.eye(3), number + 1.0),
            np.eye(3),
            np.empty(0, int),
            CLOUD @ turn.T,
            unit(CLOUD) @ turn.T,
            unit(np.abs(CLOUD)),
            0 * CLOUD,
            between[:, :NODES],
            between.argmin(0),
            CLOUD @ turn.T,
        )
        for number, turn in enumerate(turns)
    ]

    def reading(a, b, flipped):
        turn, matches = turns[b] @ (FLIP if flipped else np.eye(3)) @ turns[a].T, SITES ^ flipped
        ends = (members[end].points[matches] + noise * random.normal(size=CLOUD.shape) for end in (b, a))
        ways = tuple(links.Way(each, np.zeros(len(CLOUD))) for each in ends)
        return links.Reading(turn, -odds(a, b) * flipped, 0.05, (matches[:NODES],) * 2, ways)

    pairs = links.pairs(cdist(*[random.random((count, 2))] * 2))
    linked = [links.Link(a, b, [reading(a, b, 0), reading(a, b, 1)]) for a, b in pairs]
    return Schema(members, linked, *poses.chosen(count, linked), count, "shapes", np.eye(3), "", "", 0.5, 5.0)


def truth(schema, sites=slice(0, 20, 2)):
    return np.array([one.frame.from_own(one.points[sites]) for one in schema.members])


@given(st.integers(2, 200), st.integers(0, 99))
@settings(max_examples=8)
def test_links_grow_with_the_objects_and_all_are_two_steps_apart(count, seed):
    pairs = links.pairs(cdist(*[np.random.default_rng(seed).random((count, 3))] * 2))
    assert len(set(pairs)) == min(3 * count, count * (count - 1) // 2)
    assert np.bincount(np.ravel(pairs)).max() == count - 1


@given(st.integers(0, 99))
@settings(max_examples=4)
def test_pairs_that_prefer_the_flipped_reading_are_outvoted(seed):
    schema = planted(10, seed, lambda a, b: -2.0 if (a + 2 * b) % 7 == 0 else 4.0)
    assert any(link.odds.argmax() for link in schema.links)
    np.testing.assert_allclose(schema.transfer({3: truth(schema)[3]}).points, truth(schema), atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_poses_are_the_best_of_all_ways_to_flip_the_objects_though_sure_pairs_mislead(seed):
    odds = np.random.default_rng(seed).normal(0, 6, (12, 12)).clip(-12, 12)
    schema, flips = planted(12, seed, lambda a, b: odds[a, b]), np.array(list(product((0, 1), repeat=12)))
    posed, lost = schema.poses, 0
    for a, b, (_, flipped) in schema.links:
        lost += odds[a, b] * poses.agreement(posed[b] @ posed[a].T, flipped.turn).round().item()
    assert lost < 1 + sum(odds[a, b] * (flips[:, a] != flips[:, b]) for a, b, _ in schema.links).min()


def test_marks_overturn_an_object_that_all_its_pairs_flip_and_one_mark_mends_the_rest():
    schema = planted(8, odds=lambda a, b: -0.5 if 5 in (a, b) else 6.0)
    right = truth(schema)
    alone = schema.transfer({0: right[0]})
    np.testing.assert_allclose(alone.points[5], truth(schema, slice(1, 20, 2))[5], atol=1e-6)
    assert {one for one, _ in alone.least_certain()[:5]} == {5}
    one_mark = np.where(np.arange(10)[:, None] == alone.doubt[5].argmax(), right[5], np.nan)
    np.testing.assert_allclose(schema.transfer({0: right[0], 5: one_mark}).points, right, atol=1e-6)


def test_a_vote_over_paths_errs_less_than_a_link_and_its_uncertainty_is_in_the_files_units():
    schema = planted(12, noise=0.08)
    right, units = truth(schema, SITES[::3]), np.arange(1, 13)[:, None]
    found = schema.transfer(dict(enumerate(right[:3])))
    link, target = schema.links[0], schema.members[schema.links[0].target]
    by_link = target.onto(link.readings[0].ways[0].landings) - target.points
    assert (np.linalg.norm(found.points - right, axis=2) / units)[3:].mean() < np.linalg.norm(
        by_link, axis=1
    ).mean() / 2
    np.testing.assert_allclose(found.uncertainty, found.doubt * units)
    assert (found.uncertainty[:3] == 0).all() and (found.uncertainty[3:] > 0).all()


def test_a_part_that_nothing_answers_gets_no_landmark_there_alone():
    schema = planted(6)
    for link in (each for each in schema.links if each.target == 5):
        link.readings[0].ways[0].unmatched[4] = 1
    found = schema.transfer({"0": {"nose": truth(schema)[0, 0], "tail": truth(schema)[0, 2]}})
    assert np.argwhere(np.isnan(found.points[..., 0])).tolist() == [[5, 1]]
    assert found.table().iloc[-1].isna().tolist() == [False, False, True, True, True, True]


@given(st.integers(0, 99))
def test_a_place_moves_exactly_with_anchors_that_move_rigidly(seed):
    turn, places = Rotation.random(rng=seed).as_matrix(), np.random.default_rng(seed).normal(size=(9, 3))
    moved = links.interpolated(KDTree(CLOUD), CLOUD @ turn.T + 3, turn, places)[0]
    np.testing.assert_allclose(moved, places @ turn.T + 3, atol=1e-8)


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ({}, "at least one object"),
        ({7: [[0, 0, 0.4]]}, "a number from 0 to 2"),
        ({0: [[0, 0]]}, "needs 3 coordinates"),
        ({0: [[0, np.nan, 0]]}, "not a finite number"),
        ({0: [[np.nan] * 3]}, "marked on no object"),
        ({0: [[0, 0, 400]]}, "is not on 0"),
        ({0: [[0, 0, 0.4]], 1: [[10, 10, 10.8]] * 2}, "as many landmarks"),
    ],
)
def test_bad_marks_are_refused(known, words):
    with pytest.raises(UserError, match=words):
        planted(3).transfer(known)
