"""Fits `visipam-dense-zero` on procedural objects, as shapes, pictures and silhouettes. It sees no human response.

The simulated answers come from keypoints: the same keypoint within a kind, and our own table of analogies between
chairs and animals. So this fit is taught analogies, and is not zero-shot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from visipam.datasets.tangrams import Pair as TangramPair
from visipam.models.dense.coefficients import Calibration, Coefficients, EncoderUsed, Fit, Medium
from visipam.models.engine import terms
from visipam.models.engine.answers import HIDDEN
from visipam.models.engine.pairs import Setup, Shown
from visipam.models.engine.readings import ALPHA
from visipam.models.masks import ObjectMask, find_object
from visipam.progress import Progress, silent
from visipam.stimuli import objects
from visipam.stimuli.camera import Camera
from visipam.stimuli.objects import family
from visipam.stimuli.view import Markers, View
from visipam.training.dense.examples import Examples
from visipam.training.dense.fit import Loss, fit
from visipam.vision import picture_weights

LOSS = Loss(energy=18, penalty=0.003)
KINDS: dict[Medium, terms.Kinds] = {"shapes": (0.5, 0.04), "pictures": (0.5, 0.04), "silhouettes": 0.08}
START = Fit(terms={"look": (6, 3), "whole": (3, 4), "distances": (3, 2), "neighbours": (0.3, 0.2)})
"""Enough to tell likely places from the rest."""
_OTHER_KINDS = ("aeroplane", "car", "table", "bird", "person", "lamp")
AZIMUTHS = (60, 150, 240, 330)
_FIRST_SEED = 1000
"""Past the seeds of the built-in objects, and so of the demo study."""
_ANSWERS, _ANYWHERE = 40, 6
_ANALOGIES = {
    ("spine", "seat"): 1,
    ("head", "back"): 0.5,
    ("head", "top_back"): 0.5,
    ("neck", "back"): 0.5,
    **{(f"{side}_shoulder", f"{side}_rear_seat"): 1 for side in ("left", "right")},
    **{(f"{side}_hip", f"{side}_front_seat"): 1 for side in ("left", "right")},
}
_LIMBS = {"knee": "leg", "leg": "leg", "foot": "foot"}
_DETAILS = ("eye", "ear", "nose", "tail", "arm")
"""Parts that the other kind lacks."""
_Asked = tuple[Shown, Markers, list[np.ndarray], list[float]]
"""Two objects, markers, each marker's answers, and its rate of "no analogy"."""


@dataclass(frozen=True, eq=False)
class _Object:
    """An object in one view, with its visible keypoints as canonical points."""

    kind: str
    view: View
    keypoints: dict[str, np.ndarray]


def counterparts(name: str, offered: list[str], same_kind: bool) -> dict[str, float]:
    """The keypoints that `name` may be mapped to, with their weights."""
    if same_kind and name in offered:
        return {name: 1}
    if family(name) in _LIMBS:
        return {
            other: _limb_weight(name, other) for other in offered if _LIMBS.get(family(other)) == _LIMBS[family(name)]
        }
    weights = {other: _ANALOGIES.get((name, other)) or _ANALOGIES.get((other, name)) for other in offered}
    return {other: weight for other, weight in weights.items() if weight and not same_kind}


def _limb_weight(name: str, other: str) -> float:
    """Most for the limb in the same place, where an animal's front is a chair's rear; then for the turned object's."""
    a, b = name.split("_")[:-1], other.split("_")[:-1]
    if min(len(a), len(b)) < 2:
        return 1 / 12
    return {(True, False): 0.5, (False, True): 0.25}.get((a[0] == b[0], a[1] == b[1]), 0.125)


