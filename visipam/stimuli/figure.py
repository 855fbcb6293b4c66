"""The pixels that an object covers: its contour, and places spread evenly along that or over the whole."""

import numpy as np

from visipam.stimuli import ground, mount
from visipam.stimuli.picture import Picture

_CONTOUR_TOLERANCE_PX = 0.4
_INSET_PX = 4
_RELAXATIONS = 8
_WHOLE_SHEET = 0.95


def of_picture(picture: Picture) -> np.ndarray | None:
    """(height, width) bool: a cut-out's mask, or what stands out from a plain ground. None for a scene or a blank."""
    if picture.mask is not None:
        return picture.mask
    found = ground.figures(picture)
    return None if found is None else found.main


def on_canvas(picture: Picture) -> np.ndarray | None:
    """Every object in a study's picture, where a drawing may lie on a sheet of its own. None if they are not known."""
    if picture.mask is not None:
        return picture.mask
    found, sheet = ground.figures(picture), mount.Photo.of(picture)
    if found and (found.objects > 0).sum() < _WHOLE_SHEET * sheet.pixels[..., 0].size:
        return found.objects > 0
    if sheet.pixels.size < picture.pixels.size and (drawn := ground.figures(Picture(sheet.pixels))):
        return sheet.mounted(drawn.objects > 0)
    return None if found is None else found.objects > 0


def contour(figure: np.ndarray) -> np.ndarray:
    """(N, 2) pixels: the corners of the outer edge of the largest piece, clockwise from its top."""
    from scipy import ndimage
    from skimage import measure

    pieces = ndimage.label(figure, np.ones((3, 3)))[0]
    largest = ndimage.binary_fill_holes(pieces == np.bincount(pieces[figure]).argmax())
    lines = measure.find_contours(np.pad(largest, 1), 0.5, fully_connected="high", positive_orientation="high")
    line = max(lines, key=len)[:-1, ::-1] - 0.5
    line = ndimage.uniform_filter1d(line, 3, axis=0, mode="wrap")  # or the pixels' steps would add to its length
    line = np.roll(line, -line[:, 1].argmin(), axis=0)
    return np.asarray(measure.approximate_polygon(line, _CONTOUR_TOLERANCE_PX))


def along(line: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) places at equal steps round a closed (N, 2) line, from its first corner."""
    closed = np.vstack([line, line[:1]])
    walked = np.concatenate([[0], np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()])
    steps = np.arange(count) * walked[-1] / count
    return np.column_stack([np.interp(steps, walked, axis) for axis in closed.T])


def nearest_on(line: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each of (M, 2) places, the nearest one on a closed (N, 2) line."""
    edges = np.roll(line, -1, axis=0) - line
    offsets = places[:, None] - line
    shares = ((offsets * edges).sum(-1) / (edges**2).sum(-1).clip(1e-12)).clip(0, 1)
    feet = line + shares[..., None] * edges
    return feet[np.arange(len(places)), np.linalg.norm(feet - places[:, None], axis=-1).argmin(1)]


def inner_pixels(figure: np.ndarray) -> np.ndarray:
    """(P, 2) centres of every other pixel of the figure, away from its edge where it is thick enough for that."""
    from scipy import ndimage

    inset = ndimage.distance_transform_edt(np.pad(figure, 1))[1:-1, 1:-1]
    pixels = np.argwhere(inset >= min(_INSET_PX, inset.max() / 2))[:, ::-1]
    thinned = pixels[(pixels % 2 == 0).all(1)]
    return (thinned if len(thinned) > 1000 else pixels) + 0.5


def deepest(figure: np.ndarray) -> np.ndarray:
    """The centre of the pixel that is farthest from the figure's edge."""
    from scipy import ndimage

    (box,) = ndimage.find_objects(figure.astype(np.uint8))
    inset = ndimage.distance_transform_edt(np.pad(figure[box], 1))
    return np.add(np.unravel_index(inset.argmax(), inset.shape), [each.start for each in box])[::-1] - 0.5


def farthest(pixels: np.ndarray, taken: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) of the (P, 2) pixels, each as far as can be from the (T, 2) taken places and from those before it."""
    gaps = np.linalg.norm(pixels[:, None] - taken, axis=-1).min(1)
    found = []
    for _ in range(count):
        found.append(pixels[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(pixels - found[-1], axis=1))
    return np.array(found).reshape(count, 2)


def over(figure: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) pixels of the figure that share it evenly, from top to bottom: Lloyd's relaxation, held to it."""
    from scipy.spatial import KDTree

    pixels = inner_pixels(figure)
    places, on_figure = farthest(pixels, pixels.mean(0, keepdims=True), count), KDTree(pixels)
    for _ in range(_RELAXATIONS):
        owner = KDTree(places).query(pixels)[1]
        sums = np.column_stack([np.bincount(owner, axis, count) for axis in pixels.T])
        places = pixels[on_figure.query(sums / np.bincount(owner, minlength=count).clip(1)[:, None])[1]]
    return places[np.lexsort(places.T)]
