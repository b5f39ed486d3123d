"""Focus stacking that holds one plane at a time."""

from collections.abc import Iterable

import cv2
import numpy as np

from wellscreen.projection.grids import binned, enlarged, filled

# A plane's weight is its sharpness to this power: twice as sharp counts 256 times as much.
SELECTIVITY = 8
# Detail counts from this many times a plane's typical energy, which is its noise.
NOISE_MULTIPLE = 3.5
# Each doubling of distance leaves this share of a detail's summed influence. The fall is slow enough for a
# cell's own plane to win in the halo that the cell casts, yet lets a dim neighbour win its own spot.
REACH = 0.2
# Where there is no detail, the sharpness of the wider surroundings decides.
FAR_REACH = 0.5
FAR_SHARE = 0.01
# Sharpness is judged on pixels binned 2 × 2 when they are finer than this, or more than this many.
FINE_PIXEL_UM = 2.5
MANY_PIXELS = 2_000_000
# Keeps the weight of a featureless plane above zero, even at the power above.
LEAST_SHARPNESS = 1e-30
# Far too small to matter, but not subnormal, which processors are slow at.
LEAST_SHARE = 1e-20
# Rows of shares blended at once, few enough to stay in the processor's cache.
STRIP_ROWS = 32


def focus_stack(first: np.ndarray, others: Iterable[np.ndarray], *, pixel_size_um: float) -> np.ndarray:
    """The mean of the planes, each weighted at each place by its sharpness there, in the planes' type."""
    binning = 2 if pixel_size_um < FINE_PIXEL_UM or first.size > MANY_PIXELS else 1
    stacked = first.astype(np.result_type(first.dtype, np.float32))
    total = _weight(first, binning)
    for plane in others:
        weight = _weight(plane, binning)
        total += weight
        share = np.maximum(weight / total, LEAST_SHARE).astype(np.float32)
        _blend(stacked, plane, share, 2 * binning)
    return (stacked if first.dtype.kind == "f" else np.rint(stacked, out=stacked)).astype(first.dtype)


def _weight(plane: np.ndarray, binning: int) -> np.ndarray:
    image = binned(plane, binning).astype(np.float32)
    detail = cv2.Laplacian(cv2.GaussianBlur(image, (3, 3), 0), cv2.CV_32F)
    energy = cv2.GaussianBlur(cv2.patchNaNs(binned(np.square(detail, out=detail), 2), 0), (3, 3), 0)
    light = np.maximum(cv2.GaussianBlur(filled(binned(image, 2)), (5, 5), 0), 0)
    light += 0.25 * light.mean() or 1
    # Shot noise grows with the light, and would otherwise make the haziest plane look the sharpest.
    noise = np.percentile(energy[::5, ::5] / light[::5, ::5], 40) * light
    near = _spread(np.maximum(energy - NOISE_MULTIPLE * noise, 0), REACH)
    far = _spread(cv2.blur(energy, (15, 15)), FAR_REACH)
    light /= light.mean()
    # Of two sharp planes the brighter holds the cell, and of two blurred ones the darker has less haze.
    sharpness = near * np.sqrt(light) + FAR_SHARE * far / light
    return cv2.pow(np.maximum(sharpness, LEAST_SHARPNESS, dtype=np.float64), SELECTIVITY)


def _spread(energy: np.ndarray, reach: float) -> np.ndarray:
    if min(energy.shape) < 4:
        return energy
    wider = cv2.pyrUp(_spread(cv2.pyrDown(energy), reach), dstsize=energy.shape[::-1])
    return cv2.scaleAdd(wider, reach, energy)


def _blend(stacked: np.ndarray, plane: np.ndarray, shares: np.ndarray, binning: int) -> None:
    """Move `stacked` towards `plane` by the binned shares. Where one is missing, the other stands."""
    for top in range(0, len(shares), STRIP_ROWS):
        rows = slice(top * binning, (top + STRIP_ROWS) * binning)
        step = plane[rows].astype(stacked.dtype)
        step -= stacked[rows]
        if plane.dtype.kind == "f" and (missing := np.isnan(step)).any():
            step[missing] = 0
            np.fmax(stacked[rows], plane[rows], out=stacked[rows], where=missing)
        # With a row to spare on either side, the strips join as if they were enlarged in one piece.
        spare = min(top, 1)
        share = enlarged(shares[top - spare : top + STRIP_ROWS + 1], binning, plane.shape)[spare * binning :]
        cv2.accumulateProduct(step, share[: len(step)].astype(step.dtype, copy=False), stacked[rows])