def _see(kind: str, number: int, azimuth: float) -> _Object:
    made = objects.generate(objects.ANIMALS[number // 2 % len(objects.ANIMALS)] if kind == "animal" else kind, number)
    view = View.of(made.shape, Camera(azimuth=azimuth))
    points = made.shape.to_canonical(np.array(list(made.keypoints.values())))
    shown = np.asarray(view.at_pixels(view.at_points(points).pixels).points)
    rows = zip(made.keypoints, points, shown, strict=True)
    return _Object(kind, view, {name: seen for name, own, seen in rows if np.linalg.norm(seen - own) < HIDDEN})


def _pairs(azimuths: tuple[float, ...], count: int, progress: Progress) -> Iterator[tuple[_Object, _Object]]:
    """Each view has its own animals and chairs, each the target of one of its kind and two others; a pair of each seen
    from two sides; and two pairs of other kinds."""
    previous: list[_Object] = []
    for done, azimuth in enumerate(azimuths):
        progress(done / len(azimuths), "Looking at procedural objects")
        first = _FIRST_SEED + done * count
        seen = [_see(("animal", "chair")[index % 2], first + index, azimuth) for index in range(count)]
        yield from ((seen[(index + step) % count], seen[index]) for index in range(count) for step in (2, 1, 5))
        yield from zip(previous[:2], seen, strict=False)
        for kind in (_OTHER_KINDS[(2 * done + more) % len(_OTHER_KINDS)] for more in range(2)):
            one, other = (_see(kind, first + more, azimuth) for more in range(2))
            yield from ((one, other), (other, one))
        previous = seen


def _detail_probe(pairs: list[tuple[_Object, _Object]], encoder: str) -> list[float]:
    from sklearn.linear_model import LogisticRegression

    everything = [each for each in dict.fromkeys(target for _, target in pairs) if each.kind in ("animal", "chair")]
    looks = [
        figure.look[figure.around(_markers(each, list(each.keypoints)).pixels)[0][:, 0]]
        for each in everything
        for figure in [_shown(each, each, "pictures").figure(0, encoder)]
    ]
    labels = [family(name) in _DETAILS for each in everything for name in each.keypoints]
    probe = LogisticRegression(C=3, max_iter=300).fit(np.concatenate(looks), labels)
    return np.append(probe.coef_, probe.intercept_).astype(float).round(3).tolist()


def _markers(on: _Object, names: list[str]) -> Markers:
    return on.view.at_points(np.array([on.keypoints[name] for name in names]))


def _questions(source: _Object, target: _Object, random: np.random.Generator) -> dict[str, dict[str, float]]:
    """A few of the source's keypoints, each with its counterparts: none, if the answer is "no analogy"."""
    same_kind, by_family = source.kind == target.kind, {}
    for name in map(str, random.permutation(list(source.keypoints))):
        options = counterparts(name, list(target.keypoints), same_kind)
        if options or (family(name) in _DETAILS and not same_kind):
            by_family[family(name)] = name, options
    return dict(list(by_family.values())[: 6 if same_kind else 4])


def _answers(target: _Object, options: dict[str, float], same_kind: bool, random: np.random.Generator) -> np.ndarray:
    if not options:
        return np.empty((0, 2))
    shares, shown = np.array(list(options.values())), np.argwhere(np.isfinite(target.view.depth))[:, ::-1]
    pixels = random.choice(_markers(target, list(options)).pixels, _ANSWERS, p=shares / shares.sum())
    if not same_kind:
        pixels[:_ANYWHERE] = random.choice(shown, _ANYWHERE)
    return random.normal(pixels, np.sqrt(np.ptp(shown, axis=0).prod()) * (0.025 if same_kind else 0.04))


def _shown(source: _Object, target: _Object, medium: Medium) -> Shown:
    if medium == "shapes":
        return Shown((source.view, target.view), medium)
    found = tuple(ObjectMask(np.isfinite(each.view.depth), "given") for each in (source, target))
    return Shown((View.of(source.view.picture), View.of(target.view.picture)), medium, found, upright=True)


def fit_to_simulated(
    alpha: float = ALPHA,
    encoder: str | None = None,
    progress: Progress = silent,
    azimuths: tuple[float, ...] = AZIMUTHS,
    objects_a_view: int = 8,
    media: tuple[Medium, ...] = tuple(KINDS),
    tangrams: Sequence[TangramPair] = (),
) -> Coefficients:
    """Silhouettes also learn from any `tangrams`, whose right answer is anywhere on a piece that people named alike.

    The habits are people's, so no simulated answer teaches them.
    """
    weights, pairs = picture_weights.fetch(encoder, progress), list(_pairs(azimuths, objects_a_view, progress))
    detail, setup, fitted = _detail_probe(pairs, weights.given), Setup(alpha, encoder=weights.given), {}
    for medium in media:
        start = Calibration(kinds=KINDS[medium], detail=[] if medium == "silhouettes" else detail, fits={"": START})
        asked, examples = [*_simulated(pairs, medium), *(map(_named, tangrams) if medium == "silhouettes" else ())], []
        for done, (shown, markers, answers, rates) in enumerate(asked):
            progress(done / len(asked), f"Matching them as {medium}")
            pair = shown.pair(setup)
            examples.append(Examples.of(pair, terms.gather(pair, markers, start.kinds), start, answers, rates))
        found = fit(Examples.joined(examples), START.terms, LOSS, dropped=["habits"])
        fitted[medium] = start.model_copy(update={"fits": {"": found}})
    return Coefficients(encoder=EncoderUsed(name=weights.given, digest=weights.digest), alpha=alpha, media=fitted)


def _simulated(pairs: list[tuple[_Object, _Object]], medium: Medium) -> Iterator[_Asked]:
    random = np.random.default_rng(0)
    for source, target in pairs:
        if questions := _questions(source, target, random):
            same_kind, markers = source.kind == target.kind, _markers(source, list(questions))
            answers = [_answers(target, options, same_kind, random) for options in questions.values()]
            rates = [0.02 if same_kind else 0.1 if options else 0.9 for options in questions.values()]
            rates = [np.nan] * len(rates) if medium == "silhouettes" else rates  # nothing could check them there
            yield (
                _shown(source, target, medium),
                markers if medium == "shapes" else Markers(markers.pixels),
                answers,
                rates,
            )


def _named(pair: TangramPair) -> _Asked:
    views = View.of(pair.source.picture), View.of(pair.target.picture)
    found = tuple(find_object(view.picture) for view in views)
    pixels = np.argwhere(found[1].mask[::8, ::8])[:, ::-1] * 8 + 0.5
    answers = [pixels[right[pair.target.nearest_piece(pixels)]] for right in pair.right]
    markers = Markers(pair.source.centres[pair.asked])
    return Shown(views, "silhouettes", found, upright=True), markers, answers, [np.nan] * len(answers)
