"""Operations on masks that are a plane (row, column) or a volume (plane, row, column)."""

import cv2
import numpy as np

# Probabilities are held as bytes, to keep volumes small. Vessel is from this value up.
HALF = 128


def planes_of(array: np.ndarray) -> np.ndarray:
    """A view with a plane axis, whether or not the array has one."""
    return array.reshape(-1, *array.shape[-2:])


def label(mask: np.ndarray, *, diagonal: bool) -> tuple[np.ndarray, int]:
    """Number the connected regions from 1. Also gives the number of labels, 0 included."""
    if mask.ndim == 2:
        count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=8 if diagonal else 4)
        return labels, count
    from scipy import ndimage

    labels, count = ndimage.label(mask, np.ones((3, 3, 3)) if diagonal else None)
    return labels, count + 1


def regions_holding(mask: np.ndarray, seeds: tuple[np.ndarray, ...] | np.ndarray) -> np.ndarray:
    """The connected regions of the mask that hold one of the pixels that `seeds` indexes."""
    labels, count = label(mask, diagonal=True)
    is_held = np.zeros(count, bool)
    is_held[labels[seeds]] = True
    held = mask.copy()
    held[mask] = is_held[labels[mask]]
    return held


def pixels_along(paths: list[np.ndarray], shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Indexes an unbroken line of pixels along each (n, axes) path of fractional indices."""
    starts, ends = (np.concatenate([path[part] for path in paths]) for part in (np.s_[:-1], np.s_[1:]))
    counts = 2 + np.abs(ends - starts).max(axis=1).astype(int)
    step = np.repeat(np.arange(len(counts)), counts)
    share = ((np.arange(len(step)) - (counts.cumsum() - counts)[step]) / (counts[step] - 1))[:, None]
    points = starts[step] * (1 - share) + ends[step] * share
    return tuple(np.rint(points).astype(int).clip(0, np.array(shape) - 1).T)


def holes(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each background pixel that the mask encloses, and the number of its hole."""
    labels, count = label(~mask, diagonal=False)
    is_hole = np.ones(count, bool)
    is_hole[0] = False
    for axis in range(mask.ndim):
        is_hole[labels.take([0, -1], axis)] = False
    pixels = np.flatnonzero(is_hole[labels])
    return pixels, labels.ravel()[pixels]


def wall_distance_px(mask: np.ndarray) -> np.ndarray:
    """Distance to the background within each plane. The frame is no wall: vessels go on beyond it."""
    distance = np.empty(mask.shape, np.float16)
    for plane, result in zip(planes_of(mask), planes_of(distance), strict=True):
        exact = cv2.distanceTransform(plane.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        result[:] = np.minimum(exact, max(plane.shape))
    return distance


def resize(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same view with another number of rows and columns."""
    method = cv2.INTER_AREA if shape[-1] < plane.shape[-1] else cv2.INTER_CUBIC
    return cv2.resize(plane, (shape[-1], shape[-2]), interpolation=method)


def sample(array: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Values at (n, axes) fractional indices: linear within a plane, from the nearest plane."""
    points = np.clip(points, 0, np.array(array.shape) - 1)
    plane = tuple(np.rint(points[:, :-2]).astype(int).T)
    top, left = np.floor(points[:, -2:]).astype(int).T
    bottom, right = np.ceil(points[:, -2:]).astype(int).T
    down, across = points[:, -2] - top, points[:, -1] - left
    upper = array[*plane, top, left] * (1 - across) + array[*plane, top, right] * across
    lower = array[*plane, bottom, left] * (1 - across) + array[*plane, bottom, right] * across
    return upper * (1 - down) + lower * down


def widened(plane: np.ndarray) -> np.ndarray:
    """A plane's mask with its eight neighbours."""
    return cv2.dilate(plane.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
