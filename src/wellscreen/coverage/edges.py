"""The sharp edges of a reduced image, from which walls and bubbles are found.

Points and directions are complex numbers, x + iy.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from wellscreen.coverage.superellipse import Superellipse, in_frame
from wellscreen.projection.grids import binned, filled, grey_step, pixel_noise

WORKING_SIDE_PX = 520
# An edge is at least this many times as steep as the noise.
EDGE_NOISES = 3.0
# Directions within about 20° of each other agree.
AGREEMENT = 0.94


@dataclass(frozen=True)
class Edges:
    # The image's pixels along the side of one of these.
    binning: int
    image: np.ndarray
    # The least change of brightness from pixel to pixel that isn't noise.
    least_slope: float
    points: np.ndarray
    # The direction in which brightness rises at each point.
    uphill: np.ndarray
    # The same for every pixel, and 0 where the image is flat.
    uphill_map: np.ndarray

    def running_on(self, steps_px: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The points whose edge keeps its course at all but one of these distances, and their directions."""
        steps = np.array([*steps_px, *(-step for step in steps_px)], np.float32)[:, None]
        met = at(self.uphill_map, self.points + 1j * self.uphill * steps)
        agrees = (met * self.uphill.conj()).real > AGREEMENT
        kept = agrees.sum(axis=0) >= len(steps) - 1
        mean = (met[:, kept] * agrees[:, kept]).sum(axis=0) + self.uphill[kept]
        return self.points[kept], mean / np.abs(mean)

    def every(self, step_px: int) -> tuple[np.ndarray, np.ndarray]:
        """A grid of points, and the brightness at each."""
        rows, columns = (np.arange(0, side, step_px, dtype=np.float32) for side in self.image.shape)
        return columns + 1j * rows[:, None], self.image[::step_px, ::step_px]

    def across(self, curve: Superellipse, rays: int, outside: np.ndarray) -> np.ndarray:
        """Brightness along rays (rows) at distances outside a curve (columns); NaN beyond the frame."""
        places = curve.points(rays, outside).astype(np.complex64)
        values = cv2.remap(self.image, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR)
        return np.where(in_frame(places, self.image.shape), values, np.nan)


def find_edges(projection: np.ndarray, *, coarser: int = 1, least_step: float = 0.0) -> Edges:
    """Canny's edges, without those of light that merely fades, as in a vignette."""
    projection = filled(projection)
    binning = coarser * -(-max(projection.shape) // WORKING_SIDE_PX)
    reduced = binned(projection, binning).astype(np.float32)
    image = cv2.GaussianBlur(reduced, (5, 5), 0)
    # The filters above leave 0.11 of white noise in each part of the gradient.
    least = max(
        EDGE_NOISES * 0.11 * pixel_noise(projection) / binning, 0.45 * grey_step(projection), least_step
    )
    gradient, slope, is_crest = crests(image, least)
    trend = cv2.magnitude(cv2.blur(gradient.real, (25, 25)), cv2.blur(gradient.imag, (25, 25)))
    sharp = slope > np.maximum(least, 1.4 * trend + 0.7 * least)
    uphill_map = gradient * (sharp / np.maximum(slope, least))
    points = points_of(sharp & is_crest)
    return Edges(binning, image, least, points, at(uphill_map, points), uphill_map)


def crests(image: np.ndarray, least_slope: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradient, its size, and whether each pixel is the steepest across an edge above `least_slope`."""
    dx, dy = (cv2.Sobel(image, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slope = cv2.magnitude(dx, dy)
    gain = 20_000 / max(float(slope.max()), 1e-30)
    # The cap lies above every scaled slope, and keeps the threshold within 16 bits too.
    least = min(least_slope * gain, 30_000)
    thin = cv2.Canny(*((part * gain).astype(np.int16) for part in (dx, dy)), least, least, L2gradient=True)
    return cv2.merge([dx, dy]).view(np.complex64)[..., 0], slope, thin > 0


def points_of(mask: np.ndarray) -> np.ndarray:
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return (columns + 1j * rows).astype(np.complex64)


def at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The value of the pixel nearest to each point."""
    rows, columns = (np.rint(part).astype(np.int32) for part in (points.imag, points.real))
    height, width = image.shape
    return image.take(rows.clip(0, height - 1) * width + columns.clip(0, width - 1))
