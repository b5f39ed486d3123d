"""Read an image's noise, and the steps in brightness at its cells' edges, which set every later scale."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from wellscreen.coverage.edges import at, crests, points_of
from wellscreen.coverage.superellipse import in_frame
from wellscreen.projection.grids import pixel_noise, thinned, trend

# Nothing counts as a cell below this many times the noise, or this share of the background.
LEAST_NOISES = 5.5
LEAST_CONTRAST = 0.025
# The Gaussian's width in pixels, from the contrast in noises at which it is enough.
SMOOTHING_PX = ((30, 0.4), (12, 0.7), (6, 1.0), (-np.inf, 1.5))
SOFT_PX = 0.9
# Noise that is alike over several pixels is at most this share of the background; more is a sheet of cells.
COARSE_NOISE_SHARE = 0.15
# An edge is followed this far to either side.
LONGEST_REACH_UM = 20.0
# The tiles of a stitched image differ in brightness by less than this factor.
SEAM_CONTRAST = 1.3
MOST_STEPS = 40_000
# Edges are as wide as optics make them up to the first of these widths, and plainly wider from the second.
EDGE_WIDTHS_PX = (4.0, 5.5)
# The median step as a share of a bright cell's, from mostly clutter, through cells that differ tenfold, to
# cells that are alike; and the share by which a typical cell is then dimmer than a bright one.
MEDIAN_SHARES, LOWERED_BY = (0.33, 0.48, 0.68), (0, 0.45, 0)


@dataclass(frozen=True)
class View:
    """An image smoothed as much as its noise needs."""

    image: np.ndarray
    # The pixels that count, and are clear of the wall's blur.
    inner: np.ndarray
    # The image without anything as small as a cell.
    trend: np.ndarray
    pixel_size_um: float
    sigma_px: float
    noise: float
    # The least height above the background that can be a cell.
    least: float


@dataclass(frozen=True)
class Steps:
    """Points x + iy on edges, with the brightness on either side."""

    points: np.ndarray
    low: np.ndarray
    high: np.ndarray
    # Whether the bright side stays level for a few pixels.
    has_plateau: np.ndarray
    # The share of the pixels that lie on a step.
    density: float
    # The height of a typical bright cell's edge.
    typical: float
    # A typical edge's height over its slope, and the distance from its middle to the cell's full height.
    width_px: float
    reach_px: int

    @property
    def heights(self) -> np.ndarray:
        return self.high - self.low

    @property
    def plateau_share(self) -> float:
        """The share of the stronger steps that lead to a plateau."""
        return float(self.has_plateau[self.heights > 0.6 * self.typical].mean())


def smoothed(image: np.ndarray, inner: np.ndarray, *, pixel_size_um: float, grey_step: float) -> View:
    wide, blurred = trend(image, inner, 16), cv2.blur(image, (5, 5))
    dark = float(np.percentile(thinned(blurred[inner]), 1))
    contrast = float(np.ptp(np.percentile(thinned((blurred - wide)[inner]), [0.1, 99.9])))
    noise = pixel_noise(image, inner)
    # A few photons, or noise cut off at zero, have a long tail that the median doesn't see.
    tail = pixel_noise(image, inner, percentile=98)
    if contrast < 4 * tail:
        noise = max(noise, tail)
    noise = max(noise, 0.3 * grey_step)
    sigma_px = next(sigma for noises, sigma in SMOOTHING_PX if contrast > noises * noise)
    smooth = cv2.GaussianBlur(image, (0, 0), sigma_px)
    noise = max(noise * 0.32 / sigma_px, _coarse_noise((smooth - wide)[inner], COARSE_NOISE_SHARE * dark))
    return View(
        smooth,
        inner,
        wide,
        pixel_size_um,
        sigma_px,
        noise,
        max(LEAST_NOISES * noise, LEAST_CONTRAST * dark, min(2 * grey_step, float(np.ptp(image)) / 2)),
    )


def softened(view: View) -> View:
    """Smoothed for faint things, whatever the brightest need."""
    if view.sigma_px >= SOFT_PX:
        return view
    image = cv2.GaussianBlur(view.image, (0, 0), np.sqrt(SOFT_PX**2 - view.sigma_px**2))
    left = view.sigma_px / SOFT_PX
    return replace(view, image=image, sigma_px=SOFT_PX, noise=view.noise * left, least=view.least * left)


def _coarse_noise(detail: np.ndarray, most: float) -> float:
    """The spread of detail that is all Gaussian noise, even if resampled or compressed; otherwise 0."""
    deviations = np.diff(np.percentile(thinned(detail), [2.3, 16, 50, 84, 97.7]))
    is_gaussian = deviations.max() < 1.35 * deviations.min()
    return float(deviations.mean()) if is_gaussian and deviations.mean() < most else 0.0


def find_steps(view: View) -> Steps | None:
    """The edges that stand clear of the noise. An image with none holds no cells."""
    gradient, slope, is_crest = crests(view.image, max(view.least / 20, view.noise))
    candidates = points_of(is_crest & view.inner)
    points = thinned(candidates, MOST_STEPS)
    if len(points) < 4:
        return None
    slopes = at(slope, points)
    uphill = at(gradient, points) / slopes
    longest_px = int(np.clip(round(LONGEST_REACH_UM / view.pixel_size_um), 4, 12))
    distances = np.arange(1, longest_px + 3, dtype=np.float32)[:, None]
    above, below = (at(view.image, points + side * distances * uphill) for side in (1, -1))
    widths = (above[:longest_px].max(axis=0) - below[:longest_px].min(axis=0)) / slopes
    width_px = float(np.median(widths[slopes > 0.5 * np.percentile(slopes, 99)]))
    reach_px = int(np.clip(round(0.7 * width_px), 2, longest_px))
    high, low = above[:reach_px].max(axis=0), below[:reach_px].min(axis=0)
    kept = _are_steps(view, points, reach_px * uphill, low, high)
    if kept.sum() < 4:
        return None
    plateau = np.ptp(above[reach_px - 1 : reach_px + 2], axis=0) < 0.15 * (high - low) + 2 * view.noise
    typical = _typical_height((high - low)[kept], view.least, width_px)
    density = float(kept.mean()) * len(candidates) / int(np.count_nonzero(view.inner))
    return Steps(points[kept], low[kept], high[kept], plateau[kept], density, typical, width_px, reach_px)


def _typical_height(heights: np.ndarray, least: float, width_px: float) -> float:
    heights = np.sort(heights)
    # Weighting by energy lets a few cells outweigh any amount of faint clutter.
    energy = np.cumsum(np.square(heights, dtype=np.float64))
    bright, middle = heights[np.searchsorted(energy, energy[-1] / 2)], heights[len(heights) // 2]
    # But among very unequal cells it picks the brightest few. The median step then tells more, provided
    # that it is a cell's: sharp, unlike a halo, and far above the noise.
    is_a_cells = np.interp(middle / least, (5, 8), (0, 1)) * np.interp(width_px, EDGE_WIDTHS_PX, (1, 0))
    return float(bright * (1 - is_a_cells * np.interp(middle / bright, MEDIAN_SHARES, LOWERED_BY)))


def _are_steps(
    view: View, points: np.ndarray, reach: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Which edges are neither noise, nor steeply uneven light, nor seams, nor the wall."""
    image, heights = view.image, high - low
    # Uneven light keeps climbing on both sides of a point, and is as steep after blurring.
    onwards = np.minimum(at(image, points + 2 * reach) - high, low - at(image, points - 2 * reach))
    blurred = at(view.trend, points + reach) - at(view.trend, points - reach)
    ramp = np.maximum(3 * onwards, 1.3 * blurred).clip(0)
    margin = min(2 * float(abs(reach[0])), min(image.shape) // 8)
    kept = (heights - ramp > np.maximum(view.least, LEAST_CONTRAST * low)) & in_frame(
        points, image.shape, margin
    )
    seams = kept & _on_seams(points, reach / np.abs(reach), kept & (high < SEAM_CONTRAST * low), view)
    if seams.any():
        kept &= heights > 1.5 * np.percentile(heights[seams], 95)
    return kept & at(view.inner, points + reach) & at(view.inner, points - reach)


def _on_seams(points: np.ndarray, uphill: np.ndarray, is_weak: np.ndarray, view: View) -> np.ndarray:
    """The points of weak edges that run far along one row or column."""
    on_seams = np.zeros(len(points), bool)
    for place, facing, side in zip(
        (points.imag, points.real), (uphill.imag, uphill.real), view.image.shape, strict=True
    ):
        line = place.astype(int)
        for square_on in (is_weak & (facing > 0.9), is_weak & (facing < -0.9)):
            counts = np.convolve(np.bincount(line[square_on], minlength=side), np.ones(3))[1:-1]
            is_seam = counts > 3 * np.median(counts) + 0.2 * view.image.size / side
            on_seams |= is_weak & is_seam[line]
    return on_seams
