"""Places that are known on some objects, spread to the rest: each object takes the vote of those it is linked to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from visipam.models.engine.sites import unit
from visipam.models.schema import poses
from visipam.models.schema.links import Link, Way
from visipam.models.schema.members import Member

AGREEING = 0.15
"""Votes within about this distance are averaged, and the rest are outvoted."""
NORMAL_LENGTH = 0.09
"""What a unit of difference in normals is worth as a length, which sets apart the two sides of a wing."""
MISSING = 0.9
"""A part is missing where the chance of that is higher."""
LOOK, LOOSE_COST, LEAST_PULL = 30.0, 0.1, 0.5
"""On pictures: the log-odds of a cosine of 1, and the cost of a path at which the vote pulls with a weight of 1."""
LEAST_MISFIT, DISTRUST = 0.002, 6
"""A link costs its misfit, over its trust to the power `DISTRUST`."""


class Votes(NamedTuple):
    """For O objects and M columns: the `places` (O, M, 3) in each one's own frame, and five (O, M) tables.

    `cost` sums the misfits on the best path from a known place. `spread` is the voters' mean distance from the place,
    `unlike` is 1 less the cosine of its look with the known places', and `absent` the chance that the part is missing.
    """

    places: np.ndarray
    cost: np.ndarray
    spread: np.ndarray
    unlike: np.ndarray
    absent: np.ndarray


class _Voter(NamedTuple):
    number: int
    way: Way
    turn: np.ndarray
    cost: float


def spread(
    members: Sequence[Member], links: Sequence[Link], posed: np.ndarray, known: np.ndarray, rounds: int = 3
) -> Votes:
    """`known` is (O, M, 3), and NaN where a place is wanted. Every object votes so many `rounds` once all have one."""
    voters = _voters(members, links, posed)
    fixed = ~np.isnan(known[..., 0])
    votes = Votes(np.nan_to_num(known), np.where(fixed, 0, np.inf), *np.zeros((3, *fixed.shape)))
    look = _mean_look(members, votes.places, fixed)
    while rounds:
        last, votes = votes, Votes(*(each.copy() for each in votes))
        for number, member in enumerate(members):
            own = [voter for voter in voters[number] if np.isfinite(last.cost[voter.number]).any()]
            columns = np.flatnonzero(~fixed[number] & np.isfinite(last.cost[[each.number for each in own]]).any(0))
            if len(columns):
                heard = Votes(*(each[:, columns] for each in last))
                for table, values in zip(votes, _count(member, members, own, heard, look[columns]), strict=True):
                    table[number, columns] = values
        rounds -= np.isfinite(votes.cost).all() or np.array_equal(np.isinf(votes.cost), np.isinf(last.cost))
    return votes


def by_look(members: Sequence[Member], votes: Votes) -> Votes:
    """Each place moves to where the object looks most like the known places, the farther the worse its path fits.

    Pictures need this, since no map of the whole can follow a head that turns or a leg that is hidden.
    """
    fixed, places = votes.cost == 0, votes.places.copy()
    look = _mean_look(members, places, fixed)
    for one, own, cost, given in zip(members, places, votes.cost, fixed, strict=True):
        pull = ((LOOSE_COST / cost[~given]) ** 2).clip(LEAST_PULL)[:, None]
        scores = LOOK * look[~given] @ one.look.T - pull * np.log1p((cdist(own[~given], one.points) / AGREEING) ** 2)
        weights = softmax(scores, 1) * (cdist(one.points[scores.argmax(1)], one.points) < AGREEING)
        own[~given] = weights @ one.points / weights.sum(1, keepdims=True)
    moved = np.linalg.norm(places - votes.places, axis=2)
    return votes._replace(places=places, spread=(votes.spread + moved) / 2)


def _mean_look(members: Sequence[Member], places: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    looks = (one.look[one.nearest(own)] * has[:, None] for one, own, has in zip(members, places, chosen, strict=True))
    return unit(sum(looks, np.zeros((1, 1))))


def _voters(members: Sequence[Member], links: Sequence[Link], posed: np.ndarray) -> list[list[_Voter]]:
    voters: list[list[_Voter]] = [[] for _ in members]
    for (a, b, readings), (number, trust) in zip(links, poses.taken(members, links, posed), strict=True):
        reading = readings[number]
        cost = (reading.misfit + LEAST_MISFIT) / trust**DISTRUST
        voters[b].append(_Voter(a, reading.way(False, members[b]), reading.turn, cost))
        voters[a].append(_Voter(b, reading.way(True, members[a]), reading.turn.T, cost))
    return voters


def _count(
    member: Member, members: Sequence[Member], voters: Sequence[_Voter], heard: Votes, look: np.ndarray
) -> Votes:
    """One object's row. A voter counts by how cheap its path is, and not at all if it lacks the part itself."""
    carried = [each.way.carry(members[each.number], each.turn, heard.places[each.number]) for each in voters]
    places, unmatched = map(np.array, zip(*carried, strict=True))
    sites, numbers = member.nearest(places), [each.number for each in voters]
    costs = heard.cost[numbers] + [[each.cost] for each in voters]
    weights = (1.001 - heard.absent[numbers]) ** 2 / costs
    weights /= weights.sum(0)
    ballots = np.concatenate([places, NORMAL_LENGTH * member.normals[sites]], 2)
    centre = (weights[..., None] * ballots).sum(0)
    for _ in range(6):  # to the median, and from there to the mean of the votes round it
        pull = weights / (np.linalg.norm(ballots - centre, axis=2) + 1e-3)
        centre = (pull[..., None] * ballots).sum(0) / pull.sum(0)[:, None]
    for _ in range(3):
        pull = weights / (1 + ((ballots - centre) ** 2).sum(2) / AGREEING**2) ** 2
        centre = (pull[..., None] * ballots).sum(0) / pull.sum(0)[:, None]
    place = member.onto(centre[:, :3])
    apart = np.average(np.linalg.norm(ballots - centre, axis=2), 0, weights)
    unlike = 1 - np.einsum("md,md->m", member.look[member.nearest(place)], look)
    return Votes(place, costs.min(0), apart, unlike, np.average(unmatched, 0, weights))
