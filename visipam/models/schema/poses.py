"""One orientation for each object, chosen so that the readings of all the links agree.

An object's pose is the (3, 3) turn from the schema's frame to its own, and may be a mirror image. Agreement alone can't
tell an object that is flipped against all the others, so each link's readings count by their own odds too.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from visipam.models.schema.links import Link
from visipam.models.schema.members import Member

SPREAD, SAME = 35.0, 0.3
"""Two turns agree by a Gaussian, so many degrees wide, of the angle between them. Below `SAME` they are rivals."""
TEMPER, LAPSE = 3.0, 1e-3
"""A pair alone is too sure of itself, so its log-odds are divided by the first. It misses the truth by the second."""
ROUND, TRIANGLES = 0.25, 10.0
"""Two paths agree on a node within about the first distance. A reading gains the second for each whole triangle."""
SWEEPS = 3


class Rival(NamedTuple):
    """Another pose for a `group` (O,) of objects: theirs times `turn`. It is less likely by the log-odds `margin`."""

    group: np.ndarray
    turn: np.ndarray
    margin: float


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B), from 0 to 1, between (A, 3, 3) and (B, 3, 3) turns. A mirror image agrees with no rotation."""
    angles = np.degrees(np.arccos(((first.reshape(-1, 9) @ second.reshape(-1, 9).T - 1) / 2).clip(-1, 1)))
    return (np.outer(np.linalg.det(first), np.linalg.det(second)) > 0) * np.exp(-0.5 * (angles / SPREAD) ** 2)


def taken(members: Sequence[Member], links: Sequence[Link], poses: np.ndarray) -> list[tuple[int, float]]:
    """Each link's reading, and how far to trust it, from 0 to 1.

    The poses choose first. But one turn says little about a figure that is bent double, so each link then takes the
    reading that agrees best with going round by a third object.
    """
    agrees = [agreement((poses[link.target] @ poses[link.source].T)[None], link.turns)[0] for link in links]
    priors = [np.log(each + LAPSE) + link.odds / (2 * TEMPER) for link, each in zip(links, agrees, strict=True)]
    found = [(0, 1.0)] * len(links)
    matches: list[dict[int, np.ndarray]] = [{} for _ in members]
    for sweep in range(3):
        for number, (a, b, readings) in enumerate(links):
            thirds = sorted(matches[a].keys() & matches[b].keys()) if sweep else []
            direct = np.array([each.matches[0] for each in readings])
            gaps = [members[b].between[direct, matches[c][b][matches[a][c]]].astype(float) for c in thirds]
            shares = np.array([np.exp(-0.5 * (each / ROUND) ** 2).mean(1) for each in gaps]).reshape(-1, len(direct))
            best = int((priors[number] + TRIANGLES * shares.sum(0)).argmax())
            trust = shares[:, best].max() if thirds else min(agrees[number][best] / SAME, 1)
            found[number], (matches[a][b], matches[b][a]) = (best, max(float(trust), LAPSE)), readings[best].matches
    return found


def chosen(count: int, links: Sequence[Link]) -> tuple[np.ndarray, list[Rival]]:
    """The (O, 3, 3) poses, and their rivals.

    Groups of objects are joined, the surest two first, by the vote of all the links between them. Each group that was
    ever formed is then posed again against all the other objects, since near twins can only be flipped together.
    An early join may have been wrong, so the same is done for a group that is grown from each link that the poses
    overrule.
    """
    poses, everyone = np.tile(np.eye(3), (count, 1, 1)), frozenset(range(count))
    group = [frozenset([one]) for one in range(count)]
    formed, votes = list(group), dict[frozenset[frozenset[int]], tuple[frozenset[int], np.ndarray, float]]()
    while group[0] != everyone:
        across: dict[frozenset[frozenset[int]], list[Link]] = {}
        for link in links:
            if group[link.source] is not group[link.target]:
                across.setdefault(frozenset((group[link.source], group[link.target])), []).append(link)
        for pair in [pair for pair in across if pair not in votes]:
            moving = group[across[pair][0].source]
            turn, _, margin = _vote(moving, across[pair], poses)
            votes[pair] = moving, turn, margin
        surest = max(across, key=lambda pair: votes[pair][2])
        poses[list(votes[surest][0])] @= votes[surest][1]
        formed.append(frozenset[int]().union(*surest))
        group = [formed[-1] if own in surest else own for own in group]
    cuts = {frozenset((own, everyone - own)): own for own in formed[-2::-1]}
    for _ in range(SWEEPS):
        for own in cuts.values():
            poses[list(own)] @= _vote(own, links, poses)[0]
        cuts |= {frozenset((own, everyone - own)): own for own in _grown(links, poses)}
    return poses, [found for own in cuts.values() if (found := rival(own, links, poses))]


