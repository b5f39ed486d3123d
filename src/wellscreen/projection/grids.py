"""Small tools for images: coarser grids of the same view, missing pixels and noise."""

from statistics import NormalDist

import cv2
import numpy as np


def binned(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each block of pixels. The last row and column are repeated to fill partial blocks."""
    if image.dtype not in (np.uint8, np.uint16):
        image = image.astype(np.float32, copy=False)
    if factor == 1:
        return image
    below, right = (-side % factor for side in image.shape)
    if below or right:
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(
        image, (image.shape[1] // factor, image.shape[0] // factor), interpolation=cv2.INTER_AREA
    )


def enlarged(grid: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate a grid that `binned` made back to the image's shape."""
    if factor == 1:
        return grid
    return cv2.resize(grid, (grid.shape[1] * factor, grid.shape[0] * factor))[: shape[0], : shape[1]]


def interpolated(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`sums / weights`, filled in smoothly from further away where the weights are small."""
    if max(sums.shape) < 3:
        return np.full_like(sums, sums.sum() / max(weights.sum(), 1e-9))
    wider = cv2.pyrUp(interpolated(cv2.pyrDown(sums), cv2.pyrDown(weights)), dstsize=sums.shape[::-1])
    return (sums + 0.05 * wider) / (weights + 0.05)


def trend(image: np.ndarray, where: np.ndarray, block_px: int) -> np.ndarray:
    """The mean of the pixels `where` within a block or two of each pixel."""
    means = interpolated(binned(image * where, block_px), binned(where, block_px))
    return enlarged(cv2.GaussianBlur(means, (3, 3), 0), block_px, image.shape)


def disc(reach_px: int) -> np.ndarray:
    """A neighbourhood with the area of a disc of this radius. Beyond the smallest, squares are faster."""
    if reach_px < 3:
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach_px + 1,) * 2)
    return np.ones((2 * reach_px - 1,) * 2, np.uint8)


def filled(image: np.ndarray) -> np.ndarray:
    """The image with the median of its other pixels in place of any NaN or infinity."""
    if image.dtype.kind != "f" or (known := np.isfinite(image)).all():
        return image
    return np.where(known, image, np.median(image[known]) if known.any() else 0)


def thinned(values: np.ndarray, count: int = 20_000) -> np.ndarray:
    """About `count` evenly spread values, enough for a percentile."""
    return values.ravel()[:: values.size // count | 1]


def pixel_noise(image: np.ndarray, where: np.ndarray | None = None, *, percentile: float = 50) -> float:
    """The standard deviation of a pixel, from that percentile of the image's finest grain."""
    if min(image.shape) < 3:
        return 0.0
    step = 1 + int(np.sqrt(image.size / 20_000))
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))[::step, ::step]
    # (row, column, block), as NumPy is slow along a short last axis.
    blocks = windows.transpose(2, 3, 0, 1).astype(float, order="C").reshape(3, 3, -1)
    if where is not None:
        blocks = blocks.compress(where[1:-1:step, 1:-1:step].ravel(), axis=2)
    if not blocks.size:
        return 0.0
    noise = _grain(blocks, percentile)
    # Crowded sharp edges pass for noise, but tilt many blocks far more. Noise tilts a quarter by 5 noises.
    slopes = sum(np.abs(sums[2] - sums[0]) for sums in (blocks.sum(axis=0), blocks.sum(axis=1)))
    if percentile > 50 or np.percentile(slopes, 75) < 9 * noise:
        return noise
    in_levellest = _grain(blocks[..., slopes <= np.percentile(slopes, 25)], percentile)
    return in_levellest if 0 < in_levellest < 0.6 * noise else noise


def _grain(blocks: np.ndarray, percentile: float) -> float:
    curvature = np.array([1, -2, 1]) / np.sqrt(6)
    along_rows = curvature @ blocks
    finest, fine = (
        np.percentile(np.abs(grain), percentile) for grain in (curvature @ along_rows, along_rows)
    )
    # Noise is as strong in both. Cells that fill the image show in both too, but less in the finer.
    noise = finest * min(1.0, 1.2 * finest / fine) if fine else 0.0
    return float(noise) / NormalDist().inv_cdf(0.5 + percentile / 200)


def grey_step(image: np.ndarray) -> float:
    """The smallest difference of brightness that the image resolves, however it was scaled afterwards."""
    levels = np.unique(thinned(image, 5000)).astype(np.float64)
    # A drawing with a few flat greys is exact, not coarse; float32 rounds at about a millionth.
    gap = min(np.diff(levels).min(), np.ptp(levels) / 32) if len(levels) > 1 else 0
    return float(max(gap, 1e-5 * np.abs(levels).max(), 1e-30 if image.dtype.kind == "f" else 1))
