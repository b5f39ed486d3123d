"""The six speckle contrasts, K = standard deviation / mean, and the flow index 1/K².

The standard deviation is the population's. Windows that pass the frame's edge see its mirror image.
Sums are float64, as a variance is a small difference between two of them; strips bound their memory.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from typing import get_args

import cv2
import numpy as np

from wellscreen.errors import ImageError, UserError
from wellscreen.speckle.clusters import kmeans_cuts
from wellscreen.speckle.settings import Contrast

FEWEST_TEMPORAL_FRAMES = 15
ADAPTIVE_GROUPS = 3
_STRIP_PIXELS = 1 << 17
_BLOCK_FRAMES = 256
_MIRROR = cv2.BORDER_REFLECT


def speckle_contrast(
    frames: np.ndarray | Iterable[np.ndarray], *, method: Contrast = "spatial", window: int = 5
) -> np.ndarray:
    """The contrast of one raw frame (row, column) or of a series, as one float32 image of the same size.

    `spatial` and `directional` are computed for each frame and averaged; the others pool the samples of
    all frames. Frames are read once, one at a time. The result is NaN where the mean is not positive, and
    where a pixel of the window is not a number in some frame.
    """
    if method not in get_args(Contrast):
        raise UserError(f"There is no contrast '{method}'. Choose from: {', '.join(get_args(Contrast))}.")
    if window < 3 or window % 2 == 0:
        raise UserError(f"The contrast's window must be an odd number of pixels from 3 up, not {window}.")
    missing: np.ndarray | bool = False

    def for_opencv(frame: np.ndarray) -> np.ndarray:
        """A type that OpenCV sums, and no NaN, which its running sums would carry along a whole row."""
        nonlocal missing
        if frame.dtype.char in "BH":
            return frame
        known = np.isfinite(frame)
        missing = missing | ~known
        return np.where(known, frame, 0).astype(np.float64)

    contrast = _contrast(map(for_opencv, as_series(frames)), method, window)
    if np.any(missing):
        contrast[_box(np.asarray(missing, np.uint8), 1 if method == "temporal" else window) > 0] = np.nan
    return contrast


def _contrast(series: Iterable[np.ndarray], method: Contrast, window: int) -> np.ndarray:
    if method in ("spatial", "directional"):
        of_frame = partial(_spatial if method == "spatial" else _directional, window=window)
        return _average(_in_strips(of_frame, window, frame) for frame in series)
    mean, mean_square, count = _moments_in_time(series)
    if method == "temporal":
        if count < FEWEST_TEMPORAL_FRAMES:
            raise ImageError(
                f"Temporal contrast needs at least {FEWEST_TEMPORAL_FRAMES} frames, and this stack has "
                f"{count}. Record more frames, or set 'speckle.contrast: spatial'."
            )
        return _in_strips(_ratio, 1, mean, mean_square)
    pooled = _in_strips(partial(_pooled, window=window), window, mean, mean_square)
    if method == "spatiotemporal":
        return pooled
    pooled = np.nan_to_num(pooled)
    if method == "anisotropic":
        return _in_strips(partial(_anisotropic, window=window), window, mean, mean_square, pooled)
    groups = np.digitize(pooled, kmeans_cuts(pooled, ADAPTIVE_GROUPS)).astype(np.uint8)
    return _in_strips(partial(_adaptive, window=window), window, mean, mean_square, groups)


def flow_index(contrast: np.ndarray) -> np.ndarray:
    """1/K², which is proportional to speed at long exposures. NaN where there is no contrast at all."""
    return 1 / np.square(np.where(contrast > 0, contrast, np.nan))


def as_series(frames: np.ndarray | Iterable[np.ndarray]) -> Iterable[np.ndarray]:
    return [frames] if isinstance(frames, np.ndarray) and frames.ndim == 2 else frames


def _average(images: Iterable[np.ndarray]) -> np.ndarray:
    images = iter(images)
    total, count = next(images), 1
    for image in images:
        total += image
        count += 1
    total /= count
    return total


def _moments_in_time(frames: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, int]:
    frames, count = iter(frames), 0
    sums: np.ndarray | float = 0.0
    for first in frames:
        # float32 is faster, and holds a block's sums exactly if the frames have 8 bits.
        block = np.zeros((2, *first.shape), np.float32 if first.dtype == np.uint8 else np.float64)
        total, squares = block
        for frame in chain([first], islice(frames, _BLOCK_FRAMES - 1)):
            cv2.accumulate(frame, total)
            cv2.accumulateSquare(frame, squares)
            count += 1
        sums = sums + block if count > _BLOCK_FRAMES else block.astype(np.float64, copy=False)
    sums /= count
    mean, mean_square = np.asarray(sums)
    return mean, mean_square, count


def _in_strips(formula: Callable[..., np.ndarray], window: int, *images: np.ndarray) -> np.ndarray:
    height, width = images[0].shape
    rows, margin = max(_STRIP_PIXELS // width, 4 * window), window // 2
    result = np.empty((height, width), np.float32)
    for top in range(0, height, rows):
        start = max(top - margin, 0)
        strip = formula(*(image[start : top + rows + margin] for image in images))
        result[top : top + rows] = strip[top - start : top - start + rows]
    return result


def _ratio(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    deviation = np.sqrt(np.maximum(mean_square - mean * mean, 0).astype(np.float32))
    level = mean.astype(np.float32)
    level[level <= 0] = np.nan
    return deviation / level


def _box(image: np.ndarray, window: int) -> np.ndarray:
    return cv2.boxFilter(image, cv2.CV_64F, (window, window), borderType=_MIRROR)


def _spatial(frame: np.ndarray, window: int) -> np.ndarray:
    return _ratio(
        _box(frame, window), cv2.sqrBoxFilter(frame, cv2.CV_64F, (window, window), borderType=_MIRROR)
    )


def _pooled(mean: np.ndarray, mean_square: np.ndarray, window: int) -> np.ndarray:
    return _ratio(_box(mean, window), _box(mean_square, window))


def _line_means(image: np.ndarray, window: int) -> np.ndarray:
    """The means along lines at 0°, 45°, 90° and 135°, as (direction, row, column)."""
    margin = window // 2
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, _MIRROR)
    height, width = image.shape
    sums = np.zeros((4, height, width))
    for total, (down, right) in zip(sums, [(0, 1), (-1, 1), (1, 0), (1, 1)], strict=True):
        for step in range(-margin, margin + 1):
            total += padded[margin + step * down :, margin + step * right :][:height, :width]
    return sums / window


def _chosen(by_direction: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return np.take_along_axis(by_direction, direction[None], axis=0)[0]


def _directional(frame: np.ndarray, window: int) -> np.ndarray:
    """Along the line of greatest variance."""
    means = _line_means(frame, window)
    squares = _line_means(np.square(frame, dtype=np.float64), window)
    variances = squares - means * means
    # Whole-numbered pixels tie often. The first direction wins a tie, whatever the rounding.
    direction = np.argmax(variances >= variances.max(axis=0) * (1 - 1e-9), axis=0)
    return _ratio(_chosen(means, direction), _chosen(squares, direction))


def _anisotropic(mean: np.ndarray, mean_square: np.ndarray, guide: np.ndarray, window: int) -> np.ndarray:
    """Along the line on which the guiding contrast differs least from its value at the centre."""
    guide = guide.astype(np.float64)
    direction = np.argmin(_line_means(guide * guide, window) - 2 * guide * _line_means(guide, window), axis=0)
    return _ratio(*(_chosen(_line_means(moment, window), direction) for moment in (mean, mean_square)))


def _adaptive(mean: np.ndarray, mean_square: np.ndarray, groups: np.ndarray, window: int) -> np.ndarray:
    """Over the pixels of the window that are in the same group as its centre."""
    result = np.empty(mean.shape, np.float32)
    for group in range(ADAPTIVE_GROUPS):
        members = groups == group
        share = _box(members.view(np.uint8), window)[members]
        moments = (_box(moment * members, window)[members] / share for moment in (mean, mean_square))
        result[members] = _ratio(*moments)
    return result