def _grown(links: Sequence[Link], poses: np.ndarray) -> Iterator[frozenset[int]]:
    """For each link whose best reading the poses overrule, the objects that had best turn with its target to obey it.

    As in Kernighan and Lin's method, the object that gains most joins next, even at a loss, and the best group stands.
    """
    turns = np.concatenate([poses[link.target].T @ link.turns @ poses[link.source] for link in links])
    shares = [softmax(link.odds / TEMPER) for link in links]
    weights, starts = np.concatenate(shares), np.cumsum([0, *map(len, shares[:-1])])
    sources, targets = np.array([link[:2] for link in links]).T
    for link, best in zip(links, starts + [each.argmax() for each in shares], strict=True):
        agrees = agreement(np.stack([np.eye(3), turns[best], turns[best].T]), turns)
        if agrees[0, best] >= SAME:
            continue
        now, target_turned, source_turned = np.log(np.add.reduceat(agrees * weights, starts, 1) + LAPSE)
        gains = np.zeros((len(poses), len(poses)))  # if the row's object turns, and the column's does not
        gains[targets, sources], gains[sources, targets] = target_turned - now, source_turned - now
        offers, order, totals = gains.sum(1), [link.target], [0.0]
        offers[link.source] = -np.inf
        while len(order) < len(poses) - 1:
            offers -= gains[:, order[-1]] + gains[order[-1]]
            offers[order[-1]] = -np.inf
            order.append(int(offers.argmax()))
            totals.append(totals[-1] + offers.max())
        yield frozenset(order[: np.argmax(totals) + 1])


def stood_up(members: Sequence[Member], poses: np.ndarray, rivals: Sequence[Rival]) -> tuple[np.ndarray, list[Rival]]:
    """The same, with the schema's frame standing as most of the objects do in their files."""
    stances = np.array([one.standing @ pose for one, pose in zip(members, poses, strict=True)])
    hands = np.linalg.det(stances).round()
    turn = stances[np.lexsort([-agreement(stances, stances).sum(1).round(), -hands * hands.sum()])[0]]
    return poses @ turn.T, [each._replace(turn=turn @ each.turn @ turn.T) for each in rivals]


def rival(group: Collection[int], links: Sequence[Link], poses: np.ndarray) -> Rival | None:
    _, turn, margin = _vote(group, links, poses)
    return None if turn is None else Rival(np.isin(np.arange(len(poses)), list(group)), turn, margin)


def _vote(
    group: Collection[int], links: Sequence[Link], poses: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """The turn of a group that suits its links to the rest best, any rival to that, and the log-odds between them."""
    proposed, shares = [], []
    for link in links:
        if (link.source in group) != (link.target in group):
            turns = poses[link.target].T @ link.turns @ poses[link.source]
            proposed.append(turns if link.target in group else turns.swapaxes(1, 2))
            shares.append(softmax(link.odds / TEMPER))
    turns, weights = np.concatenate(proposed), np.concatenate(shares)
    agrees, starts = agreement(turns, turns), np.cumsum([0, *map(len, shares[:-1])])
    scores = np.log(np.add.reduceat(agrees * weights, starts, 1) + LAPSE).sum(1)

    def mean_round(index: int) -> np.ndarray:
        left, _, right = np.linalg.svd(np.einsum("r,rij->ij", agrees[index] * (weights + 0.05), turns))
        return np.asarray(left @ right)

    best = int(scores.argmax())
    if not len(others := np.flatnonzero(agrees[best] < SAME)):
        return mean_round(best), None, float(scores[best] - len(shares) * np.log(LAPSE))
    second = int(others[scores[others].argmax()])
    return mean_round(best), mean_round(second), float(scores[best] - scores[second])
