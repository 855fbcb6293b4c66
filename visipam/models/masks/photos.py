"""A whole object in a photo, from a few points or none.

Given a nose, the segmenter may well return a nose. So the encoder's features first say roughly how far the object
reaches, the segmenter is prompted over more and more of that, and the mask that suits both best is kept. The numbers
were chosen on dogs, cows and sheep.
"""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from visipam import cache
from visipam.cache.memory import Memo
from visipam.stimuli.figure import farthest, over
from visipam.stimuli.mount import Photo
from visipam.stimuli.picture import Picture
from visipam.vision.grid import Window, encode
from visipam.vision.picture_weights import EncoderWeights
from visipam.vision.pictures import load_encoder
from visipam.vision.segmenter import Proposals, load_segmenter

_PATCHES = 400
_TEMPERATURE, _LEAK, _ODDS = 0.1, 0.05, 1.35
"""A random walk between like patches. The object is where it comes so much oftener from the prompts than the rim."""
_SPREADS, _COMPANIONS, _MOST_PROMPTS = (0.4, 1.0), 6, 12
"""So many more points are spread over each of these shares of the rough object, nearest the prompts."""
_MERITS = {"quality": 3, "stable": 9, "within": 5, "covers": 5, "size": 1.3, "obeys": 8, "rim": -1.6, "whole": 2}
_CRUMB = 0.05
"""Pieces and holes smaller than this share of the mask are dropped."""
_SMALL, _ZOOM_MARGIN = 0.4, 0.5
"""An object that spans less of the frame than this is found again in a crop, with this share of its size around it."""
_MATCHES, _SECOND_LOOK = 5, 4
_tokens = Memo[np.ndarray]()


def segment(
    picture: Picture, on: np.ndarray, off: np.ndarray, segmenter: EncoderWeights, guide: EncoderWeights
) -> np.ndarray:
    """(height, width) bool, from (N, 2) pixels on the object and (K, 2) off it. Either may be empty.

    A first mask often lacks a head or a body, so it is looked at again, from points spread over it.
    """
    if len(on) > _MOST_PROMPTS:
        on = farthest(on, on.mean(0, keepdims=True), _MOST_PROMPTS)
    photo = Photo.of(picture)
    on, off, whole = photo.into(on), photo.into(off), (photo.pixels.shape[1], photo.pixels.shape[0])
    mask, frame = np.zeros(whole[::-1], bool), np.s_[0 : whole[1], 0 : whole[0]]
    for last in (False, True):
        pixels, corner = photo.pixels[frame], np.array([frame[1].start, frame[0].start])
        size = np.array(pixels.shape[1::-1])
        seeds, avoided = ((on - corner) / size).clip(0, 0.999), (off - corner) / size
        avoided = avoided[((avoided >= 0) & (avoided < 1)).all(1)]
        rough, seeds = _rough(_described(pixels, guide), seeds, avoided)
        proposals = load_segmenter(segmenter).propose(pixels, *_prompts(rough, seeds, avoided))
        mask[frame] |= _enlarged(_best(proposals, rough, seeds, avoided), pixels.shape[:2])
        if last:
            break
        on = np.vstack([seeds * size + corner, over(mask, _SECOND_LOOK)])
        (y0, y1), (x0, x1) = ((part.start, part.stop) for part in ndimage.find_objects(mask.view(np.uint8))[0])
        if max((x1 - x0) / size[0], (y1 - y0) / size[1]) < _SMALL:
            box = Window.around(np.vstack([on, (x0, y0), (x1, y1)]), whole, _ZOOM_MARGIN, _PATCHES).box
            mask[:], frame = False, np.s_[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])]
    return photo.mounted(mask)


def best_matches(source: Picture, mask: np.ndarray, target: Picture, guide: EncoderWeights) -> np.ndarray:
    """(N, 2) pixels of the target that are most like the source's object and least like its ground, best first."""
    own, other = Photo.of(source), Photo.of(target)
    known, tokens = _described(own.pixels, guide), _described(other.pixels, guide)
    share = _resized(own.cut(mask), known.shape[:2], Image.Resampling.BOX).ravel()
    inside, likeness = share >= share.max() / 2, tokens @ known.reshape(len(share), -1).T
    score = likeness[..., inside].max(-1) - likeness[..., ~inside].max(-1, initial=0) / 2
    order = ndimage.uniform_filter(score, 3).ravel().argsort()[::-1][:_MATCHES]
    places = _centres(np.ones(score.shape, bool))[order]
    return other.out_of(places * other.pixels.shape[1::-1])


def piece_at(picture: Picture, place: np.ndarray, off: np.ndarray, segmenter: EncoderWeights) -> np.ndarray:
    """(height, width) bool: the part that the segmenter sees at one pixel, apart from what is at the (K, 2) others."""
    places = np.vstack([place, off]) / picture.size
    found = load_segmenter(segmenter).propose(picture.pixels, places[None], (np.arange(len(places)) == 0)[None])
    masks = found.logits > 0
    obeys = _at(masks, places[:1])[:, 0] * 1.0 - _at(masks, places[1:]).sum(1)
    return _enlarged(found.logits[(obeys + found.quality).argmax()], picture.pixels.shape[:2])


