"""What the networks see: local contrast relative to the tissue around it, at a scale set by the speckle."""

import math

import cv2
import numpy as np

from wellscreen.speckle.contrast import speckle_contrast

CHANNELS = 4
# Raw pixels, after binning, along the side of one of the network's pixels.
CELL_PX = 2
# In the network's pixels. Low contrast over a wider stretch than this is taken as the tissue's own.
WIDEST_VESSEL = 200
_COARSE = 8
_BINNINGS = (1, 2, 3, 4, 6, 8, 12, 16)
_LEAST_CONTRAST = 1e-3


def speckle_binning(frame: np.ndarray) -> int:
    """The least binning at which a speckle is about three pixels wide or less."""
    rows = frame[:: max(1, len(frame) // 128)].astype(np.float32)

    def change(lag: int) -> float:
        return float(np.abs(rows[:, lag:] - rows[:, :-lag]).mean())

    fitting = [binning for binning in _BINNINGS if binning == 1 or 16 * binning <= min(frame.shape)]
    # Once a step is as long as a speckle, a longer one changes the intensity no more.
    return next((step for step in fitting[:-1] if change(4 * step) <= 2.1 * change(step)), fitting[-1])


def reduce(image: np.ndarray, factor: int) -> np.ndarray:
    """Means over cells of about `factor` pixels that tile the same view."""
    size = [math.ceil(side / factor) for side in image.shape[1::-1]]
    return cv2.resize(np.asarray(image, np.float32), size, interpolation=cv2.INTER_AREA)


def enlarge(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(image, shape[1::-1], interpolation=cv2.INTER_LINEAR)


def network_input(binned_frames: list[np.ndarray], *, light: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(row, column, 4): logarithms of 3×3 and 7×7 contrast over the tissue's, of the tissue's, and of light.

    Light tells a vessel from a shadow, in which a camera's offset also lowers contrast.
    Pixels that are not `usable`, a mask of the same view at any size, are made to look like tissue.
    """
    fine, broad = (
        np.log(reduce(np.fmax(speckle_contrast(binned_frames, window=window), _LEAST_CONTRAST), CELL_PX))
        for window in (3, 7)
    )
    known = np.ones(fine.shape, bool)
    if not usable.all():
        share = cv2.resize(usable.astype(np.float32), fine.shape[::-1], interpolation=cv2.INTER_AREA)
        known = cv2.blur(share, (3, 3)) > 0.8
    tissue = _tissue_level(broad, known)
    # A small window misses part of the variance, by an amount that depends on the speckle's size.
    shortfall = float((broad - fine)[known].mean()) if known.any() else 0.0
    relative = [np.where(known, np.clip(image - tissue, -3, 1), 0) for image in (fine + shortfall, broad)]
    light = reduce(light, CELL_PX)
    shade = np.log(np.clip(light / max(np.percentile(light[::2, ::2], 95), 1e-30), 0.03, 1.5))
    return np.dstack([*relative, 0.5 * (tissue + 1), 0.5 * shade]).astype(np.float32)


def contrast_and_light(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of 7×7 contrast and of brightness, each up to a constant, from the networks' input."""
    return features[..., 1] + 2 * features[..., 2], 2 * features[..., 3]


def _tissue_level(log_contrast: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A closing, which fills vessels in but follows slopes, and steps such as the edge of a bone."""
    weight = cv2.blur(reduce(known, _COARSE), (3, 3))
    coarse = cv2.blur(reduce(log_contrast * known, _COARSE), (3, 3)) / np.maximum(weight, 1e-6)
    coarse[weight < 0.5] = math.log(_LEAST_CONTRAST)
    square = np.ones((WIDEST_VESSEL // _COARSE,) * 2, np.uint8)
    closed = cv2.morphologyEx(cv2.medianBlur(coarse, 3), cv2.MORPH_CLOSE, square)
    return enlarge(closed, log_contrast.shape)


def acquisition_input(exposure_ms: float, f_number: float) -> np.ndarray:
    return np.array([math.log10(exposure_ms / 2), math.log2(f_number / 8)], np.float32)
