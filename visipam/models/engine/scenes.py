"""Several figures, mapped on two levels: PAM pairs the figures, and a marker then maps within its figure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.spatial.distance import cdist

from visipam import cache
from visipam.models.engine import explanations
from visipam.models.engine.answers import Answerer, Answers, rows_of
from visipam.models.engine.pairs import Setup, Shown
from visipam.models.engine.pictures import Figure
from visipam.models.engine.readings import SLIGHT_SHARE
from visipam.models.engine.readout import Weighted
from visipam.models.engine.sites import unit
from visipam.models.masks import ObjectMask, separate
from visipam.models.protocol import Explanation, Parts, TermMaps
from visipam.stimuli.view import Markers

LOOK, RELATIONS = 6.0, 5.0
"""The log-odds of a pairing for a cosine of 1, at α = 0.5. No people's answers set these."""
STEPS = 12
AS_SHOWN = 0.25
"""How much left and right on screen count beside ahead and behind. They decide among figures that have no front."""
FRONT = 0.03
"""A figure has a front if its look changes from left to right by more than about this."""
MARKED = 25.0
"""The log-odds that two sources' figures gain by carrying the same marker."""
_Fits = tuple[np.ndarray, np.ndarray]
"""How alike N figures are to K others: in look (N, K), and in their relations (N, K, N, K)."""


def answerer(shown: Shown, setup: Setup, of_pair: Callable[[Shown], Answerer]) -> Answerer:
    """`of_pair` answers for two single objects."""
    figures = [separate(mask, shown.medium == "photos") for mask in shown.masks]
    return (
        Scene(shown, figures[0], figures[1], setup, of_pair)
        if any(len(each) > 1 for each in figures)
        else of_pair(shown)
    )


@dataclass(frozen=True, eq=False)
class Scene:
    shown: Shown
    sources: Sequence[ObjectMask]
    targets: Sequence[ObjectMask]
    setup: Setup
    of_pair: Callable[[Shown], Answerer]
    schema: _Fits | None = None
    """With several sources: how the average of them all fits the target, in place of how this one does."""

    def answer(self, markers: Markers) -> Answers:
        """A marker goes to its figure's likeliest counterpart, and its density mixes all the likely ones."""
        owners, parts = self._owners(markers), []
        for source in np.unique(owners):
            own, shares = rows_of(markers, owners == source), self._mapped["history"][-1, source]
            likely = [target for target in np.argsort(-shares, kind="stable") if shares[target] >= SLIGHT_SHARE]
            found, shares = (
                [self._within(source, each).answer(own) for each in likely],
                shares[likely] / shares[likely].sum(),
            )
            densities = [
                partial(_mixture, each, shares) for each in zip(*(one.densities for one in found), strict=True)
            ]
            parts.append(found[0]._replace(densities=densities, confidence=shares[0] * found[0].confidence))
        places, densities, no_analogy, confidence = Answers.joined(parts)
        order = np.argsort(np.argsort(owners, kind="stable"))
        return Answers(places[order], [densities[row] for row in order], no_analogy[order], confidence[order])

    def explain(self, markers: Markers) -> Explanation:
        """The parts are the figures. Three terms chose a marker's figure over the next best, and the rest its place."""
        import pandas as pd

        history, tables, maps = self._mapped["history"], [], list[TermMaps]()
        for row, source in enumerate(self._owners(markers)):
            best, *others = np.argsort(-history[-1, source], kind="stable")
            pair = [best, [*others, best][0]]
            scores = np.log(history[-1]), self._mapped["look"], self._mapped["relations"]
            odds, look, relations = (-np.diff(each[source, pair]) for each in scores)
            within = self._within(source, best).explain(rows_of(markers, slice(row, row + 1)))
            chosen = explanations.table(
                dict(zip(explanations.OF_SCENES, (look, relations, odds - look - relations), strict=True))
            )
            tables.append(pd.concat([chosen, within.terms]).assign(marker=row + 1))
            maps += filter(None, [within.maps])
        pixels, values = [each.pixels[0] for each in maps], [each.values[0] for each in maps]
        source, target = map(_parts, self._figures)
        mapping, terms = history[-1], pd.concat(tables, ignore_index=True)
        shown = TermMaps(pixels, values, np.concatenate([each.rivals for each in maps]))
        return Explanation(
            source, target, self._mapped["similarity"], mapping, history, mapping.argmax(1), terms, shown
        )

    def shares(self, markers: Markers) -> np.ndarray:
        """(M, K): the probability that each marker goes to each of the target's figures."""
        return np.asarray(self._mapped["history"][-1, self._owners(markers)])

    def _alone(self, source: int, target: int) -> Shown:
        return replace(self.shown, masks=(self.sources[source], self.targets[target]), upright=True)

    def _within(self, source: int, target: int) -> Answerer:
        return self.of_pair(self._alone(source, target))

    def _owners(self, markers: Markers) -> np.ndarray:
        return np.argmin([cdist(markers.pixels, each.pixels).min(1) for each in self._figures[0]], axis=0)

    @cached_property
    def _figures(self) -> tuple[list[Figure], list[Figure]]:
        sources = [self._alone(each, 0).figure(0, self.setup.encoder) for each in range(len(self.sources))]
        return sources, [self._alone(0, each).figure(1, self.setup.encoder) for each in range(len(self.targets))]

    @cached_property
    def _mapped(self) -> cache.Arrays:
        key = [[each.sites.digest for each in side] for side in self._figures], self.setup.alpha, self.schema
        return cache.cached("scene", key, lambda: _pam(self.schema or _fits(*self._figures), self.setup.alpha))

    def _seen_as(self, markers: Markers, other: Scene, theirs: Markers) -> _Fits:
        """How another source fits the target, with its figures in this one's order. Marked figures correspond."""
        between, (similarity, agreement) = _fits(self._figures[0], other._figures[0]), _fits(*other._figures)
        given = np.zeros(between[0].shape)
        given[self._owners(markers), other._owners(theirs)] = MARKED
        to = _pam(between, self.setup.alpha, given)["history"][-1]
        return to @ similarity, np.einsum("ia,jb,akbl->ikjl", to, to, agreement)