def _described(pixels: np.ndarray, guide: EncoderWeights) -> np.ndarray:
    """(rows, columns, D) unit vectors."""
    encoder = load_encoder(guide.given)
    crop = Window.of((0, 0, pixels.shape[1], pixels.shape[0]), _PATCHES).crop(pixels, encoder.patch)
    key = cache.digest(crop, encoder.digest)
    return _tokens.get(key, lambda: torch.nn.functional.normalize(encode(crop, encoder, (-1,)), dim=-1).numpy())


def _rough(tokens: np.ndarray, seeds: np.ndarray, avoided: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, columns) patches that seem to be the object, and the seeds. With none given, the likeliest is."""
    shape, flat = tokens.shape[:2], tokens.reshape(-1, tokens.shape[-1]).astype(float)
    links = np.exp((flat @ flat.T - 1) / _TEMPERATURE) * (1 - np.eye(len(flat)))
    links /= np.sqrt(np.outer(links.sum(1), links.sum(1)))
    degree = links.sum(1)
    visits = np.linalg.inv(np.diag(degree * (1 + _LEAK)) - links)
    rim = np.pad(np.zeros(np.subtract(shape, 2)), 1, constant_values=1).ravel()
    from_rim = visits @ (degree * rim) / (visits @ degree) / rim.mean()
    cells = np.arange(len(flat)).reshape(shape)
    if not len(seeds):
        places = _centres(np.ones(shape, bool))
        aloof = ndimage.gaussian_filter(-from_rim.reshape(shape), 1.5).ravel()
        seeds = places[[(aloof - np.square(places - 0.5).sum(1)).argmax()]]
    visits /= visits.mean(0)
    against = np.maximum(from_rim, visits[:, _at(cells, avoided)].max(1, initial=0))
    rough = (visits[:, _at(cells, seeds)].mean(1) > _ODDS * against).reshape(shape)
    rough.flat[_at(cells, seeds)] = True
    pieces = ndimage.label(rough)[0]
    return np.isin(pieces, _at(pieces, seeds)), seeds


def _prompts(rough: np.ndarray, seeds: np.ndarray, avoided: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The given points alone, and then with companions from the inside of the rough object."""
    core = rough & (ndimage.uniform_filter(rough.astype(float), 3) > 0.7)
    places = _centres(core if core.any() else rough)
    places = places[np.linalg.norm(places[:, None] - seeds, axis=-1).min(1).argsort()]
    spread = [farthest(places[: max(int(share * len(places)), 1)], seeds, _COMPANIONS) for share in _SPREADS]
    labels = np.tile(np.repeat([1, 0, 1], [len(seeds), len(avoided), _COMPANIONS]), (len(spread) + 1, 1))
    labels[0, -_COMPANIONS:] = -1
    return np.array([np.vstack([seeds, avoided, more]) for more in (spread[0], *spread)]), labels


def _best(proposals: Proposals, rough: np.ndarray, seeds: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """The logits of the proposal with the most merit, without its crumbs."""
    rough = _resized(rough, proposals.logits.shape[1:], Image.Resampling.NEAREST) > 0

    def merit(logits: np.ndarray, quality: float) -> float:
        mask = logits > 0
        area, shared = mask.sum() + 1, (mask & rough).sum()
        measures = {
            "quality": quality,
            "stable": (logits > 1).sum() / ((logits > -1).sum() + 1),
            "within": shared / area,
            "covers": shared / rough.sum(),
            "size": np.log(area),
            "obeys": np.r_[_at(ndimage.maximum_filter(mask, 5), seeds), ~_at(mask, avoided)].mean(),
            "rim": np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]].mean(),
            "whole": np.bincount(ndimage.label(mask)[0][mask], minlength=1).max() / area,
        }
        return float(sum(weight * measures[name] for name, weight in _MERITS.items()))

    logits = max(zip(proposals.logits, proposals.quality, strict=True), key=lambda each: merit(*each))[0].copy()
    area = (logits > 0).sum()
    for sign, least in ((1, _CRUMB * area), (-1, _CRUMB**2 * area)):
        pieces = ndimage.label(sign * logits > 0, np.ones((3, 3)))[0]
        crumbs = np.bincount(pieces.ravel()) < least
        crumbs[0] = crumbs[_at(pieces, seeds if sign > 0 else avoided)] = False
        logits[crumbs[pieces]] *= -1
    return logits if (logits > 0).any() else rough - 0.5


def _enlarged(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(height, width) bool, and true somewhere."""
    logits = _resized(logits, shape, Image.Resampling.BILINEAR)
    return np.asarray((logits > 0) | (logits == logits.max()))


def _resized(grid: np.ndarray, shape: tuple[int, ...], method: Image.Resampling) -> np.ndarray:
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize((shape[1], shape[0]), method))


def _centres(cells: np.ndarray) -> np.ndarray:
    """(N, 2) places, from 0 to 1, of a grid's true cells."""
    return (np.argwhere(cells)[:, ::-1] + 0.5) / cells.shape[::-1]


def _at(grid: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A (..., rows, columns) grid's values at (N, 2) places from 0 to 1."""
    columns, rows = (places.clip(0, 0.999) * grid.shape[:-3:-1]).astype(int).T
    return grid[..., rows, columns]
