"""Finds bright spots that are sharpest in one plane. Planes are streamed: three are held at a time."""

from typing import NamedTuple

import cv2
import numpy as np

# The noise is measured in square blocks, as it grows with the background.
_BLOCK_PX = 48
_SAMPLE_STRIDE = 4
_MAD_TO_SD = 1.4826
# In standard deviations of the noise.
DETECTION_LIMIT = 6.0
# How fast a defocused disc widens, in µm for each µm of height: about the aperture of a 4× objective.
_CONE = 0.13
_DIRECTIONS = np.exp(1j * np.pi * np.arange(24) / 12)


class Spots(NamedTuple):
    """One value for each spot. Those after `breadth` are shares of its strength."""

    plane: np.ndarray
    row: np.ndarray
    column: np.ndarray
    strength: np.ndarray
    # The fourth brightest pixel over the brightest: near 0 for a hot pixel, and near 1 for a broad spot.
    breadth: np.ndarray
    # What is left one plane down and one plane up; NaN past the stack's end.
    below: np.ndarray
    above: np.ndarray
    # The strongest response on a circle around the spot, in its own plane.
    clutter: np.ndarray
    # The response's mean size on wider circles, which grows with the cells nearby, told apart or not.
    unrest: np.ndarray
    # The strongest and the weakest response at this place in any plane.
    column_peak: np.ndarray
    column_floor: np.ndarray
    # The response's standard deviation around here, in the plane where that is least.
    noise: np.ndarray

    def where(self, chosen: np.ndarray) -> "Spots":
        return Spots(*(values[chosen] for values in self))


class _Filtered(NamedTuple):
    image: np.ndarray
    response: np.ndarray
    # For each block, what white noise of the plane's own pixel noise would leave in the response.
    noise: np.ndarray


