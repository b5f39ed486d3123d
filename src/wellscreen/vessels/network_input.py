"""What the vessel network sees, in training and in use: planes at one scale and one range of brightness."""

from collections.abc import Iterable

import cv2
import numpy as np

from wellscreen.errors import UserError
from wellscreen.projection.grids import filled

DIAMETER_PX = 5.0
CHANNELS = 6
# The network's total stride: it takes images whose sides are multiples of this.
STRIDE_PX = 32
_BACKGROUND = np.ones((11, 11), np.uint8)


def check_scale(*, pixel_size_um: float, diameter_um: float) -> None:
    if diameter_um < pixel_size_um:
        raise UserError(
            f"Vessels {diameter_um:g} µm wide can't be seen in pixels of {pixel_size_um:g} µm. "
            "Check 'vessels.diameter_um' and 'pixel_size_um'."
        )


def resample(planes: Iterable[np.ndarray], *, pixel_size_um: float, diameter_um: float) -> np.ndarray:
    """Planes (plane, row, column) as float32, in which a typical vessel is `DIAMETER_PX` wide."""
    check_scale(pixel_size_um=pixel_size_um, diameter_um=diameter_um)
    factor = pixel_size_um * DIAMETER_PX / diameter_um
    return np.stack([_zoom(plane, factor) for plane in planes])


def _zoom(plane: np.ndarray, factor: float) -> np.ndarray:
    values = filled(plane).astype(np.float32, copy=False)
    size = [max(1, round(side * factor)) for side in plane.shape[::-1]]
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def normalise(planes: np.ndarray) -> None:
    """Map the dark end to 0 and the bright end to about 1, in place, whatever the gain and offset."""
    # A prime stride samples every row and column alike.
    sample = planes.ravel()[:: 1 if planes.size < 2**20 else 7 if planes.size < 2**25 else 101]
    # Where vessels are too few to reach the 99.8th percentile, the brightest pixels bound the gain.
    top = 100 * max(0.998, 1 - 200 / planes.size)
    dark, bright, brightest, peak = np.percentile(sample, [1, 99.8, top, 100])
    span = max(bright - dark, 0.3 * (brightest - dark), 0.02 * (peak - dark), 1e-5 * abs(dark))
    planes -= np.float32(dark)
    planes /= np.float32(span or 1)
    np.clip(planes, -0.25, 4, out=planes)


def planes_per_diameter(*, z_step_um: float, diameter_um: float) -> int:
    return max(1, round(diameter_um / z_step_um))


def with_neighbours(planes: np.ndarray, index: int, *, reach: int) -> np.ndarray:
    """A plane between those `reach` planes below and above, mirrored at the ends: (row, column, 3).

    A lone plane has no neighbours: (row, column, 1).
    """
    if len(planes) == 1:
        return planes[0, :, :, None]
    offset = min(reach, len(planes) // 2)
    below = index - offset if index >= offset else index + offset
    above = index + offset if index + offset < len(planes) else index - offset
    return cv2.merge([planes[below], planes[index], planes[above]])


def channels(tile: np.ndarray) -> np.ndarray:
    """The network's input (row, column, CHANNELS) for normalised planes (row, column, 1 or 3).

    Compressed and local views of the same plane let a small network see dim vessels beside bright ones.
    """
    plane = np.ascontiguousarray(tile[:, :, tile.shape[2] // 2])
    size = plane.shape[::-1]

    def quarter(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (size[0] // 4, size[1] // 4), interpolation=cv2.INTER_AREA)

    small = quarter(plane)
    background = cv2.resize(cv2.blur(cv2.morphologyEx(small, cv2.MORPH_OPEN, _BACKGROUND), (3, 3)), size)
    detail = plane - cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), size)
    spread = np.sqrt(cv2.GaussianBlur(quarter(detail * detail), (0, 0), 2) + 1e-4)
    views = [plane, _compress(plane), _compress(plane - background), detail * cv2.resize(0.4 / spread, size)]
    if tile.shape[2] == 1:
        return cv2.merge(views + [np.full_like(plane, -1)] * 2)
    return cv2.merge([*views, _compress(tile[:, :, 0]), _compress(tile[:, :, 2])])


def _compress(values: np.ndarray) -> np.ndarray:
    return np.arcsinh(25 * values) / 3