def compared(alone: Sequence[Answerer], marked: Sequence[Markers]) -> Sequence[Answerer]:
    """Scenes that share a target pair their figures with its figures by their schema. Others are left as they are."""
    every = [each for each in alone if isinstance(each, Scene)]
    if len(every) < len(alone) or len({tuple(mask.digest for mask in each.targets) for each in every}) > 1:
        return alone

    def with_schema(own: Scene, markers: Markers) -> Scene:
        others = (pair for pair in zip(every, marked, strict=True) if pair[0] is not own)
        looks, relations = zip(_fits(*own._figures), *(own._seen_as(markers, *pair) for pair in others), strict=True)
        return replace(own, schema=(np.mean(looks, 0), np.mean(relations, 0)))

    return list(map(with_schema, every, marked))


def _fits(sources: list[Figure], targets: list[Figure]) -> _Fits:
    looks = np.array([each.look.mean(0) for each in (*sources, *targets)])
    looks, facing = unit(looks - looks.mean(0) / 2), _facing([*sources, *targets])
    similarity = looks[: len(sources)] @ looks[len(sources) :].T
    edges = _relations(sources, facing[: len(sources)]), _relations(targets, facing[len(sources) :])
    agreement = np.exp(-((edges[0][:, None, :, None] - edges[1][None, :, None]) ** 2).sum(-1) / 2)
    agreement *= (1 - np.eye(len(sources)))[:, None, :, None] * (1 - np.eye(len(targets)))[:, None]
    return similarity, agreement / max(len(sources) - 1, 1)


def _pam(fits: _Fits, alpha: float, given: np.ndarray | float = 0) -> cache.Arrays:
    """The (N, K) `similarity`, the log-odds of `look` and of `relations`, and the mapping's `history`."""
    from visipam.device import on_device
    from visipam.mapping import fast

    similarity, agreement = fits[0], on_device(fits[1])
    look = 2 * alpha * LOOK * similarity + given
    frames = [on_device(np.full(similarity.shape, 1 / similarity.shape[1]))]
    for step in range(1, STEPS + 1):
        support = (2 - 2 * alpha) * RELATIONS * (agreement * frames[-1]).sum((2, 3))
        logits = min(2 * step / STEPS, 1) * (on_device(look) + support)
        mapping = fast.balanced(logits) if len(look) > 1 else logits.softmax(1)
        frames.append((frames[-1] + mapping / mapping.sum(1, keepdim=True)) / 2)
    history = np.stack([each.cpu().numpy() for each in frames[1:]])
    return {"similarity": similarity, "look": look, "relations": support.cpu().numpy(), "history": history}


def _facing(figures: Sequence[Figure]) -> np.ndarray:
    """From −1 to 1: which way each faces. Only agreement between figures is known, and only that matters.

    A mirror reverses how a figure's look changes from left to right, so figures that face one way agree in that.
    """
    across = [each.sites.own_points[:, 0] / (each.sites.own_points[:, 0].std() + 1e-9) for each in figures]
    changes = np.array([x @ each.centred / len(x) for x, each in zip(across, figures, strict=True)])
    return np.tanh(changes @ np.linalg.svd(unit(changes), full_matrices=False)[2][0] / FRONT / 3)


def _relations(figures: Sequence[Figure], facing: np.ndarray) -> np.ndarray:
    """(N, N, 6), of figure j to figure i: its size, how far above and how far off it is, how far ahead of i it is as i
    faces, the reverse of that, and how far to the right."""
    centres, sizes = np.array([each.pixels.mean(0) for each in figures]), np.log([each.size for each in figures])
    offsets = centres - centres[:, None]
    distances = np.linalg.norm(offsets, axis=2)
    right, down = unit(offsets).transpose(2, 0, 1)
    apart = np.log((distances + 1) / (distances.sum() / max(distances.size - len(figures), 1) + 1))
    ahead = facing[:, None] * right
    return np.stack([2 * (sizes - sizes[:, None]), 1.5 * down, 1.5 * apart, ahead, ahead.T, AS_SHOWN * right], 2)


def _mixture(densities: Sequence[Callable[[], Weighted]], shares: np.ndarray) -> Weighted:
    pixels, chances, blurs = zip(*(each() for each in densities), strict=True)
    return (
        np.concatenate(pixels),
        np.concatenate([share * each for share, each in zip(shares, chances, strict=True)]),
        blurs[0],
    )


def _parts(figures: Sequence[Figure]) -> Parts:
    labels = np.repeat(np.arange(len(figures)), [len(each.pixels) for each in figures])
    return Parts(
        np.concatenate([each.pixels for each in figures]), labels, np.array([each.pixels.mean(0) for each in figures])
    )