class SpotFinder:
    """Give `add` each float32 plane, lowest first, then call `finish` once."""

    def __init__(self, *, cell_diameter_px: float, z_step_px: float) -> None:
        self._diameter_px = max(cell_diameter_px, 3.0)
        self._resolves_cells = cell_diameter_px >= 2.5
        self._reach_px = min(round(self._diameter_px / 3 + _CONE * z_step_px), 8)
        impulse = np.pad(np.ones((1, 1), np.float32), 20)
        smooth, response = self._band_pass(impulse)
        self._noise_gain = float(np.linalg.norm(response) / np.linalg.norm(impulse - smooth))
        self._window: list[_Filtered | None] = [None]
        self._found: list[tuple[np.ndarray, ...]] = []
        self._spreads: list[np.ndarray] = []

    def add(self, image: np.ndarray) -> None:
        smooth, response = self._band_pass(image)
        if self._spreads:
            np.maximum(self._peak, response, out=self._peak)
            np.minimum(self._floor, response, out=self._floor)
        else:
            self._peak: np.ndarray = response.copy()
            self._floor: np.ndarray = response.copy()
        self._spreads.append(_block_spread(_sampled(response)))
        noise = _block_spread(_sampled(image) - _sampled(smooth)) * self._noise_gain
        # Without noise, rounding errors would pass for spots.
        self._advance(_Filtered(image, response, np.maximum(noise, 1e-4 * abs(_sampled(image)).max())))

    def finish(self) -> Spots:
        self._advance(None)
        plane, row, column, strength, breadth, *shares = map(np.concatenate, zip(*self._found, strict=True))
        peak = _gather(self._peak, row, column, _square(1)).max(axis=1)
        floor = self._floor[row, column]
        # Noise that is smooth, as after denoising or compression, shows only in the calmest planes' response.
        spreads = np.array(self._spreads)
        calmest = _at(np.where(spreads > 0, spreads, spreads.max(axis=0)).min(axis=0), row, column)
        shares = [values / strength for values in (*shares, peak, floor, calmest)]
        return Spots(plane, row, column, strength, breadth, *shares)

    def _band_pass(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smoothed image, and a difference of Gaussians that answers to things of a cell's size."""
        smooth = _blur(image, self._diameter_px / 3.9)
        wide = _blur(smooth, self._diameter_px / 2.4)
        return smooth, cv2.subtract(smooth, wide, dst=wide)

    def _advance(self, newest: _Filtered | None) -> None:
        self._window = [*self._window[-2:], newest]
        if len(self._window) == 3 and self._window[1] is not None:
            self._found.append(self._search(self._window[1], (self._window[0], newest)))

    def _search(self, own: _Filtered, others: tuple[_Filtered | None, ...]) -> tuple[np.ndarray, ...]:
        row, column = _local_maxima(own, int(self._diameter_px / 2))
        strength = own.response[row, column]
        # The bright edge of a defocused disc is weaker than its own smaller self in the next plane.
        for steps in (_square(0), _square(self._reach_px)):
            for other in filter(None, others):
                # Of two planes that tie, the lower one wins.
                beats = np.greater if other is others[0] else np.greater_equal
                kept = beats(strength, _gather(other.response, row, column, steps).max(axis=1))
                row, column, strength = row[kept], column[kept], strength[kept]
        kept = self._line_strength(own.response, row, column) < 0.5 * strength
        row, column, strength = row[kept], column[kept], strength[kept]
        below, above = (
            np.full_like(strength, np.nan)
            if other is None
            else _gather(other.response, row, column, _square(1)).max(axis=1)
            for other in others
        )
        near, wide = (
            _gather(own.response, row, column, np.outer(radii, _DIRECTIONS).ravel() * self._diameter_px)
            for radii in ((1.0, 1.5, 2.2), (1.8, 2.6, 3.4, 4.2))
        )
        shares = below, above, near.max(axis=1), abs(wide).mean(axis=1)
        breadth = _breadth(own.image, row, column) if self._resolves_cells else np.ones_like(strength)
        return np.full(len(row), len(self._found)), row, column, strength, breadth, *shares

    def _line_strength(self, response: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """The response that holds all along a line through the spot, as on a wall, a bubble or a fibre."""
        along = self._diameter_px * np.array([-1.5, -1, -0.5, 0.5, 1, 1.5])
        lines = _DIRECTIONS[:12, None] * along
        return _gather(response, row, column, lines.ravel()).reshape(-1, *lines.shape).min(axis=2).max(axis=1)


def _blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    size = 2 * round(2.4 * sigma_px) + 1
    return cv2.GaussianBlur(image, (size, size), sigma_px, borderType=cv2.BORDER_REFLECT)


def _sampled(image: np.ndarray) -> np.ndarray:
    return image[::_SAMPLE_STRIDE, ::_SAMPLE_STRIDE]


def _block_spread(sampled: np.ndarray) -> np.ndarray:
    """A robust standard deviation about zero for each block, or for a noisier block beside it."""
    side = _BLOCK_PX // _SAMPLE_STRIDE
    padded = cv2.copyMakeBorder(
        abs(sampled), 0, -len(sampled) % side, 0, -sampled.shape[1] % side, cv2.BORDER_REFLECT
    )
    blocks = padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2)
    medians = np.sort(blocks.reshape(*blocks.shape[:2], -1))[..., side**2 // 2]
    return _MAD_TO_SD * cv2.dilate(np.ascontiguousarray(medians), None)


def _at(blocks: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    return blocks[row // _BLOCK_PX, column // _BLOCK_PX]


def _local_maxima(plane: _Filtered, radius_px: int) -> tuple[np.ndarray, np.ndarray]:
    response = plane.response
    highest = cv2.dilate(response, np.ones((2 * radius_px + 1,) * 2, np.uint8))
    np.maximum(highest, DETECTION_LIMIT * plane.noise.min(), out=highest)
    row, column = np.divmod(np.flatnonzero(response >= highest), response.shape[1])
    strength = response[row, column]
    # A symmetric cell can peak in two or four pixels at once.
    earlier = _gather(response, row, column, np.array([-1 - 1j, -1, -1 + 1j, -1j])).max(axis=1)
    inner = (row > 0) & (column > 0) & (row < len(response) - 1) & (column < response.shape[1] - 1)
    kept = inner & (strength > earlier) & (strength > DETECTION_LIMIT * _at(plane.noise, row, column))
    return row[kept], column[kept]


def _breadth(image: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    brightest = np.sort(_gather(image, row, column, _square(1)))
    background = np.sort(_gather(image, row, column, 4 * _DIRECTIONS))[:, len(_DIRECTIONS) // 3]
    return (brightest[:, -4] - background) / np.maximum(brightest[:, -1] - background, 1e-30)


def _square(radius_px: int) -> np.ndarray:
    steps = np.arange(-radius_px, radius_px + 1)
    return (steps[:, None] + 1j * steps).ravel()


def _gather(image: np.ndarray, row: np.ndarray, column: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Pixels (spot, step) near each spot. A step is rows + 1j * columns, and stops at the image's edge."""
    rows = np.clip(row[:, None] + np.rint(steps.real).astype(int), 0, image.shape[0] - 1)
    columns = np.clip(column[:, None] + np.rint(steps.imag).astype(int), 0, image.shape[1] - 1)
    return image.take(rows * image.shape[1] + columns)
