"""Random numbers and smooth noise that the simulators share."""

import cv2
import numpy as np


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def smooth_noise(rng: np.random.Generator, side_px: int, grain_px: float) -> np.ndarray:
    """A square of noise of about unit spread, which changes over `grain_px`."""
    knots = rng.standard_normal((2 + int(side_px / grain_px),) * 2, np.float32)
    return cv2.resize(knots, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def wave(rng: np.random.Generator, count: int, period: float) -> np.ndarray:
    """A row of noise of about unit spread, which changes over `period` of its `count` samples."""
    knots = rng.standard_normal((1, 2 + int(count / period)))
    return cv2.resize(knots, (count, 1), interpolation=cv2.INTER_CUBIC)[0]
